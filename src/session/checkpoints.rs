//! Takes a checkpoint of a project, carries it over a pause, and clears it away.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::agent::{AgentWork, config_files};
use super::attribution::Attribution;
use super::error::Error;
use super::journal::Journal;
use crate::checkpoint::{
    self, Activity, AgentId, Blobs, Checkpoint, Checkpoints, Ended, LastStop, NodeState,
    NodeStates, Outside,
};
use crate::config::Hook;
use crate::content::Content;
use crate::engine::{self, Project};
use crate::graph::{Graph, Selection};
use crate::history::{self, Commit, Git, SessionStart};
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;
use crate::tree::{self, Disk, Lookup};

/// Whether the checks of `event` are filtered by checkpoint. Those that prepare a session have no
/// changes to go by.
pub fn uses_checkpoint(event: &str) -> bool {
    !matches!(event, "SessionStart" | "SubagentStart" | "Setup" | "SessionEnd")
}

/// The graph and the states of every check that a checkpoint may be asked about.
fn node_states(project: &Project) -> Result<(Graph, NodeStates), Error> {
    let is_filtered = |hook: &Hook| {
        hook.is_check() && hook.triggers.iter().any(|trigger| uses_checkpoint(&trigger.event))
    };
    Ok(project.node_states(&Selection { answers: &is_filtered, ..Selection::default() })?)
}

/// A checkpoint of the files alone. That is all there can be while han's configuration is broken.
pub(super) fn of_files(attribution: Attribution, who: &AgentId) -> io::Result<Checkpoint> {
    let disk = attribution.disk;
    disk.dirs.prepare()?;
    attribution.log_changes(|activity| Checkpoint {
        who: who.clone(),
        commit: keep_uncommitted(disk, activity),
        snapshot: activity.snapshot,
        taken: checkpoint::now(),
        ..Checkpoint::default()
    })
}

/// Keeps the files that git cannot give back, and names the commit that has the rest.
fn keep_uncommitted(disk: &Disk, activity: &mut Activity) -> Option<String> {
    let tree = disk.tree();
    if activity.uncommitted.is_none() {
        let head =
            Git::of(&disk.dirs, &disk.env).and_then(|git| Some(Commit { id: git.head()?, git }));
        activity.uncommitted = head.and_then(|head| {
            let files = history::uncommitted(&head, disk.root(), &tree)?;
            Some((head.id, files.into_iter().gather()))
        });
    }
    let (commit, files) = activity.uncommitted.clone().map_or_else(
        || {
            let mut all = BTreeSet::new();
            tree.each_file(&mut |file, _| _ = all.insert(RepoPath::normalised(file)));
            (None, all)
        },
        |(commit, files)| (Some(commit), files),
    );
    let contents = files.iter().filter_map(|file| Some((file, tree.content(file.bytes())?)));
    Blobs::new(&disk.dirs, Vec::new()).keep_files(disk.root(), contents);
    activity.add_uncommitted([]);
    commit
}

/// The configuration files and named inputs that git ignores. Their content is kept too.
fn keep_ignored(project: &Project, graph: &Graph) -> BTreeMap<RepoPath, Content> {
    let (root, tree) = (project.disk.root(), project.disk.tree());
    let mut files: BTreeSet<_> =
        project.config.files.iter().filter_map(|file| RepoPath::below(root, file)).gather();
    files.retain(|file| matches!(tree.lookup(file.bytes()), Lookup::Hidden));
    for matcher in graph.order().iter().filter_map(|&node| graph[node].matcher()) {
        files.extend(tree.ignored_literals(&matcher).cloned());
    }
    let hasher = tree::FileHasher::new(&project.disk, false);
    let regular = files.into_iter().filter(|file| !file.on(root).is_symlink());
    let ignored: BTreeMap<_, _> =
        regular.filter_map(|file| Some((file.clone(), hasher.file(&file.on(root))?))).gather();
    Blobs::new(&project.disk.dirs, Vec::new())
        .keep_files(root, ignored.iter().map(|(file, &content)| (file, content)));
    ignored
}

/// Takes a checkpoint unless `who` has one. One that the first release ended passes on what it carries.
pub fn capture(
    project: &Project,
    who: &AgentId,
    start: &SessionStart,
) -> Result<Checkpoint, Error> {
    let dirs = &project.disk.dirs;
    let ended = Checkpoints(dirs).get(who);
    if let Some(live) = ended.as_ref().filter(|old| old.snapshot.is_some()) {
        return Ok(live.clone());
    }
    let attribution = Attribution { disk: &project.disk, snapshots: &project.snapshots, start };
    // The first checkpoint of a work tree waits for git, and has every manifest to read.
    let (checkpoint, states) =
        tree::side_by_side(|| of_files(attribution, who), || node_states(project));
    let (mut checkpoint, (graph, mut states)) = (checkpoint?, states?);
    checkpoint.ignored = keep_ignored(project, &graph);
    checkpoint.config = config_files(&project.disk, &project.config);
    checkpoint.hooks = project.config.active().cloned().gather();
    if let Some(ended) = ended {
        let touched =
            ended.node_states.and_then(|id| NodeStates::load(dirs, id)).unwrap_or_default();
        let state = |id: &str| {
            let now = states.get(id)?.clone();
            let Some(old) = touched.get(id) else { return Some(now) };
            let outside = if old.outside == Outside::Whole(None) {
                Outside::Whole(None)
            } else {
                now.outside
            };
            Some(NodeState { outside, closure_digest: old.closure_digest })
        };
        states = graph
            .order()
            .iter()
            .filter_map(|&node| Some((&graph[node].id, state(&graph[node].id)?)))
            .collect();
        checkpoint.carried = ended.carried;
        checkpoint.config.extend(ended.config);
        checkpoint.hooks.extend(ended.hooks);
    }
    checkpoint.node_states = Some(states.save(dirs)?);
    Checkpoints(dirs).save(&checkpoint)?;
    Ok(checkpoint)
}

/// The agent goes back to work. What has changed since it was let go is the user's, tools and
/// ignored files included. The tree must just have been observed.
pub(super) fn wake(dirs: &ProjectDirs, project: Option<&Project>, who: &AgentId) -> io::Result<()> {
    let now = project.and_then(|project| node_states(project).ok());
    Checkpoints(dirs).update(who, |checkpoint| {
        checkpoint.ended = None;
        let Some(last_stop) = checkpoint.last_stop.take() else { return };
        checkpoint.idle.push(last_stop.time..checkpoint::now());
        let load = |id: Option<_>| NodeStates::load(dirs, id?);
        let Some(((_, now), (first, before))) =
            now.zip(load(checkpoint.node_states).zip(load(last_stop.node_states)))
        else {
            return;
        };
        checkpoint.node_states =
            first.rebased(&before, &now).save(dirs).ok().or(checkpoint.node_states);
    })
}

/// Ends a session's checkpoint, and says whether it is kept for a resume.
pub(super) fn suspend(project: &Project, checkpoint: Checkpoint) -> Result<bool, Error> {
    let (dirs, who) = (&project.disk.dirs, checkpoint.who.clone());
    let (_, now) = node_states(project)?;
    let first = checkpoint.node_states.and_then(|id| NodeStates::load(dirs, id));
    // One that cannot be compared stays as it is, and makes a resumed session check everything.
    let work = AgentWork::since_checkpoint(&project.disk, &project.snapshots, checkpoint, &[]);
    let Some((changes, work)) =
        work.and_then(|work| Some((work.changes(&project.disk, &project.snapshots)?, work)))
    else {
        return Ok(true);
    };
    let is_as_found = !changes.others.is_empty() || first.is_none_or(|first| first.is_like(&now));
    if changes.is_empty() && is_as_found && work.lost_hooks(&project.config).is_empty() {
        Checkpoints(dirs).remove(&who)?;
        return Ok(false);
    }
    let node_states = Some(now.save(dirs)?);
    Checkpoints(dirs).update(&who, |checkpoint| {
        // Unless han hears of prompts, a turn may have begun since the last Stop.
        checkpoint.last_stop.take_if(|_| checkpoint.heard_since.is_none());
        checkpoint.last_stop.get_or_insert(LastStop { time: checkpoint::now(), node_states });
        // The session may be resumed under other settings.
        checkpoint.idle.extend(checkpoint.heard_since.take().map(|time| time..checkpoint::now()));
        checkpoint.ended =
            Some(Ended { changed: changes.own.into_iter().map(|change| change.path).collect() });
    })?;
    Ok(true)
}

/// Removes a checkpoint, and with a session's own, what han remembers of its blocks.
pub fn forget(dirs: &ProjectDirs, who: &AgentId) -> io::Result<()> {
    if who.agent.is_none() {
        Journal::remove(dirs, &who.session);
    }
    Checkpoints(dirs).remove(who)
}

/// Removes what has expired, and what nothing refers to.
pub fn sweep(dirs: &ProjectDirs) {
    Checkpoints(dirs).sweep(engine::snapshots_in_use(dirs));
    Journal::sweep(dirs);
}
