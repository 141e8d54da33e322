//! The questions of a careful review that a program can answer. Each answer is a guess from the
//! text of a command and its script, so it is only ever advice.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::LazyLock;

use regex::Regex;

use super::script::Script;
use super::settings::Settings;
use crate::config::Matcher;
use crate::host::entry::{Entry, Handler};
use crate::path::show;
use crate::sorted::Gather;

const TOOLS: [&str; 15] = [
    "Agent",
    "Bash",
    "BashOutput",
    "Edit",
    "EnterWorktree",
    "Glob",
    "Grep",
    "MultiEdit",
    "NotebookEdit",
    "Read",
    "Skill",
    "TodoWrite",
    "WebFetch",
    "WebSearch",
    "Write",
];

/// How much of a script is read.
const MAX_SCRIPT: u64 = 256 << 10;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:^|[^\w)\]])(\.env\b|\.git/|\.ssh\b|\.aws\b|\.netrc\b|id_(?:rsa|ed25519)\b)|(\.pem\b)",
    )
});
/// A URL without its password or query, which may be secret.
static URL: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"(https?://)(?:[^\s/@'"]*@)?([\w.:\[\]-]+)"#));
/// Quoted or escaped text, or else a variable that is not being assigned.
static UNQUOTED: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\\.|'[^']*'|"(?:[^"\\]|\\.)*"|=\$\{?\w+|\$\{?([A-Za-z_]\w*)"#));
static EXITS_1: LazyLock<Regex> = LazyLock::new(|| regex(r"\bexit[ (]1\b"));
static DENIES: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"\bexit[ (]2\b|["'](deny|block)\\?["']"#));
static CHECKS_PATH: LazyLock<Regex> =
    LazyLock::new(|| regex(r"\.\.|\\\.\\\.|realpath|readlink|resolve|normalize|normpath|abspath"));

impl Settings {
    pub(super) fn advise(&self, entry: &Entry, script: Option<&Script>) -> Vec<String> {
        // han does its own matching, and its hooks are reviewed with its configuration.
        if entry.han_call().is_some() {
            return Vec::new();
        }
        let mut advice = Vec::from_iter(width(entry));
        let mut text = match &entry.handler {
            Handler::Http { url } => url.clone(),
            handler => handler.command_line().unwrap_or_default(),
        };
        if let Handler::Command { command, args: None } = &entry.handler {
            let bare = UNQUOTED.captures_iter(command).filter_map(|found| found.get(1));
            if let Some(names) = listed(bare.map(|name| format!("${}", name.as_str()))) {
                advice.push(format!("a space would split {names}; put it in double quotes"));
            }
        }
        if let Some(script) = script {
            let name = self.shown(&script.path);
            if script.is_relative {
                advice.push(format!(
                    "{name} is not found once the agent has run `cd`; start its path with \
                     \"$CLAUDE_PROJECT_DIR\""
                ));
            }
            if script.path.starts_with(&self.project_dir) {
                advice.push(format!("it runs {name}, which the agent and any commit can change"));
            }
            text += &code(script).unwrap_or_default();
        }
        let secrets = SECRET.captures_iter(&text).filter_map(|found| found.get(1).or(found.get(2)));
        if let Some(names) = listed(secrets.map(|name| name.as_str().to_owned())) {
            advice.push(format!("it names {names}; check that it passes on no secret"));
        }
        if let Some(hosts) =
            listed(URL.captures_iter(&text).map(|found| [&found[1], &found[2]].concat()))
        {
            advice.push(format!("it may send what the session does to {hosts}"));
        }
        if text.contains("file_path") && !CHECKS_PATH.is_match(&text) {
            advice.push("it uses `file_path` and does not seem to check it for `..`".into());
        }
        if entry.event == "PreToolUse" {
            advice.extend(self.guard_advice(entry, &text));
        }
        advice
    }

    fn guard_advice(&self, entry: &Entry, text: &str) -> Vec<String> {
        let mut advice = Vec::new();
        if !DENIES.is_match(text) {
            if EXITS_1.is_match(text) && !entry.fails_closed {
                advice.push("it exits 1, which lets the tool run; only exit 2 denies".into());
            }
            return advice;
        }
        if !entry.fails_closed {
            advice.push(
                r#"if it crashes or times out, the tool runs; "onFailure": "block" denies then"#
                    .into(),
            );
        }
        let matcher = Matcher::new(entry.matcher.as_deref().unwrap_or_default());
        let rules = self.accepted().filter_map(|file| file.json["permissions"]["deny"].as_array());
        let mut tools = rules.flatten().filter_map(|rule| rule.as_str()?.split('(').next());
        if matcher.is_ok_and(|matcher| !tools.any(|tool| matcher.is_match(tool))) {
            advice.push("no rule in `permissions.deny` backs it up".into());
        }
        advice
    }
}

/// A script's text without its comment lines; nothing for a compiled program.
fn code(script: &Script) -> Option<String> {
    let mut text = String::new();
    let file = script.path.is_file().then(|| std::fs::File::open(&script.path))?.ok()?;
    file.take(MAX_SCRIPT).read_to_string(&mut text).ok()?;
    let is_code = |line: &&str| !["#", "//"].iter().any(|it| line.trim_start().starts_with(it));
    Some(text.lines().filter(is_code).flat_map(|line| ["\n", line]).collect())
}

fn listed(names: impl Iterator<Item = String>) -> Option<String> {
    let names: Vec<_> = names.gather::<BTreeSet<_>>().into_iter().collect();
    (!names.is_empty()).then(|| names.join(", "))
}

/// Whether the matcher takes in more tools than it seems to.
fn width(entry: &Entry) -> Option<String> {
    if !entry.is_about_tools() || entry.condition.is_some() {
        return None;
    }
    let Some(text) = &entry.matcher else {
        return Some("it has no matcher, so it runs for every tool".into());
    };
    let matcher = Matcher::new(text).ok()?;
    let extra = TOOLS.iter().filter(|tool| matcher.is_match(tool) && !text.contains(*tool));
    let extra = listed(extra.map(|&tool| tool.into()))?;
    Some(format!("the matcher `{}` also matches {extra}", show(text.as_bytes())))
}

/// The names in a matcher that no tool has, where it is plain which was meant.
pub fn misnamed_tools(matcher: &Matcher) -> impl Iterator<Item = String> {
    matcher.names().into_iter().flatten().filter_map(|name| {
        let meant = match TOOLS.iter().find(|tool| tool.eq_ignore_ascii_case(name)) {
            Some(tool) if *tool != name => (*tool).to_owned(),
            None if name.strip_prefix("mcp__")?.contains("__") => return None,
            None => format!("{name}__.*"),
            Some(_) => return None,
        };
        Some(format!("the matcher `{name}` matches no tool; did you mean `{meant}`?"))
    })
}
