//! What han knows of particular tools: one table, and the questions that it answers.
//!
//! Nothing here starts a process or writes a file.

pub mod build_dirs;
mod calls;
pub mod daemons;
mod entry;
mod files;
mod installed;
#[cfg(test)]
mod manual;
mod missing;
pub mod python;
pub mod read;
pub mod stores;
mod table;
#[cfg(test)]
mod tests;
mod uv;
mod workers;

pub use self::calls::{Call, Calls, is_rewriting_flag};
pub use self::entry::{
    Chooser, Job, Packages, Recipe, Runtime, Setting, SharedDir, Stale, StandIns, Tool, Unfit,
};
pub use self::files::{is_cache, is_well_known, matches_name, nested_files, receipts};
pub use self::installed::{holds_no_sources, holds_packages, leads, strays};
pub use self::missing::not_installed;
pub use self::python::ENVIRONMENTS;
pub use self::table::{all, named};
