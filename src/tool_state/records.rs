//! The files in which a tool remembers what it need not do again. One that cannot be believed is
//! moved into han's state, where the last of each name is kept.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::context::NodeContext;
use crate::digest::Digest;
use crate::glob::Names;
use crate::path::RepoPath;
use crate::sealed::Format;
use crate::sorted::{Gather, Sort};
use crate::stamp::Stamp;
use crate::tools;
use crate::tree::Lookup;

const FORMAT: Format = Format("han records 1");

/// The digest of the outputs as the command last left them, and the stamp of each record then.
type Left = (Digest, BTreeMap<RepoPath, u64>);

/// A compiler's records of what it has written to a node's outputs.
pub struct Records {
    patterns: &'static [&'static str],
}

impl Records {
    /// A record holds only together with the outputs that it was written with. After a restore or
    /// an `rm`, the compiler would write a part of them and take the rest for done.
    pub fn check(
        context: &NodeContext,
        patterns: &'static [&'static str],
    ) -> Result<Option<Self>, String> {
        let Some((matcher, outputs)) = &context.outputs else { return Ok(None) };
        let left: Option<Left> = FORMAT.load(&context.state_file("records", context.node));
        let believed = left.filter(|(then, _)| then == outputs).unwrap_or_default().1;
        for record in find(context, patterns) {
            let path = record.on(context.disk.root());
            if believed.get(&record) == Some(&Stamp::of(&path).number()) {
                continue;
            }
            if matches!(context.tree.lookup(record.bytes()), Lookup::Hidden) {
                set_aside(context, &path)?;
            } else if !matcher.matches(record.bytes()) {
                return Err(format!(
                    "{record} may not describe the outputs that are there; have git ignore it"
                ));
            }
        }
        Ok(Some(Self { patterns }))
    }

    /// Without the note, the next run builds afresh.
    pub fn note(self, context: &NodeContext) {
        let Some((_, outputs)) = context.outputs else { return };
        let stamp = |record: RepoPath| {
            let stamp = Stamp::of(&record.on(context.disk.root())).number();
            (record, stamp)
        };
        let left: Left = (outputs, find(context, self.patterns).into_iter().map(stamp).gather());
        let _ = FORMAT.save(&context.state_file("records", context.node), &left);
    }
}

/// The records in the node's directory and among its outputs, and those of nested projects whose
/// directories its outputs reach.
fn find(context: &NodeContext, patterns: &[&str]) -> Vec<RepoPath> {
    let Some((outputs, _)) = &context.outputs else { return Vec::new() };
    let root = context.disk.root();
    let mut found = Vec::new();
    for pattern in patterns {
        let (below, name) = pattern.rsplit_once('/').unwrap_or(("", pattern));
        let mut dirs =
            vec![if below.is_empty() { context.dir.clone() } else { context.dir.join(below) }];
        if below.is_empty() {
            dirs.extend(outputs.stems());
            let nested = context.disk.find_below(context.tree, context.dir, &Names::new([name]));
            let nested = nested.iter().filter_map(|found| found.path.parent());
            dirs.extend(nested.filter(|dir| outputs.reaches(dir.bytes())));
        }
        for dir in dirs {
            let entries = std::fs::read_dir(dir.on(root)).into_iter().flatten().flatten();
            let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
            let names = files.filter_map(|entry| entry.file_name().into_string().ok());
            found.extend(
                names.filter(|entry| tools::matches_name(name, entry)).map(|entry| dir.join(entry)),
            );
        }
    }
    found.order_by(Ord::cmp);
    found.dedup();
    found
}

/// Has a linter that `flag` tells to skip unchanged files start with no memory of them. `place` is
/// its cache, or a directory for it.
pub fn drop_cache(context: &NodeContext, place: &Path, flag: &str) -> Result<(), String> {
    let doubt = || {
        format!(
            "with `{flag}` it skips unchanged files, although what they import may have changed; \
             remove the option, or have git ignore {}",
            context.show(place)
        )
    };
    if place.to_string_lossy().contains('$') {
        return Err(doubt());
    }
    let files: Vec<PathBuf> = match std::fs::read_dir(place) {
        Ok(entries) => {
            let is_cache =
                |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().contains("cache_");
            entries.flatten().filter(is_cache).map(|entry| entry.path()).collect()
        }
        Err(_) => place.is_file().then(|| place.to_owned()).into_iter().collect(),
    };
    for file in files {
        let real = file.canonicalize().ok();
        let inside = real.and_then(|real| RepoPath::below(context.disk.root(), &real));
        if !inside.is_some_and(|path| matches!(context.tree.lookup(path.bytes()), Lookup::Hidden)) {
            return Err(doubt());
        }
        set_aside(context, &file)?;
    }
    Ok(())
}

fn set_aside(context: &NodeContext, file: &Path) -> Result<(), String> {
    let kept = context.state_file("aside", file.as_os_str().as_encoded_bytes());
    let moved = std::fs::create_dir_all(kept.parent().unwrap_or(&kept)).and_then(|()| {
        // A linked work tree can be on another file system than its git directory.
        std::fs::rename(file, &kept)
            .or_else(|_| std::fs::copy(file, &kept).and_then(|_| std::fs::remove_file(file)))
    });
    match moved {
        Err(cause) if file.exists() => {
            Err(format!("{} may be out of date, and cannot be moved: {cause}", context.show(file)))
        }
        _ => Ok(()),
    }
}
