//! The walk. It stats every file, lists only directories whose stamp moved, and reads only files
//! whose stamp moved.

use std::borrow::Cow;
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Stat};
use rustix::io::Errno;

use super::anchor::{Anchor, kind_of};
use super::clock::Clock;
use super::dir::{Basis, HIDDEN, IGNORED, Item, RACY, Record, UNREAD};
use super::git::{Repo, Tracked};
use super::git_config::GitConfig;
use super::memo::Memo;
use super::rules::{Base, Rules};
use super::threads::start_threads;
use super::{Dir, Kind, Tree};
use crate::digest::{Digest, Hasher};
use crate::env::Env;
use crate::path::{self, RepoPath, as_path};
use crate::project_dirs::{WorkTree, is_jj_workspace};
use crate::stamp::Stamp;

const MAX_DEPTH: usize = 256;
/// A larger file is read only if it turns out to be some node's input.
const EAGER_SIZE: u64 = 8 << 20;
/// About this many files make a task that is worth another thread.
const TASK_FILES: usize = 100;

/// The flags of an entry that has just been listed.
const UNJUDGED: u8 = 0x80;

const PLAIN: u8 = 0;
const SUBMODULE: u8 = 1;
/// A checkout that the repository above it knows nothing of.
const FOREIGN: u8 = 2;

#[derive(Debug, thiserror::Error)]
#[error("cannot scan {}: {cause}", path.display())]
pub struct ScanError {
    pub(super) path: PathBuf,
    pub(super) cause: io::Error,
}

/// The part of a directory to look at. The rest is taken to be as it was.
#[derive(Clone, Copy)]
pub enum Focus<'a> {
    All,
    /// These paths, which lie below it and are sorted by component.
    Along(&'a [RepoPath]),
}

impl Focus<'_> {
    /// The focus for the entry at `path`, if it is to be looked at.
    fn on(self, path: &[u8]) -> Option<Self> {
        let Self::Along(paths) = self else { return Some(self) };
        let first = paths.partition_point(|p| p.components().lt(path::components(path)));
        let count = paths[first..].partition_point(|p| path::strip(path, p.bytes()).is_some());
        let below = &paths[first..first + count];
        Some(if below.first()?.bytes() == path { Self::All } else { Self::Along(below) })
    }
}

#[derive(Clone)]
struct Within {
    repo: Option<Arc<Repo>>,
    rules: Rules,
    /// The directory is ignored, and entered only for the files that git tracks in it.
    ignored: bool,
}

pub struct Scan<'a> {
    pub root: &'a Path,
    pub env: &'a Env,
    pub memo: &'a Memo,
    pub clock: &'a Clock,
    pub tracked: &'a Tracked,
    /// Whether to wait for the clock where a file has just been written.
    pub patient: bool,
    /// Gathers the paths that this user may not look at.
    pub closed: &'a Mutex<Vec<RepoPath>>,
}

impl Scan<'_> {
    /// `git` is the work tree around the root.
    pub fn run(&self, git: Option<&WorkTree>, old: &Tree, focus: Focus) -> Result<Tree, ScanError> {
        let fail = |cause| ScanError { path: self.root.to_owned(), cause };
        let root = std::fs::File::open(self.root).map_err(fail)?;
        let within = match git {
            Some(tree) => self.enter(tree.clone(), RepoPath::root()),
            None => Within { repo: None, rules: Rules::default(), ignored: false },
        };
        let root =
            self.dir(Anchor::new(root.as_fd(), b""), b"", Some(&old.root), &within, focus)?;
        Ok(Tree { root: root.ok_or_else(|| fail(Errno::NOENT.into()))?.into_owned() })
    }

    /// Starts on a repository at `dir`, with the rules that do not come from `dir` or below.
    fn enter(&self, tree: WorkTree, dir: RepoPath) -> Within {
        let (here, clock) = (dir.on(self.root), self.clock);
        let base = |from: &std::path::Path| match RepoPath::below(from, &here) {
            Some(root) if !root.is_root() => Base::Above(root),
            _ => Base::Below(dir.bytes().len()),
        };
        let config = GitConfig::of(&tree, self.env, self.memo);
        let user = config.excludes_file(&tree, self.env);
        let mut rules = Rules::new(config.spelling);
        for file in user.into_iter().chain([tree.common_dir.join("info/exclude")]) {
            rules = rules.and(file, base(&tree.top), clock);
        }
        let above = here.ancestors().skip(1).take_while(|above| above.starts_with(&tree.top));
        for above in above.collect::<Vec<_>>().into_iter().rev() {
            rules = rules.and(above.join(".gitignore"), base(above), clock);
        }
        // A project that the repository around it ignores, as a home directory's may, has files all
        // the same.
        let (question, mut basis) = (Hasher::new("root is ignored"), Hasher::new("rules"));
        basis.number(rules.identity());
        if here != tree.top && self.memo.answer(&question, &basis, || rules.ignores(b"", true)) {
            rules = Rules::new(config.spelling);
        }
        let repo = Repo::new(tree, dir, config.spelling);
        Within { repo: Some(Arc::new(repo)), rules, ignored: false }
    }

    fn fail(&self, path: &[u8], cause: impl Into<io::Error>) -> ScanError {
        ScanError { path: self.root.join(as_path(path)), cause: cause.into() }
    }

    /// `None` for what is gone, or closed to this user, which is noted. Any other fault ends the
    /// scan, since a file that was passed over could hide a change.
    fn unless_gone<T>(&self, path: &[u8], got: Result<T, Errno>) -> Result<Option<T>, ScanError> {
        match got {
            Ok(value) => Ok(Some(value)),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
            Err(Errno::ACCESS | Errno::PERM) => {
                self.closed.lock().unwrap().push(RepoPath::normalised(path));
                Ok(None)
            }
            Err(errno) => Err(self.fail(path, errno)),
        }
    }

    /// The directory as it is now, which is `old` itself if nothing moved.
    fn dir<'o>(
        &self,
        anchor: Anchor,
        path: &[u8],
        old: Option<&'o Arc<Dir>>,
        outer: &Within,
        mut focus: Focus,
    ) -> Result<Option<Cow<'o, Arc<Dir>>>, ScanError> {
        if path.len() > 2 * MAX_DEPTH && path::components(path).count() > MAX_DEPTH {
            let cause =
                format!("directories nest more than {MAX_DEPTH} deep; have git ignore them");
            return Err(self.fail(path, io::Error::other(cause)));
        }
        let stat = anchor.stat(path);
        let is_dir = |stat: &Stat| kind_of(stat) == Some(Kind::Dir);
        let Some(stat) = self.unless_gone(path, stat)?.filter(is_dir) else { return Ok(None) };
        let was = old.map(|old| *old.basis());
        let mut basis = Basis { listing: Stamp::new(&stat), ..bytemuck::Zeroable::zeroed() };
        if (stat.st_ctime, stat.st_ctime_nsec) != (stat.st_mtime, stat.st_mtime_nsec) {
            basis.moved = basis.listing;
        }
        let mut opened = None;
        let relisted = was.is_none_or(|was| was.listing != basis.listing);
        let mut items: Vec<Item> = if relisted {
            if !self.clock.is_settled(&stat, self.patient && matches!(focus, Focus::All)) {
                basis.listing = Stamp::ABSENT;
            }
            opened = self.unless_gone(path, anchor.open_dir(path))?;
            if opened.is_none() {
                // Each scan must try again, and say again that it could not.
                basis.listing = Stamp::ABSENT;
            }
            self.list(path, opened.as_mut(), old)?
        } else {
            old.map(|old| old.items()).unwrap_or_default()
        };

        let within = self.within(path, &items, outer, was.filter(|_| !relisted), &mut basis);
        if basis.role == FOREIGN {
            items.retain(|item| matches!(&*item.name, b".git" | b".jj"));
        } else if was.is_some_and(|was| was.role == FOREIGN) && !relisted {
            return self.dir(anchor, path, None, outer, Focus::All);
        }
        if was.is_none_or(|was| was.rules != basis.rules) {
            focus = Focus::All;
        }
        let mut changed = relisted | self.judge(path, &mut items, &within, was, &mut basis);

        // A directory that is new may hold any number of files.
        let known = old.map(|old| old.file_count()).filter(|&count| count > 0);
        let files = known.map_or(items.len() * TASK_FILES, |count| count.max(items.len()));
        if opened.is_none() && matches!(focus, Focus::All) && anchor.is_far_from(path, files) {
            opened = anchor.open_dir(path).ok();
        }
        let fd = opened.as_ref().and_then(|dir| dir.fd().ok());
        let anchor = fd.map_or(anchor, |fd| Anchor::new(fd, path));
        let visit = |items: &mut [Item]| self.visit(anchor, path, items, &within, focus);
        changed |= if files >= 4 * TASK_FILES && matches!(focus, Focus::All) || known.is_none() {
            start_threads();
            let size = (items.len() * TASK_FILES / files.max(1)).max(1);
            items.par_chunks_mut(size).map(visit).try_reduce(|| false, |a, b| Ok(a | b))?
        } else {
            visit(&mut items)?
        };
        if items.iter().any(|item| {
            item.record.flags == HIDDEN && item.child.is_none() && !is_reserved(path, &item.name)
        }) {
            // Something that was listed has gone, so the listing cannot be used again.
            basis.listing = Stamp::ABSENT;
        }
        Ok(Some(match old {
            Some(old) if !changed && was == Some(basis) => Cow::Borrowed(old),
            _ => Cow::Owned(Arc::new(Dir::new(basis, items))),
        }))
    }

    /// The entries on disk, with what `old` knew of each.
    fn list<'o>(
        &self,
        path: &[u8],
        opened: Option<&mut rustix::fs::Dir>,
        old: Option<&'o Arc<Dir>>,
    ) -> Result<Vec<Item<'o>>, ScanError> {
        let Some(opened) = opened else { return Ok(Vec::new()) };
        let fail = |errno: Errno| self.fail(path, errno);
        let mut items = Vec::new();
        while let Some(entry) = opened.read() {
            let entry = entry.map_err(fail)?;
            let name = entry.file_name().to_bytes();
            let kind = match entry.file_type() {
                _ if matches!(name, b"." | b"..") => None,
                FileType::Directory => Some(Kind::Dir),
                FileType::RegularFile | FileType::Symlink => Some(Kind::File),
                FileType::Unknown => {
                    let fd = opened.fd().map_err(fail)?;
                    let stat = rustix::fs::statat(fd, name, AtFlags::SYMLINK_NOFOLLOW);
                    self.unless_gone(path, stat)?.as_ref().and_then(kind_of)
                }
                _ => None,
            };
            let Some(kind) = kind else { continue };
            let known = old.and_then(|old| old.get(name)).filter(|known| {
                (known.kind() == Kind::Dir) == (kind == Kind::Dir)
                    && (known.record.flags != HIDDEN || known.child.is_some())
            });
            let fresh = || {
                let mut record = Record::new(kind);
                record.flags = UNJUDGED;
                Item { name: name.to_vec().into(), record, child: None }
            };
            items.push(known.map_or_else(fresh, |known| known.item()));
        }
        items.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        items.dedup_by(|a, b| a.name == b.name);
        Ok(items)
    }

    /// The repository and rules for the entries of `path`. `was` is its last basis, if that holds
    /// for the same names.
    fn within<'w>(
        &self,
        path: &[u8],
        items: &[Item],
        outer: &'w Within,
        was: Option<Basis>,
        basis: &mut Basis,
    ) -> Cow<'w, Within> {
        let dotted = || items.iter().take_while(|item| item.name.first() <= Some(&b'.'));
        let has = |name: &[u8]| dotted().any(|item| *item.name == *name);
        let here = || self.root.join(as_path(path));
        let mut within = Cow::Borrowed(outer);
        let is_inner = |name: &[u8]| !path.is_empty() && has(name);
        let tree = if is_inner(b".git") { WorkTree::at(&here()) } else { None };
        if tree.is_some() || is_inner(b".jj") && is_jj_workspace(&here()) {
            basis.outer = outer.repo.as_ref().map_or(Stamp::ABSENT, |repo| repo.index);
            basis.role = match was {
                Some(was) if was.outer == basis.outer && was.role != PLAIN => was.role,
                _ if self.is_tracked(outer, path, false) => SUBMODULE,
                _ if self.is_tracked(outer, path, true) => PLAIN,
                _ => FOREIGN,
            };
            if basis.role == SUBMODULE
                && let Some(tree) = tree
            {
                within = Cow::Owned(self.enter(tree, RepoPath::normalised(path)));
            }
        }
        if !within.ignored && basis.role != FOREIGN && has(b".gitignore") {
            // git follows no link here.
            let file = here().join(".gitignore");
            if !file.is_symlink() {
                within.to_mut().rules = within.rules.and(file, Base::Below(path.len()), self.clock);
            }
        }
        basis.rules = if within.ignored { u64::MAX } else { within.rules.identity() };
        within
    }

    /// Whether git tracks `path` itself or, with `below`, something in it.
    fn is_tracked(&self, within: &Within, path: &[u8], below: bool) -> bool {
        let Some(repo) = &within.repo else { return false };
        let Some(tracked) = self.tracked.of(repo, self.root, self.env) else { return false };
        tracked.has(path) || below && tracked.below(path).next().is_some()
    }

    /// Decides which entries are ignored and which hidden, where that may have changed.
    fn judge(
        &self,
        path: &[u8],
        items: &mut [Item],
        within: &Within,
        was: Option<Basis>,
        basis: &mut Basis,
    ) -> bool {
        let index = within.repo.as_ref().map_or(Stamp::ABSENT, |repo| repo.index);
        let new_rules = was.is_none_or(|was| was.rules != basis.rules);
        let new_index = was.is_none_or(|was| was.tracked != index);
        let mut changed = false;
        for item in items {
            let record = &mut item.record;
            let unjudged = new_rules || record.flags == UNJUDGED;
            if unjudged || new_index && record.has(IGNORED) {
                let (is_dir, mut full) = (record.kind() == Kind::Dir, path.to_vec());
                path::push(&mut full, &item.name);
                let verdict = if is_reserved(path, &item.name) {
                    HIDDEN
                } else if unjudged && !within.ignored && !within.rules.ignores(&full, is_dir) {
                    0
                } else if self.is_tracked(within, &full, is_dir) {
                    IGNORED
                } else {
                    IGNORED | HIDDEN
                };
                if verdict != record.flags & (IGNORED | HIDDEN | UNJUDGED) {
                    *record = Record::new(record.kind());
                    (record.flags, item.child, changed) = (verdict, None, true);
                }
            }
            if record.has(IGNORED) {
                basis.tracked = index;
            }
        }
        changed
    }

    /// Brings entries up to date, and says whether any moved.
    fn visit(
        &self,
        anchor: Anchor,
        dir: &[u8],
        items: &mut [Item],
        within: &Within,
        focus: Focus,
    ) -> Result<bool, ScanError> {
        let (mut path, mut changed) = (Vec::with_capacity(dir.len() + 64), false);
        path.extend_from_slice(dir);
        for item in items.iter_mut().filter(|item| !item.record.has(HIDDEN) || item.child.is_some())
        {
            path.truncate(dir.len());
            path::push(&mut path, &item.name);
            let is_new = item.record.stamp == Stamp::ABSENT && item.child.is_none();
            let Some(focus) = (if is_new { Some(Focus::All) } else { focus.on(&path) }) else {
                continue;
            };
            let before = item.record;
            if before.kind() == Kind::Dir {
                let ignored =
                    before.has(IGNORED).then(|| Within { ignored: true, ..within.clone() });
                let within = ignored.as_ref().unwrap_or(within);
                match self.dir(anchor, &path, item.child.as_deref(), within, focus)? {
                    Some(Cow::Borrowed(_)) => continue,
                    child => item.child = child.map(|child| Cow::Owned(child.into_owned())),
                }
                let hidden = item.child.as_ref().is_none_or(|child| child.basis().role == FOREIGN);
                item.record.flags = before.flags & IGNORED | if hidden { HIDDEN } else { 0 };
                changed = true;
            } else {
                self.file(anchor, &path, &mut item.record)?;
                changed |= item.record != before;
            }
        }
        Ok(changed)
    }

    fn file(&self, anchor: Anchor, path: &[u8], record: &mut Record) -> Result<(), ScanError> {
        let stat = anchor.stat(path);
        if stat.as_ref().is_ok_and(|stat| Stamp::new(stat) == record.stamp) && !record.has(RACY) {
            return Ok(());
        }
        let stat = self.unless_gone(path, stat)?;
        let found = stat.and_then(|stat| Some((stat, kind_of(&stat).filter(|&k| k != Kind::Dir)?)));
        let Some((stat, kind)) = found else {
            record.flags = HIDDEN;
            return Ok(());
        };
        let stamp = Stamp::new(&stat);
        let settled = self.clock.is_settled(&stat, self.patient);
        let digest = match kind {
            Kind::Link => anchor.hash_link(path),
            _ if stat.st_size as u64 > EAGER_SIZE => None,
            _ => anchor.hash_file(path, stat.st_size as usize),
        };
        record.flags &= IGNORED;
        record.flags |= if settled { 0 } else { RACY } | if digest.is_some() { 0 } else { UNREAD };
        record.digest = digest.unwrap_or_else(|| Digest::of(stamp.number().to_le_bytes()));
        (record.stamp, record.kind) = (stamp, kind as u8);
        Ok(())
    }
}

fn is_reserved(dir: &[u8], name: &[u8]) -> bool {
    name == b".git" || dir.is_empty() && name == b".han"
}
