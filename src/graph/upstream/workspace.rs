//! The packages of one ecosystem, the workspaces that they belong to, and look-up by name.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::manifest::{Manifest, Use};
use super::{Firmness, Links, Manifests, below, dir_of, follow};
use crate::glob::Globs;
use crate::path::RepoPath;
use crate::sorted::Gather;

type ByName = HashMap<String, Vec<RepoPath>>;

pub struct Workspace<'a> {
    pub dir: RepoPath,
    /// `None` if it is unreadable. It may then be a workspace of all that lies below it.
    pub manifest: Option<&'a Manifest>,
    pub members: BTreeSet<RepoPath>,
    by_name: ByName,
    redirects: HashMap<&'a str, Vec<&'a Use>>,
    /// Members whose manifests are unreadable, so that any name may be theirs.
    nameless: Vec<RepoPath>,
    /// Of a link to a member that is asked for by a plain range.
    pub range_firmness: Firmness,
}

pub struct Ecosystem<'a> {
    /// By directory; `None` if the manifest is unreadable.
    pub packages: BTreeMap<RepoPath, Option<&'a Manifest>>,
    pub workspaces: Vec<Workspace<'a>>,
    pub by_name: ByName,
    /// The workspaces of each member.
    homes: HashMap<RepoPath, Vec<usize>>,
}

impl<'a> Ecosystem<'a> {
    /// `package` names the file that makes a package, `roots` those that can make a workspace.
    /// A directory where one of them is unreadable is linked to every package. `others` are
    /// packages that a file of another name makes.
    pub fn new(
        manifests: &'a Manifests,
        package: &str,
        roots: &[&str],
        others: BTreeMap<RepoPath, Option<&'a Manifest>>,
        links: &mut Links,
    ) -> Self {
        let named = |path: &RepoPath, name: &str| path.name() == name.as_bytes();
        let mut packages = others;
        for (path, manifest) in manifests.iter().filter(|(path, _)| named(path, package)) {
            packages.insert(dir_of(path), manifest.as_ref().ok());
        }
        let by_name = names(&packages, packages.keys(), package);
        let mut all = Self { packages, workspaces: vec![], by_name, homes: HashMap::new() };
        for (path, manifest) in manifests {
            let is_root = roots.iter().any(|name| named(path, name));
            if manifest.is_err() && (is_root || named(path, package)) {
                links.guess_all(&dir_of(path), all.packages.keys());
            }
            if is_root && !manifest.as_ref().is_ok_and(|manifest| manifest.members.is_none()) {
                all.add_workspace(dir_of(path), manifest.as_ref().ok(), package);
            }
        }
        all
    }

    fn add_workspace(&mut self, dir: RepoPath, manifest: Option<&'a Manifest>, package: &str) {
        let mut members = match manifest.and_then(|manifest| manifest.members.as_ref()) {
            Some(patterns) => self.matching(&dir, patterns, package),
            None => below(&self.packages, &dir).map(|(member, _)| member.clone()).gather(),
        };
        // A package file that declares a workspace is part of it; go.work must list its own module.
        if package != "go.mod" && self.packages.contains_key(&dir) {
            members.insert(dir.clone());
        }
        for member in &members {
            self.homes.entry(member.clone()).or_default().push(self.workspaces.len());
        }
        let mut redirects: HashMap<_, Vec<_>> = HashMap::new();
        // pnpm lists the members in one file, and may keep its overrides in the other.
        let beside = self.packages.get(&dir).copied().flatten().filter(|it| it.members.is_none());
        for (name, target) in manifest.iter().chain(&beside).flat_map(|it| &it.redirects) {
            redirects.entry(name.as_str()).or_default().push(target);
        }
        let by_name = names(&self.packages, &members, package);
        let nameless = members.iter().filter(|dir| self.packages[*dir].is_none());
        let nameless = nameless.cloned().collect();
        let range_firmness = Firmness::Firm;
        self.workspaces.push(Workspace {
            dir,
            manifest,
            members,
            by_name,
            redirects,
            nameless,
            range_firmness,
        });
    }

    /// Yarn makes one project of a workspace and those that its members declare.
    pub fn join_nested(&mut self) {
        let mut joins = Vec::new();
        for (inner, workspace) in self.workspaces.iter().enumerate() {
            let mut seen: BTreeSet<_> = std::iter::once(inner).gather();
            let mut tops = vec![&workspace.dir];
            while let Some(top) = tops.pop() {
                for &outer in self.homes.get(top).into_iter().flatten() {
                    if self.workspaces[outer].dir != *top && seen.insert(outer) {
                        joins.push((outer, workspace.members.clone(), workspace.by_name.clone()));
                        tops.push(&self.workspaces[outer].dir);
                    }
                }
            }
        }
        for (outer, members, by_name) in joins {
            for member in members {
                self.homes.entry(member).or_default().push(outer);
            }
            for (name, dirs) in by_name {
                self.workspaces[outer].by_name.entry(name).or_default().extend(dirs);
            }
        }
    }

    fn matching(&self, dir: &RepoPath, patterns: &[String], package: &str) -> BTreeSet<RepoPath> {
        let mut members = BTreeSet::new();
        // npm lets a directory back in that is matched after an exclusion.
        let is_exclusion = |at: usize| patterns[at].starts_with('!');
        let starts =
            (0..patterns.len()).filter(|&at| at == 0 || is_exclusion(at - 1) && !is_exclusion(at));
        for globs in starts.filter_map(|start| globs(&patterns[start..], package).ok()) {
            let matcher = globs.at(dir);
            for stem in matcher.stems() {
                let stem = if stem.name() == package.as_bytes() { dir_of(&stem) } else { stem };
                let found = below(&self.packages, &stem).map(|(member, _)| member);
                members
                    .extend(found.filter(|at| matcher.matches(at.join(package).bytes())).cloned());
            }
        }
        members
    }

    pub fn readable(&self) -> impl Iterator<Item = (&RepoPath, &'a Manifest)> {
        self.packages.iter().filter_map(|(dir, manifest)| Some((dir, (*manifest)?)))
    }

    pub fn homes(&self, dir: &RepoPath) -> impl Iterator<Item = &Workspace<'a>> {
        self.homes.get(dir).into_iter().flatten().map(|&index| &self.workspaces[index])
    }

    /// Links each package to all that it uses, in an ecosystem where workspaces resolve names.
    pub fn link(&self, links: &mut Links) {
        for (dir, manifest) in self.readable() {
            // Its own redirects may be for what its dependencies use.
            for (_, target) in &manifest.redirects {
                if let Use::Path(path) = target {
                    links.add_path(dir, dir, path, Firmness::Guess);
                }
            }
            let own: HashMap<_, _> =
                manifest.redirects.iter().map(|(name, to)| (name.as_str(), to)).collect();
            for (used, firmness) in manifest.all_uses() {
                self.link_one(dir, dir, used, firmness, links);
                let Some(name) = used.name() else { continue };
                if let Some(target) = own.get(name) {
                    self.link_one(dir, dir, target, firmness, links);
                }
                for home in self.homes(dir) {
                    for target in home.redirects.get(name).into_iter().flatten() {
                        self.link_one(dir, &home.dir, target, firmness, links);
                    }
                }
            }
            if manifest.all_uses().any(|(used, _)| used.name().is_some()) {
                self.homes(dir).for_each(|home| links.guess_all(dir, &home.nameless));
            }
        }
    }

    /// Links `dir` to one thing that is written in `base`, at most as firmly as `limit`.
    fn link_one(
        &self,
        dir: &RepoPath,
        base: &RepoPath,
        used: &Use,
        limit: Firmness,
        links: &mut Links,
    ) {
        match used {
            Use::Path(path) => return links.add_path(dir, base, path, limit),
            Use::Member(_, path) => {
                let mut places = self.homes(dir).filter_map(|home| follow(&home.dir, path));
                if let Some(member) = places.find(|place| self.packages.contains_key(place)) {
                    return links.add(dir, &member, limit);
                }
            }
            _ => {}
        }
        let Some(name) = used.name() else { return };
        let mut found = false;
        for home in self.homes(dir) {
            for member in home.by_name.get(name).into_iter().flatten() {
                let major = self.packages[member].and_then(|manifest| manifest.major_version);
                let firmness = match used {
                    _ if home.manifest.is_none() => Firmness::Guess,
                    Use::Alias(_) => Firmness::Guess,
                    Use::Named(_, Some(wanted)) if major.is_some_and(|major| major != *wanted) => {
                        Firmness::Guess
                    }
                    Use::Named(..) => home.range_firmness,
                    _ => Firmness::Firm,
                };
                links.add(dir, member, firmness.min(limit));
                found = true;
            }
        }
        // Some tool that han does not read, such as Rush, must be listing the members.
        if !found && matches!(used, Use::Local(_) | Use::Member(..)) {
            match self.by_name.get(name).map_or(&[][..], Vec::as_slice) {
                [only] => links.add(dir, only, limit),
                several => links.guess_all(dir, several),
            }
        }
    }
}

fn names<'a>(
    packages: &BTreeMap<RepoPath, Option<&Manifest>>,
    dirs: impl IntoIterator<Item = &'a RepoPath>,
    package: &str,
) -> ByName {
    let mut by_name = ByName::new();
    for dir in dirs {
        let Some(manifest) = packages[dir] else { continue };
        let name = match &manifest.name {
            Some(name) => name.clone(),
            None if package == "package.json" => folder_name(dir),
            None => continue,
        };
        by_name.entry(name).or_default().push(dir.clone());
    }
    by_name
}

/// What npm calls a member that has no name.
fn folder_name(dir: &RepoPath) -> String {
    let name = String::from_utf8_lossy(dir.name());
    match String::from_utf8_lossy(dir_of(dir).name()) {
        scope if scope.starts_with('@') => format!("{scope}/{name}"),
        _ => name.into_owned(),
    }
}

/// Patterns for the `package` file of each member.
pub fn globs(members: &[String], package: &str) -> Result<Globs, String> {
    // An extglob is widened: it then includes more, and excludes nothing.
    let is_extglob = |text: &str| ["@(", "+(", "!(", "?(", "*("].iter().any(|x| text.contains(x));
    let kept = members.iter().filter(|text| !(text.starts_with('!') && is_extglob(text)));
    let patterns = kept.map(|text| {
        let (sign, text) = text.strip_prefix('!').map_or(("", text.as_str()), |rest| ("!", rest));
        let names = text.split(['/', '\\']).map(|name| if is_extglob(name) { "*" } else { name });
        format!("{sign}./{}/{package}", names.collect::<Vec<_>>().join("/"))
    });
    Globs::new(patterns).map_err(|error| error.to_string())
}
