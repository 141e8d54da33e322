//! Where a node stands: what its dependents build on, and what a later round starts from.

use std::collections::BTreeSet;
use std::time::SystemTime;

use super::build_log::LogEntry;
use super::key::Key;
use super::outputs::Outputs;
use super::{Outcome, Status};
use crate::digest::Digest;
use crate::fingerprint::{Cause, DepResult};
use crate::graph::Node;
use crate::path::RepoPath;

/// How often one run executes or restores a node before it gives up on a still tree.
pub const MAX_ATTEMPTS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Validity {
    /// It holds for exactly its key.
    Cacheable,
    /// It holds for this run, but nothing may be stored that rests on it.
    Uncacheable,
    /// What it read has moved, so it must be judged again.
    Stale,
}

#[derive(Clone)]
pub struct Verdict {
    pub outcome: Outcome,
    pub validity: Validity,
    /// What dependents rest on.
    pub result: Digest,
    /// As in [`Key`].
    pub own: u64,
    pub outputs: Outputs,
    /// By when all that it and its dependencies did was done. `None` is before the run.
    pub done: Option<SystemTime>,
    pub attempts: Attempts,
    /// It is the hook that called han, or needs that hook, so it is neither run nor waited for.
    pub is_caller: bool,
}

/// What a node's attempts in this run have come to, whatever its verdict is now.
#[derive(Clone, Default)]
pub struct Attempts {
    /// Its new line in the build log.
    pub log_entry: Option<Box<LogEntry>>,
    /// The inputs and outputs that moved under it.
    pub moved: BTreeSet<RepoPath>,
    /// Those that it rewrote, as a writer.
    pub rewrote: BTreeSet<RepoPath>,
    /// Its last execution ended with inputs that had been written, but held what they held.
    pub touched: bool,
    /// In its last execution its own inputs moved, and nothing that it takes from a dependency.
    pub moved_itself: bool,
    /// It has used up its attempts, and would need another.
    pub is_unstable: bool,
    pub warning: Option<String>,
}

impl Verdict {
    /// For a node that was not looked at.
    pub fn without_key(node: &Node, status: Status, cause: Cause) -> Self {
        Self {
            outcome: Outcome::new(node, status, cause),
            validity: Validity::Cacheable,
            result: Digest::default(),
            own: 0,
            outputs: Outputs::default(),
            done: None,
            attempts: Attempts::default(),
            is_caller: false,
        }
    }

    pub fn new(node: &Node, status: Status, cause: Cause, key: &Key, outputs: Outputs) -> Self {
        let mut verdict = Self::without_key(node, status, cause);
        verdict.outcome.key = node.is_check().then_some(key.digest);
        verdict.outcome.closure_digest = key.closure_digest;
        verdict.rest_on(key, outputs);
        verdict
    }

    fn rest_on(&mut self, key: &Key, outputs: Outputs) {
        self.result = key.manifest.result(key.digest, outputs.result());
        (self.own, self.outputs) = (key.own, outputs);
    }

    /// A node that runs although this one has not passed may have seen half of its work.
    pub fn validity_for_dependents(&self) -> Validity {
        self.validity.max(if self.outcome.status.is_ok() {
            Validity::Cacheable
        } else {
            Validity::Uncacheable
        })
    }

    pub fn dep_result(&self) -> DepResult {
        DepResult {
            id: self.outcome.id.clone(),
            result: self.result,
            closure_digest: self.outcome.closure_digest,
        }
    }

    /// Takes over the history of the verdict that it replaces.
    pub fn after(mut self, past: Option<&Self>) -> Self {
        if let Some(past) = past {
            self.attempts = past.attempts.clone();
            self.outcome.spans = past.outcome.spans.clone();
            // To its user, a node that has run in this run is not "cached".
            let has_run = past.outcome.status == Status::Passed;
            if has_run && matches!(self.outcome.status, Status::Cached | Status::Unaffected) {
                let (key, closure_digest) = (self.outcome.key, self.outcome.closure_digest);
                self.outcome = Outcome { key, closure_digest, ..past.outcome.clone() };
            }
        }
        self
    }

    /// Whether it still speaks for a node that has this key and these outputs.
    pub fn holds(&self, key: &Key, outputs: &Outputs) -> bool {
        self.validity != Validity::Stale
            && self.outcome.key == Some(key.digest)
            && (!self.outcome.status.is_ok() || self.outputs == *outputs)
    }

    /// This verdict again, unless the node needs another attempt and has one left.
    pub fn kept(&self, node: &Node, key: &Key, outputs: &Outputs) -> Option<Self> {
        let Outcome { key: old_key, finished, spans, .. } = &self.outcome;
        let holds = self.holds(key, outputs);
        let is_handled = !node.is_check() && finished.is_some();
        let is_spent = spans.len() >= MAX_ATTEMPTS && (finished.is_some() || old_key.is_some());
        let mut kept = (holds || is_handled || is_spent).then(|| self.clone())?;
        if !holds {
            kept.rest_on(key, outputs.clone());
        }
        if !holds && !is_handled {
            (kept.validity, kept.attempts.is_unstable) = (Validity::Uncacheable, true);
        }
        Some(kept)
    }
}
