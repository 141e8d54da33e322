//! The paths in the project that one run of a command used.

use std::collections::BTreeSet;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use crate::digest::{Digest, Hasher};
use crate::path::RepoPath;
use crate::sorted::Gather;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Read {
    pub path: RepoPath,
    /// The names in this directory count. Otherwise, what is at the path does, even if nothing is.
    pub is_listing: bool,
}

/// How much of what a command read is in its set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Coverage {
    /// Some of its reading could not be seen.
    Partial,
    /// All that the declared inputs do not cover.
    Beyond,
    /// All of it, so the content of other matches is no input.
    Only,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PathSet {
    coverage: Coverage,
    /// Sorted, and still encoded, since a run with nothing to do needs none of them.
    reads: BString,
    /// The node's directory and those beside the way to it that hold a read. Any other read is a
    /// directory on that way, or an entry of one.
    subtrees: Vec<RepoPath>,
    digest: Digest,
}

impl PathSet {
    /// `dir` is the node's.
    pub fn new(reads: BTreeSet<Read>, coverage: Coverage, dir: &RepoPath) -> Self {
        let subtrees: BTreeSet<_> = reads.iter().filter_map(|read| subtree(read, dir)).gather();
        let reads = postcard::to_stdvec(&reads).unwrap_or_default();
        let digest = Hasher::new("path set").number(coverage as u64).bytes(&reads).finish();
        Self { coverage, reads: reads.into(), subtrees: subtrees.into_iter().collect(), digest }
    }

    pub fn reads(&self) -> Vec<Read> {
        postcard::from_bytes(&self.reads).unwrap_or_default()
    }

    pub fn coverage(&self) -> Coverage {
        self.coverage
    }

    pub fn subtrees(&self) -> &[RepoPath] {
        &self.subtrees
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// The form in which caches hold it.
    pub fn to_shared(&self) -> Vec<u8> {
        [&[self.coverage as u8], self.reads.as_bytes()].concat()
    }

    /// A set from a cache may name only what a run of han's could have put there. `RepoPath` has
    /// already ruled out `..` and `/x`.
    pub fn from_shared(bytes: &[u8], dir: &RepoPath) -> Option<Self> {
        let (coverage, reads) = postcard::from_bytes::<(Coverage, BTreeSet<Read>)>(bytes).ok()?;
        let is_gits = |name: &[u8]| name.eq_ignore_ascii_case(b".git");
        let is_valid = !reads.iter().any(|read| read.path.components().any(is_gits));
        is_valid.then(|| Self::new(reads, coverage, dir))
    }
}

/// The subtree that holds a read, unless it is a directory above `dir` or an entry of one.
fn subtree(read: &Read, dir: &RepoPath) -> Option<RepoPath> {
    if dir.contains(&read.path) {
        return Some(dir.clone());
    }
    let beside = read.path.ancestors().take_while(|above| !above.contains(dir)).last()?;
    (beside != read.path || read.is_listing).then_some(beside)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path::path;

    #[test]
    fn a_set_from_a_cache_cannot_lead_out_of_the_project_or_into_git() {
        let shared =
            |name: &str| postcard::to_stdvec(&(Coverage::Only, vec![(name, false)])).unwrap();
        let set = PathSet::from_shared(&shared("a/b"), &path("c")).unwrap();
        assert_eq!(set.to_shared(), shared("a/b"));
        assert_eq!(set.subtrees(), [path("a")]);
        for name in ["../x", "/etc/passwd", "a/../../x", ".git/config", "a/.GIT/x"] {
            assert_eq!(PathSet::from_shared(&shared(name), &path("c")), None, "{name}");
        }
    }
}
