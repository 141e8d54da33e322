//! Gathers the layers of a project, in order of strength.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::files::{Files, remember};
use super::host::{LOCAL_FILE, PROJECT_FILE, user_dir};
use super::keys::SettingsKeys;
use super::layer::{Kind, Layer};
use super::merge::Merge;
use super::names::without_old_prefix;

use super::plugins::Plugins;
use super::{Config, Hook, HookId, Location, Problem, Settings, pattern_fixes};
use crate::digest::{Digest, Hasher};
use crate::env::Env;
use crate::glob::{GlobError, Markers};
use crate::old_files::OldFiles;
use crate::path::RepoPath;
use crate::project_dirs::ProjectDirs;
use crate::sorted::Gather;

/// The configuration files that a subdirectory may have.
pub const FILE_NAMES: &[&str] = &["han.toml", "han.yml", "han-config.yml"];

/// The root's own files, each list weakest first.
const ROOT_YAML: [&str; 3] = [".claude/han.yml", ".claude/han.local.yml", "han.yml"];
const ROOT_LEGACY: &str = "han-config.yml";
const ROOT_TOML: [&str; 2] = ["han.toml", "han.local.toml"];

/// The files of the root that are often not committed, so that a new work tree lacks them.
const BORROWED: [&str; 3] = ["han.toml", "han.local.toml", ".claude/han.local.yml"];

/// Fewer files than this are parsed as quickly as they are recalled.
const WORTH_REMEMBERING: usize = 16;

/// Whether a file of this name may configure han, in whichever directory.
pub fn is_file_name(name: &[u8]) -> bool {
    FILE_NAMES.iter().any(|known| known.as_bytes() == name)
}

/// The files at the root that say which hooks there are, whether or not they exist.
pub fn root_files() -> impl Iterator<Item = &'static str> {
    ROOT_YAML.into_iter().chain([ROOT_LEGACY]).chain(ROOT_TOML).chain([PROJECT_FILE, LOCAL_FILE])
}

/// `nested` is every file of the tree that has one of the [`FILE_NAMES`], in any order.
pub fn load(dirs: &ProjectDirs, env: &Env, nested: &[RepoPath]) -> Result<Config, Problem> {
    load_old(dirs, env, nested, &OldFiles::default())
}

/// The same, with `old` files in place of those on disk.
pub fn load_old(
    dirs: &ProjectDirs,
    env: &Env,
    nested: &[RepoPath],
    old: &OldFiles,
) -> Result<Config, Problem> {
    let mut layers = at_root(dirs, env, old)?;
    let paths = layers.iter_mut().rev().find_map(|layer| layer.plugin_paths.take());
    let plugins = Plugins::find(dirs, env, &paths.unwrap_or_default(), old)?;
    layers.extend(below(dirs, nested, old)?);

    let mut config =
        Config { broken: plugins.broken, warnings: plugins.warnings, ..Config::default() };
    let mut unavailable = Vec::new();
    for (name, problem) in plugins.missing {
        config.left_out.insert(name.clone(), problem.clone());
        unavailable.extend([without_old_prefix(&name).to_owned(), name]);
        config.warnings.push(problem.clone());
        config.missing.push(problem);
    }
    for loaded in plugins.loaded {
        match loaded.manifest {
            Ok(layer) => layers.extend(layer),
            Err(problem) => {
                let name = &loaded.plugin.name;
                let message = format!("the plugin `{name}` is left out: {}", problem.message);
                let problem = Problem { message, ..problem };
                config.left_out.insert(name.clone(), problem.clone());
                config.broken.push(problem);
                unavailable.push(name.clone());
            }
        }
        config.plugins.push(loaded.plugin);
    }

    let mut settings = SettingsKeys::default();
    for layer in &mut layers {
        config.files.push(layer.file.clone());
        config.warnings.append(&mut layer.remarks.warnings);
        config.notes.append(&mut layer.remarks.notes);
        config.foreign.extend(layer.is_foreign.then(|| layer.dir.clone()));
        config.uses.extend(layer.uses.take().map(|uses| (layer.dir.clone(), uses)));
        if let Some(is_on) = layer.settings.as_ref().and_then(|keys| keys.enabled) {
            config.switched_off_by = (!is_on).then(|| layer.file.clone());
        }
        settings.overlay(layer.settings.take().unwrap_or_default());
    }
    config.settings = self::settings(settings, &dirs.root, env);
    let default_timeout = default_timeout(env, &mut config.warnings);
    Merge { config: &mut config, unavailable: &unavailable, default_timeout }.run(layers)?;
    Ok(config)
}

/// The layers that the user and the root give, weakest first.
fn at_root(dirs: &ProjectDirs, env: &Env, old: &OldFiles) -> Result<Vec<Layer>, Problem> {
    let root = &dirs.root;
    let (files, dir) = (&mut Files::new(root, old), &RepoPath::root());
    let user = user_dir(env).map(|dir| (Kind::UserYaml, dir.join("han.yml")));
    let project = ROOT_YAML.map(|name| (Kind::ProjectYaml, home_of(dirs, name).join(name)));
    let mut layers: Vec<Layer> = Vec::new();
    for (kind, file) in user.into_iter().chain(project) {
        if layers.iter().all(|layer| layer.file != file) {
            layers.extend(Layer::overrides(files, kind, &file, dir)?);
        }
    }
    if layers.last().is_none_or(|layer| layer.file != root.join("han.yml")) {
        layers.extend(Layer::overrides(files, Kind::Legacy, &root.join(ROOT_LEGACY), dir)?);
    }
    for name in ROOT_TOML {
        layers.extend(Layer::toml(files, &home_of(dirs, name), dir, name)?);
    }
    Ok(layers)
}

/// The root that a file of han's is read from: this one, or else the main work tree's.
pub fn home_of(dirs: &ProjectDirs, name: impl AsRef<Path>) -> PathBuf {
    let name = name.as_ref();
    let has = |root: &Path| root.join(name).symlink_metadata().is_ok();
    let may_borrow = BORROWED.iter().any(|borrowed| name == *borrowed);
    match dirs.main_root() {
        Some(main) if may_borrow && !has(&dirs.root) && has(&main) => main,
        _ => dirs.root.clone(),
    }
}

/// The layers of subdirectories, each before those below it.
fn below(dirs: &ProjectDirs, nested: &[RepoPath], old: &OldFiles) -> Result<Vec<Layer>, Problem> {
    let nested: BTreeSet<&RepoPath> = nested.iter().gather();
    let compute = |files: &mut Files| {
        let parents: BTreeSet<RepoPath> = nested.iter().filter_map(|file| file.parent()).gather();
        let (mut layers, mut foreign) = (Vec::new(), BTreeSet::new());
        for dir in parents.into_iter().filter(|dir| !dir.is_root()) {
            if dir.ancestors().any(|above| foreign.contains(&above)) {
                continue;
            }
            let has = |name: &str| nested.contains(&dir.join(name));
            if has("han.toml") {
                layers.extend(Layer::toml(files, &dirs.root, &dir, "han.toml")?);
            }
            if layers.last().is_some_and(|layer: &Layer| layer.is_foreign && layer.dir == dir) {
                foreign.insert(dir);
                continue;
            }
            // `.claude/han.yml` has been read, and `.github/workflows/han.yml` is not for han.
            let is_hidden = dir.components().any(|name| name.starts_with(b"."));
            let yaml = [("han.yml", Kind::DirectoryYaml), ("han-config.yml", Kind::Legacy)];
            if let Some((name, kind)) = yaml.into_iter().find(|(name, _)| !is_hidden && has(name)) {
                let file = dir.join(name).on(&dirs.root);
                layers.extend(Layer::overrides(files, kind, &file, &dir)?);
            }
        }
        Ok(layers)
    };
    if nested.len() < WORTH_REMEMBERING {
        return compute(&mut Files::new(&dirs.root, old));
    }
    let mut key = Hasher::new("nested");
    nested.iter().for_each(|file| _ = key.bytes(file.bytes()));
    remember(dirs, old, "nested-config", key, compute, |_| true)
}

/// A handler for a command that is given on the command line.
pub fn command_hook(command: String, markers: &[String], env: &Env) -> Result<Hook, GlobError> {
    let meant =
        |text: &String| pattern_fixes::mend(text, true).map_or(text.clone(), |(text, _)| text);
    let id = HookId { plugin: "command".into(), name: Digest::of(&command).short() };
    let origin = Location { file: "the command line".into(), line: 0, column: 0 };
    Ok(Hook {
        dirs_with: (!markers.is_empty())
            .then(|| Markers::new(markers.iter().map(meant)))
            .transpose()?,
        timeout: default_timeout(env, &mut Vec::new()),
        plugin_root: env.path("CLAUDE_PLUGIN_ROOT").map(Path::to_owned),
        ..Hook::new(id, command, origin)
    })
}

fn settings(keys: SettingsKeys, root: &Path, env: &Env) -> Settings {
    let default = Settings::default();
    Settings {
        jobs: keys.jobs.filter(|&jobs| jobs > 0).map(|jobs| jobs as usize),
        max_blocks: keys.max_blocks.unwrap_or(default.max_blocks),
        cache_dir: keys.cache_dir.filter(|dir| !dir.is_empty()).map(|dir| env.resolve(dir, root)),
        cache_max_size: keys.cache_max_size.map_or(default.cache_max_size, |size| size.0),
        host_timeout: keys.host_timeout.map(|time| time.0),
        enabled: keys.enabled.unwrap_or(default.enabled),
        cache: keys.cache.unwrap_or(default.cache),
        observe: keys.observe.unwrap_or(default.observe),
        ahead: keys.ahead.unwrap_or(default.ahead),
        checkpoints: keys.checkpoints.unwrap_or(default.checkpoints),
    }
}

fn default_timeout(env: &Env, warnings: &mut Vec<Problem>) -> Duration {
    for (name, unit, length) in [
        ("HAN_MCP_TIMEOUT", "milliseconds", Duration::from_millis(1)),
        ("HAN_HOOK_ABSOLUTE_TIMEOUT", "seconds", Duration::from_secs(1)),
    ] {
        let Some(text) = env.text(name) else { continue };
        match text.trim().parse::<u32>() {
            Ok(count) if count > 0 => return length * count,
            _ => {
                warnings.push(Location { file: name.into(), line: 0, column: 0 }.problem(format!(
                    "`{text}` is not a number of {unit} above 0, so it is ignored"
                )))
            }
        }
    }
    Duration::from_secs(600)
}
