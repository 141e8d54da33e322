//! Turns the trace of an execution into the node's record, and so into the key of its result.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Worker, WorkerIo};
use crate::config::Observe;
use crate::engine::key::Key;
use crate::engine::observed_pass::Lookup;
use crate::engine::watch::{InputChange, Movement};
use crate::fingerprint::{
    Fingerprint, Fingerprinter, Keyed, Observation, Observed, Subject, Touches, paths_to_scan,
};
use crate::observe::{Coverage, PathSet, Record};
use crate::path::RepoPath;
use crate::process::trace::{Obstacle, Trace};
use crate::process::{End, Finished};
use crate::tree::{ScanError, Tree};

/// How many of a node's earlier lists of paths are kept for checkpoints' sake.
const MAX_REPLACED: usize = 16;

/// What an execution has shown.
pub struct Learnt {
    fingerprint: Fingerprint,
    pub movement: Movement,
    /// It read another checkout, so its result is not this one's.
    pub is_foreign: bool,
    pub warning: Option<String>,
}

impl Worker<'_> {
    fn last_record(&self) -> Option<&Arc<Record>> {
        self.fingerprint().observed.as_ref()?.record.as_ref()
    }

    /// A fingerprint by which the cache has a pass. A failure with the node's own outweighs any.
    pub(super) fn other_observed_pass(
        &self,
        io: &WorkerIo,
    ) -> Result<Option<Fingerprint>, ScanError> {
        let (view, node, fingerprint) = (self.view, self.task.node, self.fingerprint());
        if fingerprint.observed.is_none() || view.has_failed(node, &self.key) {
            return Ok(None);
        }
        let (files, needs) = (self.files.as_ref(), &self.task.needs);
        Lookup { view, node, fingerprint, files, needs }.find_pass(io.runner)
    }

    /// Without a cache there is no key to find, and so nothing is observed.
    pub(super) fn is_traced(&self) -> bool {
        let is_exempt = self.last_record().is_some_and(|record| {
            record.definition == self.node.spec.definition
                && record.obstacle.as_ref().is_some_and(Obstacle::is_lasting)
        });
        self.fingerprint().observed.is_some() && self.cache().is_some() && !is_exempt
    }

    /// Call it before the watch ends, which then also vouches for the declared inputs as seen here.
    pub(super) fn learn(&self, trace: Trace, finished: &Finished) -> Result<Learnt, ScanError> {
        let (view, disk, last) = (self.view, &self.view.project.disk, self.last_record());
        let Trace { touches, obstacles } = trace;
        let obstacle = obstacles.into_iter().min_by_key(Obstacle::leaves_record);
        let has_set = obstacle.as_ref().is_none_or(Obstacle::leaves_record);
        let touches = Touches::new(if has_set { touches } else { Vec::new() });
        let scope = paths_to_scan(&touches.paths_to_scan(disk.root()), &disk.tree());
        let tree = if scope.is_empty() { disk.tree() } else { disk.rescan(&scope, true)? };

        let may_narrow = self.node.observes() == Observe::Only && obstacle.is_none();
        let mut observation = self.classify(&touches, &tree, may_narrow);
        let coverage = match obstacle {
            Some(_) => Coverage::Partial,
            None if may_narrow && !observation.reads_history => Coverage::Only,
            None => Coverage::Beyond,
        };
        let mut reads = std::mem::take(&mut observation.reads);
        let mut outside = std::mem::take(&mut observation.outside);
        let has_passed = finished.end == End::Exit(0);
        // A run that failed, or had only some files, has not read all that a whole one would.
        let earlier = last.filter(|last| last.definition == self.node.spec.definition);
        let had_only_some = self.key.narrowed.is_some() || self.node.hook().per_file;
        if let Some(earlier) = earlier
            && (!has_passed || had_only_some)
        {
            let old = earlier.set.iter().flat_map(|set| set.reads());
            reads.extend(old.filter(|read| !touches.may_have_written(&read.path.on(disk.root()))));
            outside.0.extend(disk.observations.outside(earlier.outside.0).0.iter().cloned());
        }
        // Until it passes again, an older pass says nothing of the outside files as they are now.
        let was_private = self.fingerprint().observed.as_ref().is_some_and(|it| it.is_private);
        let stamps = outside.stamps();
        let record = Record {
            set: has_set.then(|| PathSet::new(reads, coverage, &self.node.dir).into()),
            obstacle,
            reads_history: observation.reads_history,
            definition: self.node.spec.definition,
            fingerprint: 0,
            replaced: Vec::new(),
            outside: (disk.observations.add_outside(outside), stamps),
            is_private: observation.foreign_file.is_some() || was_private && !has_passed,
            own_state: std::mem::take(&mut observation.own_state).into(),
        };
        let warning = self.warning(&record, &observation);
        let fingerprinter = Fingerprinter::new(view.graph, disk, tree, true);
        let fingerprint = fingerprinter.fingerprint_by(self.task.node, Some(record.into()));
        let movement = self.movement(&observation);
        Ok(Learnt {
            fingerprint,
            movement,
            is_foreign: observation.other_checkout.is_some(),
            warning,
        })
    }

    fn classify(&self, touches: &Touches, after: &Tree, may_narrow: bool) -> Observation {
        let graph = self.view.graph;
        let mut keyed = Keyed {
            matches: self.node.matcher().filter(|_| !may_narrow),
            built: HashMap::default(),
        };
        let is_needed = graph.with_dependencies(&self.view.needs(self.task.node));
        for needed in graph.order().iter().filter(|id| is_needed[id.index()]) {
            for stem in graph[*needed].outputs().iter().flat_map(|outputs| outputs.stems()) {
                keyed.built.entry(stem).or_default().extend(graph[*needed].outputs());
            }
        }
        touches.classify(&Subject {
            disk: &self.view.project.disk,
            before: &self.watch.before.tree,
            after,
            outputs: self.node.outputs().as_ref(),
            keyed: &keyed,
            report: self.node.report().as_ref(),
            opens_inputs: self.node.calls(self.view.project.disk.root()).opens_inputs(),
            own_state: self.last_record().map_or(&[], |record| &record.own_state),
        })
    }

    fn movement(&self, observation: &Observation) -> Movement {
        let disk = &self.view.project.disk;
        let mut movement = Movement::default();
        if !observation.changed.is_empty() {
            movement
                .add(Movement { change: InputChange::Changed, files: observation.changed.clone() });
        }
        for touch in observation.disturbed() {
            let path = RepoPath::below(disk.root(), touch.path());
            let is_source = path.as_ref().is_some_and(|path| {
                [&self.watch.before.tree, &disk.tree()]
                    .iter()
                    .any(|tree| tree.content(path.bytes()).is_some())
            });
            // Tools stat all that they list. A server's log would have them run again and again.
            let matters = is_source || touch.is_opened;
            let change = if matters { InputChange::Changed } else { InputChange::Unsure };
            movement
                .add(Movement { change, files: path.into_iter().filter(|_| matters).collect() });
        }
        movement
    }

    /// Each reason is given once. `han why` has it from then on.
    fn warning(&self, record: &Record, observation: &Observation) -> Option<String> {
        let (id, last) = (&self.node.id, self.last_record());
        if let Some(file) = &observation.other_checkout {
            let file = file.display();
            return Some(format!(
                "{id} is not cached: it read {file}, in another checkout of this repository"
            ));
        }
        let last_obstacle = last.and_then(|last| last.obstacle.as_ref());
        match &record.obstacle {
            Some(obstacle) if obstacle.is_general() => {
                let is_news = !self.view.project.disk.observations.has_met(obstacle);
                return is_news.then(|| format!("only declared inputs count here: {obstacle}"));
            }
            Some(obstacle) if last_obstacle.is_none() => {
                let how =
                    if record.set.is_some() { "observed only in part" } else { "not observed" };
                return Some(format!("{id} is {how}, so declare what it reads: {obstacle}"));
            }
            _ => {}
        }
        let file =
            observation.foreign_file.as_ref().filter(|_| last.is_none_or(|it| !it.is_private))?;
        Some(format!(
            "{id} reads {}, outside the project, so its pass is not shared",
            file.display()
        ))
    }

    /// From here on the node goes by the record of this fingerprint.
    pub(super) fn adopt(&mut self, fingerprint: Fingerprint) {
        let observations = &self.view.project.disk.observations;
        if let Some(observed) = &fingerprint.observed
            && let Some(record) = observed.record.as_deref()
        {
            let old_lists = self.fingerprint().observed.iter().flat_map(Observed::lists).flatten();
            let is_kept = |id: u64| observed.lists().iter().flatten().any(|(kept, _)| *kept == id);
            let mut replaced: Vec<_> = old_lists.filter(|(id, _)| !is_kept(*id)).collect();
            replaced.extend(self.last_record().iter().flat_map(|last| &last.replaced));
            replaced.truncate(MAX_REPLACED);
            let record = Record { fingerprint: fingerprint.own(), replaced, ..record.clone() };
            observations.set(&self.node.id, record.into());
        }
        self.key = Key::new(&fingerprint, self.files.as_ref(), &self.task.needs);
        self.watch.fingerprints[0] = fingerprint;
    }

    pub(super) fn adopt_learnt(&mut self, learnt: Learnt, finished: &Finished) {
        let old_key = self.key.digest;
        self.adopt(learnt.fingerprint);
        // Another process can find a pass by the cache's path sets, but a failure only by the record.
        if finished.end != End::Exit(0) && self.key.digest != old_key {
            self.view.project.or_warn(self.view.project.disk.save_observations());
        }
    }

    /// Lets other runs find the pass that has just been stored.
    pub(super) fn share_path_set(&self) {
        let Some((observed, cache)) = self.fingerprint().observed.as_ref().zip(self.cache()) else {
            return;
        };
        if let Some(set) = observed.record.as_ref().and_then(|record| record.set.as_ref()) {
            cache.add_path_set(observed.sets_key(), set.to_shared());
        }
    }
}
