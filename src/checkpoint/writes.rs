//! Who wrote which content to which file: a log with one line for each change.
//!
//! A line that is lost or torn leaves the author unknown.

use std::collections::BTreeSet;
use std::io::{self, Write as _};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD as BASE64;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::authors::Author;
use crate::content::{Content, Kind};
use crate::digest::{Digest, Hasher};
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sealed;
use crate::sorted::Gather;

/// The number is the format's version. Each line is a [`Write`], in base64.
const FILE_NAME: &str = "writes-2";
/// Each line is seven numbers. It is still read, for a session that spans an upgrade.
const FIRST_FILE_NAME: &str = "writes-1";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub time: u64,
    pub author: Author,
    pub path: RepoPath,
    /// What an editing tool found in the file, if it says.
    pub from: Option<Digest>,
    /// `None` if the file was removed.
    pub to: Option<Content>,
}

impl Write {
    fn parse(line: &str) -> Option<Self> {
        postcard::from_bytes(&BASE64.decode(line).ok()?).ok()
    }

    fn line(&self) -> String {
        BASE64.encode(postcard::to_stdvec(self).unwrap_or_default()) + "\n"
    }

    /// Gives the hash of its path with it, since version 1 has no more.
    fn parse_version_1(line: &str) -> Option<(u64, Self)> {
        let number = |word: &str| u64::from_str_radix(word, 16).ok().filter(|_| word.len() == 16);
        let numbers = line.split(' ').map(number).collect::<Option<Vec<_>>>()?;
        let [time, session, agent, path, from, to, kind] = numbers.try_into().ok()?;
        let digest = |number: u64| {
            let mut digest = Digest::default();
            digest.0[..8].copy_from_slice(&number.to_be_bytes());
            digest
        };
        let kind = if kind == Kind::Executable as u64 { Kind::Executable } else { Kind::File };
        let write = Self {
            time,
            author: Author { session, agent },
            path: RepoPath::root(),
            from: (from != 0).then(|| digest(from)),
            to: Some(Content { kind, digest: digest(to) }),
        };
        Some((path, write))
    }
}

fn path_number(path: &RepoPath) -> u64 {
    Hasher::new("path").bytes(path.bytes()).quick()
}

fn read(dirs: &ProjectDirs, name: &str) -> String {
    let bytes = std::fs::read(dirs.state.join(name)).unwrap_or_default();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The changes since some moment, by file, oldest first.
#[derive(Default)]
pub struct Writes(HashMap<u64, Vec<Write>>);

impl Writes {
    /// Does nothing in a project that has no state yet, since no checkpoint could ask.
    pub fn note(dirs: &ProjectDirs, writes: &[Write]) -> io::Result<()> {
        if writes.is_empty() {
            return Ok(());
        }
        // The first line end keeps a torn line from taking this one with it.
        let text: String =
            ["\n".to_owned()].into_iter().chain(writes.iter().map(Write::line)).collect();
        match fs_err::OpenOptions::new().append(true).create(true).open(dirs.state.join(FILE_NAME))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            file => file?.write_all(text.as_bytes()),
        }
    }

    pub fn since(dirs: &ProjectDirs, time: u64) -> Self {
        let (older, newer) = (read(dirs, FIRST_FILE_NAME), read(dirs, FILE_NAME));
        let newer =
            newer.lines().filter_map(Write::parse).map(|write| (path_number(&write.path), write));
        let all = older.lines().filter_map(Write::parse_version_1).chain(newer);
        all.filter(|(_, write)| write.time >= time).fold(
            Self::default(),
            |mut writes, (path, write)| {
                writes.0.entry(path).or_default().push(write);
                writes
            },
        )
    }

    pub fn of(&self, path: &RepoPath) -> &[Write] {
        self.0.get(&path_number(path)).map_or(&[], Vec::as_slice)
    }

    /// The files that somebody has written.
    pub fn paths(&self) -> BTreeSet<&RepoPath> {
        self.0.values().flatten().map(|write| &write.path).filter(|path| !path.is_root()).gather()
    }

    pub fn has_any_by(&self, is_wanted: impl Fn(Author) -> bool) -> bool {
        self.0.values().flatten().any(|write| is_wanted(write.author))
    }

    /// Drops the changes before `time`.
    pub(super) fn forget_before(dirs: &ProjectDirs, time: u64) {
        let older = read(dirs, FIRST_FILE_NAME);
        if older.lines().filter_map(Write::parse_version_1).all(|(_, write)| write.time < time) {
            let _ = std::fs::remove_file(dirs.state.join(FIRST_FILE_NAME));
        }
        let all: Vec<_> = read(dirs, FILE_NAME).lines().filter_map(Write::parse).collect();
        if all.iter().any(|write| write.time < time) {
            let kept: String =
                all.iter().filter(|write| write.time >= time).map(Write::line).collect();
            let _ = sealed::replace(&dirs.state.join(FILE_NAME), &[kept.as_bytes()]);
        }
    }
}
