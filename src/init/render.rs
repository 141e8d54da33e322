//! Writes hooks as the tables of a han.toml.

use super::Survey;
use super::place::{Hook, Place};
use super::recipe::Soundness;
use super::survey::dir_of;

pub const HEADER: &str = "\
# The checks that han runs when a coding agent stops. Each runs only if a file
# that matches `if_changed` has changed, in its directory or a package it uses.
# Try `han run`, `han graph` and `han why NODE`.
";

/// What is off by default and on in a file from `han init`: each key, and its line.
pub const SETTINGS: [(&str, &str); 2] = [
    ("ahead", "ahead = true # check an agent's edits while it thinks, before it stops"),
    ("observe", "observe = true # what a check really reads is an input too"),
];

pub const SAMPLE: &str = r#"
# [hooks.project.test]
# command = "make test"
# if_changed = ["**"]
"#;

pub fn table(survey: &Survey, hook: &Hook) -> String {
    let check = &hook.check;
    let comments = [
        check.origin.as_ref().map(|origin| format!("From {origin}.")),
        check.comment.map(str::to_owned),
        check
            .is_off
            .then(|| "CI does not run it, so it may fail today. Try it without `enabled`.".into()),
    ];
    let comments = comments.iter().flatten().map(|text| comment(text));
    let mut text =
        format!("\n{}[hooks.{}.{}]\n", comments.collect::<String>(), check.plugin, hook.name);
    let flag = |is_set: bool, value: bool| is_set.then(|| value.to_string());
    let place = Place::of(survey, hook);
    let soundness = Soundness::of(survey, check, &hook.markers);
    // Claude Code rewrites its settings whenever a permission is granted for good. What han.toml
    // says of a hook is in its key already.
    let reads_all = check.if_changed.iter().any(|it| it == "**" || it.contains("json"));
    let is_at_root = hook.markers.iter().any(|marker| dir_of(marker).is_root());
    let mut if_changed = check.if_changed.clone();
    if_changed.extend((reads_all && is_at_root).then(|| "!/{.claude/**,han.toml}".into()));
    let keys = [
        ("command", Some(string(&check.command))),
        ("enabled", flag(check.is_off, false)),
        ("setup", flag(check.is_setup, true)),
        ("writes", flag(check.writes, true)),
        list("dirs_with", &place.dirs_with),
        ("dir_test", place.dir_test.as_deref().map(string)),
        ("nested", place.is_outermost.then(|| string("outermost"))),
        list("if_changed", &if_changed),
        list("outputs", &check.outputs),
        list("depends_on", &check.depends_on),
        ("upstream", check.upstream.map(|value| value.to_string())),
        ("per_file", flag(soundness.is_per_file, true)),
        ("observe", soundness.can_narrow.then(|| string("only"))),
        list("env", &check.variables),
        ("cache", flag(check.is_uncached, false)),
        list("tools", &check.tools),
        ("mutex", check.mutex.map(string)),
        ("tip", check.tip.as_deref().map(string)),
    ];
    text.extend(keys.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value?))));
    text
}

/// In short lines, since a project's check of line lengths may read this file too.
fn comment(text: &str) -> String {
    const WIDTH: usize = 80;
    let mut lines = Vec::<String>::new();
    for word in text.split(|c: char| c == ' ' || c.is_control()).filter(|word| !word.is_empty()) {
        match lines.last_mut().filter(|line| line.len() + 1 + word.len() <= WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {word}")),
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// Laid out as oxfmt does by default, since a project's format check may read this file too.
fn list<'a>(key: &'a str, items: &[impl AsRef<str>]) -> (&'a str, Option<String>) {
    const WIDTH: usize = 100;
    let items: Vec<_> = items.iter().map(|item| string(item.as_ref())).collect();
    let value = match format!("[{}]", items.join(", ")) {
        _ if items.is_empty() => None,
        line if key.len() + " = ".len() + line.chars().count() <= WIDTH => Some(line),
        _ => Some(format!("[\n  {},\n]", items.join(",\n  "))),
    };
    (key, value)
}
