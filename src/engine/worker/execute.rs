//! Runs a node's command under a watch, and decides what its result is good for.

use std::collections::BTreeSet;
use std::time::{Instant, SystemTime};

use crate::engine::Status;
use crate::engine::outputs::Outputs;
use crate::engine::verdict::{Validity, Verdict};
use crate::engine::watch::{DepWatch, InputChange, Movement};
use crate::fingerprint::Cause;
use crate::glob::Matcher;
use crate::path::RepoPath;
use crate::process::End;
use crate::prose::list;
use crate::sorted::Gather;
use crate::tree::ScanError;

use super::attempt::Attempted;
use super::{Coverage, Lookout, Worker, WorkerIo};

/// How many quiet executions clear a node whose inputs changed while it ran.
const CLEAN_RUNS_NEEDED: u8 = 8;

impl Worker<'_> {
    pub(super) fn execute(
        &mut self,
        scripts: &[Vec<u8>],
        present: &Outputs,
        coverage: Coverage,
        io: &WorkerIo,
    ) -> Result<Verdict, ScanError> {
        let (view, task, is_check) = (self.view, self.task, self.node.is_check());
        let mut guard = self.guard_tools(present)?;
        let dep_watch = DepWatch::begin(view, &task.judged, &task.built)?;
        if dep_watch.is_stale() && task.past.is_none() {
            let verdict = Verdict::without_key(self.node, Status::Cancelled, Cause::Moved);
            return Ok(Verdict { validity: Validity::Stale, ..verdict });
        }
        let causes = self.causes();
        let duplicates = self.watch_duplicates()?;
        let before = self.provenance().before_command(present);

        let (start, started) = (Instant::now(), SystemTime::now());
        let Attempted { finished, report, is_flaky, trace } = self.attempt(scripts, io);
        let (span, ended) = (self.span(start, false), SystemTime::now());

        let mut learnt = trace.map(|trace| self.learn(trace, &finished)).transpose()?;
        let own = if is_check { guard.end_watch(&self.watch)? } else { Movement::default() };
        let after_reports = self.after_reports(&own)?;
        let own = if after_reports.is_some() { Movement::default() } else { own };
        let mut rewrote = own.files.clone();
        rewrote.retain(|file| {
            own.change == InputChange::Changed && self.watch.inputs[0].matches(file)
        });
        if !rewrote.is_empty() && io.lookout.as_ref().is_some_and(Lookout::explains_changes) {
            rewrote.clear();
        }
        let mut movement = dep_watch.end()?;
        let moved_itself =
            own.change >= InputChange::Touched && movement.change < InputChange::Changed;
        movement.add(own);
        movement.add(
            learnt.as_mut().map(|learnt| std::mem::take(&mut learnt.movement)).unwrap_or_default(),
        );
        let mut validity = self.validity(&movement);
        let doubt = self.doubt(&mut guard).filter(|_| finished.end == End::Exit(0));
        if coverage == Coverage::Part || doubt.is_some() {
            validity = validity.max(Validity::Uncacheable);
        }
        let mut notice = None;
        if let Some(mut learnt) = learnt {
            if learnt.is_foreign {
                validity = validity.max(Validity::Uncacheable);
            }
            notice = learnt.warning.take();
            self.adopt_learnt(learnt, &finished);
        }
        if let Some(now) = after_reports {
            self.go_by(now);
        }
        let mut verdict = self.conclude(finished.clone(), report, validity, causes, Some(before));
        verdict.outcome.is_flaky = is_flaky;
        verdict.attempts.warning = doubt.or(notice).or(verdict.attempts.warning.take());
        verdict.outcome.spans.push(span);
        verdict.attempts.moved_itself = moved_itself;
        self.note_movement(&mut verdict, movement, rewrote);
        if coverage == Coverage::Whole {
            self.offer(finished, started..ended, validity, scripts, &duplicates)?;
        }
        Ok(verdict)
    }

    /// Why the command runs.
    fn causes(&self) -> Vec<Cause> {
        let (view, task) = (self.view, self.task);
        match task.past.as_ref().filter(|past| past.outcome.finished.is_some()) {
            Some(past) if past.outcome.causes.iter().any(Cause::is_movement) => {
                past.outcome.causes.clone()
            }
            Some(past) => [&past.outcome.causes[..], &[Cause::Moved]].concat(),
            None => view.causes(task.node, self.fingerprint(), &self.key, &self.watch.before.tree),
        }
    }

    /// `rewrote` are the inputs of its own that hold something else now.
    fn note_movement(&self, verdict: &mut Verdict, movement: Movement, rewrote: Vec<RepoPath>) {
        let validity = verdict.validity;
        if validity == Validity::Cacheable
            && movement.change == InputChange::Touched
            && !self.may_write(&movement.files)
        {
            let files =
                if movement.files.is_empty() { "an input".into() } else { list(&movement.files) };
            verdict.attempts.warning = Some(format!(
                "{} ran again, since it writes {files}; name what it makes in `outputs`, or set `writes = true`",
                self.node.id
            ));
        }
        verdict.attempts.touched = movement.change == InputChange::Touched;
        let moved: BTreeSet<_> = movement.files.into_iter().gather();
        if validity == Validity::Stale {
            let news = moved.difference(&verdict.attempts.moved);
            verdict.outcome.causes.extend(news.cloned().map(Cause::Written));
        }
        verdict.attempts.moved.extend(moved);
        let log_entry = self.log_entry(verdict);
        log_entry.clean_runs_needed = if rewrote.is_empty() {
            log_entry.clean_runs_needed.saturating_sub(1)
        } else {
            CLEAN_RUNS_NEEDED
        };
        if self.node.is_writer() {
            verdict.attempts.rewrote.extend(rewrote);
        }
    }

    /// Whether the hook says that it writes these inputs of its own.
    fn may_write(&self, files: &[RepoPath]) -> bool {
        let are_outputs = |outputs: Matcher| files.iter().all(|file| outputs.matches(file.bytes()));
        self.node.is_declared_writer()
            || !files.is_empty() && self.node.outputs().is_some_and(are_outputs)
    }

    pub(super) fn validity(&self, Movement { change, files }: &Movement) -> Validity {
        // Files that are written twice running, to no effect, are taken to be the command's doing.
        // So is a file that it only names, as in `cp a b`, even if the first write changed it.
        let has_touched = self.task.past.as_ref().is_some_and(|Verdict { attempts, .. }| {
            let is_product =
                |file| attempts.moved.contains(file) && !self.watch.inputs[0].matches(file);
            attempts.touched || !files.is_empty() && files.iter().all(is_product)
        });
        match change {
            InputChange::Still => Validity::Cacheable,
            InputChange::Unsure | InputChange::Touched if self.may_write(files) => {
                Validity::Cacheable
            }
            InputChange::Touched if has_touched => Validity::Cacheable,
            InputChange::Unsure => Validity::Uncacheable,
            // After a partial scan nothing is stored, and the Stop that follows judges the rest.
            _ if self.view.project.partial_scan().is_some() => Validity::Uncacheable,
            InputChange::Touched | InputChange::Changed => Validity::Stale,
        }
    }
}
