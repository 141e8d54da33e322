//! Where installed packages lie, and which of them only lead to code that is kept elsewhere.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::BString;
use rustix::fs::{Mode, OFlags};

use super::calls::{Call, Calls};
use super::entry::{Packages, Runtime};
use super::python::{self, ENVIRONMENTS, editable_source, site_packages};
use super::read::{list, modified, text};
use crate::env::Env;
use crate::path::as_path;
use crate::sorted::Gather;

/// The places of installed packages whose names no project gives to its own sources, as it may
/// `vendor` or `deps`. Another name here changes keys.
const PACKAGE_DIRS: [&str; 2] = ["node_modules", ".venv"];

/// Whether a directory of this name holds installed packages, for which a lockfile stands.
pub fn holds_packages(name: &[u8]) -> bool {
    PACKAGE_DIRS.iter().any(|known| known.as_bytes() == name)
}

/// The same, or what a runtime compiles as it loads code.
pub fn holds_no_sources(name: &[u8]) -> bool {
    holds_packages(name) || name == python::BYTECODE.as_bytes()
}

impl Packages {
    /// When they were last installed in `dir`. A directory of packages that has no programs may hold
    /// only some tool's cache.
    pub fn installed_at(&self, dir: &Path) -> Option<SystemTime> {
        let programs = modified(&dir.join(self.programs?))?;
        let receipts = self.receipts.iter().filter_map(|name| modified(&dir.join(name)));
        Some(receipts.max().unwrap_or(programs))
    }
}

/// An installed package, or an entry of a search path, whose code is kept elsewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lead {
    /// The link, the file or the variable that says so.
    pub from: PathBuf,
    /// With links resolved.
    pub target: PathBuf,
}

/// The editable installs, workspace links and search paths by which a command in `dir` could load
/// code, for the runtimes that it may use. `strays_in` answers as [`strays`] does.
pub fn leads(
    dir: &Path,
    env: &Env,
    calls: &Calls,
    strays_in: &dyn Fn(&Path) -> Option<Vec<BString>>,
) -> Vec<Lead> {
    let is_unknown = calls.is_open || calls.iter().any(|call| call.tool.is_none());
    let uses = |runtime| calls.uses(runtime);
    let mut found = BTreeSet::new();
    if is_unknown || uses(Runtime::Program("node")) {
        search_path("NODE_PATH", dir, env, &mut found);
        node_links(dir, strays_in, &mut found);
    }
    if is_unknown || uses(Runtime::Python) {
        search_path("PYTHONPATH", dir, env, &mut found);
        // uv ignores an active environment, and points the project's own at the project.
        let is_managed = uses(Runtime::ProjectPython) && !keeps_environment(calls);
        if !is_managed {
            let prefixes = python_prefixes(dir, env, calls);
            for site in prefixes.iter().flat_map(|prefix| site_packages(prefix)) {
                editable_installs(&site, &mut found);
            }
        }
    }
    found.into_iter().collect()
}

fn keeps_environment(calls: &Calls) -> bool {
    calls.iter().any(|call| call.has("--no-sync") || call.has("--no-project"))
}

fn search_path(variable: &str, dir: &Path, env: &Env, found: &mut BTreeSet<Lead>) {
    for entry in env.get(variable).into_iter().flat_map(std::env::split_paths) {
        if let Ok(target) = dir.join(&entry).canonicalize() {
            found.insert(Lead { from: variable.into(), target });
        }
    }
}

/// The linked packages that Node.js would find from `dir`. It looks in every directory above, past
/// the top of the checkout.
fn node_links(
    dir: &Path,
    strays_in: &dyn Fn(&Path) -> Option<Vec<BString>>,
    found: &mut BTreeSet<Lead>,
) {
    let mut nearer = Vec::<PathBuf>::new();
    for modules in dir.ancestors().map(|above| above.join("node_modules")) {
        let Some(names) = strays_in(&modules) else { continue };
        let mut packages = Vec::new();
        for name in &names {
            if name.starts_with(b"@") {
                let scope = as_path(name);
                let inner = strays_in(&modules.join(scope)).unwrap_or_default();
                packages.extend(inner.iter().map(|name| scope.join(as_path(name))));
            } else {
                packages.push(as_path(name).to_owned());
            }
        }
        for package in packages {
            let is_shadowed =
                nearer.iter().any(|dir| dir.join(&package).symlink_metadata().is_ok());
            // pnpm links every package to its own store.
            let is_source = |target: &PathBuf| target.iter().all(|name| name != "node_modules");
            let from = modules.join(package);
            let target = from.canonicalize().ok().filter(|it| !is_shadowed && is_source(it));
            found.extend(target.map(|target| Lead { from, target }));
        }
        nearer.push(modules);
    }
}

/// The scopes in a directory of packages, and the links there that may lead out of the checkout.
/// `is_own` knows real directories of this checkout: a workspace has a link to each of its
/// packages, and those are left out without being followed.
pub fn strays(dir: &Path, is_own: &dyn Fn(&Path) -> bool) -> Option<Vec<BString>> {
    let opened = rustix::fs::open(dir, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty()).ok()?;
    let real = dir.canonicalize().ok()?;
    let stray = |package: std::fs::DirEntry| {
        let name = BString::from(package.file_name().into_vec());
        let leads_out = || {
            package.file_type().is_ok_and(|kind| kind.is_symlink())
                && !rustix::fs::readlinkat(&opened, &**name, Vec::new())
                    .is_ok_and(|written| is_own(&beside(&real, as_path(written.to_bytes()))))
        };
        (name.starts_with(b"@") || !name.starts_with(b".") && leads_out()).then_some(name)
    };
    Some(list(dir).filter_map(stray).collect())
}

/// The path that a link in the real directory `dir` names, less its leading `..`.
fn beside(mut dir: &Path, mut written: &Path) -> PathBuf {
    while let Some((above, rest)) = dir.parent().zip(written.strip_prefix("..").ok()) {
        (dir, written) = (above, rest);
    }
    dir.join(written)
}

/// The Python installations and environments that a command in `dir` may use.
fn python_prefixes(dir: &Path, env: &Env, calls: &Calls) -> BTreeSet<PathBuf> {
    let prefix_of = |program: &str| Some(env.which(program, dir)?.parent()?.parent()?.to_owned());
    let is_python = |call: &&Call| call.tool.is_some_and(|it| it.runtime == Some(Runtime::Python));
    let first = calls.iter().next().filter(|call| !calls.is_open && is_python(call));
    // A tool that is started directly uses the environment that it lies in, and no other.
    if let Some(prefix) = first
        .filter(|call| call.tool.is_some_and(|tool| tool.packages.is_none()))
        .and_then(|call| prefix_of(&call.program))
        .filter(|prefix| python::is_environment(prefix))
    {
        return [prefix].into();
    }
    let mut prefixes: BTreeSet<_> =
        ["python", "python3"].into_iter().filter_map(prefix_of).gather();
    prefixes.extend(first.and_then(|call| prefix_of(&call.program)));
    let named = python::active(env).chain(env.path(python::MANAGED_VARIABLE));
    prefixes.extend(named.map(|prefix| dir.join(prefix)));
    // `pip install --user`
    prefixes.extend(env.path("HOME").map(|home| home.join(".local")));
    for above in dir.ancestors() {
        prefixes.extend(ENVIRONMENTS.iter().map(|name| above.join(name)).filter(|it| it.is_dir()));
        if above.join(".git").exists() {
            break;
        }
    }
    prefixes
}

fn editable_installs(site: &Path, found: &mut BTreeSet<Lead>) {
    for entry in list(site) {
        let from = entry.path();
        let written: Vec<String> = match from.extension().and_then(|ending| ending.to_str()) {
            Some("pth" | "egg-link") => {
                let text = text(&from).unwrap_or_default();
                let is_path = |line: &&str| {
                    !line.is_empty() && !line.starts_with(['#']) && !line.starts_with("import ")
                };
                text.lines().map(str::trim_end).filter(is_path).map(str::to_owned).collect()
            }
            // An install that works by an import hook names its source only here.
            Some("dist-info") => editable_source(&from).into_iter().collect(),
            _ => continue,
        };
        for path in written {
            if let Ok(target) = site.join(&path).canonicalize() {
                found.insert(Lead { from: from.clone(), target });
            }
        }
    }
}
