//! Which directories a directory uses, as its manifests tell. Nothing here touches the disk.

mod cargo;
mod go;
mod links;
pub mod manifest;
mod npm;
mod python;
#[cfg(test)]
mod tests;
mod tsconfig;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};

pub use self::links::Links;
use self::links::{Firmness, note};
pub use self::manifest::Manifest;
use crate::path::RepoPath;
use crate::sorted::Gather;

/// Patterns for the names of the files that [`parse`] reads.
pub const MANIFEST_NAMES: &[&str] = &[
    "package.json",
    "package.yaml",
    "package.json5",
    "pnpm-workspace.yaml",
    ".npmrc",
    "lerna.json",
    "tsconfig*.json",
    "jsconfig.json",
    "Cargo.toml",
    "config.toml",
    "go.mod",
    "go.work",
    "pyproject.toml",
    "hatch.toml",
];

/// Raised whenever the same manifests come to give other links, so that none remembered is used.
pub const VERSION: u64 = 2;

const MAX_SIZE: usize = 16 << 20;

/// Every manifest of the tree, or why it could not be read.
pub type Manifests = BTreeMap<RepoPath, Result<Manifest, String>>;

/// Reads a manifest. A file with none of the [`MANIFEST_NAMES`] is one of [`extended_files`].
pub fn parse(path: &RepoPath, bytes: &[u8]) -> Result<Manifest, String> {
    if path.name() == b"config.toml" && !cargo::is_config(path) {
        return Ok(Manifest::default());
    }
    if bytes.len() > MAX_SIZE {
        return Err(format!("it is larger than {} MiB", MAX_SIZE >> 20));
    }
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    let manifest = match path.name() {
        b"package.json" | b"package.json5" => manifest::json(text).map(|json| npm::package(&json)),
        // Haskell has a file of this name too, in a dialect of its own.
        b"package.yaml" => Ok(npm::package(&manifest::yaml(text).unwrap_or_default())),
        b".npmrc" => Ok(npm::npmrc(text)),
        b"pnpm-workspace.yaml" => npm::pnpm_workspace(text),
        b"lerna.json" => npm::lerna(text),
        b"Cargo.toml" | b"config.toml" => cargo::parse(text),
        b"go.mod" => go::parse(text, false),
        b"go.work" => go::parse(text, true),
        b"pyproject.toml" => python::parse(text),
        b"hatch.toml" => python::hatch(text),
        _ => tsconfig::parse(text),
    }?;
    manifest.members.as_deref().map(|members| workspace::globs(members, "x")).transpose()?;
    Ok(manifest)
}

pub fn resolve(manifests: &Manifests) -> Links {
    let mut links = Links::default();
    let packages = npm::link(manifests, &mut links);
    tsconfig::link(manifests, &packages, &mut links);
    cargo::link(manifests, &mut links);
    go::link(manifests, &mut links);
    python::link(manifests, &mut links);
    for (path, manifest) in manifests {
        if let Err(cause) = manifest {
            links.warnings.push(format!(
                "cannot read {path}, so its directory is taken to use every package of its kind: \
                 {cause}"
            ));
        }
    }
    links.tidied()
}

/// The files that these manifests extend and that are not among them. They can have any name, so
/// the caller reads those that exist, adds them, and asks again.
pub fn extended_files(manifests: &Manifests) -> BTreeSet<RepoPath> {
    tsconfig::unread(manifests, &npm::packages(manifests, &mut Links::default()))
}

/// For each package of a JavaScript workspace, the directory of that workspace.
pub fn npm_workspaces(manifests: &Manifests) -> BTreeMap<RepoPath, RepoPath> {
    let all = npm::packages(manifests, &mut Links::default());
    let declared = all.workspaces.iter().filter(|workspace| workspace.manifest.is_some());
    declared
        .flat_map(|workspace| {
            workspace.members.iter().map(|dir| (dir.clone(), workspace.dir.clone()))
        })
        .gather()
}

/// Where a manifest's path leads. Those written on Windows have backslashes.
fn follow(base: &RepoPath, written: &str) -> Option<RepoPath> {
    base.resolve(written.replace('\\', "/"))
}

fn dir_of(file: &RepoPath) -> RepoPath {
    file.parent().unwrap_or_default()
}

/// The entries at or below `dir`.
fn below<'a, T>(
    map: &'a BTreeMap<RepoPath, T>,
    dir: &RepoPath,
) -> impl Iterator<Item = (&'a RepoPath, &'a T)> + use<'a, T> {
    let prefix = if dir.is_root() { vec![] } else { [dir.bytes(), b"/"].concat() };
    let itself = map.get_key_value(dir).filter(|_| !dir.is_root());
    let rest = map.range(RepoPath::normalised(&prefix)..);
    itself.into_iter().chain(rest.take_while(move |(path, _)| path.bytes().starts_with(&prefix)))
}
