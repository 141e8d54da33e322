//! One order for all nodes, and the edges that put writers before what reads their files.
//!
//! Every edge follows that order, so no edge between a writer and a reader can close a cycle.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use petgraph::Direction;
use petgraph::visit::{Dfs, Reversed, Walker};

use super::{Edge, Graph, GraphError, NodeId};
use crate::config::Problem;
use crate::glob::Region;
use crate::path;
use crate::sorted::Sort;

/// The most nodes of a cycle that its error names.
const MAX_NAMED: usize = 20;

/// Where each writer writes, sorted by stem.
#[derive(Default)]
pub struct Writers(Vec<(Region, NodeId)>);

impl Graph {
    pub(super) fn add_order(&mut self) -> Result<(), GraphError> {
        let writers: Vec<_> =
            self.dag.node_indices().filter(|&node| self[node].is_writer()).collect();
        self.order = self.sorted(&writers)?;
        self.rank = vec![0; self.len()];
        self.order.iter().enumerate().for_each(|(rank, node)| self.rank[node.index()] = rank);
        if writers.is_empty() {
            return Ok(());
        }
        for &node in &writers {
            let regions: Vec<_> =
                self[node].matcher().iter().flat_map(|own| own.regions()).collect();
            self.writers.0.extend(regions.into_iter().map(|region| (region, node)));
        }
        self.writers.0.order_by(|a, b| a.0.stem.cmp(&b.0.stem));
        for node in self.dag.node_indices() {
            let regions: Vec<_> =
                self[node].matcher().iter().flat_map(|own| own.regions()).collect();
            let mut earlier = self.writers_before(node, &regions);
            let needed: foldhash::HashSet<_> = self.dependencies(node).collect();
            earlier.retain(|writer| !needed.contains(writer));
            for writer in earlier {
                self.add_edge(writer, node, Edge::Order)?;
            }
        }
        Ok(())
    }

    /// The writers that come before `node` and may write in these regions.
    pub fn writers_before(&self, node: NodeId, regions: &[Region]) -> Vec<NodeId> {
        let (writers, mut found) = (&self.writers.0, Vec::new());
        if writers.is_empty() {
            return found;
        }
        for region in regions {
            let above = region.stem.ancestors().skip(1).flat_map(|stem| {
                let first = writers.partition_point(|(other, _)| other.stem < stem);
                writers[first..].iter().take_while(move |(other, _)| other.stem == stem)
            });
            let near = path::within(writers, &region.stem, |(other, _)| &other.stem).chain(above);
            found.extend(near.filter(|(other, _)| other.meets(region)).map(|(_, writer)| *writer));
        }
        found.retain(|writer| self.rank[writer.index()] < self.rank[node.index()]);
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Dependencies first. Among the nodes that are free to go: writers, then what writers need.
    fn sorted(&self, writers: &[NodeId]) -> Result<Vec<NodeId>, Problem> {
        let mut class = vec![2u8; self.len()];
        let mut search = Dfs::empty(&self.dag);
        search.stack.extend(writers);
        search.iter(Reversed(&self.dag)).for_each(|needed| class[needed.index()] = 1);
        writers.iter().for_each(|writer| class[writer.index()] = 0);

        let entry = |node: NodeId| Reverse((class[node.index()], node));
        let mut waiting: Vec<_> =
            self.dag.node_indices().map(|n| self.dependencies(n).count()).collect();
        let mut free: BinaryHeap<_> = self.dag.externals(Direction::Incoming).map(entry).collect();
        let mut order = Vec::with_capacity(self.len());
        while let Some(Reverse((_, node))) = free.pop() {
            order.push(node);
            for next in self.dag.neighbors(node) {
                waiting[next.index()] -= 1;
                free.extend((waiting[next.index()] == 0).then(|| entry(next)));
            }
        }
        match waiting.iter().position(|&count| count > 0) {
            None => Ok(order),
            Some(stuck) => Err(self.cycle(NodeId::new(stuck), &waiting)),
        }
    }

    /// Each node that is stuck waits for another, so following them must come round.
    fn cycle(&self, mut node: NodeId, waiting: &[usize]) -> Problem {
        let (mut path, mut place) = (Vec::new(), vec![None; self.len()]);
        while place[node.index()].is_none() {
            place[node.index()] = Some(path.len());
            path.push(node);
            node = self.dependencies(node).find(|next| waiting[next.index()] > 0).unwrap_or(node);
        }
        let round = &path[place[node.index()].unwrap_or(0)..];
        let mut ids: Vec<_> = round.iter().chain([&node]).map(|&node| &*self[node].id).collect();
        let left_out = format!("({} more)", round.len().saturating_sub(MAX_NAMED));
        if round.len() > MAX_NAMED {
            ids.splice(MAX_NAMED..round.len(), [&*left_out]);
        }
        let (hook, next) = (self[node].hook(), &self[*round.get(1).unwrap_or(&node)].hook().id);
        let written = hook.depends_on.iter().find(|dependency| dependency.hook == *next);
        let at = written.map_or(&hook.origin, |dependency| &dependency.origin).clone();
        at.problem(format!("dependency cycle: {}", ids.join(" -> ")))
    }
}
