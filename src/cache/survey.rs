//! Lists what han wrote in a store, and removes some or all of it.
//!
//! Only plain files with han's names, in han's places, are ever listed, and no link is followed.
//! Removal needs no lock: an entry goes before its blobs, and a reader that loses either has a miss.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Fault;
use super::directory::{BLOBS, Directory, ENTRIES, IGNORE, TALLY, TEMPORARY, USED, room};
use super::restore::remove;
use crate::digest::Digest;
use crate::sealed::DRAFT;
use crate::sorted::{Gather, Sort};

/// A file that nothing refers to may belong to a running job for this long.
const GRACE: Duration = Duration::from_secs(3600);
/// File times lag the clock a little.
pub const CLOCK_LAG: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub entries: usize,
    pub blobs: usize,
    pub logs: usize,
    /// In whole blocks.
    pub bytes: u64,
}

struct File {
    path: PathBuf,
    room: u64,
    used: SystemTime,
}

pub struct Survey<'a> {
    store: &'a Directory,
    entries: BTreeMap<Digest, File>,
    blobs: HashMap<Digest, File>,
    logs: BTreeMap<PathBuf, File>,
    /// What killed writers left, and marks whose entries are gone.
    litter: Vec<File>,
    bytes: u64,
    /// The first file that could not be removed.
    failure: Option<io::Error>,
}

/// Something that eviction can remove.
enum Candidate {
    Entry(Digest, Vec<Digest>),
    Orphan(Digest),
    Log(PathBuf),
}

impl<'a> Survey<'a> {
    /// `logs` are directories whose files share the store's cap.
    pub fn new(store: &'a Directory, logs: &[PathBuf]) -> Self {
        let logs = logs.iter().flat_map(|dir| files(dir, usize::MAX));
        let mut survey = Self {
            store,
            entries: BTreeMap::new(),
            blobs: HashMap::new(),
            logs: logs.map(|file| (file.path.clone(), file)).gather(),
            litter: Vec::new(),
            bytes: 0,
            failure: None,
        };
        let mut marks = Vec::new();
        for file in
            [ENTRIES, BLOBS, TEMPORARY].iter().flat_map(|dir| files(&store.base.join(dir), 2))
        {
            let stem = file.path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
            match Digest::from_hex(stem) {
                Some(key) if file.path == store.path(ENTRIES, key) => {
                    survey.entries.insert(key, file);
                }
                Some(digest) if file.path == store.path(BLOBS, digest) => {
                    survey.blobs.insert(digest, file);
                }
                Some(key) if file.path == store.path(ENTRIES, key).with_extension(USED) => {
                    marks.push((key, file));
                }
                None if stem.starts_with(DRAFT) && file.is_old() => survey.litter.push(file),
                _ => {}
            }
        }
        for (key, mark) in marks {
            match survey.entries.get_mut(&key) {
                Some(entry) => entry.used = entry.used.max(mark.used),
                None => survey.litter.push(mark),
            }
        }
        let all = survey.entries.values().chain(survey.blobs.values()).chain(survey.logs.values());
        survey.bytes = all.chain(&survey.litter).map(|file| file.room).sum();
        survey
    }

    pub fn usage(&self) -> Usage {
        let (entries, blobs, logs) = (self.entries.len(), self.blobs.len(), self.logs.len());
        Usage { entries, blobs, logs, bytes: self.bytes }
    }

    /// What is left, unless something could not be removed.
    pub fn finish(self) -> io::Result<Usage> {
        let usage = self.usage();
        self.failure.map_or(Ok(usage), Err)
    }

    pub fn sweep(&mut self) {
        for file in std::mem::take(&mut self.litter) {
            self.discard(Some(file));
        }
    }

    /// Removes what nothing can use, then, if the store is over `cap`, what was used longest ago.
    /// It frees a tenth more than it must, so that the next run need not evict again, but not from
    /// what was used after `since`. It says whether some entry alone was larger than the cap.
    pub fn evict(&mut self, cap: u64, since: SystemTime) -> bool {
        self.sweep();
        let mut queue = Vec::new();
        let mut holders = HashMap::<Digest, usize>::new();
        let mut oversized = false;
        for (&key, entry) in &self.entries {
            let (blobs, is_damaged): (Vec<_>, _) = match self.store.read(key) {
                Ok(record) => (record.iter().flat_map(|record| record.blobs()).collect(), false),
                Err(fault) => (Vec::new(), !matches!(fault, Fault::Disk(_))),
            };
            blobs.iter().for_each(|&blob| *holders.entry(blob).or_default() += 1);
            let room = blobs.iter().filter_map(|blob| self.blobs.get(blob)).map(|blob| blob.room);
            let fits = entry.room + room.sum::<u64>() <= cap;
            oversized |= !fits && entry.used >= since;
            // Without a time, a candidate goes first and goes in any case.
            queue.push(((fits && !is_damaged).then_some(entry.used), Candidate::Entry(key, blobs)));
        }
        for (&digest, blob) in self.blobs.iter().filter(|(blob, _)| !holders.contains_key(blob)) {
            queue.push(((!blob.is_old()).then_some(blob.used), Candidate::Orphan(digest)));
        }
        // The report of this run points to its logs.
        for log in self.logs.values().filter(|log| log.used < since) {
            queue.push((Some(log.used), Candidate::Log(log.path.clone())));
        }
        queue.order_by_key(|(used, _)| *used);

        let mut target = None;
        for (used, candidate) in queue {
            if let Some(used) = used {
                let low =
                    *target.get_or_insert(if self.bytes > cap { cap - cap / 10 } else { cap });
                if self.bytes <= if used < since { low } else { cap } {
                    break;
                }
            }
            match candidate {
                Candidate::Entry(key, blobs) => {
                    self.remove_entry(key);
                    for blob in blobs {
                        if *holders.entry(blob).and_modify(|count| *count -= 1).or_default() == 0 {
                            self.remove_blob(blob);
                        }
                    }
                }
                Candidate::Orphan(digest) => self.remove_blob(digest),
                Candidate::Log(path) => {
                    let log = self.logs.remove(&path);
                    self.discard(log);
                }
            }
        }
        oversized
    }

    /// Reads every byte, and gives the files that are damaged and the entries that lack a blob.
    /// With `repair` it removes them.
    pub fn verify(&mut self, repair: bool) -> Vec<PathBuf> {
        let store = self.store;
        let (good, mut bad): (HashSet<_>, HashSet<_>) =
            self.blobs.keys().copied().partition(|&blob| store.holds(blob));
        // Another process may have added or evicted files since they were listed.
        bad.retain(|&blob| store.path(BLOBS, blob).exists());
        let is_whole = |key: Digest| match store.read(key) {
            Ok(None) => true,
            Ok(Some(record)) => {
                let is_good =
                    |blob| good.contains(&blob) || !bad.contains(&blob) && store.holds(blob);
                record.blobs().into_iter().all(is_good)
            }
            Err(_) => false,
        };
        let broken: Vec<_> = self.entries.keys().copied().filter(|&key| !is_whole(key)).collect();
        if repair {
            broken.iter().for_each(|&key| self.remove_entry(key));
            bad.iter().for_each(|&blob| self.remove_blob(blob));
        }
        let mut paths: Vec<_> = broken.into_iter().map(|key| store.path(ENTRIES, key)).collect();
        paths.extend(bad.into_iter().map(|blob| store.path(BLOBS, blob)));
        paths.order_by(Ord::cmp);
        paths
    }

    /// The directories stay, since running jobs count on them.
    pub fn clear(&mut self) {
        self.sweep();
        while let Some(&key) = self.entries.keys().next() {
            self.remove_entry(key);
        }
        let (blobs, logs) = (std::mem::take(&mut self.blobs), std::mem::take(&mut self.logs));
        blobs.into_values().chain(logs.into_values()).for_each(|file| self.discard(Some(file)));
        for name in [TALLY, IGNORE] {
            let _ = remove(&self.store.base.join(name));
        }
    }

    fn remove_entry(&mut self, key: Digest) {
        let entry = self.entries.remove(&key);
        self.discard(entry);
        let _ = remove(&self.store.path(ENTRIES, key).with_extension(USED));
    }

    fn remove_blob(&mut self, digest: Digest) {
        let blob = self.blobs.remove(&digest);
        self.discard(blob);
    }

    fn discard(&mut self, file: Option<File>) {
        let Some(file) = file else { return };
        match remove(&file.path) {
            Ok(()) => self.bytes -= file.room,
            Err(error) => drop(self.failure.get_or_insert(error)),
        }
    }
}

/// For a run that keeps no passes, and so never tidies a store: removes the oldest files in `dir`
/// until they fit `cap`, but none that was written after `since`.
pub fn trim_logs(dir: &Path, cap: u64, since: SystemTime) -> io::Result<()> {
    let mut logs: Vec<_> = files(dir, usize::MAX).collect();
    logs.order_by_key(|log| log.used);
    let mut bytes: u64 = logs.iter().map(|log| log.room).sum();
    for log in logs.iter().take_while(|log| log.used < since - CLOCK_LAG) {
        if bytes <= cap {
            break;
        }
        remove(&log.path)?;
        bytes -= log.room;
    }
    Ok(())
}

impl File {
    fn is_old(&self) -> bool {
        self.used.elapsed().is_ok_and(|age| age > GRACE)
    }
}

/// The plain files below `dir`. What cannot be read, or goes away meanwhile, is left out.
fn files(dir: &Path, depth: usize) -> impl Iterator<Item = File> + use<> {
    let walk = walkdir::WalkDir::new(dir).follow_root_links(false).min_depth(1).max_depth(depth);
    walk.into_iter().flatten().filter_map(|found| {
        let meta = found.metadata().ok().filter(|meta| meta.is_file())?;
        Some(File { path: found.into_path(), room: room(meta.len()), used: meta.modified().ok()? })
    })
}
