//! `han hook verify`

use std::fmt::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use console::style;

use super::names::{host_settings, plugin_named};
use crate::cli::{Context, Exit, init, out};
use crate::config::{self, Config, Hook, Location, Problem};
use crate::engine::{self, Project, ScanScope};
use crate::env::Env;
use crate::graph::Selection;
use crate::host::{self, Finding, Level};
use crate::project_dirs::ProjectDirs;
use crate::report::text::count;
use crate::sorted::Sort;
use crate::verify::Review;

/// A fix that brings on another could otherwise go on for ever.
const MAX_FIXES: usize = 500;

/// Check the configuration, the hooks' commands and the agents' settings, without running a hook
#[derive(clap::Args)]
pub struct Args {
    /// Check this plugin alone
    #[arg(short, long, value_name = "NAME")]
    plugin: Option<String>,
    /// Mend misspelt names, odd patterns and scripts that are not executable, in the project's
    /// own files
    #[arg(long)]
    fix: bool,
}

#[derive(Default)]
struct Checked {
    review: Review,
    /// What `--fix` could mend.
    fixable: Vec<Problem>,
    /// What was looked at, in words.
    scope: Option<String>,
}

pub fn run(args: Args, context: Context) -> Result<Exit> {
    let dirs = config::locate(&context.cwd, &context.env);
    let mut checked = check(&args, &dirs, &context)?;
    for _ in 0..if args.fix { MAX_FIXES } else { 0 } {
        if !mend(&checked, &dirs.root)? {
            break;
        }
        checked = check(&args, &dirs, &context)?;
    }

    let Checked { review: Review { mut findings, unexecutable }, fixable, scope } = checked;
    findings.order_by_key(|finding| finding.level);
    let mut text = String::new();
    for finding in &findings {
        let label = match finding.level {
            Level::Error => style("error:").red(),
            Level::Warning => style("warning:").yellow(),
            Level::Advice => style("note:").cyan(),
        };
        writeln!(text, "{} {finding}", label.bold())?;
    }
    let of = |level| findings.iter().filter(|finding: &&Finding| finding.level == level).count();
    let verdict = match (of(Level::Error), of(Level::Warning)) {
        (0, 0) => "no fault found".into(),
        (errors, warnings) => format!("{}, {}", count(errors, "error"), count(warnings, "warning")),
    };
    match scope {
        Some(scope) => writeln!(text, "Checked {scope}: {verdict}.")?,
        None => writeln!(text, "Stopped at the configuration: {verdict}.")?,
    }
    if !args.fix
        && (!fixable.is_empty() || unexecutable.iter().any(|script| script.starts_with(&dirs.root)))
    {
        writeln!(text, "`han hook verify --fix` can mend some of this.")?;
    }
    out::data(text)?;
    Ok(if of(Level::Error) > 0 { Exit::Trouble } else { Exit::Passed })
}

fn check(args: &Args, dirs: &ProjectDirs, Context { env, .. }: &Context) -> Result<Checked> {
    let mut checked = Checked::default();
    let review = &mut checked.review;
    let project = match Project::open(dirs.clone(), env.clone(), ScanScope::All) {
        Ok(project) => project,
        Err(engine::Error::Config(problem)) => {
            checked.fixable.extend(is_fixable(&problem).then(|| problem.clone()));
            review.add(Level::Error, problem);
            return Ok(checked);
        }
        Err(error) => return Err(error.into()),
    };
    let config = &project.config;
    let only = args.plugin.as_deref().map(|name| plugin_named(config, name)).transpose()?;
    let chosen = |hook: &Hook| only.is_none_or(|name| hook.id.plugin == *name);
    let home = config.plugins.iter().find(|plugin| only == Some(&plugin.name));
    let concerns = |file: &Path| {
        only.is_none() || home.is_some_and(|plugin| dirs.root.join(file).starts_with(&plugin.root))
    };

    review.add_remarks(config, |problem| concerns(&problem.at.file));
    let remarks = config.broken.iter().chain(&config.warnings).chain(&config.notes);
    checked.fixable.extend(
        remarks.filter(|problem| is_fixable(problem) && concerns(&problem.at.file)).cloned(),
    );
    match project.graph(&Selection { answers: &chosen, ..Selection::default() }) {
        Ok(graph) => {
            graph.warnings.iter().for_each(out::warning);
            review.add_hooks(config, &project.disk, &graph, chosen);
        }
        Err(engine::Error::Config(problem)) => review.add(Level::Error, problem),
        Err(error) => return Err(error.into()),
    }
    let settings = host_settings(config, &dirs.root, env);
    let others: Vec<_> = host::other_hooks(&dirs.root, env).collect();
    let in_use: Vec<_> =
        others.iter().filter(|hooks| hooks.dispatches().next().is_some()).collect();
    // A project that has chosen other agents need not register han with Claude Code.
    let is_in_claude = settings.dispatches().next().is_some();
    let is_registered = is_in_claude || !in_use.is_empty();
    let mut findings = settings.review(config, env, is_in_claude || !is_registered);
    findings.extend(others.iter().flat_map(|hooks| hooks.review(config, &dirs.root, env)));
    review.findings.extend(findings.into_iter().filter(|finding| concerns(&finding.at.file)));
    review.findings.extend(why_nothing_runs(config, &dirs.root, env, is_registered));
    review.unexecutable.extend(settings.unexecutable(env).filter(|path| concerns(path)));

    let hooks = config.hooks.keys().filter(|id| only.is_none_or(|name| id.plugin == *name)).count();
    let handlers = settings.entries.iter().filter(|entry| concerns(&entry.at.file)).count();
    let (hooks, handlers) = (count(hooks, "hook"), count(handlers, "handler"));
    let mut scope = format!("{hooks}, and {handlers} in Claude Code's settings");
    if only.is_none() {
        for hooks in in_use {
            write!(scope, ", {} in {}'s", hooks.entries.len(), hooks.host.about().title)?;
        }
    }
    checked.scope = Some(scope);
    Ok(checked)
}

/// What keeps every hook from running, on any agent.
fn why_nothing_runs(
    config: &Config,
    root: &Path,
    env: &Env,
    is_registered: bool,
) -> Option<Finding> {
    let start_of = |file: &Path| Location {
        file: file.strip_prefix(root).unwrap_or(file).to_owned(),
        line: 1,
        column: 1,
    };
    let (at, message) = if env.is_on("HAN_DISABLE_HOOKS") {
        let at = Location { file: "the environment".into(), line: 0, column: 0 };
        (at, "`HAN_DISABLE_HOOKS` turns all of han's hooks off")
    } else if let Some(file) = &config.switched_off_by {
        (start_of(file), "`enabled` is false here, which turns all of han's hooks off")
    } else if is_registered && config.active().next().is_none() {
        (
            start_of(config.files.last()?),
            "no hook is defined and switched on, so han checks nothing",
        )
    } else {
        return None;
    };
    Some(Finding { level: Level::Warning, at, message: message.into() })
}

/// Files outside the project, such as an installed plugin's, are not han's to change.
fn is_fixable(problem: &Problem) -> bool {
    problem.fix.is_some() && problem.at.file.is_relative()
}

/// Makes the fixes that are known by now, and tells whether there was any.
fn mend(checked: &Checked, root: &Path) -> Result<bool> {
    let mut any = false;
    // From the end, so that an edit does not move the place of the next.
    let mut problems: Vec<_> = checked.fixable.iter().collect();
    problems.order_by_key(|problem| std::cmp::Reverse((problem.at.line, problem.at.column)));
    for problem in problems {
        let path = root.join(&problem.at.file);
        let mended = problem.mend(&fs_err::read_to_string(&path)?);
        let (Some(text), Some(fix)) = (mended, &problem.fix) else { continue };
        init::rewrite(&path, &text)?;
        out::data(format!("fixed: {}: `{}` is now `{}`\n", problem.at, fix.old, fix.new))?;
        any = true;
    }
    for path in &checked.review.unexecutable {
        let real = fs_err::canonicalize(path)?;
        let mode = real.metadata()?.permissions().mode();
        let Ok(name) = real.strip_prefix(root) else { continue };
        if mode & 0o111 != 0 {
            continue;
        }
        fs_err::set_permissions(
            &real,
            PermissionsExt::from_mode(mode | (mode & 0o444) >> 2 | 0o100),
        )?;
        out::data(format!("fixed: {} is now executable\n", name.display()))?;
        any = true;
    }
    Ok(any)
}
