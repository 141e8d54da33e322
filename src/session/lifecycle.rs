//! What each event of a session does to its checkpoints.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::attribution::Attribution;
use super::call::{Purpose, Session};
use super::checkpoints::{capture, of_files, suspend, sweep, wake};
use super::error::Error;
use super::journal::Journal;
use super::roots::is_project;
use crate::checkpoint::{self, Activity, AgentId, Author, CallKind, Checkpoints, Snapshots};
use crate::engine::{self, Project, ScanScope};
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;
use crate::tree::Disk;

impl Session<'_> {
    /// All that han does at an event besides running hooks.
    pub(super) fn keep_track(&self) -> Result<(), Error> {
        match self.payload.event.as_str() {
            // A plugin's own entry may be all that is registered.
            "SessionStart" | "SubagentStart" => self.begin(),
            _ if !self.call.targets.is_empty() => Ok(()),
            "SessionEnd" => self.end(),
            "UserPromptSubmit" => self.prompt(),
            _ if self.call.purpose == Purpose::Ahead => Ok(()),
            // A bare `cd` sends han no event.
            _ if self.is_stop() => self.reach(&self.roots.here),
            _ => self.note_tool_event(),
        }
    }

    /// Scans a project, unless han has no business there. `work` gets no project if the
    /// configuration is broken, and that fault is then the result.
    fn with_project<T: Default>(
        &self,
        dirs: &ProjectDirs,
        work: impl FnOnce(Attribution, Option<&Project>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if !is_project(dirs, self.env) {
            return Ok(T::default());
        }
        match Project::open(dirs.clone(), self.env.clone(), ScanScope::All) {
            Ok(project) => {
                let result =
                    work(self.attribution(&project.disk, &project.snapshots), Some(&project));
                project.close();
                result
            }
            Err(error @ engine::Error::Config(_)) => {
                self.with_files(dirs, |attribution| work(attribution, None))?;
                Err(error.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Scans a project without reading its configuration.
    pub(super) fn with_files<T>(
        &self,
        dirs: &ProjectDirs,
        work: impl FnOnce(Attribution) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let disk = Disk::load(dirs.clone(), self.env.clone());
        let snapshots = Snapshots::new(dirs).with(disk.tree());
        disk.scan().map_err(engine::Error::from)?;
        let result = work(self.attribution(&disk, &snapshots));
        disk.save()?;
        result
    }

    pub(super) fn attribution<'o>(
        &'o self,
        disk: &'o Disk,
        snapshots: &'o Snapshots,
    ) -> Attribution<'o> {
        Attribution { disk, snapshots, start: self.start() }
    }

    /// SessionStart and SubagentStart.
    fn begin(&self) -> Result<(), Error> {
        let (here, journal, main) = (&self.roots.here, self.journal(), self.who.main_agent());
        let is_session = self.payload.event == "SessionStart";
        let who = if is_session { &main } else { &self.who };
        // A compaction comes in mid-session, when the tree already holds the agent's work.
        if self.payload.source.as_deref() == Some("compact") || !is_session && who.agent.is_none() {
            return Ok(());
        }
        // The session answers for a subagent's work tree once that subagent has finished.
        let is_new_tree = journal.started.is_some() && !journal.roots.contains_key(&here.root);
        let mut owners: BTreeSet<_> =
            is_new_tree.then_some(&main).into_iter().chain([who]).gather();
        owners.retain(|who| self.needs_checkpoint(here, who, &journal));
        let mut taken = Ok(());
        if !owners.is_empty() {
            taken = self.with_project(here, |attribution, project| {
                for who in &owners {
                    match project {
                        Some(project) => drop(capture(project, who, attribution.start)?),
                        None => Checkpoints(here).save(&of_files(attribution, who)?)?,
                    }
                }
                Ok(())
            });
        }
        if !is_session && owners.contains(who) {
            self.inherit_hearing(here)?;
        }
        if here.state.is_dir() {
            self.update_journal(|journal| {
                if is_session {
                    journal.started.get_or_insert_with(checkpoint::now);
                    journal.start.get_or_insert_with(|| self.start().clone());
                }
                journal.roots.entry(here.root.clone()).or_default().insert(who.agent.clone());
                journal.unfinished.extend(who.agent.clone());
            })?;
            if Checkpoints(here).is_sweep_due() {
                sweep(here);
            }
        }
        taken.and(self.wake_up(who, &journal))
    }

    /// A checkpoint that is lost or damaged is not replaced: a new one would excuse all that the
    /// agent did before it.
    fn needs_checkpoint(&self, dirs: &ProjectDirs, who: &AgentId, journal: &Journal) -> bool {
        match Checkpoints(dirs).get(who) {
            Some(checkpoint) => checkpoint.snapshot.is_none(),
            None => !Checkpoints(dirs).has(who) && !journal.has_been(&dirs.root, &who.agent),
        }
    }

    /// A prompt, a resume, or a subagent that is continued.
    fn wake_up(&self, who: &AgentId, journal: &Journal) -> Result<(), Error> {
        let projects =
            self.reached_or_here(journal, |agent| who.agent.is_none() || *agent == who.agent);
        for dirs in &projects {
            let Some(checkpoint) = Checkpoints(dirs).get(who) else { continue };
            if checkpoint.last_stop.is_none() && checkpoint.snapshot.is_some() {
                continue;
            }
            self.with_project(dirs, |attribution, project| {
                if let Some(project) = project {
                    capture(project, who, attribution.start)?;
                }
                attribution.log_changes(|_| {})?;
                Ok(wake(dirs, project, who)?)
            })?;
        }
        Ok(())
    }

    /// UserPromptSubmit.
    fn prompt(&self) -> Result<(), Error> {
        let (me, prompt) =
            (Author::of(&self.who), self.payload.prompt.as_deref().unwrap_or_default());
        // An interrupted call has no closing event, and a background one ends with a notification.
        self.end_calls(|author, id, kind| {
            author == me && (kind == CallKind::Foreground || prompt.contains(id))
        })?;
        match self.wake_up(&self.who, &self.journal()) {
            // Stop reports a broken configuration. A prompt may be the user's way to have it mended.
            Ok(()) | Err(Error::Engine(engine::Error::Config(_))) => {
                self.note_hearing(&self.roots.here)
            }
            Err(error) => Err(error),
        }
    }

    /// The roots that still exist, of those where some agent that is `chosen` has been.
    pub(super) fn reached(
        &self,
        journal: &Journal,
        chosen: impl Fn(&Option<String>) -> bool,
    ) -> Vec<ProjectDirs> {
        let visited = journal.roots.iter().filter(|(_, agents)| agents.iter().any(&chosen));
        let dirs = |root| self.roots.around(root, self.env).filter(|dirs| dirs.root == *root);
        visited.filter_map(|(root, _)| dirs(root.as_path())).collect()
    }

    /// The same, and the root that the agent is in now.
    pub(super) fn reached_or_here(
        &self,
        journal: &Journal,
        chosen: impl Fn(&Option<String>) -> bool,
    ) -> Vec<ProjectDirs> {
        let mut projects = self.reached(journal, chosen);
        if !projects.contains(&self.roots.here) {
            projects.push(self.roots.here.clone());
        }
        projects
    }

    /// The directories that were roots when the session came to them, and are no longer.
    pub(super) fn dissolved(&self, journal: &Journal) -> Vec<PathBuf> {
        let is_dissolved = |root: &&PathBuf| {
            if **root == self.roots.here.root {
                return false;
            }
            let Some(now) = self.roots.around(root, self.env) else { return false };
            now.root != **root
                && root.is_dir()
                && ProjectDirs::new(root.to_path_buf(), now.git).state.is_dir()
        };
        journal.roots.keys().filter(is_dissolved).cloned().collect()
    }

    /// SessionEnd, which also comes before a resume.
    fn end(&self) -> Result<(), Error> {
        let journal = self.journal();
        let projects = self.reached_or_here(&journal, |_| true);
        let (me, mut remains) = (Author::of(&self.who), false);
        for dirs in projects.iter().filter(|dirs| dirs.state.is_dir()) {
            let mut own = Checkpoints(dirs).all();
            own.retain(|checkpoint| checkpoint.who.session == self.who.session);
            for subagent in own.extract_if(.., |checkpoint| checkpoint.who.agent.is_some()) {
                Checkpoints(dirs).remove(&subagent.who)?;
            }
            let close_calls = |activity: &mut Activity| {
                activity.close_all(|author, _, _| author.shares_session_with(me))
            };
            let is_kept = match own.pop() {
                Some(checkpoint) if checkpoint.snapshot.is_some() => {
                    self.with_project(dirs, |attribution, project| {
                        attribution.log_changes(close_calls)?;
                        project.map_or(Ok(true), |project| suspend(project, checkpoint))
                    })?
                }
                // Without a checkpoint, only the journal tells a resumed session from a new one.
                other => other.is_some() || journal.roots.contains_key(&dirs.root),
            };
            if !is_kept && journal.roots.contains_key(&dirs.root) {
                self.update_journal(|journal| drop(journal.roots.remove(&dirs.root)))?;
            }
            remains |= is_kept;
            sweep(dirs);
        }
        if remains {
            self.update_journal(Journal::end)?;
        } else {
            Journal::remove(&self.roots.project, &self.who.session);
        }
        Ok(())
    }

    /// Makes Stop check a project that the agent has come to in mid-session. It is too late for a
    /// checkpoint there, since shell commands may have come first.
    pub(super) fn reach(&self, dirs: &ProjectDirs) -> Result<(), Error> {
        if Checkpoints(dirs).has(&self.who)
            || self.journal().has_been(&dirs.root, &self.who.agent)
            || !is_project(dirs, self.env)
        {
            return Ok(());
        }
        dirs.prepare()?;
        Ok(self.update_journal(|journal| {
            journal.roots.entry(dirs.root.clone()).or_default().insert(self.who.agent.clone());
        })?)
    }
}
