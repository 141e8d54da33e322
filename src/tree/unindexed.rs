//! Files that the tree does not hash: ignored and large ones, tools, outputs, and whatever links
//! lead to. Each is hashed when asked for, and remembered by its stamp.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bstr::BString;
use rustix::fs::Stat;

use super::anchor::kind_of;
use super::{Content, Disk, Kind};
use crate::digest::{Digest, Hasher};
use crate::path::RepoPath;
use crate::stamp::Stamp;

/// A folder with more entries is not hashed, so what reads it is never cached.
const MAX_FOLDER_ENTRIES: usize = 200_000;

/// One look at some unindexed files. Two looks at the same files tell whether any moved in between.
pub struct FileHasher<'a> {
    disk: &'a Disk,
    patient: bool,
    stamps: AtomicU64,
    racy: AtomicBool,
}

impl<'a> FileHasher<'a> {
    /// If `patient`, it waits for the clock where a file has just been written.
    pub fn new(disk: &'a Disk, patient: bool) -> Self {
        Self { disk, patient, stamps: 0.into(), racy: false.into() }
    }

    /// The stamps of all that was seen, or `None` if a later write might not show in them.
    pub fn witness(&self) -> Option<u64> {
        (!self.racy.load(Relaxed)).then(|| self.stamps.load(Relaxed))
    }

    /// The regular file that `path` leads to.
    pub fn file(&self, path: &Path) -> Option<Content> {
        match self.disk.old.get(path) {
            Some(old) if old.is_none_or(|old| old.kind != Kind::Link) => old,
            _ => self.file_with(path, &rustix::fs::stat(path).ok()?),
        }
    }

    /// The same, where the caller has its status already.
    pub fn file_with(&self, path: &Path, stat: &Stat) -> Option<Content> {
        let kind = kind_of(stat).filter(|kind| matches!(kind, Kind::File | Kind::Executable))?;
        let stamp = Stamp::new(stat).number();
        self.stamps.fetch_add(stamp, Relaxed);
        let (mut question, mut basis) = (Hasher::new("file"), Hasher::new("stamp"));
        question.bytes(path.as_os_str().as_bytes());
        basis.number(stamp);
        let digest = self.disk.memo.recall(&question, &basis).unwrap_or_else(|| {
            let settled = self.disk.clock.is_settled(stat, self.patient);
            let digest = std::fs::File::open(path).and_then(Digest::of_reader);
            match &digest {
                Ok(digest) if settled => self.disk.memo.note(&question, &basis, digest),
                _ => self.racy.store(true, Relaxed),
            }
            digest.unwrap_or_else(|_| Digest::unique())
        });
        Some(Content { kind, digest })
    }

    /// The names in a directory, whose status the caller has.
    pub fn names(&self, dir: &Path, stat: &Stat) -> Vec<BString> {
        let mut question = Hasher::new("names");
        question.bytes(dir.as_os_str().as_bytes());
        let list = || {
            let entries = std::fs::read_dir(dir).ok()?;
            entries.map(|entry| Some(entry.ok()?.file_name().as_bytes().into())).collect()
        };
        self.disk.of_listing(&question, Hasher::new("stamp"), stat, list).unwrap_or_default()
    }

    /// Hashes the files below `dir`, through any links, and counts them. `wanted` gets each path
    /// from `dir`, and whether it is a directory.
    pub fn folder(&self, dir: &Path, wanted: &dyn Fn(&[u8], bool) -> bool) -> (Digest, usize) {
        let relative = |entry: &walkdir::DirEntry| {
            entry.path().strip_prefix(dir).unwrap_or(entry.path()).as_os_str().as_bytes().to_vec()
        };
        let walk = walkdir::WalkDir::new(dir).follow_links(true).min_depth(1).sort_by_file_name();
        let entries = walk.into_iter().filter_entry(|entry| {
            entry.file_name() != ".git" && wanted(&relative(entry), entry.file_type().is_dir())
        });
        let (mut hasher, mut count) = (Hasher::new("folder"), 0);
        for (seen, entry) in entries.enumerate() {
            match entry {
                _ if seen > MAX_FOLDER_ENTRIES => return (Digest::unique(), count),
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    if let Some(file) = self.file(entry.path()) {
                        hasher.bytes(relative(&entry)).number(file.kind as u64).digest(file.digest);
                        count += 1;
                    }
                }
                // A loop holds nothing new, and a broken link nothing at all.
                Err(error) if error.io_error().is_none_or(is_missing) => {}
                Err(_) => return (Digest::unique(), count),
            }
        }
        // A file that only a baseline has is not on disk to be walked over.
        for (file, old) in self.disk.old.within(dir).filter(|(file, _)| !file.exists()) {
            let below = file.strip_prefix(dir).unwrap_or(file).as_os_str().as_bytes();
            if let Some(old) = old.filter(|_| wanted(below, false)) {
                hasher.bytes(below).digest(old.digest);
            }
        }
        (hasher.finish(), count)
    }
}

fn is_missing(error: &std::io::Error) -> bool {
    use rustix::io::Errno;
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

/// Each link that is followed on the way to `path`, under the real name of its directory.
pub fn links_on_the_way(root: &Path, path: &RepoPath) -> Vec<PathBuf> {
    let (mut pending, mut links) = (vec![path.on(root)], Vec::new());
    while let Some(path) = pending.pop() {
        for step in path.ancestors().take_while(|step| *step != root) {
            let hop = || {
                let (target, dir) = (step.read_link().ok()?, step.parent()?.canonicalize().ok()?);
                Some((dir.join(step.file_name()?), dir.join(target)))
            };
            if let Some((link, target)) = hop().filter(|(link, _)| !links.contains(link)) {
                links.push(link);
                pending.push(target);
            }
        }
    }
    links
}
