//! `depends_on`: its written forms, and the hooks that they name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::document::{Node, Value};
use super::names::Names;
use super::read::{Read, Reader, check_name};
use super::{DepScope, Dependency, HookId, Location, Problem, slip_for};
use crate::path::RepoPath;
use crate::sorted::Gather;
use crate::suggest::did_you_mean;

/// One entry as it was written. Either name may be `*`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub plugin: Option<String>,
    pub hook: String,
    pub scope: DepScope,
    pub optional: bool,
    pub at: Location,
}

impl Wanted {
    fn parse(text: &str, home: &RepoPath, optional: bool, at: Location) -> Result<Self, String> {
        let (names, scope) = match (text.strip_prefix('^'), text.split_once('@')) {
            (Some(_), Some(_)) => return Err(format!("`{text}` cannot have both `^` and `@`")),
            (Some(names), None) => (names, DepScope::Upstream),
            (None, None) => (text, DepScope::Nearest),
            (None, Some((_, ""))) => return Err(format!("`{text}` needs a directory after `@`")),
            (None, Some((names, dir))) => {
                // As in a node's id, so `@.` is the root wherever it is written.
                let is_relative = dir == ".." || dir.starts_with("./") || dir.starts_with("../");
                let base = if is_relative { home } else { &RepoPath::root() };
                let found = base.resolve(dir.trim_start_matches('/'));
                (names, DepScope::At(found.ok_or(format!("`{dir}` leads out of the project"))?))
            }
        };
        let (plugin, hook) = names.split_once('/').map_or((None, names), |(p, h)| (Some(p), h));
        plugin.into_iter().chain([hook]).filter(|name| *name != "*").try_for_each(check_name)?;
        Ok(Self { plugin: plugin.map(Into::into), hook: hook.into(), scope, optional, at })
    }

    pub fn is_wildcard(&self) -> bool {
        self.hook == "*" || self.plugin.as_deref() == Some("*")
    }

    /// The hooks that this entry of `own` names. `is_peer` tells which a wildcard may take.
    pub fn resolve(
        &self,
        own: &HookId,
        names: &Names,
        is_peer: impl Fn(&HookId) -> bool,
    ) -> Result<Vec<Dependency>, Problem> {
        let plugin = self.plugin.as_deref().map(|plugin| names.plugin(plugin).unwrap_or(plugin));
        let found: Vec<&HookId> = if self.is_wildcard() {
            let plugin = plugin.unwrap_or(&own.plugin);
            let fits = |id: &&HookId| {
                (plugin == "*" || plugin == id.plugin) && (self.hook == "*" || self.hook == id.name)
            };
            names.hooks().filter(fits).filter(|id| is_peer(id)).collect()
        } else {
            self.named(own, plugin, names)?.into_iter().collect()
        };
        let dependency = |hook: &HookId| Dependency {
            hook: hook.clone(),
            scope: self.scope.clone(),
            optional: self.optional || self.is_wildcard(),
            is_setup: false,
            origin: self.at.clone(),
        };
        Ok(found.into_iter().map(dependency).collect())
    }

    fn named<'a>(
        &self,
        own: &HookId,
        plugin: Option<&str>,
        names: &'a Names,
    ) -> Result<Option<&'a HookId>, Problem> {
        let hook = &self.hook;
        let is_self = |id: &HookId| id == own && self.scope == DepScope::Nearest;
        let direct = names.hook(plugin.unwrap_or(&own.plugin), hook);
        if let Some(id) = direct.filter(|id| !is_self(id)) {
            return Ok(Some(id));
        }
        let elsewhere = |id: &&HookId| plugin.is_none() && id.name == *hook && id != &own;
        let message = match names.hooks().filter(elsewhere).collect::<Vec<_>>()[..] {
            [only] => return Ok(Some(only)),
            [first, second, ..] => {
                format!("`{hook}` could be `{first}` or `{second}`; name the plugin")
            }
            [] if direct.is_some() => {
                format!("`{own}` depends on itself; for upstream directories write `^{hook}`")
            }
            [] if self.optional => return Ok(None),
            [] => {
                let typed = plugin.map_or(hook.clone(), |plugin| format!("{plugin}/{hook}"));
                let spelt = |id: &HookId| plugin.map_or(id.name.clone(), |_| id.to_string());
                let hint = did_you_mean(&typed, names.hooks().map(spelt));
                let message =
                    format!("`{own}` depends on `{typed}`, but there is no such hook{hint}");
                let problem = self.at.problem(message);
                let known: BTreeSet<_> = names.hooks().filter(|id| *id != own).map(spelt).gather();
                return Err(match slip_for(&typed, known) {
                    Some(meant) => problem.with_fix(&typed, &meant),
                    None => problem,
                });
            }
        };
        Err(self.at.problem(message))
    }
}

impl Read for Wanted {
    fn read(node: &Node, reader: &mut Reader) -> Result<Self, Problem> {
        let (text, optional) = match &node.value {
            Value::Text(text) => (text.clone(), false),
            Value::Table(_) => {
                reader.only_keys(node, &["plugin", "hook", "optional"])?;
                let hook: Option<String> = reader.key(node, "hook")?;
                let hook = hook.ok_or_else(|| reader.problem(node, "this entry needs a `hook`"))?;
                let text = match (reader.key::<String>(node, "plugin")?, hook.strip_prefix('^')) {
                    (Some(plugin), Some(hook)) => format!("^{plugin}/{hook}"),
                    (Some(plugin), None) => format!("{plugin}/{hook}"),
                    (None, _) => hook,
                };
                (text, reader.key(node, "optional")?.unwrap_or(false))
            }
            _ => return Err(reader.expected("a hook's name or `{ plugin, hook }`", node)),
        };
        Self::parse(&text, reader.dir, optional, reader.source.at(node.offset))
            .map_err(|message| reader.problem(node, message))
    }
}
