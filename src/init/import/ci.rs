//! Holds the hooks against what CI runs, so that green at a Stop means green there.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::check::with_variables;
use super::expand::{Expander, HOOK_MANAGERS};
use super::fitness::{BUILDS, UNSURE};
use super::formats::pipelines::{self, Pipelines, UNREAD_FILES};
use super::formats::workflows;
use super::hazards;
use super::hooks::{Hook, is_needed};
use super::step::{Role, Step};
use super::task::{Kind, LeftOut, Task};
use crate::init::survey::{dir_of, has_ending};
use crate::init::{Survey, quote};
use crate::path::RepoPath;
use crate::shell::Failure;
use crate::sorted::Gather;

#[derive(Default)]
pub struct Ci {
    /// Those that judge or build.
    pub steps: Vec<Step>,
    /// For each step, the file that leads to it.
    files: Vec<RepoPath>,
    unread: Vec<(RepoPath, String)>,
}

impl Ci {
    pub fn read(expander: &mut Expander, notes: &mut Vec<String>) -> Self {
        let pipelines = find(expander.survey, notes);
        let mut ci = Self { unread: pipelines.unread, ..Self::default() };
        for script in pipelines.scripts {
            let dir = RepoPath::root().resolve(&script.dir).filter(|_| !script.dir.contains('$'));
            for mut step in
                expander.steps(&script.text, &dir.unwrap_or_default(), &script.variables)
            {
                let is_repeat = |known: &Step| known.dir == step.dir && known.text() == step.text();
                if (step.judges() || step.role == Role::Build) && !ci.steps.iter().any(is_repeat) {
                    step.hazard = step.hazard.or(script.flaw.map(str::to_owned));
                    ci.steps.push(step);
                    ci.files.push(script.file.clone());
                }
            }
        }
        ci
    }

    /// Whether it runs a tool that han knows for a check.
    pub fn has_checks(&self) -> bool {
        self.steps.iter().any(|step| step.role == Role::Check)
    }

    /// The tasks that it runs. A command of its own is a task too if it is a known check, since a
    /// job may as well deploy.
    pub fn tasks(&self) -> Vec<Task> {
        let mut tasks: Vec<Task> = Vec::new();
        for (step, file) in self
            .steps
            .iter()
            .zip(&self.files)
            .filter(|(step, _)| step.judges() && step.hazard.is_none())
        {
            for task in step.via.iter().rev() {
                if !tasks.iter().any(|known| known.dir == task.dir && known.command == task.command)
                {
                    tasks.push(Task::clone(task));
                }
            }
            let is_plain = step
                .command
                .words
                .iter()
                .chain(&step.command.assignments)
                .all(|word| !word.text.contains('$'));
            let is_first = !tasks.iter().any(|task| {
                task.runner == "ci" && task.dir == step.dir && task.name == step.name()
            });
            let is_check = step.role == Role::Check && !HOOK_MANAGERS.contains(&step.name());
            if step.via.is_empty()
                && is_check
                && is_plain
                && is_first
                && step.command.failure != Failure::Handled
            {
                let task = Task::new(Kind::Named, "ci", file, step.name(), step.text());
                tasks.push(Task { dir: step.dir.clone(), ..task });
            }
        }
        tasks
    }

    fn runs(&self, hook: &Hook, survey: &Survey) -> bool {
        let is_its_script = |task: &Rc<Task>| {
            task.file == hook.marker && hook.check.script.as_ref() == Some(&task.name)
        };
        self.steps.iter().any(|step| {
            hook.overlaps(step, survey)
                || hook.is_run_by(step)
                || step.via.iter().any(is_its_script)
        })
    }

    /// Whether a program that han cannot follow is asked for the hook's job, as by `nox -s lint`.
    fn asks_for(&self, hook: &Hook) -> bool {
        let unknown = self.steps.iter().filter(|step| step.role == Role::Unknown);
        let mut tasks = unknown
            .filter(|step| step.hazard.is_none() && step.dir == dir_of(&hook.marker))
            .flat_map(|step| &step.call.args)
            .filter(|arg| !arg.starts_with('-') && !arg.contains('/'));
        tasks.any(|task| {
            hook.steps.iter().filter_map(Step::tool).any(|tool| hazards::asks_for(task, tool))
        })
    }

    /// Switches off the hooks that neither CI nor a git hook runs, since nothing has kept them
    /// passing.
    pub fn switch_off_others(&self, hooks: &mut [Hook], survey: &Survey) {
        let may_run_anything =
            !self.unread.is_empty() || self.steps.iter().any(|step| step.role == Role::Unknown);
        if !self.has_checks() && !may_run_anything {
            return;
        }
        // A CI that han cannot follow runs the tests, if it runs anything.
        let may_test = may_run_anything && !self.steps.iter().any(Step::is_test);
        // Of one that only builds, CI's steps tell too little.
        for hook in
            hooks.iter_mut().filter(|hook| !is_needed(&hook.check) && !hook.steps.is_empty())
        {
            let is_test =
                hook.check.name.starts_with("test") || hook.steps.iter().any(Step::is_test);
            // It may as well run a bare `tox`.
            let is_listed = !self.has_checks() && hook.steps.iter().all(Step::is_provisioned);
            let is_run = self.runs(hook, survey)
                || self.asks_for(hook)
                || may_test && (is_test || is_listed);
            hook.check.is_off = !is_run && !hook.gates_commits;
            hook.check.is_not_in_ci = !is_run && self.has_checks();
        }
        // A library's build is for the checks of other packages, and may have none left.
        let is_on = |hook: &&Hook| !hook.check.is_off;
        let is_wanted = |needed: &Hook| {
            let needs = |hook: &Hook| {
                hook.check.depends_on.iter().any(|entry| match entry.strip_prefix('^') {
                    Some(name) => name == needed.check.name && hook.marker != needed.marker,
                    None => *entry == needed.check.name,
                })
            };
            !is_needed(&needed.check)
                || self.runs(needed, survey)
                || hooks.iter().filter(is_on).any(needs)
        };
        let unwanted: Vec<_> = hooks.iter().map(|hook| !is_wanted(hook)).collect();
        for (hook, is_unwanted) in hooks.iter_mut().zip(unwanted) {
            hook.check.is_off |= is_unwanted;
        }
    }

    /// Gives each hook the variables that CI sets for its tools, and that change their verdicts.
    pub fn pass_variables(&self, hooks: &mut [Hook], survey: &Survey) {
        for hook in hooks {
            let mut chosen = BTreeMap::new();
            for own in &hook.steps {
                let Some(tool) = own.tool() else { continue };
                let same = self.steps.iter().find(|step| own.overlaps(step, survey));
                // What a program such as `cargo xtask` starts has its variables too.
                let unknown = || {
                    self.steps
                        .iter()
                        .find(|step| step.role == Role::Unknown && !step.variables.is_empty())
                };
                for (name, value) in same.or_else(unknown).iter().flat_map(|step| &step.variables) {
                    let matters =
                        tool.variables.iter().chain(tool.narrowing).any(|known| known == name);
                    let is_portable = !value.contains('$') && !value.starts_with(['/', '~']);
                    if matters && is_portable && !own.variables.iter().any(|(set, _)| set == name) {
                        chosen.insert(name, value);
                    }
                }
            }
            let assignments: Vec<_> =
                chosen.iter().map(|(name, value)| format!("{name}={}", quote(value))).collect();
            if !assignments.is_empty() {
                hook.check.command = with_variables(&hook.check.command, &assignments);
            }
        }
    }

    /// What it runs and the hooks do not. `refused` are its tasks that were not taken, with the reasons.
    pub fn beyond(
        &self,
        hooks: &[Hook],
        refused: &[(Task, String)],
        survey: &Survey,
    ) -> Vec<LeftOut> {
        let mut all = Vec::new();
        for (step, file) in self.steps.iter().zip(&self.files) {
            let is_run = |hook: &Hook| {
                let is_task = |task: &Rc<Task>| {
                    hook.check.command.ends_with(&task.command) && task.dir == dir_of(&hook.marker)
                };
                hook.covers(step, survey) || step.via.iter().any(is_task) || hook.is_run_by(step)
            };
            if hooks.iter().any(is_run) {
                continue;
            }
            let task = step.via.last();
            let refusal = refused.iter().find(|(own, _)| {
                task.is_some_and(|task| task.dir == own.dir && task.command == own.command)
            });
            let reason = match hooks.iter().find(|hook| hook.overlaps(step, survey)) {
                Some(hook) => hook.runs_already(step, survey),
                None if let Some(hazard) = &step.hazard => hazard.clone(),
                None if let Some((_, reason)) = refusal => reason.clone(),
                None if step.role == Role::Build => BUILDS.into(),
                None if step.role == Role::Check => "it depends on the rest of the job".into(),
                None => UNSURE.into(),
            };
            let mut name = step.text();
            if let Some(task) = task.filter(|task| task.runner != "script") {
                name = format!("{}: {name}", task.command);
            }
            if !step.dir.is_root() {
                name = format!("cd {} && {name}", step.dir);
            }
            all.push(LeftOut { file: file.clone(), name, reason });
        }
        let unread = self.unread.iter().map(|(file, name)| LeftOut {
            file: file.clone(),
            name: name.clone(),
            reason: "han cannot see what it runs".into(),
        });
        all.extend(unread);
        all
    }
}

fn find(survey: &Survey, notes: &mut Vec<String>) -> Pipelines {
    let root = RepoPath::root();
    let mut pipelines = Pipelines::default();
    let actions = survey.named(&["action.yml", "action.yaml"]);
    let actions =
        actions.map(|file| (dir_of(file), survey.document(file, &mut Vec::new()))).gather();
    let dir = root.join(".github/workflows");
    for file in survey
        .files_in(&dir)
        .filter(|file| dir_of(file) == dir && has_ending(file, &[".yml", ".yaml"]))
    {
        workflows::read(file, &survey.document(file, notes), &actions, &mut pipelines);
    }
    for (name, read) in [
        (".gitlab-ci.yml", pipelines::gitlab as fn(&_, &_, &mut _)),
        (".circleci/config.yml", pipelines::circleci),
    ] {
        if survey.has(&root, name) {
            read(&root.join(name), &survey.document(&root.join(name), notes), &mut pipelines);
        }
    }
    let unread = UNREAD_FILES.iter().filter(|name| survey.has(&root, name));
    pipelines.unread.extend(unread.map(|name| (root.join(name), "its jobs".into())));
    pipelines
}
