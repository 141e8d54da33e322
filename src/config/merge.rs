//! Folds the layers, key by key, into each hook's rules.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::depends::Wanted;
use super::keys::HookKeys;
use super::layer::{Definition, Kind, Layer};
use super::names::{Names, find_plugin};
use super::read::Located;
use super::writers::looks_like_writer;
use super::{Config, DepScope, Hook, HookId, Location, Observe, Problem, Rule};
use crate::glob::Globs;
use crate::path::RepoPath;
use crate::sorted::{Gather, Sort};
use crate::suggest::did_you_mean;

const MAX_HOOKS: usize = 5000;

/// What one layer says of one hook.
struct Part<'a> {
    layer: &'a Layer,
    at: Location,
    keys: HookKeys,
    before_all: Option<Located<String>>,
}

/// A rule whose dependencies are still names.
struct Draft {
    dir: RepoPath,
    exact: bool,
    is_home: bool,
    hook: Hook,
    wanted: Vec<Wanted>,
}

pub struct Merge<'a> {
    pub config: &'a mut Config,
    /// Plugins that are broken or were not found, which has been reported.
    pub unavailable: &'a [String],
    pub default_timeout: Duration,
}

impl Merge<'_> {
    /// Takes the layers of each kind weakest first, and a directory's before those below it.
    pub fn run(mut self, mut layers: Vec<Layer>) -> Result<(), Problem> {
        layers.order_by_key(|layer| layer.kind);
        let hooks: Vec<_> =
            layers.iter_mut().map(|layer| std::mem::take(&mut layer.hooks)).collect();
        let mut parts: BTreeMap<HookId, Vec<Part>> = BTreeMap::new();
        let mut overrides = Vec::new();
        for (layer, definitions) in layers.iter().zip(hooks) {
            for Definition { mut id, at, keys, before_all } in definitions {
                // A han.toml that gives a command may define a group named like some alias.
                let defines = !layer.kind.overrides() && keys.command.is_some();
                let is_known = defines || parts.contains_key(&id);
                if !is_known && let Some(plugin) = find_plugin(&self.config.plugins, &id.plugin) {
                    id.plugin.clone_from(&plugin.name);
                }
                if layer.kind.overrides() {
                    overrides.push((id.clone(), layer.kind, at.clone()));
                }
                if parts.len() >= MAX_HOOKS && !parts.contains_key(&id) {
                    return Err(at.problem(format!("there are more than {MAX_HOOKS} hooks")));
                }
                parts.entry(id).or_default().push(Part { layer, at, keys, before_all });
            }
        }
        let has_command = |part: &Part| !part.layer.kind.overrides() && part.keys.command.is_some();
        let defined = parts.iter().filter(|(_, parts)| parts.iter().any(has_command));
        let defined: BTreeSet<HookId> = defined.map(|(id, _)| id.clone()).gather();
        for (id, kind, at) in overrides.into_iter().filter(|(id, ..)| !defined.contains(id)) {
            let is_here = defined.iter().any(|known| known.plugin == id.plugin);
            if (is_here || kind != Kind::UserYaml) && !self.unavailable.contains(&id.plugin) {
                self.config.warnings.push(at.problem(no_such_hook(&id, &defined)));
            }
        }
        let mut drafts = BTreeMap::new();
        for (id, mut parts) in parts {
            self.check_commands(&id, &parts, &defined)?;
            if defined.contains(&id) {
                let mut shared = parts.iter_mut().rev().filter(|part| !part.layer.kind.is_exact());
                let before_all = shared.find_map(|part| part.before_all.take());
                let mut rules = self.drafts(&id, parts)?;
                if let Some(first) = before_all.and_then(|command| prelude(command, &mut rules)) {
                    drafts.insert(first.hook.id.clone(), vec![first]);
                }
                drafts.insert(id, rules);
            }
        }
        let hooks = drafts.keys().cloned().gather();
        self.resolve(drafts, hooks)
    }

    /// Each table in a han.toml must meet a command, in its directory, above it or below it.
    fn check_commands(
        &mut self,
        id: &HookId,
        parts: &[Part],
        defined: &BTreeSet<HookId>,
    ) -> Result<(), Problem> {
        let is_bare = |part: &&Part| part.keys.command.is_none() && part.layer.kind == Kind::Toml;
        for part in parts.iter().filter(is_bare) {
            let meets = |other: &Part| {
                let (ours, theirs) = (&part.layer.dir, &other.layer.dir);
                other.keys.command.is_some() && (theirs.contains(ours) || ours.contains(theirs))
            };
            if defined.contains(id) && parts.iter().any(meets)
                || self.unavailable.contains(&id.plugin)
            {
                continue;
            }
            if part.keys.enabled == Some(false) {
                self.config.warnings.push(part.at.problem(no_such_hook(id, defined)));
                continue;
            }
            let others = defined.iter().filter(|other| *other != id).map(HookId::to_string);
            let hint = did_you_mean(&id.to_string(), others);
            return Err(part.at.problem(format!("`{id}` has no `command`{hint}")));
        }
        Ok(())
    }

    fn drafts(&self, id: &HookId, mut parts: Vec<Part>) -> Result<Vec<Draft>, Problem> {
        let plugin = parts.first().filter(|part| part.layer.kind == Kind::Plugin);
        let plugin_root = plugin.and_then(|part| part.layer.file.parent());
        let mut scopes: BTreeMap<(RepoPath, bool), Vec<usize>> = BTreeMap::new();
        for (index, Part { layer, .. }) in parts.iter().enumerate() {
            scopes.entry((layer.dir.clone(), layer.kind.is_exact())).or_default().push(index);
        }
        let mut drafts = Vec::new();
        for (dir, exact) in scopes.keys() {
            let above = dir.ancestors().map(|dir| (dir, false));
            let applying = above.chain(exact.then(|| (dir.clone(), true)));
            let mut order: Vec<_> =
                applying.filter_map(|scope| scopes.get(&scope)).flatten().collect();
            order.order_by(Ord::cmp);
            let (mut keys, mut is_home) = (HookKeys::default(), false);
            for &index in order {
                let Part { layer, at, keys: own, .. } = &mut parts[index];
                // Most hooks have one rule, and then nothing needs copying.
                let mut own = if scopes.len() == 1 { std::mem::take(own) } else { own.clone() };
                is_home |= own.command.is_some() && layer.dir == *dir && !layer.kind.is_exact();
                if let (true, Some(old), Some(new)) =
                    (layer.kind.overrides(), &keys.if_changed, &mut own.if_changed)
                {
                    *new = Globs::new(old.written().iter().chain(new.written()))
                        .map_err(|error| at.problem(error.to_string()))?;
                }
                keys.overlay(own);
            }
            if let Some(command) = keys.command.take() {
                let wanted = keys.depends_on.take().map(|list| list.0).unwrap_or_default();
                let at = command.at.clone();
                let hook = self.hook(id, command, keys, plugin_root);
                if hook.per_file && (!hook.command.contains("HAN_FILES") || hook.outputs.is_some())
                {
                    let needs = "a command that takes `${HAN_FILES}`, and no `outputs`";
                    return Err(at.problem(format!("`{id}`: `per_file` needs {needs}")));
                }
                drafts.push(Draft { dir: dir.clone(), exact: *exact, is_home, hook, wanted });
            }
        }
        Ok(drafts)
    }

    fn hook(
        &self,
        id: &HookId,
        command: Located<String>,
        keys: HookKeys,
        plugin_root: Option<&Path>,
    ) -> Hook {
        let default = Hook::new(id.clone(), command.value, command.at);
        // An empty value lets a stronger source take a key away again.
        let text = |value: Option<String>| value.filter(|text| !text.is_empty());
        let globs = |value: Option<Globs>| value.filter(|globs| !globs.written().is_empty());
        let setup = keys.setup.unwrap_or(false);
        // An install reads and writes a great many files, none of which says whether it is due.
        let observe = if setup { Observe::Off } else { self.config.settings.observe };
        let report = text(keys.report);
        Hook {
            writes: keys.writes.unwrap_or_else(|| looks_like_writer(&id.name, &default.command)),
            setup,
            triggers: keys.event.map_or(default.triggers, |list| list.0),
            dirs_with: keys.dirs_with.filter(|markers| !markers.written().is_empty()),
            dir_test: text(keys.dir_test),
            nested: keys.nested.unwrap_or(default.nested),
            if_changed: globs(keys.if_changed)
                .map(|inputs| without_report(inputs, report.as_deref())),
            outputs: globs(keys.outputs),
            upstream: keys.upstream,
            env: keys.env.map(|list| list.0).unwrap_or_default(),
            tools: keys.tools.map(|list| list.0),
            all_files: text(keys.all_files),
            timeout: keys.timeout.map_or(self.default_timeout, |time| time.0),
            idle_timeout: keys.idle_timeout.and_then(|time| time.0),
            mutex: text(keys.mutex),
            on_error: keys.on_error.unwrap_or(default.on_error),
            enabled: keys.enabled.unwrap_or(true),
            cache: keys.cache.unwrap_or(true),
            observe: keys.observe.unwrap_or(observe),
            per_file: keys.per_file.unwrap_or(default.per_file),
            retries: keys.retries.unwrap_or(default.retries),
            allow_failure: keys.allow_failure.unwrap_or(default.allow_failure),
            report,
            at_stop: keys.at_stop.unwrap_or(default.at_stop),
            ahead: keys.ahead.unwrap_or(default.ahead),
            description: text(keys.description),
            tip: text(keys.tip),
            plugin_root: plugin_root.map(Path::to_owned),
            ..default
        }
    }

    /// Turns names into dependencies. A hook that needs what a plugin fails to give is left out,
    /// and so in turn is whatever needs that hook.
    fn resolve(
        self,
        mut drafts: BTreeMap<HookId, Vec<Draft>>,
        hooks: BTreeSet<HookId>,
    ) -> Result<(), Problem> {
        let mut names = Names { plugins: &self.config.plugins, hooks };
        let mut any_lost = false;
        let resolved = loop {
            let (mut resolved, mut lost) = (Vec::new(), BTreeMap::new());
            for Draft { hook, wanted, .. } in drafts.values().flatten() {
                let is_peer = |id: &HookId| drafts[id].iter().all(|draft| draft.is_peer_of(hook));
                let mut found = Vec::new();
                for wanted in wanted {
                    let is_plugins_fault = any_lost
                        || wanted.at.file.extension().is_some_and(|ending| ending != "toml")
                        || wanted
                            .plugin
                            .as_ref()
                            .is_some_and(|plugin| self.unavailable.contains(plugin));
                    match wanted.resolve(&hook.id, &names, is_peer) {
                        Ok(dependencies) => found.extend(dependencies),
                        Err(_) if !hook.enabled => {}
                        Err(problem) if is_plugins_fault => drop(lost.insert(&hook.id, problem)),
                        Err(problem) => return Err(problem),
                    }
                }
                resolved.push(found);
            }
            if lost.is_empty() {
                break resolved;
            }
            any_lost = true;
            names.hooks.retain(|id| !lost.contains_key(id));
            for (id, problem) in lost {
                self.config.left_out.insert(id.to_string(), problem.clone());
                self.config.broken.push(problem);
            }
            drafts.retain(|id, _| names.hooks.contains(id));
        };
        let mut resolved = resolved.into_iter();
        for (id, drafts) in drafts {
            let rules = drafts.into_iter().zip(&mut resolved).map(|(draft, depends_on)| {
                let Draft { dir, exact, is_home, hook, .. } = draft;
                Rule { dir, exact, is_home, hook: Arc::new(Hook { depends_on, ..hook }) }
            });
            self.config.hooks.insert(id, rules.collect());
        }
        super::setup::add_dependencies(self.config);
        Ok(())
    }
}

impl Draft {
    /// Whether a wildcard in `other` takes this hook: it shares an event and has no wildcard.
    fn is_peer_of(&self, other: &Hook) -> bool {
        let shares = |event| self.hook.triggers_for(event).next().is_some();
        other.triggers.iter().any(|trigger| shares(&trigger.event))
            && !self.wanted.iter().any(Wanted::is_wildcard)
    }
}

/// Makes `before_all` a handler in the root, on which each of the hook's `rules` depends.
fn prelude(command: Located<String>, rules: &mut [Draft]) -> Option<Draft> {
    let of = &rules.first()?.hook;
    let id = HookId { plugin: of.id.plugin.clone(), name: format!("{}.before_all", of.id.name) };
    let wanted = Wanted {
        plugin: Some(id.plugin.clone()),
        hook: id.name.clone(),
        scope: DepScope::At(RepoPath::root()),
        optional: false,
        at: command.at.clone(),
    };
    let hook = Hook {
        triggers: of.triggers.clone(),
        timeout: of.timeout,
        plugin_root: of.plugin_root.clone(),
        enabled: rules.iter().any(|rule| rule.hook.enabled),
        ..Hook::new(id, command.value, command.at)
    };
    rules.iter_mut().for_each(|rule| rule.wanted.push(wanted.clone()));
    Some(Draft { dir: RepoPath::root(), exact: false, is_home: true, hook, wanted: Vec::new() })
}

/// The command writes its report, which therefore is no input.
fn without_report(inputs: Globs, report: Option<&str>) -> Globs {
    let Some(report) = report else { return inputs };
    let left_out = format!("!{}", globset::escape(report));
    Globs::new(inputs.written().iter().chain([&left_out])).unwrap_or(inputs)
}

fn no_such_hook(id: &HookId, defined: &BTreeSet<HookId>) -> String {
    let hint = did_you_mean(&id.to_string(), defined.iter().map(HookId::to_string));
    format!("there is no hook `{id}` to change here{hint}")
}
