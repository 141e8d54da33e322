//! Whether a node is affected: whether its fingerprint differs from the one on the baseline.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::changes::Earlier;
use super::outside::{self, OutsideChange};
use super::project::Baseline;
use crate::fingerprint::{Fingerprint, Fingerprinter};
use crate::graph::{Graph, NodeId};
use crate::sorted::Gather;
use crate::{path, tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Affected {
    No,
    /// A command that takes `${HAN_FILES}` needs only those that changed.
    ChangedFiles,
    /// Something that all its files are judged by has changed.
    AllFiles,
}

/// How one of today's nodes stands to the baseline.
#[derive(Clone, Copy)]
pub struct NodeComparison {
    pub affected: Affected,
    /// It would be affected even if no dependency were.
    pub is_direct: bool,
    /// The worst of its own and its dependencies'.
    pub outside: OutsideChange,
    /// Dependents may find other outputs, of this node or of one that it passes on.
    has_new_outputs: bool,
}

pub struct Comparison {
    /// By index in today's graph.
    pub nodes: Vec<NodeComparison>,
    /// The checks that the baseline has, and today's graph lacks.
    pub gone: Vec<Arc<str>>,
}

/// The ways in which a node can differ.
#[derive(Clone, Copy, Default)]
struct Differences {
    /// A file that it could be given in `${HAN_FILES}`.
    listed_files: bool,
    /// Anything else of its own: other inputs, its definition, its dependencies' names, its outputs.
    shared: bool,
    dependency: bool,
    dependency_outputs: bool,
}

impl Differences {
    fn affected(self) -> Affected {
        if self.shared || self.dependency_outputs {
            Affected::AllFiles
        } else if self.listed_files || self.dependency {
            // A dependency counts for all files only by its outputs, or every linter that follows a
            // formatter would get them all.
            Affected::ChangedFiles
        } else {
            Affected::No
        }
    }
}

impl Baseline<'_> {
    /// `fingerprints` are today's, by index.
    pub fn compare(&self, today: &Fingerprinter, fingerprints: &[&Fingerprint]) -> Comparison {
        let (graph, old_graph) = (self.today.graph, self.graph());
        let old = Fingerprinter::new(old_graph, self.disk(), self.tree(), false);
        let old_fingerprints = if self.is_today() { Vec::new() } else { old.fingerprint_all() };
        let old_ids: HashMap<&str, NodeId> = match self.is_today() {
            true => HashMap::default(),
            false => old_graph.order().iter().map(|&node| (&*old_graph[node].id, node)).collect(),
        };
        let own_differences = |id: NodeId| {
            let (node, now) = (&graph[id], fingerprints[id.index()]);
            let mut differences = Differences::default();
            if self.is_today() {
                return (differences, outside::compare(&self.changes, today, node, now));
            }
            let Some(&old_id) = old_ids.get(&*node.id) else {
                return (Differences { shared: true, ..differences }, OutsideChange::None);
            };
            let then = &old_fingerprints[old_id.index()];
            differences.listed_files = !then.is_like(now)
                || now.is_narrowed_by_old_run() && old.declared(old_id) != today.declared(id);
            differences.shared = differences.listed_files
                && (node.spec.listing.is_none() || old.shared(old_id) != today.shared(id))
                || old.listing(old_id) != today.listing(id)
                || dependency_ids(old_graph, old_id) != dependency_ids(graph, id)
                || self.has_changed_outputs(id);
            (differences, outside::compare(&self.changes, &old, &old_graph[old_id], then))
        };
        let own = tree::map_in_parallel(graph.len(), |at| own_differences(NodeId::new(at)));
        let unaffected = NodeComparison {
            affected: Affected::No,
            is_direct: false,
            outside: OutsideChange::None,
            has_new_outputs: false,
        };
        let (mut nodes, mut unmatched) = (vec![unaffected; graph.len()], old_ids);
        for &id in graph.order() {
            let (node, (mut differences, mut outside)) = (&graph[id], own[id.index()]);
            unmatched.remove(&*node.id);
            differences.shared |= outside != OutsideChange::None;
            let is_direct = differences.affected() != Affected::No;
            for needed in graph.dependencies(id).map(|needed| nodes[needed.index()]) {
                differences.dependency |= needed.affected != Affected::No;
                differences.dependency_outputs |= needed.has_new_outputs;
                outside = outside.max(needed.outside);
            }
            let affected = differences.affected();
            let has_new_outputs = match node.hook().outputs {
                Some(_) => affected != Affected::No,
                None => differences.dependency_outputs,
            };
            nodes[id.index()] = NodeComparison { affected, is_direct, outside, has_new_outputs };
        }
        let lost = unmatched.into_values().map(|node| &old_graph[node]);
        let lost = lost.filter(|node| node.is_check() && self.surely_had(&node.id));
        let gone: BTreeSet<_> = lost.map(|node| node.id.clone()).gather();
        Comparison { nodes, gone: gone.into_iter().collect() }
    }

    /// Outputs that git sees are out of date if they change while their sources do not.
    fn has_changed_outputs(&self, id: NodeId) -> bool {
        let Some(outputs) = self.today.graph[id].outputs() else { return false };
        let in_tree = |file| !self.changes.ignored.contains(file);
        outputs.stems().iter().any(|stem| {
            let mut changes = path::within(&self.changes.own, stem, |change| &change.path);
            changes.any(|change| outputs.matches(change.path.bytes()) && in_tree(&change.path))
        })
    }

    /// A node that is there only because its `dir_test` was assumed to say yes may never have been.
    fn surely_had(&self, id: &str) -> bool {
        match &self.changes.earlier {
            Earlier::States(states) => states.get(id).is_some(),
            Earlier::Same | Earlier::Before(_) => !self.graph().dir_tests.contains_key(id),
        }
    }
}

fn dependency_ids(graph: &Graph, node: NodeId) -> BTreeSet<&str> {
    graph.dependencies(node).map(|needed| &*graph[needed].id).gather()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_judges_every_file_widens_the_list() {
        let none = Differences::default();
        for (differences, expected) in [
            (none, Affected::No),
            (Differences { listed_files: true, ..none }, Affected::ChangedFiles),
            (Differences { dependency: true, ..none }, Affected::ChangedFiles),
            (Differences { shared: true, ..none }, Affected::AllFiles),
            (Differences { listed_files: true, shared: true, ..none }, Affected::AllFiles),
            (
                Differences { dependency: true, dependency_outputs: true, ..none },
                Affected::AllFiles,
            ),
        ] {
            assert_eq!(differences.affected(), expected);
        }
    }
}
