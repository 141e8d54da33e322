//! han is a build system for the checks that run when a coding agent stops.
//!
//! This library is the `han` command. It has no other interface.

mod ahead;
mod baseline;
mod blame;
mod cache;
mod checkpoint;
mod cli;
mod config;
mod content;
mod diagnostics;
mod diff;
mod digest;
mod engine;
mod env;
mod fingerprint;
mod glob;
mod graph;
mod history;
mod host;
mod init;
mod observe;
mod old_files;
mod path;
mod process;
mod project_dirs;
mod prose;
mod protocol;
mod report;
mod sandbox;
mod schedule;
mod sealed;
mod session;
mod shard;
mod shell;
mod sorted;
mod stamp;
mod suggest;
mod tool_state;
mod tools;
mod tree;
mod verify;

pub use cli::main;
