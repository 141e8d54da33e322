//! A tree in which some files hold other content than on disk.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::Zeroable;

use super::dir::{Basis, Item, Record};
use super::{Content, Dir, Kind, Tree};
use crate::path::{self, RepoPath};
use crate::sorted::Gather;
use crate::stamp::Stamp;

/// A file's path from the directory at hand, and its content. `None` removes it.
type Edit<'a> = (&'a [u8], Option<Content>);

impl Tree {
    pub fn with<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a RepoPath, Option<Content>)>,
    ) -> Self {
        let edits: Vec<_> =
            files.into_iter().map(|(file, content)| (file.bytes(), content)).collect();
        Self { root: Arc::new(edited(Some(&self.root), &edits)) }
    }

    /// Visits every file and link with the stamp that it was last seen with.
    pub fn each_file(&self, visit: &mut dyn FnMut(&[u8], Stamp)) {
        fn walk(dir: &Dir, at: &mut Vec<u8>, visit: &mut dyn FnMut(&[u8], Stamp)) {
            dir.each(at, &mut |at, entry| match entry.dir() {
                Some(below) => walk(below, at, visit),
                None if entry.content().is_some() => visit(at, entry.record.stamp),
                None => {}
            });
        }
        walk(&self.root, &mut Vec::new(), visit);
    }
}

fn edited(dir: Option<&Dir>, edits: &[Edit]) -> Dir {
    let entries = dir.into_iter().flat_map(Dir::entries);
    let mut items: BTreeMap<&[u8], Item> = entries.map(|entry| (entry.name, entry.item())).gather();
    let mut below = BTreeMap::<_, Vec<Edit>>::new();
    let mut here = Vec::new();
    for &(file, content) in edits {
        let name = path::components(file).next().unwrap_or_default();
        match path::strip(name, file) {
            Some(rest @ [_, ..]) => below.entry(name).or_default().push((rest, content)),
            _ => here.push((name, content)),
        }
    }
    for (name, edits) in below {
        let old = dir.and_then(|dir| dir.get(name)?.dir());
        let child = edited(old, &edits);
        // As in git, a directory with no file in it is not there, and so is no marker.
        if child.file_count() > 0 {
            let child = Some(Cow::Owned(Arc::new(child)));
            items.insert(name, Item { name: name.into(), record: Record::new(Kind::Dir), child });
        } else if old.is_some() {
            items.remove(name);
        }
    }
    for (name, content) in here {
        if let Some(content) = content {
            let mut record = Record::new(content.kind);
            record.digest = content.digest;
            items.insert(name, Item { name: name.into(), record, child: None });
        } else if items.get(name).is_some_and(|item| item.child.is_none()) {
            items.remove(name);
        }
    }
    Dir::new(Basis::zeroed(), items.into_values().collect())
}
