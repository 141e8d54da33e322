//! Reads files for the loader, and keeps a record that tells later whether any has changed.

use std::io::{self, ErrorKind};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::document::{Node, Source};
use super::{Location, Problem};
use crate::digest::{Digest, Hasher};
use crate::old_files::OldFiles;
use crate::path::as_path;
use crate::project_dirs::ProjectDirs;
use crate::sealed::Format;
use crate::sorted::{Gather, Sort};
use crate::stamp::Stamp;

const MAX_BYTES: u64 = 4 << 20;
const FORMAT: Format = Format("han config 1");
/// The tick of the coarsest file systems. A file this young could change and keep its stamp.
const TICK_SECONDS: u64 = 2;

#[derive(Clone, Copy, Serialize, Deserialize)]
enum Question {
    Content,
    /// The names in a directory, sorted, each ended by NUL.
    Names,
    /// A directory's path with links resolved.
    Directory,
    Presence,
}

impl Question {
    fn ask(self, path: &Path) -> io::Result<Vec<u8>> {
        let meta = path.metadata()?;
        match self {
            Self::Content if !meta.is_file() => Err(io::Error::other("it is not a regular file")),
            Self::Content if meta.len() > MAX_BYTES => {
                Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)))
            }
            Self::Content => std::fs::read(path),
            Self::Names => {
                let names = path.read_dir()?.map(|entry| Ok(entry?.file_name().into_vec()));
                let mut names = names.collect::<io::Result<Vec<_>>>()?;
                names.order_by(Ord::cmp);
                Ok(bstr::join("\0", names))
            }
            Self::Presence => Ok(Vec::new()),
            Self::Directory if !meta.is_dir() => Err(ErrorKind::NotADirectory.into()),
            Self::Directory => Ok(path.canonicalize()?.into_os_string().into_vec()),
        }
    }
}

impl Question {
    /// The answer on a baseline, where its old files make a difference.
    fn ask_old(self, path: &Path, old: &OldFiles) -> Option<io::Result<Vec<u8>>> {
        if old.is_empty() {
            return None;
        }
        let kept = || old.within(path).filter_map(|(file, content)| content.and(Some(file)));
        match self {
            Self::Content => old.read(path),
            Self::Presence if old.get(path) == Some(None) => Some(Err(ErrorKind::NotFound.into())),
            Self::Presence => kept().next().map(|_| Ok(Vec::new())),
            Self::Directory if path.exists() => None,
            Self::Directory => {
                kept().find(|file| *file != path).map(|_| Ok(path.as_os_str().as_bytes().into()))
            }
            Self::Names => {
                old.within(path).next()?;
                let today = self.ask(path).unwrap_or_default();
                let today = today
                    .split_str("\0")
                    .filter(|name| old.get(&path.join(as_path(name))) != Some(None));
                let put_back = kept().filter_map(|file| {
                    Some(file.strip_prefix(path).ok()?.iter().next()?.as_bytes())
                });
                Some(Ok(bstr::join(
                    "\0",
                    today.chain(put_back).gather::<std::collections::BTreeSet<_>>(),
                )))
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Fact {
    question: Question,
    path: bstr::BString,
    /// Taken before the answer, and kept only if the file was old enough to trust it.
    stamp: Option<Stamp>,
    answer: u64,
}

fn fold(answer: &io::Result<Vec<u8>>) -> u64 {
    answer.as_ref().map_or_else(|error| error.kind() as u64, |bytes| xxh3_64(bytes))
}

impl Fact {
    fn learn(question: Question, path: &Path) -> (Self, io::Result<Vec<u8>>) {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let stat = rustix::fs::stat(path).map_err(io::Error::from);
        let (stamp, answer) = match stat {
            Ok(stat) => {
                let is_old = (stat.st_ctime as u64).saturating_add(TICK_SECONDS) < now;
                let answer = question.ask(path);
                ((is_old && answer.is_ok()).then(|| Stamp::new(&stat)), answer)
            }
            Err(_) if path.is_symlink() => (None, Err(io::Error::other("its link leads nowhere"))),
            Err(error) => (is_absence(&error).then_some(Stamp::ABSENT), Err(error)),
        };
        let path = path.as_os_str().as_bytes().into();
        (Self { question, path, stamp, answer: fold(&answer) }, answer)
    }

    /// Whether the answer is still the same. `renewed` is set if a stamp can now vouch for a file
    /// that had to be read.
    fn holds(&mut self, old: &OldFiles, renewed: &mut bool) -> bool {
        let path = as_path(&self.path);
        if let Some(answer) = self.question.ask_old(path, old) {
            return fold(&answer) == self.answer;
        }
        if self.stamp.is_some_and(|stamp| stamp == Stamp::of(path)) {
            return true;
        }
        let (fresh, _) = Self::learn(self.question, path);
        *renewed |= fresh.stamp.is_some() && !matches!(self.question, Question::Presence);
        self.stamp = fresh.stamp;
        fresh.answer == self.answer
    }
}

pub struct Files<'a> {
    root: &'a Path,
    old: &'a OldFiles,
    facts: Vec<Fact>,
}

impl<'a> Files<'a> {
    pub fn new(root: &'a Path, old: &'a OldFiles) -> Self {
        Self { root, old, facts: Vec::new() }
    }

    fn ask(&mut self, question: Question, path: &Path) -> io::Result<Vec<u8>> {
        if let Some(answer) = question.ask_old(path, self.old) {
            return answer;
        }
        let (fact, answer) = Fact::learn(question, path);
        self.facts.push(fact);
        answer
    }

    /// The start of a file, as messages name it.
    pub fn start_of(&self, path: &Path) -> Location {
        Location { file: path.strip_prefix(self.root).unwrap_or(path).into(), line: 1, column: 1 }
    }

    /// A file and its values, unless there is no such file.
    pub fn document(&mut self, path: &Path) -> Result<Option<(Source, Node)>, Problem> {
        let start = self.start_of(path);
        let bytes = match self.ask(Question::Content, path) {
            Ok(bytes) => bytes,
            Err(error) if is_absence(&error) => return Ok(None),
            Err(error) => return Err(start.problem(format!("cannot read the file: {error}"))),
        };
        let source = Source::new(start.file, &bytes)?;
        let node = source.parse()?;
        Ok(Some((source, node)))
    }

    pub fn exists(&mut self, path: &Path) -> bool {
        self.ask(Question::Presence, path).is_ok()
    }

    /// The entries of a directory, in order.
    pub fn entries(&mut self, dir: &Path) -> Vec<PathBuf> {
        let names = self.ask(Question::Names, dir).unwrap_or_default();
        let names = names.split_str("\0").filter(|name| !name.is_empty());
        names.map(|name| dir.join(as_path(name))).collect()
    }

    /// The path with links resolved, if it leads to a directory.
    pub fn directory(&mut self, path: &Path) -> Option<PathBuf> {
        self.ask(Question::Directory, path).ok().map(|bytes| as_path(&bytes).to_owned())
    }
}

fn is_absence(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// What `compute` gave last time, if `key` and all that it read are the same; else what it gives
/// now. `worth_keeping` keeps han from leaving state in a project that does not use it.
pub fn remember<T: Serialize + DeserializeOwned>(
    dirs: &ProjectDirs,
    old: &OldFiles,
    name: &str,
    mut key: Hasher,
    compute: impl FnOnce(&mut Files) -> Result<T, Problem>,
    worth_keeping: impl FnOnce(&T) -> bool,
) -> Result<T, Problem> {
    let path = dirs.state.join(name);
    // Another build of han may read the same files differently.
    let build = std::env::current_exe().map_or(Stamp::ABSENT, |path| Stamp::of(&path));
    key.number(build.number()).bytes(dirs.root.as_os_str().as_bytes());
    let (key, mut renewed) = (key.finish(), false);
    if let Some((old_key, mut facts, value)) = FORMAT.load::<(Digest, Vec<Fact>, T)>(&path)
        && old_key == key
        && facts.iter_mut().all(|fact| fact.holds(old, &mut renewed))
    {
        if renewed && old.is_empty() {
            let _ = FORMAT.save(&path, &(key, facts, &value));
        }
        return Ok(value);
    }
    let mut files = Files::new(&dirs.root, old);
    let value = compute(&mut files)?;
    if old.is_empty() && worth_keeping(&value) && (dirs.git.is_some() || dirs.state.is_dir()) {
        // Without it the next load is slower, and no less right.
        let _ = FORMAT.save(&path, &(key, files.facts, &value));
    }
    Ok(value)
}
