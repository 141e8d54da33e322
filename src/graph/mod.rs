//! Hooks times directories, and the edges between them. An edge points from what runs first.

mod builders;
mod dir_test;
mod edges;
mod environment;
mod hook_dirs;
mod listing;
mod order;
mod outputs;
mod packages;
mod select;
mod spec;
pub mod upstream;
mod writers;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use self::builders::Builders;
pub use self::dir_test::{DirTestAnswers, DirTests};
pub use self::environment::environment;
use self::listing::Territory;
use self::order::Writers;
pub use self::packages::{Closure, Follow, Packages};
pub use self::select::Selection;
pub use self::spec::{Reading, Spec};
use crate::config::{Config, Hook, HookId, Observe, Problem};
use crate::glob::Matcher;
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::tools::Calls;
use crate::tree::{Disk, Tree};

const MAX_NODES: usize = 200_000;
const MAX_EDGES: usize = 5_000_000;

pub type NodeId = NodeIndex;

#[derive(Debug, thiserror::Error)]
pub enum GraphError {
    #[error(transparent)]
    Config(#[from] Problem),
    #[error("the graph would have more than {0} {1}; narrow `dirs_with` or `depends_on`")]
    TooLarge(usize, &'static str),
    #[error("{0}")]
    Selection(String),
}

/// A hook in one directory.
pub struct Node {
    /// `plugin/hook@dir`
    pub id: Arc<str>,
    pub spec: Arc<Spec>,
    pub dir: RepoPath,
    /// The entries that made the hook choose this directory.
    pub markers: Vec<RepoPath>,
    /// Its inputs have changed while it ran.
    is_seen_writing: bool,
    /// Another node claims some of its `outputs`, so they say nothing of its own work.
    pub shares_outputs: bool,
}

impl Node {
    pub fn hook(&self) -> &Hook {
        &self.spec.hook
    }

    pub fn is_check(&self) -> bool {
        self.hook().is_check()
    }

    /// How far it is observed. A file that it is given in `${HAN_FILES}` is an input in any case.
    pub fn observes(&self) -> Observe {
        match self.hook().observe {
            _ if !self.is_check() || !self.hook().cache || self.hook().setup => Observe::Off,
            Observe::Only if self.spec.listing.is_some() => Observe::Add,
            chosen => chosen,
        }
    }

    /// What `if_changed` matches, less the node's outputs.
    pub fn matcher(&self) -> Option<Matcher<'_>> {
        Some(self.hook().if_changed.as_ref()?.at(&self.dir).except(self.outputs()))
    }

    /// Whether the two run the same command in the same directory.
    pub fn is_duplicate_of(&self, other: &Self) -> bool {
        self.dir == other.dir && self.spec.work == other.spec.work
    }

    /// The programs that its command runs.
    pub fn calls(&self, root: &Path) -> Calls {
        Calls::in_dir(&self.hook().command, &self.dir.on(root))
    }

    pub fn report(&self) -> Option<RepoPath> {
        self.dir.resolve(self.hook().report.as_ref()?)
    }

    pub fn outputs(&self) -> Option<Matcher<'_>> {
        Some(self.hook().outputs.as_ref()?.at(&self.dir))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The later node needs the earlier one to pass.
    Dependency,
    /// The earlier node may rewrite the later one's inputs.
    Order,
}

/// What a graph is built from.
pub struct GraphContext<'a> {
    pub config: &'a Config,
    pub disk: &'a Disk,
    pub tree: &'a Tree,
    pub dir_tests: DirTests<'a>,
    /// The nodes that have been seen to rewrite their inputs.
    pub seen_writing: &'a HashSet<Arc<str>>,
}

pub struct Graph {
    dag: DiGraph<Node, Edge>,
    /// Each hook's nodes, sorted by directory. A hook that runs nowhere has none.
    by_hook: BTreeMap<HookId, Vec<(RepoPath, NodeId)>>,
    territories: BTreeMap<HookId, Territory>,
    /// Every node after all that have an edge to it.
    order: Vec<NodeId>,
    rank: Vec<usize>,
    writers: Writers,
    pub packages: Packages,
    pub dir_tests: DirTestAnswers,
    pub warnings: Vec<String>,
}

impl Graph {
    /// The nodes of the selected hooks, and of every hook that they need or share a command with.
    pub fn build(context: &GraphContext, selection: &Selection) -> Result<Self, GraphError> {
        let hooks = selection.hooks(context.config)?;
        let mut warnings = Vec::new();
        let (hook_dirs, dir_tests) = hook_dirs::find(context, &hooks, &mut warnings);
        if hook_dirs.iter().map(Vec::len).sum::<usize>() > MAX_NODES {
            return Err(GraphError::TooLarge(MAX_NODES, "nodes"));
        }
        let uses_packages =
            hook_dirs.iter().flatten().any(|hook_dir| spec::uses_packages(hook_dir.hook));
        let packages = if uses_packages { Packages::read(context) } else { Packages::default() };
        warnings.extend(packages.warnings().iter().cloned());

        let dirs = |id: &HookId| hooks.binary_search(&id).ok().map(|at| &hook_dirs[at][..]);
        let builders = Builders::new(context.config);
        let mut specs = HashMap::<*const Hook, Arc<Spec>>::default();
        let (mut dag, mut by_hook) = (DiGraph::new(), BTreeMap::new());
        for (&id, hook_dirs) in hooks.iter().zip(&hook_dirs) {
            let nodes = hook_dirs.iter().map(|hook_dir| {
                let index = specs.len();
                let spec = specs.entry(Arc::as_ptr(hook_dir.hook)).or_insert_with(|| {
                    Arc::new(Spec::new(hook_dir.hook.clone(), index, &builders, &packages, &dirs))
                });
                let id = hook_dir.node_id();
                let node = Node {
                    is_seen_writing: context.seen_writing.contains(&id),
                    id,
                    spec: spec.clone(),
                    dir: hook_dir.dir.clone(),
                    markers: hook_dir.markers.clone(),
                    shares_outputs: false,
                };
                (hook_dir.dir.clone(), dag.add_node(node))
            });
            by_hook.insert(id.clone(), nodes.collect());
        }
        let territory = |id| Territory::new(&context.config.hooks[id], context.config);
        let territories = hooks.iter().map(|&id| (id.clone(), territory(id))).gather();
        let (order, rank, writers) = Default::default();
        let mut graph =
            Self { dag, by_hook, territories, order, rank, writers, packages, dir_tests, warnings };
        graph.add_dependencies(context.config)?;
        graph.add_order()?;
        graph.mark_shared_outputs();
        Ok(graph)
    }

    pub fn len(&self) -> usize {
        self.dag.node_count()
    }

    /// Every node, each after all that run before it.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    pub fn edges(&self) -> impl Iterator<Item = (NodeId, NodeId, Edge)> {
        self.dag.edge_references().map(|edge| (edge.source(), edge.target(), *edge.weight()))
    }

    /// The nodes that must pass first.
    pub fn dependencies(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let edges = self.dag.edges_directed(node, Direction::Incoming);
        edges.filter(|edge| *edge.weight() == Edge::Dependency).map(|edge| edge.source())
    }

    /// The same, in an order that every machine shares.
    pub fn sorted_dependencies(&self, node: NodeId) -> Vec<NodeId> {
        let mut needed: Vec<_> = self.dependencies(node).collect();
        needed.sort_unstable();
        needed
    }

    pub fn find(&self, hook: &HookId, dir: &RepoPath) -> Option<NodeId> {
        node_in(self.dirs_of(hook), dir)
    }

    pub fn successors(&self, node: NodeId) -> impl Iterator<Item = (NodeId, Edge)> {
        self.dag.edges(node).map(|edge| (edge.target(), *edge.weight()))
    }

    /// A hook's nodes, sorted by directory.
    pub fn dirs_of(&self, hook: &HookId) -> &[(RepoPath, NodeId)] {
        self.by_hook.get(hook).map_or(&[], Vec::as_slice)
    }

    pub fn nodes_of(&self, hook: &HookId) -> impl Iterator<Item = NodeId> + use<'_> {
        self.dirs_of(hook).iter().map(|(_, node)| *node)
    }

    /// The nodes of the same hook, this one included, sorted by directory.
    pub fn siblings(&self, node: NodeId) -> &[(RepoPath, NodeId)] {
        &self.by_hook[&self[node].hook().id]
    }

    /// The nodes of other hooks that run the same command in the same directory.
    pub fn duplicates(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let this = &self[node];
        let here = self.by_hook.values().filter_map(|nodes| node_in(nodes, &this.dir));
        here.filter(move |&other| other != node && self[other].is_duplicate_of(this))
    }

    fn add_edge(&mut self, from: NodeId, to: NodeId, edge: Edge) -> Result<(), GraphError> {
        if self.dag.edge_count() >= MAX_EDGES {
            return Err(GraphError::TooLarge(MAX_EDGES, "edges"));
        }
        self.dag.add_edge(from, to, edge);
        Ok(())
    }
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.dag[node]
    }
}

/// The node in exactly `dir`, of a list that is sorted by directory.
pub fn node_in(nodes: &[(RepoPath, NodeId)], dir: &RepoPath) -> Option<NodeId> {
    nodes.binary_search_by(|(other, _)| other.cmp(dir)).ok().map(|at| nodes[at].1)
}
