//! What is going on in a work tree: the calls that are running, and the tree that han saw last.
//! Whatever differs from that tree at the next event is the work of those calls.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::authors::Author;
use super::files::now;
use crate::digest::Digest;
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sealed::{self, Format};
use crate::sorted::Sort;
use crate::stamp::Stamp;

const FORMAT: Format = Format("han activity 1");
/// The longest that hosts let a call run in the foreground. An older one may belong to a session
/// that was killed, and must not hide the changes of others from then on.
const LONGEST_CALL: Duration = Duration::from_mins(10);
/// With more files than this, it is quicker to ask git again than to carry the list along.
const MAX_UNCOMMITTED: usize = 500;
const FORGOTTEN_AFTER: Duration = Duration::from_hours(24);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub snapshot: Option<Digest>,
    /// git's HEAD, and the stamp of its sparse patterns, when files last changed.
    pub head: Option<String>,
    pub sparse: Stamp,
    /// A commit, and the files that have differed from it since. It can give back all the others.
    pub uncommitted: Option<(String, BTreeSet<RepoPath>)>,
    calls: Vec<OpenCall>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct OpenCall {
    author: Author,
    id: String,
    started: u64,
    kind: CallKind,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum CallKind {
    Foreground,
    Background,
    /// A formatter, run by the han process with this id.
    Writer(i32),
}

impl Activity {
    pub fn load(dirs: &ProjectDirs) -> Self {
        FORMAT.load(&dirs.state.join("activity")).unwrap_or_default()
    }

    /// Keeps other processes from changing it, or any checkpoint, until the file is dropped.
    pub fn lock(dirs: &ProjectDirs) -> io::Result<File> {
        sealed::lock_within(&dirs.state.join("activity.lock"), Duration::from_secs(5))
    }

    /// Changes it under the lock, and writes it if that made a difference.
    pub fn update<T>(dirs: &ProjectDirs, change: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        let _lock = Self::lock(dirs)?;
        let old = Self::load(dirs);
        let mut new = old.clone();
        let result = change(&mut new);
        if new != old {
            FORMAT.save(&dirs.state.join("activity"), &new)?;
        }
        Ok(result)
    }

    pub fn open(&mut self, author: Author, id: &str, kind: CallKind) {
        self.calls.push(OpenCall { author, id: id.to_owned(), started: now(), kind });
    }

    /// Ends one call. Where a host gives no ids, they are all empty, and the oldest goes.
    pub fn close(&mut self, author: Author, id: &str) {
        if let Some(at) = self.calls.iter().position(|call| call.author == author && call.id == id)
        {
            self.calls.remove(at);
        }
    }

    /// Ends the calls that are chosen by their author, id and kind. False if there is none.
    pub fn close_all(&mut self, is_over: impl Fn(Author, &str, CallKind) -> bool) -> bool {
        self.calls.extract_if(.., |call| is_over(call.author, &call.id, call.kind)).count() > 0
    }

    pub fn add_uncommitted(&mut self, files: impl IntoIterator<Item = RepoPath>) {
        self.uncommitted.take_if(|(_, known)| {
            known.extend(files);
            known.len() > MAX_UNCOMMITTED
        });
    }

    pub fn is_open(&self, author: Author, id: &str) -> bool {
        self.calls.iter().any(|call| call.author == author && call.id == id)
    }

    pub fn is_calling(&self, author: Author) -> bool {
        self.calls.iter().any(|call| call.author == author && call.kind == CallKind::Foreground)
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// Who may have made a change since the last event.
    pub fn suspects(&self) -> Vec<Author> {
        let is_exclusive =
            |call: &OpenCall| call.kind == CallKind::Foreground && call.age() < LONGEST_CALL;
        let is_agents = |call: &&OpenCall| !matches!(call.kind, CallKind::Writer(_));
        let mut authors: Vec<_> =
            self.calls.iter().filter(is_agents).map(|call| call.author).collect();
        // A server that runs in the background all day does not explain what others do meanwhile.
        if !self.calls.iter().any(is_exclusive) {
            authors.push(Author::UNCLAIMED);
        }
        authors.order_by(Ord::cmp);
        authors.dedup();
        authors
    }

    /// Whether a call or a writer is at work that will end soon, unlike a server in the background.
    pub fn has_editors(&self) -> bool {
        self.calls.iter().any(|call| call.kind != CallKind::Background)
    }

    pub fn has_writer(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.kind, CallKind::Writer(_)))
    }

    /// Drops the calls whose end nobody will tell of. Their changes must have been logged.
    pub fn drop_abandoned(&mut self) {
        self.calls.retain(|call| match call.kind {
            CallKind::Writer(pid) => crate::process::is_alive(pid),
            _ => call.age() < FORGOTTEN_AFTER,
        });
    }
}

impl OpenCall {
    fn age(&self) -> Duration {
        Duration::from_nanos(now().saturating_sub(self.started))
    }
}
