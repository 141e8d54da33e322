//! The links between directories, as they are gathered.

use std::collections::BTreeMap;

use petgraph::graph::DiGraph;
use serde::{Deserialize, Serialize};

use super::follow;
use crate::path::RepoPath;
use crate::sorted::Sort;

/// From a directory to sorted paths. Only direct links are listed.
type Edges = BTreeMap<RepoPath, Vec<RepoPath>>;

/// How surely one directory must be built before another. In a cycle, the weakest links give way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Firmness {
    Guess,
    /// The package manager may take the published package in place of the one here.
    Doubtful,
    /// Its tool allows a cycle through it, as Cargo does for `dev-dependencies`.
    Weak,
    Firm,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Links {
    /// The directories that each directory says it uses.
    pub upstream: Edges,
    /// Others that it may use. They are inputs, but no reason to refuse a graph as a cycle.
    pub guessed: Edges,
    /// Single files that it reads, whatever a hook's patterns say: an extended tsconfig, a vendored
    /// archive. They may not exist.
    pub files: Edges,
    /// Directories whose own `*.json` files it may read, since it extends one that is no manifest
    /// and may in turn extend its neighbours.
    pub json_dirs: Edges,
    pub warnings: Vec<String>,
    /// Of each link in `upstream`, until all are gathered.
    #[serde(skip)]
    firmness: BTreeMap<(RepoPath, RepoPath), Firmness>,
}

impl Links {
    pub(super) fn add(&mut self, dir: &RepoPath, used: &RepoPath, firmness: Firmness) {
        if dir == used {
            return;
        }
        if firmness == Firmness::Guess {
            return note(&mut self.guessed, dir, used.clone());
        }
        note(&mut self.upstream, dir, used.clone());
        let known = self.firmness.entry((dir.clone(), used.clone())).or_insert(firmness);
        *known = firmness.max(*known);
    }

    pub(super) fn guess_all<'a>(
        &mut self,
        dir: &RepoPath,
        used: impl IntoIterator<Item = &'a RepoPath>,
    ) {
        used.into_iter().for_each(|used| self.add(dir, used, Firmness::Guess));
    }

    /// Follows the path of a package that `base` uses. One that leaves the root cannot be watched.
    pub(super) fn follow(&mut self, base: &RepoPath, written: &str) -> Option<RepoPath> {
        let path = follow(base, written);
        if path.is_none() && self.warnings.is_empty() {
            self.warnings.push(format!(
                "`{base}` uses {written}, which is outside the project: no change there makes a \
                 check run"
            ));
        }
        path
    }

    pub(super) fn add_path(
        &mut self,
        dir: &RepoPath,
        base: &RepoPath,
        written: &str,
        firmness: Firmness,
    ) {
        let Some(path) = self.follow(base, written) else { return };
        if [".tgz", ".tar", ".tar.gz", ".whl", ".zip"].iter().any(|end| written.ends_with(end)) {
            note(&mut self.files, dir, path);
        } else {
            self.add(dir, &path, firmness);
        }
    }

    /// Turns each link that lies on a cycle, and is no firmer than `limit`, into a guess.
    fn give_way(&mut self, limit: Firmness) {
        let mut graph = DiGraph::<(), ()>::new();
        let mut nodes = BTreeMap::new();
        for (dir, used) in self.firmness.keys() {
            let [from, to] = [dir, used]
                .map(|end| *nodes.entry(end.clone()).or_insert_with(|| graph.add_node(())));
            graph.add_edge(from, to, ());
        }
        let mut cycle_of = vec![0; graph.node_count()];
        for (cycle, members) in petgraph::algo::kosaraju_scc(&graph).into_iter().enumerate() {
            members.into_iter().for_each(|member| cycle_of[member.index()] = cycle);
        }
        self.firmness.retain(|(dir, used), firmness| {
            let stays =
                *firmness > limit || cycle_of[nodes[dir].index()] != cycle_of[nodes[used].index()];
            if !stays {
                note(&mut self.guessed, dir, used.clone());
            }
            stays
        });
    }

    pub(super) fn tidied(mut self) -> Self {
        self.give_way(Firmness::Doubtful);
        self.give_way(Firmness::Weak);
        self.upstream.clear();
        for (dir, used) in std::mem::take(&mut self.firmness).into_keys() {
            note(&mut self.upstream, &dir, used);
        }
        for edges in [&mut self.upstream, &mut self.guessed, &mut self.files, &mut self.json_dirs] {
            for paths in edges.values_mut() {
                paths.order_by(Ord::cmp);
                paths.dedup();
            }
        }
        self.guessed.retain(|dir, guessed| {
            if let Some(sure) = self.upstream.get(dir) {
                guessed.retain(|path| sure.binary_search(path).is_err());
            }
            !guessed.is_empty()
        });
        self
    }
}

pub(super) fn note(edges: &mut Edges, dir: &RepoPath, path: RepoPath) {
    edges.entry(dir.clone()).or_default().push(path);
}
