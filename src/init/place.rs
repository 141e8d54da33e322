//! Folds the checks of single directories into named hooks, and selects each hook's directories.

use std::collections::{BTreeMap, BTreeSet};

use super::survey::dir_of;
use super::{Check, Survey, literal, quote, scripts};
use crate::path::{RepoPath, show};
use crate::sorted::{Gather, Sort};

pub struct Hook {
    /// The check's own, unless another form of the check has that.
    pub name: String,
    pub check: Check,
    pub markers: BTreeSet<RepoPath>,
    /// Another form of the same check takes the directories that are added later.
    is_closed: bool,
    /// The scripts by which other forms of the check take a package.
    rival_scripts: BTreeSet<String>,
}

pub fn fold(survey: &Survey, checks: Vec<(RepoPath, Check)>) -> Vec<Hook> {
    let mut hooks: Vec<Hook> = Vec::new();
    for (marker, check) in checks {
        match hooks.iter_mut().find(|hook| hook.check == check) {
            Some(hook) => drop(hook.markers.insert(marker)),
            None => hooks.push(Hook {
                name: String::new(),
                check,
                markers: [marker].into(),
                is_closed: false,
                rival_scripts: BTreeSet::new(),
            }),
        }
    }
    // The commonest form of a check gets the plain name.
    hooks.order_by_key(|Hook { check, markers, .. }| {
        let stage =
            ["build", "check-format", "lint", "typecheck"].iter().position(|it| *it == check.name);
        let group = (!check.is_setup, check.is_off, check.plugin);
        (group, stage.unwrap_or(usize::MAX), usize::MAX - markers.len())
    });
    share_later_directories(survey, &mut hooks);

    let mut taken = BTreeSet::new();
    for hook in &mut hooks {
        let Check { plugin, name, .. } = &hook.check;
        let place = hook.markers.first().map(dir_of).unwrap_or_default();
        let place = show(place.name()).replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let place = if place.is_empty() { "root" } else { &place };
        let names = [name.clone(), format!("{name}-{place}")].into_iter();
        let mut names = names.chain((2..).map(|number| format!("{name}-{place}-{number}")));
        hook.name = names.find(|name| taken.insert((*plugin, name.clone()))).unwrap_or_default();
    }
    hooks
}

impl Hook {
    pub fn id(&self) -> String {
        format!("{}/{}", self.check.plugin, self.name)
    }
}

/// Sees to it that a package that is added later gets one form of each check, and not all of them.
fn share_later_directories(survey: &Survey, hooks: &mut [Hook]) {
    let is_at_root = |hook: &Hook| hook.markers.iter().all(|marker| dir_of(marker).is_root());
    for at in 0..hooks.len() {
        let hook = &hooks[at];
        let is_rival = |other: &&Hook| {
            (other.check.plugin, &other.check.name) == (hook.check.plugin, &hook.check.name)
                && !is_at_root(other)
                && other.markers.first().map(RepoPath::name)
                    == hook.markers.first().map(RepoPath::name)
        };
        let mut earlier = hooks[..at].iter().filter(is_rival);
        let is_closed = earlier.any(|other| other.check.script == hook.check.script);
        let scripts = hooks.iter().filter(is_rival).filter_map(|other| other.check.script.clone());
        // A package whose script is no check has the tool run directly all the same.
        let is_unused = |script: &String| {
            let test = scripts::Test::new(script, &[]);
            !hook.markers.iter().any(|marker| test.keeps(&survey.text(marker)))
        };
        let rival_scripts = scripts.filter(is_unused).gather();
        hooks[at].is_closed = is_closed;
        hooks[at].rival_scripts = rival_scripts;
    }
}

/// The keys that select a hook's directories. They name what to leave out, not what to take, so
/// that a package that is added later is checked too.
#[derive(Default)]
pub struct Place {
    pub dirs_with: Vec<String>,
    pub dir_test: Option<String>,
    pub is_outermost: bool,
}

impl Place {
    pub fn of(survey: &Survey, hook: &Hook) -> Self {
        let Hook { check, markers, .. } = hook;
        let dirs: BTreeSet<_> = markers.iter().map(dir_of).gather();
        if dirs.iter().all(RepoPath::is_root) {
            return Self::default();
        }
        let names: BTreeSet<_> = markers.iter().map(|marker| show(marker.name())).gather();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        if hook.is_closed {
            // A marker cannot name one directory below the root.
            let path =
                |dir: &RepoPath| quote(format!("./{}", show(dir.bytes())).trim_end_matches('/'));
            let paths = dirs.iter().map(path).collect::<Vec<_>>().join(" | ");
            let dir_test = format!(
                r#"case ".${{PWD#"$CLAUDE_PROJECT_DIR"}}" in {paths}) ;; *) false ;; esac"#
            );
            let dirs_with = names.iter().map(|&name| name.to_owned()).collect();
            return Self { dirs_with, dir_test: Some(dir_test), is_outermost: false };
        }
        let is_nested = |dir: &RepoPath| dir.ancestors().skip(1).any(|above| dirs.contains(&above));
        let is_outermost = check.covers_nested && !dirs.iter().any(is_nested);

        let mut others: Vec<_> =
            survey.named(&names).filter(|it| !dirs.contains(&dir_of(it))).collect();
        others.retain(|marker| !(is_outermost && is_nested(&dir_of(marker))));
        let mut dir_test = None;
        if let Some(script) = &check.script {
            let texts: Vec<_> = others.iter().map(|marker| survey.text(marker)).collect();
            let test = scripts::Test::new(script, &texts);
            let mut kept = texts.iter().map(|text| test.keeps(text));
            others.retain(|_| kept.next() == Some(true));
            dir_test = Some(test.command());
        } else if let Some(config) = check.config {
            others.retain(|marker| survey.has(&dir_of(marker), config));
            dir_test = Some(format!("test -f {config}"));
        }
        for script in hook.rival_scripts.iter().filter(|_| check.script.is_none()) {
            let test = scripts::Test::new(script, &[]);
            others.retain(|marker| !test.keeps(&survey.text(marker)));
            let earlier = dir_test.map(|test| format!("{test} && ")).unwrap_or_default();
            dir_test = Some(format!("{earlier}! {}", test.command()));
        }

        let holders: BTreeSet<_> = dirs.iter().flat_map(RepoPath::ancestors).gather();
        let mut by_region: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for marker in others {
            let shunned = survey.shunned(&dir_of(marker)).filter(|dir| !holders.contains(dir));
            let empty = || marker.ancestors().take_while(|it| !holders.contains(it)).last();
            let region = shunned.clone().or_else(empty).unwrap_or_default();
            by_region.entry((region, shunned.is_some())).or_default().push(marker);
        }
        let mut dirs_with: Vec<_> = names.iter().map(|&name| name.to_owned()).collect();
        for ((region, is_shunned), markers) in by_region {
            if is_shunned || markers.len() > 3 {
                dirs_with.push(format!("!{}/**", literal(region.bytes())));
            } else {
                dirs_with.extend(markers.iter().map(|it| format!("!/{}", literal(it.bytes()))));
            }
        }
        let installed = check.if_changed.iter().filter(|it| *it == "!**/node_modules/**");
        dirs_with.extend(installed.cloned());
        Self { dirs_with, dir_test, is_outermost }
    }
}
