//! ruff, black, mypy and pytest, run in the project's own environment.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::survey::{dir_of, has_ending};
use super::{Check, Found, Survey, quote, recipe};
use crate::graph::upstream::manifest::{entries, strings};
use crate::path::{RepoPath, show};
use crate::sorted::Gather;
use crate::tools::{self, Tool};

/// What makes a directory a project, the best marker first.
const MARKERS: [&str; 14] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "requirements.txt",
    "requirements-dev.txt",
    "tox.ini",
    "ruff.toml",
    ".ruff.toml",
    "mypy.ini",
    ".mypy.ini",
    "pytest.ini",
    "pyrightconfig.json",
    "ty.toml",
];
const MANAGERS: [&str; 4] = ["uv", "poetry", "pdm", "pipenv"];
const PYTHON: [&str; 2] = [".py", ".pyi"];

struct Project {
    marker: RepoPath,
    toml: Value,
    /// The text of its requirements and INI files.
    rest: String,
}

struct Projects<'a> {
    survey: &'a Survey,
    all: BTreeMap<RepoPath, Project>,
}

fn projects<'a>(survey: &'a Survey, notes: &mut Vec<String>) -> Projects<'a> {
    let mut all = BTreeMap::new();
    for dir in survey.named(&MARKERS).map(dir_of).gather::<BTreeSet<_>>() {
        let files: Vec<_> = MARKERS.iter().filter(|name| survey.has(&dir, name)).collect();
        if survey.shunned(&dir).is_none() && survey.sources(&dir, &PYTHON).next().is_some() {
            let marker = dir.join(files[0]);
            let is_toml = has_ending(&marker, &["pyproject.toml"]);
            let toml = if is_toml { survey.document(&marker, notes) } else { Value::Null };
            let rest =
                files[is_toml.into()..].iter().map(|name| survey.text(&dir.join(name)) + "\n");
            all.insert(dir.clone(), Project { marker, toml, rest: rest.collect() });
        }
    }
    Projects { survey, all }
}

/// The words that start `program` in `dir`: from the project's environment, if it is installed there.
pub fn start(survey: &Survey, dir: &RepoPath, program: &str) -> String {
    let projects = projects(survey, &mut Vec::new());
    let launcher = projects.launcher(dir, program);
    let is_required = projects.around(dir).any(|(_, project)| project.requires(program));
    if is_required || launcher.ends_with('/') { launcher + program } else { program.into() }
}

pub fn detect(survey: &Survey, found: &mut Found) {
    let projects = projects(survey, &mut found.notes);
    for (dir, project) in &projects.all {
        let checks = projects.ruff_and_black(dir).into_iter();
        let checks = checks.chain(projects.type_checkers(dir)).chain(projects.pytest(dir));
        let leftovers = survey.unignored(dir, &["__pycache__"]);
        found.checks.extend(checks.map(|check| {
            let reads_all = check.name == "test";
            (project.marker.clone(), check.reading(leftovers.iter().filter(|_| reads_all)))
        }));
    }
}

fn is_requirement(line: &str, tool: &str) -> bool {
    let rest = line.trim_start_matches([' ', '\t', '"', '\'']).strip_prefix(tool);
    let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '-' && tool != "pytest";
    rest.is_some_and(|rest| !rest.starts_with(is_name))
}

impl Project {
    /// The first group or extra of `table` that lists the tool.
    fn group_with<'a>(table: &'a Value, tool: &str) -> Option<&'a str> {
        let lists = |list| strings(list).any(|line| is_requirement(&line, tool));
        let groups = entries(table).filter(|(_, list)| lists(list)).map(|(name, _)| name.as_str());
        groups.min_by_key(|name| *name != "dev")
    }

    fn uses(&self, tool: &str) -> bool {
        let is_section = |line: &str| {
            [format!("[{tool}]"), format!("[tool:{tool}]")].contains(&line.trim().into())
        };
        self.toml["tool"].get(tool).is_some()
            || self.rest.lines().any(is_section)
            || self.requires(tool)
    }

    fn requires(&self, tool: &str) -> bool {
        let (toml, poetry) = (&self.toml, &self.toml["tool"]["poetry"]);
        let groups = entries(&poetry["group"]).map(|(_, group)| &group["dependencies"]);
        let mut tables = groups.chain([&poetry["dependencies"], &poetry["dev-dependencies"]]);
        let grouped = [
            &toml["dependency-groups"],
            &toml["project"]["optional-dependencies"],
            &toml["project"],
        ];
        tables.any(|table| table.get(tool).is_some())
            || grouped.into_iter().any(|table| Self::group_with(table, tool).is_some())
            || strings(&toml["tool"]["uv"]["dev-dependencies"]).any(|it| is_requirement(&it, tool))
            || self.rest.lines().any(|line| is_requirement(line, tool))
    }

    /// Whether the tool's configuration sets one of these keys, which say what it is to look at.
    fn sets(&self, table: &Value, keys: &[&str]) -> bool {
        let mut set = self.rest.lines().filter_map(|line| Some(line.split_once('=')?.0.trim()));
        keys.iter().any(|key| table.get(key).is_some()) || set.any(|key| keys.contains(&key))
    }

    fn is_workspace(&self) -> bool {
        self.toml["tool"]["uv"]["workspace"].is_object()
    }
}

impl Projects<'_> {
    /// The project in `dir` and those around it, innermost first.
    fn around(&self, dir: &RepoPath) -> impl Iterator<Item = (&RepoPath, &Project)> {
        dir.ancestors().filter_map(|above| self.all.get_key_value(&above))
    }

    fn uses(&self, dir: &RepoPath, tool: &str) -> bool {
        let entries = tools::all().filter(|entry| entry.package_name() == tool);
        let mut checks = entries.flat_map(|entry| entry.checks);
        self.all[dir].uses(tool)
            || checks.any(|check| self.survey.has_like(dir, check.configured_by))
    }

    /// Whether `dir` uses the tool, and no project around it does.
    fn is_first_to_use(&self, dir: &RepoPath, tool: &str) -> bool {
        self.uses(dir, tool) && !self.around(dir).skip(1).any(|(above, _)| self.uses(above, tool))
    }

    /// Whether `dir` has a lockfile, and so an environment, of its own.
    fn stands_alone(&self, dir: &RepoPath) -> bool {
        MANAGERS.iter().any(|manager| self.is_locked(dir, tools::named(manager)))
    }

    fn is_locked(&self, dir: &RepoPath, manager: &Tool) -> bool {
        let mut lockfiles = manager.packages.iter().flat_map(|packages| packages.lockfiles);
        lockfiles.any(|name| self.survey.has(dir, name))
    }

    /// What goes before the name of `tool` to start it in the environment of `dir`.
    fn launcher(&self, dir: &RepoPath, tool: &str) -> String {
        for (home, project) in self.around(dir) {
            let is_used = |manager: &&Tool| {
                let manifest = manager.packages.as_ref().map_or("", |it| it.manifest);
                project.toml["tool"].get(manager.name).is_some()
                    || self.is_locked(home, manager)
                    || manifest != "pyproject.toml" && self.survey.has(home, manifest)
            };
            if let Some(manager) = MANAGERS.map(tools::named).into_iter().find(is_used) {
                let start = manager.launcher.as_ref().map_or("", |launcher| launcher.start);
                let flags = if manager.name == "uv" { self.uv_flags(dir, tool) } else { "".into() };
                return format!("{start} {flags}");
            }
            let mut dirs = tools::ENVIRONMENTS.iter().map(|name| home.join(name).join("bin"));
            if let Some(programs) = dirs.find(|programs| self.survey.exists(&programs.join(tool))) {
                return format!("{}/", quote(&show(&programs.relative_to(dir))));
            }
        }
        String::new()
    }

    /// The table's check for a tool, as `dir` runs it.
    fn check(&self, dir: &RepoPath, tool: &Tool) -> Check {
        let mut check = recipe::check(tool, &self.launcher(dir, tool.package_name()));
        let settings =
            self.all[dir].toml["tool"][tool.package_name()].to_string().replace('_', "-");
        let keep_out = recipe::keep_out(tool.check(), dir, &settings);
        check.command.extend(keep_out.map(|option| format!(" {option}")));
        check.reading(tool.reads.iter().copied())
    }

    /// What uv must be told to install, beyond the project and its `dev` group.
    fn uv_flags(&self, dir: &RepoPath, tool: &str) -> String {
        let is_shared = self.around(dir).any(|(_, project)| project.is_workspace());
        let listing = self.around(dir).find_map(|(_, project)| {
            let group = Project::group_with(&project.toml["dependency-groups"], tool);
            let extra =
                || Project::group_with(&project.toml["project"]["optional-dependencies"], tool);
            match group {
                Some("dev") => Some(String::new()),
                Some(group) => Some(format!("--group {} ", quote(group))),
                None => Some(format!("--extra {} ", quote(extra()?))),
            }
        });
        // Otherwise uv rewrites the lockfile when pyproject.toml has changed.
        let is_locked = self.around(dir).any(|(home, _)| self.survey.has(home, "uv.lock"));
        let locked = if is_locked { "--locked " } else { "" };
        let shared = if is_shared { "--all-packages " } else { "" };
        format!("{locked}{shared}{}", listing.unwrap_or_default())
    }

    fn ruff_and_black(&self, dir: &RepoPath) -> Vec<Check> {
        let foreign = self.survey.foreign_in(dir, &PYTHON);
        let check = |name| {
            let check = self.check(dir, tools::named(name));
            Check { covers_nested: true, upstream: Some(false), ..check }
        };
        let mut checks = Vec::new();
        let has_black = self.is_first_to_use(dir, "black");
        if has_black {
            checks.push(check("black"));
        }
        if self.is_first_to_use(dir, "ruff") {
            let mut lint = check("ruff check");
            if !foreign.is_empty() {
                lint.command +=
                    &recipe::exclude(tools::named("ruff check").check(), &foreign.join(","));
            }
            checks.push(lint);
            let formats = self.all[dir].toml["tool"]["ruff"].get("format").is_some()
                || self.all[dir].rest.contains("[format]")
                || self.survey.recipes_say(&["ruff format"])
                || self.survey.recipes_say(&["ruff-format"]);
            if formats && !has_black {
                let skipped = foreign.iter().map(|dir| format!("!{dir}/**"));
                checks.push(check("ruff format").reading(skipped));
            }
        }
        checks
    }

    /// Each reads its configuration where it runs, and must see a workspace's sources together.
    fn type_checkers(&self, dir: &RepoPath) -> Vec<Check> {
        let is_used = |tool: &&str| {
            self.is_first_to_use(dir, tool) || self.stands_alone(dir) && self.uses(dir, tool)
        };
        let mut checks = Vec::new();
        for tool in ["mypy", "pyright", "ty"].into_iter().filter(is_used) {
            let mut check = self.check(dir, tools::named(tool));
            let launcher = self.launcher(dir, tool);
            if tool == "mypy" {
                check.command.extend(self.mypy_targets(dir).iter().map(|word| format!(" {word}")));
            } else if tool == "pyright" && launcher.ends_with('/') {
                // It would look for packages in the Python on PATH.
                check.command += &format!(" --pythonpath {launcher}python");
            }
            if checks.is_empty() {
                check.name = "typecheck".into();
            }
            checks.push(check);
        }
        checks
    }

    /// Nothing, if mypy's configuration says what to look at.
    fn mypy_targets(&self, dir: &RepoPath) -> BTreeSet<String> {
        let project = &self.all[dir];
        let settings = &project.toml["tool"]["mypy"];
        if project.sets(settings, &["files", "modules"]) || settings.get("packages").is_some() {
            return BTreeSet::new();
        }
        let is_member = |it: &&RepoPath| *it == dir || dir.contains(it) && !self.stands_alone(it);
        let members = self.all.keys().filter(is_member);
        let roots: BTreeSet<_> = members.flat_map(|it| self.source_roots(it, dir)).gather();
        if roots.is_empty() { [".".into()].into() } else { roots }
    }

    /// Shell words, from `dir`, for the code of `member`. Its tests are left out, since two modules
    /// of one name stop mypy.
    fn source_roots(&self, member: &RepoPath, dir: &RepoPath) -> BTreeSet<String> {
        let word = |path: &RepoPath| quote(&show(&path.relative_to(dir)));
        let (src, parent) = (member.join("src"), dir_of(member));
        if self.survey.sources(&src, &PYTHON).next().is_some() {
            let has_siblings = member != dir && parent != *dir && self.all[dir].is_workspace();
            let is_like = |it: &RepoPath| {
                let other = it.ancestors().find(|above| above.parent().as_ref() == Some(&parent));
                other.is_none_or(|it| {
                    !self.survey.exists(&it.join("src")) || self.all.contains_key(&it)
                })
            };
            let all_alike = has_siblings && self.survey.files_in(&parent).all(is_like);
            return [if all_alike { format!("{}/*/src", word(&parent)) } else { word(&src) }]
                .into();
        }
        let packages = self.survey.sources(member, &["/__init__.py"]).map(dir_of);
        let packages =
            packages.filter(|it| dir_of(it) == *member && !it.name().starts_with(b"test"));
        packages.map(|package| word(&package)).gather()
    }

    fn pytest(&self, dir: &RepoPath) -> Option<Check> {
        let lists_tests = |project: &Project| {
            let table = &project.toml["tool"]["pytest"];
            project.sets(table.get("ini_options").unwrap_or(table), &["testpaths"])
        };
        let project = &self.all[dir];
        let is_covered =
            self.around(dir).skip(1).any(|(_, above)| above.is_workspace() && lists_tests(above));
        if !self.around(dir).any(|(above, _)| self.uses(above, "pytest"))
            || is_covered && !lists_tests(project)
        {
            return None;
        }
        let is_test =
            |it: &&RepoPath| it.name().starts_with(b"test_") || has_ending(it, &["_test.py"]);
        let tests = self.survey.sources(dir, &[".py"]).filter(is_test);
        let owner = |file: &RepoPath| self.around(file).next().map(|(owner, _)| owner.clone());
        let (own, nested): (Vec<_>, Vec<_>) = tests.partition(|it| owner(it).as_ref() == Some(dir));
        let mut words = vec![self.check(dir, tools::named("pytest")).command];
        // pytest fails where it finds no test.
        if own.is_empty() && (nested.is_empty() || !lists_tests(project)) {
            return None;
        }
        if !lists_tests(project) {
            let nested = nested.into_iter().filter_map(owner).gather::<BTreeSet<_>>();
            let nested = nested.iter().map(|it| format!("--ignore={}", show(&it.relative_to(dir))));
            let foreign = self
                .survey
                .foreign_in(dir, &[".py"])
                .into_iter()
                .filter(|it| !it.contains("fixture"));
            let foreign = foreign.map(|it| format!("--ignore-glob={it}"));
            words.extend(nested.chain(foreign).map(|flag| quote(&flag)));
        }
        let mut comment = "Tests can read any file.";
        if !dir.is_root() {
            words.push("|| exit $(($? == 5 ? 0 : $?))".into());
            comment =
                "Tests can read any file. Status 5 is that of a new package with no test yet.";
        }
        let check = Check::new("python", "test", words.join(" ")).reading(["**"]);
        Some(Check { comment: Some(comment), ..check })
    }
}
