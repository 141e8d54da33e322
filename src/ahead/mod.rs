//! How events talk to the process that checks an agent's edits ahead of its Stop.
//!
//! They share one small file, the [`Queue`]. Nothing depends on that process: if it is never
//! started, or dies, Stop finds no results and does the work.

mod pace;
mod priority;
mod queue;
mod waiter;

pub use self::pace::Pace;
pub use self::priority::{Meter, Priority};
pub use self::queue::{Queue, Shift, Wish, is_at_work};
pub use self::waiter::Waiter;
