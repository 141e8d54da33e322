//! The JavaScript packages that are the project's own: who installs them, and what they use.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::survey::dir_of;
use super::{Survey, literal};
use crate::graph::upstream::{self, Manifests, manifest};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::tools::{self, Tool};

/// The package managers for package.json, each with the files that show that a project uses it.
fn managers() -> impl Iterator<Item = (&'static Tool, &'static [&'static str])> {
    tools::all().filter_map(|tool| {
        let packages = tool.packages.as_ref().filter(|it| it.manifest == "package.json")?;
        Some((tool, packages.lockfiles))
    })
}

pub struct Package {
    pub dir: RepoPath,
    pub json: Value,
    /// Where its dependencies are installed from: its workspace's directory, or its own.
    pub home: RepoPath,
    pub has_members: bool,
    /// `npm`, `pnpm`, `yarn` or `bun`.
    pub manager: &'static str,
    /// The ignored directories that other packages import it from, so that it must be built first.
    pub built_into: BTreeSet<String>,
}

pub type Packages = BTreeMap<RepoPath, Package>;

pub fn find(survey: &Survey, notes: &mut Vec<String>) -> Packages {
    let files = survey.named(&["package.json", "pnpm-workspace.yaml", "lerna.json"]);
    let parsed = files.map(|it| (it.clone(), upstream::parse(it, survey.text(it).as_bytes())));
    let manifests: Manifests = parsed.gather();
    let homes = upstream::npm_workspaces(&manifests);
    let used: BTreeSet<_> = upstream::resolve(&manifests).upstream.into_values().flatten().gather();
    let workspaces: BTreeSet<_> =
        homes.iter().filter(|(dir, home)| dir != home).map(|it| it.1).gather();

    let mut packages = Packages::new();
    for file in survey.named(&["package.json"]) {
        let dir = dir_of(file);
        let home = homes.get(&dir).unwrap_or(&dir).clone();
        let lockfile = managers().find(|(tool, lockfiles)| {
            lockfiles.iter().any(|name| survey.has(&home, name))
                || survey.has(&home, &format!("{}-workspace.yaml", tool.name))
        });
        // One that a workspace leaves out, and that has no lockfile, is never installed.
        let is_stray =
            lockfile.is_none() && home.ancestors().skip(1).any(|it| workspaces.contains(&it));
        if is_stray || survey.shunned(&home).is_some() || survey.is_in_checkout(&dir) {
            continue;
        }
        let json = survey.document(file, notes);
        let top = if home == dir {
            &json
        } else {
            &survey.document(&home.join("package.json"), &mut vec![])
        };
        let pinned = top["packageManager"].as_str().and_then(|pin| pin.split('@').next());
        let pinned = managers().find(|(tool, _)| Some(tool.name) == pinned);
        let manager = pinned.or(lockfile).map_or("npm", |(tool, _)| tool.name);
        let built_into =
            if used.contains(&dir) { built_into(survey, &dir, &json) } else { [].into() };
        let has_members = workspaces.contains(&dir);
        packages.insert(dir.clone(), Package { dir, json, home, has_members, manager, built_into });
    }
    packages
}

/// The paths that these keys of a package.json give, at any depth.
fn entry_points<'a>(json: &'a Value, keys: &[&str]) -> Vec<&'a str> {
    let (mut open, mut paths): (Vec<_>, _) = (keys.iter().map(|key| &json[key]).collect(), vec![]);
    while let Some(value) = open.pop() {
        open.extend(manifest::entries(value).map(|(_, inner)| inner));
        open.extend(value.as_array().into_iter().flatten());
        paths.extend(value.as_str().map(|path| path.trim_start_matches("./")));
    }
    paths
}

fn top_dir(path: &str) -> Option<&str> {
    Some(path.split_once('/')?.0).filter(|name| !matches!(*name, "" | "." | ".." | "*"))
}

fn built_into(survey: &Survey, dir: &RepoPath, json: &Value) -> BTreeSet<String> {
    let paths = entry_points(json, &["main", "module", "types", "typings", "exports"]);
    let names = paths.into_iter().filter_map(top_dir);
    let empty = names.filter(|name| survey.files_in(&dir.join(name)).next().is_none());
    empty.map(|name| literal(name.as_bytes())).gather()
}

impl Package {
    /// Without `exports`, any of its files can be imported.
    pub fn exports_only_output(&self) -> bool {
        let is_output = |path: &str| top_dir(path).is_some_and(|it| self.built_into.contains(it));
        let paths = entry_points(&self.json, &["exports"]);
        !paths.is_empty() && paths.iter().all(|&path| path == "package.json" || is_output(path))
    }

    pub fn declares(&self, tool: &str) -> bool {
        ["dependencies", "devDependencies"].iter().any(|table| self.json[table].get(tool).is_some())
    }

    /// The command that starts an installed program, and never fetches one.
    pub fn exec(&self, survey: &Survey, tool: &str, line: &str) -> String {
        let start = tools::named(self.manager).launcher.as_ref().map_or("", |it| it.start);
        // Since version 2, yarn shows a package only the programs that it declares itself.
        if self.manager == "yarn" && survey.has(&self.home, ".yarnrc.yml") && !self.declares(tool) {
            return format!("{start} -T {line}");
        }
        format!("{start} {line}")
    }
}
