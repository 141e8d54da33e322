//! A node's outputs as they are on disk. They are mostly ignored files, which no tree holds.

use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;

use crate::cache::{Content, Output};
use crate::digest::{Digest, Hasher};
use crate::glob::Matcher;
use crate::graph::Node;
use crate::path::{self, RepoPath};
use crate::project_dirs::{WorkTree, is_jj_workspace};
use crate::sorted::Sort;
use crate::stamp::Stamp;
use crate::tools;
use crate::tree::FileHasher;

#[derive(Clone, Default, PartialEq)]
pub struct Outputs {
    /// Sorted by path.
    files: Arc<[Output]>,
    /// For a setup hook, what is installed in its directory. That is never stored, but its pass
    /// holds only while this stays as the pass left it.
    installed: Option<Digest>,
}

impl Outputs {
    pub fn new(mut list: Vec<Output>) -> Self {
        list.order_by(|a, b| a.path.cmp(&b.path));
        list.dedup();
        Self { files: list.into(), installed: None }
    }

    /// The files and links that match the node's `outputs`. No link is followed.
    pub fn find(node: &Node, root: &Path, file_hasher: &FileHasher) -> Self {
        let installed = node.hook().setup.then(|| installed_in(&node.dir.on(root), file_hasher));
        Self { installed, ..Self::matching(node, root, file_hasher) }
    }

    fn matching(node: &Node, root: &Path, file_hasher: &FileHasher) -> Self {
        let Some(matcher) = node.outputs().filter(|_| !node.shares_outputs) else {
            return Self::default();
        };
        let (mut found, mut pending) = (Vec::new(), matcher.stems());
        while let Some(path) = pending.pop() {
            let place = path.on(root);
            let Ok(stat) = rustix::fs::lstat(&place) else { continue };
            if FileType::from_raw_mode(stat.st_mode) != FileType::Directory {
                let content =
                    matcher.matches(path.bytes()).then(|| read(&path, root, &stat, file_hasher));
                found.extend(content.flatten().map(|content| Output { path, content }));
            } else if matcher.reaches(path.bytes()) && !is_passed_over(&path, root, &matcher) {
                let below =
                    file_hasher.names(&place, &stat).into_iter().map(|name| path.join(name));
                pending.extend(below.filter(|path| {
                    !matches!(path.name(), b".git" | b".han")
                        && (matcher.matches(path.bytes()) || matcher.reaches(path.bytes()))
                }));
            }
        }
        Self::new(found)
    }

    /// Those that the disk no longer has as they are here.
    pub fn disturbed(
        &self,
        root: &Path,
        file_hasher: &FileHasher,
    ) -> impl Iterator<Item = RepoPath> {
        let now = move |path: &RepoPath| {
            read(path, root, &rustix::fs::lstat(path.on(root)).ok()?, file_hasher)
        };
        let differing =
            self.iter().filter(move |had| now(&had.path).as_ref() != Some(&had.content));
        differing.map(|had| had.path.clone())
    }

    pub fn get(&self, path: &RepoPath) -> Option<&Output> {
        self.binary_search_by(|output| output.path.cmp(path)).ok().map(|at| &self[at])
    }

    /// The paths at which the two differ.
    pub fn differences(&self, other: &Self) -> Vec<RepoPath> {
        let missing = |from: &Self, among: &Self| -> Vec<_> {
            let has = |output: &Output| among.get(&output.path) == Some(output);
            from.iter().filter(|output| !has(output)).map(|output| output.path.clone()).collect()
        };
        [missing(self, other), missing(other, self)].concat()
    }

    /// What dependents rest on. Of a mode it takes only the executable bit, which no umask alters.
    pub fn result(&self) -> Option<Digest> {
        self.stand_alone().then(|| self.hash(0o100))
    }

    /// Whether they are all that dependents can see of their node. With no output at all the
    /// patterns may be mistyped, and a link can lead to a source.
    pub fn stand_alone(&self) -> bool {
        let stays_within = |Output { path, content }: &Output| {
            let Content::Link(target) = content else { return true };
            let dir = path.parent().unwrap_or_default();
            dir.resolve(target).is_some_and(|target| {
                let is_below = dir != target && dir.contains(&target);
                let mut reached = path::within(&self.files, &target, |output| &output.path);
                reached.any(|output| is_below || output.path == target)
            })
        };
        !self.is_empty() && self.iter().all(stays_within)
    }

    /// Each with its stamp, to tell later which of them a command has left alone.
    pub fn stamped(&self, root: &Path) -> Stamped {
        Stamped(self.iter().map(|it| (it.path.clone(), stamp(&it.path, root))).collect())
    }

    pub fn digest(&self) -> Digest {
        let files = if self.is_empty() { Digest::default() } else { self.hash(0o777) };
        match self.installed {
            Some(installed) => Hasher::new("setup").digest(files).digest(installed).finish(),
            None => files,
        }
    }

    fn hash(&self, bits: u32) -> Digest {
        let mut hasher = Hasher::new("outputs");
        for Output { path, content } in self.iter() {
            hasher.bytes(path.bytes());
            match content {
                Content::File { digest, mode } => {
                    hasher.number((mode & bits).into()).digest(*digest)
                }
                Content::Link(target) => hasher.number(u64::MAX).bytes(target),
            };
        }
        hasher.finish()
    }
}

/// Which package managers have installed in `dir`, and what they have noted of it.
fn installed_in(dir: &Path, file_hasher: &FileHasher) -> Digest {
    let mut hasher = Hasher::new("installed here");
    for packages in tools::all().filter_map(|tool| tool.packages.as_ref()) {
        let Some(name) = packages.dir.filter(|name| dir.join(name).is_dir()) else { continue };
        hasher.bytes(name);
        for receipt in packages.receipts.iter().filter_map(|file| file_hasher.file(&dir.join(file)))
        {
            hasher.digest(receipt.digest);
        }
    }
    hasher.finish()
}

impl std::ops::Deref for Outputs {
    type Target = [Output];

    fn deref(&self) -> &[Output] {
        &self.files
    }
}

/// Sorted by path.
pub struct Stamped(Vec<(RepoPath, Option<Stamp>)>);

impl Stamped {
    pub fn untouched(self, root: &Path) -> Vec<RepoPath> {
        let same = self.0.into_iter().filter(|(path, was)| stamp(path, root) == *was);
        same.map(|(path, _)| path).collect()
    }
}

fn stamp(path: &RepoPath, root: &Path) -> Option<Stamp> {
    rustix::fs::lstat(path.on(root)).ok().map(|stat| Stamp::new(&stat))
}

/// A link that stands where the node's `outputs` expect a directory. What lies behind it can be
/// neither stored nor restored.
pub fn linked_dir(node: &Node, root: &Path) -> Option<RepoPath> {
    let matcher = node.outputs()?;
    matcher.stems().into_iter().find(|stem| {
        !matcher.matches(stem.bytes()) && stem.on(root).is_symlink() && stem.on(root).is_dir()
    })
}

/// `**/dist/**` does not mean those of installed packages, or of an agent's work tree.
fn is_passed_over(dir: &RepoPath, root: &Path, matcher: &Matcher) -> bool {
    let is_meant = matcher.stems().contains(dir) || matcher.matches(dir.join("x").bytes());
    let is_work_tree = || {
        WorkTree::at(&dir.on(root)).is_some_and(|tree| tree.git_dir != tree.common_dir)
            || !dir.is_root() && is_jj_workspace(&dir.on(root))
    };
    !is_meant && (tools::holds_packages(dir.name()) || is_work_tree())
}

#[allow(clippy::useless_conversion, reason = "a mode's type differs between systems")]
fn read(
    path: &RepoPath,
    root: &Path,
    stat: &rustix::fs::Stat,
    file_hasher: &FileHasher,
) -> Option<Content> {
    let path = path.on(root);
    if FileType::from_raw_mode(stat.st_mode) == FileType::Symlink {
        return Some(Content::Link(path.read_link().ok()?.into_os_string().into_vec()));
    }
    let digest = file_hasher.file_with(&path, stat)?.digest;
    Some(Content::File { digest, mode: u32::from(stat.st_mode) & 0o777 })
}
