//! What changes are counted from: a commit, an agent's checkpoint, or a file in question.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::changes::{Changes, Earlier};
use crate::checkpoint::{
    Authorship, Blobs, Checkpoint, Moment, NodeStates, Snapshots, Undone, Writes,
};
use crate::content::Content;
use crate::digest::Digest;
use crate::history::{self, Commit, Git};
use crate::old_files::Archive;
use crate::path::RepoPath;
use crate::sorted::{Gather, Sort};
use crate::tree::{Difference, Disk, Lookup, Tree};

const SECOND: u64 = 1_000_000_000;

#[derive(Clone)]
pub enum Origin {
    Commit(Arc<SinceCommit>),
    Agent(Arc<AgentOrigin>),
    /// These files held something else, of which nothing is known.
    Altered(Vec<RepoPath>),
    /// These files were not there.
    Absent(Vec<RepoPath>),
}

pub struct SinceCommit {
    commit: Commit,
    differences: history::Differences,
    /// The tree as it stood when git was asked.
    tree: Tree,
}

/// One agent's changes since some moment.
pub struct AgentOrigin {
    start: Start,
    time: u64,
    authorship: Authorship,
    carried: Vec<RepoPath>,
    ignored: BTreeMap<RepoPath, Content>,
    commits: Vec<Commit>,
    earlier: Earlier,
}

enum Start {
    Snapshot(Digest),
    Commit(SinceCommit),
}

impl Origin {
    /// The merge base of `revision` and HEAD. `disk` must have been scanned.
    pub fn merge_base(disk: &Disk, revision: &str) -> Result<Self, history::Error> {
        let git = Git::of(&disk.dirs, &disk.env).ok_or(history::Error::NoRepository)?;
        Ok(Self::Commit(SinceCommit::new(Commit::merge_base(git, revision)?, disk)?.into()))
    }

    /// What separates the baseline from `tree`. `None` if that cannot be known.
    pub fn changes(&self, disk: &Disk, snapshots: &Snapshots, tree: &Tree) -> Option<Changes> {
        let files = |paths: &[RepoPath], old: fn() -> Option<Content>| {
            let paths: BTreeSet<_> = paths.iter().cloned().gather();
            let change = |path: &RepoPath| Difference {
                path: path.clone(),
                old: old(),
                new: tree.content(path.bytes()),
            };
            let mut changes = Changes::new(paths.iter().map(change).collect(), Arc::new(AsOnDisk));
            changes.ignored = paths;
            changes.ignored.retain(|path| matches!(tree.lookup(path.bytes()), Lookup::Hidden));
            changes
        };
        match self {
            Self::Commit(since) => since.changes(disk, tree),
            Self::Agent(agent) => agent.changes(disk, snapshots, tree),
            Self::Altered(paths) => Some(files(paths, || Some(Content::unknown()))),
            Self::Absent(paths) => Some(files(paths, || None)),
        }
    }
}

impl SinceCommit {
    fn new(commit: Commit, disk: &Disk) -> Result<Self, history::Error> {
        Ok(Self { tree: disk.tree(), differences: commit.differences()?, commit })
    }

    fn changes(&self, disk: &Disk, tree: &Tree) -> Option<Changes> {
        if !self.differences.is_complete {
            return None;
        }
        // A formatter may have changed a file since git was asked.
        let later = self.tree.changes(tree).into_iter();
        let mut old: BTreeMap<_, _> = later.map(|change| (change.path, change.old)).gather();
        let mut beyond_root = BTreeMap::new();
        let mut from_git = Vec::new();
        for (file, &content) in &self.differences.files {
            match RepoPath::below(disk.root(), file) {
                Some(path) => from_git.push((path, content)),
                None => drop(beyond_root.insert(file.clone(), content)),
            }
        }
        disk.respell(tree, from_git.iter_mut().map(|(path, _)| path));
        old.extend(from_git);
        let own = old.into_iter().map(|(path, old)| Difference {
            new: tree.content(path.bytes()),
            path,
            old,
        });
        let own = own.filter(|change| change.old != change.new).collect();
        let commit = Some(self.commit.id.clone());
        Some(Changes { beyond_root, commit, ..Changes::new(own, Arc::new(self.commit.clone())) })
    }
}

impl AgentOrigin {
    /// `None` if any part of the checkpoint is lost.
    pub fn at_checkpoint(
        disk: &Disk,
        checkpoint: &Checkpoint,
        authorship: Authorship,
    ) -> Option<Self> {
        let earlier = match checkpoint.node_states {
            Some(id) => Earlier::States(NodeStates::load(&disk.dirs, id)?.into()),
            None => Earlier::Before(checkpoint.taken),
        };
        let moment = Moment { time: checkpoint.taken, snapshot: checkpoint.snapshot? };
        Some(Self {
            carried: checkpoint.carried.clone(),
            ignored: checkpoint.ignored.clone(),
            earlier,
            ..Self::at(disk, checkpoint, moment, authorship)
        })
    }

    /// From a later snapshot of the checkpoint's session.
    pub fn at(
        disk: &Disk,
        checkpoint: &Checkpoint,
        moment: Moment,
        authorship: Authorship,
    ) -> Self {
        let ids = checkpoint.commit.iter().map(String::as_str).chain(["HEAD"]);
        let commit =
            |id: &str| Some(Commit { git: Git::of(&disk.dirs, &disk.env)?, id: id.into() });
        Self {
            start: Start::Snapshot(moment.snapshot),
            time: moment.time,
            authorship,
            carried: Vec::new(),
            ignored: BTreeMap::new(),
            commits: ids.filter_map(commit).collect(),
            earlier: Earlier::Same,
        }
    }

    /// For an agent that has no checkpoint here, and did nothing before `time`.
    pub fn at_commit(
        disk: &Disk,
        commit: Commit,
        time: u64,
        authorship: Authorship,
    ) -> Option<Self> {
        Some(Self {
            commits: vec![commit.clone()],
            start: Start::Commit(SinceCommit::new(commit, disk).ok()?),
            time,
            authorship,
            carried: Vec::new(),
            ignored: BTreeMap::new(),
            earlier: Earlier::Before(time),
        })
    }

    /// Whether the snapshot that it starts from is still there.
    pub fn is_whole(&self, snapshots: &Snapshots, tree: &Tree) -> bool {
        match self.start {
            Start::Snapshot(id) => snapshots.changes(id, tree).is_some(),
            Start::Commit(_) => true,
        }
    }

    /// Others go on writing while checks run, so the log is read each time.
    fn changes(&self, disk: &Disk, snapshots: &Snapshots, tree: &Tree) -> Option<Changes> {
        let root = disk.root();
        let writes = Writes::since(&disk.dirs, self.time);
        let mut blobs = AgentFiles {
            blobs: Blobs::new(&disk.dirs, self.commits.clone()),
            merged: HashMap::default(),
            committed: None,
        };
        let differences = match &self.start {
            Start::Snapshot(id) => snapshots.changes(*id, tree)?.to_vec(),
            Start::Commit(since) => {
                let mut own = since.changes(disk, tree)?.own;
                own.retain(|change| !is_written_before(&change.path.on(root), self.time));
                blobs.committed = Some((since.commit.clone(), since.differences.files.clone()));
                own
            }
        };
        let mut all: BTreeMap<_, _> =
            differences.into_iter().map(|change| (change.path, (change.old, change.new))).gather();
        let mut ignored = BTreeSet::new();
        for (path, &old) in &self.ignored {
            if tree.content(path.bytes()).is_none() {
                all.insert(path.clone(), (Some(old), Content::of_file(&path.on(root))));
                ignored.insert(path.clone());
            }
        }
        // A file may hold what it held because the agent has undone another's change.
        for path in writes.paths() {
            if !matches!(tree.lookup(path.bytes()), Lookup::Hidden) {
                let content = tree.content(path.bytes());
                all.entry(path.clone()).or_insert((content, content));
            }
        }
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for path in &self.carried {
            let new = all.remove(path).map_or_else(|| tree.content(path.bytes()), |(_, new)| new);
            own.push(Difference { path: path.clone(), old: Some(Content::unknown()), new });
        }
        for (path, (then, new)) in all {
            let old =
                match self.authorship.undo(&path.on(root), (then, new), writes.of(&path), &blobs) {
                    Undone::Untouched => new,
                    Undone::Earlier(content) => content,
                    Undone::Merged(content, bytes) => {
                        blobs.merged.insert(content.digest, bytes);
                        Some(content)
                    }
                };
            if old != then {
                others.push(Difference { path: path.clone(), old: then, new: old });
            }
            if old != new {
                own.push(Difference { path, old, new });
            }
        }
        own.order_by(|a, b| a.path.cmp(&b.path));
        Some(Changes {
            ignored,
            others,
            earlier: self.earlier.clone(),
            began: Some(self.time),
            commit: self.commits.first().map(|commit| commit.id.clone()),
            authors: Some((self.authorship.clone(), writes)),
            ..Changes::new(own, Arc::new(blobs))
        })
    }
}

/// The bytes of an agent's baseline.
struct AgentFiles {
    blobs: Blobs,
    merged: HashMap<Digest, Vec<u8>>,
    /// Without a checkpoint: the commit, and the stand-ins for the digests of its files.
    committed: Option<(Commit, BTreeMap<PathBuf, Option<Content>>)>,
}

impl Archive for AgentFiles {
    fn read(&self, file: &Path, content: Content) -> Option<Vec<u8>> {
        match &self.committed {
            Some((commit, files)) if files.get(file) == Some(&Some(content)) => commit.read(file),
            _ => {
                self.merged.get(&content.digest).cloned().or_else(|| self.blobs.read(file, content))
            }
        }
    }
}

/// An altered file is parsed as it is today, so that the graph stays as it is.
struct AsOnDisk;

impl Archive for AsOnDisk {
    fn read(&self, file: &Path, _: Content) -> Option<Vec<u8>> {
        Some(std::fs::read(file).unwrap_or_default())
    }
}

/// File times lag behind the clock by a tick, and some file systems round them to seconds.
pub fn is_written_before(file: &Path, time: u64) -> bool {
    let Ok(meta) = file.symlink_metadata() else { return false };
    let lag = if meta.ctime_nsec() == 0 { 2 * SECOND } else { SECOND / 100 };
    (meta.ctime() as u64).saturating_mul(SECOND).saturating_add(meta.ctime_nsec() as u64 + lag)
        < time
}
