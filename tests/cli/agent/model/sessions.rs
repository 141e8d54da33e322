//! Two sessions, a subagent and a person add lines to the files of one work tree, and take their own
//! out again. The person also takes back what agents wrote. The oracle works out what the checks
//! would report with and without an agent's lines.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use fastrand::Rng;
use serde_json::json;

use super::{STEPS_PER_WORLD, seeds};
use crate::agent::{Agent, registered, settle_ahead};
use crate::rig::Repo;

const SOURCES: [&str; 5] = ["a/x.txt", "a/y.txt", "b/x.txt", "b/y.txt", "c/z.txt"];
/// The tool's configuration, which lists further words that `files` refuses.
const RULES: &str = "ruff.toml";
/// A line here makes `c` use `a`.
const MANIFEST: &str = "c/han.toml";
const USES: &str = "uses = [\"../a\"]";
const HOOKS: &str = r#"
[hooks.t.package]
command = '! grep -Hn BUG *.txt'
dirs_with = "pkg"
if_changed = "*.txt"
[hooks.t.after]
command = '! grep -Hn LATE *.txt'
dirs_with = "pkg"
if_changed = "*.txt"
depends_on = "package"
[hooks.t.files]
command = '! grep -Hn -f "${CLAUDE_PROJECT_DIR}/ruff.toml" ${HAN_FILES}'
if_changed = "**/*.txt"
[hooks.t.users]
command = '! grep -qs uses han.toml || ! grep -Hn API ../a/*.txt'
dirs_with = "z.txt"
if_changed = "*.txt"
upstream = true
[hooks.t.idle]
command = "true"
event = "PostToolUse:Write"
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Actor {
    First,
    /// Works for `First`, which answers for it once it has stopped.
    Subagent,
    Second,
    Person,
    /// Wrote the old faults, and never mends them.
    Founder,
}

#[derive(Debug, PartialEq)]
enum Expected {
    Block(String),
    Pass,
}

struct Line {
    text: String,
    author: Actor,
}

impl Line {
    fn matters(&self) -> bool {
        !self.text.starts_with("fine")
    }
}

struct World<'a> {
    repo: &'a Repo,
    agents: BTreeMap<Actor, Agent<'a>>,
    files: BTreeMap<&'static str, Vec<Line>>,
    last_added: Option<(&'static str, String)>,
    taken_back: BTreeSet<String>,
    random: Rng,
    story: Vec<String>,
}

impl World<'_> {
    /// Each check's findings, as they would be without the lines of `absent`. A baseline runs its
    /// checks whether or not their dependencies pass.
    fn findings(&self, absent: Option<Actor>) -> BTreeSet<String> {
        let lines = |name: &str| {
            let present = self.files[name].iter().filter(|line| Some(line.author) != absent);
            present.map(|line| line.text.as_str()).collect::<Vec<_>>()
        };
        let mut findings = BTreeSet::new();
        for name in SOURCES {
            let package = SOURCES.iter().filter(|other| other[..1] == name[..1]);
            let has_bug = package.flat_map(|other| lines(other)).any(|line| line.contains("BUG"));
            let mut refused = vec![("package", "BUG")];
            refused.extend((!has_bug || absent.is_some()).then_some(("after", "LATE")));
            refused.extend(lines(RULES).into_iter().map(|word| ("files", word)));
            if name.starts_with('a') && !lines(MANIFEST).is_empty() {
                refused.push(("users", "API"));
            }
            for (check, word) in refused {
                let found = lines(name).into_iter().filter(|line| line.contains(word));
                findings.extend(found.map(|line| format!("{check}: {name}: {line}")));
            }
        }
        findings
    }

    fn expected(&self, actor: Actor) -> Expected {
        match self.findings(None).difference(&self.findings(Some(actor))).next() {
            Some(finding) => Expected::Block(finding.clone()),
            None => Expected::Pass,
        }
    }

    fn save(&mut self, actor: Actor, name: &'static str) {
        let text: String = self.files[name].iter().map(|line| format!("{}\n", line.text)).collect();
        let by_shell = self.random.bool();
        self.story.push(format!("{actor:?} writes {name}, by shell: {by_shell}: {text:?}"));
        match self.agents.get(&actor) {
            Some(agent) if by_shell => agent.bash(&format!("printf '{text}' > {name}")),
            Some(agent) => drop(agent.edit(name, &text).code(0)),
            None => drop(self.repo.write(name, text)),
        }
    }

    fn add_line(&mut self, actor: Actor) {
        let word = ["fine", "BUG", "BAD", "ODD", "LATE", "API"][self.random.usize(..6)];
        let source = SOURCES[self.random.usize(..SOURCES.len())];
        let (name, text) = match self.random.u8(..8) {
            0 => (RULES, "ODD".into()),
            1 => (MANIFEST, USES.into()),
            // Digits would be masked as volatile. A line that has half the words of one that went
            // at the same time counts as a rework of it, so most words are its own.
            _ => (source, format!("{word} {0} {0}s.", "i".repeat(self.story.len()))),
        };
        let lines = self.files.get_mut(name).unwrap();
        // A line that others take out and put back, as a stash does, stays its first author's.
        if self.taken_back.contains(&text) || lines.iter().any(|line| line.text == text) {
            return;
        }
        self.last_added = Some((name, text.clone()));
        lines.insert(self.random.usize(..=lines.len()), Line { text, author: actor });
        self.save(actor, name);
    }

    fn mend(&mut self, actor: Actor) {
        for name in SOURCES.into_iter().chain([RULES, MANIFEST]) {
            let lines = self.files.get_mut(name).unwrap();
            if lines.extract_if(.., |line| line.matters() && line.author == actor).count() > 0 {
                self.save(actor, name);
            }
        }
    }

    /// The person removes the line that was added last, as with an editor's undo.
    fn take_back(&mut self) {
        let Some((name, text)) = self.last_added.take() else { return };
        self.files.get_mut(name).unwrap().retain(|line| line.text != text);
        self.taken_back.insert(text);
        self.save(Actor::Person, name);
    }

    fn stop(&mut self, actor: Actor, is_again: bool) {
        let running = self.agents.get(&Actor::Subagent).and_then(|subagent| subagent.id);
        let tasks = running.filter(|_| actor == Actor::First);
        let tasks = Vec::from_iter(
            tasks.map(|id| json!({"id": id, "type": "subagent", "status": "running"})),
        );
        let fields = json!({"stop_hook_active": is_again, "background_tasks": tasks});
        let (answer, expected) = (self.agents[&actor].stop_with(fields), self.expected(actor));
        self.story.push(format!("{actor:?} stops: {:?}, expected {expected:?}", answer.status));
        let status = if expected == Expected::Pass { 0 } else { 2 };
        assert!(answer.status == Some(status), "{:#?}\n{answer:#?}", self.story);
        if matches!(expected, Expected::Block(_)) {
            self.mend(actor);
            return self.stop(actor, true);
        }
        if actor != Actor::Subagent {
            return self.agents[&actor].prompt();
        }
        self.agents.remove(&actor);
        for line in self.files.values_mut().flatten().filter(|line| line.author == actor) {
            line.author = Actor::First;
        }
    }

    fn step(&mut self) {
        let actors = [Actor::First, Actor::Subagent, Actor::Second, Actor::Person];
        let actor = actors[self.random.usize(..actors.len())];
        if actor == Actor::Subagent && !self.agents.contains_key(&actor) {
            let id = format!("sub{}", self.story.len()).leak();
            self.story.push("Subagent starts".into());
            let subagent = self.agents[&Actor::First].spawn(id);
            self.agents.insert(actor, subagent);
        }
        match self.random.u8(..10) {
            0..6 => self.add_line(actor),
            6 => self.mend(actor),
            7 | 8 if actor == Actor::Person => self.take_back(),
            _ if actor == Actor::Person => drop(self.repo.han(&["run"])),
            _ => self.stop(actor, false),
        }
    }
}

fn play(seed: u64, is_ahead: bool) {
    let repo = Repo::new(&format!("[settings]\nahead = {is_ahead}\n{HOOKS}"));
    let mut files = BTreeMap::new();
    for name in SOURCES.into_iter().chain([RULES, MANIFEST]) {
        let old: &[&str] = match name {
            "a/x.txt" => &["LATE BAD old"],
            "b/x.txt" => &["BUG ODD old"],
            RULES => &["BAD"],
            MANIFEST => &[],
            _ => &["fine"],
        };
        repo.write(name, old.iter().map(|text| format!("{text}\n")).collect::<String>());
        let line = |text: &&str| Line { text: text.to_string(), author: Actor::Founder };
        files.insert(name, old.iter().map(line).collect());
    }
    repo.write("a/pkg", "").write("b/pkg", "").write("c/pkg", "");
    let repo = registered(repo);
    let mut agents = BTreeMap::new();
    for (actor, session) in [(Actor::First, "first"), (Actor::Second, "second")] {
        let agent = Agent::start(&repo, session);
        agent.prompt();
        agents.insert(actor, agent);
    }
    let story = vec![format!("HAN_TEST_SEED={seed}")];
    let (random, last_added, taken_back) = (Rng::with_seed(seed), None, BTreeSet::new());
    let mut world = World { repo: &repo, agents, files, last_added, taken_back, random, story };
    let mut delays = Rng::with_seed(seed);
    for _ in 0..STEPS_PER_WORLD {
        world.step();
        // The model thinks, for any part of the time that the checks take.
        if is_ahead && delays.u8(..4) == 0 {
            std::thread::sleep(Duration::from_millis(delays.u64(450..750)));
        }
    }
    world.stop(Actor::First, false);
    world.stop(Actor::Second, false);
    settle_ahead(&repo);
}

#[test]
fn an_agent_is_blocked_for_its_own_faults_and_no_others() {
    seeds(40).for_each(|seed| play(seed, false));
}

#[test]
fn the_answers_are_the_same_when_checks_run_ahead() {
    seeds(20).for_each(|seed| play(seed, true));
}
