//! What one agent answers for in one project: where its changes are counted from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use crate::baseline::{AgentOrigin, Changes, Origin};
use crate::checkpoint::{AgentId, Authorship, Checkpoint, Checkpoints, Snapshots, Writes};
use crate::config::{Config, HookId, home_of};
use crate::content::{Content, Kind};
use crate::digest::Digest;
use crate::engine::Project;
use crate::env::Env;
use crate::history::{Git, SessionStart};
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;
use crate::tree::Disk;

/// A checkpoint, as a command line names it.
#[derive(Clone, Debug)]
pub enum Named {
    Session(String),
    Agent(String),
    Any(String),
}

impl Named {
    /// An agent's id is looked for in `session` first.
    pub fn find(&self, dirs: &ProjectDirs, session: Option<&str>) -> Option<Checkpoint> {
        let checkpoints = Checkpoints(dirs);
        let of_session = |id: &str| checkpoints.get(&AgentId { session: id.into(), agent: None });
        let of_agent = |id: &str| {
            let all = checkpoints.all().into_iter();
            all.filter(|checkpoint| checkpoint.who.agent.as_deref() == Some(id))
                .max_by_key(|checkpoint| Some(checkpoint.who.session.as_str()) == session)
        };
        match self {
            Self::Session(id) => of_session(id),
            Self::Agent(id) => of_agent(id),
            Self::Any(id) => of_session(id).or_else(|| of_agent(id)),
        }
    }
}

/// The session that a command belongs to when no payload says.
pub fn session_of(env: &Env) -> Option<&str> {
    ["HAN_SESSION_ID", "CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"]
        .into_iter()
        .find_map(|name| env.text(name))
}

pub struct AgentWork {
    /// `None` if the agent has none here, and its changes are counted from a commit.
    pub checkpoint: Option<Checkpoint>,
    authorship: Authorship,
    /// It did nothing before this time.
    pub since: u64,
    /// From the agent's start and, if a Stop has checked a later tree, from that one too.
    pub origins: Vec<Origin>,
}

impl AgentWork {
    /// For a command without a payload: the checkpoint that it names, or else its session's.
    pub fn named(project: &Project, named: Option<&Named>, session: Option<&str>) -> Option<Self> {
        let session = session.or(session_of(&project.disk.env));
        let named = named.cloned().or(session.map(|id| Named::Session(id.into())))?;
        let checkpoint =
            named.find(&project.disk.dirs, session).filter(|found| found.ended.is_none())?;
        Self::since_checkpoint(&project.disk, &project.snapshots, checkpoint, &[])
    }

    /// `None` if any part of the checkpoint is lost.
    pub(super) fn since_checkpoint(
        disk: &Disk,
        snapshots: &Snapshots,
        checkpoint: Checkpoint,
        running_subagents: &[String],
    ) -> Option<Self> {
        let mut authorship = Authorship::new(&checkpoint.who, running_subagents);
        authorship.idle.clone_from(&checkpoint.idle);
        authorship.idle.extend(checkpoint.heard_since.map(|time| time..u64::MAX));
        let tree = disk.tree();
        let first = AgentOrigin::at_checkpoint(disk, &checkpoint, authorship.clone())?;
        let mut origins = vec![first.is_whole(snapshots, &tree).then_some(first)?];
        if let Some(moment) =
            checkpoint.last_checked.filter(|last| Some(last.snapshot) != checkpoint.snapshot)
        {
            let later = AgentOrigin::at(disk, &checkpoint, moment, authorship.clone());
            origins.extend(later.is_whole(snapshots, &tree).then_some(later));
        }
        let origins = origins.into_iter().map(|origin| Origin::Agent(Arc::new(origin))).collect();
        Some(Self { since: checkpoint.taken, checkpoint: Some(checkpoint), authorship, origins })
    }

    /// From the last commit that is surely not the session's. The agent did nothing before `time`.
    pub(super) fn since_commit(
        disk: &Disk,
        authorship: Authorship,
        start: &SessionStart,
        time: u64,
    ) -> Option<Self> {
        let commit = start.last_foreign_commit(&Git::of(&disk.dirs, &disk.env)?)?;
        let origin = AgentOrigin::at_commit(disk, commit, time, authorship.clone())?;
        let origins = vec![Origin::Agent(Arc::new(origin))];
        Some(Self { checkpoint: None, authorship, since: time, origins })
    }

    /// What differs from the agent's start.
    pub fn changes(&self, disk: &Disk, snapshots: &Snapshots) -> Option<Changes> {
        self.origins[0].changes(disk, snapshots, &disk.tree())
    }

    /// The files of han's configuration that the agent has changed, with what they hold now.
    pub(super) fn reconfigured(&self, project: &Project) -> Vec<(RepoPath, Option<Digest>)> {
        let now = config_files(&project.disk, &project.config);
        let Some(checkpoint) = &self.checkpoint else {
            let own = self.changes(&project.disk, &project.snapshots).map(|changes| changes.own);
            let changed =
                own.into_iter().flatten().filter_map(|change| now.get_key_value(&change.path));
            return changed.map(|(path, digest)| (path.clone(), Some(*digest))).collect();
        };
        if now == checkpoint.config {
            return Vec::new();
        }
        let writes = Writes::since(&project.disk.dirs, checkpoint.taken);
        let paths: BTreeSet<_> = now.keys().chain(checkpoint.config.keys()).gather();
        let content =
            |digest: Option<&Digest>| digest.map(|&digest| Content { kind: Kind::File, digest });
        let is_own = |&path: &&RepoPath| {
            let (old, new) = (checkpoint.config.get(path), now.get(path));
            old != new && self.authorship.has_part_in(content(old), writes.of(path), content(new))
        };
        paths
            .into_iter()
            .filter(is_own)
            .map(|path| (path.clone(), now.get(path).copied()))
            .collect()
    }

    /// The hooks that have been removed or switched off since the checkpoint, by whichever file.
    pub(super) fn lost_hooks(&self, config: &Config) -> BTreeSet<HookId> {
        let now: BTreeSet<_> = config.active().gather();
        let then = self.checkpoint.iter().flat_map(|checkpoint| &checkpoint.hooks);
        then.filter(|id| !now.contains(id)).cloned().gather()
    }
}

/// han's own files within the project, ignored and borrowed ones included.
pub(super) fn config_files(disk: &Disk, config: &Config) -> BTreeMap<RepoPath, Digest> {
    let (dirs, tree) = (&disk.dirs, disk.tree());
    let borrowed = |file: &Path| {
        let path = RepoPath::below(&dirs.main_root()?, file)?;
        (path.on(&home_of(dirs, path.as_path())) == file).then_some(path)
    };
    let digest = |file: &Path| {
        let path = RepoPath::below(&dirs.root, file).or_else(|| borrowed(file))?;
        let seen = tree.content(path.bytes()).filter(|content| content.kind != Kind::Link);
        Some((path, seen.or_else(|| Content::of_file(file))?.digest))
    };
    config.files.iter().filter_map(|file| digest(file)).gather()
}
