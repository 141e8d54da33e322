//! The project's files: those that git would track or show as untracked, each with its hash.
//!
//! A [`Tree`] is an immutable Merkle tree. A scan shares every unchanged directory with the tree
//! before it, so "nothing changed here" is one comparison of pointers or digests.

mod anchor;
mod buffer;
mod clock;
mod diff;
mod dir;
mod disk;
mod edit;
mod git;
mod git_config;
mod index;
mod memo;
mod preview;
mod rules;
mod scan;
mod spelling;
#[cfg(test)]
mod tests;
mod threads;
mod unfinished;
mod unindexed;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::diff::Difference;
pub use self::dir::{Dir, Entry};
pub use self::disk::Disk;
pub use self::preview::Preview;
pub use self::scan::ScanError;
pub use self::threads::{
    cores, map_each_in_parallel, map_in_parallel, side_by_side, start_threads,
};
pub use self::unfinished::Unfinished;
pub use self::unindexed::{FileHasher, links_on_the_way};
pub use crate::content::{Content, Kind};
use crate::digest::{Digest, Hasher};
use crate::glob::{Matcher, Names};
use crate::path::{self, RepoPath};

#[derive(Clone, Default)]
pub struct Tree {
    root: Arc<Dir>,
}

/// What a tree knows of one path.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    Visible(Entry<'a>),
    Absent,
    /// It is ignored, or lies in another checkout. Only the disk can tell what is there.
    Hidden,
    BehindLink,
}

/// An entry that was found by its name.
#[derive(Clone, Serialize, Deserialize)]
pub struct Found {
    pub path: RepoPath,
    pub is_dir: bool,
    pub is_ignored: bool,
}

impl Tree {
    /// Covers the name, kind and content of every file.
    pub fn digest(&self) -> Digest {
        self.root.digest()
    }

    /// Whether no scan has told the two apart, not even by a file's times.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.root, &other.root)
    }

    /// Whether both have the same content, and the same ignored names beside it.
    pub fn is_like(&self, other: &Self) -> bool {
        self.digest() == other.digest() && self.root.shape() == other.root.shape()
    }

    pub fn file_count(&self) -> usize {
        self.root.file_count()
    }

    pub fn dir(&self, path: &[u8]) -> Option<&Dir> {
        path::components(path).try_fold(&*self.root, |dir, name| dir.get(name)?.dir())
    }

    /// Whether the directory of a node, such as `js/test@web`, is there. Its name may hold an `@`.
    pub fn has_dir_of(&self, node: &str) -> bool {
        let mut dirs = node.match_indices('@').map(|(at, _)| &node[at + 1..]);
        dirs.any(|dir| dir == "." || self.dir(dir.as_bytes()).is_some())
    }

    pub fn lookup(&self, path: &[u8]) -> Lookup<'_> {
        match self.descend(path) {
            Some((entry, reached)) if entry.is_visible() && reached == path.len() => {
                Lookup::Visible(entry)
            }
            Some((entry, _)) if !entry.is_visible() => Lookup::Hidden,
            Some((entry, _)) if entry.kind() == Kind::Link => Lookup::BehindLink,
            _ => Lookup::Absent,
        }
    }

    /// The ignored paths that `matcher` names without a wildcard.
    pub fn ignored_literals<'m>(&self, matcher: &'m Matcher) -> impl Iterator<Item = &'m RepoPath> {
        let is_hidden = |path: &&RepoPath| matches!(self.lookup(path.bytes()), Lookup::Hidden);
        matcher.literals().filter(is_hidden).filter(|path| !matcher.subtracts(path.bytes()))
    }

    /// The content of a visible file or link.
    pub fn content(&self, path: &[u8]) -> Option<Content> {
        match self.lookup(path) {
            Lookup::Visible(entry) => entry.content(),
            _ => None,
        }
    }

    /// The entry at `path`, or the one on the way there that cannot be entered, with the length of
    /// its own path.
    fn descend(&self, path: &[u8]) -> Option<(Entry<'_>, usize)> {
        let (mut dir, mut reached) = (&*self.root, 0);
        for name in path::components(path) {
            let entry = dir.get(name)?;
            reached += name.len();
            match entry.dir() {
                Some(below) if reached < path.len() => (dir, reached) = (below, reached + 1),
                _ => return Some((entry, reached)),
            }
        }
        None
    }

    /// Feeds `hasher` all that [`Self::walk`] could see below `stems`.
    pub fn identify(&self, stems: &[RepoPath], hasher: &mut Hasher) {
        for stem in stems {
            match self.descend(stem.bytes()).filter(|(entry, _)| entry.is_visible()) {
                Some((entry, _)) => hasher.number(entry.kind() as u64).digest(entry.digest()),
                None if stem.is_root() => hasher.digest(self.digest()),
                None => hasher.bytes("absent"),
            };
        }
    }

    /// Visits, in order, the files that `matcher` matches and the links that it might match through.
    pub fn walk<'a>(&'a self, matcher: &Matcher, visit: &mut dyn FnMut(&[u8], Entry<'a>)) {
        fn step<'a>(
            entry: Entry<'a>,
            at: &mut Vec<u8>,
            matcher: &Matcher,
            visit: &mut dyn FnMut(&[u8], Entry<'a>),
        ) {
            match entry.dir() {
                Some(dir) if matcher.reaches(at) => {
                    dir.each(at, &mut |at, entry| step(entry, at, matcher, visit));
                }
                None if entry.is_visible()
                    && (matcher.matches(at)
                        || entry.kind() == Kind::Link && matcher.reaches(at)) =>
                {
                    visit(at, entry);
                }
                _ => {}
            }
        }
        for stem in matcher.stems() {
            if stem.is_root() {
                self.root.each(&mut Vec::new(), &mut |at, entry| step(entry, at, matcher, visit));
            } else if let Some((entry, reached)) = self.descend(stem.bytes()) {
                step(entry, &mut stem.bytes()[..reached].to_vec(), matcher, visit);
            }
        }
    }

    /// The files to which a later write might not show. Most file systems leave none.
    pub fn unsettled(&self) -> Vec<RepoPath> {
        fn search(dir: &Dir, at: &mut Vec<u8>, found: &mut Vec<RepoPath>) {
            if !dir.is_settled() {
                dir.each(at, &mut |at, entry| match entry.dir() {
                    Some(below) => search(below, at, found),
                    None => found.extend((!entry.is_settled()).then(|| RepoPath::normalised(at))),
                });
            }
        }
        let mut found = Vec::new();
        search(&self.root, &mut Vec::new(), &mut found);
        found
    }

    /// Every entry below `dir` with one of these names, ignored ones in visible directories included.
    fn find(&self, dir: &RepoPath, names: &Names) -> Vec<Found> {
        fn search(dir: &Dir, at: &mut Vec<u8>, names: &Names, found: &mut Vec<Found>) {
            dir.each(at, &mut |at, entry| {
                if names.matches(entry.name) {
                    let (is_dir, is_ignored) = (entry.kind() == Kind::Dir, !entry.is_visible());
                    found.push(Found { path: RepoPath::normalised(at), is_dir, is_ignored });
                }
                if let Some(below) = entry.dir() {
                    search(below, at, names, found);
                }
            });
        }
        let mut found = Vec::new();
        if let Some(start) = self.dir(dir.bytes()) {
            search(start, &mut dir.bytes().to_vec(), names, &mut found);
        }
        found
    }
}
