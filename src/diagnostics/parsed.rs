//! All that one run of a command reported.

use std::collections::BTreeSet;

use super::diagnostic::Diagnostic;
use super::output::{Output, Total};
use super::{formats, lines, mask, streams};
use crate::sorted::{Gather, Sort};

#[derive(Clone, Debug, Default)]
pub struct Parsed {
    /// In the order of the output.
    pub diagnostics: Vec<Diagnostic>,
    /// The tool says that it left part of its work undone.
    pub stopped_early: bool,
    /// Those that passed or failed, if a test runner counted them.
    pub tests_run: Option<u64>,
    pub(super) totals: Vec<Total>,
}

impl Parsed {
    /// `report` is the JUnit or SARIF file that the command wrote. One that cannot be read, or that
    /// holds no failure, does not explain why the command failed, so the output is used instead.
    pub fn of(output: &[u8], report: Option<&[u8]>) -> Self {
        let text = lines::plain(output);
        let stopped_early = text.contains("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL");
        let mut parsed = Self { stopped_early, ..Self::default() };
        for stream in streams::split(&text) {
            let mut output = Output { lines: stream.lines, ..Output::default() };
            formats::read_output(&mut output);
            for (_, diagnostic) in &mut output.found {
                stream.task.claim(diagnostic);
            }
            parsed.add(output);
        }
        let report = report.and_then(formats::read_report);
        if let Some(report) = report.filter(|report| !report.found.is_empty()) {
            parsed = Self { stopped_early: parsed.stopped_early, ..Self::default() };
            parsed.add(report);
        }
        parsed
    }

    fn add(&mut self, mut output: Output) {
        output.found.order_by_key(|(at, _)| *at);
        self.diagnostics.extend(output.found.into_iter().map(|(_, diagnostic)| diagnostic));
        self.totals.append(&mut output.totals);
        self.stopped_early |= output.stopped_early;
        if let Some(count) = output.tests_run {
            self.tests_run = Some(self.tests_run.unwrap_or(0).saturating_add(count));
        }
    }

    /// The files of the diagnostics, and the words in their messages that may be names of files.
    pub fn files(&self) -> BTreeSet<&str> {
        self.diagnostics.iter().flat_map(Diagnostic::files).gather()
    }
}

impl Diagnostic {
    /// Every name in it that may be a file's.
    pub fn files(&self) -> BTreeSet<&str> {
        let mut files: BTreeSet<_> = self.file.as_deref().into_iter().gather();
        files.extend(mask::file_names(&self.name).map(|name| name.as_str()));
        files.extend(mask::file_names(&self.message).map(|name| name.as_str()));
        files
    }
}
