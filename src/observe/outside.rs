//! Paths outside the project. They differ from machine to machine, so no shared key holds them.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use bstr::BString;
use serde::{Deserialize, Serialize};

use crate::digest::Hasher;
use crate::env::Env;
use crate::path::as_path;
use crate::process::trace::{Found, Touch};
use crate::sorted::Gather;
use crate::stamp::Stamp;
use crate::tools::stores;

const VIRTUAL: [&str; 4] = ["/dev", "/proc", "/run", "/sys"];
const SYSTEM: [&str; 15] = [
    "/bin",
    "/etc",
    "/gnu",
    "/home/linuxbrew",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix",
    "/opt",
    "/sbin",
    "/snap",
    "/usr",
    "/var/lib",
    "/var/db",
];
/// What a path outside the project is to a check.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// Part of the system, a toolchain or a store. The tools in the key stand for it.
    Summarised,
    /// A setting or a program of this machine's. The check runs again if it moves.
    Local,
    /// The same, and another machine's pass would say nothing about it.
    Foreign,
}

pub struct Surroundings<'a> {
    root: &'a Path,
    home: Option<PathBuf>,
    temporary: PathBuf,
    summarised: BTreeSet<PathBuf>,
}

impl<'a> Surroundings<'a> {
    /// `programs` are the files that the command ran.
    pub fn new<'p>(root: &'a Path, env: &Env, programs: impl Iterator<Item = &'p Path>) -> Self {
        let real = |path: &Path| path.canonicalize().ok().filter(|_| path.is_absolute());
        let home = env.path("HOME").and_then(real);
        let temporary = env.path("TMPDIR").and_then(real).unwrap_or("/tmp".into());
        let mut dirs: Vec<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
        dirs.extend(home.iter().flat_map(|home| stores::in_home().map(|store| home.join(store))));
        dirs.extend(stores::variables().filter_map(|name| real(env.path(name)?)));
        let search: Vec<_> = std::env::split_paths(env.search_path()).collect();
        let is_bin = |dir: &PathBuf| dir.ends_with("bin") || dir.ends_with("shims");
        let program_dirs = programs.filter_map(Path::parent).map(Path::to_owned).filter(is_bin);
        for dir in search.iter().filter_map(|dir| real(dir)).chain(program_dirs) {
            // A toolchain keeps its libraries beside its `bin`.
            if is_bin(&dir) {
                dirs.extend(dir.parent().map(Path::to_owned));
            }
            dirs.push(dir);
        }
        let holds_home = |dir: &Path| home.as_ref().is_some_and(|home| home.starts_with(dir));
        // A project in /usr/src still has the system around it, but one in ~/go has its neighbours.
        let is_system = |dir: &Path| SYSTEM.iter().any(|system| dir == Path::new(system));
        dirs.retain(|dir| is_system(dir) || !holds_home(dir) && !root.starts_with(dir));
        Self { root, home, temporary, summarised: dirs.into_iter().gather() }
    }

    pub fn class(&self, touch: &Touch) -> Class {
        let path = touch.path();
        let is_above = |dir: &Path| self.root.starts_with(dir);
        let is_crowded =
            is_above(path) || path == self.temporary || Some(path) == self.home.as_deref();
        let is_virtual =
            VIRTUAL.iter().any(|dir| path.starts_with(dir) && !is_above(Path::new(dir)));
        let is_lock = path.parent() == Some(&self.temporary)
            && path.file_name().is_some_and(|name| stores::is_lock(&name.to_string_lossy()));
        match touch.found {
            _ if is_virtual || is_lock => return Class::Summarised,
            Found::Special => return Class::Summarised,
            Found::Directory if is_crowded || !touch.is_listed => return Class::Summarised,
            _ => {}
        }
        // What lies above the root says nothing: the project itself may be in a cache.
        let shared =
            path.components().zip(self.root.components()).take_while(|(a, b)| a == b).count();
        let is_store_name = |name: Component| stores::is_name(&name.as_os_str().to_string_lossy());
        let mut dirs = path.parent().unwrap_or(path).components().skip(shared);
        if dirs.any(is_store_name)
            || touch.found == Found::Directory
                && path.components().next_back().is_some_and(is_store_name)
        {
            return Class::Summarised;
        }
        // Three names, such as /usr/src/app and /usr/src/shared, are a neighbourhood of its own.
        let is_neighbour = shared >= 3 && SYSTEM.iter().any(|dir| is_above(Path::new(dir)));
        if !is_neighbour && path.ancestors().any(|dir| self.summarised.contains(dir)) {
            return if touch.is_run { Class::Local } else { Class::Summarised };
        }
        let in_home = self.home.as_ref().and_then(|home| path.strip_prefix(home).ok());
        let is_dot_file =
            in_home.is_some_and(|below| below.as_os_str().as_encoded_bytes().starts_with(b"."));
        let is_searched_for = path.parent().is_some_and(is_above) && !touch.is_opened;
        if is_dot_file || is_searched_for || matches!(touch.found, Found::Nothing | Found::Link) {
            Class::Local
        } else {
            Class::Foreign
        }
    }
}

/// The outside paths that a node used, each with whether it was listed.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OutsidePaths(pub BTreeSet<(BString, bool)>);

impl OutsidePaths {
    /// Names the list. Many nodes have the same one.
    pub fn id(&self) -> u64 {
        let mut hasher = Hasher::new("outside paths");
        for (path, is_listed) in &self.0 {
            hasher.bytes(path).number(u64::from(*is_listed));
        }
        hasher.quick()
    }

    /// Changes when any of them does.
    pub fn stamps(&self) -> u64 {
        let mut hasher = Hasher::new("outside stamps");
        for (path, is_listed) in &self.0 {
            let stat = rustix::fs::lstat(as_path(path)).ok();
            hasher.number(match (&stat, Found::of(stat.as_ref())) {
                (_, Found::Directory) if !is_listed => 1,
                (Some(stat), _) => Stamp::new(stat).number(),
                (None, _) => 0,
            });
        }
        hasher.quick()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_outside_path_has_its_class() {
        use Class::*;
        let env = Env::from_iter([("PATH", "/usr/bin")]);
        let programs = [Path::new("/srv/go/bin/go")].into_iter();
        let mut around = Surroundings::new(Path::new("/usr/src/app"), &env, programs);
        around.home = Some("/home/a".into());
        for (path, found, class) in [
            ("/usr/lib/libc.so", Found::File, Summarised),
            ("/proc/1/stat", Found::File, Summarised),
            ("/srv/go/src/fmt/print.go", Found::File, Summarised),
            ("/home/a/.cache/go-build/x", Found::File, Summarised),
            ("/tmp/node-compile-cache/x", Found::File, Summarised),
            ("/usr/src/node_modules/a/index.js", Found::File, Summarised),
            ("/tmp/uv-4daabd7f.lock", Found::File, Summarised),
            ("/tmp", Found::Directory, Summarised),
            ("/home/a/.gitconfig", Found::File, Local),
            ("/usr/src/package.json", Found::Nothing, Local),
            ("/usr/src/shared/rules.txt", Found::File, Foreign),
            ("/home/a/data", Found::Directory, Foreign),
            ("/tmp/fixture.txt", Found::File, Foreign),
        ] {
            let touch = Touch {
                path: path.into(),
                found,
                is_opened: true,
                is_listed: true,
                ..Touch::default()
            };
            assert_eq!(around.class(&touch), class, "{path}");
        }
    }
}
