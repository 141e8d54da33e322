//! Makes manifests from one tree. What nodes have in common is worked out once.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::implicit::{NESTED, is_implicit};
use super::input::{Input, inputs_of};
use super::manifest::{self, Kind, Part};
use super::needs::{Needs, Program, Python};
use super::observed::Caches;
use super::once::Once;
use super::parts::Fingerprint;
use super::selection::{Gathered, is_installed};
use crate::config::Observe;
use crate::digest::{Digest, Hasher};
use crate::glob::Globs;
use crate::graph::{Closure, Graph, Node, NodeId, Reading};
use crate::observe::{Coverage, Record};
use crate::path::RepoPath;
use crate::sorted::Sort;
use crate::tree::{self, Disk, FileHasher, Tree};

/// The implicit inputs of one directory, or what lies in and upstream of one package.
#[derive(Clone)]
pub(super) struct DirInputs {
    tree: Digest,
    unindexed: Vec<Part>,
    has_left_tree: bool,
    pub paths: Vec<RepoPath>,
}

impl From<Gathered> for DirInputs {
    fn from(gathered: Gathered) -> Self {
        let Gathered { tree, unindexed, has_left_tree, paths, .. } = gathered;
        Self { tree: tree.finish(), unindexed, has_left_tree, paths }
    }
}

/// What is taken of the files that a node's patterns match.
#[derive(Clone, Copy, PartialEq)]
enum Matches {
    Content,
    /// The content of those that it is not given in `${HAN_FILES}`.
    Unlisted,
    /// Their names alone. They stand for the lookups that a tool with a warm cache does not repeat.
    Names,
}

pub struct Fingerprinter<'a> {
    pub(super) graph: &'a Graph,
    pub disk: &'a Disk,
    pub tree: Tree,
    pub file_hasher: FileHasher<'a>,
    /// So which program a name stands for depends on the directory.
    pub(super) has_relative_search_path: bool,
    /// By the index of a hook's definition.
    pub(super) settings: Once<usize, Arc<[Part]>>,
    pub(super) needs: Once<usize, Arc<Needs>>,
    pub(super) tools: Once<String, Arc<Program>>,
    pub(super) pythons: Once<(RepoPath, Python), Arc<[Part]>>,
    plugins: Once<PathBuf, Digest>,
    dir_inputs: Once<RepoPath, Arc<DirInputs>>,
    /// The digests of the tree's files and of unindexed ones.
    upstream: Closure<(Digest, Option<Digest>)>,
    /// The same, with only the names of their matches.
    upstream_names: Closure<(Digest, Option<Digest>)>,
    pub(super) observed: Caches,
}

impl<'a> Fingerprinter<'a> {
    /// If `patient`, a later write to any unindexed file is sure to show in the file hasher's witness.
    pub fn new(graph: &'a Graph, disk: &'a Disk, tree: Tree, patient: bool) -> Self {
        let (settings, needs, tools, pythons, plugins, dir_inputs, upstream) = Default::default();
        let mut search = disk.env.search_path().as_bytes().split(|&byte| byte == b':');
        Self {
            has_relative_search_path: search.any(|dir| !dir.starts_with(b"/")),
            graph,
            disk,
            tree,
            file_hasher: FileHasher::new(disk, patient),
            settings,
            needs,
            tools,
            pythons,
            plugins,
            dir_inputs,
            upstream,
            upstream_names: Default::default(),
            observed: Caches::default(),
        }
    }

    /// What a handler's fingerprint is, and a check's where only `files` have been looked at.
    pub fn bare(&self, node: NodeId, files: &[RepoPath]) -> Fingerprint {
        let mut own = Gathered::new();
        files.iter().for_each(|file| self.gather_file(file, true, &mut own));
        self.complete(&self.graph[node], own)
    }

    pub fn fingerprint(&self, id: NodeId) -> Fingerprint {
        self.fingerprint_by(id, self.record(id))
    }

    /// The same, if this is what the node was seen to read.
    pub fn fingerprint_by(&self, id: NodeId, record: Option<Arc<Record>>) -> Fingerprint {
        self.observing(id, Matches::Content, record)
    }

    /// The digest of the declared inputs in full, whatever was observed.
    pub fn declared(&self, id: NodeId) -> Digest {
        self.gather(id, Matches::Content).digest()
    }

    fn record(&self, id: NodeId) -> Option<Arc<Record>> {
        let node = &self.graph[id];
        if node.observes() == Observe::Off { None } else { self.disk.observations.get(&node.id) }
    }

    fn observing(&self, id: NodeId, matches: Matches, record: Option<Arc<Record>>) -> Fingerprint {
        let node = &self.graph[id];
        match node.observes() {
            Observe::Off => self.gather(id, matches),
            Observe::Add => self.with_observed(node, self.gather(id, matches), None, record),
            Observe::Only => {
                let is_narrowed =
                    record.as_ref().and_then(|it| it.coverage()) == Some(Coverage::Only);
                let in_full = (!is_narrowed).then(|| self.declared(id));
                self.with_observed(node, self.gather(id, Matches::Names), in_full, record)
            }
        }
    }

    /// By index.
    pub fn fingerprint_all(&self) -> Vec<Fingerprint> {
        tree::map_in_parallel(self.graph.len(), |at| self.fingerprint(NodeId::new(at)))
    }

    /// The digest of all but the files that the node may be given in `${HAN_FILES}`: what each of
    /// those is judged by.
    pub fn shared(&self, id: NodeId) -> Digest {
        let takes_files = self.graph[id].spec.listing.is_some();
        let matches = if takes_files { Matches::Unlisted } else { Matches::Content };
        self.observing(id, matches, self.record(id)).digest()
    }

    /// Whether a fingerprint that was made from a like tree, with the same graph, is still this
    /// node's. Only what no tree holds is looked at again.
    pub fn confirms(&self, id: NodeId, earlier: &Fingerprint) -> bool {
        let Some(inputs) = &earlier.beyond_tree else { return false };
        let mut own = Gathered::new();
        inputs.iter().for_each(|input| self.gather_input(id, input, Matches::Content, &mut own));
        let is_gathered =
            |part: &&Part| !matches!(part.kind, Kind::Command | Kind::Platform | Kind::Tree);
        earlier.parts().iter().filter(is_gathered).eq(&own.unindexed)
    }

    fn gather(&self, id: NodeId, matches: Matches) -> Fingerprint {
        let (node, mut own) = (&self.graph[id], Gathered::new());
        let mut beyond_tree = (matches == Matches::Content).then(Vec::new);
        for input in inputs_of(node, &self.graph.packages, self.disk, &self.tree) {
            self.gather_input(id, &input, matches, &mut own);
            if std::mem::take(&mut own.has_left_tree) {
                beyond_tree = beyond_tree.zip(input.shared()).map(|(mut inputs, input)| {
                    inputs.push(input);
                    inputs
                });
            }
        }
        let mut fingerprint = self.complete(node, own);
        fingerprint.beyond_tree = beyond_tree;
        fingerprint
    }

    fn gather_input(&self, id: NodeId, input: &Input, matches: Matches, own: &mut Gathered) {
        let node = &self.graph[id];
        own.has_left_tree |= !input.starts_in_tree();
        match input {
            Input::Matches(matcher) if matches == Matches::Unlisted => {
                self.gather_unlisted(id, matcher, own)
            }
            Input::Matches(matcher) if matches == Matches::Names => self.gather_names(matcher, own),
            Input::Matches(matcher) => self.gather_matches(matcher, own),
            Input::Extended => self.gather_extended(&node.dir, own),
            &Input::Upstream(package, reading) => {
                self.gather_upstream(node, (package, reading), matches, own)
            }
            Input::ToolConfig(dir) => {
                let dir_inputs = self.dir_inputs(dir);
                own.tree.digest(dir_inputs.tree);
                own.has_left_tree |= dir_inputs.has_left_tree;
                own.unindexed.extend_from_slice(&dir_inputs.unindexed);
            }
            Input::File { path, even_ignored } => self.gather_file(path, *even_ignored, own),
            Input::OutsideFile { name, path } => {
                let real = (!self.disk.old.is_empty()).then(|| path.canonicalize().ok()).flatten();
                let content = self.file_hasher.file(real.as_ref().unwrap_or(path));
                own.unindexed
                    .extend(content.map(|file| Part::named(Kind::Unindexed, *name, file.digest)));
            }
            Input::PluginDir(dir) => {
                // A plugin's files are no matches of the hook's own patterns.
                let matched = own.matched;
                self.gather_matches(&Globs::everything().at(dir).except(node.outputs()), own);
                own.matched = matched;
            }
            Input::Environment => self.gather_environment(node, own),
            &Input::OutsidePlugin(root) => {
                let hash = || self.file_hasher.folder(root, &|below, _| !is_installed(below)).0;
                own.unindexed
                    .push(Part::new(Kind::Plugin, self.plugins.get(&root.to_owned(), hash)));
            }
        }
    }

    fn complete(&self, node: &Node, mut own: Gathered) -> Fingerprint {
        let mut place = Hasher::new("place");
        place.bytes(node.dir.bytes()).bytes(std::env::consts::OS).bytes(std::env::consts::ARCH);
        own.unindexed.extend([
            Part::new(Kind::Command, node.spec.definition),
            Part::new(Kind::Platform, place.finish()),
            Part::new(Kind::Tree, own.tree.finish()),
        ]);
        Fingerprint::new(own.unindexed, own.matched, own.paths)
    }

    pub(super) fn dir_inputs(&self, dir: &RepoPath) -> Arc<DirInputs> {
        self.dir_inputs.get(dir, || {
            let mut gathered = Gathered::new();
            self.gather_implicit(dir, &mut gathered);
            if dir.is_root() {
                self.gather_above_root(&mut gathered);
            }
            Arc::new(gathered.into())
        })
    }

    /// Tools look for their configuration past han's root, up to the top of the work tree.
    fn gather_above_root(&self, into: &mut Gathered) {
        let Some(git) = &self.disk.dirs.git else { return };
        into.has_left_tree = true;
        let above =
            self.disk.root().ancestors().skip(1).take_while(|dir| dir.starts_with(&git.top));
        for (steps, dir) in above.enumerate() {
            let names =
                std::fs::read_dir(dir).into_iter().flatten().flatten().map(|e| e.file_name());
            let old = self.disk.old.within(dir).filter(|(file, _)| file.parent() == Some(dir));
            let names = names.chain(old.filter_map(|(file, _)| Some(file.file_name()?.to_owned())));
            let mut names: Vec<_> =
                names.filter(|name| is_implicit(name.as_bytes())).map(PathBuf::from).collect();
            names.order_by(Ord::cmp);
            names.dedup();
            names.extend(NESTED.iter().map(|(outer, name)| Path::new(outer).join(name)));
            for name in names {
                if let Some(file) = self.file_hasher.file(&dir.join(&name)) {
                    let shown = format!("{}{}", "../".repeat(steps + 1), name.display());
                    into.unindexed.push(Part::named(Kind::Unindexed, shown, file.digest));
                }
            }
        }
    }

    fn gather_upstream(
        &self,
        node: &Node,
        (start, reading): (usize, Reading),
        matches: Matches,
        into: &mut Gathered,
    ) {
        let (packages, spec) = (&self.graph.packages, &*node.spec);
        let join = |values: &[(Digest, Option<Digest>)]| {
            let (mut tree, mut unindexed) = (Hasher::new("upstream"), None);
            for (in_tree, outside) in values {
                tree.digest(*in_tree);
                outside.inspect(|&digest| {
                    _ = unindexed.get_or_insert_with(|| Hasher::new("loose")).digest(digest)
                });
            }
            (tree.finish(), unindexed.map(|unindexed| unindexed.finish()))
        };
        let of = |package| {
            let Some(matcher) = spec.matcher_in(packages, package, reading) else {
                return Default::default();
            };
            let (dir, mut files) = (&packages.dirs()[package], Gathered::new());
            match matches {
                Matches::Names => self.gather_names(&matcher, &mut files),
                Matches::Content | Matches::Unlisted => self.gather_matches(&matcher, &mut files),
            }
            self.gather_implicit(dir, &mut files);
            self.gather_extended(dir, &mut files);
            let unindexed = (!files.unindexed.is_empty())
                .then(|| manifest::hash(&files.unindexed, |_| true).finish());
            (files.tree.finish(), unindexed)
        };
        let closure = if matches == Matches::Names { &self.upstream_names } else { &self.upstream };
        let (tree, unindexed) = closure.fold((packages, spec), (start, reading), of, join);
        into.tree.digest(tree);
        let name =
            || format!("an ignored or linked file in or upstream of {}", packages.dirs()[start]);
        into.unindexed.extend(unindexed.map(|digest| Part::named(Kind::Unindexed, name(), digest)));
    }
}
