//! tox's environments, from its INI or its TOML. Those that differ only in the version of Python
//! are one recipe, `py`, since a checkout has one interpreter at hand.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::graph::upstream::manifest::{entries, strings};
use crate::init::import::recipes::{MAX_EXPANSION, Recipe, Recipes, UNKNOWN, joined_lines};
use crate::init::quote;
use crate::sorted::Gather;
use crate::tools::Calls;

/// The environment that runs the base commands with whichever Python runs tox.
pub const BASE: &str = "py";

const COMMAND_KEYS: [&str; 3] = ["commands_pre", "commands", "commands_post"];
const MAX_DEPTH: usize = 8;

/// The recipe that runs for an environment of this name.
pub fn recipe_for<'a>(recipes: &Recipes, name: &'a str) -> &'a str {
    if recipes.get(name).is_some() { name } else { BASE }
}

fn is_python(factor: &str) -> bool {
    let version = factor.trim_start_matches("py").trim_start_matches("cpython");
    factor.is_empty() || version.is_empty() || version.starts_with(|c: char| c.is_ascii_digit())
}

/// The tools that the lines start, behind any launchers.
fn programs(lines: &[String]) -> BTreeSet<&'static str> {
    let calls = Calls::of(&lines.join("\n"), &Value::Null);
    let tools = calls.iter().filter_map(|call| call.tool);
    tools.filter(|tool| tool.launcher.is_none()).map(|tool| tool.name).gather()
}

/// `listed` are the names in `env_list`, and `defined` those with a section.
fn recipes(
    listed: Vec<String>,
    defined: Vec<String>,
    lines: &BTreeMap<String, Vec<String>>,
) -> Recipes {
    let mut recipes = Recipes::default();
    let base = lines.get(BASE).cloned().unwrap_or_default();
    if !base.is_empty() {
        recipes.all.push(Recipe { name: BASE.into(), lines: base.clone(), ..Recipe::default() });
    }
    for name in listed.iter().chain(&defined) {
        let lines = lines.get(name).cloned().unwrap_or_default();
        let has_version = name.split('-').any(is_python);
        let is_base = lines == base || has_version && programs(&lines).is_subset(&programs(&base));
        if !is_base && !name.starts_with('.') && recipes.get(name).is_none() {
            let flaw = has_version.then_some("needs one version of Python");
            recipes.all.push(Recipe { name: name.clone(), lines, flaw, ..Recipe::default() });
        }
    }
    recipes.default = listed.iter().map(|name| recipe_for(&recipes, name).into()).collect();
    recipes.default.extend(listed.is_empty().then(|| BASE.into()));
    recipes
}

/// From tox.toml, or `[tool.tox]` of pyproject.toml.
pub fn read_toml(table: &Value) -> Recipes {
    if let Some(text) = table["legacy_tox_ini"].as_str() {
        return read_ini(text);
    }
    let ini = Ini::default();
    let word = |word: &Value| match word.as_str() {
        Some(text) => {
            let text = ini.substitute(text, 0);
            let known = text
                .split(UNKNOWN)
                .map(|part| if part.is_empty() { String::new() } else { quote(part) });
            known.collect::<Vec<_>>().join(UNKNOWN)
        }
        None if word["replace"] == "posargs" => {
            strings(&word["default"]).map(|word| quote(&word)).collect::<Vec<_>>().join(" ")
        }
        None => UNKNOWN.into(),
    };
    let lines_of = |env: &Value| {
        let lists =
            COMMAND_KEYS.iter().map(|key| env.get(key).unwrap_or(&table["env_run_base"][key]));
        let commands = lists.filter_map(Value::as_array).flatten();
        let line = |words: &Vec<Value>| words.iter().map(word).collect::<Vec<_>>().join(" ");
        commands.map(|command| command.as_array().map_or(UNKNOWN.into(), line)).collect()
    };
    let listed: Vec<_> = strings(&table["env_list"]).collect();
    let defined: Vec<_> = entries(&table["env"]).map(|(name, _)| name.clone()).collect();
    let names = listed.iter().chain(&defined).map(String::as_str).chain([BASE]);
    let lines = names.map(|name| (name.to_owned(), lines_of(&table["env"][name]))).gather();
    recipes(listed, defined, &lines)
}

pub fn read_ini(text: &str) -> Recipes {
    let ini = Ini::parse(text);
    // In setup.cfg the section is `tox:tox`.
    let mut keys = ["env_list", "envlist"].iter();
    let list = keys.find_map(|key| ini.get("tox", key).or_else(|| ini.get("tox:tox", key)));
    let listed = names(&list.map(|lines| lines.join(",")).unwrap_or_default());
    let mut sections = BTreeMap::new();
    for (section, _) in ini.0.keys() {
        for name in section.strip_prefix("testenv:").map(names).unwrap_or_default() {
            sections.insert(name, section.as_str());
        }
    }
    let lines_of = |name: &str| {
        let own = |key| ini.get(sections.get(name)?, key);
        let lines =
            COMMAND_KEYS.iter().filter_map(|key| own(key).or_else(|| ini.get("testenv", key)));
        let lines = lines.flatten().filter_map(|line| for_factors(line, name));
        lines.map(|line| ini.substitute(line, 0)).collect()
    };
    let defined: Vec<_> = sections.keys().cloned().collect();
    let names = listed.iter().chain(&defined).map(String::as_str).chain([BASE]);
    let lines = names.map(|name| (name.to_owned(), lines_of(name))).gather();
    recipes(listed, defined, &lines)
}

/// The names in a list such as `lint, py{39,310}-{a,b}`.
fn names(list: &str) -> Vec<String> {
    const MAX_NAMES: usize = 256;
    let (mut all, mut current) = (Vec::new(), vec![String::new()]);
    let mut chars = list.chars().filter(|c| !c.is_whitespace()).chain([',']);
    while let Some(c) = chars.next() {
        match c {
            ',' => all.append(&mut std::mem::replace(&mut current, vec![String::new()])),
            '{' => {
                let choices: String = chars.by_ref().take_while(|&c| c != '}').collect();
                let with_each =
                    |start| choices.split(',').map(move |choice| format!("{start}{choice}"));
                current = current.iter().flat_map(with_each).take(MAX_NAMES).collect();
            }
            _ => current.iter_mut().for_each(|name| name.push(c)),
        }
    }
    all.into_iter().filter(|name| !name.is_empty()).take(MAX_NAMES).collect()
}

/// A line such as `lint,!py39: command`, if it is for this environment.
fn for_factors<'a>(line: &'a str, env: &str) -> Option<&'a str> {
    let is_condition =
        |text: &str| text.chars().all(|c| c.is_alphanumeric() || "!,-.{}".contains(c));
    let Some((condition, rest)) = line.split_once(": ").filter(|(text, _)| is_condition(text))
    else {
        return Some(line);
    };
    let holds = |factor: &str| {
        env.split('-').any(|own| own == factor.trim_start_matches('!')) != factor.starts_with('!')
    };
    names(condition).iter().any(|factors| factors.split('-').all(holds)).then_some(rest)
}

/// The lines of each value, by section and key.
#[derive(Default)]
struct Ini(BTreeMap<(String, String), Vec<String>>);

impl Ini {
    fn parse(text: &str) -> Self {
        let mut ini = Self::default();
        let mut place = (String::new(), String::new());
        for line in joined_lines(text) {
            let line = line.split(" #").next().unwrap_or_default();
            let mut value = line.trim();
            if value.starts_with(['#', ';']) {
                continue;
            }
            if let Some((section, _)) = line.strip_prefix('[').and_then(|it| it.rsplit_once(']')) {
                place = (section.into(), String::new());
                continue;
            }
            if !line.starts_with([' ', '\t'])
                && let Some((key, rest)) = line.split_once(['=', ':'])
            {
                place.1 = key.trim().to_lowercase();
                value = rest.trim();
            }
            let lines = ini.0.entry(place.clone()).or_default();
            lines.extend((!value.is_empty()).then(|| value.to_owned()));
        }
        ini
    }

    fn get(&self, section: &str, key: &str) -> Option<&Vec<String>> {
        self.0.get(&(section.into(), key.into()))
    }

    /// Fills in each `{...}`. What names one of tox's own directories is unknown.
    fn substitute(&self, mut rest: &str, depth: usize) -> String {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('{') {
            let mut open = 1;
            let closes = |c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open == 0
            };
            let Some((name, tail)) = after.split_once(closes) else { break };
            text.push_str(before);
            rest = tail;
            if depth > MAX_DEPTH || text.len() > MAX_EXPANSION >> depth {
                return text + UNKNOWN;
            }
            let reference = name.strip_prefix('[').and_then(|name| name.split_once(']'));
            let referred = reference.and_then(|(section, key)| self.get(section, key));
            text += &match name.replace('_', "").as_str() {
                _ if let Some(lines) = referred => self.substitute(&lines.join("\n"), depth + 1),
                _ if let Some(default) = name.strip_prefix("posargs:") => {
                    self.substitute(default, depth + 1)
                }
                "posargs" => String::new(),
                "envpython" => "python".into(),
                "toxinidir" | "toxroot" => ".".into(),
                "/" => "/".into(),
                _ => UNKNOWN.into(),
            };
        }
        text + rest
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(recipes: &Recipes) -> Vec<String> {
        recipes.all.iter().map(|env| format!("{}: {}", env.name, env.lines.join("; "))).collect()
    }

    #[test]
    fn versions_of_python_are_one_environment_and_factors_choose_lines() {
        let text = "[tox]\nenvlist = py{39, 310}-{a,b}, 3.12\n  lint\n\n[base]\nflags = -q\n\
            [testenv]\ncommands =\n  # note\n  !lint: {envpython} -m pytest \\\n    {[base]flags} {posargs:tests}\n  \
            lint: ruff check {envtmpdir}\n[testenv:{docs,types}]\ncommands = mypy {posargs}\n\
            [testenv:loop]\ncommands = {[testenv:loop]commands}";
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            let recipes = read_ini(&text);
            let expected = [
                "py: python -m pytest  -q tests",
                "lint: ruff check ${UNKNOWN}",
                "docs: mypy ",
                "loop: ${UNKNOWN}",
                "types: mypy ",
            ];
            assert_eq!(listing(&recipes), expected);
            assert_eq!(recipes.default, ["py", "py", "py", "py", "py", "lint"]);
        }
    }

    #[test]
    fn ini_is_read_in_each_of_its_spellings() {
        let recipes = read_ini(
            "[tox:tox]\nEnvList = py, lint  # all\n[testenv]\ncommands: pytest --a=b\n\
             [testenv:lint] ; style\ncommands = flake8\n",
        );
        assert_eq!(listing(&recipes), ["py: pytest --a=b", "lint: flake8"]);
        assert_eq!(recipes.default, ["py", "lint"]);
    }

    #[test]
    fn an_environment_with_a_version_and_another_tool_is_not_lost_in_the_base() {
        let recipes = read_ini(
            "[testenv]\ncommands = pytest\n[testenv:py311-cov]\ncommands = coverage run -m pytest\n\
             [testenv:py311-types]\ncommands = mypy\n",
        );
        assert_eq!(listing(&recipes), ["py: pytest", "py311-types: mypy"]);
        assert!(recipes.all[1].flaw.is_some());
    }

    #[test]
    fn toml_gives_words_that_stay_words() {
        let table = serde_json::json!({
            "env_list": ["py3.13", "style"],
            "env_run_base": {"commands": [["pytest", "a b", {"replace": "posargs", "default": ["-x"]}]]},
            "env": {"style": {"commands": [["ruff", "--cache-dir={env_tmp_dir}"]]}},
        });
        assert_eq!(
            listing(&read_toml(&table)),
            ["py: pytest 'a b' -x", "style: ruff '--cache-dir='${UNKNOWN}"]
        );
    }
}
