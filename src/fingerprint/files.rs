//! What `${HAN_FILES}` stands for in one node.

use super::implicit::is_implicit;
use super::{Fingerprinter, Gathered};
use crate::digest::{Digest, Hasher};
use crate::glob::Matcher;
use crate::graph::NodeId;
use crate::path::{self, RepoPath};
use crate::sorted::Gather;
use crate::tree::{Kind, Lookup};

pub struct FileList {
    pub digest: Digest,
    pub count: usize,
    /// `None` is every file, which is listed only if the node must run.
    narrowed: Option<Vec<RepoPath>>,
}

impl FileList {
    pub fn of(files: Vec<RepoPath>) -> Self {
        let mut hasher = Hasher::new("list");
        files.iter().for_each(|file| _ = hasher.bytes(file.bytes()));
        Self { digest: hasher.finish(), count: files.len(), narrowed: Some(files) }
    }

    pub fn narrowed(&self) -> Option<&[RepoPath]> {
        self.narrowed.as_deref()
    }
}

impl Fingerprinter<'_> {
    /// `None` if the command takes no files. With `only`, which is sorted, no other file is listed.
    pub fn file_list(&self, id: NodeId, only: Option<&[RepoPath]>) -> Option<FileList> {
        let (node, matcher) = (&self.graph[id], self.graph[id].lister()?);
        if let Some(only) = only {
            let stems = matcher.stems();
            let near = stems.iter().flat_map(|stem| path::within(only, stem, |path| path));
            let mut files: Vec<_> =
                near.filter(|file| self.lists(id, &matcher, file)).cloned().collect();
            files.sort_unstable();
            files.dedup();
            return Some(FileList::of(files));
        }
        let (mut question, mut basis) = (Hasher::new("list"), Hasher::new("matches"));
        question.bytes(&*node.id);
        let matches = self.matches(&matcher);
        matcher.identify(basis.digest(matches.digest));
        self.graph.identify_listing(id, &matcher, &mut basis);
        for file in matches.incomplete.iter().chain(self.tree.ignored_literals(&matcher)) {
            basis.bytes(file.bytes()).number(self.lists(id, &matcher, file).into());
        }
        let (digest, count) = self.disk.memo.answer(&question, &basis, || {
            let list = FileList::of(self.every_file(id, &matcher));
            (list.digest, list.count)
        });
        let digest = node.hook().all_files.as_ref().map_or(digest, Digest::of);
        Some(FileList { digest, count, narrowed: None })
    }

    /// The scripts that run the node on its files.
    pub fn scripts(&self, id: NodeId, list: Option<&FileList>) -> Vec<Vec<u8>> {
        let node = &self.graph[id];
        let files = match (list.map(FileList::narrowed), &node.hook().all_files, node.lister()) {
            (Some(Some(files)), ..) => files.to_vec(),
            (Some(None), None, Some(matcher)) => self.every_file(id, &matcher),
            (_, text, _) => {
                return vec![
                    node.spec.template.with_text(text.as_deref().unwrap_or("").as_bytes()),
                ];
            }
        };
        node.spec.template.with_files(files.iter().map(|file| file.relative_to(&node.dir)))
    }

    /// The files of a list, one by one.
    pub fn listed(&self, id: NodeId, list: &FileList) -> Vec<RepoPath> {
        match (list.narrowed(), self.graph[id].lister()) {
            (None, Some(matcher)) => self.every_file(id, &matcher),
            (files, _) => files.unwrap_or_default().to_vec(),
        }
    }

    fn every_file(&self, id: NodeId, matcher: &Matcher) -> Vec<RepoPath> {
        let mut files: Vec<_> = self.tree.ignored_literals(matcher).cloned().collect();
        self.tree.walk(matcher, &mut |path, _| files.push(RepoPath::normalised(path)));
        files.retain(|file| self.lists(id, matcher, file));
        files.sort_unstable();
        files.dedup();
        files
    }

    /// Whether `file` exists, matches, and is the node's own.
    pub(super) fn lists(&self, id: NodeId, matcher: &Matcher, file: &RepoPath) -> bool {
        let root = self.disk.root();
        let exists = || match self.tree.lookup(file.bytes()) {
            Lookup::Visible(entry) if entry.kind() != Kind::Link => entry.dir().is_none(),
            // A writer would replace the link with a copy, or rewrite a file outside the project.
            _ if self.graph[id].is_declared_writer() && file.on(root).is_symlink() => false,
            // Tools refuse links, or write through them. A target in the project has its own turn.
            Lookup::Visible(_) => file.on(root).canonicalize().is_ok_and(|target| {
                let inside = RepoPath::below(root, &target);
                target.is_file()
                    && inside.is_none_or(|target| self.tree.content(target.bytes()).is_none())
            }),
            Lookup::Hidden => {
                matcher.literals().any(|named| named == file) && file.on(root).is_file()
            }
            Lookup::Absent | Lookup::BehindLink => false,
        };
        matcher.matches(file.bytes()) && self.is_for(id, matcher, file) && exists()
    }

    /// Whether a file that the node matches is one to hand to it.
    fn is_for(&self, id: NodeId, matcher: &Matcher, file: &RepoPath) -> bool {
        let (graph, home) = (self.graph, &self.graph[id].dir);
        if graph.is_off_limits(id, file) {
            return false;
        }
        if !home.contains(file) {
            if !has_own_patterns(matcher, home) {
                return true;
            }
            // Beside patterns of its own, a file elsewhere is configuration, unless it is of their
            // kind and was not singled out.
            let is_named = is_implicit(file.name()) || matcher.literals().any(|it| it == file);
            if is_named || !matcher.has_kind_of(file.name()) {
                return false;
            }
        }
        !graph.has_nearer(id, file)
    }

    /// Stands for all that decides which of its matches the node is given, and how.
    pub fn listing(&self, id: NodeId) -> Option<u64> {
        let (node, mut hasher) = (&self.graph[id], Hasher::new("listing"));
        self.graph.identify_listing(id, &node.lister()?, &mut hasher);
        Some(hasher.bytes(node.hook().all_files.as_deref().unwrap_or_default()).quick())
    }

    /// Takes what the node matches and judges its files by: what lies outside its directory beside
    /// patterns of its own, and the tool configuration between its directory and those files.
    pub(super) fn gather_unlisted(&self, id: NodeId, matcher: &Matcher, into: &mut Gathered) {
        let home = &self.graph[id].dir;
        let is_given_others = !has_own_patterns(matcher, home);
        let is_context =
            |file: &[u8]| !is_given_others && path::strip(home.bytes(), file).is_none();
        let mut holders = Vec::<RepoPath>::new();
        let mut context: Vec<_> = self
            .tree
            .ignored_literals(matcher)
            .filter(|file| is_context(file.bytes()))
            .cloned()
            .collect();
        self.tree.walk(matcher, &mut |file, entry| {
            let dir = &file[..file.len().saturating_sub(entry.name.len() + 1)];
            if is_context(file) {
                into.tree.bytes(file).number(entry.kind() as u64).digest(entry.digest());
                context.extend((!entry.is_complete()).then(|| RepoPath::normalised(file)));
            } else if holders.last().is_none_or(|last| last.bytes() != dir)
                && self.is_for(id, matcher, &RepoPath::normalised(file))
            {
                holders.push(RepoPath::normalised(dir));
            }
        });
        for file in &context {
            self.gather_unindexed(file, Some(matcher), into);
        }
        let stems = matcher.stems();
        let around = holders.iter().flat_map(RepoPath::ancestors);
        let around = around.filter(|dir| stems.iter().any(|stem| stem.contains(dir)));
        for dir in around.gather::<std::collections::BTreeSet<_>>() {
            self.hash_configuration(&dir, matcher, &mut into.tree);
        }
    }
}

/// Whether it has patterns in `home`, and none that takes in `home` from above.
fn has_own_patterns(matcher: &Matcher, home: &RepoPath) -> bool {
    matcher.stems().iter().any(|stem| home.contains(stem))
}
