//! Hooks in the settings that cannot work, and hooks of han's that nothing would start.

use super::advice::misnamed_tools;
use super::file::GUARD_EVENTS;
use super::register::{missing_for_authors, time_allowed};
use super::settings::Settings;
use crate::config::{Config, Matcher};
use crate::env::Env;
use crate::host::entry::{Entry, takes_matcher};
use crate::host::finding::{Finding, Level};
use crate::host::needs::{self, Need};
use crate::path::show;
use crate::sorted::Sort;

impl Settings {
    /// Everything worth telling about the settings, the gravest first. `is_in_use` says that the
    /// project counts on Claude Code to run han.
    pub fn review(&self, config: &Config, env: &Env, is_in_use: bool) -> Vec<Finding> {
        let mut findings = [&self.findings[..], &self.switches].concat();
        for entry in &self.entries {
            let script = self.script(entry, env);
            let faults = self.start_fault(entry, script.as_ref(), env).into_iter();
            let faults = faults.chain(field_faults(entry));
            findings.extend(faults.map(|(level, message)| entry.finding(level, message)));
            let advice = self.advise(entry, script.as_ref());
            findings
                .extend(advice.into_iter().map(|message| entry.finding(Level::Advice, message)));
        }
        if is_in_use {
            findings.extend(self.unserved(config));
        }
        findings.extend(self.registration_faults(config));
        findings.extend(self.disabling_variable());
        findings.extend(self.hindrances(config));
        findings.order_by_key(|finding| finding.level);
        findings
    }

    /// What keeps an entry of han's from doing its job.
    pub fn hindrances(&self, config: &Config) -> Vec<Finding> {
        let (needs, mut findings) = (needs::of(config, self.running()), Vec::new());
        for entry in self.dispatches() {
            let mut warn = |message| findings.push(entry.finding(Level::Warning, message));
            let loss = match entry.event.as_str() {
                "Stop" | "SubagentStop" => Some("the agent stops before its checks have run"),
                "SessionStart" | "SubagentStart" => Some("its checkpoint may excuse early edits"),
                _ => None,
            };
            if let Some(loss) = loss
                && entry.is_async
            {
                warn(format!("han is `async` here, so {loss}; remove that field"));
            }
            if entry.condition.is_some() {
                warn("its `if` keeps events from han; remove that field".into());
            }
            let hooks = needs.iter().filter(|need| need.event == entry.event).map(|it| it.hook);
            let slowest = hooks.max_by_key(|hook| hook.timeout);
            let allowed = time_allowed(entry);
            let Some(hook) = slowest.filter(|hook| hook.timeout > allowed) else { continue };
            let remedy = match entry.event.as_str() {
                "SessionEnd" if entry.source.is_plugin() => {
                    "a plugin gets no more, so run `han init`"
                }
                "SessionEnd" if allowed.as_secs() >= 60 => continue,
                _ => "raise `timeout`",
            };
            warn(format!(
                "han gets {} s here, less than the {} s that {} may take; {remedy}",
                allowed.as_secs_f64(),
                hook.timeout.as_secs_f64(),
                hook.id
            ));
        }
        findings
    }

    /// The hooks of han's that no entry would start.
    fn unserved(&self, config: &Config) -> Vec<Finding> {
        let mut findings = Vec::new();
        let warn = |at, message| Finding { level: Level::Warning, at, message };
        let needs = needs::of(config, self.running());
        let mut unserved =
            needs.iter().filter(|need| !need.is_met_by(self.dispatches())).peekable();
        while let Some(Need { event, hook, .. }) = unserved.next() {
            // One finding an event is enough, since one command mends them all.
            while unserved.next_if(|next| next.event == *event).is_some() {}
            let message = format!(
                "han is not registered in Claude Code for {}, which {} uses; run `han init`",
                show(event.as_bytes()),
                hook.id
            );
            findings.push(warn(hook.origin.clone(), message));
        }
        findings
    }

    /// `env` in the settings reaches han too.
    fn disabling_variable(&self) -> Option<Finding> {
        let is_on = |value: &serde_json::Value| *value == "1" || *value == "true" || *value == 1;
        let pointer = "/env/HAN_DISABLE_HOOKS";
        let file = self.accepted().rfind(|file| file.json.pointer(pointer).is_some())?;
        let message = "`HAN_DISABLE_HOOKS` turns all of han's hooks off in Claude Code".into();
        let finding = Finding { level: Level::Warning, at: file.at(pointer), message };
        file.json.pointer(pointer).is_some_and(is_on).then_some(finding)
    }

    fn registration_faults(&self, config: &Config) -> Vec<Finding> {
        let mut findings = Vec::new();
        let stops = self.dispatches().filter(|entry| entry.event == "Stop");
        let missing = missing_for_authors(self);
        if let Some(stop) = stops.last()
            && !missing.is_empty()
        {
            let message = format!(
                "han is not registered for {}, so it cannot tell the agent's shell edits from \
                 anyone else's; run `han init`",
                missing.join(", ")
            );
            findings.push(stop.finding(Level::Warning, message));
        }
        for entry in self.dispatches() {
            let start = match entry.event.as_str() {
                "Stop" => "SessionStart",
                "SubagentStop" => "SubagentStart",
                "WorktreeCreate"
                    if !needs::hooks(config)
                        .any(|hook| hook.triggers_for("WorktreeCreate").next().is_some()) =>
                {
                    let message =
                        "it replaces git's making of work trees, and no hook of han's does that";
                    findings.push(entry.finding(Level::Error, message));
                    continue;
                }
                _ => continue,
            };
            if !self.dispatches().any(|other| other.event == start) {
                let message = format!(
                    "han is not registered for {start}, so it takes no checkpoint and blames the \
                     agent for old failures; run `han init`"
                );
                findings.push(entry.finding(Level::Warning, message));
            }
        }
        findings
    }
}

/// Fields that do not do what they seem to.
fn field_faults(entry: &Entry) -> Vec<(Level, String)> {
    let mut faults = Vec::new();
    let mut warn = |message: String| faults.push((Level::Warning, message));
    let can_block = GUARD_EVENTS.contains(&entry.event.as_str());
    if entry.is_async && can_block {
        warn("it is `async`, so it cannot deny anything".into());
    }
    if let Some(seconds) = entry.timeout.filter(|&seconds| seconds >= 10_000.0) {
        warn(format!("`timeout` is in seconds, and {seconds} looks like milliseconds"));
    }
    let Some(text) = &entry.matcher else { return faults };
    match Matcher::new(text) {
        _ if !takes_matcher(&entry.event) => {
            warn(format!(
                "this event takes no matcher, so `{}` narrows nothing",
                show(text.as_bytes())
            ));
        }
        Err(cause) => warn(show(cause.as_bytes())),
        Ok(matcher) if entry.is_about_tools() => misnamed_tools(&matcher).for_each(warn),
        _ => {}
    }
    faults
}
