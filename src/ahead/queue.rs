//! What is asked of the process that runs ahead. Events write it, and that process reads it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::checkpoint::{self, AgentId};
use crate::process::internal_command;
use crate::project_dirs::ProjectDirs;
use crate::sealed::{self, Format};
use crate::sorted::Gather;

const FORMAT: Format = Format("han ahead 1");
const FILE: &str = "ahead";
/// Held while the file is changed, and while the process starts or decides to end.
const QUEUE_LOCK: &str = "ahead.lock";
/// Held by the process for as long as it lives.
const SHIFT_LOCK: &str = "ahead-running.lock";
/// No event waits longer for the sake of work that is optional.
const PATIENCE: Duration = Duration::from_millis(100);

/// An agent whose Stop should be prepared.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    /// For the matchers of SubagentStop.
    pub agent_type: Option<String>,
    /// When it last changed a file, as [`checkpoint::now`] gives it. `None` once its Stop has
    /// begun: commands that run may finish, and Stop starts the others itself.
    pub since: Option<u64>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    /// An agent that is taken out has its commands ended.
    pub wishes: BTreeMap<AgentId, Wish>,
    /// Rises whenever files may have changed.
    pub edits: u64,
    /// The tools that agents are running themselves, by agent and tool call.
    pub calls: BTreeMap<(AgentId, String), BTreeSet<String>>,
    /// The han processes that want results now, each with whether it has nothing else to do.
    pub waiters: BTreeMap<i32, bool>,
}

impl Queue {
    pub fn load(dirs: &ProjectDirs) -> Self {
        FORMAT.load(&dirs.state.join(FILE)).unwrap_or_default()
    }

    /// Changes the queue if there is one. With none, this costs one look at a name.
    pub fn amend<T>(dirs: &ProjectDirs, change: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !dirs.state.join(FILE).exists() {
            return None;
        }
        let _lock = lock(dirs).ok()?;
        let mut queue = Self::load(dirs);
        let result = change(&mut queue);
        queue.save(dirs).ok()?;
        Some(result)
    }

    /// Asks for an agent's checks, and starts the process unless it is at work.
    pub fn wish(dirs: &ProjectDirs, who: &AgentId, agent_type: Option<String>) -> io::Result<()> {
        let _lock = lock(dirs)?;
        let mut queue = Self::load(dirs);
        queue.wishes.insert(who.clone(), Wish { agent_type, since: Some(checkpoint::now()) });
        queue.edits += 1;
        queue.save(dirs)?;
        if !is_at_work(dirs) {
            // A host waits until the hook's pipes close, so the process must hold none of them.
            let mut command = internal_command("ahead")?;
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            command.current_dir(&dirs.root).spawn()?;
        }
        Ok(())
    }

    /// Has the commands that run ahead look at their inputs again.
    pub fn note_changes(dirs: &ProjectDirs) {
        Self::amend(dirs, |queue| queue.edits += 1);
    }

    pub fn busy_tools(&self) -> BTreeSet<String> {
        self.calls.values().flatten().cloned().gather()
    }

    fn save(&self, dirs: &ProjectDirs) -> io::Result<()> {
        let path = dirs.state.join(FILE);
        if self.wishes.is_empty() && self.calls.is_empty() {
            return fs_err::remove_file(path).or_else(|error| match error.kind() {
                io::ErrorKind::NotFound => Ok(()),
                _ => Err(error),
            });
        }
        FORMAT.save(&path, self)
    }
}

fn lock(dirs: &ProjectDirs) -> io::Result<File> {
    sealed::lock_within(&dirs.state.join(QUEUE_LOCK), PATIENCE)
}

/// Whether a process is running ahead in this work tree.
pub fn is_at_work(dirs: &ProjectDirs) -> bool {
    File::open(dirs.state.join(SHIFT_LOCK)).is_ok_and(|file| file.try_lock_shared().is_err())
}

/// The right to be the one process that runs ahead in a work tree.
pub struct Shift<'a> {
    dirs: &'a ProjectDirs,
    lock: File,
}

impl<'a> Shift<'a> {
    /// `None` if another process has it.
    pub fn begin(dirs: &'a ProjectDirs) -> Option<Self> {
        // An event that asks whether anyone is at work holds the lock for a moment.
        let lock = sealed::lock_within(&dirs.state.join(SHIFT_LOCK), PATIENCE).ok()?;
        Some(Self { dirs, lock })
    }

    /// Ends it, unless a wish has come that is not in `served`. A wish that comes a moment later
    /// finds nobody at work, and starts another process.
    pub fn try_end(&self, served: &Queue) -> bool {
        if !self.dirs.state.is_dir() {
            return true;
        }
        let Ok(_lock) = lock(self.dirs) else { return true };
        let mut queue = Queue::load(self.dirs);
        if queue.wishes != served.wishes {
            return false;
        }
        // Open calls stay, since checks that gave way are wished for again when those end.
        queue = Queue { calls: queue.calls, ..Queue::default() };
        let _ = queue.save(self.dirs);
        let _ = self.lock.unlock();
        true
    }
}
