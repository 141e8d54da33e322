//! Whose a change is, and what a file would hold without one agent's changes.

use std::ops::Range;
use std::path::Path;

use super::authors::{AgentId, Author};
use super::revert::revert;
use super::writes::Write;
use crate::content::Content;
use crate::digest::Digest;
use crate::old_files::Archive;

/// With more changes of one file than this, those of others are taken several at a time.
const MAX_MERGES: usize = 64;

/// One agent's view of who did what.
#[derive(Clone)]
pub struct Authorship {
    me: Author,
    is_subagent: bool,
    /// The subagents that are still at work. The main agent answers only for those that are done.
    running: Vec<Author>,
    /// When the agent cannot have made a change that no event tells of.
    pub idle: Vec<Range<u64>>,
}

/// What a file would hold without the agent's changes.
#[derive(Debug, PartialEq)]
pub enum Undone {
    /// The agent has not changed it.
    Untouched,
    /// What it held at some earlier time. `None` if it did not exist.
    Earlier(Option<Content>),
    /// What it never held: the work of others alone.
    Merged(Content, Vec<u8>),
}

/// One change of a file's content.
struct Step {
    from: Option<Content>,
    to: Option<Content>,
    /// Several, where calls overlap or two wrote the same.
    authors: Vec<Author>,
    time: u64,
}

/// The same, as one agent sees it.
struct Turn {
    from: Option<Content>,
    to: Option<Content>,
    is_own: bool,
}

/// A state of a file, with and without an agent's changes.
struct Twin {
    with: Option<Content>,
    without: Option<Content>,
    /// The bytes of `without`, if no archive has them.
    merged: Option<Vec<u8>>,
}

impl Twin {
    /// Takes in another's change. False if it cannot be told from the agent's.
    fn follow(&mut self, to: Option<Content>, read: &dyn Fn(Content) -> Option<Vec<u8>>) -> bool {
        // Once another has removed the file, or made anew the one that the agent removed, nothing
        // of the agent's is left.
        let Some((old, new)) = self.with.zip(to).filter(|_| !is_same(self.without, self.with))
        else {
            *self = Self { with: to, without: to, merged: None };
            return true;
        };
        if is_same(self.with, to) {
            return true;
        }
        let before = self.merged.clone().or_else(|| self.without.map_or(Some(Vec::new()), read));
        let Some(bytes) = before.and_then(|before| revert(&before, &read(old)?, &read(new)?))
        else {
            return false;
        };
        let kind = self.without.filter(|it| it.kind != old.kind).unwrap_or(new).kind;
        let without = Some(Content { kind, digest: Digest::of(&bytes) });
        *self = Self { with: to, without, merged: Some(bytes) };
        true
    }
}

impl Authorship {
    pub fn new(who: &AgentId, running_subagents: &[String]) -> Self {
        let author = |id: &String| Author::of(&AgentId { agent: Some(id.clone()), ..who.clone() });
        Self {
            me: Author::of(who),
            is_subagent: who.agent.is_some(),
            running: running_subagents.iter().map(author).collect(),
            idle: Vec::new(),
        }
    }

    /// Whether the agent answers for what this other agent writes.
    pub fn answers_for(&self, author: Author) -> bool {
        match self.is_subagent {
            true => author == self.me,
            false => author.shares_session_with(self.me) && !self.running.contains(&author),
        }
    }

    /// Whether the agent had a part in taking a file from `then` to `now`.
    pub fn has_part_in(
        &self,
        then: Option<Content>,
        writes: &[Write],
        now: Option<Content>,
    ) -> bool {
        self.turns(then, writes, now).iter().any(|turn| turn.is_own)
    }

    /// Follows `file` through its changes, and beside it the file without the agent's.
    pub fn undo(
        &self,
        file: &Path,
        (then, now): (Option<Content>, Option<Content>),
        writes: &[Write],
        archive: &dyn Archive,
    ) -> Undone {
        let turns = self.turns(then, writes, now);
        let Some(first) = turns.iter().position(|turn| turn.is_own) else {
            return Undone::Untouched;
        };
        let read = |content: Content| archive.read(file, content);
        let start = turns[first].from;
        let mut twin = Twin { with: start, without: start, merged: None };
        for run in turns[first..].chunk_by(|a, b| a.is_own == b.is_own) {
            let last = &run[run.len() - 1];
            if last.is_own {
                twin.with = last.to;
            } else if !twin.follow(last.to, &read) {
                // The changes of others are taken together first, so that lines which go and come
                // back stay the agent's. But together they can look like a rework of its lines.
                // A file that is empty or missing on the way was only being written.
                let is_whole = |to: &Content| to.digest != Digest::of([]);
                let states = run.iter().filter_map(|turn| turn.to.filter(is_whole));
                for to in states.step_by(run.len().div_ceil(MAX_MERGES)) {
                    twin.follow(Some(to), &read);
                }
                // Where a change cannot be told from the agent's, the agent answers for it too.
                twin.follow(last.to, &read);
            }
        }
        match (twin.without, twin.merged) {
            (without, _) if is_same(without, now) => Undone::Untouched,
            (Some(content), Some(bytes)) => Undone::Merged(content, bytes),
            (without, _) => Undone::Earlier(without),
        }
    }

    /// The changes since git last replaced the file, and with it whatever the agent did before. Those
    /// of the agent's that follow one another are joined.
    fn turns(&self, then: Option<Content>, writes: &[Write], now: Option<Content>) -> Vec<Turn> {
        let mut turns = Vec::<Turn>::new();
        for Step { from, to, authors, time } in steps(then, writes, now) {
            if authors.contains(&Author::GIT) {
                turns.clear();
                continue;
            }
            let last = turns.last_mut().filter(|last| last.is_own);
            let is_own = authors.contains(&Author::WRITER) && last.is_some()
                || authors.iter().any(|&author| self.is_own(author, time));
            match last {
                Some(last) if is_own => last.to = to,
                _ => turns.push(Turn { from, to, is_own }),
            }
        }
        turns.retain(|turn| !is_same(turn.from, turn.to));
        turns
    }

    fn is_own(&self, author: Author, time: u64) -> bool {
        match author {
            Author::UNCLAIMED => !self.idle.iter().any(|idle| idle.contains(&time)),
            _ => self.answers_for(author),
        }
    }
}

/// Every change from `then` to `now`. Where the log has a gap, the author is unknown.
fn steps(then: Option<Content>, writes: &[Write], now: Option<Content>) -> Vec<Step> {
    let unclaimed = |from, to, time| Step { from, to, authors: vec![Author::UNCLAIMED], time };
    let mut steps = Vec::<Step>::new();
    let mut content = then;
    for write in writes {
        let found =
            write.from.zip(content.or(write.to)).map(|(digest, like)| Content { digest, ..like });
        if is_same(write.to, content) {
            // Another's event saw the file before its author could tell of it. An edit that
            // changed nothing claims nothing.
            let is_claim = |last: &&mut Step| match write.author {
                Author::WRITER => last.time == write.time || last.authors == [Author::UNCLAIMED],
                _ => found.is_none() || !is_same(found, write.to),
            };
            if let Some(last) = steps.last_mut().filter(is_claim) {
                // A tool that found what the step began with has made all of it.
                let is_whole = found.is_some() && is_same(found, last.from);
                last.authors.retain(|&author| author != Author::UNCLAIMED && !is_whole);
                last.authors.push(write.author);
            }
            continue;
        }
        if found.is_some() && !is_same(found, content) {
            steps.push(unclaimed(content, found, write.time));
            content = found;
        }
        steps.push(Step {
            from: content,
            to: write.to,
            authors: vec![write.author],
            time: write.time,
        });
        content = write.to;
    }
    if !is_same(content, now) {
        // No event has seen it yet, so it may be the work of a call that is still running.
        steps.push(unclaimed(content, now, u64::MAX));
    }
    steps
}

/// The first release logged only the start of each digest.
fn is_same(one: Option<Content>, other: Option<Content>) -> bool {
    let short = |content: Content| (content.kind, content.digest.number());
    one.map(short) == other.map(short)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::Kind;
    use crate::path::path;

    /// A text has one line for each of its letters.
    fn bytes(text: &str) -> Vec<u8> {
        text.bytes().flat_map(|letter| [letter, b'\n']).collect()
    }

    fn content(text: &str) -> Option<Content> {
        (text != "-").then(|| Content { kind: Kind::File, digest: Digest::of(bytes(text)) })
    }

    struct Texts(Vec<&'static str>);

    impl Archive for Texts {
        fn read(&self, _: &Path, wanted: Content) -> Option<Vec<u8>> {
            self.0.iter().find(|text| content(text) == Some(wanted)).map(|text| bytes(text))
        }
    }

    #[test]
    fn only_the_agents_own_changes_come_out() {
        let who = |session: &str, agent: Option<&str>| AgentId {
            session: session.into(),
            agent: agent.map(Into::into),
        };
        let mut authorship = Authorship::new(&who("me", None), &["busy".into()]);
        authorship.idle.push(10..20);
        // What the file held, each write as `author:content`, what it holds, and the baseline.
        for (then, log, now, expected) in [
            ("a", "me:b", "b", "a"),
            ("a", "", "b", "a"),
            ("a", "other:b", "b", "b"),
            ("a", "done:b", "b", "a"),
            ("a", "busy:b", "b", "b"),
            ("a", "unclaimed:b", "b", "a"),
            ("a", "user:b", "b", "b"),
            ("a", "user:b me:a", "a", "b"),
            ("a", "unclaimed:b other:b", "b", "b"),
            ("a", "other:b me:b", "b", "a"),
            ("ab", "me:Xb other:XY", "XY", "aY"),
            ("ab", "other:aY me:XY", "XY", "aY"),
            ("a", "me:X other:Y", "Y", "Y"),
            ("a", "me:X other:-", "-", "-"),
            ("a", "me:X me:a other:Y", "Y", "Y"),
            ("a", "me:aX user:a other:Xa", "Xa", "a"),
            ("a", "me:aX user:a other:aX", "aX", "a"),
            ("a", "me:Xa other: other:XYa other:Xa", "Xa", "a"),
            ("a", "me:Xa other:- other:XYa", "XYa", "Ya"),
            ("a", "me:Xa other: other:aX", "aX", "a"),
            ("ab", "me:XYab user:Yab other:ZYab me:Zab", "Zab", "Zab"),
            ("a", "me:- other:b", "b", "b"),
            ("a", "other:b writer:c", "c", "c"),
            ("a", "me:b writer:c", "c", "a"),
            ("a", "me:b git:c", "c", "c"),
            ("a", "git:c me:d", "d", "c"),
            ("-", "me:X", "X", "-"),
            ("a", "other:-", "-", "-"),
            ("a", "other:b", "c", "b"),
        ] {
            let entries: Vec<_> =
                log.split_whitespace().filter_map(|entry| entry.split_once(':')).collect();
            let write = |&(name, text): &(&str, &str)| Write {
                time: if name == "user" { 15 } else { 5 },
                author: match name {
                    "user" | "unclaimed" => Author::UNCLAIMED,
                    "git" => Author::GIT,
                    "writer" => Author::WRITER,
                    "done" | "busy" => Author::of(&who("me", Some(name))),
                    session => Author::of(&who(session, None)),
                },
                path: path("f"),
                from: None,
                to: content(text),
            };
            let writes: Vec<_> = entries.iter().map(write).collect();
            let texts = Texts(entries.iter().map(|(_, text)| *text).chain([then, now]).collect());
            let baseline = match authorship.undo(
                Path::new("f"),
                (content(then), content(now)),
                &writes,
                &texts,
            ) {
                Undone::Untouched => content(now),
                Undone::Earlier(content) => content,
                Undone::Merged(content, _) => Some(content),
            };
            assert_eq!(baseline, content(expected), "{then}, {log}, {now}");
        }
    }
}
