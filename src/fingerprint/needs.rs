//! What a command needs of its machine, as far as the table of tools can tell.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::sorted::Sort;
use crate::tools::{self, Calls, Job, Runtime};

/// A program as it was found on the disk.
#[derive(Default)]
pub struct Program {
    pub digest: Digest,
    /// What its `#!` line names.
    pub interpreter: Option<String>,
}

/// Raised when the table changes what a command needs, so that remembered answers are dropped.
pub const NEEDS_VERSION: u64 = 1;

/// What the table of tools adds to the key of a command.
#[derive(Default, Serialize, Deserialize)]
pub struct Needs {
    pub variables: Vec<String>,
    pub files: Vec<String>,
    /// Runtimes on `PATH`.
    pub programs: Vec<String>,
    pub java: bool,
    pub python: Option<Python>,
    /// A package.json could tell more.
    pub wants_scripts: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Python {
    /// The command uses the project's environment as it finds it.
    AsFound,
    /// The launcher makes the environment, and keeps its packages in line with the lockfile.
    Managed,
}

impl Needs {
    pub fn of(calls: &Calls) -> Self {
        let runs_python = |call: &tools::Call| match call.tool {
            Some(tool) => tool.runtime == Some(Runtime::Python),
            None => true,
        };
        // A bare `pytest` is in the key with its interpreter, as any program on PATH is.
        let chooses_python = |call: &tools::Call| {
            let is_manager =
                call.tool.is_some_and(|tool| tool.job == Job::Launcher && tool.packages.is_some());
            call.tool.is_some() && runs_python(call) && (is_manager || call.program.contains('/'))
        };
        let python = if calls.uses(Runtime::ProjectPython) {
            (calls.is_open || calls.iter().any(runs_python)).then_some(Python::Managed)
        } else {
            calls.iter().any(chooses_python).then_some(Python::AsFound)
        };
        let mut needs = Self {
            variables: calls.variables().into_iter().map(Into::into).collect(),
            java: calls.uses(Runtime::Java),
            python,
            wants_scripts: calls.wants_scripts,
            ..Self::default()
        };
        for tool in calls.tools() {
            needs.files.extend(tool.own_files.iter().map(|&name| name.into()));
            if let Some(Runtime::Program(name)) = tool.runtime {
                needs.programs.push(name.into());
            }
        }
        for list in [&mut needs.files, &mut needs.programs] {
            list.order_by(Ord::cmp);
            list.dedup();
        }
        needs
    }
}
