//! What a pass leaves behind, and the form in which it is stored.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::digest::Digest;
use crate::path::RepoPath;
use crate::sealed::Format;
use crate::sorted::Gather;

pub(super) const FORMAT: Format = Format("han entry 1");

/// Room for about a million outputs.
const MAX_RECORD: u64 = 128 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entry {
    pub duration: Duration,
    pub outputs: Vec<Output>,
    /// The outputs that the command did not write, or not by itself. They may hold someone's own
    /// work, so they are never put back.
    pub untouched_outputs: Vec<RepoPath>,
    pub log: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub path: RepoPath,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// The plain blake3 of the bytes, and the 0o777 bits.
    File { digest: Digest, mode: u32 },
    /// The link's target.
    Link(Vec<u8>),
}

/// An entry as it is stored. It names its key, so that it proves nothing under another name.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub key: Digest,
    pub duration: Duration,
    pub outputs: Vec<Output>,
    untouched_outputs: Vec<RepoPath>,
    /// The log, cut at each mention of the root. The reader joins it with its own root.
    log: Vec<BString>,
}

impl Record {
    pub fn new(key: Digest, entry: &Entry, root: &Path) -> Self {
        let log = cut_at(&entry.log, root.as_os_str().as_bytes());
        let (outputs, untouched_outputs) = (entry.outputs.clone(), entry.untouched_outputs.clone());
        Self { key, duration: entry.duration, outputs, untouched_outputs, log }
    }

    pub fn into_entry(self, root: &Path) -> Entry {
        let log = bstr::join(root.as_os_str().as_bytes(), self.log);
        Entry {
            duration: self.duration,
            outputs: self.outputs,
            untouched_outputs: self.untouched_outputs,
            log,
        }
    }

    /// Reads the record of `key`, checking all of it. `origin` names it in an error.
    pub fn read(key: Digest, reader: impl Read, origin: &Path) -> Result<Self, Fault> {
        let mut bytes = Vec::new();
        reader.take(MAX_RECORD).read_to_end(&mut bytes)?;
        let record = FORMAT.unseal(&bytes).and_then(|payload| postcard::from_bytes(payload).ok());
        let record = record.filter(|record: &Self| record.key == key);
        let record = record.ok_or_else(|| Fault::Damaged(origin.to_owned()))?;
        check_paths(&record.outputs)?;
        Ok(record)
    }

    /// The content that it refers to, each piece once.
    pub fn blobs(&self) -> BTreeSet<Digest> {
        self.outputs.iter().filter_map(Output::blob).gather()
    }
}

impl Output {
    pub(super) fn blob(&self) -> Option<Digest> {
        match self.content {
            Content::File { digest, .. } => Some(digest),
            Content::Link(_) => None,
        }
    }
}

/// Refuses outputs that no run could have left. `RepoPath` has already ruled out `..` and `/x`.
pub(super) fn check_paths(outputs: &[Output]) -> Result<(), Fault> {
    let mut paths = BTreeSet::new();
    for Output { path, .. } in outputs {
        if path.is_root() || path.components().any(|name| name.eq_ignore_ascii_case(b".git")) {
            return Err(Fault::Refused(path.clone(), "no output can be there"));
        }
        if !paths.insert(path.bytes()) {
            return Err(Fault::Refused(path.clone(), "it is listed twice"));
        }
    }
    for Output { path, .. } in outputs {
        if path.bytes().find_iter("/").any(|slash| paths.contains(&path.bytes()[..slash])) {
            return Err(Fault::Refused(path.clone(), "it leads through a link or a file"));
        }
    }
    Ok(())
}

/// Splits `log` where `root` stands as a path, and not as a part of some longer name.
fn cut_at(log: &[u8], root: &[u8]) -> Vec<BString> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_".contains(byte);
    let ends_in_colour = |text: &[u8]| {
        let before_numbers = |text: &[u8]| {
            text.trim_end_with(|c| c.is_ascii_digit() || c == ';').ends_with(b"\x1b[")
        };
        text.strip_suffix(b"m").is_some_and(before_numbers)
    };
    let (mut pieces, mut start) = (Vec::new(), 0);
    for at in log.find_iter(root) {
        let (before, after) = (&log[..at], &log[at + root.len()..]);
        let begins = !before.last().is_some_and(in_name) || ends_in_colour(before);
        let ends = !after.strip_prefix(b".").unwrap_or(after).first().is_some_and(in_name);
        if begins && ends && root != b"/" {
            pieces.push(log[start..at].into());
            start = at + root.len();
        }
    }
    pieces.push(log[start..].into());
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_names_the_readers_root_and_keeps_other_paths() {
        let log = b"/app/x \x1b[1;31m/app/y file:///app src/app/z /apple /app.old in /app.\xff";
        let entry = Entry { log: log.to_vec(), ..Entry::default() };
        let record = Record::new(Digest::default(), &entry, Path::new("/app"));
        assert_eq!(
            record.into_entry(Path::new("/b")).log.as_bstr(),
            b"/b/x \x1b[1;31m/b/y file:///b src/app/z /apple /app.old in /b.\xff".as_bstr()
        );
    }
}
