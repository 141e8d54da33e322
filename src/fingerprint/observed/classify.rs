//! Decides, path by path, what of a trace is an input. docs/observing.md has the rules as a table.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use foldhash::{HashMap, HashSet};

use super::listing::{is_cache, is_listed};
use crate::digest::Hasher;
use crate::glob::Matcher;
use crate::observe::{Class, OutsidePaths, Read, Surroundings};
use crate::path::{RepoPath, as_path};
use crate::process::trace::{Found, Touch};
use crate::project_dirs::WorkTree;
use crate::sorted::Gather;
use crate::stamp::Stamp;
use crate::tools;
use crate::tools::{holds_packages, python};
use crate::tree::{Disk, Lookup, Tree};

/// How many of a tool's own files are remembered. Any others count as inputs once they are only read.
const MAX_OWN_STATE: usize = 2048;

/// The node whose trace it is.
pub struct Subject<'a> {
    pub disk: &'a Disk,
    /// The tree as it was before the command, and as it is now at [`Touches::paths_to_scan`].
    pub before: &'a Tree,
    pub after: &'a Tree,
    pub outputs: Option<&'a Matcher<'a>>,
    /// What its key covers in any case.
    pub keyed: &'a Keyed<'a>,
    /// The report that the command writes, which is no input.
    pub report: Option<&'a RepoPath>,
    /// Its tools open every file that bears on their verdict.
    pub opens_inputs: bool,
    /// [`Observation::own_state`] of its last run.
    pub own_state: &'a [u64],
}

/// What a key has apart from a path set, so that the set can do without it.
pub struct Keyed<'a> {
    /// The node's matches, unless they are narrowed.
    pub matches: Option<Matcher<'a>>,
    /// The outputs of all that it depends on, by each of their stems.
    pub built: HashMap<RepoPath, Vec<Matcher<'a>>>,
}

impl Keyed<'_> {
    fn covers(&self, path: &RepoPath, tree: &Tree) -> bool {
        let is_match = self.matches.as_ref().is_some_and(|matcher| matcher.matches(path.bytes()));
        let mut builders = path.ancestors().filter_map(|stem| self.built.get(&stem)).flatten();
        is_match && tree.content(path.bytes()).is_some()
            || !self.built.is_empty() && builders.any(|outputs| outputs.matches(path.bytes()))
    }
}

#[derive(Default)]
pub struct Observation {
    pub reads: BTreeSet<Read>,
    pub outside: OutsidePaths,
    /// An outside file on which the verdict rests, and of which other machines know nothing.
    pub foreign_file: Option<PathBuf>,
    /// A file that it opened in another checkout of the repository.
    pub other_checkout: Option<PathBuf>,
    /// It read git's `HEAD` or index, and so perhaps content that no path shows.
    pub reads_history: bool,
    /// Stands for the ignored and outside files that the command keeps for itself, as it left them.
    pub own_state: Vec<u64>,
    /// Inputs that are not what the command saw: it changed them, or a name came or went.
    pub changed: Vec<RepoPath>,
    /// The inputs that it only read.
    witnesses: Vec<Touch>,
}

impl Observation {
    /// The inputs that have been written since the command first touched them. Ask after their
    /// content has been hashed: then no answer means that the hash is of what the command saw.
    pub fn disturbed(&self) -> impl Iterator<Item = &Touch> {
        self.witnesses.iter().filter(|touch| !touch.is_unchanged())
    }
}

/// A trace's touches, one for each path.
pub struct Touches(BTreeMap<BString, Touch>);

impl Touches {
    pub fn new(all: Vec<Touch>) -> Self {
        let mut merged = BTreeMap::<BString, Touch>::new();
        for later in all {
            let Some(first) = merged.get_mut(&later.path) else {
                merged.insert(later.path.clone(), later);
                continue;
            };
            first.is_looked_at |= later.is_looked_at && !first.may_be_written;
            first.is_opened |= later.is_opened && !first.may_be_written;
            first.is_run |= later.is_run;
            first.is_listed |= later.is_listed;
            first.may_be_written |= later.may_be_written;
            first.has_new_status |= later.has_new_status;
            first.names = first.names.take().or(later.names);
        }
        Self(merged)
    }

    /// What a scan must look at before [`Self::classify`].
    pub fn paths_to_scan(&self, root: &Path) -> Vec<Read> {
        let inside = self.0.values().filter_map(|touch| {
            Some(Read { path: RepoPath::below(root, touch.path())?, is_listing: touch.is_listed })
        });
        inside.collect()
    }

    pub fn may_have_written(&self, path: &Path) -> bool {
        let touch = self.0.get(path.as_os_str().as_encoded_bytes().as_bstr());
        touch.is_some_and(|touch| touch.may_be_written)
    }

    pub fn classify(&self, subject: &Subject) -> Observation {
        let root = subject.disk.root();
        let programs = self.0.values().filter(|touch| touch.is_run).map(Touch::path);
        let written = self.0.values().filter(|touch| touch.may_be_written);
        let mut sorter = Sorter {
            subject,
            touches: &self.0,
            surroundings: Surroundings::new(root, &subject.disk.env, programs),
            written_in: written.flat_map(|touch| touch.path().ancestors().skip(1)).collect(),
            known_state: subject.own_state.iter().copied().collect(),
            dirs: HashMap::default(),
            own_dirs: BTreeSet::new(),
            found: Observation::default(),
        };
        self.0.values().for_each(|touch| sorter.sort(touch));
        let Sorter { mut found, own_dirs, .. } = sorter;
        found.own_state.splice(..0, own_dirs);
        found.own_state.truncate(MAX_OWN_STATE);
        found
    }
}

/// What a directory makes of all that lies below it.
#[derive(Clone, Copy, PartialEq)]
enum Zone<'a> {
    Plain,
    /// The command made it.
    Made,
    /// A virtual environment under any name.
    Installed,
    /// This directory has a `CACHEDIR.TAG`.
    Tagged(&'a Path),
    OtherCheckout,
}

struct Sorter<'a> {
    subject: &'a Subject<'a>,
    touches: &'a BTreeMap<BString, Touch>,
    surroundings: Surroundings<'a>,
    /// The directories in or below which the command may have written.
    written_in: HashSet<&'a Path>,
    known_state: HashSet<u64>,
    dirs: HashMap<&'a Path, Zone<'a>>,
    /// The tagged directories that are the tool's own.
    own_dirs: BTreeSet<u64>,
    found: Observation,
}

impl<'a> Sorter<'a> {
    fn sort(&mut self, touch: &'a Touch) {
        let dirs = &self.subject.disk.dirs;
        let path = touch.path();
        let inside = RepoPath::below(&dirs.root, path);
        let in_git_dir = dirs.git.as_ref().is_some_and(|git| path.starts_with(&git.common_dir));
        let names = || inside.iter().flat_map(RepoPath::components);
        if in_git_dir || names().any(|name| name == b".git") {
            let is_history = path.ends_with("HEAD") || path.ends_with("index");
            self.found.reads_history |= is_history && touch.is_opened;
            return;
        }
        match inside {
            Some(path) => self.sort_inside(touch, path),
            None => self.sort_outside(touch),
        }
    }

    fn sort_inside(&mut self, touch: &'a Touch, path: RepoPath) {
        let Subject { after, before, outputs, report, .. } = *self.subject;
        let is_output = |outputs: &Matcher| {
            outputs.matches(path.bytes())
                || touch.found == Found::Nothing && outputs.stems().contains(&path)
        };
        if outputs.is_some_and(is_output) || report == Some(&path) {
            return;
        }
        let is_source = touch.is_opened
            && before.content(path.bytes()).is_some()
            && before.content(path.bytes()) == after.content(path.bytes());
        // A project may keep its own files under a name that some tool uses for its cache.
        if path.components().any(is_cache) && !is_source {
            return;
        }
        if touch.found == Found::File && self.subject.keyed.covers(&path, after) {
            return;
        }
        let is_committed = after.content(path.bytes()).is_some();
        let is_installed = path.components().any(holds_packages);
        if is_installed && !is_committed {
            return;
        }
        if matches!(after.lookup(path.bytes()), Lookup::Hidden) {
            let is_passed_by = self.subject.opens_inputs
                && touch.found == Found::File
                && !touch.is_opened
                && !touch.is_run;
            if !self.is_left_out(touch) && !is_passed_by {
                // A tool's own directory has other names after each run.
                let is_listing = touch.is_listed && !self.written_in.contains(touch.path());
                self.add(touch, path, is_listing);
            }
            return;
        }
        if touch.may_be_written && !touch.is_unchanged() {
            // What it made or emptied without a look is its product. But what it found missing it
            // may read next time, and only that run can tell.
            let was_missed = touch.found == Found::Nothing && touch.is_looked_at;
            let is_product = !touch.is_opened && !was_missed;
            let was_ignored = matches!(before.lookup(path.bytes()), Lookup::Hidden);
            if is_product
                || was_ignored
                || touch.found == Found::Nothing && !is_committed
                || self.is_in_made_dir(touch)
            {
                return;
            }
            if before.content(path.bytes()) != after.content(path.bytes()) {
                self.found.changed.push(path.clone());
            }
            self.found.reads.insert(Read { path, is_listing: false });
        } else if touch.is_looked_at && !self.is_in_made_dir(touch) {
            self.add(touch, path, touch.is_listed);
        }
    }

    fn add(&mut self, touch: &Touch, path: RepoPath, is_listing: bool) {
        if is_listing {
            self.compare_names(touch, &path);
        } else if path.is_root() {
            return;
        }
        self.found.witnesses.push(touch.clone());
        self.found.reads.insert(Read { path, is_listing });
    }

    /// Notes the names that have come or gone since the command listed `dir`.
    fn compare_names(&mut self, touch: &Touch, dir: &RepoPath) {
        let Subject { after, before, outputs, .. } = *self.subject;
        let then: BTreeSet<&[u8]> =
            touch.names.iter().flatten().map(|name| name.as_bytes()).gather();
        let Some(now) = after.dir(dir.bytes()) else {
            // An ignored directory in which the command wrote nothing.
            if Stamp::of(touch.path()) != touch.stamp {
                self.found.changed.push(dir.clone());
            }
            return;
        };
        let came = now.entries().filter(|entry| !then.contains(entry.name));
        let old = before.dir(dir.bytes()).into_iter().flat_map(|old| old.entries());
        let gone = old.filter(|entry| then.contains(entry.name) && now.get(entry.name).is_none());
        for entry in came.chain(gone).filter(|entry| is_listed(dir, entry, outputs)) {
            let path = dir.join(entry.name);
            if self.subject.report != Some(&path) {
                self.found.changed.push(path);
            }
        }
    }

    fn sort_outside(&mut self, touch: &'a Touch) {
        let mut class = self.surroundings.class(touch);
        // Tools search for their configuration upwards, which from a nested work tree leads into the
        // checkout around it.
        let root = self.subject.disk.root();
        let is_above = touch.path().parent().is_some_and(|dir| root.starts_with(dir));
        let name = touch.path.rsplit_str("/").next().unwrap_or_default();
        let is_setting = is_above && (tools::is_well_known(name) || name.starts_with(b"."));
        if class == Class::Foreign && is_setting {
            class = Class::Local;
        }
        let is_left_out = match class {
            Class::Summarised => true,
            Class::Local => self.is_own_state(touch) || self.is_in_made_dir(touch),
            Class::Foreign => self.is_left_out(touch),
        };
        if is_left_out || touch.is_listed && self.written_in.contains(touch.path()) {
            return;
        }
        if class == Class::Foreign && self.found.foreign_file.is_none() {
            self.found.foreign_file = Some(touch.path().into());
        }
        self.found.witnesses.push(touch.clone());
        self.found.outside.0.insert((touch.path.clone(), touch.is_listed));
    }

    /// Whether a path that git does not show is no input.
    fn is_left_out(&mut self, touch: &'a Touch) -> bool {
        let path = touch.path();
        let dir =
            if touch.found == Found::Directory { path } else { path.parent().unwrap_or(path) };
        let is_opened_file = touch.is_opened && touch.found == Found::File;
        match self.zone(dir) {
            Zone::Made | Zone::Installed => true,
            Zone::OtherCheckout => {
                if is_opened_file {
                    self.found.other_checkout.get_or_insert_with(|| path.into());
                }
                true
            }
            Zone::Tagged(top) => {
                // Another hook's build directory may hold the very program that is tested.
                let id = state_id(top, Stamp::ABSENT);
                let is_own = self.written_in.contains(top) || self.known_state.contains(&id);
                if is_own {
                    self.own_dirs.insert(id);
                }
                is_own || !is_opened_file
            }
            Zone::Plain => self.is_own_state(touch),
        }
    }

    /// Whether the command writes this file, or wrote it in an earlier run and nobody has since.
    fn is_own_state(&mut self, touch: &Touch) -> bool {
        let id = if touch.may_be_written && !touch.is_unchanged() {
            let stat = rustix::fs::lstat(touch.path()).ok();
            stat.map(|stat| state_id(touch.path(), Stamp::new(&stat)))
        } else if self.known_state.contains(&state_id(touch.path(), touch.stamp)) {
            Some(state_id(touch.path(), touch.stamp))
        } else {
            return !touch.is_looked_at;
        };
        self.found.own_state.extend(id);
        true
    }

    fn is_in_made_dir(&self, touch: &Touch) -> bool {
        let mut dirs = touch.path.rfind_iter("/").map(|slash| as_path(&touch.path[..slash]));
        dirs.any(|dir| self.is_made(dir))
    }

    fn is_made(&self, dir: &Path) -> bool {
        let touch = self.touches.get(dir.as_os_str().as_encoded_bytes().as_bstr());
        touch.is_some_and(|touch| touch.found == Found::Nothing && touch.may_be_written)
    }

    fn zone(&mut self, dir: &'a Path) -> Zone<'a> {
        if let Some(&zone) = self.dirs.get(dir) {
            return zone;
        }
        let dirs = &self.subject.disk.dirs;
        let is_other_checkout = || {
            let pair = dirs.git.as_ref().zip(WorkTree::at(dir));
            pair.is_some_and(|(ours, other)| {
                other.common_dir == ours.common_dir && other.top != ours.top
            })
        };
        let above = match dir.parent() {
            // The main checkout may lie around this one.
            _ if dirs.git.as_ref().is_some_and(|git| git.top == dir) || dir == dirs.root => None,
            Some(parent) => Some(self.zone(parent)),
            None => Some(Zone::Plain),
        };
        let zone = match above {
            None => Zone::Plain,
            Some(Zone::Plain | Zone::OtherCheckout) if self.is_made(dir) => Zone::Made,
            Some(Zone::Plain | Zone::OtherCheckout) if python::is_environment(dir) => {
                Zone::Installed
            }
            Some(Zone::Plain) if is_other_checkout() => Zone::OtherCheckout,
            Some(Zone::Plain)
                if !dirs.root.starts_with(dir) && dir.join("CACHEDIR.TAG").exists() =>
            {
                Zone::Tagged(dir)
            }
            Some(zone) => zone,
        };
        self.dirs.insert(dir, zone);
        zone
    }
}

fn state_id(path: &Path, stamp: Stamp) -> u64 {
    Hasher::new("own state")
        .bytes(path.as_os_str().as_encoded_bytes())
        .number(stamp.number())
        .quick()
}
