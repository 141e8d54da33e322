//! TypeScript's project references, `extends`, and the settings that reach sources elsewhere.
//!
//! An extended file is an input by itself. Its directory is not upstream: that is often the root,
//! which would make every file an input of every package.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::manifest::{self, Manifest, Sources, Use, entries, items, string, strings};
use super::workspace::Ecosystem;
use super::{Firmness, Links, Manifests, below, dir_of, follow, note};
use crate::path::RepoPath;
use crate::sorted::Gather;

pub fn parse(text: &str) -> Result<Manifest, String> {
    let json = manifest::json(text)?;
    let options = &json["compilerOptions"];
    // `null` takes back what is inherited.
    let list = |table: &Value, key: &str| Some(strings(table.get(key)?).collect());
    let targets = |paths| entries(paths).flat_map(|(_, targets)| strings(targets)).collect();
    let references = items(&json["references"]).iter().filter_map(|entry| string(&entry["path"]));
    Ok(Manifest {
        uses: references.map(Use::Path).collect(),
        extends: strings(&json["extends"]).collect(),
        typescript: Sources {
            base_url: list(options, "baseUrl"),
            paths: options.get("paths").map(targets),
            type_roots: list(options, "typeRoots"),
            root_dirs: list(options, "rootDirs"),
            include: list(&json, "include"),
            files: list(&json, "files"),
        },
        ..Manifest::default()
    })
}

fn is_config(path: &RepoPath) -> bool {
    let name = path.name();
    name.starts_with(b"tsconfig") && name.ends_with(b".json") || name == b"jsconfig.json"
}

/// The files that some config may extend, and that are not among the manifests.
pub fn unread(manifests: &Manifests, npm: &Ecosystem) -> BTreeSet<RepoPath> {
    let mut unread = BTreeSet::new();
    for path in manifests.keys().filter(|path| is_config(path)) {
        let files = Chain::of(path, manifests, npm).files;
        unread.extend(files.into_iter().filter(|file| !manifests.contains_key(file)));
    }
    unread
}

/// A config and all that it extends, however indirectly.
struct Chain<'a> {
    /// The directory of the config itself.
    dir: RepoPath,
    /// Each config that could be read, with its directory. An earlier one overrides a later one.
    configs: Vec<(RepoPath, &'a Manifest)>,
    /// The files that it may extend. They need not exist.
    files: Vec<RepoPath>,
}

/// A setting that is in force for a project.
struct Setting<'a> {
    /// The directory of the file that has it.
    base: &'a RepoPath,
    values: &'a [String],
    /// That file is one that other projects may extend too.
    is_inherited: bool,
}

impl<'a> Chain<'a> {
    fn of(path: &RepoPath, manifests: &'a Manifests, npm: &Ecosystem) -> Self {
        let mut chain = Self { dir: dir_of(path), configs: Vec::new(), files: Vec::new() };
        let mut seen = BTreeSet::new();
        // A stack, since the last entry of an `extends` list wins.
        let mut open = vec![path.clone()];
        while let Some(file) = open.pop() {
            if !seen.insert(file.clone()) {
                continue;
            }
            if let Some(Ok(config)) = manifests.get(&file) {
                let base = dir_of(&file);
                open.extend(
                    config.extends.iter().flat_map(|written| extended(&base, written, npm)),
                );
                chain.configs.push((base, config));
            }
            if file != *path {
                chain.files.push(file);
            }
        }
        chain
    }

    /// `None` if no file has it, or it is empty.
    fn setting(&self, pick: fn(&Sources) -> &Option<Vec<String>>) -> Option<Setting<'_>> {
        let found = self.configs.iter().find_map(|(base, config)| {
            let values = pick(&config.typescript).as_ref()?;
            Some(Setting { base, values, is_inherited: *base != self.dir })
        });
        found.filter(|setting| !setting.values.is_empty())
    }

    /// Where a path in a config in `base` leads. Wildcards stay as they are.
    fn follow(&self, base: &RepoPath, written: &str) -> Option<RepoPath> {
        match written.strip_prefix("${configDir}") {
            Some(rest) => follow(&self.dir, &format!("./{rest}")),
            None => follow(base, written),
        }
    }

    /// The paths and patterns that the project may take sources from, and whether each is inherited.
    fn imports(&self) -> Vec<(RepoPath, bool)> {
        let mut found = Vec::new();
        let mut add = |base: &RepoPath, setting: &Setting, tail: &str| {
            let places = setting.values.iter().filter_map(|written| self.follow(base, written));
            found.extend(places.map(|place| (place.join(tail), setting.is_inherited)));
        };
        match (self.setting(|sources| &sources.paths), self.setting(|sources| &sources.base_url)) {
            (Some(paths), None) => add(paths.base, &paths, ""),
            // Beside `paths`, it is there to anchor them.
            (Some(paths), Some(url)) => {
                self.follow(url.base, &url.values[0]).inspect(|base| add(base, &paths, ""));
            }
            (None, Some(url)) => add(url.base, &url, "*"),
            (None, None) => {}
        }
        let roots = [
            self.setting(|sources| &sources.type_roots),
            self.setting(|sources| &sources.root_dirs),
        ];
        roots.iter().flatten().for_each(|roots| add(roots.base, roots, "*"));
        found
    }

    /// What `include` and `files` name outside the project's directory.
    fn included(&self) -> Vec<RepoPath> {
        let lists =
            [self.setting(|sources| &sources.include), self.setting(|sources| &sources.files)];
        let mut found = Vec::new();
        for list in lists.iter().flatten() {
            found.extend(list.values.iter().filter_map(|written| self.follow(list.base, written)));
        }
        found.retain(|place| !self.dir.contains(place));
        found
    }
}

/// The files of the repository that one `extends` entry may mean.
fn extended(base: &RepoPath, written: &str, npm: &Ecosystem) -> Vec<RepoPath> {
    let spellings =
        |path: &str| [format!("{}.json", path.trim_end_matches(".json")), path.to_owned()];
    let mut files = Vec::new();
    let mut specifier = written;
    if written.starts_with('.') {
        files.extend(spellings(written).iter().filter_map(|path| follow(base, path)));
        // An installed package may be a link to one of the repository's.
        let Some((_, rest)) = written.rsplit_once("node_modules/") else { return files };
        specifier = rest;
    }
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    let end = slashes.nth(specifier.starts_with('@').into()).unwrap_or(specifier.len());
    let (name, subpath) = (&specifier[..end], format!(".{}", &specifier[end..]));
    for package in npm.by_name.get(name).into_iter().flatten() {
        let mut paths = if subpath == "." { Vec::new() } else { spellings(&subpath).to_vec() };
        if !subpath.contains(".json") {
            paths.push(format!("{subpath}/tsconfig.json"));
        }
        let exports = npm.packages[package].iter().flat_map(|manifest| &manifest.exports);
        paths.extend(exports.filter_map(|(key, target)| exported(&subpath, key, target)));
        files.extend(paths.iter().filter_map(|path| follow(package, path)));
    }
    files
}

/// The file that one entry of a package's `exports` gives for `subpath`.
fn exported(subpath: &str, key: &str, target: &str) -> Option<String> {
    match key.split_once('*') {
        Some((start, end)) => {
            Some(target.replace('*', subpath.strip_prefix(start)?.strip_suffix(end)?))
        }
        None => (key == subpath).then(|| target.to_owned()),
    }
}

struct Projects<'a> {
    manifests: &'a Manifests,
    npm: &'a Ecosystem<'a>,
    /// The directories with a tsconfig or a package.json.
    dirs: BTreeMap<RepoPath, ()>,
    /// The packages that some other has among its dependencies.
    declared: BTreeSet<RepoPath>,
}

pub fn link(manifests: &Manifests, npm: &Ecosystem, links: &mut Links) {
    let configs = || manifests.iter().filter(|(path, _)| is_config(path));
    let dirs = configs().map(|(path, _)| dir_of(path)).chain(npm.packages.keys().cloned());
    let declared = links.upstream.values().flatten().cloned().gather();
    let projects = Projects { manifests, npm, dirs: dirs.map(|dir| (dir, ())).gather(), declared };
    for (path, manifest) in configs() {
        let dir = dir_of(path);
        let Ok(manifest) = manifest else {
            links.guess_all(&dir, projects.dirs.keys());
            continue;
        };
        for used in &manifest.uses {
            let Use::Path(written) = used else { continue };
            let Some(target) = links.follow(&dir, written) else { continue };
            let target = if written.ends_with(".json") { dir_of(&target) } else { target };
            projects.link(&dir, &target, Firmness::Firm, links);
        }
        let chain = Chain::of(path, manifests, npm);
        projects.note_extended(&chain, links);
        for (pattern, is_inherited) in chain.imports() {
            projects.import(&dir, &pattern, is_inherited, links);
        }
        for place in chain.included() {
            if place.bytes().contains(&b'*') {
                projects.import(&dir, &place, false, links);
            } else if place.as_path().extension().is_some() {
                note(&mut links.files, &dir, place);
            } else {
                projects.import(&dir, &place.join("*"), false, links);
            }
        }
    }
}

impl Projects<'_> {
    fn package_of(&self, path: &RepoPath) -> Option<RepoPath> {
        path.ancestors().find(|dir| self.npm.packages.contains_key(dir))
    }

    /// Links two projects, and the packages that they lie in.
    fn link(&self, dir: &RepoPath, used: &RepoPath, firmness: Firmness, links: &mut Links) {
        links.add(dir, used, firmness);
        if let (Some(ours), Some(theirs)) = (self.package_of(dir), self.package_of(used))
            && !theirs.contains(&ours)
            && !ours.contains(&theirs)
        {
            links.add(&ours, &theirs, firmness);
        }
    }

    /// Links `dir` to what it may import through one path, which may have wildcards.
    fn import(&self, dir: &RepoPath, pattern: &RepoPath, is_inherited: bool, links: &mut Links) {
        let is_plain = |path: &RepoPath| !path.bytes().contains(&b'*');
        let target = pattern.ancestors().find(is_plain).unwrap_or_default();
        if target.components().any(|name| name == b"node_modules") {
            return;
        }
        // Shared `paths` name every library. Where packages declare that they use one, a package
        // that does not is taken at its word, or each edit would run every check.
        let trusts_manifests = is_inherited && self.npm.packages.contains_key(dir);
        let may_import = |other: &RepoPath| {
            !trusts_manifests
                || self.package_of(other).is_none_or(|package| !self.declared.contains(&package))
        };
        match target.ancestors().find(|above| self.dirs.contains_key(above)) {
            Some(owner) if owner == *dir => {}
            Some(owner) if !owner.contains(dir) => {
                if may_import(&owner) {
                    self.link(dir, &owner, Firmness::Guess, links);
                }
            }
            _ if target.contains(dir) || below(&self.dirs, &target).next().is_some() => {
                let projects = below(&self.dirs, &target).map(|(other, _)| other);
                links.guess_all(dir, projects.filter(|other| may_import(other)));
                // It reaches the files there that belong to no project too.
                if !trusts_manifests && *pattern == target.join("*") {
                    links.add(dir, &target, Firmness::Guess);
                }
            }
            _ if target != *pattern => links.add(dir, &target, Firmness::Guess),
            _ => links.add(dir, &dir_of(&target), Firmness::Guess),
        }
    }

    /// Makes each extended file an input of the project, and of the package that it lies in.
    fn note_extended(&self, chain: &Chain, links: &mut Links) {
        for reader in [Some(chain.dir.clone()), self.package_of(&chain.dir)].iter().flatten() {
            for file in &chain.files {
                note(&mut links.files, reader, file.clone());
                let is_known = is_config(file) && matches!(self.manifests.get(file), Some(Ok(_)));
                if !is_known && file.name().ends_with(b".json") {
                    note(&mut links.json_dirs, reader, dir_of(file));
                }
            }
        }
    }
}
