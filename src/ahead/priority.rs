//! Keeps the commands that run ahead out of the user's way, until someone waits for them.

use std::time::{Duration, Instant};

use rustix::process::{getpriority_process, setpriority_pgrp};

use crate::process;

const LOWER_BY: i32 = 10;
/// How long the processors are watched before commands are taken to be starved.
const WINDOW: Duration = Duration::from_millis(300);

/// The priority of this process, which must lead its session, and of all that it has started.
pub struct Priority {
    usual: i32,
    is_low: bool,
    /// The system would not give the priority back. Most let only their administrator do that.
    is_stuck: bool,
    last_look: Option<(Instant, Ticks)>,
}

impl Priority {
    pub fn lowered() -> Self {
        let usual = getpriority_process(None).unwrap_or(0);
        let mut priority = Self { usual, is_low: false, is_stuck: false, last_look: None };
        priority.set_low(true);
        priority
    }

    pub fn set_low(&mut self, is_low: bool) {
        if std::mem::replace(&mut self.is_low, is_low) == is_low {
            return;
        }
        let step = if is_low { LOWER_BY } else { 0 };
        // Linux may share the processors between sessions first, and any user can undo this.
        let _ = std::fs::write("/proc/self/autogroup", step.to_string());
        let nice = (self.usual + step).min(19);
        self.is_stuck = !is_low && setpriority_pgrp(None, nice).is_err();
        if is_low {
            let _ = setpriority_pgrp(None, nice);
        }
        for group in process::groups_of_descendants() {
            let _ = setpriority_pgrp(Some(group), nice);
        }
    }

    /// Whether commands that are waited for get less of a busy machine than its other programs do.
    /// Starting them afresh is then quicker. It needs two calls, some time apart.
    pub fn is_starved(&mut self) -> bool {
        let Some(now) = self.is_stuck.then(Ticks::read).flatten() else { return false };
        match self.last_look {
            Some((time, _)) if time.elapsed() < WINDOW => false,
            Some((time, before)) if time.elapsed() < 2 * WINDOW => {
                self.last_look = None;
                now.shows_starvation_since(before)
            }
            _ => {
                self.last_look = Some((Instant::now(), now));
                false
            }
        }
    }
}

/// Measures the work that is done at low priority.
pub struct Meter {
    start: Instant,
    ticks: Option<Ticks>,
}

impl Meter {
    pub fn start() -> Self {
        Self { start: Instant::now(), ticks: Ticks::read() }
    }

    /// The time since the start, or the processor time if that is less. A command that only waits
    /// costs nothing.
    pub fn work(&self) -> Duration {
        let ticks =
            self.ticks.zip(Ticks::read()).map(|(then, now)| now.low.saturating_sub(then.low));
        let used = ticks.map_or(Duration::MAX, |ticks| Duration::from_millis(10 * ticks));
        used.min(self.start.elapsed())
    }
}

/// How the processors have spent their time, in hundredths of a second.
#[derive(Clone, Copy)]
struct Ticks {
    usual: u64,
    low: u64,
    idle: u64,
}

impl Ticks {
    /// `None` where the system does not say.
    fn read() -> Option<Self> {
        Self::parse(&std::fs::read_to_string("/proc/stat").ok()?)
    }

    fn parse(stat: &str) -> Option<Self> {
        let mut fields = stat.split_whitespace().skip(1).map(|field| field.parse().ok());
        let mut next = || fields.next().flatten();
        let (usual, low, _system, idle) = (next()?, next()?, next()?, next()?);
        Some(Self { usual, low, idle })
    }

    fn shows_starvation_since(self, before: Self) -> bool {
        let usual = self.usual.saturating_sub(before.usual);
        let spare = (self.low + self.idle).saturating_sub(before.low + before.idle);
        spare * 4 < usual
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_machine_that_others_fill_starves_a_command() {
        let before = Ticks::parse("cpu  100 100 100 100 0\ncpu0 1 1 1 1").unwrap();
        for (now, is_starved) in [
            ("cpu  156 104 100 100 0", true),
            ("cpu  130 130 100 100 0", false),
            ("cpu  130 100 100 130 0", false),
            ("cpu  100 100 100 100 0", false),
        ] {
            let found = Ticks::parse(now).unwrap().shows_starvation_since(before);
            assert_eq!(found, is_starved, "{now}");
        }
    }
}
