//! Pairs the files that the changes removed with those that they added, so that an old failure
//! stays old when its file or its package moves.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use crate::baseline::Changes;
use crate::path::RepoPath;
use crate::sorted::Sort;
use crate::tree::Difference;

/// Files are read to be paired only if there are no more than this many on either side.
const MAX_READ: usize = 200;

#[derive(Default)]
pub struct Renames {
    to_old: BTreeMap<RepoPath, RepoPath>,
    to_new: BTreeMap<RepoPath, RepoPath>,
}

impl Renames {
    pub fn find(changes: &Changes, root: &Path) -> Self {
        let mut renames = Self::default();
        let mut gone: Vec<_> = changes.own.iter().filter(|change| change.new.is_none()).collect();
        let mut come: Vec<_> = changes.own.iter().filter(|change| change.old.is_none()).collect();
        let digest = |change: &Difference| change.old.or(change.new).map(|content| content.digest);
        renames
            .pair_by(&mut gone, &mut come, |change| (digest(change), change.path.name().to_vec()));
        renames.pair_by(&mut gone, &mut come, digest);
        if gone.len().max(come.len()) <= MAX_READ && !gone.is_empty() && !come.is_empty() {
            renames.pair_similar(&gone, &come, changes, root);
        } else {
            renames.pair_by(&mut gone, &mut come, |change| change.path.name().to_vec());
        }
        renames
    }

    fn add(&mut self, old: &RepoPath, new: &RepoPath) {
        self.to_old.insert(new.clone(), old.clone());
        self.to_new.insert(old.clone(), new.clone());
    }

    /// Pairs files that have the same key, in the order of their paths.
    fn pair_by<K: Eq + std::hash::Hash>(
        &mut self,
        gone: &mut Vec<&Difference>,
        come: &mut Vec<&Difference>,
        key: impl Fn(&Difference) -> K,
    ) {
        let mut by_key = HashMap::<_, Vec<_>>::default();
        for change in gone.iter().rev() {
            by_key.entry(key(change)).or_default().push(&change.path);
        }
        for change in come.iter() {
            if let Some(old) = by_key.get_mut(&key(change)).and_then(Vec::pop) {
                self.add(old, &change.path);
            }
        }
        gone.retain(|change| !self.to_new.contains_key(&change.path));
        come.retain(|change| !self.to_old.contains_key(&change.path));
    }

    /// As git does, pairs files that have at least half of their lines in common.
    fn pair_similar(
        &mut self,
        gone: &[&Difference],
        come: &[&Difference],
        changes: &Changes,
        root: &Path,
    ) {
        let lines = |bytes: Option<Vec<u8>>| -> HashSet<u64> {
            bytes.unwrap_or_default().lines().map(xxhash_rust::xxh3::xxh3_64).collect()
        };
        let old_bytes =
            |change: &Difference| changes.archive.read(&change.path.on(root), change.old?);
        let gone: Vec<_> =
            gone.iter().map(|change| (&change.path, lines(old_bytes(change)))).collect();
        let mut pairs = Vec::new();
        for change in come {
            let new = lines(std::fs::read(change.path.on(root)).ok());
            for (path, old) in &gone {
                let percent =
                    100 * old.intersection(&new).count() / old.len().max(new.len()).max(1);
                let is_namesake = path.name() == change.path.name();
                pairs.extend((percent >= 50).then_some((
                    percent,
                    is_namesake,
                    *path,
                    &change.path,
                )));
            }
        }
        pairs.order_by(Ord::cmp);
        for (_, _, old, new) in pairs.into_iter().rev() {
            if !self.to_new.contains_key(old) && !self.to_old.contains_key(new) {
                self.add(old, new);
            }
        }
    }

    pub fn old_name<'a>(&'a self, file: &'a RepoPath) -> &'a RepoPath {
        self.to_old.get(file).unwrap_or(file)
    }

    pub fn new_name<'a>(&'a self, file: &'a RepoPath) -> &'a RepoPath {
        self.to_new.get(file).unwrap_or(file)
    }

    /// Where most of the files that have moved into `dir` came from.
    pub fn old_dir(&self, dir: &RepoPath) -> Option<RepoPath> {
        let mut votes = BTreeMap::<_, usize>::new();
        for (new, old) in &self.to_old {
            let Some(below) = crate::path::strip(dir.bytes(), new.bytes()) else { continue };
            let depth = crate::path::components(below).count();
            if let Some(from) = old.ancestors().nth(depth).filter(|from| from.join(below) == *old) {
                *votes.entry(from).or_default() += 1;
            }
        }
        votes.into_iter().max_by_key(|(_, count)| *count).map(|(from, _)| from)
    }
}
