//! The files that HEAD cannot give back.
//!
//! `git status` would tell, by a look at every file. han has just had that look, so it compares
//! its own stamps with those in git's index. A wrong answer costs no soundness: whatever is read
//! back from a commit is checked against its digest.

use std::path::Path;

use bstr::ByteSlice;
use foldhash::{HashSet, HashSetExt};

use super::commit::Commit;
use crate::path::{RepoPath, as_path};
use crate::stamp::Stamp;
use crate::tree::{Tree, side_by_side};

/// With more files in doubt than this, git's index is out of date, as it is in a copy of a
/// repository, and git has to compare their content.
const MAX_IN_DOUBT: usize = 500;
/// The index keeps only one bit of a file's mode, so the usual ones are tried.
const MODES: [u64; 6] = [0o100644, 0o100664, 0o100755, 0o100775, 0o120777, 0o120755];

/// The files of `tree` that differ from `head`, or may. `None` if git cannot tell.
pub fn uncommitted(head: &Commit, root: &Path, tree: &Tree) -> Option<Vec<RepoPath>> {
    let staged = ["diff-index", "--cached", "--name-only", "-z", &head.id, "--"];
    let listing = ["ls-files", "-z", "--debug", "--recurse-submodules"];
    let (staged, listing) = side_by_side(|| head.git.output(&staged), || head.git.output(&listing));
    let (staged, listing) = (staged.ok()?, listing.ok()?);
    let staged: HashSet<_> = staged.split_str("\0").collect();
    // A stamp has the file's inode, so it needs no name beside it.
    let mut committed = HashSet::with_capacity(tree.file_count() * MODES.len());
    for (_, stat) in index_entries(&listing).filter(|(name, _)| !staged.contains(name)) {
        let [ctime, ctime_nsec, mtime, mtime_nsec, _, inode, _, _, size, _] = stat;
        let fields = |mode| [size, mtime, mtime_nsec, ctime, ctime_nsec, inode, mode];
        committed.extend(MODES.map(|mode| Stamp::of_fields(fields(mode))));
    }
    let mut in_doubt = Vec::new();
    tree.each_file(&mut |file, stamp| {
        if !committed.contains(&stamp) {
            in_doubt.push(RepoPath::normalised(file));
        }
    });
    if in_doubt.len() > MAX_IN_DOUBT {
        let differing = head.differences().ok()?.files;
        in_doubt.retain(|file| differing.contains_key(&root.join(as_path(file.bytes()))));
    }
    Some(in_doubt)
}

/// Each entry is a name, a NUL, and five lines: its two times, `dev` and `ino`, `uid` and `gid`,
/// `size` and `flags`. No label has a digit, and the flags, which are in hex, mean nothing here.
fn index_entries(mut listing: &[u8]) -> impl Iterator<Item = (&[u8], [u64; 10])> {
    std::iter::from_fn(move || {
        let (name, rest) = listing.split_once_str("\0")?;
        let (mut numbers, mut at, mut lines) = ([0u64; 10], 0, 0);
        for (place, &byte) in rest.iter().enumerate() {
            if byte.is_ascii_digit() {
                let number = numbers.get_mut(at)?;
                *number = number.wrapping_mul(10).wrapping_add(u64::from(byte - b'0'));
            } else if byte == b'\n' && lines == 4 {
                listing = &rest[place + 1..];
                return Some((name, numbers));
            } else if at < 9 && place > 0 && rest[place - 1].is_ascii_digit() {
                at += 1;
            }
            lines += usize::from(byte == b'\n');
        }
        None
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_entry_gives_its_name_and_numbers_whatever_the_name_and_flags_hold() {
        let entry = |name: &str, size: u32, flags: &str| {
            format!(
                "{name}\0  ctime: 1:2\n  mtime: 3:4\n  dev: 5\tino: 6\n  uid: 7\tgid: 8\n  \
                 size: {size}\tflags: {flags}\n"
            )
        };
        let listing = entry("a 9\nb", 90, "0") + &entry("c", 0, "2000c400") + "torn\0  ctime: 1";
        let found: Vec<_> = index_entries(listing.as_bytes())
            .map(|(name, stat)| (name, stat[..9].to_vec()))
            .collect();
        let numbers = |size| vec![1, 2, 3, 4, 5, 6, 7, 8, size];
        assert_eq!(found, [(&b"a 9\nb"[..], numbers(90)), (b"c", numbers(0))]);
    }
}
