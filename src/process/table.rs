//! The system's processes: from `/proc` on Linux, and from `ps` elsewhere.

use std::process::{Command, Stdio};

use bstr::ByteSlice;
use rustix::process::{Pid, getpid, test_kill_process};

use crate::sorted::Sort;

#[derive(Clone, Copy)]
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub group: i32,
    /// In ticks since boot, or 0 where the system does not say.
    pub start: u64,
}

impl Process {
    /// Whether it is known to have started with this `NAME=value`.
    pub fn has(&self, setting: &str) -> bool {
        cfg!(target_os = "linux")
            && std::fs::read(format!("/proc/{}/environ", self.pid))
                .is_ok_and(|all| all.split_str("\0").any(|it| it == setting.as_bytes()))
    }
}

/// Empty if the system will not say.
pub fn read() -> Vec<Process> {
    if cfg!(target_os = "linux") { from_proc() } else { from_ps() }
}

/// A `/proc` from another namespace has other numbers, which would lead to the wrong processes.
pub fn is_of_this_namespace() -> bool {
    let own = std::process::id().to_string();
    !cfg!(target_os = "linux") || std::fs::read_link("/proc/self").is_ok_and(|to| to == own)
}

pub fn is_alive(id: i32) -> bool {
    Pid::from_raw(id).is_some_and(|pid| test_kill_process(pid).is_ok())
}

/// The process groups that this process's children, their children and so on are in.
pub fn groups_of_descendants() -> Vec<Pid> {
    let mut others = if is_of_this_namespace() { read() } else { Vec::new() };
    let (mut parents, mut groups) = (vec![getpid().as_raw_pid()], Vec::new());
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.pid);
            groups.push(child.group);
        }
    }
    groups.order_by(Ord::cmp);
    groups.dedup();
    groups.into_iter().filter_map(Pid::from_raw).collect()
}

fn from_proc() -> Vec<Process> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes = entries.filter_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        parse_stat(pid, &std::fs::read(entry.path().join("stat")).ok()?)
    });
    processes.collect()
}

fn parse_stat(pid: i32, stat: &[u8]) -> Option<Process> {
    // The program's name, in brackets, may hold anything.
    let fields: Vec<_> = stat.rsplit_once_str(")")?.1.to_str().ok()?.split_whitespace().collect();
    let [_, parent, group, ..] = fields[..] else { return None };
    let start = fields.get(19)?.parse().ok()?;
    Some(Process { pid, parent: parent.parse().ok()?, group: group.parse().ok()?, start })
}

fn from_ps() -> Vec<Process> {
    let mut ps = Command::new("/bin/ps");
    ps.args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="]).env_clear().stdin(Stdio::null());
    parse_ps(&ps.output().map(|output| output.stdout).unwrap_or_default().to_str_lossy())
}

fn parse_ps(listing: &str) -> Vec<Process> {
    let processes = listing.lines().filter_map(|line| {
        let mut numbers = line.split_whitespace().map(|field| field.parse().ok());
        let mut next = || numbers.next().flatten();
        Some(Process { pid: next()?, parent: next()?, group: next()?, start: 0 })
    });
    processes.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_sources_are_read_whatever_a_program_is_called() {
        let numbers = |it: &Process| (it.pid, it.parent, it.group, it.start);
        let stat = b"7 (a) R 1 1 \xff) S 5 6 6 0 -1 4 9 0 0 0 0 0 0 0 20 0 1 0 321 8 2";
        assert_eq!(parse_stat(7, stat).as_ref().map(numbers), Some((7, 5, 6, 321)));
        let listed: Vec<_> = parse_ps("    1     0     1\n  7 5 6\n").iter().map(numbers).collect();
        assert_eq!(listed, [(1, 0, 1, 0), (7, 5, 6, 0)]);
    }
}
