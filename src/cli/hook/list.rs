//! `han hook list`

use std::fmt::Write;

use anyhow::Result;
use console::style;
use serde_json::{Map, Value, json};

use super::explain::{events, one_line};
use super::names::{host_settings, plugin_named};
use crate::cli::{Context, Exit, out};
use crate::config::{self, Config, EVENTS, Hook};
use crate::engine::{Project, ScanScope};
use crate::host::{self, Entry, Source};
use crate::sorted::Sort;

/// List the hooks of this project and its plugins
#[derive(clap::Args)]
pub struct Args {
    /// Only the hooks of this plugin
    #[arg(short, long, value_name = "NAME")]
    plugin: Option<String>,
    /// Only the hooks of this event
    #[arg(short, long)]
    event: Option<String>,
    /// List the handlers in the settings and plugins of Claude Code, and in those of other agents
    #[arg(long)]
    settings: bool,
    /// Add each hook's events, command, patterns and source
    #[arg(short, long)]
    verbose: bool,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, Context { cwd, env }: Context) -> Result<Exit> {
    let dirs = config::locate(&cwd, &env);
    let root = dirs.root.clone();
    let config = match args.settings {
        true => Project::peek(&dirs, &env)?,
        false => Project::open(dirs, env.clone(), ScanScope::All)?.config,
    };
    config.warnings.iter().for_each(out::warning);
    config.broken.iter().for_each(out::error);
    let plugins = args.plugin.as_deref().map(|typed| plugins(&config, typed)).transpose()?;
    let is_chosen = |plugin: &String| plugins.as_ref().is_none_or(|names| names.contains(&plugin));
    let event = args.event.as_deref().map(config::Trigger::parse).transpose();
    let event = event.map_err(anyhow::Error::msg)?.map(|trigger| trigger.event);

    let text = if args.settings {
        let settings = host_settings(&config, &root, &env);
        settings.faults().for_each(out::warning);
        let is_listed = |entry: &Entry, its_event: &str| match &entry.source {
            _ if event.as_ref().is_some_and(|event| event != its_event) => false,
            Source::Plugin { name, .. } => is_chosen(name),
            _ => plugins.is_none(),
        };
        let mut entries = settings.entries;
        entries.retain(|entry| is_listed(entry, &entry.event));
        let rank = |entry: &Entry| EVENTS.iter().position(|event| *event == entry.event);
        entries.order_by_key(|entry| (rank(entry).unwrap_or(EVENTS.len()), entry.event.clone()));
        let mut agents = vec![("Claude Code", entries)];
        for mut hooks in host::other_hooks(&root, &env) {
            let about = hooks.host.about();
            hooks.findings.iter().for_each(out::warning);
            hooks.entries.retain(|entry| {
                is_listed(entry, about.event(&entry.event).unwrap_or(&entry.event))
            });
            agents.push((about.title, hooks.entries));
        }
        agents.retain(|(_, entries)| !entries.is_empty());
        if args.json {
            let entries: Vec<_> = agents.iter().flat_map(|(_, entries)| entries).collect();
            format!("{:#}\n", json!(entries))
        } else {
            by_agent(&agents, args.verbose)?
        }
    } else {
        let hooks = config.hooks.keys().map(|id| config.hook(id)).filter(|hook| {
            is_chosen(&hook.id.plugin)
                && event.as_ref().is_none_or(|event| hook.triggers_for(event).next().is_some())
        });
        let hooks: Vec<_> = hooks.collect();
        match args.json {
            true => {
                format!("{:#}\n", Value::from_iter(hooks.iter().map(|hook| to_json(hook, &config))))
            }
            false => table(&hooks, args.verbose)?,
        }
    };
    out::data(text)?;
    Ok(if config.broken.is_empty() { Exit::Passed } else { Exit::Trouble })
}

/// The plugin of that name, else all whose names hold it.
fn plugins<'c>(config: &'c Config, typed: &str) -> Result<Vec<&'c String>> {
    plugin_named(config, typed).map(|name| vec![name]).or_else(|error| {
        let names = config.hooks.keys().map(|id| &id.plugin).filter(|name| name.contains(typed));
        Some(names.collect::<Vec<_>>()).filter(|names| !names.is_empty()).ok_or(error)
    })
}

fn table(hooks: &[&Hook], verbose: bool) -> Result<String> {
    let mut text = format!("{}\n", style("Available Hooks:").bold());
    if hooks.is_empty() {
        text += "\n  none; `han init` writes a han.toml for what this repository uses\n";
    }
    for group in hooks.chunk_by(|a, b| a.id.plugin == b.id.plugin) {
        writeln!(text, "\n{}:", style(&group[0].id.plugin).bold())?;
        for hook in group {
            let about = one_line(hook.description.as_ref().unwrap_or(&hook.command));
            let off = if hook.enabled { "" } else { " (turned off)" };
            writeln!(text, "  {} - {about}{off}", style(&hook.id.name).cyan())?;
            let details = [
                ("Events", Some(events(hook).join(", "))),
                ("Command", Some(hook.command.trim().replace('\n', "\n        "))),
                (
                    "Directories with",
                    hook.dirs_with.as_ref().map(|markers| markers.written().join(", ")),
                ),
                ("File patterns", hook.if_changed.as_ref().map(|globs| globs.written().join(", "))),
                ("Defined at", Some(hook.origin.to_string())),
            ];
            for (label, value) in details {
                if verbose && let Some(value) = value {
                    writeln!(text, "      {label}: {value}")?;
                }
            }
        }
    }
    Ok(text)
}

/// The original han's fields, with a few more. Those that are not set are left out.
fn to_json(hook: &Hook, config: &Config) -> Value {
    let plugin =
        config.plugins.iter().find(|plugin| Some(&plugin.root) == hook.plugin_root.as_ref());
    let source = plugin.map(|plugin| match plugin.source.is_empty() {
        true => json!({"type": "development", "path": plugin.root.to_string_lossy()}),
        false => plugin.source.iter().cloned().collect(),
    });
    let needs = hook
        .depends_on
        .iter()
        .map(|on| json!({"plugin": on.hook.plugin, "hook": on.hook.name, "optional": on.optional}));
    let mut json = json!({
        "plugin": hook.id.plugin,
        "hook": hook.id.name,
        "events": events(hook),
        "pluginRoot": plugin.map(|plugin| plugin.root.to_string_lossy()),
        "marketplace": plugin.map(|plugin| &plugin.marketplace),
        "source": source,
        "description": hook.description,
        "command": hook.command,
        "dirsWith": hook.dirs_with.as_ref().map(|markers| markers.written()),
        "ifChanged": hook.if_changed.as_ref().map(|globs| globs.written()),
        "dependsOn": (!hook.depends_on.is_empty()).then(|| Value::from_iter(needs)),
        "enabled": hook.enabled,
    });
    json.as_object_mut()
        .into_iter()
        .for_each(|fields| Map::retain(fields, |_, value| !value.is_null()));
    json
}

/// Each agent's handlers, under its name unless Claude Code is the only one.
fn by_agent(agents: &[(&str, Vec<Entry>)], verbose: bool) -> Result<String> {
    match agents {
        [] => Ok("Claude Code's settings hold no hook; `han init` registers han.\n".into()),
        [("Claude Code", entries)] => handlers(entries, verbose),
        _ => {
            let section = |(title, entries): &(&str, Vec<Entry>)| {
                Ok(format!(
                    "{}:\n{}",
                    style(title).bold().underlined(),
                    handlers(entries, verbose)?
                ))
            };
            Ok(agents.iter().map(section).collect::<Result<Vec<_>>>()?.join("\n"))
        }
    }
}

fn handlers(entries: &[Entry], verbose: bool) -> Result<String> {
    let mut text = String::new();
    for group in entries.chunk_by(|a, b| a.event == b.event) {
        writeln!(text, "{}", style(one_line(&group[0].event)).bold())?;
        let cells = |entry: &Entry| {
            [one_line(entry.matcher.as_deref().unwrap_or("*")), entry.source.to_string()]
        };
        let width = |at: usize| group.iter().map(|entry| cells(entry)[at].chars().count()).max();
        let (first, second) = (width(0).unwrap_or(0), width(1).unwrap_or(0));
        for entry in group {
            let ([matcher, source], kind) = (cells(entry), entry.handler.kind());
            write!(text, "  {matcher:first$}  {source:second$}  [{kind}] {}", entry.handler)?;
            let remarks = [
                entry.condition.as_deref().map(|rule| format!("if {}", one_line(rule))),
                entry.is_async.then(|| "async".into()),
                entry.timeout.filter(|_| verbose).map(|seconds| format!("timeout {seconds}s")),
                entry.off.as_ref().map(|why| format!("off: {why}")),
                verbose.then(|| entry.at.to_string()),
            ];
            match remarks.into_iter().flatten().collect::<Vec<_>>().join("; ") {
                remarks if remarks.is_empty() => writeln!(text)?,
                remarks => writeln!(text, "  {}", style(format!("({remarks})")).dim())?,
            }
        }
    }
    Ok(text)
}
