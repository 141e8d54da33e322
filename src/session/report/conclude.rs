//! From a report to the answer: whether it blocks, what the agent and the user hear, and what is
//! remembered of that.

use crate::checkpoint::{self, Checkpoints, LastStop, Moment};
use crate::digest::Hasher;
use crate::engine::Outcome;
use crate::process;
use crate::prose::listed;
use crate::protocol::Answer;
use crate::protocol::feedback::{self, Extras, Failure};
use crate::session::call::{Purpose, Session};
use crate::session::decide::{Decision, decide};
use crate::session::error::Error;
use crate::session::log::Entry;
use crate::sorted::Sort;

use super::{Checked, MAX_NAMES, Report};

impl Report {
    pub fn conclude(mut self, session: &Session) -> Result<(Answer, Vec<Outcome>), Error> {
        // The agent will never hear this answer, so nothing of it may be booked as told.
        if process::is_interrupted() {
            return Ok(Default::default());
        }
        if session.call.purpose == Purpose::Ahead {
            session.log(self.entry);
            return Ok(Default::default());
        }
        let is_event = session.call.purpose == Purpose::Event;
        let decision =
            if session.is_stop() && is_event { self.decide(session) } else { Decision::Block };
        match decision {
            Decision::Pass | Decision::Block => self.write(session),
            Decision::Echo => return Ok(Default::default()),
            Decision::Repeated | Decision::Exhausted => self.release(decision),
        }
        self.remember(session);
        let (blocked, reason) = (self.reply.blocks(), self.reason(session, decision));
        session.log(Entry { blocked, reason, ..std::mem::take(&mut self.entry) });
        // Claude Code may not show a message that comes with a block, so news waits.
        if !self.reply.blocks() || !is_event || !session.is_stop() {
            self.tell_news(session);
        }
        if self.troubles.len() == 1 && self.reply.is_empty() {
            return Err(self.troubles.remove(0));
        }
        for error in &self.troubles {
            self.reply.tell_user(format!("han: {error}"));
        }
        Ok((self.reply.finish(), self.outcomes))
    }

    /// Why the agent is blocked, or why it may stop.
    fn reason(&self, session: &Session, decision: Decision) -> String {
        let name = |failure: &Failure| match &failure.doubt {
            Some(why) => format!("{} (could not tell whose it is: {why})", failure.id),
            None => failure.id.clone(),
        };
        let excuse = |(title, checks): (&&str, &Vec<(u64, String)>)| {
            format!("{title}{}", listed(checks.iter().map(|(_, name)| name), ", ", MAX_NAMES))
        };
        if self.reply.blocks() && self.failures.is_empty() {
            "a handler blocked, or han's configuration is broken".into()
        } else if self.reply.blocks() {
            listed(self.failures.iter().map(name), ", ", MAX_NAMES)
        } else if let Some(error) = self.troubles.first() {
            format!("han could not do its job: {error}")
        } else if !session.is_stop() {
            String::new()
        } else if !self.failure_ids.is_empty() {
            self.why_released(decision)
        } else if !self.excused.is_empty() {
            listed(self.excused.iter().map(excuse), "; ", MAX_NAMES)
        } else if self.entry.ran + self.entry.reused == 0 {
            "no check is affected by what it changed".into()
        } else {
            "every check that its changes affect has passed".into()
        }
    }

    fn why_released(&self, decision: Decision) -> String {
        match decision {
            Decision::Exhausted => {
                format!("after {} blocks in this turn (`max_blocks`)", self.max_blocks)
            }
            _ => "since it has been told of these failures and has not changed their inputs".into(),
        }
    }

    fn decide(&self, session: &Session) -> Decision {
        let attempt = session.attempt(self.max_blocks);
        let decision = session.update_journal(|journal| {
            let (decision, blocks) =
                decide(&self.failure_ids, &journal.blocks(attempt.agent), attempt);
            journal.set_blocks(attempt.agent, blocks);
            if let Some(agent) = attempt.agent.as_ref()
                && decision != Decision::Block
            {
                journal.unfinished.remove(agent);
            }
            decision
        });
        // With nowhere to count, the host's own flag is all that ends a loop.
        decision.unwrap_or(if attempt.is_first { Decision::Block } else { Decision::Exhausted })
    }

    /// Notes in each checkpoint what this Stop has checked, and whether the agent is now idle.
    fn remember(&self, session: &Session) {
        let has_tasks = session.who.agent.is_none() && !session.payload.running_tasks.is_empty();
        let is_idle = !self.reply.blocks() && !has_tasks;
        for Checked { dirs, tree, node_states } in &self.checked {
            // Without the note the user's next edits count for the agent, which is safe.
            let _ = Checkpoints(dirs).update(&session.who, |checkpoint| {
                let is_same_tree = |tree: Moment| {
                    checkpoint.last_checked.is_some_and(|last| last.snapshot == tree.snapshot)
                };
                let was_idle =
                    checkpoint.last_stop.is_some_and(|last| last.node_states == *node_states);
                if is_idle && was_idle && tree.is_some_and(is_same_tree) {
                    return;
                }
                checkpoint.last_checked = tree.or(checkpoint.last_checked);
                checkpoint.last_stop = is_idle
                    .then(|| LastStop { time: checkpoint::now(), node_states: *node_states });
            });
        }
    }

    fn tell_news(&mut self, session: &Session) {
        for warning in &self.warnings {
            self.news.push((Hasher::new(warning).quick(), format!("han: {warning}")));
        }
        let all = self.news.iter().chain(self.excused.values().flatten());
        let mut subjects: Vec<_> = all.map(|(subject, _)| *subject).collect();
        if !subjects.is_empty() && session.call.purpose == Purpose::Event {
            let fresh = session.update_journal(|journal| {
                subjects.iter().copied().filter(|&id| journal.is_news(id)).collect()
            });
            subjects = fresh.unwrap_or(subjects);
        }
        let is_fresh = |(subject, _): &&(u64, String)| subjects.contains(subject);
        for (title, checks) in &self.excused {
            let names =
                listed(checks.iter().filter(is_fresh).map(|(_, name)| name), ", ", MAX_NAMES);
            if !names.is_empty() {
                self.reply.tell_user(format!("han: {title}{names}"));
            }
        }
        self.news.dedup();
        for (_, text) in self.news.iter().filter(is_fresh) {
            self.reply.tell_user(text);
        }
    }

    fn write(&mut self, session: &Session) {
        if !self.failures.is_empty() {
            // What is known to be new leads.
            self.failures.order_by_key(|failure| failure.doubt.is_some());
            let program = process::own_name(session.env, &session.roots.of_cwd);
            let extras = Extras {
                program: Some(&program),
                root: Some(&session.roots.of_cwd),
                rewritten: &self.rewritten,
                subagent: session.payload.event == "SubagentStop"
                    && session.call.purpose == Purpose::Event,
            };
            let mut text = feedback::render(&self.failures, extras);
            if self.is_cut_short {
                text += "\nOther checks are still running. han will have their results when you stop again.";
            }
            self.reply.block(text);
        } else if !self.rewritten.is_empty() {
            self.reply.tell_agent(feedback::rewritten(&self.rewritten));
            if session.is_stop() {
                // The agent may have committed already, so the user must know of these changes.
                let files = listed(&self.rewritten, ", ", MAX_NAMES);
                self.reply.tell_user(format!(
                    "han: hooks changed these files, and did not commit them: {files}"
                ));
            }
        }
        for text in self.breakages.drain(..) {
            self.reply.block(text);
        }
    }

    fn release(&mut self, decision: Decision) {
        if self.failure_ids.is_empty() {
            return;
        }
        let why = self.why_released(decision);
        let lines = self.failures.iter().map(|failure| {
            let log = failure.log.as_ref().map(|log| format!(", log: {}", log.display()));
            format!("  {} ({}){}", failure.id, failure.ending, log.unwrap_or_default())
        });
        let failing = listed(lines.chain(self.breakages.drain(..)), "\n", MAX_NAMES);
        let text = format!("han let the agent stop, {why}. Still failing:\n{failing}");
        self.reply.tell_user(text.trim_end());
        self.reply.release();
    }
}
