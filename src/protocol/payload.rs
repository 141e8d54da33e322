//! The JSON object that Claude Code writes to a hook's stdin.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::BString;
use serde_json::value::RawValue;

use super::events::Event;
use crate::config::{Matcher, Trigger};
use crate::sorted::Sort;

/// In bytes. The payload of an edit holds the whole file, more than once.
pub const MAX_PAYLOAD: usize = 256 << 20;

const EDITORS: [&str; 4] = ["Edit", "Write", "MultiEdit", "NotebookEdit"];
/// Tools that write no file themselves. A subagent's calls have events of their own.
#[rustfmt::skip]
const HARMLESS: &[&str] = &[
    "Read", "Grep", "Glob", "LS", "LSP", "WebFetch", "WebSearch", "ToolSearch", "AskUserQuestion",
    "Agent", "Task", "Workflow", "SendMessage", "Skill", "TodoWrite", "TaskCreate", "TaskUpdate",
    "TaskGet", "TaskList", "TaskOutput", "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree",
];

#[derive(Debug, thiserror::Error)]
pub enum PayloadError {
    #[error("stdin is empty: expected the JSON payload of a Claude Code hook")]
    Empty,
    #[error("the payload on stdin is larger than {} MiB", MAX_PAYLOAD >> 20)]
    TooLarge,
    #[error("the JSON payload on stdin is cut short, after {0} bytes")]
    Cut(usize),
    #[error("the payload on stdin is not a JSON object: {0}")]
    Malformed(String),
    #[error("the payload has no `hook_event_name`: name the event, as in `han hook dispatch Stop`")]
    NoEvent,
}

/// A field that is missing, empty or of an unexpected type is `None`.
#[derive(Clone, Debug)]
pub struct Payload {
    /// As received, for handlers.
    pub raw: Vec<u8>,
    pub event: String,
    pub session_id: Option<String>,
    pub agent_id: Option<String>,
    /// `Some("")` in the SubagentStop that follows a compaction.
    pub agent_type: Option<String>,
    pub cwd: Option<PathBuf>,
    pub prompt_id: Option<String>,
    pub source: Option<String>,
    pub stop_hook_active: bool,
    pub last_message: Option<String>,
    /// The ids of the subagents that are still at work, without the one that this event is about.
    pub running_subagents: Vec<String>,
    /// The text that an editing tool found in its file.
    pub original: Option<String>,
    /// The ids of all that runs in the background: subagents, shells and workflows.
    pub running_tasks: Vec<String>,
    /// A workflow is running. Its id is not that of any of its agents.
    pub has_workflow: bool,
    pub tool_use_id: Option<String>,
    /// What a shell tool runs.
    pub shell_command: Option<String>,
    /// The id under which a call goes on in the background, after its PostToolUse.
    pub background_task: Option<String>,
    pub prompt: Option<String>,
    pub is_in_plan_mode: bool,
    pub transcript: Option<PathBuf>,
    tool: Option<String>,
    edited: Vec<PathBuf>,
    work_trees: Vec<PathBuf>,
    /// What a matcher is held against.
    subjects: Vec<String>,
}

/// An object whose values are checked but not built, so that size, depth and half a surrogate
/// pair in a field that han does not read cost nothing.
#[derive(Default, serde::Deserialize)]
#[serde(transparent)]
struct Fields<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    fn get<T: serde::Deserialize<'a>>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    fn string(&self, name: &str) -> Option<String> {
        self.0.get(name).filter(|raw| raw.get().starts_with('"'))?;
        self.get::<BString>(name).map(|bytes| bytes.to_string())
    }

    fn text(&self, name: &str) -> Option<String> {
        self.string(name).filter(|text| !text.is_empty())
    }

    fn object(&self, name: &str) -> Self {
        self.get(name).unwrap_or_default()
    }

    fn objects(&self, name: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items = self.get::<Vec<&RawValue>>(name).unwrap_or_default();
        items.into_iter().filter_map(|item| serde_json::from_str(item.get()).ok())
    }
}

impl Payload {
    /// The payload's own event outranks `event_argument`, since the answer must suit what fired.
    pub fn parse(raw: Vec<u8>, event_argument: Option<&str>) -> Result<Self, PayloadError> {
        if raw.len() > MAX_PAYLOAD {
            return Err(PayloadError::TooLarge);
        }
        let text = String::from_utf8_lossy(&raw);
        let fields = read(&text)?;
        let event = fields.text("hook_event_name").or(event_argument.map(str::to_owned));
        let event = event.ok_or(PayloadError::NoEvent)?;
        let cwd = fields.text("cwd").map(PathBuf::from);
        let resolve = |path: String| cwd.as_deref().unwrap_or(Path::new("")).join(path);
        let agent_id = fields.text("agent_id");
        let subjects = Event::named(&event).subjects.iter().filter_map(|name| fields.string(name));
        let edited: Vec<_> = edited(&fields).into_iter().map(resolve).collect();
        let original = || fields.object("tool_response").string("originalFile");
        let shell_command = || fields.object("tool_input").text("command");
        Ok(Self {
            session_id: fields.text("session_id"),
            agent_type: fields.string("agent_type"),
            prompt_id: fields.text("prompt_id"),
            source: fields.text("source"),
            stop_hook_active: fields.get("stop_hook_active").unwrap_or(false),
            last_message: fields.text("last_assistant_message"),
            running_subagents: running(&fields, Some("subagent"))
                .filter(|id| Some(id) != agent_id.as_ref())
                .collect(),
            running_tasks: running(&fields, None).collect(),
            has_workflow: running(&fields, Some("workflow")).next().is_some(),
            tool_use_id: fields.text("tool_use_id"),
            shell_command: edited.is_empty().then(shell_command).flatten(),
            background_task: fields.object("tool_response").text("backgroundTaskId"),
            prompt: fields.text("prompt"),
            is_in_plan_mode: fields.text("permission_mode").as_deref() == Some("plan"),
            transcript: fields.text("transcript_path").map(PathBuf::from),
            tool: fields.text("tool_name"),
            original: (edited.len() == 1).then(original).flatten(),
            edited,
            work_trees: work_trees(&fields).map(resolve).collect(),
            subjects: subjects.collect(),
            event,
            agent_id,
            cwd,
            raw,
        })
    }

    /// What a host would send if this agent stopped now, in `cwd`.
    pub fn of_stop(
        session: &str,
        agent: Option<&str>,
        agent_type: Option<&str>,
        cwd: &Path,
    ) -> Self {
        let fields = serde_json::json!({
            "hook_event_name": if agent.is_some() { "SubagentStop" } else { "Stop" },
            "session_id": session,
            "agent_id": agent,
            "agent_type": agent_type,
            "cwd": cwd.to_string_lossy(),
        });
        let payload = Self::parse(fields.to_string().into_bytes(), None);
        Self { cwd: Some(cwd.to_owned()), ..payload.expect("it is an object that names its event") }
    }

    /// The files that the tool call writes, if it is one of the editing tools.
    pub fn edited_files(&self) -> &[PathBuf] {
        &self.edited
    }

    /// Whether the tool, as a shell does, can write files without saying which.
    pub fn may_write_unnamed_files(&self) -> bool {
        self.tool
            .as_deref()
            .is_some_and(|tool| !EDITORS.contains(&tool) && !HARMLESS.contains(&tool))
    }

    /// The work trees that the payload names outright. `cwd` and edited files may lie in others.
    pub fn work_trees(&self) -> &[PathBuf] {
        &self.work_trees
    }

    /// Whether a hook with this trigger answers the payload. As in Claude Code, a matcher means
    /// nothing on an event that has nothing to match.
    pub fn matches(&self, trigger: &Trigger) -> bool {
        if trigger.event != self.event {
            return trigger.event == "Stop" && self.event == "SubagentStop";
        }
        let matcher = trigger.matcher.as_deref().unwrap_or_default();
        if self.subjects.is_empty() {
            return true;
        }
        let of_files = self.event == "FileChanged";
        let mut subjects = self.subjects.iter().map(|subject| match subject.rsplit_once('/') {
            Some((_, name)) if of_files => name,
            _ => subject,
        });
        let matcher = if of_files { Matcher::of_files(matcher) } else { Matcher::new(matcher) };
        // A guard must not be skipped for a pattern that only JavaScript can read.
        matcher.map_or(true, |matcher| subjects.any(|subject| matcher.is_match(subject)))
    }

    /// The payload with another `tool_input`.
    pub(super) fn with_input(&self, input: &serde_json::Value) -> Option<Vec<u8>> {
        let text = String::from_utf8_lossy(&self.raw);
        let input = serde_json::value::to_raw_value(input).ok()?;
        let mut fields = read(&text).ok()?.0;
        fields.insert("tool_input".to_owned(), &input);
        let mut line = serde_json::to_vec(&fields).ok()?;
        line.push(b'\n');
        Some(line)
    }
}

fn read(text: &str) -> Result<Fields<'_>, PayloadError> {
    let json = text.trim_start_matches('\u{feff}').trim_end();
    if json.is_empty() {
        return Err(PayloadError::Empty);
    }
    serde_json::from_str(json).map_err(|error| match error.classify() {
        serde_json::error::Category::Eof => PayloadError::Cut(text.len()),
        _ => PayloadError::Malformed(super::text::clip(&error.to_string(), 200)),
    })
}

/// The ids of the background tasks that are at work, of one type or of any.
fn running(fields: &Fields, kind: Option<&str>) -> std::vec::IntoIter<String> {
    let at_work = move |task: &Fields| {
        (kind.is_none() || task.text("type").as_deref() == kind)
            && matches!(task.text("status").as_deref(), Some("running" | "pending"))
    };
    Vec::from_iter(
        fields.objects("background_tasks").filter(at_work).filter_map(|task| task.text("id")),
    )
    .into_iter()
}

fn edited(fields: &Fields) -> Vec<String> {
    let tool = fields.text("tool_name");
    if !tool.is_some_and(|tool| EDITORS.contains(&&*tool)) {
        return Vec::new();
    }
    let input = fields.object("tool_input");
    let mut paths: Vec<_> =
        input.text("file_path").or(input.text("notebook_path")).into_iter().collect();
    paths.extend(input.objects("edits").filter_map(|edit| edit.text("file_path")));
    paths.order_by(Ord::cmp);
    paths.dedup();
    paths
}

fn work_trees(fields: &Fields) -> impl Iterator<Item = String> + use<> {
    let tool = fields.text("tool_name");
    let names_one = matches!(tool.as_deref(), Some("EnterWorktree" | "ExitWorktree" | "Agent"));
    let response = names_one.then(|| fields.object("tool_response").text("worktreePath"));
    response.flatten().into_iter().chain(fields.text("worktree_path"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse(value: Value) -> Payload {
        Payload::parse(value.to_string().into(), None).unwrap()
    }

    fn real(name: &str) -> Payload {
        let path = format!("{}/tests/client/payloads/{name}.json", env!("CARGO_MANIFEST_DIR"));
        Payload::parse(std::fs::read(path).unwrap(), None).unwrap()
    }

    fn matches(payload: &Payload, matcher: &str) -> bool {
        payload.matches(&Trigger { event: payload.event.clone(), matcher: Some(matcher.into()) })
    }

    #[test]
    fn bad_input_is_named_for_what_it_is() {
        let error = |text: &str| Payload::parse(text.into(), None).unwrap_err().to_string();
        assert!(error(" \n").contains("empty"));
        assert!(error("{\"cwd\": \"/a\n").contains("cut short"));
        assert!(error("hello").contains("not a JSON object"));
        assert!(error("[1]").contains("not a JSON object"));
        assert!(error("{}").contains("hook_event_name"));
        assert!(error(&format!("\"{}\"", "x".repeat(9999))).len() < 300);
        let large = Payload::parse(vec![0; MAX_PAYLOAD + 1], None);
        assert!(matches!(large, Err(PayloadError::TooLarge)));
    }

    #[test]
    fn the_argument_names_the_event_only_where_the_payload_does_not() {
        let event = |text: &str| Payload::parse(text.into(), Some("Stop")).unwrap().event;
        assert_eq!(event("\u{feff}{}\r\n"), "Stop");
        assert_eq!(event(r#"{"hook_event_name": "SubagentStop"}"#), "SubagentStop");
    }

    #[test]
    fn odd_fields_do_not_spoil_the_rest() {
        let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
        let text = format!(
            r#"{{"hook_event_name": "PreToolUse", "session_id": [65], "cwd": "/a", "agent_id": null,
            "stop_hook_active": "yes", "background_tasks": [1], "tool_name": "Write", "x": {deep},
            "tool_input": {{"content": "\ud83d", "file_path": "b"}}}}"#
        );
        let payload = Payload::parse(text.into(), None).unwrap();
        assert_eq!(payload.edited_files(), [Path::new("/a/b")]);
        assert_eq!((payload.session_id, payload.agent_id), (None, None));
    }

    #[test]
    fn real_payloads_give_their_files_trees_and_subagents() {
        let project = Path::new("/home/user/project");
        assert_eq!(real("PostToolUse.Edit").edited_files(), [project.join("a.txt")]);
        assert_eq!(real("PostToolUse.NotebookEdit").edited_files(), [project.join("n.ipynb")]);
        assert!(real("PostToolUse.Read").edited_files().is_empty());
        let tree = project.join(".claude/worktrees/feat");
        assert_eq!(real("PostToolUse.EnterWorktree").work_trees(), [tree]);
        assert_eq!(real("Stop.background-subagent").running_subagents, ["a91dda829f64aef10"]);
        assert!(real("Stop.background-shell").running_subagents.is_empty());
        assert!(real("SubagentStop.background").running_subagents.is_empty());
        assert_eq!(real("SubagentStop.compaction").agent_type.as_deref(), Some(""));
    }

    #[test]
    fn words_and_lists_are_exact_and_the_rest_is_a_regex() {
        let write = real("PreToolUse.Write");
        for matcher in ["", "*", "Write", "Edit|Write", "Edit, Write", "ri.", "^W", "^(?!Read)"] {
            assert!(matches(&write, matcher), "{matcher}");
        }
        for matcher in ["rit", "write", "Edit|Bash", "^rit.*", "^(?!Write)"] {
            assert!(!matches(&write, matcher), "{matcher}");
        }
    }

    #[test]
    fn each_event_is_matched_on_its_own_field() {
        for (name, subject) in [
            ("SessionStart.resume", "resume"),
            ("SessionEnd.clear", "clear"),
            ("PreCompact", "manual"),
            ("SubagentStop", "general-purpose"),
            ("PreModelSwitch", "model-b"),
            ("StopFailure", "authentication_failed"),
            ("FileChanged", ".env|watched.txt"),
            ("PreToolUse.Agent", "Task"),
        ] {
            assert!(matches(&real(name), subject), "{name}");
            assert!(!matches(&real(name), "model-a"), "{name}");
        }
        assert!(matches(&real("UserPromptSubmit"), "anything"));
        assert!(!matches(&real("SubagentStop.compaction"), ".+"));
        let novel = parse(json!({"hook_event_name": "Novel", "tool_name": "Bash"}));
        assert!(matches(&novel, "Bash") && !matches(&novel, "Edit"));
    }

    #[test]
    fn stop_implies_subagent_stop_but_not_the_reverse() {
        let trigger = |event: &str| Trigger { event: event.into(), matcher: None };
        assert!(real("SubagentStop").matches(&trigger("Stop")));
        assert!(!real("Stop").matches(&trigger("SubagentStop")));
    }
}
