//! Which nodes a round has to take to a verdict.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::error::Error;
use super::producers::Producers;
use super::request::{Narrow, Request};
use super::view::{Fingerprints, RunContext, View};
use crate::baseline::Affected;
use crate::graph::{Graph, NodeId};
use crate::tree::Tree;

/// What the earlier rounds of a run have settled.
#[derive(Default)]
pub struct Chosen {
    /// They stay wanted.
    pub taken_up: HashSet<Arc<str>>,
    /// Those of the last round, if the tree is as it was then.
    pub fingerprints: Fingerprints,
    /// Those that the request's `narrow` turned away in the first round.
    left_out: Option<HashSet<Arc<str>>>,
}

impl Chosen {
    pub fn view<'a>(
        &mut self,
        context: RunContext<'a>,
        graph: &'a Graph,
        tree: Tree,
        request: &Request,
    ) -> Result<View<'a>, Error> {
        let mut view = View::blank(context, graph, tree);
        view.take_over(std::mem::take(&mut self.fingerprints));
        view.compare(request);
        let selected = graph.select(&request.selection, &context.project.config)?;
        let is_due =
            |&node: &NodeId| !graph[node].is_check() || view.affected(node) != Affected::No;
        let (mut due, unaffected): (Vec<_>, Vec<_>) = selected.into_iter().partition(is_due);
        if let Some(narrow) = &request.narrow {
            let left_out = self.left_out.get_or_insert_with(|| left_out(&view, narrow, &due));
            due.retain(|&node| !left_out.contains(&graph[node].id));
        }
        due.extend(graph.order().iter().filter(|&&node| self.taken_up.contains(&graph[node].id)));
        view.want(&due, unaffected, self.taken_up.is_empty());
        Ok(view)
    }
}

fn left_out(view: &View, narrow: &Narrow, due: &[NodeId]) -> HashSet<Arc<str>> {
    let graph = view.graph;
    let kept: HashSet<_> = match narrow {
        Narrow::ExactlyIn(dir) => {
            due.iter().copied().filter(|&node| graph[node].dir == *dir).collect()
        }
        Narrow::Shard(shard) => {
            let producers = OnceLock::new();
            let producers_of = |node| producers.get_or_init(|| Producers::new(view)).of(node);
            shard.pick(graph, due.to_vec(), producers_of).into_iter().collect()
        }
    };
    due.iter().filter(|node| !kept.contains(node)).map(|&node| graph[node].id.clone()).collect()
}
