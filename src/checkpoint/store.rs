//! The checkpoints of one project in one work tree. Each is a small file that names a snapshot and
//! the states of the nodes, which equal checkpoints share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::authors::AgentId;
use super::blobs::Blobs;
use super::files::{EXPIRY, file_name, files_in, is_older, now, remove_unless};
use super::node_states::NodeStates;
use super::snapshot::Snapshots;
use super::writes::Writes;
use crate::config::HookId;
use crate::content::Content;
use crate::digest::Digest;
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sealed::Format;
use crate::sorted::Sort;

const FORMAT: Format = Format("han checkpoint 2");
const FIRST_FORMAT: Format = Format("han checkpoint 1");
const SWEEP_INTERVAL: Duration = Duration::from_secs(24 * 60 * 60);

/// Times are as [`now`] gives them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Checkpoint {
    pub who: AgentId,
    pub taken: u64,
    /// `None` if the first release ended the session, and dropped the snapshot.
    pub snapshot: Option<Digest>,
    /// `None` if han's configuration was broken.
    pub node_states: Option<Digest>,
    /// Files that the agent had changed before the snapshot, and still answers for.
    pub carried: Vec<RepoPath>,
    /// han's own files, and the hooks that they switched on.
    pub config: BTreeMap<RepoPath, Digest>,
    pub hooks: BTreeSet<HookId>,
    /// The inputs and configuration files that git ignores, and so no snapshot holds.
    pub ignored: BTreeMap<RepoPath, Content>,
    /// It gives back the files of the snapshot that were not kept as blobs.
    pub commit: Option<String>,
    /// When the agent cannot have made a change that no event tells of.
    pub idle: Vec<Range<u64>>,
    /// From this time on han has heard of every call of the agent's.
    pub heard_since: Option<u64>,
    pub last_stop: Option<LastStop>,
    /// The tree that a Stop last checked. What was mended by then is no longer an old failure.
    pub last_checked: Option<Moment>,
    pub ended: Option<Ended>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub time: u64,
    pub snapshot: Digest,
}

/// A Stop that let the agent go with nothing running, or the session's end. What changes from then
/// until the next prompt is the user's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastStop {
    pub time: u64,
    pub node_states: Option<Digest>,
}

/// The session has ended, and may be resumed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ended {
    pub changed: Vec<RepoPath>,
}

impl Checkpoint {
    fn load(path: &Path) -> Option<Self> {
        FORMAT.load(path).or_else(|| {
            let (who, taken, snapshot, node_states, carried, config, hooks): (
                _,
                _,
                Option<Digest>,
                _,
                Vec<RepoPath>,
                _,
                _,
            ) = FIRST_FORMAT.load(path)?;
            Some(Self {
                ended: snapshot.is_none().then(|| Ended { changed: carried.clone() }),

                node_states: Some(node_states),
                who,
                taken,
                snapshot,
                carried,
                config,
                hooks,
                ..Self::default()
            })
        })
    }
}

pub struct Checkpoints<'a>(pub &'a ProjectDirs);

impl Checkpoints<'_> {
    fn dir(&self) -> PathBuf {
        self.0.state.join("checkpoints")
    }

    fn path(&self, who: &AgentId) -> PathBuf {
        let agent = who.agent.as_deref().map_or("main".into(), file_name);
        self.dir().join(format!("{}-{agent}", file_name(&who.session)))
    }

    pub fn has(&self, who: &AgentId) -> bool {
        self.path(who).exists()
    }

    pub fn is_empty(&self) -> bool {
        files_in(&self.dir()).next().is_none()
    }

    pub fn get(&self, who: &AgentId) -> Option<Checkpoint> {
        Checkpoint::load(&self.path(who))
    }

    /// Oldest first.
    pub fn all(&self) -> Vec<Checkpoint> {
        let mut all: Vec<_> =
            files_in(&self.dir()).filter_map(|path| Checkpoint::load(&path)).collect();
        all.order_by_key(|checkpoint| checkpoint.taken);
        all
    }

    pub fn save(&self, checkpoint: &Checkpoint) -> io::Result<()> {
        FORMAT.save(&self.path(&checkpoint.who), checkpoint)
    }

    /// Changes the agent's checkpoint, if it has one, while no other process can.
    pub fn update(&self, who: &AgentId, change: impl FnOnce(&mut Checkpoint)) -> io::Result<()> {
        let _lock = Activity::lock(self.0)?;
        let Some(old) = self.get(who) else { return Ok(()) };
        let mut new = old.clone();
        change(&mut new);
        if new == old { Ok(()) } else { self.save(&new) }
    }

    pub fn remove(&self, who: &AgentId) -> io::Result<()> {
        match fs_err::remove_file(self.path(who)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// Whether a day has passed since this was last true. Sessions that are killed never clear up.
    pub fn is_sweep_due(&self) -> bool {
        let marker = self.0.state.join("swept");
        (!marker.exists() || is_older(&marker, SWEEP_INTERVAL))
            && std::fs::write(marker, "\n").is_ok()
    }

    /// Removes expired checkpoints, and whatever no checkpoint needs but `snapshots`. A damaged one
    /// stays, since a resume would replace it with one that excuses all that came before.
    pub fn sweep(&self, snapshots: impl IntoIterator<Item = Digest>) {
        let started = now();
        remove_unless(&self.dir(), |path| !is_older(path, EXPIRY));
        let all = self.all();
        let mut snapshots: Vec<_> =
            snapshots.into_iter().chain(Activity::load(self.0).snapshot).collect();
        let mut states = HashSet::default();
        for checkpoint in &all {
            snapshots.extend(checkpoint.snapshot);
            snapshots.extend(checkpoint.last_checked.map(|moment| moment.snapshot));
            let ids =
                [checkpoint.node_states, checkpoint.last_stop.and_then(|stop| stop.node_states)];
            states.extend(ids.into_iter().flatten().map(|id| NodeStates::path(self.0, id)));
        }
        Snapshots::new(self.0).sweep(snapshots);
        remove_unless(&self.0.state.join("marks"), |path| states.contains(path));
        let oldest = all.iter().find(|checkpoint| checkpoint.snapshot.is_some());
        let oldest = oldest.map_or(started, |checkpoint| checkpoint.taken);
        Writes::forget_before(self.0, oldest);
        Blobs::new(self.0, Vec::new()).sweep(oldest);
    }
}
