//! Where Claude Code keeps its settings.

use std::path::{Path, PathBuf};

use crate::env::Env;
use crate::project_dirs::WorkTree;
use crate::sorted::Sort;

pub const PROJECT_FILE: &str = ".claude/settings.json";
pub const LOCAL_FILE: &str = ".claude/settings.local.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    User,
    Project,
    Local,
    Managed,
}

/// The user's own directory of Claude Code.
pub fn user_dir(env: &Env) -> Option<PathBuf> {
    let home = || Some(env.path("HOME")?.join(".claude"));
    env.path("CLAUDE_CONFIG_DIR").map(Path::to_owned).or_else(home)
}

/// The settings files of sessions that start in `dirs`, weakest first. They need not exist.
pub fn settings_files(dirs: &[&Path], env: &Env) -> Vec<(Scope, PathBuf)> {
    let user = user_dir(env).map(|dir| (Scope::User, dir.join("settings.json")));
    let mut files = Vec::from_iter(user);
    files.extend(dirs.iter().map(|dir| (Scope::Project, dir.join(PROJECT_FILE))));
    // The local file of the main checkout holds in its subdirectories and work trees too.
    let git = dirs.first().and_then(|dir| WorkTree::around(dir));
    let main = git.as_ref().and_then(|git| git.common_dir.parent());
    let main = main.filter(|main| !dirs.contains(main));
    files.extend(main.iter().chain(dirs).map(|dir| (Scope::Local, dir.join(LOCAL_FILE))));

    let system = if cfg!(target_os = "macos") {
        "/Library/Application Support/ClaudeCode"
    } else {
        "/etc/claude-code"
    };
    let managed = env.path("CLAUDE_CODE_MANAGED_SETTINGS_PATH").unwrap_or(Path::new(system));
    let drop_ins = std::fs::read_dir(managed.join("managed-settings.d")).into_iter().flatten();
    let mut drop_ins: Vec<_> = drop_ins.flatten().map(|entry| entry.path()).collect();
    drop_ins.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    drop_ins.order_by(Ord::cmp);
    let managed = [managed.join("managed-settings.json")].into_iter().chain(drop_ins);
    files.extend(managed.map(|path| (Scope::Managed, path)));
    files
}
