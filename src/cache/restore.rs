//! Makes a node's outputs on disk match an entry.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::Fault;
use super::directory::{self, BLOBS, Directory};
use super::entry::{Content, Output, check_paths};
use crate::digest::Digest;
use crate::path::{RepoPath, as_path};
use crate::sealed::DRAFT;
use crate::sorted::{Gather, Sort};

/// Whether it has the name of an output that is still being built.
pub fn is_draft(file: &RepoPath) -> bool {
    let rest = file.name().strip_prefix(DRAFT.as_bytes());
    rest.is_some_and(|rest| !rest.is_empty() && rest.iter().all(u8::is_ascii_hexdigit))
}

/// Every path and every blob is checked before the first change. It gives up, with `false`, where
/// it would replace bytes that no store holds, or a file that is no longer as `present` has it.
pub fn restore(
    stores: &[&Directory],
    wanted: &[Output],
    root: &Path,
    present: &[Output],
) -> Result<bool, Fault> {
    check_paths(wanted)?;
    let found: BTreeMap<_, _> = present.iter().map(|had| (&had.path, had)).gather();
    let mut missing: Vec<_> =
        wanted.iter().filter(|want| found.get(&want.path) != Some(want)).collect();
    let mut stale: BTreeSet<_> = found.keys().copied().gather();
    wanted.iter().for_each(|want| _ = stale.remove(&want.path));

    for path in missing.iter().map(|output| &output.path).chain(stale.iter().copied()) {
        check_way(root, path, &stale)?;
    }
    let mut sources = BTreeMap::new();
    for digest in missing.iter().filter_map(|output| output.blob()).gather::<BTreeSet<_>>() {
        let store = stores.iter().find(|store| store.holds(digest));
        sources.insert(digest, *store.ok_or_else(|| damaged(stores, digest))?);
    }

    let replaced = missing.iter().map(|output| &output.path).chain(stale.iter().copied());
    let replaced: BTreeSet<_> = replaced.filter_map(|path| found.get(path)?.blob()).gather();
    if !replaced.into_iter().all(|digest| stores.iter().any(|store| store.holds(digest))) {
        return Ok(false);
    }

    // Links come last, and each way is checked again: where names ignore case, a link `a` could
    // otherwise lead `A/x` out of the root.
    missing.order_by_key(|output| output.blob().is_none());
    for path in &stale {
        if !may_replace(&path.on(root), found.get(path).copied()) {
            return Ok(false);
        }
        remove(&path.on(root)).map_err(Fault::Restore)?;
    }
    for output in missing {
        check_way(root, &output.path, &BTreeSet::new())?;
        let had = found.get(&output.path).copied();
        if !place(output, had, root, &sources).map_err(Fault::Restore)? {
            return Ok(false);
        }
    }
    for path in stale {
        let dirs = path.ancestors().skip(1).filter(|dir| !dir.is_root());
        // As in git, a directory goes with the last of its files.
        let _ = dirs.map(|dir| dir.on(root)).try_for_each(std::fs::remove_dir);
    }
    Ok(true)
}

/// Whether `path` holds no file, or still the one that it `had`. A download can take minutes, and
/// someone may have saved a file meanwhile.
fn may_replace(path: &Path, had: Option<&Output>) -> bool {
    let Ok(meta) = path.symlink_metadata() else { return true };
    match had.map(|had| &had.content) {
        None => meta.is_dir(),
        Some(Content::Link(target)) => path.read_link().is_ok_and(|now| now == as_path(target)),
        Some(Content::File { digest, .. }) => {
            meta.is_file()
                && directory::open(path).and_then(Digest::of_reader).ok() == Some(*digest)
        }
    }
}

/// Names the copy that is there but wrong, or else the place where one should be.
fn damaged(stores: &[&Directory], digest: Digest) -> Fault {
    let mut paths = stores.iter().map(|store| store.path(BLOBS, digest));
    Fault::Damaged(paths.clone().find(|path| path.exists()).or(paths.next()).unwrap_or_default())
}

/// Whatever lies above `path` must be a real directory, absent, or about to be removed.
fn check_way(root: &Path, path: &RepoPath, stale: &BTreeSet<&RepoPath>) -> Result<(), Fault> {
    let above: Vec<_> = path.ancestors().skip(1).filter(|dir| !dir.is_root()).collect();
    for dir in above.iter().rev().take_while(|dir| !stale.contains(dir)) {
        match fs_err::symlink_metadata(dir.on(root)) {
            Ok(meta) if meta.is_dir() => {}
            Ok(_) => return Err(Fault::Refused(path.clone(), "it leads through a link or a file")),
            Err(error) if error.kind() == ErrorKind::NotFound => break,
            Err(error) => return Err(Fault::Restore(error)),
        }
    }
    Ok(())
}

/// Builds the output beside its place and renames it, so that no reader sees half of it and
/// nothing is written through a link, hard or soft, that stands there.
fn place(
    output: &Output,
    had: Option<&Output>,
    root: &Path,
    sources: &BTreeMap<Digest, &Directory>,
) -> io::Result<bool> {
    let target = output.path.on(root);
    fs_err::create_dir_all(target.parent().unwrap_or(root))?;
    // The name is fixed, so that the next attempt replaces what a killed one left.
    let draft = target.with_file_name(format!("{DRAFT}{}", Digest::of(output.path.name()).short()));
    remove(&draft)?;
    let build = || {
        match &output.content {
            Content::Link(to) => fs_err::os::unix::fs::symlink(as_path(to), &draft)?,
            Content::File { digest, mode } => {
                let mut file = fs_err::File::create_new(&draft)?;
                file.set_permissions(PermissionsExt::from_mode(mode & 0o777))?;
                if directory::copy(sources[digest].open_blob(*digest)?, &mut file)? != *digest {
                    return Err(io::Error::other(format!("the copy of {} changed", output.path)));
                }
            }
        }
        if !may_replace(&target, had) {
            return remove(&draft).map(|()| false);
        }
        if target.symlink_metadata().is_ok_and(|meta| meta.is_dir()) {
            // This fails, as it should, if any file is left in there.
            for dir in walkdir::WalkDir::new(&target).contents_first(true) {
                fs_err::remove_dir(dir?.path())?;
            }
        }
        fs_err::rename(&draft, &target).map(|()| true)
    };
    build().inspect_err(|_| drop(remove(&draft)))
}

/// Removes a file or a link, if it is there.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs_err::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path::path;

    #[test]
    fn a_file_that_is_saved_meanwhile_or_has_no_copy_stays() {
        let output = |name: &str, text: &str| Output {
            path: path(name),
            content: Content::File { digest: Digest::of(text), mode: 0o644 },
        };
        for (name, on_disk, seen, is_restored) in [
            ("out", "old", Some("old"), true),
            ("out", "saved meanwhile", Some("old"), false),
            ("out", "saved meanwhile", None, false),
            ("out", "evicted", Some("evicted"), false),
            ("stale", "old", Some("old"), true),
            ("stale", "saved meanwhile", Some("old"), false),
        ] {
            let scratch = tempfile::tempdir().unwrap();
            let (root, store) = (scratch.path(), Directory::new(scratch.path()));
            for text in ["old", "new"] {
                store.write_blob(Digest::of(text), text.as_bytes()).unwrap();
            }
            std::fs::write(root.join(name), on_disk).unwrap();
            let present = Vec::from_iter(seen.map(|text| output(name, text)));
            let restored = restore(&[&store], &[output("out", "new")], root, &present).unwrap();
            let is_kept = std::fs::read(root.join(name)).is_ok_and(|now| now == on_disk.as_bytes());
            assert_eq!((restored, is_kept), (is_restored, !is_restored), "{name}: {on_disk}");
        }
    }
}
