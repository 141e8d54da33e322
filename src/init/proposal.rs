//! The hooks that `han init` would write, and all that it has to say about the rest.

use std::collections::{BTreeMap, BTreeSet};

use super::import::{self, LeftOut};
use super::place::{self, Hook};
use super::render::{self, HEADER, SAMPLE, SETTINGS};
use super::survey::dir_of;
use super::{Found, Survey, update};
use crate::config::Config;
use crate::env::Env;
use crate::path::RepoPath;
use crate::shell::Script;

const HINT_ID: &str = "han/hint";

/// Without it an agent runs the tools itself, and its Stop runs them again.
const HINT: &str = r#"
# What an agent reads when its session starts.
[hooks.han.hint]
event = "SessionStart"
command = '''
echo "To check your work, run \`${HAN_PROGRAM:-han} run --session\`." \
  "It runs only what your changes affect," \
  "and han will not repeat it when you stop."'''
"#;

pub struct Proposal {
    pub hooks: Vec<ProposedHook>,
    /// What the repository runs by other tools, and gets no hook of its own.
    pub left_out: Vec<LeftOut>,
    /// What CI runs, and no hook does.
    pub only_in_ci: Vec<LeftOut>,
    pub notes: Vec<String>,
    needs_hint: bool,
}

pub struct ProposedHook {
    pub id: String,
    pub command: String,
    /// What its command does not tell.
    pub remark: Option<String>,
    pub is_not_in_ci: bool,
    pub is_off: bool,
    table: String,
}

impl Proposal {
    pub(super) fn new(survey: &Survey, env: &Env, found: Found, existing: Option<&Config>) -> Self {
        let Found { checks, left_out, only_in_ci, mut notes } = found;
        let mut hooks = place::fold(survey, checks);
        if let Some(config) = existing {
            keep_lacking(survey, config, &mut hooks, &mut notes);
        }
        notes.extend(missing_programs(&hooks, env));
        let mut existing_ids = existing.into_iter().flat_map(|config| config.hooks.keys());
        let has_hooks = hooks.iter().any(|hook| !hook.check.is_off)
            || existing.is_some_and(|config| !config.hooks.is_empty());
        let needs_hint = has_hooks && !existing_ids.any(|id| id.to_string() == HINT_ID);
        let propose =
            |hook: &Hook| ProposedHook {
                id: hook.id(),
                command: hook.check.command.clone(),
                remark: hook.check.origin.as_ref().filter(|_| hook.check.writes).map(|origin| {
                    format!("may rewrite files, as it does at a commit; from {origin}")
                }),
                is_not_in_ci: hook.check.is_not_in_ci,
                is_off: hook.check.is_off,
                table: render::table(survey, hook),
            };
        Self { hooks: hooks.iter().map(propose).collect(), left_out, only_in_ci, notes, needs_hint }
    }

    fn tables(&self) -> String {
        let tables = self.hooks.iter().map(|hook| hook.table.as_str());
        tables.chain(self.needs_hint.then_some(HINT)).collect()
    }

    pub fn new_file(&self) -> String {
        let settings: String = SETTINGS.iter().map(|(_, line)| format!("{line}\n")).collect();
        let sample = if self.hooks.iter().all(|hook| hook.is_off) { SAMPLE } else { "" };
        format!("{HEADER}\n[settings]\n{settings}{}{sample}", self.tables())
    }

    /// An existing file's text with these hooks. The error says why that would not be valid.
    pub fn added_to(&self, text: &str) -> Result<String, String> {
        update::extend(text, &self.tables())
    }
}

/// Drops the hooks whose names are taken, or whose tools the configuration runs already.
fn keep_lacking(survey: &Survey, config: &Config, hooks: &mut Vec<Hook>, notes: &mut Vec<String>) {
    let first_dir = |hook: &Hook| hook.markers.first().map(dir_of).unwrap_or_default();
    let checks: Vec<(RepoPath, _)> =
        hooks.iter().map(|hook| (first_dir(hook), &hook.check)).collect();
    let mut stand_ins = import::already_run(survey, config, &checks).into_iter();
    let mut renamed = BTreeMap::new();
    hooks.retain(|hook| {
        let namesake = config.hooks.keys().find(|id| id.to_string() == hook.id());
        let stand_in = stand_ins.next().flatten();
        let Some(id) = namesake.or(stand_in.as_ref()) else { return true };
        let command = &hook.check.command;
        if config.hook(id).command != *command {
            notes.push(format!("kept {id} as it is; han would now write `{command}`"));
        }
        renamed.insert(hook.id(), id.to_string());
        false
    });
    for hook in hooks {
        for entry in &mut hook.check.depends_on {
            let name = entry.trim_start_matches('^');
            if let Some(id) = renamed.get(&format!("{}/{name}", hook.check.plugin)) {
                *entry = entry.replace(name, id);
            }
        }
    }
}

fn missing_programs(hooks: &[Hook], env: &Env) -> impl Iterator<Item = String> {
    let mut missing: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for hook in hooks.iter().filter(|hook| !hook.check.is_off) {
        let commands = Script::parse(&hook.check.command).commands;
        let programs =
            commands.iter().filter(|command| command.is_tool()).map(|command| command.program());
        for program in programs.chain(hook.check.tools.iter().copied()) {
            if !program.contains(['/', '$']) && env.which(program, "/".as_ref()).is_none() {
                missing.entry(program.into()).or_default().insert(hook.id());
            }
        }
    }
    missing.into_iter().map(|(program, ids)| {
        format!("`{program}` is not on PATH; install it for {}", Vec::from_iter(ids).join(", "))
    })
}
