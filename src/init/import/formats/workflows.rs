//! GitHub's workflows: the steps that judge a push or a pull request.

use std::collections::BTreeMap;

use serde_json::Value;

use super::pipelines::{CiScript, NEEDS_SERVICE, Pipelines, ships, text, variables};
use crate::graph::upstream::manifest::{entries, items, strings};
use crate::init::import::recipes::UNKNOWN;
use crate::path::{RepoPath, show};
use crate::sorted::Gather;

/// The most rows of a matrix that are followed.
const MAX_ROWS: usize = 64;

/// Actions that stand for a command. `{name:default}` is one of the action's inputs.
const ACTIONS: [(&str, &str); 13] = [
    ("nick-fields/retry", "{command:}"),
    ("pre-commit/action", "pre-commit run {extra_args:--all-files}"),
    ("j178/prek-action", "prek run {extra_args:--all-files}"),
    ("tox-dev/action-pre-commit-uv", "pre-commit run {extra_args:--all-files}"),
    ("golangci/golangci-lint-action", "golangci-lint run {args:}"),
    ("astral-sh/ruff-action", "ruff {args:check} {src:.}"),
    ("chartboost/ruff-action", "ruff {args:check} {src:.}"),
    ("psf/black", "black {options:--check --diff} {src:.}"),
    ("jakebailey/pyright-action", "pyright {extra-args:}"),
    ("actions-rs/cargo", "cargo {command:} {args:}"),
    ("actions-rs/clippy-check", "cargo clippy {args:}"),
    ("actions-rust-lang/rustfmt", "cargo fmt --all --check"),
    ("embarkstudios/cargo-deny-action", "cargo deny {command:check}"),
];

/// An action whose name has one of these prepares a job or reports on it.
const CHORES: [&str; 19] = [
    "label",
    "drafter",
    "checkout",
    "setup",
    "cache",
    "install",
    "toolchain",
    "artifact",
    "upload",
    "codecov",
    "coveralls",
    "filter",
    "changed-files",
    "harden",
    "alls-green",
    "github-script",
    "login",
    "comment",
    "pre-commit-ci",
];

/// The values of one row of a matrix.
type Row = BTreeMap<String, Value>;

/// `actions` are the repository's own composite actions, by their directories.
pub fn read(
    file: &RepoPath,
    workflow: &Value,
    actions: &BTreeMap<RepoPath, Value>,
    pipelines: &mut Pipelines,
) {
    // To YAML 1.1, the key `on` is a boolean.
    if !is_for_changes(workflow.get("on").unwrap_or(&workflow["true"])) || ships(&show(file.name()))
    {
        return;
    }
    for (name, job) in entries(&workflow["jobs"]).filter(|(name, job)| is_gate(name, job)) {
        if let Some(other) = job["uses"].as_str().filter(|other| !other.starts_with("./")) {
            pipelines.unread.push((file.clone(), other.split('@').next().unwrap_or(name).into()));
        }
        let defaults = [job, workflow].map(|it| &it["defaults"]["run"]["working-directory"]);
        let base = CiScript {
            file: file.clone(),
            dir: defaults.iter().find_map(|dir| dir.as_str()).unwrap_or_default().into(),
            variables: variables(&workflow["env"]).chain(variables(&job["env"])).collect(),
            flaw: job.get("services").map(|_| NEEDS_SERVICE),
            text: String::new(),
        };
        let own_action =
            |step: &Value| actions.get(&RepoPath::root().resolve(step["uses"].as_str()?)?);
        let steps = items(&job["steps"]).iter().flat_map(|step| match own_action(step) {
            Some(action) => items(&action["runs"]["steps"]),
            None => std::slice::from_ref(step),
        });
        let steps: Vec<_> = steps.filter(|step| counts(step)).collect();
        let first = pipelines.scripts.len();
        for row in rows(&job["strategy"]["matrix"]) {
            if fill(&text(&job["runs-on"]), &row).contains("windows") {
                continue;
            }
            for step in &steps {
                match script(step, &base, &row) {
                    Ok(Some(script)) if !pipelines.scripts[first..].contains(&script) => {
                        pipelines.scripts.push(script);
                    }
                    Ok(_) => {}
                    Err(action) => pipelines.unread.push((file.clone(), action)),
                }
            }
        }
    }
}

fn is_for_changes(triggers: &Value) -> bool {
    let push = &triggers["push"];
    let is_for_tags = push.get("tags").is_some() && push.get("branches").is_none();
    let mut events = strings(triggers).chain(entries(triggers).map(|(event, _)| event.clone()));
    events.any(|event| match event.as_str() {
        "pull_request" | "merge_group" | "workflow_call" => true,
        "push" => !is_for_tags,
        _ => false,
    })
}

fn is_gate(name: &str, job: &Value) -> bool {
    counts(job) && job.get("environment").is_none() && !ships(name)
}

/// Whether a job or step can fail a pull request.
fn counts(step: &Value) -> bool {
    let condition = step["if"].as_str().unwrap_or_default();
    let is_for_releases =
        ["github.ref ==", "(github.ref, 'refs/tags"].iter().any(|it| condition.contains(it))
            && !condition.contains("pull_request")
            && !condition.contains('!');
    let condition = condition.trim_matches(['$', '{', '}', ' ']).to_lowercase();
    let is_for_windows = condition.contains("== 'windows") && !condition.contains("||");
    let is_off = step["if"] == false || condition == "false";
    step["continue-on-error"] != true && !is_off && !is_for_releases && !is_for_windows
}

fn rows(matrix: &Value) -> Vec<Row> {
    let mut rows = vec![Row::new()];
    for (name, values) in
        entries(matrix).filter(|(name, _)| !["include", "exclude"].contains(&name.as_str()))
    {
        let with = |row: &Row, value: &Value| {
            row.clone().into_iter().chain([(name.clone(), value.clone())]).gather()
        };
        let more =
            items(values).iter().flat_map(|value| rows.iter().map(move |row| with(row, value)));
        rows = more.take(MAX_ROWS).collect();
    }
    let first = rows.first().cloned().unwrap_or_default();
    let included = items(&matrix["include"]).iter().filter_map(Value::as_object).take(MAX_ROWS);
    let included: Vec<Row> =
        included.map(|row| first.clone().into_iter().chain(row.clone()).gather()).collect();
    // A matrix that has only `include` has no empty row.
    rows.retain(|row| !row.is_empty() || included.is_empty());
    [rows, included].concat()
}

/// Puts a row's values in place of `${{ matrix.name }}`. Any other expression is unknown.
fn fill(mut rest: &str, row: &Row) -> String {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once("${{")
        && let Some((expression, tail)) = after.split_once("}}")
    {
        let value = expression.trim().strip_prefix("matrix.").and_then(|path| {
            let mut keys = path.split('.');
            let value = row.get(keys.next()?)?;
            keys.try_fold(value, |value, key| value.get(key)).map(text)
        });
        filled.push_str(before);
        filled.push_str(value.as_deref().filter(|value| !value.contains("${{")).unwrap_or(UNKNOWN));
        rest = tail;
    }
    filled + rest
}

/// What a step runs. The error names an action, or text for another shell, that may run anything.
fn script(step: &Value, base: &CiScript, row: &Row) -> Result<Option<CiScript>, String> {
    let shell = step["shell"].as_str().unwrap_or("sh");
    let program = shell.split(' ').next().and_then(|path| path.rsplit('/').next());
    let is_shell = matches!(program, Some("bash" | "sh"));
    let command = match (step["run"].as_str(), step["uses"].as_str()) {
        (Some(command), _) if is_shell => command.to_owned(),
        (Some(command), _) => {
            return Err(format!("{shell}: {}", command.lines().next().unwrap_or_default()));
        }
        (None, Some(uses)) => {
            let action = uses.split('@').next().unwrap_or(uses).to_lowercase();
            match ACTIONS.iter().find(|(known, _)| *known == action) {
                Some((_, command)) => with_inputs(command, &step["with"]),
                None if CHORES.iter().any(|word| action.contains(word)) => return Ok(None),
                None => return Err(action),
            }
        }
        _ => return Ok(None),
    };
    let own: Vec<_> = variables(&step["env"]).collect();
    let needs_secret =
        own.iter().any(|(_, value)| value.contains("secrets.") && !value.contains("GITHUB_TOKEN"));
    let dir = [step, &step["with"]].iter().find_map(|it| it["working-directory"].as_str());
    let all = base.variables.iter().chain(&own);
    Ok(Some(CiScript {
        file: base.file.clone(),
        dir: fill(dir.unwrap_or(&base.dir), row),
        text: fill(&command, row),
        variables: all.map(|(name, value)| (name.clone(), fill(value, row))).collect(),
        flaw: base.flaw.or(needs_secret.then_some("it needs a secret")),
    }))
}

fn with_inputs(mut rest: &str, inputs: &Value) -> String {
    let mut command = String::new();
    while let Some((before, after)) = rest.split_once('{')
        && let Some((input, tail)) = after.split_once('}')
        && let Some((name, default)) = input.split_once(':')
    {
        command.push_str(before);
        command.push_str(inputs[name].as_str().unwrap_or(default));
        rest = tail;
    }
    command + rest
}
