//! The digest of some files. Those of the tree are hashed from it; the rest are looked at on disk.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Fingerprinter;
use super::implicit::{NESTED, installed_in, is_implicit};
use super::manifest::{Kind, Part};
use crate::digest::{Digest, Hasher};
use crate::glob::Matcher;
use crate::path::{self, RepoPath};
use crate::sorted::Gather;
use crate::tools::python::{ENVIRONMENTS, MANAGED_LOCKFILE};
use crate::tools::{self, holds_no_sources};
use crate::tree::{Lookup, links_on_the_way};

/// What some patterns match in the tree. It is remembered until a file below their stems changes.
#[derive(Serialize, Deserialize)]
pub struct Matches {
    pub digest: Digest,
    pub count: usize,
    /// Links, and files that the scan did not read.
    pub incomplete: Vec<RepoPath>,
}

/// Files gathered for one purpose.
#[derive(Clone)]
pub struct Gathered {
    pub tree: Hasher,
    pub unindexed: Vec<Part>,
    /// Something was looked for that the tree does not hold, whether or not it was found.
    pub has_left_tree: bool,
    /// How many files the patterns match.
    pub matched: usize,
    /// The files that were asked for by name, and where links lead in the project.
    pub paths: Vec<RepoPath>,
}

impl Gathered {
    pub fn new() -> Self {
        let (unindexed, has_left_tree, matched, paths) = Default::default();
        Self { tree: Hasher::new("files"), unindexed, has_left_tree, matched, paths }
    }
}

impl Fingerprinter<'_> {
    pub(super) fn matches(&self, matcher: &Matcher) -> Matches {
        self.hash_matches(matcher, true)
    }

    fn hash_matches(&self, matcher: &Matcher, with_content: bool) -> Matches {
        let label = if with_content { "matches" } else { "names of matches" };
        let (mut question, mut basis) = (Hasher::new(label), Hasher::new("stems"));
        matcher.identify(&mut question);
        let stems = matcher.stems();
        self.tree.identify(&stems, &mut basis);
        self.disk.memo.answer(&question, &basis, || {
            let (mut hasher, mut count, mut incomplete) = (Hasher::new("matches"), 0, Vec::new());
            let mut holders = Vec::<RepoPath>::new();
            self.tree.walk(matcher, &mut |path, entry| {
                let dir = &path[..path.len().saturating_sub(entry.name.len() + 1)];
                if holders.last().is_none_or(|last| last.bytes() != dir) {
                    holders.push(RepoPath::normalised(dir));
                }
                let is_link = entry.kind() == crate::tree::Kind::Link;
                if !entry.is_complete() {
                    incomplete.push(RepoPath::normalised(path));
                }
                if !is_link || matcher.matches(path) {
                    // The digest of a file that was not read stands for its stamp.
                    let digest = if entry.is_complete() && with_content || is_link {
                        entry.digest()
                    } else {
                        Digest::default()
                    };
                    hasher.bytes(path).number(entry.kind() as u64).digest(digest);
                    count += 1;
                }
            });
            let around = holders.iter().flat_map(RepoPath::ancestors);
            let around = around.filter(|dir| stems.iter().any(|stem| stem.contains(dir)));
            for dir in around.gather::<BTreeSet<_>>() {
                self.hash_configuration(&dir, matcher, &mut hasher);
            }
            Matches { digest: hasher.finish(), count, incomplete }
        })
    }

    /// Many tools take each file's settings from the configuration nearest to it.
    pub(super) fn hash_configuration(
        &self,
        dir: &RepoPath,
        matcher: &Matcher,
        hasher: &mut Hasher,
    ) {
        let entries = self.tree.dir(dir.bytes()).into_iter().flat_map(|dir| dir.entries());
        for entry in entries.filter(|entry| is_implicit(entry.name) && entry.is_complete()) {
            let path = dir.join(entry.name);
            if let Some(content) = entry.content()
                && !matcher.subtracts(path.bytes())
            {
                hasher.bytes(path.bytes()).digest(content.digest);
            }
        }
    }

    pub(super) fn gather_matches(&self, matcher: &Matcher, into: &mut Gathered) {
        let matches = self.matches(matcher);
        into.tree.digest(matches.digest);
        into.matched += matches.count;
        for path in matches.incomplete.iter().chain(self.tree.ignored_literals(matcher)) {
            into.matched += self.gather_unindexed(path, Some(matcher), into);
        }
    }

    /// Takes the names of the matches, and the content of tool configuration and ignored files alone.
    pub(super) fn gather_names(&self, matcher: &Matcher, into: &mut Gathered) {
        let matches = self.hash_matches(matcher, false);
        into.tree.digest(matches.digest);
        into.matched += matches.count;
        for path in self.tree.ignored_literals(matcher) {
            into.matched += self.gather_unindexed(path, Some(matcher), into);
        }
    }

    /// Takes one file, which need not exist. An ignored one is taken only if `even_ignored`.
    pub(super) fn gather_file(&self, path: &RepoPath, even_ignored: bool, into: &mut Gathered) {
        match self.tree.lookup(path.bytes()) {
            Lookup::Visible(entry) if entry.dir().is_none() => {
                let is_read = entry.is_complete() || entry.kind() == crate::tree::Kind::Link;
                let digest = if is_read { entry.digest() } else { Digest::default() };
                into.tree.bytes(path.bytes()).number(entry.kind() as u64).digest(digest);
                into.paths.push(path.clone());
                if !entry.is_complete() {
                    self.gather_unindexed(path, None, into);
                }
            }
            Lookup::Hidden if even_ignored => drop(self.gather_unindexed(path, None, into)),
            Lookup::BehindLink => drop(self.gather_unindexed(path, None, into)),
            _ => {}
        }
    }

    /// Takes the implicit inputs that sit in `dir`.
    pub(super) fn gather_implicit(&self, dir: &RepoPath, into: &mut Gathered) {
        for entry in self.tree.dir(dir.bytes()).into_iter().flat_map(|dir| dir.entries()) {
            if is_implicit(entry.name) {
                self.gather_file(&dir.join(entry.name), true, into);
                for receipt in tools::receipts(entry.name) {
                    self.gather_file(&dir.join(receipt), true, into);
                }
            }
            // `uv run` brings its environment into line with the lockfile by itself.
            if ENVIRONMENTS.iter().any(|name| name.as_bytes() == entry.name)
                && self.tree.content(dir.join(MANAGED_LOCKFILE).bytes()).is_none()
            {
                into.has_left_tree = true;
                let path = dir.join(entry.name);
                let digest = installed_in(&path.on(self.disk.root()));
                into.unindexed.push(Part::named(Kind::Unindexed, path.to_string(), digest));
            }
            for (outer, name) in NESTED.iter().filter(|(outer, _)| outer.as_bytes() == entry.name) {
                self.gather_file(&dir.join(outer).join(name), true, into);
            }
        }
    }

    /// Takes what `dir`'s manifests say that it reads elsewhere.
    pub(super) fn gather_extended(&self, dir: &RepoPath, into: &mut Gathered) {
        let packages = &self.graph.packages;
        packages.files_of(dir).iter().for_each(|file| self.gather_file(file, true, into));
        for dir in packages.json_dirs_of(dir) {
            let entries = self.tree.dir(dir.bytes()).into_iter().flat_map(|dir| dir.entries());
            for entry in entries.filter(|entry| entry.name.ends_with(b".json")) {
                self.gather_file(&dir.join(entry.name), false, into);
            }
        }
    }

    /// Takes what `path` leads to, and counts its files. A directory is taken only with `matcher`,
    /// which is applied as if the directory were at `path`.
    pub(super) fn gather_unindexed(
        &self,
        path: &RepoPath,
        matcher: Option<&Matcher>,
        into: &mut Gathered,
    ) -> usize {
        let root = self.disk.root();
        into.has_left_tree = true;
        if !holds_no_sources(path.name()) {
            self.gather_old_targets(path, matcher, into);
        }
        // Any of these could be turned to another file that has not changed itself.
        let hops = links_on_the_way(root, path);
        let hops = hops.iter().filter_map(|hop| RepoPath::below(root, hop));
        let Ok(target) = path.on(root).canonicalize() else {
            into.paths.extend(hops);
            return 0;
        };
        let inside = RepoPath::below(root, &target);
        let (digest, count) = match matcher {
            Some(matcher) if target.is_dir() => {
                if !matcher.reaches(path.bytes()) || holds_no_sources(path.name()) {
                    return 0;
                }
                let is_hidden =
                    |path: &RepoPath| matches!(self.tree.lookup(path.bytes()), Lookup::Hidden);
                let visible = inside.as_ref().filter(|inside| !is_hidden(inside));
                self.file_hasher.folder(&target, &|below, is_dir| {
                    let seen_as = path.join(below);
                    (if is_dir {
                        matcher.reaches(seen_as.bytes())
                    } else {
                        matcher.matches(seen_as.bytes())
                    }) && !is_installed(below)
                        && !visible.is_some_and(|inside| is_hidden(&inside.join(below)))
                })
            }
            Some(matcher) if !matcher.matches(path.bytes()) => return 0,
            _ => {
                let Some(file) = self.file_hasher.file(&target) else { return 0 };
                let is_program = file.kind == crate::tree::Kind::Executable;
                let digest =
                    if is_program { self.script(&target, file.digest).digest } else { file.digest };
                (Hasher::new("file").number(file.kind as u64).digest(digest).finish(), 1)
            }
        };
        into.unindexed.push(Part::named(Kind::Unindexed, path.to_string(), digest));
        into.paths.extend(hops.chain(inside));
        count
    }
}

pub fn is_installed(path: &[u8]) -> bool {
    path::components(path).any(holds_no_sources)
}
