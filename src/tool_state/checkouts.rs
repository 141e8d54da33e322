//! Installed packages that lead into another checkout of the project. A test then runs that
//! checkout's code, and its pass says nothing of this one's.

use std::path::Path;

use bstr::BString;

use super::context::NodeContext;
use crate::digest::Hasher;
use crate::project_dirs::{WorkTree, is_jj_workspace};
use crate::tools::{self, Calls};

pub fn doubt(context: &NodeContext, calls: &Calls) -> Option<String> {
    let dir = context.absolute_dir();
    let strays_in = |modules: &Path| strays(context, modules);
    tools::leads(&dir, &context.disk.env, calls, &strays_in).into_iter().find_map(|lead| {
        let is_top = |dir: &&Path| dir.join(".git").exists() || is_jj_workspace(dir);
        let top = lead.target.ancestors().find(is_top)?;
        let own = context.disk.root().ancestors().find(is_top)?;
        if top == own || !is_same_project(own, top, &lead.target) {
            return None;
        }
        // A relative entry for this checkout's copy of the code comes first.
        if is_overridden(context, &own.join(lead.target.strip_prefix(top).ok()?)) {
            return None;
        }
        Some(format!(
            "it may have run the code of another checkout, since {} leads to {}; install the \
             project in this one",
            context.show(&lead.from),
            lead.target.display()
        ))
    })
}

/// A large workspace has thousands of links, and every command would read them all.
fn strays(context: &NodeContext, modules: &Path) -> Option<Vec<BString>> {
    let (disk, tree) = (context.disk, context.tree);
    let is_own = |dir: &Path| {
        let below = dir.strip_prefix(disk.root());
        below.is_ok_and(|below| tree.dir(below.as_os_str().as_encoded_bytes()).is_some())
    };
    let stat = rustix::fs::stat(modules).ok()?;
    let (mut question, mut basis) = (Hasher::new("strays"), Hasher::new("shape"));
    question.bytes(modules.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    basis.bytes(disk.root().as_os_str().as_encoded_bytes()).number(tree.dir(b"")?.shape());
    disk.of_listing(&question, basis, &stat, || tools::strays(modules, &is_own))
}

/// Whether `PYTHONPATH` names `own`, this checkout's copy of a directory.
fn is_overridden(context: &NodeContext, own: &Path) -> bool {
    let entries = context.disk.env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
    let mut entries =
        entries.filter_map(|entry| context.absolute_dir().join(entry).canonicalize().ok());
    entries.any(|entry| entry == own)
}

/// Work trees share a git directory. A clone or a copy has a package of the same name in the same
/// place. Any other repository is a library that the user works on beside this one.
fn is_same_project(own: &Path, other: &Path, target: &Path) -> bool {
    if let (Some(own), Some(other)) = (WorkTree::at(own), WorkTree::at(other))
        && own.common_dir == other.common_dir
    {
        return true;
    }
    let places = target.ancestors().filter_map(|dir| dir.strip_prefix(other).ok());
    let mut names = places.filter_map(|place| Some((package_name(&other.join(place))?, place)));
    names.next().is_some_and(|(name, place)| package_name(&own.join(place)) == Some(name))
}

fn package_name(dir: &Path) -> Option<String> {
    let of_python = || {
        let project =
            toml::Value::Table(tools::read::text(&dir.join("pyproject.toml"))?.parse().ok()?);
        let table = project.get("project").or_else(|| project.get("tool")?.get("poetry"))?;
        Some(table.get("name")?.as_str()?.to_owned())
    };
    let of_node =
        || Some(tools::read::json(&dir.join("package.json"))?["name"].as_str()?.to_owned());
    of_python().or_else(of_node)
}
