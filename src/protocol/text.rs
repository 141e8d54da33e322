//! Output made fit for a model to read: plain, and of a known size.

use crate::sorted::Sort;

pub use crate::diagnostics::lines::plain;

/// Claude Code replaces longer context with a preview. It counts characters, and han counts bytes,
/// which are never fewer.
pub const LIMIT: usize = 9_900;

/// At most `room` bytes of `text`: its start and its end, with a mark between.
pub fn clip(text: &str, room: usize) -> String {
    const MARK: &str = " [… cut …] ";
    if text.len() <= room {
        return text.to_owned();
    }
    let Some(kept) = room.checked_sub(MARK.len()) else {
        return text[..text.floor_char_boundary(room)].to_owned();
    };
    let head = text.floor_char_boundary(kept - kept / 4);
    let tail = text.ceil_char_boundary(text.len() - kept / 4);
    format!("{}{MARK}{}", &text[..head], &text[tail..])
}

/// The most that any one of several texts may have, so that together they fit `room`. What a short
/// one does not need goes to the others.
pub fn fair_share(sizes: impl IntoIterator<Item = usize>, mut room: usize) -> usize {
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.order_by(Ord::cmp);
    for (done, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

/// Paragraphs as one text within [`LIMIT`], each with its fair share.
pub fn join(parts: &[String]) -> String {
    let share = fair_share(parts.iter().map(|part| part.len() + 2), LIMIT).saturating_sub(2);
    let parts: Vec<_> = parts.iter().map(|part| clip(part, share)).collect();
    clip(&parts.join("\n\n"), LIMIT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_links_and_progress_bars_are_removed() {
        let bytes = b"\x1b[1;31merror\x1b(B\x1b[m \x1b]8;;file:///a\x1b\\a.rs\x1b]8;;\x07\r\n10%\r99%\0\xff\n\n";
        assert_eq!(plain(bytes), "error a.rs\n99%\u{fffd}");
    }

    #[test]
    fn clipping_keeps_to_the_room_at_any_boundary() {
        let text = "aé漢🦀".repeat(9);
        for room in 0..100 {
            assert!(clip(&text, room).len() <= room);
        }
    }

    #[test]
    fn a_long_part_does_not_crowd_out_a_short_one() {
        let joined = join(&["x".repeat(50_000), "short".into(), "y".repeat(50_000)]);
        assert!(joined.contains("x\n\nshort\n\ny") && (9_800..=LIMIT).contains(&joined.len()));
    }
}
