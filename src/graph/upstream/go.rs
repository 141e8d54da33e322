//! go.mod and go.work, which share one syntax. Modules may require each other in a cycle.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::manifest::{Manifest, Use};
use super::workspace::{Ecosystem, Workspace};
use super::{Firmness, Links, Manifests};
use crate::sorted::Sort;

/// A comment, a string of either kind, punctuation, a word, or a stray character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"//.*|"(?:[^"\\]|\\.)*"|`[^`]*`|[()]|(?:/?[^ \t\r()"`/])+|[^ \t\r]"#).unwrap()
});

pub fn parse(text: &str, is_workspace: bool) -> Result<Manifest, String> {
    let mut manifest = Manifest { members: is_workspace.then(Vec::new), ..Manifest::default() };
    let mut block: Option<String> = None;
    for (index, line) in text.lines().enumerate() {
        let fault = |cause: &str| format!("{cause} on line {}", index + 1);
        let words = words(line).ok_or_else(|| fault("a string is never closed"))?;
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match (block.as_deref(), words.as_slice()) {
            (_, []) | (None, [_, "(", ")"]) => {}
            (None, [verb, "("]) => block = Some((*verb).into()),
            (Some(_), [")"]) => block = None,
            (verb, _) => {
                let (verb, rest) = verb.map_or((words[0], &words[1..]), |verb| (verb, &words));
                directive(&mut manifest, verb, rest)
                    .ok_or_else(|| fault("a directive is malformed"))?;
            }
        }
    }
    match block {
        Some(verb) => Err(format!("the `{verb}` block is never closed")),
        None => Ok(manifest),
    }
}

fn words(line: &str) -> Option<Vec<String>> {
    let mut words: Vec<String> = Vec::new();
    let mut end = usize::MAX;
    for found in TOKEN.find_iter(line).take_while(|found| !found.as_str().starts_with("//")) {
        match (found.as_str(), words.last_mut()) {
            ("\"" | "`", _) => return None,
            ("/", Some(word)) if end == found.start() => word.push('/'),
            (raw, _) if raw.starts_with('`') => words.push(raw.trim_matches('`').into()),
            (quoted, _) if quoted.starts_with('"') => {
                words.push(serde_json::from_str(quoted).ok()?)
            }
            (word, _) => words.push(word.into()),
        }
        end = found.end();
    }
    Some(words)
}

fn directive(manifest: &mut Manifest, verb: &str, words: &[&str]) -> Option<()> {
    match (verb, words) {
        ("module", [name]) => manifest.name = Some((*name).into()),
        ("require", [name, _]) => manifest.weak_uses.push(Use::Named((*name).into(), None)),
        ("use", [dir]) => manifest.members.as_mut()?.push((*dir).into()),
        // Only a directory comes without a version.
        ("replace", [name, "=>", dir] | [name, _, "=>", dir]) => {
            manifest.redirects.push(((*name).into(), Use::Path((*dir).into())));
            if manifest.members.is_none() {
                manifest.weak_uses.push(Use::Path((*dir).into()));
            }
        }
        ("replace", [_, "=>", _, _] | [_, _, "=>", _, _]) => {}
        ("module" | "require" | "use" | "replace", _) => return None,
        // Go gains directives now and then; a merge's conflict marker is not one.
        _ => return verb.bytes().all(|byte| byte.is_ascii_lowercase()).then_some(()),
    }
    Some(())
}

pub fn link(manifests: &Manifests, links: &mut Links) {
    let all = Ecosystem::new(manifests, "go.mod", &["go.work"], Default::default(), links);
    all.link(links);
    all.workspaces.iter().for_each(|workspace| share_replacements(&all, workspace, links));
    // Modules of a workspace can import each other with no `require`. Where none has one, the
    // manifests say nothing of who uses whom.
    for workspace in &all.workspaces {
        let members = &workspace.members;
        let mut used = members.iter().filter_map(|dir| links.upstream.get(dir)).flatten();
        if !used.any(|dir| members.contains(dir)) {
            members.iter().for_each(|dir| links.guess_all(dir, members));
        }
    }
}

/// A `replace` in one module of a workspace holds for all of them.
fn share_replacements(all: &Ecosystem, workspace: &Workspace, links: &mut Links) {
    let modules = || workspace.members.iter().filter_map(|dir| Some((dir, all.packages[dir]?)));
    let mut replacements: HashMap<&str, Vec<_>> = HashMap::new();
    for (base, manifest) in modules() {
        for (name, target) in &manifest.redirects {
            let Use::Path(written) = target else { continue };
            replacements.entry(name).or_default().extend(links.follow(base, written));
        }
    }
    for targets in replacements.values_mut() {
        targets.order_by(Ord::cmp);
        targets.dedup();
    }
    for (dir, manifest) in modules() {
        let required = manifest.all_uses().filter_map(|(used, _)| used.name());
        for target in required.filter_map(|name| replacements.get(name)).flatten() {
            links.add(dir, target, Firmness::Weak);
        }
    }
}
