//! A parsed text, and the questions that the rest of han asks of it.

use std::collections::BTreeSet;

use super::command::{Command, Failure};
use super::flow::Flow;
use super::parser::MAX_DEPTH;
use super::slots::{self, Template};
use crate::sorted::Gather;

pub struct Script {
    /// Every simple command, in the order in which they are written.
    pub commands: Vec<Command>,
    /// The variables that it reads.
    pub variables: BTreeSet<String>,
    /// The functions that it defines.
    pub functions: BTreeSet<String>,
    pub template: Template,
    is_too_deep: bool,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let (marked, slots) = slots::mark(text);
        let Flow { mut commands, variables, mut shared, .. } = Flow::of(&marked, slots);
        let functions: BTreeSet<_> = shared.functions.into_iter().gather();
        for command in &mut commands {
            command.delegates |= functions.contains(command.program());
            let is_examined = match command.failure {
                Failure::LostInPipe => variables.contains("PIPESTATUS"),
                Failure::LostInBackground => variables.contains("!"),
                _ => false,
            };
            if is_examined {
                command.failure = Failure::Handled;
            }
        }
        if shared.is_too_deep {
            shared.slots.iter_mut().for_each(|slot| slot.layers.clear());
        }
        let template = Template::from_slots(text, shared.slots);
        Self { commands, variables, functions, template, is_too_deep: shared.is_too_deep }
    }

    /// Whether one tool's failure can keep another from running, so that a failed run may not have
    /// reported all there is.
    pub fn may_stop_early(&self) -> bool {
        self.commands
            .iter()
            .any(|command| command.needs_earlier_success && command.may_find_fault())
    }

    /// Whether something that it starts may go on after it has ended.
    pub fn may_leave_a_process(&self) -> bool {
        self.commands.iter().any(|command| {
            let first = command.words.first().map_or("", |word| word.text.as_str());
            command.failure == Failure::LostInBackground || ["nohup", "setsid"].contains(&first)
        })
    }

    /// How a tool could fail while the text as a whole succeeds, and what to do about it.
    pub fn hidden_failure(&self) -> Option<String> {
        let tools = || self.commands.iter().filter(|command| command.is_tool());
        let can_fail =
            tools().any(|tool| matches!(tool.failure, Failure::Counts | Failure::Handled));
        tools().find_map(|tool| {
            let advice = match tool.failure {
                Failure::Counts | Failure::Handled => return None,
                // Beside a tool that counts, this is how one says that a step is optional.
                Failure::Ignored if can_fail => return None,
                Failure::Ignored => "what follows `||` always succeeds; remove that",
                Failure::LostInPipe => {
                    "a pipe has the status of its last command; start with `set -o pipefail;`"
                }
                Failure::LostToLaterCommand => {
                    "only the last command's status counts; join them with `&&`"
                }
                Failure::LostInLoop => "only a loop's last turn counts; add `|| exit` after it",
                Failure::LostInBackground => "nothing waits for its status; use `wait $!`",
            };
            let name = tool.script().map_or(tool.program(), |(file, _)| &file.text);
            Some(format!("passes even if `{name}` fails: {advice}"))
        })
    }

    /// What keeps han from reading all of it, or from giving it every file.
    pub fn limit(&self) -> Option<String> {
        if self.is_too_deep {
            return Some(format!(
                "nests more than {MAX_DEPTH} deep, so han cannot tell which programs it runs"
            ));
        }
        self.template.unquotable().map(|place| {
            format!(
                "has ${{HAN_FILES}} in {place}, so it fails on a name that needs quotes; \
                 give the files as arguments"
            )
        })
    }
}
