//! How long an agent's edits must pause before its checks start.
//!
//! An agent that edits more often than its checks can finish would keep the machine busy with work
//! that is thrown away. So the pause grows by what was thrown away, until it outlasts the gaps.

use std::time::Duration;

/// Edits that follow each other more closely than this are one burst.
const QUIET: Duration = Duration::from_millis(500);
/// The most that a pause can add to the wait at Stop.
const LONGEST: Duration = Duration::from_secs(4);

/// One agent's, from its first edit until its checks get to their end or its Stop begins.
#[derive(Default)]
pub struct Pace {
    lost: Duration,
}

impl Pace {
    /// An edit has ended commands after this much work.
    pub fn lose(&mut self, work: Duration) {
        self.lost += work;
    }

    /// A shell call that changes no file is no edit, and puts the checks off only briefly.
    pub fn is_due(&self, since_call: Duration, since_edit: Duration) -> bool {
        since_call >= QUIET && since_edit >= self.lost.min(LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The work that is lost in a turn, and the pause after its last edit, in tenths of a second.
    fn play(gap: u64, edits: usize) -> (u64, u64) {
        let time = |tenths| Duration::from_millis(100 * tenths);
        let pause = |pace: &Pace| (0..).find(|&at| pace.is_due(time(at), time(at))).unwrap();
        let (mut pace, mut lost) = (Pace::default(), 0);
        for _ in 1..edits {
            let work = gap.saturating_sub(pause(&pace));
            pace.lose(time(work));
            lost += work;
        }
        (lost, pause(&pace))
    }

    #[test]
    fn a_turn_loses_one_gap_of_work_however_many_edits_it_has() {
        assert_eq!(play(30, 1), (0, 5));
        assert_eq!(play(30, 3), (30, 30));
        assert_eq!(play(30, 50), (30, 30));
        assert_eq!(play(3, 50), (0, 5));
    }

    #[test]
    fn the_pause_has_a_limit_and_counts_from_the_last_edit() {
        assert_eq!(play(600, 5).1, 40);
        let pace = Pace { lost: Duration::from_secs(3) };
        assert!(pace.is_due(QUIET, Duration::from_secs(3)));
        assert!(!pace.is_due(QUIET / 2, Duration::from_secs(9)));
    }
}
