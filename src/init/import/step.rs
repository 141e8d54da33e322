//! One program that a task or a CI job comes down to, and how two such steps compare.

use std::rc::Rc;

use super::formats::task_graph::nx_targets;
use super::task::{FILES, Kind, Task};
use crate::init::Survey;
use crate::path::RepoPath;
use crate::shell::{Command, Failure};
use crate::tools::{self, Call, Job, Tool, Unfit};

/// Options that change what a tool prints or stores, and never its verdict. Those that end in a
/// space take the next word. A longer name that starts the same counts too.
const COSMETIC: [&str; 21] = [
    "--color",
    "--cov ",
    "--cover",
    "-cover",
    "--basetemp ",
    "--durations ",
    "--frozen",
    "--junit ",
    "--locked",
    "--no-color",
    "--no-cov",
    "--out-format ",
    "--output-format ",
    "--pretty",
    "--quiet",
    "--reporter ",
    "--show-",
    "--tb ",
    "--verbose",
    "-q",
    "-v",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A tool of the table that gives a verdict.
    Check,
    /// A program that the table lacks. It may be a check.
    Unknown,
    Build,
    /// It prepares, installs or tidies up.
    Chore,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub dir: RepoPath,
    pub role: Role,
    /// The program behind any launchers.
    pub call: Call,
    pub command: Command,
    /// The tasks that lead to it, the outermost first.
    pub via: Vec<Rc<Task>>,
    /// Those that are set for it. Of two with one name, the later holds.
    pub variables: Vec<(String, String)>,
    /// Why it must not be part of a check, as a clause.
    pub hazard: Option<String>,
}

impl Step {
    /// Whether its status may be a verdict on the files.
    pub fn judges(&self) -> bool {
        matches!(self.role, Role::Check | Role::Unknown) && self.command.failure != Failure::Ignored
    }

    pub fn tool(&self) -> Option<&'static Tool> {
        self.call.tool.filter(|_| self.role == Role::Check)
    }

    pub fn is_test(&self) -> bool {
        self.tool().is_some_and(|tool| tool.job == Job::Test)
    }

    /// Whether the runner that starts it also installs it.
    pub fn is_provisioned(&self) -> bool {
        self.via.last().is_some_and(|task| task.kind == Kind::Provisioned)
    }

    pub fn name(&self) -> &str {
        self.tool().map_or(&self.call.program, |tool| tool.name)
    }

    /// As it is written, with any launcher.
    pub fn text(&self) -> String {
        let words = self.command.assignments.iter().chain(&self.command.words);
        words.map(|word| word.source.as_str()).collect::<Vec<_>>().join(" ")
    }

    /// Whether it takes its program from the project's own environment, and not from `PATH`.
    pub fn has_environment(&self) -> bool {
        self.command.program() != self.call.program || self.call.program.contains('/')
    }

    /// The arguments that bear on its verdict, without the words that name the tool.
    pub fn arguments(&self) -> Vec<&str> {
        let tool = self.tool();
        let names_tool = |arg: &str| {
            let spellings = tool.map_or(&[][..], Tool::spellings).iter();
            spellings.flat_map(|spelling| spelling.split(' ').skip(1)).any(|word| word == arg)
        };
        let runs_once =
            |arg| tool.is_some_and(|tool| tool.unfit.contains(&(arg, Unfit::NotIfOnce)));
        // With a threshold, coverage is part of the verdict.
        let has_threshold =
            self.call.args.iter().any(|arg| arg.contains("fail-under") || arg.contains("hreshold"));
        let is_verdict = |arg: &str| tool.is_none() || has_threshold && arg.contains("cov");
        let mut kept = Vec::new();
        let mut args = self.call.args.iter().map(String::as_str).peekable();
        while let Some(arg) = args.next() {
            match cosmetic(arg).filter(|_| !is_verdict(arg)) {
                Some(rule) if rule.ends_with(' ') && !arg.contains('=') => {
                    args.next_if(|value| !value.starts_with('-'));
                }
                Some(_) => {}
                None if names_tool(arg) || runs_once(arg) || arg == FILES => {}
                None => kept.push(arg),
            }
        }
        kept
    }

    fn nx_targets(&self) -> Vec<(Option<&str>, &str)> {
        if self.call.program.ends_with("nx") { nx_targets(&self.call.args) } else { Vec::new() }
    }

    /// Whether it has nx run this target, in this project or in all.
    fn runs_target(&self, &(project, target): &(Option<&str>, &str)) -> bool {
        let mut own = self.nx_targets().into_iter();
        own.any(|own| own.1 == target && (own.0.is_none() || own.0 == project))
    }

    /// Whether both run one tool on a shared part of the project.
    pub fn overlaps(&self, other: &Self, survey: &Survey) -> bool {
        let (own, theirs) = (self.nx_targets(), other.nx_targets());
        if !own.is_empty() || !theirs.is_empty() {
            return (self.dir.contains(&other.dir) || other.dir.contains(&self.dir))
                && (own.iter().any(|it| other.runs_target(it))
                    || theirs.iter().any(|it| self.runs_target(it)));
        }
        let is_same = match (self.tool(), other.tool()) {
            (Some(own), Some(theirs)) => own.name == theirs.name,
            (None, None) => {
                let program = |step: &Self| step.call.program.trim_start_matches("./").to_owned();
                let operand = |step: &Self| {
                    step.arguments()
                        .into_iter()
                        .find(|arg| !arg.starts_with('-'))
                        .map(str::to_owned)
                };
                return self.dir == other.dir
                    && program(self) == program(other)
                    && operand(self) == operand(other);
            }
            _ => false,
        };
        is_same && (self.reaches(&other.dir, survey) || other.reaches(&self.dir, survey))
    }

    /// Whether it finds all that `other` would.
    pub fn covers(&self, other: &Self, survey: &Survey) -> bool {
        if !self.overlaps(other, survey) {
            return false;
        } else if let theirs @ [_, ..] = &other.nx_targets()[..] {
            return theirs.iter().all(|it| self.runs_target(it));
        }
        // Where the text looks at the output, as with `gofmt -l`, the flags tell little.
        let is_formatter = self.tool().is_some_and(|tool| tool.job == Job::Format);
        if is_formatter && self.command.failure == Failure::Handled {
            return true;
        }
        let own = self.arguments();
        let is_whole = |arg: &str| [".", "./", "./..."].contains(&arg);
        let names_part = own.iter().any(|arg| !is_whole(arg) && self.is_path(arg, survey))
            || self.call.args.iter().any(|arg| arg == FILES);
        let has_all = own.iter().any(|arg| is_whole(arg));
        let is_given = |arg: &&str| {
            let is_elsewhere = self.dir != other.dir && other.is_path(arg, survey);
            own.contains(arg)
                || *arg == "--"
                || is_elsewhere
                || is_whole(arg) && (has_all || !names_part)
        };
        other.arguments().iter().all(is_given)
    }

    pub fn is_path(&self, arg: &str, survey: &Survey) -> bool {
        self.dir.resolve(arg.trim_end_matches("...")).is_some_and(|path| survey.exists(&path))
    }

    /// A tool that walks its directory does not check a project with packages of its own in there,
    /// unless it is sent to it.
    fn reaches(&self, dir: &RepoPath, survey: &Survey) -> bool {
        if !self.dir.contains(dir) {
            return false;
        }
        let mut between = dir.ancestors().take_while(|above| *above != self.dir);
        let Some(project) = between.find(|above| has_lockfile(above, survey)) else { return true };
        let values = self.call.args.iter().filter_map(|arg| arg.rsplit('=').next());
        values.filter_map(|arg| self.dir.resolve(arg)).any(|path| project.contains(&path))
    }
}

fn cosmetic(arg: &str) -> Option<&'static str> {
    let fits = |rule: &&str| match rule.trim_end() {
        short @ ("-q" | "-v") => {
            arg.starts_with(short) && arg[1..].chars().all(|c| short.ends_with(c))
        }

        long => arg.starts_with(long),
    };
    // `--coverage` takes no value, although it starts as `--cov` does.
    COSMETIC.into_iter().filter(fits).max_by_key(|rule| rule.len())
}

fn has_lockfile(dir: &RepoPath, survey: &Survey) -> bool {
    let managers = tools::all().filter_map(|tool| tool.packages.as_ref());
    managers.flat_map(|packages| packages.lockfiles).any(|name| survey.has(dir, name))
}
