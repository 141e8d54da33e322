//! The way that works everywhere: a scratch copy, cloned where the file system can.
//!
//! Each directory is copied to its own path below the sandbox, and the directories above it are filled
//! with links to their real entries. So `../sibling` and a configuration file higher up are found
//! as usual. Whatever names a copied directory, in a link or in text, names its copy.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use rayon::prelude::*;

use super::error::Unavailable;
use super::extent::Extent;
use super::relocation::Relocation;
use super::scratch::{self, Scratch};
use crate::process::Runner;
use crate::project_dirs::{ProjectDirs, WorkTree};
use crate::tree::{self, Tree};

const MAX_ENTRIES: u64 = 1_000_000;
/// Files that are cloned take no space, and do not count.
const MAX_BYTES: u64 = 10 << 30;
/// A larger file is not searched for paths.
const MAX_TEXT: u64 = 1 << 20;
/// The state that names no path of the project. The inner han works the rest out again.
const STATE_FILES: [&str; 2] = ["ledger", "memo"];

pub fn make(
    extent: &Extent,
    relocation: &Relocation,
    dirs: &ProjectDirs,
    tree: &Tree,
    runner: &Runner,
) -> Result<(), Unavailable> {
    if tree.file_count() as u64 > MAX_ENTRIES {
        return Err(too_many_files());
    }
    tree::start_threads();
    let copier = Copier {
        relocation,
        dirs,
        tree,
        runner,
        started: SystemTime::now(),
        entries: 0.into(),
        can_clone: true.into(),
    };
    // Listing comes first, so that a project past the limits is refused before much is written.
    let mut files = Vec::new();
    for dir in extent.dirs() {
        fs_err::create_dir_all(relocation.in_copy(dir))?;
        files.extend(copier.list(dir, dir)?);
    }
    copier.check_size(&files)?;
    files.par_iter().try_for_each(|file| copier.file(file))?;
    for dir in extent.dirs() {
        dir.ancestors().skip(1).for_each(|above| copier.link_entries_of(above));
    }
    // A linked work tree may name its git directory in a way that was not recognised.
    if let Some(git) = &dirs.git {
        let copy_top = relocation.in_copy("/".as_ref());
        let copy = WorkTree::at(&relocation.path(&git.top));
        if !copy.is_some_and(|copy| {
            copy.git_dir.starts_with(&copy_top) && copy.common_dir.starts_with(&copy_top)
        }) {
            return Err(Unavailable::LeadsBack(git.top.join(".git")));
        }
    }
    let state = relocation.path(&dirs.state);
    fs_err::create_dir_all(&state)?;
    for name in STATE_FILES {
        let _ = std::fs::copy(dirs.state.join(name), state.join(name));
    }
    Ok(())
}

fn too_many_files() -> Unavailable {
    Unavailable::TooLarge(format!("{MAX_ENTRIES} files"))
}

/// `None` for what has gone since it was listed, or is closed to this user as it is to a command.
fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotFound, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), NotFound | PermissionDenied) => Ok(None),
        result => result.map(Some),
    }
}

struct Listed {
    path: PathBuf,
    size: u64,
    mode: u32,
    modified: SystemTime,
}

struct Copier<'a> {
    relocation: &'a Relocation,
    dirs: &'a ProjectDirs,
    tree: &'a Tree,
    runner: &'a Runner,
    started: SystemTime,
    entries: AtomicU64,
    can_clone: AtomicBool,
}

impl Copier<'_> {
    /// Makes the directories and links below `dir`, which lies in `top`, and gives the files.
    fn list(&self, top: &Path, dir: &Path) -> Result<Vec<Listed>, Unavailable> {
        Unavailable::if_stopped(self.runner)?;
        let (mut files, mut below) = (Vec::new(), Vec::new());
        for entry in unless_gone(fs_err::read_dir(dir))?.into_iter().flatten() {
            let entry = entry?;
            let (path, Some(meta)) = (entry.path(), unless_gone(entry.metadata())?) else {
                continue;
            };
            if self.entries.fetch_add(1, Relaxed) >= MAX_ENTRIES {
                return Err(too_many_files());
            }
            if meta.is_file() {
                let modified = self.time_for(&path, &meta)?;
                files.push(Listed { size: meta.size(), mode: meta.mode(), modified, path });
            } else if meta.is_symlink() {
                unless_gone(self.link(top, &path))?;
            } else if meta.is_dir() && !self.leaves_out(&path) {
                let copy = self.relocation.in_copy(&path);
                fs_err::create_dir(&copy)?;
                if is_object_store(&path) {
                    // git reads the real objects, and writes new ones to the copy.
                    fs_err::create_dir(copy.join("info"))?;
                    let line = [path.as_os_str().as_bytes(), b"\n"].concat();
                    fs_err::write(copy.join("info/alternates"), line)?;
                } else {
                    below.push(path);
                }
            }
        }
        let nested: Result<Vec<_>, _> =
            tree::map_each_in_parallel(&below, |dir| self.list(top, dir)).into_iter().collect();
        files.extend(nested?.into_iter().flatten());
        Ok(files)
    }

    /// han's state and cache, large files that git stores, and the repository's other work trees.
    fn leaves_out(&self, dir: &Path) -> bool {
        if dir == self.dirs.shared {
            return true;
        }
        let Some(git) = &self.dirs.git else { return false };
        if let Ok(inside) = dir.strip_prefix(&git.common_dir) {
            return inside == "lfs"
                || inside.parent() == Some("worktrees".as_ref()) && dir != git.git_dir
                || dir == git.git_dir.join("han");
        }
        !git.top.starts_with(dir)
            && WorkTree::at(dir).is_some_and(|other| other.common_dir == git.common_dir)
    }

    /// Sources are made newer than all that was built from them. A program that was built before
    /// has the real paths compiled in, and would read the real files.
    fn time_for(&self, path: &Path, meta: &Metadata) -> io::Result<SystemTime> {
        let in_project = path.strip_prefix(&self.dirs.root).ok();
        match in_project.and_then(|path| self.tree.content(path.as_os_str().as_bytes())) {
            Some(_) => Ok(self.started),
            None => meta.modified(),
        }
    }

    fn link(&self, top: &Path, link: &Path) -> io::Result<()> {
        let mut target = fs_err::read_link(link)?;
        if !stays_in(top, link, &target) {
            let by_other_links = || self.relocation.copy_of(&link.canonicalize().ok()?);
            target = self.relocation.copy_of(&target).or_else(by_other_links).unwrap_or(target);
        }
        fs_err::os::unix::fs::symlink(target, self.relocation.in_copy(link))
    }

    fn check_size(&self, files: &[Listed]) -> Result<(), Unavailable> {
        let copy_top = self.relocation.in_copy("/".as_ref());
        let (mut bytes, probe) = (0, copy_top.with_file_name("probe"));
        let mut clones_on = None;
        if let Some(file) = files.iter().find(|file| file.size > 0) {
            self.can_clone.store(reflink_copy::reflink(&file.path, probe).is_ok(), Relaxed);
            clones_on = self.can_clone.load(Relaxed).then_some(&self.dirs.root);
        }
        for file in files {
            if !clones_on.is_some_and(|root| file.path.starts_with(root)) {
                bytes += file.size;
            }
        }
        if bytes > MAX_BYTES {
            return Err(Unavailable::TooLarge(bytesize::ByteSize(MAX_BYTES).to_string()));
        }
        if bytes > scratch::room(&copy_top) { Err(Unavailable::DiskFull) } else { Ok(()) }
    }

    fn file(&self, file: &Listed) -> Result<(), Unavailable> {
        Unavailable::if_stopped(self.runner)?;
        unless_gone(self.copy(file))?;
        Ok(())
    }

    fn copy(&self, file: &Listed) -> io::Result<()> {
        use std::io::Write;
        let copy = self.relocation.in_copy(&file.path);
        let bytes = (file.size <= MAX_TEXT).then(|| fs_err::read(&file.path)).transpose()?;
        let relocated = bytes.as_ref().and_then(|bytes| self.relocation.text(bytes));
        let made = match relocated.or(bytes.filter(|_| !self.can_clone.load(Relaxed))) {
            Some(bytes) => {
                let mut made = fs_err::File::create_new(&copy)?;
                made.write_all(&bytes)?;
                made.into_parts().0
            }
            None => {
                reflink_copy::reflink_or_copy(&file.path, &copy)?;
                File::open(&copy)?
            }
        };
        made.set_modified(file.modified)?;
        made.set_permissions(PermissionsExt::from_mode(file.mode & 0o777))
    }

    /// Fills a directory above the copies with links to what it really holds.
    fn link_entries_of(&self, dir: &Path) {
        if dir.components().any(|name| name.as_os_str() == ".git") {
            return;
        }
        // What others leave in `/tmp` must not come to look like the user's own.
        let is_public = dir.metadata().is_ok_and(|meta| meta.mode() & 0o1002 == 0o1002);
        let user = rustix::process::geteuid().as_raw();
        for entry in dir.read_dir().into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_name() == ".git"
                || Scratch::is_name(&path)
                || is_public && !entry.metadata().is_ok_and(|meta| meta.uid() == user)
            {
                continue;
            }
            // A link may be another way to the project, or to a directory above it.
            let real = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let real = real.then(|| path.canonicalize().ok()).flatten();
            let inside = real.map(|real| self.relocation.in_copy(&real)).filter(|at| at.exists());
            // It fails for the entries that are copied, or on the way to a copy.
            let link = self.relocation.in_copy(&path);
            let _ = std::os::unix::fs::symlink(inside.as_ref().unwrap_or(&path), link);
        }
    }
}

fn is_object_store(dir: &Path) -> bool {
    dir.ends_with("objects")
        && dir.with_file_name("HEAD").is_file()
        && dir.with_file_name("refs").is_dir()
        && dir.with_file_name("config").is_file()
}

/// Whether a relative target climbs no higher than `top`.
fn stays_in(top: &Path, link: &Path, target: &Path) -> bool {
    let depth = link.components().count() - top.components().count() - 1;
    let climbs = target.components().filter(|name| *name == Component::ParentDir).count();
    target.is_relative() && climbs <= depth
}
