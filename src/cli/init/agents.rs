//! The part of `han init` that registers han with coding agents.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};

use super::change;
use crate::cli::out;
use crate::config::Config;
use crate::config::host::{LOCAL_FILE, PROJECT_FILE};
use crate::env::Env;
use crate::host::{self, Agent, Hooks, Level, Program, Registration, Settings};
use crate::sorted::Gather;

#[derive(clap::Args)]
pub struct AgentArgs {
    /// Register han with this agent, and not with Claude Code; may be repeated
    #[arg(long = "agent", value_name = "NAME", value_delimiter = ',')]
    agents: Vec<Agent>,
    /// Register han in .claude/settings.local.json, for you alone
    #[arg(long)]
    local: bool,
}

pub struct Plan {
    registrations: Vec<(Agent, Registration)>,
    /// `--agent` was given.
    is_chosen: bool,
    is_on_path: bool,
}

impl Plan {
    pub fn new(args: &AgentArgs, root: &Path, env: &Env, config: &Config) -> Result<Self> {
        let program = Program { installed_at: crate::init::installed_han(root) };
        let mut agents: BTreeSet<_> = args.agents.iter().copied().gather();
        if agents.is_empty() {
            agents.insert(Agent::Claude);
        }
        ensure!(
            !args.local || agents.iter().all(|agent| *agent == Agent::Claude),
            "`--local` is for Claude Code alone: the other agents have no such file"
        );
        let mut registrations = Vec::new();
        for agent in agents {
            let registration = match agent.host() {
                Some(other) => host::register(other, root, config, program),
                None => {
                    let file = if args.local { LOCAL_FILE } else { PROJECT_FILE };
                    host::claude::register(&Settings::load(root, env, &[]), file, config, program)
                }
            };
            let registration = registration.map_err(|fault| {
                anyhow!("{fault}\nNothing was changed. Mend the file and run `han init` again.")
            })?;
            registrations.push((agent, registration));
        }
        let is_on_path = program.installed_at.is_none();
        Ok(Self { registrations, is_chosen: !args.agents.is_empty(), is_on_path })
    }

    pub fn apply(&self, root: &Path, env: &Env, config: &Config, dry_run: bool) -> Result<()> {
        for (agent, Registration { file, before, after, events }) in &self.registrations {
            if events.is_empty() {
                out::line(format_args!("han is already registered in {file}."));
            } else {
                change::apply(root, file, before, after, dry_run)?;
                let registered = if dry_run { "Would register" } else { "Registered" };
                out::line(format_args!("{registered} han in {file} for {}.", events.join(", ")));
            }
            let Some(other) = agent.host() else {
                self.warn_of_claude(root, env, config);
                continue;
            };
            out::line(other.about().trust);
            // After a dry run, a review would only ask for what has just been shown.
            if !dry_run {
                let findings = Hooks::load(other, root, env).review(config, root, env);
                for finding in findings {
                    match finding.level {
                        Level::Advice => out::line(format_args!("{}.", finding.message)),
                        Level::Error | Level::Warning => out::warning(finding),
                    }
                }
            }
        }
        if !self.is_chosen {
            name_other_agents(root, env);
        }
        Ok(())
    }

    fn warn_of_claude(&self, root: &Path, env: &Env, config: &Config) {
        let settings = Settings::load(root, env, &[]);
        settings.switches().for_each(out::warning);
        settings.hindrances(config).iter().for_each(out::warning);
        if self.is_on_path && env.which("han", root).is_none() {
            out::warning("`han` is not on PATH, so Claude Code will not find it");
        }
    }
}

/// Tells of the agents that the project seems to use, and that han is not registered with.
fn name_other_agents(root: &Path, env: &Env) {
    for hooks in host::other_hooks(root, env).filter(|hooks| hooks.dispatches().next().is_none()) {
        let about = hooks.host.about();
        if let Some(sign) = about.signs.iter().find(|sign| root.join(sign).exists()) {
            out::line(format_args!(
                "This project has {sign}. To register han with {} too, run `han init --agent {}`.",
                about.title, about.name
            ));
        }
    }
}
