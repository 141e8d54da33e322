//! The file in which an agent other than Claude Code keeps its hooks, and a review of han's entries.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;

use super::entry::{Entry, Handler, Source};
use super::finding::{Finding, Level};
use super::needs;
use super::seam::{About, Host, Layout, Registry};
use super::text::Text;
use crate::config::Config;
use crate::env::Env;
use crate::path::show;
use crate::sorted::Sort;

/// What shows that a plugin is han's to replace.
pub const WRITTEN_BY_HAN: &str = "// Written by `han init";

/// The hooks that one agent would have in a project.
pub struct Hooks {
    pub host: &'static dyn Host,
    /// The user's, then the project's. Each has the agent's own name for its event.
    pub entries: Vec<Entry>,
    pub findings: Vec<Finding>,
}

impl Hooks {
    pub fn load(host: &'static dyn Host, root: &Path, env: &Env) -> Self {
        let about = host.about();
        let mut hooks = Self { host, entries: Vec::new(), findings: Vec::new() };
        let mut files = vec![(Source::Project, root.join(about.file))];
        if let (Registry::Hooks(layout), Some(home)) = (&about.registry, env.path("HOME")) {
            files.insert(0, (Source::User, home.join(layout.user_file)));
            files.dedup_by(|a, b| a.1 == b.1);
        }
        if matches!(&about.registry, Registry::Hooks(layout) if layout.reads_whole_folder) {
            let all = files.into_iter().flat_map(|(source, file)| {
                json_files_beside(&file).into_iter().map(move |path| (source.clone(), path))
            });
            files = all.collect();
        }
        for (source, path) in files {
            let read = Text::read(&path, root);
            let added = read.and_then(|text| text.map_or(Ok(()), |text| hooks.add(source, &text)));
            hooks.findings.extend(added.err());
        }
        hooks
    }

    pub(super) fn add(&mut self, source: Source, text: &Text) -> Result<(), Finding> {
        let about = self.host.about();
        let entry = |event: &str, pointer: &str, command: String| Entry {
            agent: about.name,
            event: event.into(),
            matcher: None,
            handler: Handler::Command { command, args: None },
            timeout: None,
            is_async: false,
            condition: None,
            fails_closed: false,
            source: source.clone(),
            at: text.at(pointer),
            off: None,
        };
        let Registry::Hooks(layout) = &about.registry else {
            if text.text.starts_with(WRITTEN_BY_HAN) {
                let command = format!("han hook dispatch --agent {}", about.name);
                self.entries
                    .extend(about.events.iter().map(|(_, own)| entry(own, "", command.clone())));
            }
            return Ok(());
        };
        let settings = read_settings(text, layout)?;
        let off = self.host.switch(&settings).map(|pointer| {
            let why = match pointer {
                "" => "the file has a key that it does not know".to_owned(),
                _ => format!("`{}` says so", pointer[1..].replace('/', ".")),
            };
            let message = format!("{} runs none of han's hooks, since {why}", about.title);
            self.findings.push(Finding { level: Level::Warning, at: text.at(pointer), message });
            why
        });
        for (event, list) in settings["hooks"].as_object().into_iter().flatten() {
            for (index, item) in list.as_array().into_iter().flatten().enumerate() {
                let handlers =
                    item["hooks"].as_array().map_or(std::slice::from_ref(item), Vec::as_slice);
                for handler in handlers {
                    let Some(command) = handler["bash"].as_str().or(handler["command"].as_str())
                    else {
                        continue;
                    };
                    let timeout =
                        handler[layout.timeout_field].as_f64().or(handler["timeout"].as_f64());
                    let matcher =
                        item["matcher"].as_str().filter(|text| !matches!(*text, "" | "*" | ".*"));
                    self.entries.push(Entry {
                        matcher: matcher.map(Into::into),
                        timeout: timeout.map(|time| time / layout.timeout_units_in_a_second as f64),
                        is_async: handler["async"] == true,
                        off: off.clone(),
                        ..entry(event, &format!("/hooks/{event}/{index}"), command.into())
                    });
                }
            }
        }
        Ok(())
    }

    /// The entries that run `han hook dispatch`, whether or not the agent starts them.
    pub fn dispatches(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.is_dispatch())
    }

    /// Those that the agent runs for one of Claude Code's events.
    pub fn serving<'a>(&'a self, event: &'a str) -> impl Iterator<Item = &'a Entry> {
        let about = self.host.about();
        self.dispatches().filter(move |entry| {
            let mut names = about.events.iter().chain(about.synonyms);
            entry.off.is_none() && names.any(|pair| *pair == (event, entry.event.as_str()))
        })
    }

    /// Whether every occurrence of the event is sure to reach han, in time.
    pub fn hears(&self, event: &str) -> bool {
        self.serving(event).any(|entry| entry.matcher.is_none() && !entry.is_async)
    }

    /// Everything worth telling, for an agent that han is registered with.
    pub fn review(&self, config: &Config, root: &Path, env: &Env) -> Vec<Finding> {
        let about = self.host.about();
        let Some(first) = self.dispatches().last() else {
            // A file that cannot be read may be the one that registers han.
            let is_own =
                |finding: &&Finding| finding.level == Level::Error && finding.at.file.is_relative();
            return self.findings.iter().filter(is_own).cloned().collect();
        };
        let mut findings = self.findings.clone();
        let mut warn = |at, message| findings.push(Finding { level: Level::Warning, at, message });
        let (title, remedy) = (about.title, format!("run `han init --agent {}`", about.name));
        if let Some(why) = self.host.is_off_elsewhere(root, env) {
            warn(first.at.clone(), format!("{title} runs none of han's hooks, since {why}"));
        }
        let is_on_path = |entry: &Entry| {
            entry.handler.command_line().is_some_and(|line| line.starts_with("han "))
        };
        if self.dispatches().any(is_on_path) && env.which("han", root).is_none() {
            warn(first.at.clone(), format!("`han` is not on PATH, so {title} will not find it"));
        }
        let needs = needs::of(config, std::iter::empty());
        let wanted = needs::wanted(&needs, root);
        let missing = wanted
            .iter()
            .filter(|wanted| has_event(about, wanted.event) && !self.hears(wanted.event));
        let missing: Vec<_> = missing.map(|wanted| wanted.event).collect();
        if !missing.is_empty() && first.off.is_none() {
            let events = missing.join(", ");
            warn(
                first.at.clone(),
                format!("han is not registered in {title} for {events}; {remedy}"),
            );
        }
        if let Registry::Plugin { text } = about.registry
            && let Ok(Some(found)) = Text::read(&root.join(about.file), root)
            && !is_same_plugin(&found.text, text)
        {
            warn(found.at(""), format!("this is not the plugin that this han writes; {remedy}"));
        }
        // One finding an entry is enough.
        let mut too_short = Vec::new();
        for need in needs.iter().filter(|need| need.event != "SessionEnd") {
            let allowed = self
                .serving(need.event)
                .filter_map(|entry| Some((time_allowed(about, entry)?, entry)));
            if let Some((allowed, entry)) = allowed.min_by_key(|(time, _)| *time)
                && allowed < need.hook.timeout
                && !too_short.contains(&&entry.at)
            {
                too_short.push(&entry.at);
                let (allowed, longest) = (allowed.as_secs_f64(), need.hook.timeout.as_secs_f64());
                let message = format!(
                    "{title} gives han {allowed} s here, less than the {longest} s that {} may take; raise the timeout",
                    need.hook.id
                );
                warn(entry.at.clone(), message);
            }
        }
        for need in needs.iter().filter(|need| !has_event(about, need.event)) {
            let event = show(need.event.as_bytes());
            let message = format!("{title} has no event like {event}, which {} uses", need.hook.id);
            findings.push(Finding { level: Level::Advice, at: need.hook.origin.clone(), message });
        }
        findings
    }
}

fn json_files_beside(file: &Path) -> Vec<PathBuf> {
    let entries = file.parent().and_then(|dir| dir.read_dir().ok()).into_iter().flatten();
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    files.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    files.order_by(Ord::cmp);
    files
}

fn has_event(about: &About, event: &str) -> bool {
    about.events.iter().any(|(known, _)| *known == event)
}

fn is_same_plugin(found: &str, written: &str) -> bool {
    let is_fixed = |line: &&str| !line.starts_with("const INSTALLED_AT = ");
    found.lines().filter(is_fixed).eq(written.lines().filter(is_fixed))
}

/// How long the agent waits for an entry. It waits for a plugin without end.
pub fn time_allowed(about: &About, entry: &Entry) -> Option<Duration> {
    let Registry::Hooks(layout) = &about.registry else { return None };
    let is_end = about.event(&entry.event) == Some("SessionEnd");
    let most = if is_end { layout.longest_session_end as f64 } else { f64::MAX };
    Some(entry.time_within(layout.default_timeout, most))
}

fn read_settings(text: &Text, layout: &Layout) -> Result<Value, Finding> {
    let settings = text.json()?;
    if settings.is_null() {
        return Ok(settings);
    }
    if !layout.allows_comments && serde_json::from_str::<Value>(&text.text).is_err() {
        return Err(text.error("", "not valid JSON, which has no comments or trailing commas"));
    }
    if !settings.is_object() {
        return Err(text.error("", "the file must hold one JSON object"));
    }
    if settings.get("hooks").is_some_and(|hooks| !hooks.is_object()) {
        return Err(text.error("/hooks", "`hooks` must be an object, with a list for each event"));
    }
    Ok(settings)
}
