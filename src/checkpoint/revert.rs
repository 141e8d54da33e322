//! Takes one change out of a text that others have changed since.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashSet;

use crate::diff;
use crate::sorted::Sort;

/// Lines of one text, and the lines that stand in their place in another.
struct Hunk<'a> {
    lines: Range<usize>,
    with: &'a [&'a [u8]],
}

impl Hunk<'_> {
    /// The same change in parts, between which the insertions among `others` fit.
    fn split_around(&self, others: &[Hunk]) -> Vec<Self> {
        let first = others.partition_point(|other| other.lines.start <= self.lines.start);
        let inside = others[first..].iter().take_while(|other| other.lines.start < self.lines.end);
        let cuts = inside.filter(|other| other.lines.is_empty()).map(|other| other.lines.start);
        let (mut start, mut with) = (self.lines.start, self.with);
        let part = |end| Self {
            lines: std::mem::replace(&mut start, end)..end,
            with: std::mem::take(&mut with),
        };
        cuts.chain([self.lines.end]).map(part).collect()
    }
}

/// `now` without the change that led from `before` to `after`. `None` if a later change has
/// reworked the same lines: a guess there could leave the change in, and so excuse it.
pub fn revert(before: &[u8], after: &[u8], now: &[u8]) -> Option<Vec<u8>> {
    let [before, after, now] =
        [before, after, now].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let later = hunks(&after, &now);
    let later_words: HashSet<_> =
        later.iter().flat_map(|hunk| hunk.with).flat_map(|line| words(line)).collect();
    let lives_on = |line: &&[u8]| {
        let kept = words(line).filter(|word| later_words.contains(word)).count();
        kept > 0 && 2 * kept >= words(line).count()
    };
    // Lines that were replaced by others with little in common are gone, and need no taking out.
    let is_overwritten = |own: &Hunk| {
        let at = later.partition_point(|hunk| hunk.lines.end < own.lines.end);
        !own.lines.is_empty()
            && later.get(at).is_some_and(|hunk| hunk.lines.start <= own.lines.start)
            && !after[own.lines.clone()].iter().any(lives_on)
    };
    let mut own = hunks(&after, &before);
    own.retain(|own| !is_overwritten(own));
    // Lines that another put between the change's own stay. Lines that the change removed come back,
    // unless their neighbours were rewritten: in the wrong place they might have no effect.
    let mut all: Vec<_> = own.iter().flat_map(|hunk| hunk.split_around(&later)).collect();
    // Some of the change's lines may have been removed already, and not just moved.
    let is_removed_twice = |&line: &usize| {
        let at = own.partition_point(|hunk| hunk.lines.end <= line);
        own.get(at).is_some_and(|hunk| hunk.lines.contains(&line)) && !lives_on(&after[line])
    };
    for hunk in later {
        if hunk.with.is_empty() {
            let removed = hunk.lines.filter(|line| !is_removed_twice(line));
            all.extend(removed.map(|line| Hunk { lines: line..line + 1, with: &[] }));
        } else {
            all.push(hunk);
        }
    }
    all.order_by_key(|hunk| (hunk.lines.start, hunk.lines.end));
    let (mut lines, mut copied) = (Vec::new(), 0);
    for hunk in all {
        lines.extend_from_slice(after.get(copied..hunk.lines.start)?);
        lines.extend_from_slice(hunk.with);
        copied = hunk.lines.end;
    }
    lines.extend_from_slice(&after[copied..]);
    Some(lines.concat())
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}

fn hunks<'a>(old: &[&'a [u8]], new: &'a [&'a [u8]]) -> Vec<Hunk<'a>> {
    let changes = diff::changes(old, new).into_iter();
    changes.map(|change| Hunk { lines: change.old, with: &new[change.new] }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_comes_out_unless_another_touched_its_lines() {
        let text = |words: &str| {
            words.split_whitespace().flat_map(|word| [word, "\n"]).collect::<String>()
        };
        for (before, after, now, expected) in [
            ("a b c", "a X c", "a X c", Some("a b c")),
            ("a b c", "a X c", "a X Y", Some("a b Y")),
            ("a", "X", "X Y", Some("a Y")),
            ("a b c", "a c", "Y a c", Some("Y a b c")),
            ("", "X", "X Y", Some("Y")),
            ("a b c", "a X c", "a Y c", Some("a Y c")),
            ("a b", "a X Z b", "a X Y Z b", Some("a Y b")),
            ("a b c", "a X Z c", "a X Y Z c", Some("a b Y c")),
            ("a b c d e", "a b d e", "a e", Some("a c e")),
            ("a b", "a X Z b", "a Z b", Some("a b")),
            ("a b c", "a X Z b c", "a X c", Some("a c")),
            ("a b", "a X Z b", "a Z b X", None),
            ("a b c d e", "a b d e", "a Y e", None),
            ("a b c", "a X c", "a X-Y c", None),
            ("a b c d", "a X c d", "a c d X", None),
        ] {
            let reverted =
                revert(text(before).as_bytes(), text(after).as_bytes(), text(now).as_bytes());
            assert_eq!(
                reverted,
                expected.map(|words| text(words).into_bytes()),
                "{after} to {now}"
            );
        }
    }
}
