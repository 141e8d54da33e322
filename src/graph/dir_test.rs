//! Asks each `dir_test` whether to keep a directory, and remembers what the answer rests on.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::environment::environment;
use crate::config::Hook;
use crate::digest::Hasher;
use crate::path::{self, RepoPath};
use crate::process::{CheckResult, Job, Runner};
use crate::shell::{CommandRefs, Script};
use crate::stamp::Stamp;
use crate::tree::{self, Disk, Lookup, Tree};

const TIMEOUT: Duration = Duration::from_secs(10);

/// Whether each directory that was tested is kept, by the id of its node.
pub type DirTestAnswers = HashMap<Arc<str>, bool>;

pub enum DirTests<'a> {
    Run(&'a Runner),
    /// For a baseline. A test that reads none of the old files says what it says today.
    Assume {
        today: &'a DirTestAnswers,
        if_changed: &'a DirTestAnswers,
    },
}

/// A hook's test in one directory.
pub struct Question<'a> {
    pub id: Arc<str>,
    pub hook: &'a Hook,
    pub dir: &'a RepoPath,
    pub command: &'a str,
}

pub fn answer(
    questions: &[Question],
    how: &DirTests,
    disk: &Disk,
    tree: &Tree,
    warnings: &mut Vec<String>,
) -> DirTestAnswers {
    let mut tests = HashMap::default();
    for question in questions {
        tests.entry(question.command).or_insert_with(|| Test::new(question.command, disk));
    }
    let answers = match how {
        DirTests::Run(runner) => run_all(questions, &tests, runner, disk, tree, warnings),
        DirTests::Assume { today, if_changed } => {
            let assume = |question: &Question| {
                let has_changed = tests[question.command].reads_old_files(question, disk);
                *if has_changed { if_changed } else { today }.get(&question.id).unwrap_or(&true)
            };
            questions.iter().map(assume).collect()
        }
    };
    questions.iter().map(|question| question.id.clone()).zip(answers).collect()
}

/// A test that gives no answer keeps its directory, and is asked again next time.
fn run_all(
    questions: &[Question],
    tests: &HashMap<&str, Test>,
    runner: &Runner,
    disk: &Disk,
    tree: &Tree,
    warnings: &mut Vec<String>,
) -> Vec<bool> {
    // Hooks that share a test ask it once.
    let (mut answers, mut unknown, mut names) = (HashMap::default(), Vec::new(), Vec::new());
    for question in questions {
        let (name, basis) = tests[question.command].identity(question, disk, tree);
        names.push(name.wide());
        answers.entry(name.wide()).or_insert_with(|| {
            let answer = disk.memo.recall(&name, &basis);
            if answer.is_none() {
                unknown.push((question, name, basis));
            }
            answer.unwrap_or(true)
        });
    }
    let results =
        tree::map_each_in_parallel(&unknown, |(question, ..)| run(question, disk, runner));
    let mut silent = BTreeMap::new();
    for (result, (question, name, basis)) in results.into_iter().zip(&unknown) {
        match result {
            Ok(is_kept) => {
                disk.memo.note(name, basis, &is_kept);
                answers.insert(name.wide(), is_kept);
            }
            Err(why) => silent.entry(&question.hook.id).or_insert((&question.id, why, 0)).2 += 1,
        }
    }
    for (id, why, count) in silent.into_values() {
        let more = if count > 1 { format!(" (with {} more)", count - 1) } else { String::new() };
        warnings.push(format!("{id} is kept{more}, since its dir_test gave no answer: {why}"));
    }
    names.iter().map(|name| answers[name]).collect()
}

/// Whether to keep the directory, or why that is not known.
fn run(question: &Question, disk: &Disk, runner: &Runner) -> Result<bool, String> {
    let cwd = question.dir.on(disk.root());
    let env = environment(question.hook, &disk.env, disk.root());
    let finished = runner.run(&Job::new(&[question.command.into()], &cwd, &env, TIMEOUT));
    match CheckResult::of(&finished.end) {
        CheckResult::Passed => Ok(true),
        CheckResult::Failed => Ok(false),
        CheckResult::NoVerdict(_) => {
            match String::from_utf8_lossy(&finished.output).trim().lines().last() {
                Some(line) => Err(format!("{}: {}", finished.end, path::show(line.as_bytes()))),
                None => Err(finished.end.to_string()),
            }
        }
    }
}

/// One command, with what it may read.
struct Test {
    refs: CommandRefs,
    /// It reads no file but those that it names.
    reads_only_named: bool,
    uses_plugin: bool,
    /// The programs and variables that it names.
    setting: u64,
}

impl Test {
    fn new(command: &str, disk: &Disk) -> Self {
        let script = Script::parse(command);
        let (refs, mut setting) = (CommandRefs::in_script(&script), Hasher::new("setting"));
        let words = refs.paths.iter().map(|word| &word.path).filter(|word| !word.contains('/'));
        for word in refs.programs.iter().chain(words) {
            let program = disk.env.which(word, disk.root());
            setting.number(program.map_or(Stamp::ABSENT, |path| Stamp::of(&path)).number());
        }
        for (name, value) in disk.env.iter() {
            let name = name.to_string_lossy();
            if script.variables.contains(&*name) {
                setting.bytes(&*name).bytes(value.as_bytes());
            }
        }
        Self {
            reads_only_named: script.reads_only_named_files(),
            uses_plugin: script.variables.iter().any(|name| name.starts_with("CLAUDE_PLUGIN_")),
            refs,
            setting: setting.quick(),
        }
    }

    fn plugin<'a>(&self, question: &Question<'a>) -> Option<&'a Path> {
        if self.uses_plugin { question.hook.plugin_root.as_deref() } else { None }
    }

    /// Each place that one of its words may mean.
    fn named(&self, question: &Question, root: &Path) -> Vec<PathBuf> {
        let dir = question.dir.on(root);
        let starts = [Some(&*dir), Some(root), self.plugin(question)];
        let places = self.refs.paths.iter().flat_map(|word| {
            let starts = starts.iter().take(if word.after_variable { 3 } else { 1 });
            starts.flatten().map(|start| start.join(&word.path))
        });
        places.collect()
    }

    /// The name of its answer in the memo, and what the answer rests on.
    fn identity(&self, question: &Question, disk: &Disk, tree: &Tree) -> (Hasher, Hasher) {
        let (mut name, mut basis) = (Hasher::new("dir_test"), Hasher::new("directory"));
        name.bytes(question.command).bytes(question.dir.bytes());
        name.bytes(self.plugin(question).map_or(&[][..], |root| root.as_os_str().as_bytes()));
        tree.identify(std::slice::from_ref(question.dir), basis.number(self.setting));
        for file in self.named(question, disk.root()) {
            let inside =
                RepoPath::below(disk.root(), &file).filter(|path| question.dir.contains(path));
            let is_hashed = inside.is_some_and(|path| match tree.lookup(path.bytes()) {
                Lookup::Visible(entry) => entry.is_complete() && entry.dir().is_none(),
                lookup => matches!(lookup, Lookup::Absent),
            });
            basis.number(if is_hashed { 0 } else { Stamp::of(&file).number() });
        }
        (name, basis)
    }

    fn reads_old_files(&self, question: &Question, disk: &Disk) -> bool {
        let has_old = |top: &Path| disk.old.within(top).next().is_some();
        let top = Path::new("/");
        let named = self.named(question, disk.root());
        let real = named.iter().filter_map(|file| file.canonicalize().ok());
        let written = named.iter().filter_map(|file| Some(RepoPath::below(top, file)?.on(top)));
        !self.reads_only_named && has_old(&question.dir.on(disk.root()))
            || real.chain(written).any(|file| has_old(&file))
    }
}
