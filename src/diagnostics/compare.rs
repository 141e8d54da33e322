//! What a failure reports now that it did not report before.
//!
//! Calling a new fault old lets a regression through, while the reverse costs the agent one more
//! look. So two diagnostics are paired only on evidence, and one without a partner is new.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::diagnostic::{Diagnostic, Format};
use super::mask;
use super::parsed::Parsed;
use super::places::Edit;
use crate::sorted::Sort;

/// One run of a check, and the files as they were for that run.
#[derive(Clone, Debug, Default)]
pub struct Side {
    pub parsed: Parsed,
    /// By the names in [`Parsed::files`]. A name that is no file of the project is left out.
    pub sources: HashMap<String, Source>,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// From the project's root. On the earlier side, it is the name that the file has today.
    pub path: String,
    /// Without it, diagnostics that read the same are told apart only by their number.
    pub text: Option<Vec<u8>>,
}

#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub new: Vec<Diagnostic>,
    /// As they read now.
    pub old: Vec<Diagnostic>,
    /// How many of the earlier diagnostics are gone.
    pub mended: usize,
    pub fewer_tests: bool,
    /// Both runs said what was wrong. If not, an empty `new` means nothing.
    pub can_tell: bool,
}

/// The diagnostics of one file that read the same, by their index on each side.
#[derive(Default)]
struct Group {
    then: Vec<usize>,
    now: Vec<usize>,
}

pub fn compare(then: &Side, now: &Side) -> Comparison {
    let (earlier, later) = (&then.parsed.diagnostics, &now.parsed.diagnostics);
    let mut files = HashMap::<Option<&str>, HashMap<[String; 2], Group>>::new();
    for (index, diagnostic) in earlier.iter().enumerate() {
        let groups = files.entry(then.path(diagnostic)).or_default();
        groups.entry(then.wording(diagnostic)).or_default().then.push(index);
    }
    for (index, diagnostic) in later.iter().enumerate() {
        let groups = files.entry(now.path(diagnostic)).or_default();
        groups.entry(now.wording(diagnostic)).or_default().now.push(index);
    }

    let mut is_old = vec![true; later.len()];
    let mut mended = 0;
    for groups in files.into_values() {
        let mut edit = None;
        for mut group in groups.into_values() {
            if let (Some(&first), Some(&second)) = (group.then.first(), group.now.first()) {
                let edit = edit.get_or_insert_with(|| {
                    Some(Edit::new(then.text(&earlier[first])?, now.text(&later[second])?))
                });
                group.pair(earlier, later, edit.as_ref());
            }
            mended += group.then.len();
            for index in group.now {
                is_old[index] = false;
            }
        }
    }

    let mut comparison = Comparison {
        mended,
        fewer_tests: now.parsed.tests_run.unwrap_or(0) < then.parsed.tests_run.unwrap_or(0),
        can_tell: !earlier.is_empty() && !later.is_empty(),
        ..Comparison::default()
    };
    for (diagnostic, is_old) in later.iter().zip(is_old) {
        let path = now.source(diagnostic).map(|source| source.path.clone());
        let list = if is_old { &mut comparison.old } else { &mut comparison.new };
        list.push(Diagnostic { path, ..diagnostic.clone() });
    }
    if comparison.new.is_empty() {
        comparison.new.extend(grown_total(&then.parsed, &now.parsed));
    }
    comparison
}

impl Side {
    fn source(&self, diagnostic: &Diagnostic) -> Option<&Source> {
        self.sources.get(diagnostic.file.as_ref()?)
    }

    fn path<'a>(&'a self, diagnostic: &'a Diagnostic) -> Option<&'a str> {
        self.source(diagnostic).map(|source| source.path.as_str()).or(diagnostic.file.as_deref())
    }

    fn text(&self, diagnostic: &Diagnostic) -> Option<&[u8]> {
        self.source(diagnostic)?.text.as_deref()
    }

    /// Its name and message, with the files in them under today's names.
    fn wording(&self, diagnostic: &Diagnostic) -> [String; 2] {
        [&diagnostic.name, &diagnostic.message].map(|text| {
            let (mut renamed, mut done) = (String::new(), 0);
            for name in mask::file_names(text) {
                if let Some(source) = self.sources.get(name.as_str()) {
                    renamed += &text[done..name.start()];
                    renamed += &source.path;
                    done = name.end();
                }
            }
            renamed + &text[done..]
        })
    }
}

impl Group {
    /// Leaves only the diagnostics that have no partner.
    fn pair(&mut self, earlier: &[Diagnostic], later: &[Diagnostic], edit: Option<&Edit>) {
        let Some(edit) = edit else {
            // Of those that read the same, one that has not moved is the likeliest to be the old one.
            self.pair_by(|at| [&earlier[at].text], |at| Some(&later[at].text));
            self.pair_by(|_| [()], |_| Some(()));
            return;
        };
        self.pair_by(
            |at| [edit.place_then(earlier[at].line)],
            |at| Some(edit.place_now(later[at].line)),
        );
        if !self.now.is_empty() {
            self.pair_by(|at| edit.successors(earlier[at].line), |at| later[at].line);
        }
    }

    /// Pairs each earlier diagnostic with a later one that has any of its keys.
    fn pair_by<K: Hash + Eq, Keys: IntoIterator<Item = K>>(
        &mut self,
        keys_then: impl Fn(usize) -> Keys,
        key_now: impl Fn(usize) -> Option<K>,
    ) {
        let mut waiting = HashMap::<Option<K>, Vec<usize>>::new();
        for index in self.now.drain(..).rev() {
            waiting.entry(key_now(index)).or_default().push(index);
        }
        self.then.retain(|&index| {
            let mut keys = keys_then(index).into_iter();
            keys.find_map(|key| waiting.get_mut(&Some(key))?.pop()).is_none()
        });
        self.now = waiting.into_values().flatten().collect();
        self.now.order_by(Ord::cmp);
    }
}

/// A tool that lists only its first few findings still counts them all.
fn grown_total(then: &Parsed, now: &Parsed) -> Option<Diagnostic> {
    fn sums(parsed: &Parsed) -> BTreeMap<&str, u64> {
        let mut sums = BTreeMap::<_, u64>::new();
        for total in &parsed.totals {
            let sum = sums.entry(total.kind.as_str()).or_default();
            *sum = sum.saturating_add(total.count);
        }
        sums
    }
    let before = sums(then);
    let (kind, _) =
        sums(now).into_iter().find(|(kind, sum)| sum > before.get(kind).unwrap_or(&0))?;
    let totals = now.totals.iter().filter(|total| total.kind == kind);
    let lines: Vec<_> = totals.map(|total| total.line.as_str()).collect();
    let diagnostic = Diagnostic::new(Format::Text, None, None, "", &lines);
    Some(Diagnostic { text: lines.join("\n"), ..diagnostic })
}
