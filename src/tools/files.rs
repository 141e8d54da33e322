//! Which names of files the table knows.

use std::sync::LazyLock;

use super::table;
use crate::sorted::Sort;

/// Each well-known name as what comes before its `*`, and after. Sorted, since every name in the
/// tree is looked up.
static NAMES: LazyLock<Vec<(&str, Option<&str>)>> = LazyLock::new(|| {
    let names = table::all().flat_map(|tool| tool.files).filter(|name| !name.contains('/'));
    let mut names: Vec<_> = names
        .map(|name| match name.split_once('*') {
            Some((start, end)) => (start, Some(end)),
            None => (*name, None),
        })
        .collect();
    names.order_by(Ord::cmp);
    names
});

static NESTED: LazyLock<Vec<(&str, &str)>> = LazyLock::new(|| {
    let paths = table::all().flat_map(|tool| tool.files);
    let mut nested: Vec<_> = paths.filter_map(|path| path.split_once('/')).collect();
    // Their order is part of keys.
    nested.order_by(Ord::cmp);
    nested
});

/// Whether a file of this name is an input of every hook in its directory and below.
pub fn is_well_known(name: &[u8]) -> bool {
    let after = NAMES.partition_point(|(start, _)| start.as_bytes() <= name);
    after.checked_sub(1).is_some_and(|at| match NAMES[at] {
        (whole, None) => whole.as_bytes() == name,
        (start, Some(end)) => {
            name.strip_prefix(start.as_bytes()).is_some_and(|rest| rest.ends_with(end.as_bytes()))
        }
    })
}

/// The well-known files that sit in a directory of their own, below the one that they apply to.
pub fn nested_files() -> &'static [(&'static str, &'static str)] {
    &NESTED
}

/// The files in which the package manager of this lockfile notes what it has installed.
pub fn receipts(lockfile: &[u8]) -> &'static [&'static str] {
    let mut managers = table::all().filter_map(|tool| tool.packages.as_ref());
    let manager =
        managers.find(|packages| packages.lockfiles.iter().any(|name| name.as_bytes() == lockfile));
    manager.map_or(&[], |manager| manager.receipts)
}

/// Whether some tool keeps its private state under this name. Names that a project could also use
/// for its sources, such as `build`, are left out: ask `Calls::caches` for those.
pub fn is_cache(name: &str) -> bool {
    let patterns = table::all().flat_map(|tool| tool.caches);
    patterns
        .filter(|pattern| pattern.starts_with(['.', '_', '*']))
        .any(|pattern| matches_name(pattern, name))
}

/// Matches a pattern that has at most one `*`.
pub fn matches_name(pattern: &str, name: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    }
}
