//! One look at the repository: which files it has, and which of them are not its own work.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::literal;
use crate::env::Env;
use crate::graph::upstream::manifest;
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;
use crate::tools;
use crate::tree::{Dir, Kind, Preview, ScanError};

/// A directory with one of these is a tool's. It is never entered, even if nothing ignores it.
const CACHE_MARKS: [&str; 2] = ["CACHEDIR.TAG", "pyvenv.cfg"];

/// Directories of others' code, generated code, or code that is wrong on purpose.
const FOREIGN: [&str; 14] = [
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "generated",
    "__generated__",
    "dist",
    "fixtures",
    "fixture",
    "__fixtures__",
    "testdata",
    "test-data",
    ".yarn",
    ".claude",
];

/// Directories whose packages are samples, which the project does not check.
const SAMPLES: [&str; 5] = ["examples", "example", "templates", "template", "fuzz"];

/// Files that tell how a project runs its tools.
const RECIPES: [&str; 7] = [
    "Makefile",
    "justfile",
    "Justfile",
    ".pre-commit-config.yaml",
    ".gitlab-ci.yml",
    "tox.ini",
    "noxfile.py",
];

pub struct Survey {
    root: PathBuf,
    preview: Preview,
    /// The files that are not ignored. Those of submodules are there too.
    files: BTreeSet<RepoPath>,
    /// Submodules, and other checkouts.
    checkouts: BTreeSet<RepoPath>,
    /// The outermost directories that are not the project's own work.
    foreign: BTreeSet<RepoPath>,
    recipes: String,
}

impl Survey {
    pub fn take(dirs: &ProjectDirs, env: &Env) -> Result<Self, ScanError> {
        let mut survey = Self {
            root: dirs.root.clone(),
            preview: Preview::scan(dirs, env)?,
            files: BTreeSet::new(),
            checkouts: BTreeSet::new(),
            foreign: BTreeSet::new(),
            recipes: String::new(),
        };
        let tree = survey.preview.tree.clone();
        if let Some(top) = tree.dir(b"") {
            survey.list(top, &mut Vec::new());
        }
        let is_foreign =
            |dir: &RepoPath| is_one_of(dir.name(), &FOREIGN) || survey.checkouts.contains(dir);
        let outermost = |file: &RepoPath| file.ancestors().skip(1).filter(is_foreign).last();
        let unlisted = survey.checkouts.iter().map(|dir| dir.join(".git"));
        let paths = survey.files.iter().cloned().chain(unlisted);
        survey.foreign = paths.filter_map(|path| outermost(&path)).gather();

        let is_recipe = |file: &&RepoPath| {
            file.bytes().starts_with(b".github/workflows/") || is_one_of(file.bytes(), &RECIPES)
        };
        survey.recipes =
            survey.files.iter().filter(is_recipe).map(|file| survey.text(file) + "\n").collect();
        Ok(survey)
    }

    fn list(&mut self, dir: &Dir, at: &mut Vec<u8>) {
        dir.each(at, &mut |at, entry| {
            let path = RepoPath::normalised(at);
            if entry.kind() != Kind::Dir {
                self.files.extend(entry.is_visible().then_some(path));
                return;
            }
            if self.exists(&path.join(".git")) && !self.is_ignored(&path) {
                self.checkouts.insert(path);
            }
            let Some(below) = entry.dir() else { return };
            let is_cache = CACHE_MARKS.iter().any(|mark| below.get(mark.as_bytes()).is_some());
            if !is_cache && !tools::holds_no_sources(entry.name) && entry.name != b".han" {
                self.list(below, at);
            }
        });
    }

    pub fn named<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a RepoPath> {
        self.files.iter().filter(|file| is_one_of(file.name(), names))
    }

    pub(super) fn files_in(&self, dir: &RepoPath) -> impl Iterator<Item = &RepoPath> + use<'_> {
        let prefix = if dir.is_root() { vec![] } else { [dir.bytes(), b"/"].concat() };
        self.starting_with(prefix)
    }

    fn starting_with(&self, prefix: Vec<u8>) -> impl Iterator<Item = &RepoPath> {
        let later = self.files.range(RepoPath::normalised(&prefix)..);
        later.take_while(move |file| file.bytes().starts_with(&prefix))
    }

    /// The project's own files below `dir` that have one of these endings.
    pub(super) fn sources<'a>(
        &'a self,
        dir: &'a RepoPath,
        endings: &'a [&str],
    ) -> impl Iterator<Item = &'a RepoPath> {
        let is_own = move |file: &&RepoPath| {
            file.ancestors().take_while(|above| above != dir).all(|it| !self.foreign.contains(&it))
        };
        self.files_in(dir).filter(|file| has_ending(file, endings)).filter(is_own)
    }

    pub(super) fn has(&self, dir: &RepoPath, name: &str) -> bool {
        self.files.contains(&dir.join(name))
    }

    /// Whether a file in `dir` itself has a name with one of these beginnings.
    pub(super) fn has_like(&self, dir: &RepoPath, beginnings: &[&str]) -> bool {
        let like = beginnings.iter().flat_map(|it| self.starting_with(dir.join(it).bytes().into()));
        like.map(dir_of).any(|parent| parent == *dir)
    }

    /// Whether it is on the disk, ignored or not.
    pub(super) fn exists(&self, path: &RepoPath) -> bool {
        path.on(&self.root).exists()
    }

    pub(super) fn is_ignored(&self, dir: &RepoPath) -> bool {
        self.preview.would_ignore(dir)
    }

    /// The outermost directory around `dir` whose packages are not the project's to check.
    pub(super) fn shunned(&self, dir: &RepoPath) -> Option<RepoPath> {
        let is_shunned =
            |it: &RepoPath| self.foreign.contains(it) || is_one_of(it.name(), &SAMPLES);
        dir.ancestors().filter(is_shunned).last()
    }

    pub(super) fn is_in_checkout(&self, dir: &RepoPath) -> bool {
        dir.ancestors().any(|above| self.checkouts.contains(&above))
    }

    /// The foreign directories below `dir` that hold a file with one of these endings, from `dir`.
    pub(super) fn foreign_in(&self, dir: &RepoPath, endings: &[&str]) -> Vec<String> {
        let below = self.foreign.iter().filter(|it| dir.contains(it) && *it != dir);
        // The files of another checkout are not listed, so it may hold any.
        let holding = below.filter(|it| {
            self.files_in(it).any(|file| has_ending(file, endings))
                || self.checkouts.iter().any(|checkout| it.contains(checkout))
        });
        let names = holding.map(|it| {
            if self.checkouts.contains(it) {
                literal(&it.relative_to(dir))
            } else {
                format!("**/{}", literal(it.name()))
            }
        });
        names.gather::<BTreeSet<_>>().into_iter().collect()
    }

    /// Patterns that take out the directories that a tool will make in `dir`, unless git does.
    pub(super) fn unignored(&self, dir: &RepoPath, names: &[&str]) -> Vec<String> {
        let is_leftover =
            |it: &RepoPath| !self.is_ignored(it) && self.files_in(it).next().is_none();
        let names = names.iter().filter(|name| is_leftover(&dir.join(name)));
        names.map(|name| format!("!**/{name}/**")).collect()
    }

    /// Whether a line of the project's CI or task files has all these words.
    pub(super) fn recipes_say(&self, words: &[&str]) -> bool {
        self.recipes.lines().any(|line| words.iter().all(|word| line.contains(word)))
    }

    /// Empty if it cannot be read.
    pub(super) fn text(&self, file: &RepoPath) -> String {
        tools::read::text(&file.on(&self.root)).unwrap_or_default()
    }

    /// A JSON, TOML or YAML file, or a note on why it is passed over.
    pub(super) fn document(&self, file: &RepoPath, notes: &mut Vec<String>) -> Value {
        let parse = match file {
            _ if has_ending(file, &[".toml"]) => manifest::toml,
            _ if has_ending(file, &[".yml", ".yaml", "rc"]) => manifest::yaml,
            _ => manifest::json,
        };
        parse(&self.text(file)).unwrap_or_else(|cause| {
            notes.push(format!("cannot read {file}, so its checks may be missing: {cause}"));
            Value::Null
        })
    }
}

pub fn dir_of(file: &RepoPath) -> RepoPath {
    file.parent().unwrap_or_default()
}

fn is_one_of(name: &[u8], names: &[&str]) -> bool {
    names.iter().any(|known| known.as_bytes() == name)
}

pub fn has_ending(file: &RepoPath, endings: &[&str]) -> bool {
    endings.iter().any(|ending| file.bytes().ends_with(ending.as_bytes()))
}
