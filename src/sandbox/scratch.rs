//! The directory that holds a sandbox and all that is written in it.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::digest::Digest;
use crate::env::Env;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Sort;

const PREFIX: &str = "han-sandbox-";
/// A sandbox never takes the last of a disk, which the real work may need.
const RESERVE: u64 = 32 << 20;

pub struct Scratch(PathBuf);

impl Scratch {
    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    /// Names a new directory outside the project. Unless `TMPDIR` says where, it prefers the
    /// project's own file system, since files are cloned only there and `/tmp` is often memory.
    pub fn choose(env: &Env, dirs: &ProjectDirs) -> io::Result<Self> {
        let device = |dir: &Path| dir.metadata().map(|meta| meta.dev()).ok();
        let mut parents = vec![Path::new("/tmp"), Path::new("/var/tmp")];
        parents.order_by_key(|parent| device(parent) != device(&dirs.root));
        let top = dirs.top();
        let parent = (env.path("TMPDIR").into_iter().chain(parents))
            .filter_map(|parent| parent.canonicalize().ok())
            .filter(|parent| !parent.starts_with(top))
            .find(|parent| rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok())
            .ok_or_else(|| io::Error::other("no temporary directory can be written; set TMPDIR"))?;
        Ok(Self(parent.join(format!("{PREFIX}{}", Digest::unique().short()))))
    }

    /// Makes the directory. It counts as in use while the returned file is open.
    pub fn create(&self) -> io::Result<File> {
        DirBuilder::new().mode(0o700).create(&self.0)?;
        let lock = File::open(&self.0)?;
        lock.lock()?;
        fs_err::create_dir(self.tmp())?;
        fs_err::File::create(self.stdout())?;
        fs_err::File::create(self.stderr())?;
        Ok(lock)
    }

    /// Removes the directories beside this one whose keepers were killed.
    pub fn sweep(&self) {
        let beside = self.0.parent().and_then(|parent| parent.read_dir().ok());
        for entry in beside.into_iter().flatten().flatten() {
            let is_ours = Self::is_name(&entry.path())
                && entry.metadata().is_ok_and(|meta| {
                    meta.is_dir() && meta.uid() == rustix::process::geteuid().as_raw()
                });
            let other = Self(entry.path());
            // A keeper makes `tmp` once it holds the lock, so one that is starting is passed over.
            if is_ours
                && other.tmp().exists()
                && File::open(&other.0).is_ok_and(|dir| dir.try_lock().is_ok())
            {
                other.remove();
            }
        }
    }

    pub fn is_name(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(PREFIX.as_bytes()))
    }

    pub fn remove(&self) {
        if std::fs::remove_dir_all(&self.0).is_err() {
            // An overlay leaves a directory with no permissions, and some tools leave read-only ones.
            make_writable(&self.0);
            let _ = std::fs::remove_dir_all(&self.0);
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// In a copy, each real path appears below this one.
    pub fn copy(&self) -> PathBuf {
        self.0.join("copy")
    }

    pub fn tmp(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub fn index(&self) -> PathBuf {
        self.0.join("index")
    }

    pub fn git_index(&self) -> PathBuf {
        self.0.join("git-index")
    }

    pub fn stdin(&self) -> PathBuf {
        self.0.join("stdin")
    }

    pub fn stdout(&self) -> PathBuf {
        self.0.join("stdout")
    }

    pub fn stderr(&self) -> PathBuf {
        self.0.join("stderr")
    }
}

/// How many more bytes a sandbox may write to the file system of `dir`.
pub fn room(dir: &Path) -> u64 {
    match rustix::fs::statvfs(dir) {
        // Some file systems report no size at all.
        Ok(disk) if disk.f_blocks > 0 => {
            let reserve = RESERVE.min(disk.f_blocks.saturating_mul(disk.f_frsize) / 16);
            disk.f_bavail.saturating_mul(disk.f_frsize).saturating_sub(reserve)
        }
        _ => u64::MAX,
    }
}

fn make_writable(top: &Path) {
    let mut pending = vec![top.to_owned()];
    while let Some(dir) = pending.pop() {
        let _ = std::fs::set_permissions(&dir, PermissionsExt::from_mode(0o700));
        let entries = dir.read_dir().into_iter().flatten().flatten();
        let below = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        pending.extend(below.map(|entry| entry.path()));
    }
}
