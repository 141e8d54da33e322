//! The directories in which each hook runs: markers, then `dir_test`, then `nested`.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::GraphContext;
use super::dir_test::{self, DirTestAnswers, Question};
use crate::config::{Hook, HookId, Nested, Rule};
use crate::glob::{Names, Step};
use crate::path::RepoPath;
use crate::sorted::Sort;
use crate::tree::{Entry, Found, Lookup};

pub struct HookDir<'a> {
    pub dir: RepoPath,
    pub hook: &'a Arc<Hook>,
    pub markers: Vec<RepoPath>,
}

impl HookDir<'_> {
    pub fn node_id(&self) -> Arc<str> {
        format!("{}@{}", self.hook.id, self.dir).into()
    }

    fn question(&self) -> Option<Question<'_>> {
        if !self.hook.enabled {
            return None;
        }
        let command = self.hook.dir_test.as_deref()?;
        Some(Question { id: self.node_id(), hook: self.hook, dir: &self.dir, command })
    }
}

/// One hook's rules, by directory.
pub struct Rules<'a>(HashMap<(&'a [u8], bool), &'a Rule>);

impl<'a> Rules<'a> {
    pub fn new(rules: &'a [Rule]) -> Self {
        Self(rules.iter().map(|rule| ((rule.dir.bytes(), rule.exact), rule)).collect())
    }

    pub fn at(&self, dir: &[u8]) -> Option<&'a Arc<Hook>> {
        let above = (0..=dir.len())
            .rev()
            .filter(|&end| end == 0 || dir.get(end).is_none_or(|&c| c == b'/'));
        let mut keys = [(dir, true)].into_iter().chain(above.map(|end| (&dir[..end], false)));
        keys.find_map(|key| self.0.get(&key).map(|rule| &rule.hook))
    }
}

/// For each hook, its directories in order.
pub fn find<'a>(
    context: &GraphContext<'a>,
    hooks: &[&HookId],
    warnings: &mut Vec<String>,
) -> (Vec<Vec<HookDir<'a>>>, DirTestAnswers) {
    let rules: Vec<_> = hooks.iter().map(|&id| &context.config.hooks[id][..]).collect();
    let markers = rules.iter().copied().flatten().filter_map(|rule| rule.hook.dirs_with.as_ref());
    let names: Vec<_> = markers.flat_map(|markers| markers.first_names()).collect();
    let found =
        if names.is_empty() { vec![] } else { context.disk.find(context.tree, &Names::new(names)) };
    let mut by_name = BTreeMap::<&[u8], Vec<(&Found, RepoPath)>>::new();
    for found in &found {
        let dir = found.path.parent().unwrap_or_default();
        if !context.config.foreign.iter().any(|foreign| foreign.contains(&dir)) {
            by_name.entry(found.path.name()).or_default().push((found, dir));
        }
    }
    let mut hook_dirs: Vec<_> =
        rules.iter().map(|rules| marked(context, rules, &by_name)).collect();
    let answers = apply_dir_tests(context, &mut hook_dirs, warnings);
    for hook_dirs in &mut hook_dirs {
        apply_nesting(hook_dirs);
        hook_dirs.retain(|hook_dir| hook_dir.hook.enabled);
    }
    (hook_dirs, answers)
}

fn marked<'a>(
    context: &GraphContext,
    rules: &'a [Rule],
    by_name: &BTreeMap<&[u8], Vec<(&Found, RepoPath)>>,
) -> Vec<HookDir<'a>> {
    let at = Rules::new(rules);
    let mut hook_dirs = Vec::new();
    for rule in rules.iter().filter(|rule| rule.is_home) {
        let hook = at.at(rule.dir.bytes()).filter(|hook| hook.dirs_with.is_none());
        hook_dirs.extend(hook.map(|hook| HookDir { dir: rule.dir.clone(), hook, markers: vec![] }));
    }
    let markers = || rules.iter().filter_map(|rule| rule.hook.dirs_with.as_ref());
    let named = by_name.iter().filter(|(name, _)| markers().any(|list| list.may_start_with(name)));
    for (found, dir) in named.flat_map(|(_, found)| found) {
        let Some(hook) = at.at(dir.bytes()) else { continue };
        let Some(list) = &hook.dirs_with else { continue };
        // As with inputs, an ignored entry counts only where it is named without a wildcard.
        if found.is_ignored && !list.first_names().any(|name| name.as_bytes() == found.path.name())
        {
            continue;
        }
        let mut markers = Vec::new();
        for steps in list.starting_at(&found.path) {
            match context.tree.lookup(found.path.bytes()) {
                _ if steps.is_empty() => markers.push(found.path.clone()),
                Lookup::Visible(entry) => markers.extend(follow(entry, &found.path, steps)),
                _ => {}
            }
        }
        if !markers.is_empty() {
            hook_dirs.push(HookDir { dir: dir.clone(), hook, markers });
        }
    }
    hook_dirs.order_by(|a, b| a.dir.cmp(&b.dir));
    hook_dirs.dedup_by(|later, kept| {
        later.dir == kept.dir && {
            kept.markers.append(&mut later.markers);
            true
        }
    });
    hook_dirs
}

/// The first entry below `entry`, which is at `path`, that the steps lead to.
fn follow(entry: Entry, path: &RepoPath, steps: &[Step]) -> Option<RepoPath> {
    let Some((step, rest)) = steps.split_first() else { return Some(path.clone()) };
    let mut below = entry.dir()?.entries().filter(Entry::is_visible);
    match step {
        Step::Name(names) => below
            .filter(|entry| names.matches(entry.name))
            .find_map(|entry| follow(entry, &path.join(entry.name), rest)),
        Step::AnyDepth => follow(entry, path, rest)
            .or_else(|| below.find_map(|entry| follow(entry, &path.join(entry.name), steps))),
    }
}

fn apply_nesting(hook_dirs: &mut Vec<HookDir>) {
    if hook_dirs.iter().all(|hook_dir| hook_dir.hook.nested == Nested::All) {
        return;
    }
    let dirs: HashSet<_> = hook_dirs.iter().map(|hook_dir| hook_dir.dir.clone()).collect();
    let outer: HashSet<_> = dirs.iter().flat_map(|dir| dir.ancestors().skip(1)).collect();
    hook_dirs.retain(|hook_dir| match hook_dir.hook.nested {
        Nested::All => true,
        Nested::Outermost => !hook_dir.dir.ancestors().skip(1).any(|above| dirs.contains(&above)),
        Nested::Innermost => !outer.contains(&hook_dir.dir),
    });
}

fn apply_dir_tests(
    context: &GraphContext,
    hook_dirs: &mut [Vec<HookDir>],
    warnings: &mut Vec<String>,
) -> DirTestAnswers {
    let questions: Vec<_> = hook_dirs.iter().flatten().filter_map(HookDir::question).collect();
    let answers =
        dir_test::answer(&questions, &context.dir_tests, context.disk, context.tree, warnings);
    for hook_dirs in hook_dirs {
        hook_dirs
            .retain(|hook_dir| hook_dir.question().is_none_or(|question| answers[&question.id]));
    }
    answers
}
