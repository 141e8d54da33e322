//! The changes that a baseline is without.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::checkpoint::{Authorship, NodeStates, Writes};
use crate::content::Content;
use crate::old_files::{Archive, OldFiles};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::tree::Difference;

pub struct Changes {
    /// Each with what the baseline has in its place. Sorted by path.
    pub own: Vec<Difference>,
    /// Those of them that git ignores, and so no tree holds.
    pub ignored: BTreeSet<RepoPath>,
    /// Files of the same repository that lie above or beside the root.
    pub beyond_root: BTreeMap<PathBuf, Option<Content>>,
    /// What others have changed meanwhile. The baseline has it too.
    pub others: Vec<Difference>,
    pub archive: Arc<dyn Archive>,
    pub earlier: Earlier,
    /// When an agent's changes began, in nanoseconds since 1970.
    pub began: Option<u64>,
    /// The commit that was checked out before them, if that is known.
    pub commit: Option<String>,
    /// Who wrote the ignored files that cannot be put back.
    pub authors: Option<(Authorship, Writes)>,
}

/// What is known of the inputs that no tree holds, as they were before the changes.
#[derive(Clone)]
pub enum Earlier {
    /// Nothing. They are taken to be as they are now.
    Same,
    States(Arc<NodeStates>),
    /// Only that they were written before this time, in nanoseconds since 1970.
    Before(u64),
}

impl Changes {
    pub fn new(own: Vec<Difference>, archive: Arc<dyn Archive>) -> Self {
        Self {
            own,
            ignored: BTreeSet::new(),
            beyond_root: BTreeMap::new(),
            others: Vec::new(),
            archive,
            earlier: Earlier::Same,
            began: None,
            commit: None,
            authors: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.beyond_root.is_empty()
    }

    /// Finds what the node came to when the checkpoint was taken.
    pub fn closure_digest_of(&self, id: &str) -> Option<u64> {
        match &self.earlier {
            Earlier::States(states) => states.get(id)?.closure_digest,
            Earlier::Same | Earlier::Before(_) => None,
        }
    }

    pub fn old_files(&self, root: &Path) -> OldFiles {
        let own = self.own.iter().map(|change| (change.path.on(root), change.old));
        OldFiles::new(own.chain(self.beyond_root.clone()).gather(), self.archive.clone())
    }
}
