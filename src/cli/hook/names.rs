//! From the names on a command line to plugins and hooks.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use crate::config::{Config, HookId, find_plugin};
use crate::env::Env;
use crate::host::Settings;
use crate::sorted::Gather;
use crate::suggest::did_you_mean;

#[derive(clap::Args)]
pub struct HookName {
    /// The plugin, or `plugin/hook`
    plugin: Option<String>,
    /// The hook's name in that plugin
    hook: Option<String>,
}

impl fmt::Display for HookName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.plugin.as_deref().unwrap_or_default())?;
        self.hook.iter().try_for_each(|hook| write!(f, "/{hook}"))
    }
}

impl HookName {
    pub fn find<'c>(&self, config: &'c Config, env: &Env) -> Result<&'c HookId> {
        let first = self.plugin.as_deref().unwrap_or_default();
        let (typed, name) = match (&self.hook, first.split_once('/')) {
            (Some(hook), _) => (first, hook.as_str()),
            (None, Some(names)) => names,
            (None, None) => bail!("name a plugin and a hook; `han hook list` shows them"),
        };
        // Of two plugins that answer to one name, the one that started han is meant.
        let root = env.path("CLAUDE_PLUGIN_ROOT").and_then(|dir| dir.canonicalize().ok());
        let mut plugins = config.plugins.iter();
        let caller =
            plugins.find(|plugin| Some(&plugin.root) == root.as_ref() && plugin.answers_to(typed));
        let plugin =
            caller.map_or_else(|| plugin_named(config, typed), |caller| Ok(&caller.name))?;
        let hooks = || config.hooks.keys().filter(|id| id.plugin == *plugin);
        if let Some(id) = hooks().find(|id| id.name == name) {
            return Ok(id);
        }
        let mut names = [plugin.clone(), format!("{plugin}/{name}")].into_iter();
        if let Some(problem) = names.find_map(|name| config.left_out.get(&name)) {
            return Err(problem.clone().into());
        }
        let known: Vec<_> = hooks().map(|id| id.name.as_str()).collect();
        let mut hint = did_you_mean(name, &known);
        if hint.is_empty() && !known.is_empty() {
            hint = format!("; its hooks are {}", known.join(", "));
        }
        bail!("the plugin `{plugin}` has no hook `{name}`{hint}")
    }
}

/// The name under which the hooks of the plugin `typed` are kept.
pub fn plugin_named<'c>(config: &'c Config, typed: &str) -> Result<&'c String> {
    let groups = || config.hooks.keys().map(|id| &id.plugin);
    let found = groups().find(|name| *name == typed);
    found.or_else(|| Some(&find_plugin(&config.plugins, typed)?.name)).ok_or_else(|| {
        if let Some(problem) = config.left_out.get(typed) {
            return problem.clone().into();
        }
        let known: BTreeSet<_> = groups().gather();
        let mut hint = did_you_mean(typed, known);
        if hint.is_empty() {
            hint = "; enable it in Claude Code, or add it to `plugin_paths` in han.toml".into();
        }
        anyhow!("there is no plugin `{typed}`{hint}")
    })
}

/// Claude Code's settings, with the hooks of the plugins that it has enabled.
pub fn host_settings(config: &Config, root: &Path, env: &Env) -> Settings {
    let enabled = config.plugins.iter().filter(|plugin| plugin.marketplace.is_some());
    let plugins: Vec<_> =
        enabled.map(|plugin| (plugin.name.clone(), plugin.root.clone())).collect();
    Settings::load(root, env, &plugins)
}
