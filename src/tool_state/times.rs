//! make, cargo and their like take a source that is older than their last build for unchanged. One
//! that arrives with an old time (`mv` of a backup, `cp -p`, tar) is given the present time first.

use std::os::unix::fs::MetadataExt;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};

use super::context::NodeContext;
use crate::digest::Hasher;
use crate::path::RepoPath;
use crate::sealed::Format;
use crate::sorted::Sort;
use crate::tree::Kind;

const FORMAT: Format = Format("han times 1");

/// An editor that saves by renaming leaves this much at most between a file's two times.
const SAVING: Duration = Duration::from_secs(1);

pub struct Times {
    /// One number for each input, of its path and its identity on the disk. Sorted.
    seen: Vec<u64>,
    pub has_touched: bool,
    started: SystemTime,
}

impl Times {
    pub fn refresh(context: &NodeContext) -> Result<Self, String> {
        // Two nodes that both touched a file would each see it move under them.
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let record = context.state_file("times", context.node);
        let known: Vec<u64> = FORMAT.load(&record).unwrap_or_default();
        // The record bears the time by which the tool goes for its last build.
        let last_build = record.metadata().and_then(|meta| meta.modified()).ok();
        let mut files = Vec::new();
        for matcher in &context.inputs {
            context.tree.walk(matcher, &mut |path, entry| {
                if matches!(entry.kind(), Kind::File | Kind::Executable) {
                    files.push(RepoPath::normalised(path));
                }
            });
        }

        let mut times = Self { seen: Vec::new(), has_touched: false, started: SystemTime::now() };
        for file in files {
            let path = file.on(context.disk.root());
            let Ok(mut meta) = path.symlink_metadata() else { continue };
            let modified = meta.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            let arrived = SystemTime::UNIX_EPOCH
                + Duration::new(meta.ctime().max(0) as u64, meta.ctime_nsec() as u32);
            // Someone may also have built by hand between its two times, unknown to han.
            let may_look_built =
                last_build.is_some_and(|built| modified < built) || modified + SAVING < arrived;
            if may_look_built && known.binary_search(&identity(&file, &meta)).is_err() {
                if !context.may_touch {
                    return Err(format!("{file} may be older than its last build"));
                }
                let now =
                    Timestamps { last_access: at(UTIME_OMIT), last_modification: at(UTIME_NOW) };
                rustix::fs::utimensat(CWD, &path, &now, AtFlags::SYMLINK_NOFOLLOW).map_err(|cause| {
                    format!("{file} may be older than its last build, and cannot be touched: {cause}")
                })?;
                times.has_touched = true;
                meta = path.symlink_metadata().unwrap_or(meta);
            }
            times.seen.push(identity(&file, &meta));
        }
        times.seen.order_by(Ord::cmp);
        Ok(times)
    }

    /// Without the record, the next run may touch a file needlessly, and nothing worse.
    pub fn note(self, context: &NodeContext, dates_from_end: bool) {
        let record = context.state_file("times", context.node);
        if FORMAT.save(&record, &self.seen).is_ok() && !dates_from_end {
            let _ = std::fs::File::open(record).and_then(|file| file.set_modified(self.started));
        }
    }
}

fn at(special: i64) -> Timespec {
    Timespec { tv_sec: 0, tv_nsec: special as _ }
}

fn identity(file: &RepoPath, meta: &std::fs::Metadata) -> u64 {
    let mut hasher = Hasher::new("arrival");
    hasher.bytes(file.bytes()).number(meta.ino());
    hasher.number(meta.ctime() as u64).number(meta.ctime_nsec() as u64).quick()
}
