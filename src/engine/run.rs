//! Plays rounds until the tree is still, then writes down what they came to.

use std::collections::BTreeSet;

use super::build_log::BuildLog;
use super::due::Chosen;
use super::key::Key;
use super::round::{Round, Verdicts};
use super::verdict::{MAX_ATTEMPTS, Validity, Verdict};
use super::view::{RunContext, View};
use super::{Error, Event, Outcome, Project, Request, Run, Status};
use crate::baseline::{Affected, Origin};
use crate::checkpoint::Checkpoints;
use crate::config::Observe;
use crate::fingerprint::Cause;
use crate::graph::{Graph, NodeId};
use crate::path::RepoPath;
use crate::prose::list;
use crate::sorted::Gather;
use crate::tree::{Tree, map_in_parallel, side_by_side};

/// Nodes run out of attempts long before this, unless someone else keeps changing the tree.
const MAX_ROUNDS: usize = 32;

impl Project {
    pub fn run(&self, request: &Request, emit: &mut dyn FnMut(Event)) -> Result<Run, Error> {
        self.scan_if_needed(&request.selection)?;
        let (mut build_log, cache) = (self.build_log(), self.cache(request));
        let context = RunContext { project: self, build_log: &build_log, cache: cache.as_ref() };
        let runner = request.runner();
        let mut tree = self.disk.tree();
        let mut graph = self.graph_of(&tree, &request.selection, &build_log, &runner)?;
        let (mut past, mut chosen, mut rounds) = (Verdicts::default(), Chosen::default(), 0);
        let (mut node_states, first_tree) = (None, tree.clone());
        let (mut verdicts, mut warnings, changed) = loop {
            let view = chosen.view(context, &graph, tree.clone(), request)?;
            let (verdicts, used_workers) = if rounds > 0 && all_hold(&view, &past) {
                let wanted = view.wanted.iter();
                (wanted.filter_map(|&node| past.remove(&graph[node].id)).collect(), false)
            } else {
                Round::new(&view, request, &runner, &mut past, emit).play()?
            };
            rounds += 1;
            let is_stopped = runner.stopped().is_some() || request.leave_checks.is_set();
            let is_lost = is_stopped && verdicts.iter().any(|it| !it.outcome.status.is_ok());
            let has_checks = self.partial_scan().is_none()
                && graph.order().iter().any(|&it| graph[it].is_check());
            // Ahead, files that move are an agent's edits, and those bring a run of their own.
            let is_last = request.ahead.is_some() || rounds == MAX_ROUNDS;
            if !used_workers || !has_checks || is_lost || is_last {
                let mut warnings = view.warnings();
                if used_workers && rounds == MAX_ROUNDS {
                    warnings.push(format!("files were still changing after {MAX_ROUNDS} rounds"));
                }
                let verdicts = in_order(&graph, &view, verdicts);
                if matches!(request.since.first(), Some(Origin::Agent(_))) {
                    node_states = Some(view.node_states());
                }
                let changed = view.changed_files().to_vec();
                // No round follows to see what this one's commands have changed.
                if used_workers && self.partial_scan().is_none() && request.ahead.is_none() {
                    self.disk.rescan(&self.scope_after(&view), true)?;
                }
                discard(request, view);
                break (verdicts, warnings, changed);
            }
            let scope = self.scope_after(&view);
            let (after, ()) = side_by_side(
                || self.disk.rescan(&scope, true),
                || {
                    chosen.fingerprints = view.into_fingerprints();
                    let id = |verdict: &Verdict| verdict.outcome.id.clone();
                    chosen.taken_up.extend(verdicts.iter().map(id));
                    past.reserve(verdicts.len());
                    past.extend(verdicts.into_iter().map(|verdict| (id(&verdict), verdict)));
                },
            );
            let before = std::mem::replace(&mut tree, after?);
            if !before.is_like(&tree) {
                chosen.fingerprints.clear();
            }
            if before.digest() != tree.digest() {
                graph = self.graph_of(&tree, &request.selection, &build_log, &runner)?;
            }
        };
        discard(request, graph);

        self.record(&mut build_log, &mut verdicts, &tree);
        warnings.extend(verdicts.iter_mut().filter_map(|verdict| verdict.attempts.warning.take()));
        warnings.extend(unstable(&verdicts));
        warnings.dedup();
        // A cache would keep these under the cap with its own files. Only failures add to them.
        if cache.is_none() && verdicts.iter().any(|verdict| verdict.outcome.status.is_failure()) {
            self.or_warn(self.records.trim(self.config.settings.cache_max_size, self.opened.1));
        }
        let in_use = || build_log.passes().map(|pass| pass.key).collect();
        warnings.extend(cache.into_iter().flat_map(|cache| cache.finish(&in_use)));
        discard(request, build_log);
        let rewritten: BTreeSet<_> =
            verdicts.iter().flat_map(|verdict| &verdict.attempts.rewrote).cloned().gather();
        let changes = first_tree.changes(&self.disk.tree()).into_iter().map(|change| change.path);
        Ok(Run {
            also_changed: changes.filter(|path| !rewritten.contains(path)).gather(),
            rewritten,
            changed,
            outcomes: verdicts.into_iter().map(last_word).collect(),
            warnings,
            node_states,
            elapsed: self.opened.0.elapsed(),
        })
    }

    /// What to look at after a round, whose commands may have written anywhere.
    fn scope_after(&self, view: &View) -> Vec<RepoPath> {
        if !self.scans_only_inputs {
            return vec![RepoPath::root()];
        }
        view.wanted.iter().flat_map(|&node| view.inputs(node).scope()).collect()
    }

    fn record(&self, build_log: &mut BuildLog, verdicts: &mut [Verdict], tree: &Tree) {
        if self.partial_scan().is_none() {
            verdicts.iter().for_each(|verdict| self.note_execution(verdict));
        }
        let (mut entries, mut has_passes) = (Vec::new(), false);
        for Verdict { outcome, attempts, .. } in
            verdicts.iter_mut().filter(|_| self.partial_scan().is_none())
        {
            let Some(mut log_entry) = attempts.log_entry.take() else { continue };
            if let Some(pass) = log_entry.pass.as_mut().filter(|pass| Some(pass.key) == outcome.key)
            {
                (pass.snapshot, has_passes) = (tree.digest(), true);
            }
            entries.push((outcome.id.clone(), *log_entry));
        }
        if has_passes {
            self.or_warn(self.snapshots.save(tree));
        }
        if !entries.is_empty() {
            // The index would be saved next in any case.
            let saved = side_by_side(|| self.disk.save(), || build_log.save(entries, tree));
            self.or_warn(saved.0.and(saved.1));
            let checkpoints = Checkpoints(&self.disk.dirs);
            if checkpoints.is_sweep_due() {
                checkpoints.sweep(build_log.passes().map(|pass| pass.snapshot));
            }
        }
    }
}

/// Whether a round would keep every verdict of the last one. Asked of all nodes in parallel, that is
/// far quicker than the round, and it is the usual answer.
fn all_hold(view: &View, past: &Verdicts) -> bool {
    let verdict = |node: NodeId| past.get(&view.graph[node].id);
    let holds = |node| {
        let needs = view.needs(node).into_iter().map(|needed| Some(verdict(needed)?.dep_result()));
        let (needs, facts) = (needs.collect::<Option<Vec<_>>>()?, view.facts(node));
        let key = Key::new(view.fingerprint(node), facts.files.as_ref(), &needs);
        Some(verdict(node)?.holds(&key, &facts.outputs))
    };
    let is_plain = |verdict: &Verdict| verdict.validity == Validity::Cacheable;
    past.values().all(is_plain)
        && map_in_parallel(view.wanted.len(), |at| holds(view.wanted[at]) == Some(true))
            .into_iter()
            .all(|holds| holds)
}

/// Freeing thousands of fingerprints would only delay the answer. Only the process that runs ahead
/// lives on.
fn discard<T>(request: &Request, value: T) {
    if request.ahead.is_none() {
        std::mem::forget(value);
    }
}

/// The verdicts of the wanted and the unaffected nodes, each after those that run before it.
pub fn in_order(graph: &Graph, view: &View, wanted: Vec<Verdict>) -> Vec<Verdict> {
    let mut is_unaffected = vec![false; graph.len()];
    view.unaffected.iter().for_each(|node| is_unaffected[node.index()] = true);
    let mut verdicts = Vec::with_capacity(wanted.len() + view.unaffected.len());
    let mut wanted = view.wanted.iter().zip(wanted).peekable();
    for &id in graph.order() {
        let node = &graph[id];
        let mut verdict = match wanted.next_if(|(next, _)| **next == id) {
            Some((_, verdict)) => verdict,
            None if is_unaffected[id.index()] => {
                Verdict::without_key(node, Status::Unaffected, Cause::Unaffected)
            }
            None => continue,
        };
        verdict.outcome.is_dependency_only = view.affected(id) == Affected::No;
        if node.observes() != Observe::Off {
            verdict.outcome.observed = view.project.disk.observations.get(&node.id);
        }
        verdicts.push(verdict);
    }
    verdicts
}

/// A pass on inputs that have moved since is no pass, if the run ended before it could try again.
fn last_word(verdict: Verdict) -> Outcome {
    match verdict.outcome.status {
        Status::Passed if verdict.validity == Validity::Stale => {
            Outcome { status: Status::Cancelled, causes: vec![Cause::Moved], ..verdict.outcome }
        }
        _ => verdict.outcome,
    }
}

fn unstable(verdicts: &[Verdict]) -> Option<String> {
    let unstable = || verdicts.iter().filter(|verdict| verdict.attempts.is_unstable);
    unstable().next()?;
    let files: BTreeSet<_> = unstable().flat_map(|verdict| &verdict.attempts.moved).gather();
    let is_involved = |it: &&Verdict| {
        let mut written = it.attempts.rewrote.iter().chain(it.outputs.iter().map(|it| &it.path));
        it.attempts.is_unstable || written.any(|file| files.contains(file))
    };
    let nodes = list(verdicts.iter().filter(is_involved).map(|verdict| &verdict.outcome.id));
    let files = if files.is_empty() { "inputs".to_owned() } else { list(files) };
    Some(format!(
        "{files} kept changing through {MAX_ATTEMPTS} rounds of {nodes}; \
         the last exit status stands, and is not cached"
    ))
}
