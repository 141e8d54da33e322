//! Where one node's `outputs` get in the way of another.

use std::collections::BTreeSet;

use super::{Graph, NodeId};
use crate::path::{self, RepoPath};
use crate::sorted::Sort;

impl Graph {
    /// Marks the nodes that claim the same file as an output. An entry of either would hold what
    /// the other made, and restoring it would put that back out of date.
    pub(super) fn mark_shared_outputs(&mut self) {
        let mut stems = Vec::new();
        for node in self.dag.node_indices() {
            let own = self[node].outputs().map(|outputs| outputs.stems()).unwrap_or_default();
            stems.extend(own.into_iter().map(|stem| (stem, node)));
        }
        stems.order_by(Ord::cmp);
        let mut named = BTreeSet::new();
        for (stem, outer) in &stems {
            for (_, inner) in path::within(&stems, stem, |(stem, _)| stem) {
                let [one, other] = [&self[*outer], &self[*inner]];
                if one.is_duplicate_of(other) || one.shares_outputs && other.shares_outputs {
                    continue;
                }
                let both = one.outputs().zip(other.outputs());
                if both.is_none_or(|(ours, theirs)| !ours.overlaps(&theirs)) {
                    continue;
                }
                let warning = format!(
                    "the `outputs` of {} and {} overlap, so neither is cached; give each its own files",
                    one.id, other.id
                );
                if named.insert((one.spec.index, other.spec.index)) {
                    self.warnings.push(warning);
                }
                self.dag[*outer].shares_outputs = true;
                self.dag[*inner].shares_outputs = true;
            }
        }
    }

    /// A check that `producer` puts one of these files beside, and that matches it without depending on
    /// `producer`. Checks around the producer's own directory are passed over: `**` matches any `dist`.
    pub fn unaware_reader<'a>(
        &self,
        producer: NodeId,
        files: impl Iterator<Item = &'a RepoPath> + Clone,
    ) -> Option<(NodeId, &'a RepoPath)> {
        let (home, stems) = (&self[producer].dir, self[producer].outputs()?.stems());
        let reaches_out = |stem: &RepoPath| stem.parent().as_ref() != Some(home);
        if !stems.iter().any(reaches_out) {
            return None;
        }
        self.dag.node_indices().find_map(|reader| {
            let dir = &self[reader].dir;
            let is_beside = !dir.contains(home) && stems.iter().any(|stem| dir.contains(stem));
            if !is_beside || self[reader].spec.listing.is_some() {
                return None;
            }
            let matcher = self[reader].matcher()?;
            let file = files.clone().find(|file| matcher.matches(file.bytes()))?;
            (!self.with_dependencies(&[reader])[producer.index()]).then_some((reader, file))
        })
    }
}
