//! The files in which task runners keep their recipes, and the command that starts each recipe.

use std::collections::HashMap;
use std::rc::Rc;

use super::formats::{just, make, tox};
use super::recipes::Recipes;
use super::task::{Kind, Task};
use crate::init::survey::dir_of;
use crate::init::{Survey, python, quote};
use crate::path::RepoPath;
use crate::sorted::Sort;
use crate::tools::Call;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Runner {
    Make,
    Just,
    Tox,
}

impl Runner {
    pub const ALL: [Self; 3] = [Self::Make, Self::Just, Self::Tox];

    pub fn name(self) -> &'static str {
        match self {
            Self::Make => "make",
            Self::Just => "just",
            Self::Tox => "tox",
        }
    }

    pub fn of(call: &Call) -> Option<Self> {
        Self::ALL.into_iter().find(|runner| call.program.rsplit('/').next() == Some(runner.name()))
    }

    /// The directory that a call sends it to, unless it is given a file that han does not read.
    pub fn dir(self, call: &Call, dir: &RepoPath) -> Option<RepoPath> {
        match self {
            _ if ["-f", "--file", "--justfile", "--conf"].iter().any(|it| call.has(it)) => None,
            Self::Make => dir
                .resolve(call.value_of("-C").or(call.value_of("--directory")).unwrap_or_default()),
            Self::Just | Self::Tox => Some(dir.clone()),
        }
    }

    /// The recipes that a call asks for. `None` if one of them cannot be known.
    pub fn chosen(self, call: &Call, recipes: &Recipes) -> Option<Vec<String>> {
        let named: Vec<&str> = match self {
            Self::Tox => {
                let list = call.value_of("-e").into_iter().flat_map(|list| list.split(','));
                list.map(|name| tox::recipe_for(recipes, name)).collect()
            }
            _ if call.args.iter().any(|arg| arg.starts_with('$')) => return None,
            _ => {
                let operands =
                    call.args.iter().filter(|arg| !arg.starts_with('-') && !arg.contains('='));
                let is_value =
                    |arg: &&String| call.value_of("-C") == Some(arg) || arg.parse::<u32>().is_ok();
                let operands: Vec<_> = operands.filter(|arg| !is_value(arg)).collect();
                operands.first().map_or(Some(()), |first| recipes.get(first).map(drop))?;
                operands.into_iter().map(String::as_str).collect()
            }
        };
        Some(if named.is_empty() {
            recipes.default.clone()
        } else {
            named.into_iter().map(str::to_owned).collect()
        })
    }

    pub fn task(self, recipes: &Recipes, name: &str, survey: &Survey) -> Task {
        let (kind, start) = match self {
            Self::Tox => {
                (Kind::Provisioned, python::start(survey, &dir_of(&recipes.file), "tox") + " -e")
            }
            _ => (Kind::Named, self.name().into()),
        };
        Task::new(kind, self.name(), &recipes.file, name, format!("{start} {}", quote(name)))
    }

    fn read(self, dir: &RepoPath, survey: &Survey) -> Option<Recipes> {
        let first_of = |names: &[&str]| {
            names.iter().find(|name| survey.has(dir, name)).map(|name| dir.join(name))
        };
        let with_includes = |file: &RepoPath, includes: fn(&str) -> Vec<String>| {
            let text = survey.text(file);
            let mut files: Vec<_> =
                includes(&text).iter().filter_map(|name| dir.resolve(name)).collect();
            files.order_by(Ord::cmp);
            files.dedup();
            files.iter().fold(text, |text, file| text + "\n" + &survey.text(file))
        };
        let (file, recipes) = match self {
            Self::Make => {
                let file = first_of(&make::FILES)?;
                (file.clone(), make::read(&with_includes(&file, make::includes)))
            }
            Self::Just => {
                let file = first_of(&just::FILES)?;
                (file.clone(), just::read(&with_includes(&file, just::includes)))
            }
            Self::Tox => {
                let document = |name| survey.document(&dir.join(name), &mut Vec::new());
                let mut files = ["tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"]
                    .into_iter()
                    .filter(|name| survey.has(dir, name));
                files.find_map(|name| {
                    let recipes = match name {
                        "tox.ini" | "setup.cfg" => tox::read_ini(&survey.text(&dir.join(name))),
                        "tox.toml" => tox::read_toml(&document(name)),
                        _ => tox::read_toml(&document(name)["tool"]["tox"]),
                    };
                    (!recipes.all.is_empty()).then(|| (dir.join(name), recipes))
                })?
            }
        };
        Some(Recipes { file, ..recipes })
    }
}

/// Each file is read once.
#[derive(Default)]
pub struct RecipeFiles(HashMap<(Runner, RepoPath), Option<Rc<Recipes>>>);

impl RecipeFiles {
    pub fn get(&mut self, runner: Runner, dir: &RepoPath, survey: &Survey) -> Option<Rc<Recipes>> {
        let read = || runner.read(dir, survey).map(Rc::new);
        self.0.entry((runner, dir.clone())).or_insert_with(read).clone()
    }
}
