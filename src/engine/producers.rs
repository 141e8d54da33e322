//! Which nodes are known to change what another reads, though it does not depend on them.

use super::view::View;
use crate::fingerprint::is_implicit_path;
use crate::graph::NodeId;
use crate::path::{self, RepoPath};
use crate::sorted::Sort;
use crate::tree::Lookup;

pub struct Producers<'a> {
    view: &'a View<'a>,
    /// The outputs that git does not ignore, sorted, each with its node.
    made: Vec<(RepoPath, NodeId)>,
    /// Those of them that configure tools, and so are read from afar.
    settings: Vec<(RepoPath, NodeId)>,
}

impl<'a> Producers<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        let (tree, mut made) = (&view.fingerprinter.tree, Vec::new());
        for &node in view.graph.order() {
            let Some(outputs) = view.graph[node].outputs() else { continue };
            tree.walk(&outputs, &mut |path, _| made.push((RepoPath::normalised(path), node)));
            let is_absent = |file: &&RepoPath| matches!(tree.lookup(file.bytes()), Lookup::Absent);
            made.extend(outputs.literals().filter(is_absent).map(|file| (file.clone(), node)));
        }
        made.order_by(Ord::cmp);
        let settings = made.iter().filter(|(file, _)| is_implicit_path(file.name()));
        Self { view, settings: settings.cloned().collect(), made }
    }

    /// The writers and the generators of the node's inputs, those upstream included.
    pub fn of(&self, node: NodeId) -> Vec<NodeId> {
        let inputs = self.view.fingerprinter.inputs(node, self.view.fingerprint(node));
        let mut found = self.view.graph.writers_before(node, &inputs.reads());
        let scope = inputs.scope();
        let near = scope.iter().flat_map(|place| path::within(&self.made, place, |(file, _)| file));
        let read = near.chain(&self.settings).filter(|(file, _)| inputs.covers(file));
        found.extend(read.map(|(_, producer)| *producer));
        found
    }
}
