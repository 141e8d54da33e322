//! What a worker does about an agent that goes on working while the command runs.

use std::cell::Cell;
use std::collections::BTreeSet;

use super::Worker;
use crate::engine::ahead::Steering;
use crate::engine::watch::{DepWatch, InputChange};

/// One worker's eye on the agents. It is made before the worker first looks at its inputs.
pub struct Lookout<'a> {
    steering: &'a Steering,
    first_edits: u64,
    seen_edits: Cell<u64>,
}

impl<'a> Lookout<'a> {
    pub fn new(steering: &'a Steering) -> Self {
        let edits = steering.edits();
        Self { steering, first_edits: edits, seen_edits: edits.into() }
    }

    pub(super) fn explains_changes(&self) -> bool {
        self.steering.explains_changes_since(self.first_edits)
    }
}

impl Worker<'_> {
    pub(super) fn own_tools(&self) -> BTreeSet<String> {
        self.node.calls(self.view.project.disk.root()).workers()
    }

    /// Whether the command is in the agent's way, or no Stop could take its result any more.
    pub(super) fn is_useless(&self, lookout: &Lookout, tools: &BTreeSet<String>) -> bool {
        let edits = lookout.steering.edits();
        let is_outdated = lookout.seen_edits.replace(edits) != edits && self.has_lost_its_inputs();
        if is_outdated {
            lookout.steering.lose_work();
        }
        is_outdated || lookout.steering.uses_any(tools)
    }

    fn has_lost_its_inputs(&self) -> bool {
        let dependencies = DepWatch::begin(self.view, &self.task.judged, &self.task.built);
        dependencies.is_ok_and(|watch| watch.is_stale())
            || self.watch.end().is_ok_and(|movement| movement.change == InputChange::Changed)
    }
}
