//! What a node reads, as one list. Its fingerprint is the digest of that list, and the files that
//! are watched while it runs are those of that list.

use std::path::{Path, PathBuf};

use crate::glob::Matcher;
use crate::graph::{Node, Packages, Reading};
use crate::path::RepoPath;
use crate::shell::PathRef;
use crate::tools;
use crate::tree::{Disk, Lookup, Tree};

pub enum Input<'a> {
    /// What `if_changed` matches, and the tool configuration beside it.
    Matches(Matcher<'a>),
    /// What the manifests of its directory say that it reads elsewhere, such as a base tsconfig.
    Extended,
    /// The matching files of this package and of all that lie upstream of it.
    Upstream(usize, Reading),
    /// The well-known files of its directory or of one above it.
    ToolConfig(RepoPath),
    /// A marker, or a word of the command. It counts if it is a file.
    File { path: RepoPath, even_ignored: bool },
    /// A script outside the project that the command runs, by the name that it has there.
    OutsideFile { name: &'a str, path: PathBuf },
    /// Its plugin's directory, where the tree holds it.
    PluginDir(RepoPath),
    /// Its variables and tools.
    Environment,
    /// Its plugin's directory, anywhere else.
    OutsidePlugin(&'a Path),
}

impl Input<'_> {
    /// Whether the tree says all of it, unless that leads to a link or to an ignored file.
    pub fn starts_in_tree(&self) -> bool {
        matches!(
            self,
            Self::Matches(_)
                | Self::Extended
                | Self::ToolConfig(_)
                | Self::File { .. }
                | Self::PluginDir(_)
        )
    }

    /// Itself, if many nodes share it. What it comes to is then worked out once for them all.
    pub fn shared(self) -> Option<Input<'static>> {
        match self {
            Self::Upstream(package, reading) => Some(Input::Upstream(package, reading)),
            Self::ToolConfig(dir) => Some(Input::ToolConfig(dir)),
            Self::Environment => Some(Input::Environment),
            _ => None,
        }
    }
}

/// The order is part of every key.
pub fn inputs_of<'a>(
    node: &'a Node,
    packages: &Packages,
    disk: &Disk,
    tree: &Tree,
) -> Vec<Input<'a>> {
    let mut inputs = Vec::with_capacity(16);
    if let Some(matcher) = node.matcher() {
        inputs.extend([Input::Matches(matcher), Input::Extended]);
        let upstream = node.spec.upstream(packages, &node.dir);
        inputs.extend(upstream.map(|(package, reading)| Input::Upstream(package, reading)));
        if node.hook().setup {
            add_well_known_files(node, tree, &mut inputs);
        } else {
            inputs.extend(node.dir.ancestors().map(Input::ToolConfig));
        }
    }
    add_named_files(node, &mut inputs);
    inputs.extend(node.spec.refs.paths.iter().filter_map(|path| named_afar(node, path, disk)));
    let plugin = node.hook().plugin_root.as_deref();
    let in_tree = plugin.and_then(|dir| RepoPath::below(disk.root(), dir)).filter(|dir| {
        dir.is_root()
            || matches!(tree.lookup(dir.bytes()), Lookup::Visible(entry) if entry.dir().is_some())
    });
    match in_tree {
        Some(dir) => inputs.extend([Input::PluginDir(dir), Input::Environment]),
        None => {
            inputs.extend([Input::Environment].into_iter().chain(plugin.map(Input::OutsidePlugin)))
        }
    }
    inputs
}

/// Tool configuration without what is installed beside it. That is a setup hook's own work, and as
/// an input it would make each install due again.
fn add_well_known_files(node: &Node, tree: &Tree, inputs: &mut Vec<Input>) {
    for dir in node.dir.ancestors() {
        let entries = tree.dir(dir.bytes()).into_iter().flat_map(|found| found.entries());
        let files = entries.filter(|entry| tools::is_well_known(entry.name));
        inputs.extend(
            files.map(|file| Input::File { path: dir.join(file.name), even_ignored: true }),
        );
    }
}

/// The markers and the files that the command names. An ignored file that is merely an argument is
/// left out, since it is more likely a report that the command writes.
fn add_named_files(node: &Node, inputs: &mut Vec<Input>) {
    let words = node.spec.refs.paths.iter().flat_map(|word| {
        let from_root = word.after_variable.then(|| RepoPath::root().resolve(&word.path));
        let paths = node.dir.resolve(&word.path).into_iter().chain(from_root.flatten());
        paths.map(|path| (path, word.is_run))
    });
    let markers = node.markers.iter().map(|marker| (marker.clone(), true));
    let outputs = node.outputs();
    let is_output = |path: &RepoPath| {
        let dir = path.parent().unwrap_or_default();
        let matches =
            |outputs: &Matcher| outputs.reaches(dir.bytes()) && outputs.matches(path.bytes());
        outputs.as_ref().is_some_and(matches) || node.report().as_ref() == Some(path)
    };
    for (path, even_ignored) in markers.chain(words) {
        if !path.is_root() && !is_output(&path) {
            inputs.push(Input::File { path, even_ignored });
        }
    }
}

/// What the command names by an absolute path, or by one that leaves the root. Outside the project
/// only what it runs counts, since an argument there is more likely a log or a socket.
fn named_afar<'a>(node: &Node, word: &'a PathRef, disk: &Disk) -> Option<Input<'a>> {
    let base = match word.variable.as_deref() {
        // han sets these itself, and knows their files.
        Some("CLAUDE_PROJECT_DIR" | "CLAUDE_PLUGIN_ROOT" | "PWD") => return None,
        Some(name) if word.is_run => disk.env.path(name)?,
        None if !word.after_variable && node.dir.resolve(&word.path).is_none() => Path::new(""),
        _ => return None,
    };
    let path = node.dir.on(disk.root()).join(base).join(&word.path);
    match RepoPath::below(disk.root(), &path) {
        Some(path) if node.outputs().is_some_and(|outputs| outputs.matches(path.bytes())) => None,
        Some(path) => Some(Input::File { path, even_ignored: word.is_run }),
        None => word.is_run.then_some(Input::OutsideFile { name: &word.path, path }),
    }
}
