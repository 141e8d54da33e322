//! `han internal ahead`: the process that runs what agents' Stops would, while their models think.
//!
//! It starts a run for an agent once its edits have paused. An earlier run may still have commands
//! going whose inputs those edits did not touch, so each run has a thread of its own.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::thread::ScopedJoinHandle;
use std::time::Duration;

use super::Context;
use crate::ahead::{Meter, Pace, Priority, Queue, Shift, Wish};
use crate::checkpoint::{self, Activity, AgentId, Author, Writes};
use crate::config;
use crate::engine::Steering;
use crate::process::{self, Cancel};
use crate::project_dirs::ProjectDirs;
use crate::protocol::Payload;
use crate::session::{self, Call, Purpose, Registered};

const POLL: Duration = Duration::from_millis(20);

struct Run<'scope> {
    who: AgentId,
    /// The wish that it answers.
    since: u64,
    steering: Arc<Steering>,
    cancel: Cancel,
    /// `None` once its work has been counted as lost.
    meter: Option<Meter>,
    thread: ScopedJoinHandle<'scope, ()>,
}

/// What is known of an agent that has a wish.
#[derive(Default)]
struct Turn {
    pace: Pace,
    /// The time of its last wish, and of the last one that came with a change of files.
    wished: u64,
    edited: u64,
    is_served: bool,
}

impl Turn {
    fn hear(&mut self, dirs: &ProjectDirs, who: &AgentId, since: u64) {
        if self.wished == since {
            return;
        }
        if Writes::since(dirs, self.wished).has_any_by(|author| author == Author::of(who)) {
            self.edited = since;
        }
        (self.wished, self.is_served) = (since, false);
    }

    fn is_due(&self) -> bool {
        let age = |time| Duration::from_nanos(checkpoint::now().abs_diff(time));
        self.pace.is_due(age(self.wished), age(self.edited))
    }
}

pub fn run(context: &Context) {
    // A host ends its hooks' process groups, and a terminal signals its session.
    let _ = rustix::process::setsid();
    let dirs = config::locate(&context.cwd, &context.env);
    let Some(shift) = Shift::begin(&dirs) else { return };
    let mut priority = Priority::lowered();
    let mut turns = BTreeMap::<AgentId, Turn>::new();
    std::thread::scope(|scope| {
        let mut runs = Vec::<Run>::new();
        while !process::is_interrupted() {
            let queue = Queue::load(&dirs);
            turns.retain(|who, _| queue.wishes.get(who).is_some_and(|wish| wish.since.is_some()));
            runs.retain_mut(|run| take_stock(run, &mut turns));
            let mut has_pending = false;
            for (who, wish) in &queue.wishes {
                let Some(since) = wish.since else { continue };
                let turn = turns.entry(who.clone()).or_default();
                turn.hear(&dirs, who, since);
                if turn.is_served || !turn.is_due() {
                    has_pending |= !turn.is_served;
                    continue;
                }
                turn.is_served = true;
                let (steering, cancel) = (Arc::<Steering>::default(), Cancel::default());
                steering.update(queue.edits, false, queue.busy_tools());
                let order = (who.clone(), wish.clone(), steering.clone(), cancel.clone());
                let thread = std::thread::Builder::new()
                    .stack_size(16 << 20)
                    .spawn_scoped(scope, move || {
                        check(context, &order.0, &order.1, &order.2, order.3)
                    });
                let Ok(thread) = thread else { continue };
                let meter = Some(Meter::start());
                runs.push(Run { who: who.clone(), since, steering, cancel, meter, thread });
            }
            if runs.is_empty() && !has_pending && shift.try_end(&queue) {
                return;
            }
            steer(&runs, &queue, &mut priority, &dirs);
            std::thread::sleep(POLL);
        }
    });
}

/// Sets its agent's pace by how a run fares, and says whether it is still going.
fn take_stock(run: &mut Run, turns: &mut BTreeMap<AgentId, Turn>) -> bool {
    let has_ended = run.thread.is_finished();
    let Some(turn) = turns.get_mut(&run.who) else { return !has_ended };
    if let Some(meter) = run.meter.take_if(|_| run.steering.has_lost_work()) {
        turn.pace.lose(meter.work());
    } else if has_ended && run.meter.is_some() && !run.steering.is_superseded() {
        turn.pace = Pace::default();
    }
    !has_ended
}

/// Passes on to the runs what the queue says now.
fn steer(runs: &[Run], queue: &Queue, priority: &mut Priority, dirs: &ProjectDirs) {
    let waiters = queue.waiters.iter().filter(|(id, _)| process::is_alive(**id));
    let are_idle: Vec<bool> = waiters.map(|(_, is_idle)| *is_idle).collect();
    priority.set_low(are_idle.is_empty());
    let is_starved = are_idle.contains(&true) && priority.is_starved();
    let has_editors = !runs.is_empty() && Activity::load(dirs).has_editors();
    for run in runs {
        run.steering.update(queue.edits, has_editors, queue.busy_tools());
        let wish = queue.wishes.get(&run.who);
        if wish.is_none_or(|wish| wish.since != Some(run.since)) {
            run.steering.supersede();
        }
        if wish.is_none() || is_starved {
            run.cancel.set();
        }
    }
}

fn check(context: &Context, who: &AgentId, wish: &Wish, steering: &Steering, cancel: Cancel) {
    let payload = Payload::of_stop(
        &who.session,
        who.agent.as_deref(),
        wish.agent_type.as_deref(),
        &context.cwd,
    );
    let registered = |_: &Path| Registered::default();
    let call = Call {
        purpose: Purpose::Ahead,
        steering: Some(steering),
        cancel,
        ..Call::new(&payload, &context.cwd, &context.env, &registered)
    };
    // Whatever goes wrong here goes wrong at Stop too, where someone hears of it.
    let _ = session::answer(&call, &mut |_| {});
}
