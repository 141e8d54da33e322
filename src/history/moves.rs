//! Tells the commits that a session may have made from those that it only checked out, pulled or
//! merged. When unsure, a commit is the session's: that can cost a block, and never misses one.

use std::collections::BTreeSet;
use std::path::PathBuf;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::commit::Commit;
use super::git::Git;
use crate::env::Env;
use crate::path::as_path;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;

/// How many branches are remembered, and how many commits of one session are followed.
const MAX_COMMITS: usize = 500;
/// The actions in a reflog that move a branch to a commit without making it.
const ONLY_MOVES: [&str; 7] =
    ["checkout", "reset", "clone", "fetch", "branch", "update by", "storing"];

/// What was there before a session began.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionStart {
    /// In seconds since 1970, as a commit's date is.
    pub time: u64,
    /// The tips of branches. A date cannot tell a commit of the same second from a later one.
    pub commits: Vec<String>,
}

/// What a move of HEAD has brought from one commit.
pub struct Brought {
    pub commit: Commit,
    /// Absolute.
    pub files: BTreeSet<PathBuf>,
    /// HEAD came here by resets alone, and those may leave every file as it was.
    pub is_by_reset: bool,
}

impl SessionStart {
    pub fn now(dirs: &ProjectDirs, env: &Env) -> Self {
        let time = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let tips =
            Git::of(dirs, env).map(|git| git.lines(&["show-ref", "--hash", "--head", "--heads"]));
        Self { time, commits: tips.into_iter().flatten().take(MAX_COMMITS).collect() }
    }

    /// The last commit before HEAD, or HEAD itself, that is surely not the session's.
    pub fn last_foreign_commit(&self, git: &Git) -> Option<Commit> {
        let head = git.head()?;
        let tips = self.foreign_tips(git, &[head])?;
        // After a merge of upstream, its commit has all that the others have.
        let is_latest =
            |tip: &&String| tips.iter().all(|other| other == *tip || git.is_ancestor(other, tip));
        let id = tips.iter().find(is_latest).or(tips.last())?.clone();
        Some(Commit { git: git.clone(), id })
    }

    /// What has come from the commits of others since HEAD was at `old`.
    pub fn brought(&self, git: &Git, old: &str, head: &str) -> Vec<Brought> {
        let mut heads = vec![head.to_owned()];
        if git.tree.git_dir.join("MERGE_HEAD").exists() {
            heads.extend(git.resolve("MERGE_HEAD").ok().flatten());
        }
        if heads == [old] {
            return Vec::new();
        }
        let builds_on_old = git.is_ancestor(old, head);
        let tips = self.foreign_tips(git, &heads).unwrap_or_default();
        let is_by_reset = has_only_been_reset(git, old);
        let brought = tips.into_iter().map(|id| {
            // A merge brings what the other side did. A checkout or a rebase also takes away.
            let range = format!("{old}{}{id}", if builds_on_old { "..." } else { ".." });
            let names = git.output(&["diff", "--name-only", "-z", "--no-renames", &range, "--"]);
            let names = names.unwrap_or_default();
            let names = names.split_str("\0").filter(|name| !name.is_empty());
            let files = names.map(|name| git.tree.top.join(as_path(name))).gather();
            Brought { commit: Commit { git: git.clone(), id }, files, is_by_reset }
        });
        brought.filter(|brought| !brought.files.is_empty()).collect()
    }

    pub fn is_foreign_head(&self, git: &Git) -> bool {
        git.head().is_some_and(|head| self.own_commits(git, &[head]).is_empty())
    }

    /// The commits of others on which the session's own, up to `heads`, are built. The one that
    /// following first parents leads to comes last.
    fn foreign_tips(&self, git: &Git, heads: &[String]) -> Option<Vec<String>> {
        let own = self.own_commits(git, heads);
        let mut pending = heads.to_vec();
        let (mut tips, mut seen) = (Vec::new(), BTreeSet::new());
        pending.reverse();
        while let Some(id) = pending.pop() {
            if seen.len() > MAX_COMMITS {
                return None;
            } else if seen.insert(id.clone()) {
                match own.iter().find(|line| line[0] == id) {
                    Some(line) => pending.extend(line[1..].iter().rev().cloned()),
                    None => tips.push(id),
                }
            }
        }
        tips.reverse();
        Some(tips)
    }

    /// Each commit that the session may have made, followed by its parents.
    fn own_commits(&self, git: &Git, heads: &[String]) -> Vec<Vec<String>> {
        let since = format!("--max-age={}", self.time);
        let recent = |also_not: &[&str]| {
            let mut arguments = vec!["rev-list", "--parents", "--ignore-missing", &since];
            arguments.extend(heads.iter().map(String::as_str).chain(["--not"]));
            arguments
                .extend(self.commits.iter().map(String::as_str).chain(also_not.iter().copied()));
            let words = |line: &String| line.split(' ').map(str::to_owned).collect::<Vec<_>>();
            git.lines(&arguments).iter().map(words).collect::<Vec<_>>()
        };
        let mut commits = recent(&[]);
        if commits.is_empty() {
            return commits;
        }
        // A recent commit that a remote has was either pulled or pushed. Only a reflog tells which.
        let reflog = git.lines(&["log", "--walk-reflogs", "--all", "--format=%H %gs", &since]);
        if reflog.is_empty() {
            return commits;
        }
        let entries = reflog.iter().filter_map(|line| line.split_once(' '));
        let made: BTreeSet<_> =
            entries.filter(|(_, action)| makes_commit(action)).map(|(id, _)| id).gather();
        let unshared = recent(&["--remotes", "FETCH_HEAD"]);
        commits.retain(|line| made.contains(line[0].as_str()) || unshared.contains(line));
        commits
    }
}

fn has_only_been_reset(git: &Git, old: &str) -> bool {
    let reflog = git.lines(&["log", "--walk-reflogs", "-n20", "--format=%H %gs", "HEAD", "--"]);
    let entries = reflog.iter().filter_map(|line| line.split_once(' '));
    let actions: Vec<_> = entries.take_while(|(id, _)| *id != old).map(|(_, what)| what).collect();
    !actions.is_empty() && actions.iter().all(|action| action.starts_with("reset"))
}

fn makes_commit(action: &str) -> bool {
    let (command, detail) = action.split_once(": ").unwrap_or((action, ""));
    let is_commit = command.starts_with("commit") || command.starts_with("cherry-pick");
    let only_moves = ONLY_MOVES.iter().any(|word| command.starts_with(word))
        || ["(start)", "(finish)", "(abort)"].iter().any(|word| command.ends_with(word))
        || ["fast-forward", "forced-update", "storing "]
            .iter()
            .any(|word| detail.to_lowercase().starts_with(word));
    is_commit || !(action.is_empty() || only_moves)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reflog_tells_what_was_made_here_from_what_was_fetched() {
        for (action, expected) in [
            ("commit: fast-forward the clock", true),
            ("commit (amend): x", true),
            ("pull -q: Merge made by the 'ort' strategy.", true),
            ("rebase (pick): x", true),
            ("pull --rebase (start): checkout 1a2b", false),
            ("pull -q --ff-only: Fast-forward", false),
            ("pull: fast-forward", false),
            ("fetch -q: storing head", false),
            ("checkout: moving from main to topic", false),
            ("update by push", false),
        ] {
            assert_eq!(makes_commit(action), expected, "{action}");
        }
    }
}
