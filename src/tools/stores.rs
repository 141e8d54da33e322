//! Where toolchains, package stores and caches lie outside a project.

use std::path::Path;

use super::build_dirs;
use super::installed::holds_packages;

const IN_HOME: [&str; 22] = [
    ".asdf",
    ".bun",
    ".cargo/git",
    ".cargo/registry",
    ".config/go/telemetry",
    ".deno",
    ".dotnet",
    ".gem",
    ".gradle",
    ".local/lib",
    ".local/share",
    ".local/state",
    ".m2",
    ".npm",
    ".nuget",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".volta",
    ".yarn",
    "go",
];
const VARIABLES: [&str; 12] = [
    "CARGO_HOME",
    "CONDA_PREFIX",
    "GOCACHE",
    "GOMODCACHE",
    "GOPATH",
    "GOROOT",
    "JAVA_HOME",
    "RUSTUP_HOME",
    "UV_CACHE_DIR",
    "VIRTUAL_ENV",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
];

/// Those in the home directory, below it.
pub fn in_home() -> impl Iterator<Item = &'static Path> {
    IN_HOME.into_iter().map(Path::new)
}

/// The variables that move one, or a tool's builds.
pub fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.into_iter().chain(build_dirs::variables())
}

/// Whether a directory of this name is one, wherever it lies.
pub fn is_name(name: &str) -> bool {
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic());
    holds_packages(name.as_bytes())
        || name == "site-packages"
        || words.any(|word| word.eq_ignore_ascii_case("cache") || word == "pycache")
}

/// Whether a file of this name in the temporary directory is a tool's lock. One for each project
/// would keep all its passes from being shared.
pub fn is_lock(name: &str) -> bool {
    let mut patterns = super::all().flat_map(|tool| tool.locks).filter_map(|it| it.split_once('*'));
    patterns.any(|(start, end)| name.starts_with(start) && name.ends_with(end))
}
