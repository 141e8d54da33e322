//! `han checkpoint`: the snapshots that decide what an agent answers for.

use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, bail};
use serde_json::json;

use super::stdin;
use super::{Context, Exit, out};
use crate::checkpoint::{self, AgentId, Checkpoint, Checkpoints};
use crate::config;
use crate::engine::{Project, ScanScope};
use crate::env::Env;
use crate::history::SessionStart;
use crate::project_dirs::ProjectDirs;
use crate::protocol::Payload;
use crate::report::text;
use crate::session::{self, AgentWork, Named};
use crate::sorted::Sort;
use crate::tree::Difference;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    han checkpoint capture before-refactor\n  \
    han checkpoint diff before-refactor\n  \
    han checkpoint clean --older-than 2d")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Take a checkpoint, unless that id has one. A hook's payload on stdin can give the id
    Capture {
        #[command(flatten)]
        which: Which,
        /// Replace the checkpoint that the id has
        #[arg(long)]
        force: bool,
    },
    /// List the checkpoints of this work tree, oldest first
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the files that differ from a checkpoint
    Diff {
        #[command(flatten)]
        which: Which,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove expired checkpoints, or those named
    Clean {
        /// Remove this session's or subagent's checkpoints
        #[arg(conflicts_with_all = ["all", "older_than"])]
        id: Option<String>,
        /// Remove those taken longer ago than this, such as 12h or 7d
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        older_than: Option<Duration>,
        /// The same, in hours
        #[arg(long, value_name = "HOURS", conflicts_with_all = ["id", "older_than", "all"], hide = true)]
        max_age: Option<u32>,
        /// Remove every checkpoint
        #[arg(long, conflicts_with = "older_than")]
        all: bool,
    },
}

#[derive(clap::Args)]
struct Which {
    /// A session's or subagent's id [default: the session that runs this command]
    id: Option<String>,
    /// The same as ID
    #[arg(long = "id", value_name = "ID", conflicts_with = "id", hide = true)]
    flag: Option<String>,
    /// Whose id it is
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<Kind>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    Session,
    Agent,
}

impl Which {
    /// Whose checkpoint to take. With no id, a hook's payload on stdin says.
    fn owner(self, env: &Env) -> Result<AgentId> {
        if self.id.is_none()
            && self.flag.is_none()
            && let Ok(payload) = Payload::parse(stdin::optional(env)?, Some("SessionStart"))
            && let Some(session) = payload.session_id
        {
            let agent = payload.agent_id.filter(|_| self.kind != Some(Kind::Session));
            return Ok(AgentId { session, agent });
        }
        let session = session::session_of(env);
        Ok(match self.named(session)? {
            Named::Agent(id) => {
                AgentId { session: session.unwrap_or_default().into(), agent: Some(id) }
            }
            Named::Session(id) | Named::Any(id) => AgentId { session: id, agent: None },
        })
    }

    fn named(self, session: Option<&str>) -> Result<Named> {
        let id = self.id.or(self.flag).filter(|id| !id.is_empty());
        Ok(match (id, self.kind, session) {
            (Some(id), Some(Kind::Agent), _) => Named::Agent(id),
            (Some(id), Some(Kind::Session), _) => Named::Session(id),
            (Some(id), None, _) => Named::Any(id),
            (None, None | Some(Kind::Session), Some(id)) => Named::Session(id.into()),
            (None, ..) => bail!("name the checkpoint; `han checkpoint list` shows those there are"),
        })
    }
}

pub fn run(args: Args, context: Context) -> Result<Exit> {
    let dirs = config::locate(&context.cwd, &context.env);
    let session = session::session_of(&context.env);
    let open = || Project::open(dirs.clone(), context.env.clone(), ScanScope::All);
    let printed = match args.command {
        Command::Capture { which, force } => {
            let who = which.owner(&context.env)?;
            capture(open()?, &who, force)?
        }
        Command::List { json } => list(&dirs, json),
        Command::Diff { which, json } => diff(&which.named(session)?, open()?, json)?,
        Command::Clean { id, older_than, max_age, all } => {
            let max_age = max_age.map(|hours| Duration::from_hours(hours.into()));
            clean(&dirs, id, older_than.or(max_age).or(all.then_some(Duration::ZERO)))?
        }
    };
    out::data(printed)?;
    Ok(Exit::Passed)
}

pub fn no_such(id: &str) -> String {
    format!("there is no checkpoint `{id}`; `han checkpoint list` shows those there are")
}

fn name(who: &AgentId) -> String {
    let (kind, id) = who.agent.as_ref().map_or(("session", &who.session), |id| ("agent", id));
    format!("{kind} {}", crate::path::show(id.as_bytes()))
}

fn time(checkpoint: &Checkpoint) -> String {
    let time = SystemTime::UNIX_EPOCH + Duration::from_nanos(checkpoint.taken);
    humantime::format_rfc3339_seconds(time).to_string()
}

fn capture(project: Project, who: &AgentId, force: bool) -> Result<String> {
    if force {
        session::forget(&project.disk.dirs, who)?;
    }
    let started = checkpoint::now();
    let checkpoint =
        session::capture(&project, who, &SessionStart::now(&project.disk.dirs, &project.disk.env))?;
    let files = text::count(project.disk.tree().file_count(), "file");
    project.close().iter().for_each(out::warning);
    Ok(match checkpoint.taken < started {
        true => format!(
            "{} has a checkpoint from {}; --force replaces it\n",
            name(who),
            time(&checkpoint)
        ),
        false => format!("Captured {files} for {}\n", name(who)),
    })
}

/// The files that a resumed session still answers for.
fn carried(checkpoint: &Checkpoint) -> &[crate::path::RepoPath] {
    checkpoint.ended.as_ref().map_or(&checkpoint.carried, |ended| &ended.changed)
}

fn list(dirs: &ProjectDirs, as_json: bool) -> String {
    let all = Checkpoints(dirs).all();
    if as_json {
        let entry = |checkpoint: &Checkpoint| {
            let carried: Vec<_> = carried(checkpoint).iter().map(ToString::to_string).collect();
            json!({
                "type": if checkpoint.who.agent.is_some() { "agent" } else { "session" },
                "id": checkpoint.who.agent.as_ref().unwrap_or(&checkpoint.who.session),
                "session": checkpoint.who.session,
                "taken": time(checkpoint),
                "ended": checkpoint.ended.is_some(),
                "carried": carried,
            })
        };
        let all: Vec<_> = all.iter().map(entry).collect();
        return format!("{:#}\n", json!({"version": 1, "checkpoints": all}));
    }
    if all.is_empty() {
        out::line("No checkpoints.");
    }
    let line = |checkpoint: &Checkpoint| {
        let mut line = format!("{}  {}", time(checkpoint), name(&checkpoint.who));
        if checkpoint.who.agent.is_some() && !checkpoint.who.session.is_empty() {
            line += &format!(" of {}", name(&checkpoint.who.main_agent()));
        }
        if checkpoint.ended.is_some() {
            line += ", ended";
        }
        if !carried(checkpoint).is_empty() {
            line += &format!(", carries {}", text::count(carried(checkpoint).len(), "file"));
        }
        line + "\n"
    };
    all.iter().map(line).collect()
}

fn diff(named: &Named, project: Project, as_json: bool) -> Result<String> {
    let (Named::Session(id) | Named::Agent(id) | Named::Any(id)) = named;
    let checkpoint = named.find(&project.disk.dirs, session::session_of(&project.disk.env));
    let checkpoint = checkpoint.with_context(|| no_such(id))?;
    if checkpoint.ended.is_some() {
        bail!("session `{id}` has ended; `han checkpoint list --json` shows the files it carries");
    }
    let work = AgentWork::named(&project, Some(named), None);
    let changes = work.and_then(|work| work.changes(&project.disk, &project.snapshots));
    let changes = changes.with_context(|| format!("the snapshot of checkpoint `{id}` is lost"))?;
    project.close().iter().for_each(out::warning);

    let own = changes.own.iter().map(|change| (change, true));
    let is_own = |path| changes.own.binary_search_by(|own| own.path.cmp(path)).is_ok();
    let mut all: Vec<_> = own
        .chain(
            changes
                .others
                .iter()
                .filter(|change| !is_own(&change.path))
                .map(|change| (change, false)),
        )
        .collect();
    all.order_by_key(|(change, _)| &change.path);
    let verb = |change: &Difference| match (change.old, change.new) {
        _ if checkpoint.carried.contains(&change.path) => "carried",
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    if as_json {
        let file = |(change, own): &(&Difference, bool)| json!({"path": change.path.to_string(), "change": verb(change), "own": own});
        let files: Vec<_> = all.iter().map(file).collect();
        return Ok(format!("{:#}\n", json!({"version": 1, "files": files})));
    }
    let line = |(change, own): &(&Difference, bool)| {
        format!(
            "{:<8} {}{}\n",
            verb(change),
            change.path,
            if *own { "" } else { "  (by another agent)" }
        )
    };
    Ok(all.iter().map(line).collect())
}

fn clean(dirs: &ProjectDirs, id: Option<String>, age: Option<Duration>) -> Result<String> {
    let (all, now) = (Checkpoints(dirs).all(), checkpoint::now());
    let is_named =
        |who: &AgentId| id.as_ref() == Some(&who.session) || id.is_some() && id == who.agent;
    let is_old =
        |taken| age.is_some_and(|age| Duration::from_nanos(now.saturating_sub(taken)) >= age);
    if let Some(id) = id.as_ref()
        && !all.iter().any(|checkpoint| is_named(&checkpoint.who))
    {
        bail!(no_such(id));
    }
    for checkpoint in
        all.iter().filter(|checkpoint| is_named(&checkpoint.who) || is_old(checkpoint.taken))
    {
        session::forget(dirs, &checkpoint.who)?;
    }
    session::sweep(dirs);
    let left = Checkpoints(dirs).all().len();
    Ok(format!(
        "Removed {}; {left} left\n",
        text::count(all.len().saturating_sub(left), "checkpoint")
    ))
}
