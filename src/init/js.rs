//! JavaScript and TypeScript. A package's own script is preferred to a guess at its tool's flags.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use super::packages::{self, Package, Packages};
use super::scripts::Script;
use super::survey::{dir_of, has_ending};
use super::{Check, Found, Survey, literal, recipe};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::tools::{self, Calls, Job, Tool};

const CODE: [&str; 8] = [".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"];

const FORMAT_SCRIPTS: [&str; 7] = [
    "format:check",
    "format-check",
    "fmt:check",
    "check:format",
    "check-format",
    "prettier:check",
    "lint:format",
];
const TYPE_SCRIPTS: [&str; 6] =
    ["typecheck", "type-check", "check-types", "check:types", "types:check", "test:types"];
const TEST_SCRIPTS: [&str; 4] = ["test", "test:run", "test:unit", "test:ci"];

struct Detector<'a> {
    survey: &'a Survey,
    packages: &'a Packages,
    found: &'a mut Found,
    /// Some tsconfig has references, so that one compiler may write what another reads.
    has_references: bool,
    /// `Some(true)` unless other packages can reach a built library only through its output.
    upstream: Option<bool>,
    /// The names of the scripts that would watch files in some package, were it not for `CI=true`.
    watching: BTreeSet<&'a str>,
}

pub fn detect(survey: &Survey, found: &mut Found) {
    let packages = packages::find(survey, &mut found.notes);
    let refers =
        |dir: &RepoPath| survey.text(&dir.join("tsconfig.json")).contains("\"references\"");
    let has_references = packages.len() > 1 && packages.keys().any(refers);
    let is_open = |it: &Package| !it.built_into.is_empty() && !it.exports_only_output();
    let has_alias = |file: &RepoPath| {
        file.name().contains_str(".config.")
            && ["alias", "moduleNameMapper"].iter().any(|word| survey.text(file).contains(word))
    };
    let reads_sources =
        packages.values().any(is_open) || survey.sources(&RepoPath::root(), &CODE).any(has_alias);
    let upstream = reads_sources.then_some(true);
    let scripts = packages.values().flat_map(|package| {
        TEST_SCRIPTS.iter().filter_map(|name| Script::find(&package.json, name))
    });
    let watching = scripts.filter(Script::watches_unless_in_ci).map(|it| it.name).gather();
    let mut detector =
        Detector { survey, packages: &packages, found, has_references, upstream, watching };
    let has_builds = detector.builds();
    for package in packages.values() {
        let (lint, test) = (detector.lint(package), detector.test(package));
        // A tool that one of these runs already gets no hook of its own.
        let taken: Vec<_> = lint.iter().chain(&test).map(|it| it.command.as_str()).collect();
        let taken = Calls::of(&taken.join("\n"), &package.json["scripts"]);
        let format = detector.format(package, &taken);
        let (oxlint, types) =
            (detector.oxlint(package, &taken), detector.typecheck(package, &taken));
        let checks = [lint, oxlint, types, test];
        let checks = checks.into_iter().flatten().map(|mut check| {
            if has_builds && !check.command.contains("${HAN_FILES}") {
                check.depends_on =
                    vec![if package.has_members { "build" } else { "^build" }.into()];
                check.upstream = upstream;
            }
            check
        });
        for check in format.into_iter().chain(checks) {
            detector.add(package, check);
        }
    }
}

impl<'a> Detector<'a> {
    fn add(&mut self, package: &Package, check: Check) {
        let check = check.reading(self.survey.unignored(&package.home, &["node_modules"]));
        self.found.checks.push((package.dir.join("package.json"), check));
    }

    /// The package and its workspace's root, whose tools it can use.
    fn is_installed(&self, package: &Package, tool: &str) -> bool {
        package.declares(tool)
            || self.packages.get(&package.home).is_some_and(|top| top.declares(tool))
    }

    fn members(&self, top: &'a Package) -> impl Iterator<Item = &'a Package> + use<'a> {
        let all = self.packages.values().take(if top.has_members { usize::MAX } else { 0 });
        all.filter(|it| it.home == top.dir && it.dir != top.dir)
    }

    /// A check that runs the first of these scripts that can serve as one.
    fn script(&mut self, package: &Package, name: &'static str, scripts: &[&str]) -> Option<Check> {
        let scripts = scripts.iter().filter_map(|name| Script::find(&package.json, name));
        for script in scripts.filter(|script| !(package.has_members && script.delegates())) {
            if let Some(flaw) = script.flaw() {
                let file = package.dir.join("package.json");
                self.found.notes.push(format!("left out `{}` of {file}: it {flaw}", script.name));
                continue;
            }
            // If one package needs it, all get it, so that one hook serves them.
            let once = if self.watching.contains(script.name) { "CI=true " } else { "" };
            let command = format!("{once}{} run {}", package.manager, script.name);
            let command = self.keeping_out(package, &script, command);
            return Some(Check {
                script: Some(script.name.into()),
                ..Check::new("js", name, command)
            });
        }
        None
    }

    /// Adds the option that keeps the script's last tool out of the agents' work trees, where the
    /// package manager would hand it to that tool.
    fn keeping_out(&self, package: &Package, script: &Script, command: String) -> String {
        let separator = if package.manager == "npm" { " --" } else { "" };
        let probe = Calls::of(&format!("{command}{separator} --probe"), &package.json["scripts"]);
        let receiver =
            probe.iter().filter(|call| call.has("--probe")).last().and_then(|it| it.tool);
        match receiver.and_then(|tool| self.keep_out(package, tool)) {
            Some(option) if !script.delegates() => format!("{command}{separator} {option}"),
            _ => command,
        }
    }

    fn keep_out(&self, package: &Package, tool: &Tool) -> Option<&'static str> {
        let recipe = tool.checks.first()?;
        let is_own = |file: &&RepoPath| {
            dir_of(file) == package.dir
                && recipe.configured_by.iter().any(|start| file.name().starts_with_str(start))
        };
        let files = self.survey.files_in(&package.dir).filter(is_own);
        let settings: String = files.map(|file| self.survey.text(file)).collect();
        recipe::keep_out(recipe, &package.dir, &(settings + &package.json.to_string()))
    }

    /// The table's check for a tool, with more options, if the tool is installed.
    fn tool(&self, package: &Package, tool: &Tool, options: &str) -> Option<Check> {
        if !self.is_installed(package, tool.package_name()) {
            return None;
        }
        let launcher = package.exec(self.survey, tool.package_name(), "");
        let mut check = recipe::check(tool, &launcher);
        check.command += options;
        check.command.extend(self.keep_out(package, tool).map(|option| format!(" {option}")));
        Some(check)
    }

    /// Has a check that takes files read those that are the package's own work.
    fn reading_own(&self, package: &Package, tool: &Tool, check: Check) -> Check {
        let foreign =
            self.survey.foreign_in(&package.dir, &[&CODE[..], &[".css", ".json"]].concat());
        let foreign = foreign.iter().map(|dir| format!("!{dir}/**"));
        let check = check.reading(tool.reads.iter().copied());
        Check {
            covers_nested: true,
            ..check.reading(["!**/*.{min,gen,generated}.*"]).reading(foreign)
        }
    }

    /// Every file of the package, and the loose code at its workspace's top: shared set-up.
    fn reading_all(&self, package: &Package, check: Check) -> Check {
        let home = &package.home;
        let is_loose = |file| has_ending(file, &CODE) && dir_of(file) == *home;
        let has_loose = *home != package.dir && self.survey.files_in(home).any(is_loose);
        let loose = format!("/{}/*.{{js,mjs,cjs,ts,mts,cts}}", literal(home.bytes()));
        let loose = has_loose.then(|| loose.replace("//", "/"));
        check.reading(["**"]).reading(loose)
    }

    /// Adds one hook that builds the libraries that are imported from their build output.
    fn builds(&mut self) -> bool {
        let libraries = self.packages.values().filter(|it| !it.built_into.is_empty());
        let mut built: Vec<_> =
            libraries.filter_map(|it| Some((it, self.script(it, "build", &["build"])?))).collect();
        // `^build` names one hook, so one package manager must do.
        let first = built.first().map(|(_, check)| check.command.clone());
        built.retain(|(_, check)| Some(&check.command) == first.as_ref());
        let holds_sources = |name: &&String| {
            built.iter().any(|(it, _)| self.survey.files_in(&it.dir.join(name)).next().is_some())
        };
        let outputs =
            built.iter().flat_map(|(it, _)| &it.built_into).filter(|it| !holds_sources(it));
        let outputs: BTreeSet<_> = outputs.map(|name| format!("{name}/**")).gather();
        let Some((model, check)) = built.first().cloned() else { return false };
        let check = Check {
            comment: Some("Other packages import these from their build output."),
            outputs: outputs.into_iter().collect(),
            depends_on: vec!["^build".into()],
            upstream: self.upstream,
            mutex: self.has_references.then_some("tsc"),
            ..self.reading_all(model, check)
        };
        let check = check.reading(self.survey.unignored(&model.home, &["node_modules"]));
        self.found
            .checks
            .extend(built.iter().map(|(it, _)| (it.dir.join("package.json"), check.clone())));
        true
    }

    fn has_config(&self, package: &Package, tool: &Tool) -> bool {
        let recipe = tool.check();
        self.survey.has_like(&package.dir, recipe.configured_by)
            || recipe.mentioned_as.is_some_and(|key| package.json.get(key).is_some())
    }

    fn format(&mut self, package: &'a Package, taken: &Calls) -> Option<Check> {
        if let Some(check) = self.script(package, "check-format", &FORMAT_SCRIPTS) {
            return Some(Check { upstream: Some(false), ..check.reading(["**"]) });
        }
        let prettier = tools::named("prettier");
        let is_configured = |it: &Package| self.has_config(it, prettier) || it.declares("prettier");
        let top = self.packages.get(&package.home).filter(|top| top.dir != package.dir);
        if !is_configured(package) || top.is_some_and(is_configured) || taken.runs("prettier") {
            return None;
        }
        Some(self.reading_own(package, prettier, self.tool(package, prettier, "")?))
    }

    fn lint(&mut self, package: &'a Package) -> Option<Check> {
        if let Some(check) = self.script(package, "lint", &["lint:check", "lint"]) {
            return Some(self.reading_all(package, check));
        }
        let (biome, eslint) = (tools::named("biome"), tools::named("eslint"));
        if self.members_lint_themselves(package) {
            None
        } else if self.has_config(package, biome) {
            Some(self.reading_own(package, biome, self.tool(package, biome, "")?))
        } else if self.has_config(package, eslint) {
            self.linter(package, eslint)
        } else {
            None
        }
    }

    fn members_lint_themselves(&self, package: &'a Package) -> bool {
        let lints_itself =
            |it: &Package| Script::find(&it.json, "lint").is_some_and(|it| it.flaw().is_none());
        package.has_members && self.members(package).all(lints_itself)
    }

    /// oxlint needs no configuration, and often runs beside another linter.
    fn oxlint(&self, package: &'a Package, taken: &Calls) -> Option<Check> {
        let is_wanted = package.declares("oxlint")
            && !taken.runs("oxlint")
            && !self.members_lint_themselves(package);
        self.linter(package, tools::named("oxlint")).filter(|_| is_wanted)
    }

    /// A linter that walks the package by itself. eslint does not read .gitignore.
    fn linter(&self, package: &Package, tool: &Tool) -> Option<Check> {
        let made = ["dist", "build", "coverage", ".next"].into_iter();
        let made = made.filter(|name| self.survey.is_ignored(&package.dir.join(name)));
        let mut skipped: BTreeSet<_> = made.map(|name| format!("**/{name}")).gather();
        skipped.extend(self.survey.foreign_in(&package.dir, &CODE));
        skipped.remove("**/.claude");
        let options = skipped.iter().map(|dir| recipe::exclude(tool.check(), &format!("{dir}/**")));
        Some(self.reading_all(package, self.tool(package, tool, &options.collect::<String>())?))
    }

    fn typecheck(&mut self, package: &'a Package, taken: &Calls) -> Option<Check> {
        let checks_types = |script: Script| script.calls.does(Job::Typecheck);
        let general =
            Script::find(&package.json, "check").is_some_and(checks_types).then_some("check");
        let names: Vec<_> = TYPE_SCRIPTS.into_iter().chain(general).collect();
        let script = self.script(package, "typecheck", &names);
        let has_same_arguments = |check: &Check| {
            let calls = Calls::of(&check.command, &package.json["scripts"]);
            let mut work =
                calls.iter().filter(|call| call.tool.is_none_or(|it| it.job != Job::Launcher));
            !calls.is_open
                && work.all(|call| {
                    taken
                        .iter()
                        .any(|other| (&other.program, &other.args) == (&call.program, &call.args))
                })
        };
        let check = match script {
            Some(check) if taken.does(Job::Typecheck) && has_same_arguments(&check) => return None,
            Some(check) => check,
            None if taken.does(Job::Typecheck) => return None,
            None => self.compiler(package)?,
        };
        let check = check.reading(tools::named("tsc").reads.iter().copied());
        Some(Check { mutex: self.has_references.then_some("tsc"), ..check })
    }

    fn compiler(&mut self, package: &'a Package) -> Option<Check> {
        let has_config = |it: &Package| self.survey.has(&it.dir, "tsconfig.json");
        // tsc fails where it finds no source, as in a package of shared configuration.
        let is_source =
            self.survey.sources(&package.dir, &[".ts", ".tsx", ".mts", ".cts", ".vue"]).next();
        if !has_config(package) || is_source.is_none() {
            return None;
        }
        let config =
            self.survey.document(&package.dir.join("tsconfig.json"), &mut self.found.notes);
        let lists = |key: &str| config[key].as_array().is_some_and(|list| !list.is_empty());
        // At a workspace's top it is only a base for the members, or a list of them.
        if !lists("include") && !lists("files") && self.members(package).any(has_config) {
            return None;
        }
        let mut compilers = ["vue-tsc", "tsc"].into_iter().map(tools::named);
        let mut check = compilers.find_map(|tool| self.tool(package, tool, ""))?;
        // `--noEmit` does not follow references, and passes a config that has nothing else.
        if lists("references") {
            check.command = check.command.replace("--noEmit", "--build");
        }
        Some(Check { config: Some("tsconfig.json"), ..check })
    }

    fn test(&mut self, package: &'a Package) -> Option<Check> {
        let is_test = |file: &RepoPath| {
            let text = file.to_string();
            [".test.", ".spec.", "__tests__/"].iter().any(|mark| text.contains(mark))
        };
        let owner = |file: &RepoPath| file.ancestors().find_map(|dir| self.packages.get(&dir));
        let tests: Vec<_> =
            self.survey.sources(&package.dir, &CODE).filter(|it| is_test(it)).collect();
        let has_own = tests.iter().any(|file| owner(file).is_some_and(|it| it.dir == package.dir));
        let is_run_above = self.packages.get(&package.home).filter(|top| top.dir != package.dir);
        let is_run_above = is_run_above.and_then(|top| Script::find(&top.json, "test"));
        let is_run_above = is_run_above.is_some_and(|it| !it.delegates() && it.flaw().is_none());
        let check = self.script(package, "test", &TEST_SCRIPTS).or_else(|| {
            let watched = Script::find(&package.json, "test");
            let runs = |tool: &&str| {
                let is_named = watched.as_ref().is_some_and(|script| script.calls.runs(tool));
                let is_plain = has_own && !is_run_above && !package.has_members;
                is_named || is_plain && self.is_installed(package, tool)
            };
            let tool = ["vitest", "jest"].into_iter().find(runs).filter(|_| !tests.is_empty())?;
            self.tool(package, tools::named(tool), "")
        })?;
        let check = self.reading_all(package, check);
        let coverage = Script::find(&package.json, "test")
            .is_some_and(|it| it.calls.iter().any(|call| call.has("--coverage")));
        let coverage =
            self.survey.unignored(&package.dir, if coverage { &["coverage"] } else { &[] });
        Some(Check { comment: Some("Tests can read any file."), ..check.reading(coverage) })
    }
}
