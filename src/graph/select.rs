//! Which nodes a command asks for.

use std::collections::BTreeSet;

use super::{Graph, GraphError, NodeId};
use crate::config::{Config, Dependency, Hook, HookId};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::suggest::did_you_mean;

#[derive(Clone)]
pub struct Selection<'a> {
    /// `hook`, `plugin/hook` or `plugin`, each with or without `@dir`. With none, `answers` decides.
    pub targets: Vec<String>,
    /// Whether a hook belongs to the event at hand.
    pub answers: &'a (dyn Fn(&Hook) -> bool + Sync),
    /// Only nodes in or below it or, if there are none, each hook's nearest above it.
    pub directory: Option<RepoPath>,
    /// If there are any, only nodes whose directory holds one of these files.
    pub around: Vec<RepoPath>,
    pub skip_dependencies: bool,
}

impl Default for Selection<'_> {
    /// The Stop graph.
    fn default() -> Self {
        Self {
            targets: Vec::new(),
            answers: &|hook| hook.triggers_for("Stop").next().is_some(),
            directory: None,
            around: Vec::new(),
            skip_dependencies: false,
        }
    }
}

impl Selection<'_> {
    /// The hooks that a target names, and its directory. A short name that fits several hooks
    /// means those of the event, if any is.
    fn named<'c, 't>(
        &self,
        target: &'t str,
        config: &'c Config,
    ) -> Result<(Vec<&'c HookId>, Option<&'t str>), GraphError> {
        // A plugin's name may itself start with `@`, and a directory's may hold one.
        let split = target.char_indices().skip(1).find(|(_, c)| *c == '@').map(|(at, _)| at);
        let (name, dir) =
            split.map_or((target, None), |at| (&target[..at], Some(&target[at + 1..])));
        let all = || config.hooks.keys();
        let mut ids: Vec<_> =
            all().filter(|id| id.name == name || id.to_string() == name).collect();
        if ids.is_empty() {
            ids = all().filter(|id| id.plugin == name).collect();
        }
        if ids.iter().any(|id| self.answered_by(id, config)) {
            ids.retain(|id| self.answered_by(id, config));
        }
        if ids.is_empty() {
            let known: Vec<_> = all().flat_map(|id| [id.name.clone(), id.to_string()]).collect();
            let hint = did_you_mean(name, known.iter().map(String::as_str));
            return Err(GraphError::Selection(format!("there is no hook `{name}`{hint}")));
        }
        Ok((ids, dir))
    }

    fn answered_by(&self, id: &HookId, config: &Config) -> bool {
        config.hooks[id].iter().any(|rule| rule.hook.enabled && (self.answers)(&rule.hook))
    }

    /// The hooks asked for, those that they need, and those that run the same command, in order.
    pub fn hooks<'c>(&self, config: &'c Config) -> Result<Vec<&'c HookId>, GraphError> {
        let mut pending = Vec::new();
        for target in &self.targets {
            pending.extend(self.named(target, config)?.0);
        }
        let of_event = config.hooks.keys().filter(|id| self.answered_by(id, config));
        let hooks = |id| config.hooks[id].iter().map(|rule| &rule.hook);
        let commands: BTreeSet<_> =
            pending.iter().flat_map(|&id| hooks(id)).map(|hook| &hook.command).gather();
        let is_duplicate = |id| hooks(id).any(|hook| commands.contains(&hook.command));
        pending.extend(of_event.filter(|&id| self.targets.is_empty() || is_duplicate(id)));
        let mut found = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if config.hooks.contains_key(id) && found.insert(id) {
                // After an edit han looks at those files alone, and so would take every install for due.
                let is_followed = |on: &&Dependency| !on.is_setup || self.around.is_empty();
                let needed = hooks(id).flat_map(|hook| &hook.depends_on).filter(is_followed);
                pending.extend(needed.map(|on| &on.hook));
            }
        }
        Ok(found.into_iter().collect())
    }
}

impl Graph {
    /// The nodes asked for, without their dependencies, in the order of their ids.
    pub fn select(
        &self,
        selection: &Selection,
        config: &Config,
    ) -> Result<Vec<NodeId>, GraphError> {
        let mut nodes = Vec::new();
        if selection.targets.is_empty() {
            nodes.extend(self.dag.node_indices().filter(|&n| (selection.answers)(self[n].hook())));
        }
        for target in &selection.targets {
            let (ids, dir) = selection.named(target, config)?;
            let all = || ids.iter().flat_map(|&id| &self.by_hook[id]);
            let path = dir.and_then(|dir| RepoPath::root().resolve(dir));
            let fits = |at: &RepoPath| {
                dir.is_none_or(|dir| path.as_ref() == Some(at) || at.to_string() == dir)
            };
            let count = nodes.len();
            nodes.extend(all().filter(|(at, _)| fits(at)).map(|(_, node)| node));
            if let Some(dir) = dir
                && nodes.len() == count
            {
                let known: Vec<_> = all().map(|(at, _)| at.to_string()).collect();
                let hint = did_you_mean(dir, known.iter().map(String::as_str));
                let message =
                    format!("there is no node `{target}`: the hook does not run in `{dir}`{hint}");
                return Err(GraphError::Selection(message));
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        if !selection.around.is_empty() {
            nodes.retain(|&node| selection.around.iter().any(|file| self[node].dir.contains(file)));
        }
        if let Some(directory) = &selection.directory {
            if nodes.iter().any(|&node| directory.contains(&self[node].dir)) {
                nodes.retain(|&node| directory.contains(&self[node].dir));
            } else {
                let nearest = |node| {
                    directory.ancestors().find_map(|dir| super::node_in(self.siblings(node), &dir))
                };
                nodes.retain(|&node| nearest(node) == Some(node));
            }
        }
        Ok(nodes)
    }

    /// The node and all that it depends on, in order.
    pub fn closure_of(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let is_needed = self.with_dependencies(&[node]);
        self.order.iter().copied().filter(move |node| is_needed[node.index()])
    }

    /// Marks `nodes` and all that they depend on.
    pub fn with_dependencies(&self, nodes: &[NodeId]) -> Vec<bool> {
        let mut marked = vec![false; self.len()];
        nodes.iter().for_each(|node| marked[node.index()] = true);
        for &node in self.order.iter().rev() {
            if marked[node.index()] {
                self.dependencies(node).for_each(|needed| marked[needed.index()] = true);
            }
        }
        marked
    }
}
