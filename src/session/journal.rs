//! What han remembers of a session across its work trees: where it has been, and what it has been
//! blocked for.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::decide::Blocks;
use crate::checkpoint::{self, EXPIRY};
use crate::history::SessionStart;
use crate::project_dirs::ProjectDirs;
use crate::sealed::{self, Format};
use crate::sorted::Gather;

const FORMAT: Format = Format("han session 2");
const FIRST_FORMAT: Format = Format("han session 1");

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Journal {
    /// When han first saw the session start, as [`checkpoint::now`] gives it.
    pub started: Option<u64>,
    /// Each root that it has reached, with the agents that were there. `None` is the main agent.
    pub roots: BTreeMap<PathBuf, BTreeSet<Option<String>>>,
    agents: BTreeMap<Option<String>, Blocks>,
    /// Hashes of what the user has been told.
    told: BTreeSet<u64>,
    /// The subagents that have started, and have not been let go since.
    pub unfinished: BTreeSet<String>,
    pub start: Option<SessionStart>,
}

impl Journal {
    fn dir(dirs: &ProjectDirs) -> PathBuf {
        dirs.shared.join("sessions")
    }

    fn path(dirs: &ProjectDirs, session: &str) -> PathBuf {
        Self::dir(dirs).join(checkpoint::file_name(session))
    }

    pub fn load(dirs: &ProjectDirs, session: &str) -> Self {
        let path = Self::path(dirs, session);
        FORMAT.load(&path).or_else(|| Self::load_version_1(&path)).unwrap_or_default()
    }

    fn load_version_1(path: &std::path::Path) -> Option<Self> {
        type FirstBlocks = BTreeMap<Option<String>, (Vec<u64>, Vec<u64>, u32, u64)>;
        let (started, roots, agents, told): (_, _, FirstBlocks, _) = FIRST_FORMAT.load(path)?;
        let agents = agents.into_iter().map(|(agent, (failures, reported, in_turn, counted))| {
            let failures = failures.into_iter().map(|id| (id, 0)).gather();
            (agent, Blocks { failures, reported, in_turn, counted })
        });
        Some(Self { started, roots, agents: agents.gather(), told, ..Self::default() })
    }

    /// Changes the journal while no other process can. A change that changes nothing takes no lock
    /// and writes nothing.
    pub fn update<T>(
        dirs: &ProjectDirs,
        session: &str,
        change: impl Fn(&mut Self) -> T,
    ) -> io::Result<T> {
        let attempt = || {
            let old = Self::load(dirs, session);
            let mut new = old.clone();
            (change(&mut new), Some(new).filter(|new| *new != old))
        };
        if let (result, None) = attempt() {
            return Ok(result);
        }
        dirs.prepare()?;
        let _lock = sealed::lock_within(
            &dirs.shared.join("sessions.lock"),
            std::time::Duration::from_secs(2),
        )?;
        let (result, new) = attempt();
        new.map_or(Ok(()), |new| FORMAT.save(&Self::path(dirs, session), &new))?;
        Ok(result)
    }

    pub fn remove(dirs: &ProjectDirs, session: &str) {
        let _ = std::fs::remove_file(Self::path(dirs, session));
    }

    pub fn sweep(dirs: &ProjectDirs) {
        for path in checkpoint::files_in(&Self::dir(dirs)) {
            if checkpoint::is_older(&path, EXPIRY) {
                let _ = std::fs::remove_file(path);
            }
        }
    }

    /// A session that is resumed may be blocked for anything again.
    pub fn end(&mut self) {
        self.agents.clear();
        self.unfinished.clear();
    }

    /// Whether the user has yet to hear this.
    pub fn is_news(&mut self, subject: u64) -> bool {
        self.told.insert(subject)
    }

    pub fn has_been(&self, root: &std::path::Path, agent: &Option<String>) -> bool {
        self.roots.get(root).is_some_and(|agents| agents.contains(agent))
    }

    pub fn blocks(&self, agent: &Option<String>) -> Blocks {
        self.agents.get(agent).cloned().unwrap_or_default()
    }

    pub fn set_blocks(&mut self, agent: &Option<String>, blocks: Blocks) {
        if blocks != self.blocks(agent) {
            self.agents.insert(agent.clone(), blocks);
        }
    }
}

/// Whether han has had any event of this session in the repository.
pub fn is_known(dirs: &ProjectDirs, session: &str) -> bool {
    Journal::path(dirs, session).exists()
}
