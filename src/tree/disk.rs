//! The project on disk: its latest tree, and all that is remembered of it between runs.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use bstr::ByteSlice;
use rustix::fs::Stat;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::Clock;
use super::git::{Repo, Tracked};
use super::git_config::GitConfig;
use super::index::Index;
use super::memo::Memo;
use super::scan::{Focus, Scan, ScanError};
use super::{Dir, Found, Tree};
use crate::digest::Hasher;
use crate::env::Env;
use crate::glob::Names;
use crate::observe::Observations;
use crate::old_files::OldFiles;
use crate::path::RepoPath;
use crate::project_dirs::{ProjectDirs, WorkTree};
use crate::sorted::Sort;
use crate::stamp::Stamp;

/// Names that are committed only to make a directory exist, such as one for a container's data.
const PLACEHOLDERS: [&[u8]; 3] = [b".gitignore", b".gitkeep", b".keep"];

pub struct Disk {
    pub dirs: ProjectDirs,
    pub env: Env,
    pub memo: Arc<Memo>,
    /// For a baseline: the files that are seen in place of those on disk.
    pub old: OldFiles,
    pub observations: Arc<Observations>,
    pub(super) clock: Clock,
    index: Mutex<Index>,
    latest: Mutex<Tree>,
    /// Every file has been looked at.
    scanned: AtomicBool,
    /// Scans take turns, so that none undoes what another saw.
    scanning: Mutex<()>,
    pub(super) tracked: Tracked,
    /// What the scans could not read, where git tracks nothing.
    closed: Mutex<BTreeSet<RepoPath>>,
}

impl Disk {
    /// Knows nothing yet, so that every file is read.
    pub fn blank(dirs: ProjectDirs, env: Env) -> Self {
        Self {
            memo: Arc::default(),
            old: OldFiles::default(),
            observations: Observations::new(&dirs.state).into(),
            clock: Clock::new(dirs.state.join("clock")),
            index: Index::blank(&dirs.state).into(),
            latest: Mutex::default(),
            scanned: false.into(),
            scanning: Mutex::default(),
            tracked: Tracked::default(),
            closed: Mutex::default(),
            dirs,
            env,
        }
    }

    /// Knows what the last run knew. Nothing is scanned yet.
    pub fn load(dirs: ProjectDirs, env: Env) -> Self {
        let (index, memo) = (Index::load(&dirs.state), Memo::load(&dirs.state.join("memo")));
        let latest = index.tree.clone().into();
        Self { memo: memo.into(), index: index.into(), latest, ..Self::blank(dirs, env) }
    }

    /// The project as a baseline has it. It is never scanned or saved.
    pub fn with_old_files(&self, old: OldFiles, tree: Tree) -> Self {
        let memo = Memo::on_top_of(self.memo.clone()).into();
        let observations = self.observations.clone();
        Self {
            memo,
            old,
            observations,
            latest: tree.into(),
            ..Self::blank(self.dirs.clone(), self.env.clone())
        }
    }

    pub fn read(&self, file: &RepoPath) -> io::Result<Vec<u8>> {
        let file = file.on(self.root());
        self.old.read(&file).unwrap_or_else(|| std::fs::read(file))
    }

    /// The files of the latest tree that have one of these names.
    pub fn find_files(&self, names: &[&str]) -> Vec<RepoPath> {
        let found = self.find(&self.tree(), &Names::new(names));
        found.into_iter().filter(|file| !file.is_dir).map(|file| file.path).collect()
    }

    /// Writes what is new, if anything is. What a scan of a few paths found is quicker found again
    /// than written.
    pub fn save(&self) -> io::Result<()> {
        let (tree, mut index) = (self.tree(), self.index.lock().unwrap());
        // Verdicts that were reached without git's word must not outlive the run.
        let is_worth_it = self.scanned.load(Relaxed) || index.tree.file_count() == 0;
        if !tree.is(&index.tree) && is_worth_it && self.tracked.fault().is_none() {
            index.save(tree)?;
        }
        self.save_observations()?;
        self.memo.save(&self.dirs.state.join("memo"))
    }

    /// The nodes whose directories have gone are dropped.
    pub fn save_observations(&self) -> io::Result<()> {
        let tree = self.tree();
        self.observations.save(|node| tree.has_dir_of(node))
    }

    pub fn root(&self) -> &Path {
        &self.dirs.root
    }

    pub fn tree(&self) -> Tree {
        self.latest.lock().unwrap().clone()
    }

    /// Looks at every file.
    pub fn scan(&self) -> Result<Tree, ScanError> {
        self.scanned.store(true, Relaxed);
        self.update(Focus::All, true)
    }

    /// Looks at `paths`, all below them, and the names in each directory above them. If `patient`,
    /// any later write to those files is sure to show.
    pub fn rescan(&self, paths: &[RepoPath], patient: bool) -> Result<Tree, ScanError> {
        let mut paths = paths.to_vec();
        paths.order_by(|a, b| a.components().cmp(b.components()));
        let is_all = paths.first().is_some_and(RepoPath::is_root);
        self.update(if is_all { Focus::All } else { Focus::Along(&paths) }, patient)
    }

    fn update(&self, focus: Focus, patient: bool) -> Result<Tree, ScanError> {
        let _turn = self.scanning.lock().unwrap();
        let closed = Mutex::default();
        let scan = Scan {
            root: self.root(),
            env: &self.env,
            memo: &self.memo,
            clock: &self.clock,
            tracked: &self.tracked,
            patient,
            closed: &closed,
        };
        let tree = scan.run(self.dirs.git.as_ref(), &self.tree(), focus)?;
        for path in closed.into_inner().unwrap() {
            self.pass_over(path)?;
        }
        *self.latest.lock().unwrap() = tree.clone();
        Ok(tree)
    }

    /// Goes on without a path that cannot be read, as git does, unless tracked files lie there:
    /// their checks would vanish with them, and the run would pass.
    fn pass_over(&self, path: RepoPath) -> Result<(), ScanError> {
        let tracked = self
            .repo_in(&path.parent().unwrap_or_default())
            .and_then(|repo| self.tracked.of(&repo, self.root(), &self.env));
        if let Some(tracked) = tracked {
            let mut names =
                tracked.below(path.bytes()).filter_map(|file| file.rsplit_str("/").next());
            if tracked.has(path.bytes()) || names.any(|name| !PLACEHOLDERS.contains(&name)) {
                let cause = io::Error::other("permission denied, and git tracks files there");
                return Err(ScanError { path: path.on(self.root()), cause });
            }
        }
        self.closed.lock().unwrap().insert(path);
        Ok(())
    }

    /// Every entry of `tree` that has one of these names.
    pub fn find(&self, tree: &Tree, names: &Names) -> Vec<Found> {
        self.find_below(tree, &RepoPath::root(), names)
    }

    /// The same below one directory, so that what changes elsewhere costs no new search.
    pub fn find_below(&self, tree: &Tree, dir: &RepoPath, names: &Names) -> Vec<Found> {
        let (mut question, mut basis) = (Hasher::new("find"), Hasher::new("shape"));
        question.digest(names.digest()).bytes(dir.bytes());
        basis.number(tree.dir(dir.bytes()).map_or(0, Dir::shape));
        self.memo.answer(&question, &basis, || tree.find(dir, names))
    }

    /// What follows from the names in a directory that no scan enters, and from the text of its links.
    /// It is remembered for as long as the directory's stamp and `basis` hold.
    pub fn of_listing<T: Serialize + DeserializeOwned>(
        &self,
        question: &Hasher,
        mut basis: Hasher,
        dir: &Stat,
        work_out: impl FnOnce() -> Option<T>,
    ) -> Option<T> {
        basis.number(Stamp::new(dir).number());
        self.memo.recall(question, &basis).or_else(|| {
            let is_settled = self.clock.is_settled(dir, false);
            work_out().inspect(|answer| {
                if is_settled {
                    self.memo.note(question, &basis, answer);
                }
            })
        })
    }

    /// The repository whose index would list the files in `dir`.
    pub(super) fn repo_in(&self, dir: &RepoPath) -> Option<Repo> {
        let mut inner = dir.ancestors().filter(|dir| !dir.is_root());
        let inner = inner.find_map(|dir| Some((WorkTree::at(&dir.on(self.root()))?, dir)));
        let (tree, dir) = inner.or_else(|| Some((self.dirs.git.clone()?, RepoPath::root())))?;
        let spelling = GitConfig::of(&tree, &self.env, &self.memo).spelling;
        Some(Repo::new(tree, dir, spelling))
    }

    /// Respells paths that git gave as `tree` has them. The two differ where git ignores case or
    /// precomposes Unicode, as on macOS, and a path that is not found would count as no change.
    pub fn respell<'a>(&self, tree: &Tree, paths: impl IntoIterator<Item = &'a mut RepoPath>) {
        let Some(git) = &self.dirs.git else { return };
        let spelling = GitConfig::of(git, &self.env, &self.memo).spelling;
        for path in paths {
            *path = spelling.respell(&tree.root, path);
        }
    }

    /// What the scans could not see, and what commands cannot.
    pub fn warning(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if let Some(fault) = self.tracked.fault() {
            warnings.push(format!(
                "files that are tracked though ignored are not seen, since git failed: {fault}"
            ));
        }
        let closed = self.closed.lock().unwrap();
        if !closed.is_empty() {
            let names = crate::prose::listed(closed.iter(), " ", 1);
            warnings.push(format!(
                "cannot read {names}, so nothing there is checked; allow it, or have git ignore it"
            ));
        }
        if self.is_committing_another_index() {
            warnings.push(
                "this commit has an index of its own, as with `git commit -a`, which commands do \
                 not inherit: one that asks git what is staged misses what the commit adds"
                    .to_owned(),
            );
        }
        warnings
    }

    /// Commands lose `GIT_INDEX_FILE`, since one that made a repository of its own would write to it.
    fn is_committing_another_index(&self) -> bool {
        let (Some(git), Some(named)) = (&self.dirs.git, self.env.path("GIT_INDEX_FILE")) else {
            return false;
        };
        let named = git.top.join(named).canonicalize().ok();
        named.is_some() && named != git.git_dir.join("index").canonicalize().ok()
    }
}
