//! The rules for a run that nobody waits for, and that goes on while an agent edits.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::outputs::Outputs;
use crate::graph::Node;
use crate::path::RepoPath;
use crate::tools::Calls;
use crate::tree::{Disk, Lookup};

/// How long after a file was written its tool's event may arrive.
const EVENT_DELAY: Duration = Duration::from_millis(500);

/// What the agents are doing meanwhile. Another thread keeps it up to date.
#[derive(Default)]
pub struct Steering {
    is_superseded: AtomicBool,
    has_lost_work: AtomicBool,
    edits: AtomicU64,
    has_editors: AtomicBool,
    busy_tools: Mutex<BTreeSet<String>>,
}

impl Steering {
    /// Nothing more is started. Commands that run go on, for as long as their inputs hold.
    pub fn supersede(&self) {
        self.is_superseded.store(true, Relaxed);
    }

    /// `edits` differs whenever files may have changed. `has_editors` says that something is at work
    /// which writes files and tells only afterwards.
    pub fn update(&self, edits: u64, has_editors: bool, busy_tools: BTreeSet<String>) {
        self.edits.store(edits, Relaxed);
        self.has_editors.store(has_editors, Relaxed);
        *self.busy_tools.lock().unwrap() = busy_tools;
    }

    pub fn is_superseded(&self) -> bool {
        self.is_superseded.load(Relaxed)
    }

    /// Whether an edit has ended one of the run's commands.
    pub fn has_lost_work(&self) -> bool {
        self.has_lost_work.load(Relaxed)
    }

    pub(super) fn lose_work(&self) {
        self.has_lost_work.store(true, Relaxed);
    }

    pub(super) fn edits(&self) -> u64 {
        self.edits.load(Relaxed)
    }

    /// Whether an agent is running one of these tools. Two at once would fight over its caches and
    /// locks, and the agent would wait.
    pub(super) fn uses_any(&self, tools: &BTreeSet<String>) -> bool {
        !self.busy_tools.lock().unwrap().is_disjoint(tools)
    }

    /// Whether someone else may have written the files that have changed since `edits`. Otherwise
    /// the command did, and it must not run ahead again.
    pub(super) fn explains_changes_since(&self, edits: u64) -> bool {
        let start = Instant::now();
        while self.edits() == edits && !self.has_editors.load(Relaxed) {
            if start.elapsed() > EVENT_DELAY {
                return false;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        true
    }
}

/// Whether it changes no file that an agent could be working on, and leaves a result for Stop.
/// `present` are its outputs on disk.
pub(super) fn may_run(node: &Node, calls: &Calls, present: &Outputs, disk: &Disk) -> bool {
    let (hook, tree) = (node.hook(), disk.tree());
    let is_ignored = |file: &RepoPath| match tree.lookup(file.bytes()) {
        Lookup::Visible(_) => false,
        Lookup::Hidden => true,
        _ => disk.would_ignore(file),
    };
    let mut regions = node
        .outputs()
        .into_iter()
        .flat_map(|outputs| outputs.regions().map(|region| region.examples()).collect::<Vec<_>>());
    let is_wanted = hook.is_check() && hook.cache && hook.ahead && !hook.setup;
    is_wanted
        && !node.may_be_writer(calls)
        && regions.all(|examples| examples.iter().any(is_ignored))
        && present.iter().all(|output| is_ignored(&output.path))
        && node.report().iter().all(is_ignored)
}
