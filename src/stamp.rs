//! A file's size, times, inode and mode, folded into one number that says "look again".

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use rustix::fs::Stat;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, Pod, Zeroable,
)]
#[repr(transparent)]
pub struct Stamp([u8; 8]);

impl Stamp {
    /// The stamp of a file that is not there.
    pub const ABSENT: Self = Self([0; 8]);

    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
    pub fn new(stat: &Stat) -> Self {
        Self::of_fields([
            stat.st_size as u64,
            stat.st_mtime as u64,
            stat.st_mtime_nsec as u64,
            stat.st_ctime as u64,
            stat.st_ctime_nsec as u64,
            stat.st_ino as u64,
            stat.st_mode as u64,
        ])
    }

    /// Size, modification time and its nanoseconds, change time and its nanoseconds, inode, mode.
    pub fn of_fields(fields: [u64; 7]) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(&fields)).to_le_bytes())
    }

    /// The stamp of what `path` leads to.
    pub fn of(path: &Path) -> Self {
        rustix::fs::stat(path).map_or(Self::ABSENT, |stat| Self::new(&stat))
    }

    pub fn number(self) -> u64 {
        u64::from_le_bytes(self.0)
    }
}
