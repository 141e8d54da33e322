//! A run under GitHub Actions: log groups, annotations and a step summary.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};

use crate::config::Problem;
use crate::engine::{Outcome, Run, Status};
use crate::fingerprint::summarise;
use crate::prose::and_more;
use crate::report::text::{count, duration, log_end, markup};
use crate::sorted::Sort;

/// GitHub shows no more annotations of a step.
const MAX_ANNOTATIONS: usize = 10;
/// In bytes. Even if all of it needs escaping, a summary stays under GitHub's 1 MiB.
const MAX_LOG: usize = 6 << 10;
const MAX_TABLE: usize = 256 << 10;

/// Lines that the runner will show and not obey. It reads stdout and stderr apart, so the result
/// must be written to one of them in one piece.
pub fn inert(text: &str) -> Cow<'_, str> {
    // The runner trims more kinds of space than Rust does, so any indentation counts.
    let is_command =
        |line: &str| line.trim_start_matches(|c: char| !c.is_ascii_graphic()).starts_with("::");
    if !text.contains("##[") && !text.split(['\r', '\n']).any(is_command) {
        return text.into();
    }
    let random = || RandomState::new().hash_one(());
    let token = format!("{:016x}{:016x}", random(), random());
    let (lines, end) = text.split_at(text.trim_end_matches('\n').len());
    format!("::stop-commands::{token}\n{lines}\n::{token}::{end}").into()
}

/// A command's output, if it has any, folded under a title.
pub fn group(title: &str, outcome: &Outcome) -> Option<String> {
    let output = String::from_utf8_lossy(&outcome.finished.as_ref()?.output);
    let output = Some(output.trim_end()).filter(|output| !output.is_empty())?;
    Some(format!("::group::{}\n{}\n::endgroup::", escape(title.trim_start()), inert(output)))
}

/// One line for each of the first failures.
pub fn annotations(run: &Run) -> impl Iterator<Item = String> {
    failures(run).map(|outcome| {
        let title = escape(&outcome.id).replace(':', "%3A").replace(',', "%2C");
        format!("::error title={title}::{}", escape(&format!("{} {}", outcome.id, ending(outcome))))
    })
}

/// The annotation for something that kept checks from running at all.
pub fn error_annotation(cause: &str) -> String {
    format!("::error title=han::{}", escape(cause))
}

/// HTML with no blank line in it, so that nothing is read as Markdown.
pub fn step_summary(run: &Run, broken: &[Problem]) -> String {
    let html = |text: &str| markup(text).replace('\n', "&#10;");
    let mut totals = BTreeMap::<_, usize>::new();
    run.outcomes.iter().for_each(|outcome| *totals.entry(outcome.status).or_default() += 1);
    let is_ok = broken.is_empty() && totals.keys().all(|status| status.is_ok());
    let totals = totals.iter().map(|(&status, nodes)| format!(", {nodes} {}", words(status)));
    let mut text = format!(
        "\n<h3>{} han: {} in {}{}</h3>\n",
        sign(if is_ok { Status::Passed } else { Status::Failed }),
        count(run.outcomes.len(), "node"),
        duration(run.elapsed),
        totals.collect::<String>(),
    );
    for problem in broken.iter().take(MAX_ANNOTATIONS) {
        text += &format!("<div><pre>{}</pre></div>\n", html(&problem.to_string()));
    }
    for outcome in failures(run) {
        let log = outcome.finished.as_ref().map(|finished| log_end(&finished.output, MAX_LOG));
        let [id, ending, log] =
            [&*outcome.id, &ending(outcome), &log.unwrap_or_default()].map(html);
        text += &format!(
            "<details open><summary><code>{id}</code> {ending}</summary><pre>{log}</pre></details>\n"
        );
    }

    let is_news =
        |outcome: &&Outcome| !matches!(outcome.status, Status::Cached | Status::Unaffected);
    let mut listed: Vec<_> = run.outcomes.iter().filter(is_news).collect();
    listed.order_by_key(|outcome| (outcome.status, std::cmp::Reverse(outcome.duration)));
    let mut rows = String::new();
    for (at, outcome) in listed.iter().enumerate() {
        if rows.len() > MAX_TABLE {
            rows += &format!("<tr><td colspan=\"4\">{}</td></tr>\n", and_more(listed.len() - at));
            break;
        }
        rows += &format!(
            "<tr><td><code>{}</code></td><td>{}&nbsp;{}</td><td align=\"right\">{}</td><td>{}</td></tr>\n",
            html(&outcome.id),
            sign(outcome.status),
            words(outcome.status),
            outcome
                .finished
                .as_ref()
                .map(|finished| duration(finished.duration))
                .unwrap_or_default(),
            html(&summarise(&outcome.causes)),
        );
    }
    if !rows.is_empty() {
        let head = "<tr><th>Node</th><th>Status</th><th>Time</th><th>Why</th></tr>";
        text += &format!("<table>\n{head}\n{rows}</table>\n");
    }
    text + "\n"
}

fn failures(run: &Run) -> impl Iterator<Item = &Outcome> {
    run.outcomes.iter().filter(|outcome| outcome.status.has_gone_wrong()).take(MAX_ANNOTATIONS)
}

fn sign(status: Status) -> char {
    match status {
        Status::Failed | Status::TimedOut | Status::Error => '❌',
        Status::Passed | Status::Cached => '✅',
        _ => '⚪',
    }
}

fn words(status: Status) -> String {
    status.name().replace('_', " ")
}

/// `(1.2s)` or `(exit 1, 1.2s)`.
fn ending(outcome: &Outcome) -> String {
    match &outcome.finished {
        Some(finished) if outcome.status.is_ok() => format!("({})", duration(finished.duration)),
        Some(finished) => format!("({}, {})", finished.end, duration(finished.duration)),
        None => format!("({})", words(outcome.status)),
    }
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
