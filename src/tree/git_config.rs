//! The settings of git's that decide which files a project has. The answer is remembered with every
//! file that could change it, so a scan of an unchanged tree starts no process.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::memo::Memo;
use super::spelling::Spelling;
use crate::digest::Hasher;
use crate::env::Env;
use crate::path::as_path;
use crate::process::git;
use crate::project_dirs::WorkTree;
use crate::sorted::Sort;
use crate::stamp::Stamp;

#[derive(Default, Serialize, Deserialize)]
pub struct GitConfig {
    /// `core.excludesFile`, if it is set. An empty value means no file, not the default one.
    excludes_file: Option<BString>,
    pub spelling: Spelling,
    /// The files beyond the usual ones that git read, or would read if they were there.
    included: Vec<(BString, Stamp)>,
}

impl GitConfig {
    pub fn of(tree: &WorkTree, env: &Env, memo: &Memo) -> Self {
        let usual = usual_files(tree, env);
        let mut question = Hasher::new("git settings");
        let mut basis = Hasher::new("git configuration");
        for file in &usual {
            question.bytes(file.as_os_str().as_bytes());
            basis.number(Stamp::of(file).number());
        }
        // What `git -c` sets reaches its children this way, and ends with that command.
        for (name, value) in env.iter() {
            if name.as_bytes().starts_with(b"GIT_CONFIG") {
                question.bytes(name.as_bytes()).bytes(value.as_bytes());
            }
        }
        if let Some(known) = memo.recall::<Self>(&question, &basis)
            && known.included.iter().all(|(file, stamp)| Stamp::of(as_path(file)) == *stamp)
        {
            return known;
        }
        // If git fails, its defaults serve for this run alone.
        let Ok(config) = Self::ask(tree, env, &usual) else { return Self::default() };
        memo.note(&question, &basis, &config);
        config
    }

    /// The user's own ignore file.
    pub fn excludes_file(&self, tree: &WorkTree, env: &Env) -> Option<PathBuf> {
        match &self.excludes_file {
            Some(file) if file.is_empty() => None,
            Some(file) => Some(tree.top.join(as_path(file))),
            None => Some(config_home(env)?.join("git/ignore")),
        }
    }

    fn ask(tree: &WorkTree, env: &Env, usual: &[PathBuf]) -> Result<Self, String> {
        let git = |arguments: &[&str]| git::output(git::command(tree, env).args(arguments));
        let listing = git(&["config", "-z", "--show-origin", "--list"])?;
        let mut config = Self::default();
        let mut files = Vec::new();
        let mut fields = listing.split_str("\0");
        while let (Some(origin), Some(setting)) = (fields.next(), fields.next()) {
            let origin = origin.strip_prefix(b"file:").map(|file| tree.top.join(as_path(file)));
            // A key with no value is a switch that is on.
            let (key, value) = setting.split_once_str("\n").unwrap_or((setting, b"true"));
            match key {
                b"core.excludesfile" => config.excludes_file = Some(value.into()),
                b"core.ignorecase" => config.spelling.ignores_case = is_true(value),
                b"core.precomposeunicode" => config.spelling.precomposes = is_true(value),
                _ if key.starts_with(b"include") && key.ends_with(b".path") => {
                    files.extend(included_file(value, origin.as_deref(), env));
                    if key.starts_with(b"includeif.onbranch:") {
                        files.push(tree.git_dir.join("HEAD"));
                    }
                }
                _ => {}
            }
            files.extend(origin);
        }
        if let Some(file) = &mut config.excludes_file
            && matches!(file.first(), Some(b'~' | b'%'))
        {
            let expanded = git(&["config", "-z", "--type=path", "core.excludesFile"])?;
            *file = expanded.strip_suffix(b"\0").unwrap_or(&expanded).into();
        }
        files.order_by(Ord::cmp);
        files.dedup();
        for file in files.iter().filter(|file| !usual.contains(file)) {
            config.included.push((file.as_os_str().as_bytes().into(), Stamp::of(file)));
        }
        Ok(config)
    }
}

fn config_home(env: &Env) -> Option<PathBuf> {
    let named = env.path("XDG_CONFIG_HOME").map(Path::to_owned);
    named.or_else(|| Some(env.path("HOME")?.join(".config")))
}

/// The files in which git looks for settings without being told to.
fn usual_files(tree: &WorkTree, env: &Env) -> Vec<PathBuf> {
    let mut files = vec![tree.common_dir.join("config"), tree.git_dir.join("config.worktree")];
    files.push(env.path("GIT_CONFIG_SYSTEM").unwrap_or(Path::new("/etc/gitconfig")).to_owned());
    files.extend(env.path("HOME").map(|home| home.join(".gitconfig")));
    files.extend(config_home(env).map(|dir| dir.join("git/config")));
    files.extend(env.path("GIT_CONFIG_GLOBAL").map(Path::to_owned));
    files
}

/// Where an `include.path` that is written in the file `origin` leads.
fn included_file(written: &[u8], origin: Option<&Path>, env: &Env) -> Option<PathBuf> {
    match written.strip_prefix(b"~/") {
        Some(rest) => Some(env.path("HOME")?.join(as_path(rest))),
        None => Some(origin.and_then(Path::parent).unwrap_or(Path::new("")).join(as_path(written))),
    }
}

fn is_true(value: &[u8]) -> bool {
    !matches!(&value.to_ascii_lowercase()[..], b"" | b"0" | b"false" | b"no" | b"off")
}
