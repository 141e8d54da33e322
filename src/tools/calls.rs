//! The tools that a command runs, through launchers and the scripts of a package.json.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::entry::{Job, Launcher, Runtime, Tool, Unfit};
use super::files::matches_name;
use super::{read, table};
use crate::shell::Script;
use crate::sorted::{Gather, Sort};

/// Launchers and scripts inside each other are followed this far. What lies deeper is unknown.
const MAX_DEPTH: usize = 16;

/// Options that mean the same to every tool that has them.
const UNFIT: [(&str, Unfit); 8] = [
    ("--watch", Unfit::NeverEnds),
    ("--watch=true", Unfit::NeverEnds),
    ("--watchAll", Unfit::NeverEnds),
    ("--watchAll=true", Unfit::NeverEnds),
    ("--ui", Unfit::NeverEnds),
    ("--watch=false", Unfit::NotIfOnce),
    ("--no-watch", Unfit::NotIfOnce),
    ("--updateSnapshot", Unfit::Rewrites),
];

/// One start of a program.
#[derive(Clone, Debug)]
pub struct Call {
    /// `None` if the table does not have it.
    pub tool: Option<&'static Tool>,
    /// As it is written, with any directory.
    pub program: String,
    /// Every word after the program, subcommands included.
    pub args: Vec<String>,
    /// The variables that the command sets for it, as `NAME=value`.
    pub assignments: Vec<String>,
    /// Where `cd` has led, from the directory in which the command starts.
    pub dir: Option<String>,
}

impl Call {
    /// Whether it is given the option, alone or with `=` and a value.
    pub fn has(&self, option: &str) -> bool {
        self.args.iter().any(|arg| option_name(arg) == option)
    }

    /// The value that it is given for the option.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        let at = self.args.iter().rposition(|arg| option_name(arg) == option)?;
        match self.args[at].split_once('=') {
            Some((_, value)) => Some(value),
            None => self.args.get(at + 1).map(String::as_str),
        }
    }

    /// Why it cannot serve as a check as it stands.
    pub fn unfit(&self) -> Option<Unfit> {
        let own = self.tool.map_or(&[][..], |tool| tool.unfit);
        let is_given = |word: &str| word.is_empty() || self.args.iter().any(|arg| arg == word);
        let rules = own.iter().chain(&UNFIT).filter(|(word, _)| is_given(word));
        let mut found: Vec<Unfit> = rules.map(|(_, unfit)| *unfit).collect();
        let checking = self.tool.map_or(&[][..], |tool| tool.only_checks_with);
        let only_rewrites = !checking.is_empty() && !checking.iter().any(|word| is_given(word));
        if only_rewrites || self.args.iter().any(|arg| is_rewriting_flag(arg)) {
            found.push(Unfit::Rewrites);
        }
        if found.contains(&Unfit::NotIfOnce) {
            found.retain(|unfit| matches!(unfit, Unfit::Rewrites | Unfit::NeedsBrowser));
            // `vitest run --watch` watches all the same.
            found.extend(is_given("--watch").then_some(Unfit::NeverEnds));
        }
        WORST_FIRST.into_iter().find(|unfit| found.contains(unfit))
    }
}

const WORST_FIRST: [Unfit; 4] =
    [Unfit::NeverEnds, Unfit::Rewrites, Unfit::NeedsBrowser, Unfit::WatchesUnlessInCi];

/// `--fix`, and its longer forms such as `--write-changes`.
pub fn is_rewriting_flag(arg: &str) -> bool {
    let name = arg.split('=').next().unwrap_or(arg);
    let is_form_of = |flag: &str| {
        name.strip_prefix(flag)
            .is_some_and(|rest| ["", "-only", "-changes", "-unsafe"].contains(&rest))
    };
    ["--fix", "--write", "--apply", "--autofix", "--autocorrect"].into_iter().any(is_form_of)
        && !arg.ends_with("=false")
}

fn option_name(arg: &str) -> &str {
    arg.split_once('=').map_or(arg, |(name, _)| name)
}

/// Every program that a command starts, each launcher before what it launches.
#[derive(Clone, Debug, Default)]
pub struct Calls {
    calls: Vec<Call>,
    /// It runs a script or a task that han has not read, and so may start any tool.
    pub is_open: bool,
    /// It hands the job to other packages of a workspace.
    pub delegates: bool,
    /// A package.json could tell more of it.
    pub wants_scripts: bool,
}

impl Calls {
    /// `scripts` is that key of the package.json where the command starts, or null.
    pub fn of(command: &str, scripts: &Value) -> Self {
        let mut reader = Reader { scripts, seen: BTreeSet::new(), found: Self::default() };
        reader.text(command, &[], 0);
        reader.found
    }

    /// The same, with the scripts of the nearest package.json at or above `dir`.
    pub fn in_dir(command: &str, dir: &Path) -> Self {
        let calls = Self::of(command, &Value::Null);
        if !calls.wants_scripts {
            return calls;
        }
        let manifest = dir.ancestors().map(|dir| dir.join("package.json")).find(|it| it.is_file());
        match manifest.and_then(|manifest| read::json(&manifest)) {
            Some(package) => Self::of(command, &package["scripts"]),
            None => calls,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter()
    }

    /// The entries of what it runs, launchers included. One can come twice.
    pub fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        self.calls.iter().filter_map(|call| call.tool)
    }

    pub fn runs(&self, name: &str) -> bool {
        self.tools().any(|tool| tool.name == name)
    }

    pub fn does(&self, job: Job) -> bool {
        self.tools().any(|tool| tool.job == job)
    }

    pub fn uses(&self, runtime: Runtime) -> bool {
        self.tools().any(|tool| tool.runtime == Some(runtime))
    }

    /// Why the command cannot serve as a check as it stands.
    pub fn unfit(&self) -> Option<Unfit> {
        let found: Vec<_> = self.calls.iter().filter_map(Call::unfit).collect();
        WORST_FIRST.into_iter().find(|unfit| found.contains(unfit))
    }

    /// Whether `per_file = true` is sound for it.
    pub fn is_per_file(&self) -> bool {
        self.all_judges(|tool| tool.per_file)
    }

    /// Whether `observe = "only"` is sound for it.
    pub fn can_narrow(&self) -> bool {
        self.all_judges(|tool| tool.observable)
    }

    pub fn opens_inputs(&self) -> bool {
        self.all_judges(|tool| tool.opens_inputs)
    }

    /// Whether it runs some tool that gives a verdict, and all are known and of this kind.
    fn all_judges(&self, is_sound: fn(&Tool) -> bool) -> bool {
        let is_judge = |tool: &&Tool| !matches!(tool.job, Job::Launcher | Job::Other);
        !self.is_open
            && self.calls.iter().all(|call| call.tool.is_some())
            && self.tools().any(|tool| is_judge(&tool))
            && self.tools().filter(is_judge).all(is_sound)
    }

    /// The names of its tools' private files and directories. One may start with `*`.
    pub fn caches(&self) -> BTreeSet<&'static str> {
        self.tools().flat_map(|tool| tool.caches).copied().gather()
    }

    /// The variables that can change its verdict.
    pub fn variables(&self) -> BTreeSet<&'static str> {
        let own = self.tools().flat_map(|tool| tool.variables.iter().chain(tool.narrowing));
        let mut names: BTreeSet<_> = own.copied().gather();
        if self.is_open {
            names.extend(table::all().flat_map(|tool| tool.narrowing));
        }
        names
    }
}

struct Reader<'a> {
    scripts: &'a Value,
    /// Scripts can call each other in a circle.
    seen: BTreeSet<&'a str>,
    found: Calls,
}

impl Reader<'_> {
    /// `extra` are the words that a package manager adds to the end of a script.
    fn text(&mut self, text: &str, extra: &[String], depth: usize) {
        let script = Script::parse(text);
        let last = script.commands.len().saturating_sub(1);
        let mut exported = Vec::new();
        for (at, command) in script.commands.iter().enumerate() {
            if command.name() == "export" {
                exported.extend(command.arguments().filter(|word| word.contains('=')));
            }
            if !command.is_tool() {
                continue;
            }
            let own = command.assignments.iter().map(|word| word.text.as_str());
            let mut args: Vec<_> = command.arguments().map(str::to_owned).collect();
            if at == last {
                args.extend_from_slice(extra);
            }
            let call = Call {
                tool: None,
                program: command.program().to_owned(),
                args,
                assignments: exported.iter().copied().chain(own).map(str::to_owned).collect(),
                dir: command.dir.as_deref().map(str::to_owned),
            };
            let is_script = command.script().is_some();
            let is_known = self.call(call, depth);
            self.found.is_open |= is_script && !is_known;
        }
    }

    /// Notes the call and all that it launches, and says whether the table has it.
    fn call(&mut self, call: Call, depth: usize) -> bool {
        let tools = entries_for(&call.program, &call.args);
        let Some(&(tool, words)) = tools.last() else {
            self.found.calls.push(call);
            return false;
        };
        let calls = tools.iter().map(|&(tool, _)| Call { tool: Some(tool), ..call.clone() });
        self.found.calls.extend(calls);
        self.found.is_open |= matches!(tool.job, Job::Tasks | Job::Workspace) || depth > MAX_DEPTH;
        self.found.delegates |= tool.job == Job::Workspace;
        if let Some(launcher) = tool.launcher.as_ref()
            && depth <= MAX_DEPTH
        {
            self.launch(launcher, &call, &call.args[words - 1..], depth + 1);
        }
        true
    }

    fn launch(&mut self, launcher: &Launcher, call: &Call, args: &[String], depth: usize) {
        if launcher.takes_many {
            return self.launch_each(launcher, args, depth);
        }
        let mut rest = skip_options(launcher, args);
        let is_subcommand =
            |word: &str| launcher.programs.contains(&word) || launcher.scripts.contains(&word);
        let subcommand = rest.first().map(String::as_str).filter(|word| is_subcommand(word));
        if subcommand.is_some() {
            rest = skip_options(launcher, &rest[1..]);
        }
        let subcommand = subcommand.unwrap_or("");
        let Some((name, after)) = rest.split_first() else { return };
        let takes_script = launcher.scripts.contains(&subcommand);

        // npm takes its own options after the script's name too, up to `--`.
        let takes_late_options = takes_script && !launcher.programs.contains(&"");
        let own_count = if takes_late_options {
            args.iter().position(|arg| arg == "--").unwrap_or(args.len())
        } else {
            args.len() - after.len()
        };
        if args[..own_count].iter().any(|arg| launcher.elsewhere.contains(&option_name(arg))) {
            self.found.delegates = true;
            if takes_script {
                self.found.is_open = true;
                return;
            }
        }

        if takes_script {
            self.found.wants_scripts = true;
            let extra = match after.iter().position(|arg| arg == "--") {
                Some(at) => &after[at + 1..],
                None if takes_late_options => &[],
                None => after,
            };
            // After `cd`, the scripts are those of another package.
            if call.dir.is_none() && self.script(name, extra, depth) {
                return;
            }
            // `yarn run` and bare `pnpm` take a program too, but any other word is a script that
            // han has not got, or a subcommand of their own.
            if !launcher.programs.contains(&subcommand) || entries_for(name, after).is_empty() {
                self.found.is_open = true;
                return;
            }
        }
        if launcher.programs.contains(&subcommand) {
            // `mise exec node@20 -- eslint`
            let names_version = name.contains('@') && after.contains(&"--".to_owned());
            let start = after.iter().position(|arg| arg == "--").filter(|_| names_version);
            let words = start.map_or(rest, |at| &after[at + 1..]);
            let Some((program, args)) = words.split_first() else { return };
            let inner = Call { program: program.clone(), args: args.to_vec(), ..call.clone() };
            let is_script = program.contains('/') || ["sh", "bash"].contains(&program.as_str());
            self.found.is_open |= !self.call(inner, depth) && is_script;
        }
    }

    /// Follows `run-s lint test:*` and `concurrently "npm:lint" "tsc"`.
    fn launch_each(&mut self, launcher: &Launcher, mut args: &[String], depth: usize) {
        self.found.wants_scripts = true;
        while let Some((operand, rest)) = skip_options(launcher, args).split_first() {
            args = rest;
            let prefixes = ["npm:", "pnpm:", "yarn:", "bun:"];
            let pattern = prefixes.iter().find_map(|prefix| operand.strip_prefix(prefix));
            let pattern = pattern.unwrap_or(operand).replace("**", "*");
            let names = self.scripts.as_object().into_iter().flat_map(|scripts| scripts.keys());
            let names: Vec<_> = names.filter(|name| matches_name(&pattern, name)).collect();
            if names.is_empty() {
                self.text(operand, &[], depth);
            }
            for name in names {
                self.script(name, &[], depth);
            }
        }
    }

    /// Follows a script with its `pre` and `post` scripts, and says whether it exists.
    fn script(&mut self, name: &str, extra: &[String], depth: usize) -> bool {
        let scripts = self.scripts.as_object();
        let Some(scripts) = scripts.filter(|scripts| scripts.contains_key(name)) else {
            return false;
        };
        let steps =
            [(format!("pre{name}"), &[][..]), (name.into(), extra), (format!("post{name}"), &[])];
        for (name, extra) in steps {
            if let Some((name, Value::String(text))) = scripts.get_key_value(name.as_str())
                && self.seen.insert(name)
            {
                self.text(text, extra, depth);
            }
        }
        true
    }
}

/// The arguments from the first on that is no option of the launcher's.
fn skip_options<'a>(launcher: &Launcher, mut args: &'a [String]) -> &'a [String] {
    while let Some((arg, rest)) = args.split_first() {
        let arg = arg.as_str();
        if launcher.valued.contains(&arg) {
            args = rest.get(1..).unwrap_or_default();
        } else if (arg.starts_with('-') || arg.contains('=')) && !launcher.programs.contains(&arg) {
            args = rest;
        } else {
            break;
        }
    }
    args
}

/// The entry that fits best, after that of its family if there is one, as `cargo` is for
/// `cargo test`. Each comes with the number of words that spell it.
fn entries_for(program: &str, args: &[String]) -> Vec<(&'static Tool, usize)> {
    let name = program.rsplit('/').next().unwrap_or(program);
    // `npx eslint@9` and `python3.12`.
    let name = name.split('@').next().unwrap_or(name);
    let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let mut found = Vec::new();
    for tool in table::all() {
        let spelled = tool.spellings().iter().filter_map(|spelling| {
            let (first, rest) = spelling.split_once(' ').unwrap_or((spelling, ""));
            let fits = (first == name || first == unnumbered) && has_subcommands(args, rest);
            fits.then(|| spelling.split(' ').count())
        });
        found.extend(spelled.max().map(|words| (tool, words)));
    }
    found.order_by_key(|(_, words)| *words);
    let best = found.pop();
    found.retain(|(tool, _)| tool.job == Job::Other);
    found.extend(best);
    found
}

fn has_subcommands(args: &[String], wanted: &str) -> bool {
    if wanted.starts_with('-') {
        return args.iter().any(|arg| arg == wanted);
    }
    let mut operands = args.iter().filter(|arg| !arg.starts_with(['-', '+']));
    wanted.split_whitespace().all(|word| operands.next().is_some_and(|arg| arg == word))
}
