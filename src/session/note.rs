//! What an event leaves in the log.

use std::time::{Duration, SystemTime};

use super::call::{Purpose, Session};
use super::log::{Entry, Log, MAX_LISTED, Node};
use crate::blame::{Blame, Blames};
use crate::engine::{Run, Status};
use crate::sorted::Sort;

impl Entry {
    pub(super) fn add_run(&mut self, run: &Run, blames: &Blames) {
        self.changed_count += run.changed.len();
        let room = MAX_LISTED.saturating_sub(self.changed.len());
        self.changed.extend(run.changed.iter().take(room).map(ToString::to_string));
        let mut outcomes = Vec::new();
        for outcome in &run.outcomes {
            let has_run = outcome.has_run();
            let has_result = outcome.status == Status::Cached || outcome.finished.is_some();
            self.ran += usize::from(has_run);
            self.reused += usize::from(!has_run && has_result);
            if has_run || !outcome.status.is_ok() {
                outcomes.push((outcome, has_run));
            }
        }
        outcomes.order_by_key(|(outcome, _)| outcome.status);
        outcomes.truncate(MAX_LISTED.saturating_sub(self.nodes.len()));
        self.nodes.extend(outcomes.into_iter().map(|(outcome, ran)| Node {
            id: outcome.id.to_string(),
            status: outcome.status.name().into(),
            duration_ms: millis(outcome.duration),
            ran,
            blame: blames.get(&outcome.id).map(|judgement| word_for(&judgement.blame).into()),
        }));
    }
}

fn word_for(blame: &Blame) -> &'static str {
    match blame {
        Blame::New => "new",
        Blame::Old | Blame::OldSoFar => "old",
        Blame::Unknown(_) => "unknown",
        Blame::Waits | Blame::Unchecked => "unchecked",
    }
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

impl Session<'_> {
    /// Tool calls are many and must be quick, so one for which nothing ran leaves no entry.
    pub(super) fn log(&self, entry: Entry) {
        let event = match self.call.purpose {
            Purpose::Event => self.payload.event.as_str(),
            Purpose::Rehearsal => "run --session",
            Purpose::Ahead => "ahead",
        };
        let is_landmark = matches!(
            event,
            "SessionStart" | "SubagentStart" | "Stop" | "SubagentStop" | "run --session"
        );
        if !is_landmark && entry.ran == 0 && !entry.blocked {
            return;
        }
        let entry = Entry {
            time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            session: self.who.session.clone(),
            agent: self.who.agent.clone(),
            event: event.into(),
            root: self.roots.here.root.to_string_lossy().into(),
            waited_ms: millis(self.clock.elapsed()),
            ..entry
        };
        // Where han keeps no state, it starts none for this.
        let _ = Log::of(&self.roots.here).append(&entry);
    }
}
