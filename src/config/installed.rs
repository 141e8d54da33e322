//! The plugins that are enabled in Claude Code, and the directories that it runs them from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::document::{Node, Source, Value};
use super::files::Files;
use super::host::{Scope, settings_files, user_dir};
use super::names::without_old_prefix;
use super::paths::{declared_name, search};
use super::{Location, Plugin, Problem};
use crate::digest::Hasher;
use crate::env::Env;
use crate::sorted::Sort;

/// Claude Code's own plugins, and those given on its command line, have no directory on record.
const UNRECORDED: [&str; 2] = ["builtin", "inline"];

/// Where to look. Nothing else, and the files there, decides what is found.
pub struct InstalledPlugins<'a> {
    root: &'a Path,
    env: &'a Env,
    /// The directory in which the session started, if it is not the root.
    session: Option<PathBuf>,
    settings: Vec<PathBuf>,
    /// Claude Code's records of what is installed.
    records: Option<PathBuf>,
}

#[derive(Default)]
pub struct Enabled {
    pub found: Vec<Plugin>,
    pub missing: Vec<(String, Problem)>,
    pub warnings: Vec<Problem>,
}

/// What the settings say, the strongest file having the last word.
#[derive(Default)]
struct Choices {
    plugins: BTreeMap<String, Location>,
    /// Each marketplace's `source`.
    sources: BTreeMap<String, Node>,
}

/// A copy of a marketplace on disk.
struct Marketplace {
    dir: PathBuf,
    /// It is a directory of the user's, whose plugins run in place and not from the cache.
    is_live: bool,
    /// Each name, with its directory if it has one here. `None` without a marketplace.json.
    entries: Option<Vec<(String, PathBuf)>>,
}

impl<'a> InstalledPlugins<'a> {
    pub fn new(root: &'a Path, env: &'a Env) -> Self {
        let session = env.path("CLAUDE_PROJECT_DIR").filter(|dir| *dir != root);
        let session = session.and_then(|dir| dir.canonicalize().ok());
        let session =
            session.filter(|dir| dir != root && (dir.starts_with(root) || root.starts_with(dir)));
        let dirs: Vec<_> = [root].into_iter().chain(session.as_deref()).collect();
        let mut settings = settings_files(&dirs, env);
        // The original han took this file for the managed settings.
        let old = user_dir(env).map(|dir| (Scope::Managed, dir.join("managed-settings.json")));
        let managed = settings.partition_point(|(scope, _)| *scope != Scope::Managed);
        settings.splice(managed..managed, old);
        let records = env.path("CLAUDE_CODE_PLUGIN_CACHE_DIR").map(Path::to_owned);
        let records = records.or_else(|| Some(user_dir(env)?.join("plugins")));
        let settings = settings.into_iter().map(|(_, path)| path).collect();
        Self { root, env, session, settings, records }
    }

    pub fn identify(&self, hasher: &mut Hasher) {
        let paths = self.settings.iter().chain(&self.records).map(PathBuf::as_path);
        for path in paths.chain([self.root]).chain(self.env.path("HOME")) {
            hasher.bytes(path.as_os_str().as_encoded_bytes());
        }
    }

    pub fn enabled(&self, files: &mut Files) -> Enabled {
        let mut enabled = Enabled::default();
        let choices = self.choices(files, &mut enabled.warnings);
        if choices.plugins.is_empty() {
            return enabled;
        }
        let mut record = |name: &str| {
            let path = self.records.as_ref()?.join(name);
            Some(json(files, &path, &mut enabled.warnings)?.1)
        };
        let (installed, known) =
            (record("installed_plugins.json"), record("known_marketplaces.json"));
        let mut marketplaces = BTreeMap::new();
        for (key, at) in &choices.plugins {
            let (name, market) = key.rsplit_once('@').unwrap_or((key, ""));
            if UNRECORDED.contains(&market) {
                continue;
            }
            let known = known.as_ref().and_then(|known| known.get(market));
            let declared = choices.sources.get(market);
            let copies = marketplaces.entry(market).or_insert_with(|| {
                self.copies(files, market, declared, known, &mut enabled.warnings)
            });
            let among = |is_live: bool, files: &mut Files| {
                let mut copies = copies.iter().filter(|copy| copy.is_live == is_live);
                copies.find_map(|copy| copy.find(files, name))
            };
            let installs = installed.as_ref().and_then(|record| record.get("plugins")?.get(key));
            let root = among(true, files)
                .or_else(|| self.installed(files, installs?))
                .or_else(|| among(false, files));
            let Some(root) = root else {
                let message = format!(
                    "the plugin `{key}` is enabled but was not found, so none of its hooks run; \
                     install it with `claude plugin install {key}`"
                );
                enabled.missing.push((name.to_owned(), at.problem(message)));
                continue;
            };
            let mut aliases: Vec<_> =
                copies.iter().flat_map(|copy| copy.names_like(name)).collect();
            aliases.push(name.to_owned());
            let source = declared.or_else(|| known?.get("source"));
            enabled.found.push(Plugin {
                name: declared_name(files, &root).unwrap_or(without_old_prefix(name).into()),
                aliases,
                root,
                marketplace: Some(market.to_owned()),
                source: source.map(describe).unwrap_or_default(),
            });
        }
        enabled
    }

    fn choices(&self, files: &mut Files, warnings: &mut Vec<Problem>) -> Choices {
        let mut choices = Choices::default();
        for path in &self.settings {
            let Some((source, top)) = json(files, path, warnings) else { continue };
            let entries = |key| top.get(key).map_or(&[][..], Node::entries);
            for entry in entries("enabledPlugins") {
                let at = source.at(entry.offset);
                match entry.node.value {
                    // A list holds constraints on the version.
                    Value::Bool(true) | Value::List(_) => {
                        choices.plugins.insert(entry.key.clone(), at);
                    }
                    Value::Bool(false) => drop(choices.plugins.remove(&entry.key)),
                    _ => warnings.push(at.problem(format!(
                        "`{}` must be true or false, without quotes, so it is ignored",
                        entry.key
                    ))),
                }
            }
            for entry in entries("extraKnownMarketplaces") {
                let source = entry.node.get("source");
                choices.sources.extend(source.map(|source| (entry.key.clone(), source.clone())));
            }
        }
        choices
    }

    /// The places that may hold a marketplace, the most telling first.
    fn copies(
        &self,
        files: &mut Files,
        name: &str,
        declared: Option<&Node>,
        known: Option<&Node>,
        warnings: &mut Vec<Problem>,
    ) -> Vec<Marketplace> {
        let mut places = Vec::new();
        for source in declared.into_iter().chain(known.and_then(|known| known.get("source"))) {
            let path = source.text_of("path").map(|path| self.env.resolve(path, self.root));
            match source.text_of("source") {
                Some("directory") => places.extend(path.map(|dir| (dir, true))),
                Some("file") => {
                    places.extend(
                        path.and_then(|file| Some((file.parent()?.parent()?.into(), true))),
                    );
                }
                _ => {}
            }
        }
        let own = json(files, &catalogue(self.root), warnings);
        if own.is_some_and(|(_, top)| top.text_of("name") == Some(name)) {
            places.push((self.root.into(), false));
        }
        places.extend(
            known.and_then(|known| Some((known.text_of("installLocation")?.into(), false))),
        );
        let clones = self.records.as_ref().filter(|_| !name.is_empty());
        places.extend(clones.map(|dir| (dir.join("marketplaces").join(name), false)));

        let mut copies: Vec<Marketplace> = Vec::new();
        for (dir, is_live) in places {
            if copies.iter().all(|copy| copy.dir != dir) {
                let top = json(files, &catalogue(&dir), warnings);
                let entries = top.map(|(_, top)| entries(&dir, &top));
                copies.push(Marketplace { dir, is_live, entries });
            }
        }
        copies
    }

    /// Of the copies that are installed, this project's, else the user's, else any.
    fn installed(&self, files: &mut Files, installs: &Node) -> Option<PathBuf> {
        let mut installs: Vec<_> = installs.items().iter().collect();
        installs.order_by_key(|install| match install.text_of("projectPath").map(Path::new) {
            Some(dir) if self.root.starts_with(dir) || Some(dir) == self.session.as_deref() => 0,
            None => 1,
            Some(_) => 2,
        });
        installs
            .iter()
            .find_map(|install| files.directory(Path::new(install.text_of("installPath")?)))
    }
}

impl Marketplace {
    fn entry(&self, name: &str) -> Option<&Path> {
        let entries = self.entries.as_ref()?;
        let plain = without_old_prefix(name);
        let named = |name: &str| entries.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        named(name).or_else(|| named(plain)).map(|(_, dir)| dir.as_path())
    }

    fn find(&self, files: &mut Files, name: &str) -> Option<PathBuf> {
        if self.entries.is_some() {
            return files.directory(self.entry(name)?);
        }
        search(files, &self.dir).into_iter().find(|dir| {
            let folder = || dir.file_name().unwrap_or_default().to_string_lossy().into();
            let found = declared_name(files, dir).unwrap_or_else(folder);
            without_old_prefix(&found).eq_ignore_ascii_case(without_old_prefix(name))
        })
    }

    /// A plugin's old names are further entries with the same directory.
    fn names_like(&self, name: &str) -> impl Iterator<Item = String> {
        let dir = self.entry(name);
        let same = self.entries.iter().flatten().filter(move |(_, other)| dir == Some(other));
        same.map(|(name, _)| name.clone())
    }
}

fn catalogue(dir: &Path) -> PathBuf {
    dir.join(".claude-plugin/marketplace.json")
}

/// The entries of a marketplace.json whose source is a directory.
fn entries(dir: &Path, top: &Node) -> Vec<(String, PathBuf)> {
    let prefix =
        top.get("metadata").and_then(|metadata| metadata.text_of("pluginRoot")).unwrap_or_default();
    let entry = |plugin: &Node| {
        let source = plugin.get("source")?;
        let local =
            || source.text_of("path").filter(|_| source.text_of("source") == Some("directory"));
        let path = source.text().or_else(local)?;
        let base = dir.join(if path.starts_with("./") { "" } else { prefix });
        Some((plugin.text_of("name")?.to_owned(), base.join(path)))
    };
    top.get("plugins").map_or(&[][..], Node::items).iter().filter_map(entry).collect()
}

/// The text fields of a marketplace's `source`, with its kind under `type`.
fn describe(source: &Node) -> Vec<(String, String)> {
    let fields = ["source", "path", "repo", "url"].into_iter().zip(["type", "path", "repo", "url"]);
    fields.filter_map(|(key, name)| Some((name.into(), source.text_of(key)?.into()))).collect()
}

/// One of Claude Code's files. It passes over those that it cannot read, and so does han.
fn json(files: &mut Files, path: &Path, warnings: &mut Vec<Problem>) -> Option<(Source, Node)> {
    files.document(path).unwrap_or_else(|Problem { at, message, .. }| {
        warnings.push(at.problem(format!("{message}; no plugin is taken from this file")));
        None
    })
}
