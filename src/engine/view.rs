//! One tree as a round sees it: which nodes are wanted, and all that is known of each before
//! anything runs. A run with nothing to do spends its time here, in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use super::build_log::{BuildLog, LogEntry};
use super::key::Key;
use super::outputs::Outputs;
use super::path_sets;
use super::project::Project;
use super::provenance::Provenance;
use super::request::{Request, Reuse};
use super::verdict::Verdict;
use crate::baseline::{self, Affected, Baseline, Origin, Today};
use crate::cache::Cache;
use crate::checkpoint::NodeStates;
use crate::digest::Digest;
use crate::fingerprint::{Cause, FileList, Fingerprint, Fingerprinter, Inputs};
use crate::graph::{Graph, NodeId};
use crate::path::RepoPath;
use crate::prose::list;
use crate::tree::{self, Tree};

/// What lasts from round to round.
#[derive(Clone, Copy)]
pub struct RunContext<'a> {
    pub project: &'a Project,
    pub build_log: &'a BuildLog,
    pub cache: Option<&'a Cache>,
}

/// By node, as far as they have been asked for.
pub type Fingerprints = Vec<OnceLock<Fingerprint>>;

pub struct View<'a> {
    pub project: &'a Project,
    pub build_log: &'a BuildLog,
    pub cache: Option<&'a Cache>,
    pub graph: &'a Graph,
    pub fingerprinter: Fingerprinter<'a>,
    /// The nodes to judge, each after all that run before it.
    pub wanted: Vec<NodeId>,
    /// The selected nodes that need no verdict.
    pub unaffected: Vec<NodeId>,
    pub reuse: Reuse,
    pub follows_dependencies: bool,
    /// How each node stands to the request's baselines, and whether by its own inputs. `None` if the
    /// request has none.
    affected: Option<Vec<(Affected, bool)>>,
    /// The files that differ from a baseline, or those that the request names. Sorted.
    files: Option<Vec<RepoPath>>,
    /// The request names its files, so no change widens the list.
    has_fixed_files: bool,
    /// What the comparison with the baselines has brought to light.
    notes: Vec<String>,
    fingerprints: Fingerprints,
    facts: Vec<OnceLock<Facts>>,
}

pub struct Facts {
    pub files: Option<FileList>,
    pub outputs: Outputs,
    standing: OnceLock<Option<Digest>>,
}

impl<'a> View<'a> {
    /// No node is wanted yet.
    pub fn blank(context: RunContext<'a>, graph: &'a Graph, tree: Tree) -> Self {
        let RunContext { project, build_log, cache } = context;
        Self {
            fingerprinter: Fingerprinter::new(graph, &project.disk, tree, true),
            wanted: Vec::new(),
            unaffected: Vec::new(),
            reuse: Reuse::Passes,
            affected: None,
            files: None,
            has_fixed_files: false,
            notes: Vec::new(),
            follows_dependencies: true,
            fingerprints: (0..graph.len()).map(|_| OnceLock::new()).collect(),
            facts: (0..graph.len()).map(|_| OnceLock::new()).collect(),
            project,
            build_log,
            cache,
            graph,
        }
    }

    /// For the next round's view.
    pub fn into_fingerprints(self) -> Fingerprints {
        self.fingerprints
    }

    /// Keeps those of the last round's fingerprints that still hold. That round must have had this
    /// graph, and a like tree.
    pub fn take_over(&mut self, mut earlier: Fingerprints) {
        let holds = tree::map_in_parallel(earlier.len(), |at| {
            earlier[at].get().is_some_and(|it| self.fingerprinter.confirms(NodeId::new(at), it))
        });
        for (at, _) in holds.into_iter().enumerate().filter(|&(_, holds)| holds) {
            self.fingerprints[at] = std::mem::take(&mut earlier[at]);
        }
    }

    pub fn changed_files(&self) -> &[RepoPath] {
        self.files.as_deref().unwrap_or_default()
    }

    /// Finds out which nodes the request's changes affect, and which files those are given.
    pub fn compare(&mut self, request: &Request) {
        (self.reuse, self.follows_dependencies) =
            (request.reuse, !request.selection.skip_dependencies);
        (self.files, self.has_fixed_files) = (request.files.clone(), request.files.is_some());
        if request.since.is_empty() {
            return;
        }
        let (project, graph) = (self.project, self.graph);
        if project.partial_scan().is_some() {
            // Only the named files have been looked at, so a check is due if it takes one.
            let of = |at| match self.files_from(&self.fingerprinter, NodeId::new(at)) {
                Some(list) if list.count > 0 => (Affected::ChangedFiles, true),
                _ => (Affected::No, false),
            };
            self.affected = Some((0..graph.len()).map(of).collect());
            return;
        }
        let tree = &self.fingerprinter.tree;
        let today = Today {
            disk: &project.disk,
            snapshots: &project.snapshots,
            tree,
            graph,
            selection: &request.selection,
        };
        let baselines: Vec<_> =
            request.since.iter().map(|origin| Baseline::new(today, origin)).collect();
        let has_changes = baselines.iter().flatten().any(|baseline| !baseline.changes.is_empty());
        if let Some(cache) = self.cache.filter(|_| has_changes) {
            // An agent should not wait for a server to speak of every node that it has not run.
            let asks_server = !matches!(request.since[0], Origin::Agent(_));
            path_sets::learn_from(cache, &self.fingerprinter, graph, asks_server);
        }
        let fingerprints =
            tree::map_in_parallel(graph.len(), |at| self.fingerprint(NodeId::new(at)));
        let mut affected = vec![(Affected::No, false); graph.len()];
        let (mut changed, mut notes) = (BTreeSet::new(), Vec::new());
        for (at, baseline) in baselines.into_iter().enumerate() {
            let Some(baseline) = baseline else {
                affected.fill((Affected::AllFiles, true));
                break;
            };
            // The first origin alone knows what lay outside the tree, so a later one without changes adds nothing.
            if at > 0 && baseline.changes.is_empty() {
                continue;
            }
            let comparison = baseline.compare(&self.fingerprinter, &fingerprints);
            for ((worst, is_direct), node) in affected.iter_mut().zip(&comparison.nodes) {
                (*worst, *is_direct) = (node.affected.max(*worst), node.is_direct || *is_direct);
            }
            changed.extend(baseline.changes.own.iter().map(|change| change.path.clone()));
            if at == 0 && !self.has_fixed_files {
                notes = baseline.warnings(&comparison, &project.config);
            }
        }
        self.files.get_or_insert_with(|| changed.into_iter().collect());
        (self.affected, self.notes) = (Some(affected), notes);
    }

    /// Wants these nodes and all that they need, and works out what is known of each.
    /// After the first round most keep their verdicts, and the cache need not be asked about those.
    pub fn want(&mut self, due: &[NodeId], mut unaffected: Vec<NodeId>, is_first_round: bool) {
        let mut is_wanted = vec![false; self.graph.len()];
        if self.follows_dependencies {
            is_wanted = self.graph.with_dependencies(due);
        } else {
            due.iter().for_each(|node| is_wanted[node.index()] = true);
        }
        unaffected.retain(|node| !is_wanted[node.index()]);
        self.unaffected = unaffected;
        self.wanted =
            self.graph.order().iter().copied().filter(|node| is_wanted[node.index()]).collect();
        tree::map_in_parallel(self.wanted.len(), |at| {
            let node = self.wanted[at];
            self.fingerprint(node);
            self.facts(node);
            is_first_round.then(|| self.standing(node));
        });
    }

    pub fn affected(&self, node: NodeId) -> Affected {
        self.affected.as_ref().map_or(Affected::AllFiles, |all| all[node.index()].0)
    }

    pub fn is_directly_affected(&self, node: NodeId) -> bool {
        self.affected.as_ref().is_none_or(|all| all[node.index()].1)
    }

    /// What each check rests on that no tree holds.
    pub fn node_states(&self) -> NodeStates {
        let graph = self.graph;
        let mut states = tree::map_in_parallel(graph.len(), |at| {
            let id = NodeId::new(at);
            baseline::node_state(&self.fingerprinter, &graph[id], self.fingerprint(id))
        });
        for &id in graph.order() {
            let needs = graph
                .sorted_dependencies(id)
                .into_iter()
                .filter_map(|needed| states[needed.index()].closure_digest);
            states[id.index()].closure_digest =
                Some(Fingerprint::closure_digest(self.fingerprint(id).own(), needs));
        }
        let ids = (0..graph.len()).map(|at| -> &Arc<str> { &graph[NodeId::new(at)].id });
        ids.zip(states).collect()
    }

    pub fn fingerprint(&self, node: NodeId) -> &Fingerprint {
        self.fingerprints[node.index()]
            .get_or_init(|| self.fingerprint_from(&self.fingerprinter, node))
    }

    /// The node's fingerprint in a later tree.
    pub fn fingerprint_from(&self, fingerprinter: &Fingerprinter, node: NodeId) -> Fingerprint {
        match self.project.partial_scan() {
            Some(files) => fingerprinter.bare(node, files),
            None => fingerprinter.fingerprint(node),
        }
    }

    pub fn files_from(&self, fingerprinter: &Fingerprinter, node: NodeId) -> Option<FileList> {
        let is_narrowed = self.has_fixed_files || self.affected(node) != Affected::AllFiles;
        fingerprinter.file_list(node, self.files.as_deref().filter(|_| is_narrowed))
    }

    pub fn facts(&self, node: NodeId) -> &Facts {
        self.facts[node.index()].get_or_init(|| {
            let root = self.project.disk.root();
            let outputs = Outputs::find(&self.graph[node], root, &self.fingerprinter.file_hasher);
            let files = self.files_from(&self.fingerprinter, node);
            Facts { files, outputs, standing: OnceLock::new() }
        })
    }

    /// The key of its last pass, if that is still in the cache and the outputs are as it left them.
    pub fn standing(&self, node: NodeId) -> Option<Digest> {
        let facts = self.facts(node);
        *facts.standing.get_or_init(|| {
            let cache = self.cache_for(node, self.fingerprint(node))?;
            let log_entry = self.log_entry(node).filter(|log_entry| log_entry.failed.is_none())?;
            let pass = log_entry.pass.as_ref()?;
            let is_kept = self.graph[node].hook().setup || cache.stamp(pass.key)? == pass.stamp;
            (is_kept && facts.outputs.digest() == pass.outputs).then_some(pass.key)
        })
    }

    pub fn inputs(&self, node: NodeId) -> Inputs<'a> {
        match self.project.partial_scan() {
            Some(files) if self.graph[node].is_check() => Inputs::only(files),
            _ => self.fingerprinter.inputs(node, self.fingerprint(node)),
        }
    }

    /// The nodes that must pass first, in an order that every machine shares.
    pub fn needs(&self, node: NodeId) -> Vec<NodeId> {
        if self.follows_dependencies { self.graph.sorted_dependencies(node) } else { Vec::new() }
    }

    pub fn log_entry(&self, node: NodeId) -> Option<&'a LogEntry> {
        self.build_log.log_entry(&self.graph[node].id)
    }

    /// A verdict that rests on the node's last pass, with that pass's duration and log.
    pub fn last_pass(&self, node: NodeId, mut verdict: Verdict) -> Verdict {
        verdict.outcome.duration =
            self.log_entry(node).map(|log_entry| log_entry.duration).unwrap_or_default();
        verdict.outcome.log = Some(self.project.records.log_path(&self.graph[node].id));
        verdict
    }

    pub fn provenance(&self, node: NodeId) -> Provenance<'a> {
        let last_pass = self.log_entry(node).and_then(|log_entry| log_entry.pass.as_ref());
        let key = last_pass.map(|pass| pass.key);
        Provenance::load(&self.project.disk, &self.graph[node], self.cache, key)
    }

    /// The cache, if the node may use it.
    pub fn cache_for(&self, node: NodeId, fingerprint: &Fingerprint) -> Option<&'a Cache> {
        let cache = self.cache.filter(|_| self.uncached(node, fingerprint).is_none())?;
        let is_private = fingerprint.observed.as_ref().is_some_and(|observed| observed.is_private);
        Some(if is_private { cache.private() } else { cache })
    }

    fn uncached(&self, node: NodeId, fingerprint: &Fingerprint) -> Option<Cause> {
        let node = &self.graph[node];
        match self.cache {
            _ if !node.is_check() => Some(Cause::Handler),
            _ if node.shares_outputs => Some(Cause::SharedOutputs),
            Some(_) if node.hook().cache => (fingerprint.matched == 0).then_some(Cause::NoMatches),
            _ => Some(Cause::CacheOff),
        }
    }

    /// Whether the node's last word on these very inputs was a failure. No stored pass outweighs it.
    pub fn has_failed(&self, node: NodeId, key: &Key) -> bool {
        self.log_entry(node).is_some_and(|log_entry| log_entry.failed == Some(key.digest))
            || self.project.results.of_key(key).is_some()
    }

    /// Why a node that the cache has no pass for must run.
    pub fn causes(
        &self,
        node: NodeId,
        fingerprint: &Fingerprint,
        key: &Key,
        tree: &Tree,
    ) -> Vec<Cause> {
        if let Some(cause) = self.uncached(node, fingerprint) {
            let failed = self.log_entry(node).and_then(|log_entry| log_entry.failed);
            return [cause].into_iter().chain(failed.map(|_| Cause::FailedLastTime)).collect();
        }
        let log_entry = self.log_entry(node);
        let failed = log_entry.and_then(|log_entry| log_entry.failed);
        let last = log_entry.and_then(|log_entry| log_entry.pass.as_ref());
        let mut causes = match last.and_then(|pass| Some((pass, pass.manifest()?))) {
            _ if self.has_failed(node, key) => return vec![Cause::FailedLastTime],
            Some((pass, _)) if pass.key == key.digest => {
                let is_there = self.graph[node].hook().setup
                    || self.cache.and_then(|it| it.stamp(pass.key)) == Some(pass.stamp);
                let differ = self.facts(node).outputs.digest() != pass.outputs;
                vec![if is_there && differ { Cause::Outputs } else { Cause::Evicted }]
            }
            Some((pass, old)) => key.manifest.causes(&old, &self.inputs(node), || {
                self.project.snapshots.changes(pass.snapshot, tree)
            }),
            None => failed.is_none().then_some(Cause::NeverPassed).into_iter().collect(),
        };
        causes.extend(failed.map(|_| Cause::FailedLastTime));
        causes
    }

    /// One warning for each hook whose patterns match nothing somewhere.
    pub fn warnings(&self) -> Vec<String> {
        let mut empty = BTreeMap::<_, Vec<_>>::new();
        for &id in self.wanted.iter().filter(|_| self.project.partial_scan().is_none()) {
            let node = &self.graph[id];
            // A command that takes files does not run without any, and its siblings may have them.
            let is_harmless = || {
                let mut siblings = self.graph.siblings(id).iter();
                node.spec.template.takes_files()
                    && (self.files.is_some()
                        || siblings.any(|it| self.fingerprint(it.1).matched > 0))
            };
            if node.is_check() && self.fingerprint(id).matched == 0 && !is_harmless() {
                empty.entry(&node.hook().id).or_default().push(&node.dir);
            }
        }
        let warnings = empty.into_iter().map(|(hook, dirs)| {
            format!("{hook}: `if_changed` matches no file in {}, so it is not cached", list(dirs))
        });
        self.graph.warnings.iter().chain(&self.notes).cloned().chain(warnings).collect()
    }
}
