//! The files that count as inputs in a node's directory and above it, whatever its patterns say.
//! They serve all hooks: a needless run is better than a guess at which tool a command starts.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;

use crate::digest::{Digest, Hasher};
use crate::sorted::Sort;
use crate::tools;
pub use crate::tools::is_well_known as is_implicit;

/// Files that sit in a directory of their own, below the one that they apply to.
pub static NESTED: LazyLock<&[(&str, &str)]> = LazyLock::new(tools::nested_files);

/// The name and version of each package in a virtual environment.
pub fn installed_in(environment: &Path) -> Digest {
    let sites = tools::python::site_packages(environment);
    let entries = sites.flat_map(|site| tools::read::list(&site));
    let records = entries.filter(|entry| entry.file_name().as_bytes().ends_with(b"-info"));
    let mut names: Vec<_> = records.map(|entry| record_name(&entry, environment)).collect();
    names.order_by(Ord::cmp);
    let mut hasher = Hasher::new("installed");
    names.iter().for_each(|name| _ = hasher.bytes(name));
    hasher.finish()
}

/// A project can take its own version from git, as in `app-1.1.dev3+g1a2b3c.dist-info`. That tells
/// at which commit it was installed, and would keep clones from sharing passes.
fn record_name(record: &std::fs::DirEntry, environment: &Path) -> Vec<u8> {
    let name = record.file_name().into_vec();
    let is_own = || {
        let source = tools::python::editable_source(&record.path());
        source
            .zip(environment.parent())
            .is_some_and(|(source, home)| Path::new(&source).starts_with(home))
    };
    match name.split_once_str("-") {
        Some((package, version)) if version.contains_str(".dev") && is_own() => package.to_vec(),
        _ => name,
    }
}

/// Whether a path, given from some directory, is an implicit input there.
pub fn is_implicit_path(path: &[u8]) -> bool {
    let is = |(dir, name): &(&str, &str)| {
        crate::path::strip(dir.as_bytes(), path) == Some(name.as_bytes())
    };
    if path.contains(&b'/') { NESTED.iter().any(is) } else { is_implicit(path) }
}
