//! The graph as plain data, with what every picture needs worked out once.

use std::time::Duration;

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use serde::Serialize;

use crate::engine::LastRun;
use crate::report::observed::Observed;
use crate::sorted::Sort;

/// In order of urgency: a group of nodes takes the greatest state among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It has nothing to run on.
    Skipped,
    Cached,
    #[default]
    WouldRun,
    /// It needs a node that has failed with the inputs that it has now.
    Blocked,
    /// It would run, and it failed last time.
    Failed,
}

impl State {
    pub const ALL: [Self; 5] =
        [Self::Skipped, Self::Cached, Self::WouldRun, Self::Blocked, Self::Failed];

    /// As JSON and style sheets name it.
    pub fn name(self) -> &'static str {
        ["skipped", "cached", "would_run", "blocked", "failed"][self as usize]
    }

    pub fn words(self) -> &'static str {
        ["skipped", "cached", "would run", "blocked", "failed last time"][self as usize]
    }
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: String,
    pub plugin: String,
    pub hook: String,
    pub dir: String,
    pub state: State,
    /// Of the last time that its command ran.
    pub duration: Option<Duration>,
    pub reason: String,
    /// Where it all starts, if the reason does not begin with that.
    pub origin: Option<String>,
    pub description: Option<String>,
    pub tip: Option<String>,
    /// Its failure blocks nothing.
    pub may_fail: bool,
    pub command: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub last_run: LastRun,
    pub observed: Option<Observed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Dependency,
    /// `to` only waits for `from`, which may rewrite its files.
    Order,
}

/// Between two places in a list of nodes. `from` runs first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: Kind,
}

pub struct Model {
    /// The project's name.
    pub title: String,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The edges less those ordering edges that a longer path implies, which only clutter.
    pub(super) drawn: Vec<Edge>,
    /// For each node, the number of nodes on the longest chain before it.
    pub(super) stages: Vec<usize>,
    /// The chain that took longest, first node first. Between equals, the one with most nodes.
    pub(super) critical: Vec<usize>,
}

impl Model {
    /// The edges must form no cycle.
    pub fn new(title: String, nodes: Vec<Node>, mut edges: Vec<Edge>) -> Self {
        edges.order_by(Ord::cmp);
        edges.dedup_by_key(|edge| (edge.from, edge.to));
        let mut graph = DiGraph::<(), (), usize>::with_capacity(nodes.len(), edges.len());
        for _ in &nodes {
            graph.add_node(());
        }
        graph.extend_with_edges(edges.iter().map(|edge| (edge.from, edge.to)));

        let mut stages = vec![0; nodes.len()];
        let mut longest = vec![(Duration::ZERO, 0); nodes.len()];
        let mut previous = vec![None; nodes.len()];
        for at in petgraph::algo::toposort(&graph, None).expect("the graph has no cycle") {
            let before = || graph.neighbors_directed(at, Incoming).map(NodeIndex::index);
            let at = at.index();
            stages[at] = before().map(|node| stages[node] + 1).max().unwrap_or(0);
            previous[at] = before().max_by_key(|&node| longest[node]);
            let (time, length) = previous[at].map_or((Duration::ZERO, 0), |node| longest[node]);
            longest[at] = (time + nodes[at].duration.unwrap_or_default(), length + 1);
        }
        let last = (0..nodes.len()).rev().max_by_key(|&node| longest[node]);
        // Among nodes that never ran and wait for nothing, none is more critical than another.
        let last = last.filter(|&node| longest[node] > (Duration::ZERO, 1));
        let mut critical: Vec<_> = std::iter::successors(last, |&node| previous[node]).collect();
        critical.reverse();

        let drawn = without_implied_order(&graph, &edges);
        Self { title, nodes, edges, drawn, stages, critical }
    }

    /// The sum of the last durations, if any of these nodes has one.
    pub(super) fn time_of(&self, nodes: &[usize]) -> Option<Duration> {
        nodes.iter().filter_map(|&node| self.nodes[node].duration).reduce(|sum, time| sum + time)
    }
}

/// `edges` must be sorted.
fn without_implied_order(graph: &DiGraph<(), (), usize>, edges: &[Edge]) -> Vec<Edge> {
    let mut kept = Vec::new();
    // The last node from which each was reached in two steps or more.
    let mut reached_from = vec![usize::MAX; graph.node_count()];
    for outgoing in edges.chunk_by(|a, b| a.from == b.from) {
        let from = outgoing[0].from;
        if outgoing.len() > 1 && outgoing.iter().any(|edge| edge.kind == Kind::Order) {
            let mut pending: Vec<_> = graph.neighbors(from.into()).collect();
            while let Some(node) = pending.pop() {
                let is_new = |next: &NodeIndex<usize>| {
                    std::mem::replace(&mut reached_from[next.index()], from) != from
                };
                pending.extend(graph.neighbors(node).filter(is_new));
            }
        }
        let tells = |edge: &&Edge| edge.kind == Kind::Dependency || reached_from[edge.to] != from;
        kept.extend(outgoing.iter().filter(tells));
    }
    kept
}

/// A model of nodes `p/h0@d0`, `p/h1@d1`, … that took these numbers of milliseconds.
#[cfg(test)]
pub fn sample(millis: &[u64], edges: impl IntoIterator<Item = (usize, usize, Kind)>) -> Model {
    let node = |(at, &millis): (usize, &u64)| Node {
        id: format!("p/h{}@d{at}", at % 3),
        plugin: "p".into(),
        hook: format!("h{}", at % 3),
        dir: format!("d{at}"),
        duration: (millis > 0).then(|| Duration::from_millis(millis)),
        ..Node::default()
    };
    let edges = edges.into_iter().map(|(from, to, kind)| Edge { from, to, kind });
    Model::new("sample".into(), millis.iter().enumerate().map(node).collect(), edges.collect())
}

#[cfg(test)]
mod tests {
    use super::Kind::{Dependency, Order};
    use super::*;

    #[test]
    fn the_critical_path_goes_by_time_and_then_by_length() {
        let edges = [(0, 1, Dependency), (1, 2, Dependency), (2, 4, Dependency), (3, 4, Order)];
        assert_eq!(sample(&[1, 1, 1, 9, 1], edges).critical, [3, 4]);
        assert_eq!(sample(&[0; 5], edges).critical, [0, 1, 2, 4]);
        assert!(sample(&[0; 5], []).critical.is_empty());
    }

    #[test]
    fn only_ordering_edges_that_a_longer_path_implies_go_undrawn() {
        let chain = [(0, 1, Order), (1, 2, Dependency), (2, 3, Dependency)];
        let model = sample(&[0; 4], [&chain[..], &[(0, 3, Order), (1, 3, Dependency)]].concat());
        let drawn: Vec<_> = model.drawn.iter().map(|edge| (edge.from, edge.to)).collect();
        assert_eq!(drawn, [(0, 1), (1, 2), (1, 3), (2, 3)]);
        assert_eq!(model.edges.len(), 5);
    }
}
