//! Finds the changes since the last event in a work tree, and logs who made them.

use std::collections::BTreeSet;
use std::io;

use crate::checkpoint::{self, Activity, Author, Blobs, Checkpoints, Snapshots, Write, Writes};
use crate::content::Content;
use crate::history::{Brought, Commit, Git, SessionStart};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::stamp::Stamp;
use crate::tree::{Difference, Disk, Lookup};

/// A work tree that has just been scanned, and the session that an event of it belongs to.
#[derive(Clone, Copy)]
pub struct Attribution<'a> {
    pub disk: &'a Disk,
    pub snapshots: &'a Snapshots,
    pub start: &'a SessionStart,
}

impl Attribution<'_> {
    /// Logs the changes as the work of the calls that are open, and then lets `change` open or
    /// close calls.
    pub fn log_changes<T>(&self, change: impl FnOnce(&mut Activity) -> T) -> io::Result<T> {
        Activity::update(&self.disk.dirs, |activity| {
            let contradicted = self.contradicted();
            if activity.snapshot != Some(self.disk.tree().digest()) || !contradicted.is_empty() {
                self.catch_up(activity, contradicted)?;
            }
            activity.drop_abandoned();
            Ok(change(activity))
        })?
    }

    /// The files that do not hold what the log says. An edit is logged without a scan, so one that
    /// somebody undoes before the next scan shows in no snapshot.
    fn contradicted(&self) -> Vec<Difference> {
        let (writes, tree) = (Writes::since(&self.disk.dirs, 0), self.disk.tree());
        let differs = |path: &RepoPath| {
            let (old, new) = (writes.of(path).last()?.to, tree.content(path.bytes()));
            (old != new && !matches!(tree.lookup(path.bytes()), Lookup::Hidden))
                .then(|| Difference { path: path.clone(), old, new })
        };
        writes.paths().into_iter().filter_map(differs).collect()
    }

    fn catch_up(&self, activity: &mut Activity, contradicted: Vec<Difference>) -> io::Result<()> {
        let looked = checkpoint::now();
        let changes = self.changes(activity, contradicted);
        let git = Git::of(&self.disk.dirs, &self.disk.env);
        let head = git.as_ref().and_then(Git::head);
        let sparse =
            git.as_ref().map(|git| Stamp::of(&git.tree.git_dir.join("info/sparse-checkout")));
        let has_readers = !Checkpoints(&self.disk.dirs).is_empty();
        match changes {
            Some(changes) if has_readers => {
                let moves = git.zip(head.clone()).map(|(git, id)| Moves {
                    brought: activity
                        .head
                        .iter()
                        .flat_map(|old| self.start.brought(&git, old, &id))
                        .collect(),
                    is_resparsed: sparse != Some(activity.sparse),
                    head: Commit { git, id },
                });
                self.log(&changes, looked, activity, moves)?;
                activity.add_uncommitted(changes.into_iter().map(|change| change.path));
            }
            Some(changes) => {
                activity.add_uncommitted(changes.into_iter().map(|change| change.path))
            }
            None => activity.uncommitted = None,
        }
        let tree = self.disk.tree();
        self.snapshots.save(&tree)?;
        (activity.snapshot, activity.head, activity.sparse) =
            (Some(tree.digest()), head, sparse.unwrap_or_default());
        Ok(())
    }

    fn changes(
        &self,
        activity: &Activity,
        contradicted: Vec<Difference>,
    ) -> Option<Vec<Difference>> {
        let seen = self.snapshots.changes(activity.snapshot?, &self.disk.tree())?;
        // Another process may have seen a later state while this one waited for the lock. Its news
        // would then be logged here as a change back.
        let paths: BTreeSet<_> =
            seen.iter().chain(&contradicted).map(|change| change.path.clone()).gather();
        let tree = self.disk.rescan(&Vec::from_iter(paths), true).ok()?;
        let mut changes = self.snapshots.changes(activity.snapshot?, &tree)?.to_vec();
        let known: BTreeSet<_> = changes.iter().map(|change| change.path.clone()).gather();
        for Difference { path, old, .. } in contradicted {
            let new = tree.content(path.bytes());
            if old != new && !known.contains(&path) {
                changes.push(Difference { path, old, new });
            }
        }
        Some(changes)
    }

    /// `changes` were seen after the time `looked`. An edit that was logged since then is newer.
    fn log(
        &self,
        changes: &[Difference],
        looked: u64,
        activity: &Activity,
        moves: Option<Moves>,
    ) -> io::Result<()> {
        let dirs = &self.disk.dirs;
        let (known, time) = (Writes::since(dirs, 0), checkpoint::now());
        let last = |path: &RepoPath| known.of(path).last();
        let is_explained = |change: &Difference| {
            last(&change.path)
                .is_some_and(|last| last.to == change.new || (looked..time).contains(&last.time))
        };
        let unexplained: Vec<_> = changes.iter().filter(|change| !is_explained(change)).collect();
        let write = |path: &RepoPath, author, to| Write {
            time,
            author,
            path: path.clone(),
            from: None,
            to,
        };
        let blobs = Blobs::new(dirs, Vec::new());
        let mut writes = Vec::new();
        let mut from_git = BTreeSet::new();
        for (change, content) in
            moves.map(|moves| self.brought(&moves, &unexplained, &blobs)).unwrap_or_default()
        {
            writes.push(write(&change.path, Author::GIT, content));
            from_git.extend((content == change.new).then_some(&change.path));
        }
        let suspects = activity.suspects();
        for change in unexplained.iter().filter(|change| !from_git.contains(&change.path)) {
            // A formatter that is still running has not told of its files yet.
            if activity.has_writer()
                && suspects == [Author::UNCLAIMED]
                && last(&change.path).is_some()
            {
                writes.push(write(&change.path, Author::WRITER, change.new));
            } else {
                writes
                    .extend(suspects.iter().map(|&author| write(&change.path, author, change.new)));
            }
        }
        // Whoever changes one of these files next has this content on its baseline.
        let kept = changes.iter().filter(|change| !from_git.contains(&change.path));
        blobs.keep_files(&dirs.root, kept.filter_map(|change| Some((&change.path, change.new?))));
        Writes::note(dirs, &writes)
    }

    /// The changes in which git had a part, each with the content that it brought.
    fn brought<'c>(
        &self,
        moves: &Moves,
        changes: &[&'c Difference],
        blobs: &Blobs,
    ) -> Vec<(&'c Difference, Option<Content>)> {
        let root = self.disk.root();
        let mut found = Vec::new();
        for Brought { commit, files, is_by_reset } in &moves.brought {
            let Ok(differences) = commit.differences() else { continue };
            for &change in changes.iter().filter(|change| files.contains(&change.path.on(root))) {
                let file = change.path.on(root);
                let content = match differences.files.get(&file) {
                    None => Some(change.new),
                    Some(_) if *is_by_reset => None,
                    Some(None) => Some(None),
                    // The rest of the way, such as a conflict's resolution, is the caller's.
                    Some(Some(old)) => commit
                        .read(&file)
                        .map(|bytes| Some(Content { digest: blobs.keep(&bytes), ..*old })),
                };
                found.extend(content.map(|content| (change, content)));
            }
        }
        // A sparse checkout and a submodule's update change files without moving HEAD.
        let git = &moves.head.git;
        let mut submodules = foldhash::HashMap::default();
        let mut is_checked_out = |change: &&&Difference| {
            let file = change.path.on(root);
            let comes_or_goes = change.old.is_none() || change.new.is_none();
            moves.is_resparsed && comes_or_goes
                || git.submodule_of(&file).is_some_and(|inner| {
                    *submodules
                        .entry(inner.tree.top.clone())
                        .or_insert_with(|| self.start.is_foreign_head(&inner))
                })
        };
        let candidates: Vec<_> = changes.iter().filter(|change| is_checked_out(change)).collect();
        if !candidates.is_empty()
            && let Ok(differences) = moves.head.differences()
            && differences.is_complete
        {
            let clean = candidates
                .into_iter()
                .filter(|change| !differences.files.contains_key(&change.path.on(root)));
            found.extend(clean.map(|&change| (change, change.new)));
        }
        found
    }
}

/// What git has done since the last event.
struct Moves {
    head: Commit,
    brought: Vec<Brought>,
    is_resparsed: bool,
}
