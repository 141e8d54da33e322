//! The threads that scan and hash.

use std::sync::{LazyLock, Mutex, Once};

use rayon::prelude::*;

/// The walk recurses, and a thread that waits takes on other walks.
const STACK: usize = 64 << 20;

/// Asking reads several files of the control group, so it is done once.
pub fn cores() -> usize {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Starts the threads. A small scan does without them.
pub fn start_threads() {
    static START: Once = Once::new();
    START.call_once(|| {
        drop(rayon::ThreadPoolBuilder::new().num_threads(cores()).stack_size(STACK).build_global())
    });
}

/// `work` for each number below `count`, in order. A few are not worth another thread.
pub fn map_in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    map_in_tasks(count, 32, work)
}

/// The same for items of which each is worth a thread.
pub fn map_each_in_parallel<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    map_in_tasks(items.len(), 1, |at| work(&items[at]))
}

fn map_in_tasks<T: Send>(count: usize, task: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    // Not generic, so that rayon's machinery is compiled once.
    fn for_each(count: usize, task: usize, work: &(dyn Fn(usize) + Sync)) {
        if count < 2 * task {
            return (0..count).for_each(work);
        }
        start_threads();
        (0..count).into_par_iter().with_min_len(task).for_each(work);
    }
    let results: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
    for_each(count, task, &|at| *results[at].lock().unwrap() = Some(work(at)));
    results.into_iter().filter_map(|result| result.into_inner().unwrap()).collect()
}

/// Does two things at once. Either may wait for a process, or use the threads that scan.
pub fn side_by_side<A: Send, B>(
    one: impl FnOnce() -> A + Send,
    other: impl FnOnce() -> B,
) -> (A, B) {
    fn both(one: Box<dyn FnOnce() + Send + '_>, other: Box<dyn FnOnce() + '_>) {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK).spawn_scoped(scope, one);
            let thread = thread.expect("the system has no thread to spare");
            other();
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        })
    }
    let (mut first, mut second) = (None, None);
    both(Box::new(|| first = Some(one())), Box::new(|| second = Some(other())));
    first.zip(second).expect("both have ended")
}
