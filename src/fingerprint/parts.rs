//! A node's fingerprint: the parts of its key that do not come from its dependencies.

use std::sync::Arc;

use super::input::Input;
use super::manifest::{self, DepResult, Kind, Manifest, Part};
use super::observed::Observed;
use crate::digest::{Digest, Hasher};
use crate::graph::Node;
use crate::observe::Coverage;
use crate::path::RepoPath;

pub struct Fingerprint {
    parts: Arc<[Part]>,
    digest: Digest,
    /// How many files its patterns match.
    pub matched: usize,
    /// The files that it takes by name in its own directory, and where its links lead.
    pub paths: Vec<RepoPath>,
    /// `None` unless its hook observes.
    pub observed: Option<Observed>,
    /// The inputs that can change while the tree does not. `None` if they are not kept.
    pub(super) beyond_tree: Option<Vec<Input<'static>>>,
}

impl Fingerprint {
    pub(super) fn new(parts: Vec<Part>, matched: usize, paths: Vec<RepoPath>) -> Self {
        let digest = manifest::hash(&parts, |_| true).finish();
        Self { parts: parts.into(), digest, matched, paths, observed: None, beyond_tree: None }
    }

    pub(super) fn with_observed(self, more: Vec<Part>, observed: Observed) -> Self {
        let parts = self.parts.iter().cloned().chain(more).collect();
        Self { observed: Some(observed), ..Self::new(parts, self.matched, self.paths) }
    }

    /// Its hook observes, and nothing is known yet of what it reads. No pass has such a key.
    pub fn awaits_observation(&self) -> bool {
        self.observed.as_ref().is_some_and(|observed| observed.record.is_none())
    }

    /// Whether it leaves matches out by the word of a run on other inputs. With these, the command
    /// might read them.
    pub fn is_narrowed_by_old_run(&self) -> bool {
        let record = self.observed.as_ref().and_then(|observed| observed.record.as_ref());
        record.is_some_and(|record| {
            record.coverage() == Some(Coverage::Only) && record.fingerprint != self.own()
        })
    }

    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// A short form of its digest, for local state.
    pub fn own(&self) -> u64 {
        self.digest.number()
    }

    /// All but the tree's files in one digest, as checkpoints of the first release hold it.
    pub fn version_1_definition(&self, node: &Node) -> u64 {
        let mut hasher =
            manifest::hash(&self.parts, |kind| !matches!(kind, Kind::Tree | Kind::Observed));
        if let Some(patterns) = &node.hook().if_changed {
            hasher.digest(patterns.digest());
        }
        for dependency in &node.hook().depends_on {
            hasher.bytes(&dependency.hook.plugin).bytes(&dependency.hook.name);
        }
        hasher.quick()
    }

    /// Stands for the content that a node and its dependencies would judge. Unlike a key, it is
    /// known before anything runs.
    pub fn closure_digest(own: u64, dependencies: impl IntoIterator<Item = u64>) -> u64 {
        let mut hasher = Hasher::new("signature");
        for closure_digest in dependencies {
            hasher.number(closure_digest);
        }
        hasher.number(own).quick()
    }

    /// `files` is the digest of what `${HAN_FILES}` stands for.
    pub fn manifest(&self, files: Option<Digest>, dependencies: &[DepResult]) -> Manifest {
        let files = files.map(|digest| Part::new(Kind::Files, digest));
        let results = dependencies
            .iter()
            .map(|needed| Part::named(Kind::Dependency, needed.id.clone(), needed.result));
        Manifest {
            own: (self.parts.clone(), self.digest),
            late: files.into_iter().chain(results).collect(),
        }
    }

    /// Whether the same files, tools and variables gave both.
    pub fn is_like(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}
