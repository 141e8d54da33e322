//! The shape of one entry in the table.

use std::path::{Path, PathBuf};

use crate::diagnostics::Format;
use crate::env::Env;

type Words = &'static [&'static str];

/// All that han knows of one tool.
#[derive(Debug)]
pub struct Tool {
    pub name: &'static str,
    /// The words that start it, if they are not just its name: `cargo-clippy`, `cargo clippy`.
    pub commands: Words,
    /// What a manifest calls it, if not by its name.
    pub package: Option<&'static str>,
    pub job: Job,
    /// Patterns for the files that it judges. Empty if it can read any.
    pub reads: Words,
    /// Files that are inputs of every hook, whatever it runs. A name may have one `*`, or lie in a
    /// directory of its own. A new name here changes the keys of unrelated hooks: use `own_files`.
    pub files: Words,
    /// Files that are inputs only of the hooks that run this tool. The names are exact.
    pub own_files: Words,
    /// Variables that change its verdict.
    pub variables: Words,
    /// Variables that can make it skip tests. They also count where han cannot see what a command
    /// runs, as with `make test`.
    pub narrowing: Words,
    pub runtime: Option<Runtime>,
    pub launcher: Option<Launcher>,
    pub packages: Option<Packages>,
    pub chooser: Option<Chooser>,
    /// Its private files and directories, which are no inputs. A name may start with `*`.
    pub caches: Words,
    /// The names of its lock files in the temporary directory, each with one `*`.
    pub locks: Words,
    /// Where it can be told to keep what it builds, if it trusts that by paths and times.
    pub build_dir: Option<&'static BuildDir>,
    /// The ways in which its caches and builds can make it pass wrongly.
    pub stale: &'static [Stale],
    /// How it says that a program is not installed, less any quotes. `{}` is the program.
    pub missing: Words,
    /// How to install it, where no lockfile does.
    pub install: Option<&'static str>,
    /// Arguments that make it unfit for a check.
    pub unfit: &'static [(&'static str, Unfit)],
    /// It rewrites files unless it is given one of these.
    pub only_checks_with: Words,
    /// The format of its output, and the name of a recording of it in src/diagnostics/outputs.
    #[cfg_attr(
        not(test),
        expect(dead_code, reason = "output is recognised by its form; a test reads this")
    )]
    pub output: Option<(Format, &'static str)>,
    /// Each file's verdict depends on that file and the configuration alone.
    pub per_file: bool,
    /// Even with a warm cache it opens or stats every file that bears on its verdict, and it hands
    /// no work to a daemon. So the files that it did not touch are no inputs.
    pub observable: bool,
    /// It stats whatever lies beside its sources, and always opens the files that count. So an ignored
    /// file that it only stats, such as another check's coverage report, is no input.
    pub opens_inputs: bool,
    /// The checks that `han init` writes for it.
    pub checks: &'static [Recipe],
}

impl Tool {
    /// An entry of which nothing is known.
    pub(super) const fn new(name: &'static str, job: Job) -> Self {
        Self {
            name,
            commands: &[],
            package: None,
            job,
            reads: &[],
            files: &[],
            own_files: &[],
            variables: &[],
            narrowing: &[],
            runtime: None,
            launcher: None,
            packages: None,
            chooser: None,
            caches: &[],
            locks: &[],
            build_dir: None,
            stale: &[],
            missing: &[],
            install: None,
            unfit: &[],
            only_checks_with: &[],
            output: None,
            per_file: false,
            observable: false,
            opens_inputs: false,
            checks: &[],
        }
    }

    /// Every spelling of the words that start it.
    pub fn spellings(&self) -> &[&'static str] {
        if self.commands.is_empty() { std::slice::from_ref(&self.name) } else { self.commands }
    }

    /// The check that `han init` writes for it. It is for entries that the source names.
    pub fn check(&self) -> &'static Recipe {
        &self.checks[0]
    }

    pub fn package_name(&self) -> &'static str {
        self.package.unwrap_or(self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Job {
    Format,
    Lint,
    Typecheck,
    Test,
    Build,
    /// It starts the program or script that its arguments name.
    Launcher,
    /// It runs commands from a file that han does not read, so it may start any tool.
    Tasks,
    /// It runs the tasks of a workspace's packages.
    Workspace,
    /// It chooses which version of a tool runs, or is known for its files alone.
    Other,
}

/// What runs a tool's code, or compiles for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// The program of this name on `PATH`.
    Program(&'static str),
    /// The Java of `JAVA_HOME`, else the one on `PATH`.
    Java,
    /// The interpreter of the Python environment that the tool is installed in.
    Python,
    /// The interpreter of the project's own environment, which the tool makes if there is none.
    ProjectPython,
}

/// How a launcher is told what to start. In each list of subcommands, `""` means none.
#[derive(Debug)]
pub struct Launcher {
    /// The subcommands that a program follows.
    pub programs: Words,
    /// The subcommands that a script of package.json follows.
    pub scripts: Words,
    /// Every operand is a script's name or pattern, or a command line.
    pub takes_many: bool,
    /// Its options that take the next word as their value.
    pub valued: Words,
    /// Its options that send the job to other packages.
    pub elsewhere: Words,
    /// The words with which `han init` has it start an installed program.
    pub start: &'static str,
}

impl Launcher {
    pub(super) const NONE: Self = Self {
        programs: &[],
        scripts: &[],
        takes_many: false,
        valued: &[],
        elsewhere: &[],
        start: "",
    };
}

/// What a package manager installs, and from what.
#[derive(Debug)]
pub struct Packages {
    pub manifest: &'static str,
    pub lockfiles: Words,
    /// Where it installs, beside the lockfile. `None` if that is usually outside the project.
    pub dir: Option<&'static str>,
    /// Where it links the programs that it installs, if that shows when it last ran.
    pub programs: Option<&'static str>,
    /// The files in which it notes what it has installed. After a pull they disagree with the
    /// lockfile until the next install, and a pass from that time must not outlive it.
    pub receipts: Words,
    /// Installs what the lockfile says, and leaves alone both the lockfile and what is in order.
    pub install: &'static str,
    /// How the runtime says that a package is absent, less any quotes. The package's name follows.
    pub absent: Words,
}

/// A version manager has one stand-in for every version of a tool, so what it chooses by joins the
/// key. The project's own pins are among the well-known files already.
#[derive(Debug)]
pub struct Chooser {
    pub stand_ins: StandIns,
    /// What it chooses by. The order is part of keys.
    pub settings: &'static [Setting],
    /// Names, each with at most one `*`.
    pub variables: Words,
}

#[derive(Debug)]
pub enum StandIns {
    /// The programs in a directory of this name.
    InDirectory(&'static str),
    /// Links, hard or symbolic, to this program beside them.
    LinksTo(&'static str),
    /// These programs of `/usr/bin`, on macOS.
    OfMacOs(Words),
}

/// A file or files that a version manager chooses by.
#[derive(Debug)]
pub enum Setting {
    /// A file beside the directory of the stand-ins.
    Beside(&'static str),
    /// `file` in `dir`.
    File { dir: Home, file: &'static str },
    /// `file` in each directory that `list` in `dir` holds.
    Each { dir: Home, list: &'static str, file: &'static str },
}

/// A directory that `variable` names. Without it, `default` from the user's home.
#[derive(Debug)]
pub struct Home {
    pub variable: Option<&'static str>,
    pub default: &'static str,
}

impl Home {
    pub fn find(&self, env: &Env) -> Option<PathBuf> {
        let chosen = self.variable.and_then(|name| env.path(name));
        chosen.map(Path::to_owned).or_else(|| Some(env.path("HOME")?.join(self.default)))
    }
}

/// A way in which a tool's own cache can make it pass wrongly.
#[derive(Debug)]
pub enum Stale {
    /// It takes a source that is older than its last build for unchanged: always, or only with one
    /// of `flags`. Where one of `signs` exists, a script that han cannot read may be running it.
    /// One that `dates_from_start` sees an edit that was made while it was building.
    ByTime { flags: Words, signs: Words, dates_from_start: bool },
    /// It believes these records of what it has built, even if its outputs have since been replaced
    /// or removed. `*` matches within a name, and a name alone at any depth.
    OutputRecords(Words),
    /// With one of `flags` it skips unchanged files, although a rule may look at other files too.
    /// What it remembers is in `file`, or where `location` says.
    SkipsFiles { flags: Words, file: &'static str, location: &'static str },
    /// With one of these flags, earlier runs or git's state decide which tests it runs.
    SkipsTests(Words),
    /// Checkouts that share a build directory take each other's builds for their own.
    SharedBuilds(SharedDir),
}

impl Stale {
    pub(super) const fn by_time(signs: Words) -> Self {
        Self::ByTime { flags: &[], signs, dates_from_start: false }
    }
}

/// The ways to move a tool's builds. The first that is used wins.
#[derive(Debug)]
pub struct BuildDir {
    pub option: Option<&'static str>,
    pub variables: Words,
    pub settings: Option<SettingsFiles>,
}

impl BuildDir {
    pub(super) const fn in_variables(variables: Words) -> Self {
        Self { option: None, variables, settings: None }
    }
}

/// TOML files in a directory named like `home`: in the tool's own directory, above it, or at home.
#[derive(Debug)]
pub struct SettingsFiles {
    pub home: Home,
    pub names: Words,
    /// Each key, with the variable that overrules it.
    pub keys: &'static [(&'static str, &'static str)],
}

/// A build directory in which checkouts cannot tell their builds apart.
#[derive(Debug)]
pub struct SharedDir {
    pub place: &'static BuildDir,
    /// Where it is unless it is moved, beside the lockfile.
    pub default: &'static str,
    /// It lists the project's own packages as those with no `source`.
    pub lockfile: &'static str,
    /// The files whose times say when a package was built. `{}` is the package's name, a hyphen
    /// and a hash.
    pub marks: Words,
}

/// Why a command cannot serve as a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    NeverEnds,
    Rewrites,
    NeedsBrowser,
    /// It watches files on a terminal. `CI=true` makes it run once.
    WatchesUnlessInCi,
    /// This argument undoes `NeverEnds` and `WatchesUnlessInCi`.
    NotIfOnce,
}

/// A check that `han init` writes.
#[derive(Debug)]
pub struct Recipe {
    /// The hook's plugin and name.
    pub plugin: &'static str,
    pub hook: &'static str,
    /// Without the launcher, which depends on the project.
    pub command: &'static str,
    /// The command that mends what it finds.
    pub fix: Option<&'static str>,
    /// The beginnings of the names of files, one of which shows that a project uses the tool.
    pub configured_by: Words,
    /// Text in the project's manifest that shows the same.
    pub mentioned_as: Option<&'static str>,
    /// The files that mark a project, by name or as `*.ending`. Where there are none, the code for
    /// the ecosystem finds the projects.
    pub markers: Words,
    /// The project must have a file whose path ends in one of these. `*` stands for any text.
    pub needs: Words,
    /// A script of the project's that stands for the command's first word, if it is there.
    pub wrapper: Option<&'static str>,
    /// It does not look into nested projects, so each gets its own run.
    pub each_project: bool,
    /// The option that keeps it out of a directory, with `{}` for the pattern.
    pub exclude: Option<&'static str>,
    /// Ways to keep it out of the work trees that agents have in `.claude`. Each comes with the
    /// key of its configuration that the option would replace, or `""`.
    pub keep_out: &'static [(&'static str, &'static str)],
    /// Paths that show that another tool drives this one, so that it cannot run alone.
    pub unless: Words,
    /// Where in a JSON manifest the project may have its own command line, and what runs that.
    pub task: Option<(&'static str, &'static str)>,
    /// The options in `command` by which it checks more than the tool does by default.
    pub widening: Words,
    /// The option with which it can be given any file, and checks those of the kinds that it knows.
    pub any_file: Option<&'static str>,
    /// It cannot run beside another hook with this name here.
    pub mutex: Option<&'static str>,
}

impl Recipe {
    pub(super) const fn new(
        plugin: &'static str,
        hook: &'static str,
        command: &'static str,
    ) -> Self {
        Self {
            plugin,
            hook,
            command,
            fix: None,
            configured_by: &[],
            mentioned_as: None,
            markers: &[],
            needs: &[],
            wrapper: None,
            each_project: false,
            exclude: None,
            keep_out: &[],
            unless: &[],
            task: None,
            widening: &[],
            any_file: None,
            mutex: None,
        }
    }
}
