//! The graph of directories: which uses which, by their manifests and by `uses`. It may have cycles.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock};

use foldhash::{HashMap, HashSet};
use petgraph::graph::{DiGraph, NodeIndex};

use super::upstream::{self, Links, Manifests};
use super::{GraphContext, Reading, Spec};
use crate::digest::{Digest, Hasher};
use crate::glob::Names;
use crate::path::RepoPath;
use crate::sorted::Sort;
use crate::tree::{FileHasher, Lookup};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub to: usize,
    /// The directory itself says so. Otherwise it is a guess, or a package inside it says so.
    pub is_sure: bool,
}

#[derive(Default)]
pub struct Packages {
    dirs: Vec<RepoPath>,
    numbers: HashMap<RepoPath, usize>,
    links: Vec<Vec<Link>>,
    inferred: Links,
    cycles: OnceLock<Cycles>,
}

/// The strongly connected components. Most have one member.
struct Cycles {
    members: Vec<Vec<usize>>,
    of_package: Vec<usize>,
}

impl Packages {
    pub(super) fn read(context: &GraphContext) -> Self {
        let (mut packages, inferred) = (Self::default(), infer(context));
        let edges =
            [(&inferred.upstream, true), (&context.config.uses, true), (&inferred.guessed, false)];
        for (edges, is_sure) in edges {
            for (dir, used) in edges {
                let above: Vec<_> = dir.ancestors().skip(1).collect();
                for used in used.iter().filter(|used| *used != dir) {
                    packages.link(dir, used, is_sure);
                    // A node reads the packages inside its directory, and so what they use.
                    for outer in above.iter().take_while(|outer| !outer.contains(used)) {
                        packages.link(outer, used, false);
                    }
                }
            }
        }
        for links in &mut packages.links {
            links.order_by_key(|link| (&packages.dirs[link.to], !link.is_sure));
            links.dedup_by_key(|link| link.to);
        }
        Self { inferred, ..packages }
    }

    fn link(&mut self, from: &RepoPath, to: &RepoPath, is_sure: bool) {
        let [from, to] = [from, to].map(|dir| {
            *self.numbers.entry(dir.clone()).or_insert_with(|| {
                self.dirs.push(dir.clone());
                self.links.push(Vec::new());
                self.dirs.len() - 1
            })
        });
        self.links[from].push(Link { to, is_sure });
    }

    pub(super) fn warnings(&self) -> &[String] {
        &self.inferred.warnings
    }

    pub fn dirs(&self) -> &[RepoPath] {
        &self.dirs
    }

    /// The directories that some other uses, each at least once.
    pub(super) fn used(&self) -> impl Iterator<Item = &RepoPath> {
        self.links.iter().flatten().map(|link| &self.dirs[link.to])
    }

    pub fn links_of(&self, dir: &RepoPath) -> &[Link] {
        self.numbers.get(dir).map_or(&[], |&at| &self.links[at])
    }

    /// Files that `dir` reads whatever a hook's patterns say, such as the tsconfig that it extends.
    pub fn files_of(&self, dir: &RepoPath) -> &[RepoPath] {
        self.inferred.files.get(dir).map_or(&[], Vec::as_slice)
    }

    /// Directories whose `*.json` files it may read in the same way.
    pub fn json_dirs_of(&self, dir: &RepoPath) -> &[RepoPath] {
        self.inferred.json_dirs.get(dir).map_or(&[], Vec::as_slice)
    }

    /// Visits `starts` and goes on along each link that `follows` allows.
    pub fn search(
        &self,
        starts: impl Iterator<Item = usize>,
        mut follows: impl FnMut(usize) -> Follow,
    ) {
        let mut pending: Vec<_> = starts.collect();
        let mut seen = HashSet::default();
        while let Some(at) = pending.pop() {
            if seen.insert(at) {
                let how = follows(at);
                let allowed =
                    |link: &&Link| how == Follow::All || how == Follow::Sure && link.is_sure;
                pending.extend(self.links[at].iter().filter(allowed).map(|link| link.to));
            }
        }
    }

    fn cycles(&self) -> &Cycles {
        self.cycles.get_or_init(|| {
            let links = self.links.iter().enumerate();
            let edges = links.flat_map(|(from, links)| {
                links.iter().map(move |link| (from as u32, link.to as u32))
            });
            let components = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
            let mut cycles = Cycles { members: Vec::new(), of_package: vec![0; self.dirs.len()] };
            for component in components {
                let mut members: Vec<_> = component.into_iter().map(NodeIndex::index).collect();
                members.order_by_key(|&at| &self.dirs[at]);
                members.iter().for_each(|&at| cycles.of_package[at] = cycles.members.len());
                cycles.members.push(members);
            }
            cycles
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Follow {
    Nothing,
    Sure,
    All,
}

/// One value for a package and all that lies upstream of it. Each package is visited once for each
/// hook, so a long chain costs its length and not its square.
pub struct Closure<T>(Mutex<HashMap<(usize, Reading, usize), T>>);

impl<T> Default for Closure<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Closure<T> {
    /// `of` gives the value of one package alone, and `join` that of several values.
    pub fn fold(
        &self,
        (packages, spec): (&Packages, &Spec),
        (start, reading): (usize, Reading),
        of: impl Fn(usize) -> T,
        join: impl Fn(&[T]) -> T,
    ) -> T {
        let (cycles, mut known) = (packages.cycles(), self.0.lock().unwrap());
        let key = |cycle| (spec.index, reading, cycle);
        let start = cycles.of_package[start];
        let mut pending = vec![start];
        while let Some(&cycle) = pending.last() {
            if known.contains_key(&key(cycle)) {
                pending.pop();
                continue;
            }
            let members = &cycles.members[cycle];
            let links = members.iter().flat_map(|&at| &packages.links[at]);
            let next = links.map(|link| cycles.of_package[link.to]).filter(|&next| next != cycle);
            let depth = pending.len();
            pending.extend(next.clone().filter(|&next| !known.contains_key(&key(next))));
            if pending.len() == depth {
                let own = members.iter().map(|&at| of(at));
                let values: Vec<_> =
                    own.chain(next.map(|next| known[&key(next)].clone())).collect();
                known.insert(key(cycle), join(&values));
            }
        }
        known[&key(start)].clone()
    }
}

/// Reads only the manifests that are new, and none if all are as they were.
fn infer(context: &GraphContext) -> Links {
    let (disk, tree) = (context.disk, context.tree);
    let file_hasher = FileHasher::new(disk, false);
    let digest_of = |path: &RepoPath| match tree.lookup(path.bytes()) {
        Lookup::Visible(entry) if entry.is_complete() => Some(entry.content()?.digest),
        Lookup::Absent => None,
        _ => Some(file_hasher.file(&path.on(disk.root()))?.digest),
    };
    let found = disk.find(tree, &Names::new(upstream::MANIFEST_NAMES));
    let named = found.into_iter().filter(|found| !found.is_dir);
    let mut pending: Vec<_> =
        named.filter_map(|found| Some((digest_of(&found.path)?, found.path))).collect();
    let (question, mut basis) = (Hasher::new("links"), Hasher::new("manifests"));
    basis.number(upstream::VERSION);
    pending.iter().for_each(|(digest, path)| _ = basis.bytes(path.bytes()).digest(*digest));
    // Files that manifests extend can have any name, so the answer says which it rests on.
    type Extended = Vec<(RepoPath, Option<Digest>)>;
    if let Some((extended, links)) = disk.memo.recall::<(Extended, Links)>(&question, &basis)
        && extended.iter().all(|(path, digest)| digest_of(path) == *digest)
    {
        return links;
    }

    let (mut manifests, mut extended, mut is_current) = (Manifests::new(), BTreeMap::new(), true);
    while !pending.is_empty() {
        for (digest, path) in std::mem::take(&mut pending) {
            let (manifest, is_as_scanned) = read_manifest(context, &path, digest);
            is_current &= is_as_scanned;
            manifests.insert(path, manifest);
        }
        for path in upstream::extended_files(&manifests) {
            let digest = digest_of(&path);
            pending.extend(digest.map(|digest| (digest, path.clone())));
            extended.insert(path, digest);
        }
    }
    let answer = (Extended::from_iter(extended), upstream::resolve(&manifests));
    if is_current {
        disk.memo.note(&question, &basis, &answer);
    }
    answer.1
}

/// The manifest, and whether its bytes had this digest. It may have been written since the scan.
fn read_manifest(
    context: &GraphContext,
    path: &RepoPath,
    digest: Digest,
) -> (Result<upstream::Manifest, String>, bool) {
    let (mut question, mut basis) = (Hasher::new("manifest"), Hasher::new("content"));
    question.bytes(path.bytes());
    basis.digest(digest).number(upstream::VERSION);
    if let Some(manifest) = context.disk.memo.recall(&question, &basis) {
        return (manifest, true);
    }
    let bytes = match context.disk.read(path) {
        Ok(bytes) => bytes,
        Err(error) => return (Err(error.to_string()), false),
    };
    let (manifest, is_as_scanned) = (upstream::parse(path, &bytes), Digest::of(&bytes) == digest);
    if is_as_scanned {
        context.disk.memo.note(&question, &basis, &manifest);
    }
    (manifest, is_as_scanned)
}
