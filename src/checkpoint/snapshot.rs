//! Trees as they once were. A snapshot is its differences from a base that many share.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::files::{remove_unless, touch};
use crate::digest::Digest;
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sealed::Format;
use crate::sorted::{Gather, Sort};
use crate::tree::{Content, Difference, Tree};

const FORMAT: Format = Format("han snapshot 1");

#[derive(Serialize, Deserialize)]
struct Delta {
    base: Digest,
    files: Vec<(RepoPath, Option<Content>)>,
}

type Differences = Arc<Vec<Difference>>;

/// Snapshots are named by their tree's digest, so equal trees are stored once.
pub struct Snapshots {
    dir: PathBuf,
    /// A tree that is in memory already, and is often the snapshot that is wanted.
    at_hand: Option<Tree>,
    bases: Mutex<HashMap<Digest, Tree>>,
    /// By snapshot and later tree.
    compared: Mutex<HashMap<(Digest, Digest), Option<Differences>>>,
}

impl Snapshots {
    pub fn new(dirs: &ProjectDirs) -> Self {
        Self {
            dir: dirs.state.join("snapshots"),
            at_hand: None,
            bases: Mutex::default(),
            compared: Mutex::default(),
        }
    }

    pub fn with(self, at_hand: Tree) -> Self {
        Self { at_hand: Some(at_hand), ..self }
    }

    fn path(&self, id: Digest, extension: &str) -> PathBuf {
        self.dir.join(id.short()).with_extension(extension)
    }

    fn base(&self, id: Digest) -> Option<Tree> {
        let mut bases = self.bases.lock().unwrap();
        if let Some(base) = bases.get(&id) {
            return Some(base.clone());
        }
        let path = self.path(id, "base");
        let Some(base) = Tree::load(&path).filter(|base| base.digest() == id) else {
            // With a damaged base gone, the next snapshot makes a new one.
            let _ = std::fs::remove_file(path);
            return None;
        };
        bases.insert(id, base.clone());
        Some(base)
    }

    pub fn save(&self, tree: &Tree) -> io::Result<()> {
        let (path, latest) = (self.path(tree.digest(), "delta"), self.dir.join("latest"));
        if let Some(delta) = FORMAT.load::<Delta>(&path)
            && touch(&path).and_then(|()| touch(&self.path(delta.base, "base"))).is_ok()
        {
            return Ok(());
        }
        let shared = FORMAT.load(&latest).and_then(|base| {
            touch(&self.path(base, "base")).ok()?;
            let extended = self.at_hand.clone().and_then(|near| {
                let delta: Delta = FORMAT.load(&self.path(near.digest(), "delta"))?;
                (delta.base == base).then_some((near, delta.files))
            });
            let (near, files) = extended.or_else(|| Some((self.base(base)?, Vec::new())))?;
            let changes = near.changes(tree).into_iter().map(|change| (change.path, change.new));
            let mut files: BTreeMap<_, _> = files.into_iter().gather();
            files.extend(changes);
            (files.len() <= 100 + tree.file_count() / 20)
                .then(|| Delta { base, files: files.into_iter().collect() })
        });
        let delta = match shared {
            Some(delta) => delta,
            None => {
                tree.save(&self.path(tree.digest(), "base"))?;
                FORMAT.save(&latest, &tree.digest())?;
                Delta { base: tree.digest(), files: Vec::new() }
            }
        };
        FORMAT.save(&path, &delta)
    }

    /// How `now` differs from a snapshot, sorted by path. `None` if that is lost.
    pub fn changes(&self, id: Digest, now: &Tree) -> Option<Differences> {
        if id == now.digest() {
            return Some(Arc::default());
        }
        let compare = || {
            if let Some(then) = self.at_hand.as_ref().filter(|tree| tree.digest() == id) {
                let mut changes = then.changes(now);
                changes.order_by(|a, b| a.path.cmp(&b.path));
                return Some(Arc::new(changes));
            }
            let delta: Delta = FORMAT.load(&self.path(id, "delta"))?;
            let from_base = self.base(delta.base)?.changes(now).into_iter();
            let mut then: BTreeMap<_, _> =
                from_base.map(|change| (change.path, change.old)).gather();
            then.extend(delta.files);
            let pairs = then.into_iter().map(|(path, old)| Difference {
                new: now.content(path.bytes()),
                path,
                old,
            });
            Some(Arc::new(pairs.filter(|pair| pair.old != pair.new).collect()))
        };
        self.compared.lock().unwrap().entry((id, now.digest())).or_insert_with(compare).clone()
    }

    /// Removes all but these snapshots and their bases.
    pub fn sweep(&self, keep: impl IntoIterator<Item = Digest>) {
        let latest = self.dir.join("latest");
        let mut kept: HashSet<_> =
            FORMAT.load(&latest).map(|id| self.path(id, "base")).into_iter().collect();
        kept.insert(latest);
        for id in keep.into_iter().collect::<HashSet<_>>() {
            let path = self.path(id, "delta");
            kept.extend(FORMAT.load::<Delta>(&path).map(|delta| self.path(delta.base, "base")));
            kept.insert(path);
        }
        remove_unless(&self.dir, |path| kept.contains(path));
    }
}
