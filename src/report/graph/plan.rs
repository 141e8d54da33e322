//! From the engine's plan to a model.

use foldhash::HashMap;

use super::model::{Edge, Kind, Model, Node, State};
use crate::engine::{Outcome, Plan, Status};
use crate::fingerprint::{Cause, summarise};
use crate::glob::Globs;
use crate::graph;
use crate::report::observed::Observed;
use crate::report::why::Why;
use crate::sorted::Sort;

impl Model {
    /// Nodes that no change affects are left out.
    pub fn of(title: String, plan: &Plan) -> Self {
        let Plan { graph, outcomes, .. } = plan;
        let mut shown: Vec<_> =
            outcomes.iter().filter(|it| it.causes != [Cause::Unaffected]).collect();
        shown.order_by_key(|outcome| (&outcome.dir, &outcome.hook.id));
        let places: HashMap<_, _> = shown.iter().map(|outcome| &outcome.id).zip(0..).collect();
        let edges = graph.edges().filter_map(|(from, to, edge)| {
            let kind = match edge {
                graph::Edge::Dependency => Kind::Dependency,
                graph::Edge::Order => Kind::Order,
            };
            Some(Edge {
                from: *places.get(&graph[from].id)?,
                to: *places.get(&graph[to].id)?,
                kind,
            })
        });
        let why = Why::new(plan);
        let nodes = shown.iter().map(|&outcome| {
            let own_first = outcome.causes.first().map(ToString::to_string);
            Node {
                origin: why
                    .first_cause(&outcome.id)
                    .filter(|first| Some(first) != own_first.as_ref()),
                last_run: plan.last_runs.get(&outcome.id).cloned().unwrap_or_default(),
                observed: plan.undeclared.get(&outcome.id).map(Observed::of),
                ..node(outcome)
            }
        });
        Self::new(title, nodes.collect(), edges.collect())
    }
}

fn node(outcome: &Outcome) -> Node {
    let hook = &outcome.hook;
    let written = |globs: &Option<Globs>| globs.iter().flat_map(Globs::written).cloned().collect();
    Node {
        id: outcome.id.to_string(),
        plugin: hook.id.plugin.clone(),
        hook: hook.id.name.clone(),
        dir: outcome.dir.to_string(),
        state: match outcome.status {
            Status::Cached => State::Cached,
            Status::Unaffected => State::Skipped,
            Status::Blocked => State::Blocked,
            _ if outcome.causes.contains(&Cause::FailedLastTime) => State::Failed,
            _ => State::WouldRun,
        },
        duration: (!outcome.duration.is_zero()).then_some(outcome.duration),
        reason: summarise(&outcome.causes),
        description: hook.description.clone(),
        tip: hook.tip.clone(),
        may_fail: hook.allow_failure,
        command: hook.command.clone(),
        inputs: written(&hook.if_changed),
        outputs: written(&hook.outputs),
        ..Node::default()
    }
}
