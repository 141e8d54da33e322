//! The events that han must be registered for, on any agent.

use std::collections::BTreeSet;
use std::path::Path;

use super::entry::{Entry, HanCall, takes_matcher};
use crate::config::event_table::implied_by;
use crate::config::{Config, Hook, HookId, Matcher, find_plugin};
use crate::sorted::Sort;

/// Any tool of an MCP server.
const MCP_TOOLS: &str = "mcp__.*";

/// The tools that can write a file. Reading and searching need no call of han's.
pub const WRITING_TOOLS: [&str; 2] =
    ["Bash|PowerShell|Monitor|Edit|Write|MultiEdit|NotebookEdit", MCP_TOOLS];

/// What sessions need whatever the hooks are, with seconds for han's own work. The first checkpoint
/// hashes the tree. The events of each turn leave room for a hook that is added later.
const ALWAYS: [(&str, &[&str], u64); 10] = [
    ("SessionStart", &[], 120),
    ("SubagentStart", &[], 120),
    ("UserPromptSubmit", &[], 630),
    ("PreToolUse", &WRITING_TOOLS, 630),
    ("PostToolUse", &[WRITING_TOOLS[0], MCP_TOOLS, "EnterWorktree"], 630),
    ("PostToolUseFailure", &WRITING_TOOLS, 630),
    // The only sign that a call which was denied is over.
    ("PostToolBatch", &[], 630),
    ("Stop", &[], 900),
    ("SubagentStop", &[], 900),
    ("SessionEnd", &[], 30),
];

/// Seconds beyond a hook's own timeout, so that han is the one to report it.
const MARGIN: u64 = 30;

/// A hook that runs only if `han hook dispatch` gets this event.
pub struct Need<'a> {
    pub event: &'a str,
    pub matcher: Option<&'a str>,
    pub hook: &'a Hook,
}

/// What a registration should hold for one event.
pub struct Wanted<'a> {
    pub event: &'a str,
    /// `None` matches everything.
    pub matchers: Vec<Option<&'a str>>,
    pub seconds: u64,
}

impl Need<'_> {
    pub fn is_met_by<'a>(&self, entries: impl Iterator<Item = &'a Entry>) -> bool {
        missing(self.event, &[self.matcher], entries).is_empty()
    }
}

pub fn hooks(config: &Config) -> impl Iterator<Item = &Hook> {
    config.hooks.values().flatten().map(|rule| &*rule.hook).filter(|hook| hook.enabled)
}

/// The needs of the hooks that have no `han hook run` of their own among `entries`, by event.
pub fn of<'a, 'e>(config: &'a Config, entries: impl Iterator<Item = &'e Entry>) -> Vec<Need<'a>> {
    let mut own = BTreeSet::new();
    for entry in entries {
        let Some(HanCall::Run(words)) = entry.han_call() else { continue };
        let words: Vec<_> = words.iter().flat_map(|word| word.split('/')).collect();
        for pair in words.windows(2) {
            let known = find_plugin(&config.plugins, pair[0]).map(|plugin| plugin.name.as_str());
            let id = HookId { plugin: known.unwrap_or(pair[0]).into(), name: pair[1].into() };
            own.insert((entry.event.clone(), id));
        }
    }
    let mut needs = Vec::new();
    for hook in hooks(config) {
        for trigger in &hook.triggers {
            if !own.contains(&(trigger.event.clone(), hook.id.clone())) {
                let matcher = trigger.matcher.as_deref();
                needs.push(Need { event: &trigger.event, matcher, hook });
            }
        }
    }
    needs.order_by_key(|need| need.event);
    needs
}

/// What sessions need, and then what the project's own hooks do.
pub fn wanted<'a>(needs: &[Need<'a>], root: &Path) -> Vec<Wanted<'a>> {
    let always = ALWAYS.map(|(event, tools, seconds)| {
        let matchers = tools.iter().map(|&tool| Some(tool));
        Wanted {
            event,
            matchers: matchers.chain(tools.is_empty().then_some(None)).collect(),
            seconds,
        }
    });
    let mut all = Vec::from(always);
    // Plugins that one user has installed do not belong in the project's settings.
    for need in needs.iter().filter(|need| need.hook.belongs_to(root)) {
        for event in [need.event].into_iter().chain(implied_by(need.event)) {
            let at = all.iter().position(|wanted| wanted.event == event).unwrap_or_else(|| {
                all.push(Wanted { event, matchers: Vec::new(), seconds: 0 });
                all.len() - 1
            });
            let seconds = need.hook.timeout.as_secs().saturating_add(MARGIN);
            all[at].matchers.push(need.matcher);
            all[at].seconds = all[at].seconds.max(seconds);
        }
    }
    all
}

/// The matchers to add to those of `entries`, so that all that is `wanted` reaches han.
pub fn missing<'e>(
    event: &str,
    wanted: &[Option<&str>],
    entries: impl Iterator<Item = &'e Entry>,
) -> Vec<Option<String>> {
    let registered = entries.filter(|entry| entry.event == event);
    let registered: Vec<_> = registered.map(|entry| entry.matcher.as_deref()).collect();
    let is_all = |matcher: &Option<&str>| {
        !takes_matcher(event) || matches!(matcher, None | Some("" | "*" | ".*"))
    };
    if registered.iter().any(is_all) {
        return Vec::new();
    }
    // FileChanged watches only the files that a matcher names.
    if event != "FileChanged" && wanted.iter().any(is_all) {
        return vec![None];
    }
    let known = registered.iter().filter_map(|&text| Matcher::new(text?).ok());
    let known: Vec<_> = known.collect();
    let is_known = |name: &str| known.iter().any(|known| known.is_match(name));
    let (mut plain, mut others) = (Vec::new(), BTreeSet::new());
    for matcher in wanted.iter().filter(|matcher| !registered.contains(matcher)) {
        let names = match matcher.map(Matcher::new) {
            Some(Ok(Matcher::Names(names))) => names,
            // A pattern that takes a tool of no particular server takes them all.
            _ if *matcher == Some(MCP_TOOLS) && is_known("mcp__a__b") => continue,
            _ if *matcher == Some(MCP_TOOLS) => vec![MCP_TOOLS.to_owned()],
            _ => {
                others.insert(matcher.map(str::to_owned));
                continue;
            }
        };
        for name in names {
            if !plain.contains(&name) && !is_known(&name) {
                plain.push(name);
            }
        }
    }
    (!plain.is_empty()).then(|| Some(plain.join("|"))).into_iter().chain(others).collect()
}
