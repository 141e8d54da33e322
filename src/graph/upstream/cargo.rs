//! Cargo.toml and .cargo/config.toml: path dependencies, inherited ones, and patches.

use std::collections::HashMap;

use serde_json::Value;

use super::manifest::{self, Manifest, Use, entries, string, strings};
use super::workspace::{Ecosystem, Workspace};
use super::{Firmness, Links, Manifests, dir_of, follow, note};
use crate::path::RepoPath;
use crate::sorted::Sort;

const TABLES: &[&str] = &["dependencies", "build-dependencies", "build_dependencies"];
const DEV_TABLES: &[&str] = &["dev-dependencies", "dev_dependencies"];

pub fn is_config(path: &RepoPath) -> bool {
    path.name() == b"config.toml" && dir_of(path).name() == b".cargo"
}

pub fn parse(text: &str) -> Result<Manifest, String> {
    let toml = manifest::toml(text)?;
    let declared = |tables: &[&str]| {
        let scopes = entries(&toml["target"]).map(|(_, scope)| scope).chain([&toml]);
        let all = scopes.flat_map(|scope| tables.iter().flat_map(|table| entries(&scope[table])));
        all.map(|(key, spec)| used(key, spec)).collect()
    };
    let patches = entries(&toml["patch"]).flat_map(|(_, registry)| entries(registry));
    let redirects = patches.chain(entries(&toml["replace"])).filter_map(|(key, spec)| {
        // A key of `[replace]` is `name:version`.
        let name = spec["package"].as_str().or(key.split([':', '@']).next())?;
        Some((name.to_owned(), Use::Path(string(&spec["path"])?)))
    });
    let offers = entries(&toml["workspace"]["dependencies"]);
    Ok(Manifest {
        uses: declared(TABLES),
        weak_uses: declared(DEV_TABLES),
        search_paths: strings(&toml["paths"]).collect(),
        members: manifest::members(&toml["workspace"]),
        redirects: redirects.collect(),
        offers: offers.map(|(key, spec)| (key.clone(), used(key, spec))).collect(),
        extends: strings(&toml["package"]["workspace"]).collect(),
        ..Manifest::default()
    })
}

fn used(key: &str, spec: &Value) -> Use {
    match string(&spec["path"]) {
        Some(path) => Use::Path(path),
        None if spec["workspace"] == true => Use::Inherited(key.into()),
        None => Use::Named(spec["package"].as_str().unwrap_or(key).into(), None),
    }
}

/// A workspace's tables, ready for look-up.
struct Root<'a> {
    workspace: &'a Workspace<'a>,
    offers: HashMap<&'a str, &'a Use>,
}

pub fn link(manifests: &Manifests, links: &mut Links) {
    let all = Ecosystem::new(manifests, "Cargo.toml", &["Cargo.toml"], Default::default(), links);
    let roots = all.workspaces.iter().map(|workspace| {
        let offers = workspace.manifest.iter().flat_map(|manifest| &manifest.offers);
        let offers = offers.map(|(key, used)| (key.as_str(), used)).collect();
        (&workspace.dir, Root { workspace, offers })
    });
    let roots: HashMap<_, _> = roots.collect();
    for (dir, manifest) in all.readable() {
        // `members` does not decide: a path dependency below the root is a member too.
        let named = manifest.extends.first().and_then(|path| follow(dir, path));
        let above: Vec<_> =
            named.into_iter().chain(dir.ancestors()).filter_map(|dir| roots.get(&dir)).collect();
        let mut from_registry = Vec::new();
        for (used, firmness) in manifest.all_uses() {
            let (base, used) = match used {
                Use::Inherited(key) => {
                    let offer = |root: &&'_ Root<'_>| root.offers.contains_key(key.as_str());
                    let Some(root) = above.iter().copied().find(offer) else { continue };
                    (&root.workspace.dir, root.offers[key.as_str()])
                }
                _ => (dir, used),
            };
            match used {
                Use::Path(path) => links.add_path(dir, base, path, firmness),
                Use::Named(name, _) => from_registry.push((name, firmness)),
                _ => {}
            }
        }
        from_registry.order_by(Ord::cmp);
        patch(dir, &from_registry, (dir, manifest), None, links);
        for base in dir.ancestors() {
            match manifests.get(&base.join(".cargo/config.toml")) {
                Some(Ok(config)) => {
                    let workspace = above.first().map(|root| root.workspace);
                    patch(dir, &from_registry, (&base, config), workspace, links);
                    for path in config.search_paths.iter().filter(|_| !from_registry.is_empty()) {
                        links.add_path(dir, &base, path, Firmness::Guess);
                    }
                }
                Some(Err(_)) => links.guess_all(dir, all.packages.keys()),
                None => {}
            }
        }
        let Some(Root { workspace, .. }) = above.first().filter(|it| it.workspace.dir != *dir)
        else {
            continue;
        };
        note(&mut links.files, dir, workspace.dir.join("Cargo.toml"));
        match workspace.manifest {
            Some(root) => {
                patch(dir, &from_registry, (&workspace.dir, root), Some(workspace), links)
            }
            None if manifest.all_uses().all(|(used, _)| used.name().is_none()) => {}
            // What it inherits, and what is patched, is unknown.
            None => links.guess_all(dir, &workspace.members),
        }
    }
}

/// Links `dir` to the patches of the manifest in `base` that it may be built with.
fn patch(
    dir: &RepoPath,
    from_registry: &[(&String, Firmness)],
    (base, manifest): (&RepoPath, &Manifest),
    workspace: Option<&Workspace>,
    links: &mut Links,
) {
    for (name, target) in &manifest.redirects {
        let Use::Path(path) = target else { continue };
        let Some(path) = links.follow(base, path) else { continue };
        let is_member = workspace.is_some_and(|workspace| workspace.members.contains(&path));
        let after = from_registry.partition_point(|(used, _)| *used <= name);
        if let Some((_, firmest)) = from_registry[..after].last().filter(|(used, _)| *used == name)
        {
            links.add(dir, &path, *firmest);
        } else if !from_registry.is_empty() && !is_member {
            // A vendored crate may be reached through any crate of the registry.
            links.add(dir, &path, Firmness::Guess);
        }
    }
}
