//! Patterns over single names, and the `dirs_with` markers that are made of them.

use std::sync::OnceLock;

use globset::{Candidate, GlobSet};
use serde::{Deserialize, Serialize};

use super::Globs;
use super::pattern::{Anchor, GlobError, Pattern, compile, unescape};
use crate::digest::{Digest, Hasher};
use crate::path::RepoPath;
use crate::sorted::Sort;

/// A set of patterns for one name: of a file, a directory or a variable.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Names {
    /// Sorted.
    literals: Vec<String>,
    wild: Vec<String>,
    #[serde(skip)]
    compiled: OnceLock<GlobSet>,
}

impl Names {
    /// Takes patterns that have been parsed before. One that does not compile matches nothing.
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Self {
        let mut names = Self::default();
        for pattern in patterns {
            match unescape(pattern.as_ref()) {
                Some(name) => names.literals.push(name),
                None => names.wild.push(pattern.as_ref().to_owned()),
            }
        }
        for list in [&mut names.literals, &mut names.wild] {
            list.order_by(Ord::cmp);
            list.dedup();
        }
        names
    }

    pub fn matches(&self, name: &[u8]) -> bool {
        // The text before the first wildcard turns most names away with nothing compiled.
        let may_match = |pattern: &String| {
            let fixed = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(0);
            name.starts_with(&pattern.as_bytes()[..fixed])
        };
        self.literals.binary_search_by(|literal| literal.as_bytes().cmp(name)).is_ok()
            || self.wild.iter().any(may_match)
                && self.set().is_match_candidate(&Candidate::from_bytes(name))
    }

    fn set(&self) -> &GlobSet {
        self.compiled.get_or_init(|| {
            // In this form the matcher needs no regular expression for `*.ext`.
            let globs = self.wild.iter().filter_map(|name| compile(&format!("**/{name}")).ok());
            GlobSet::new(globs).unwrap_or_default()
        })
    }

    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::new("names");
        hasher.number(self.literals.len() as u64);
        for name in self.literals.iter().chain(&self.wild) {
            hasher.bytes(name);
        }
        hasher.finish()
    }
}

/// One component of a marker.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Step {
    Name(Names),
    /// `**`
    AnyDepth,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Marker {
    root_only: bool,
    first: String,
    first_names: Names,
    rest: Vec<Step>,
}

/// A `dirs_with` list. A marker selects the directory that holds its first component.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Markers {
    written: Vec<String>,
    markers: Vec<Marker>,
    /// The `!` patterns, which are matched from the root.
    excluded: Globs,
}

impl Markers {
    pub fn new<S: AsRef<str>>(list: impl IntoIterator<Item = S>) -> Result<Self, GlobError> {
        let written: Vec<String> = list.into_iter().map(|s| s.as_ref().to_owned()).collect();
        let excluded = Globs::new(written.iter().filter_map(|text| text.strip_prefix('!')))?;
        let mut markers = Vec::new();
        for text in written.iter().filter(|text| !text.starts_with('!')) {
            let refuse = |cause: &str| GlobError { pattern: text.clone(), cause: cause.into() };
            for pattern in Pattern::parse(text.trim_end_matches('/'))? {
                if matches!(pattern.anchor, Anchor::Up(1..)) {
                    return Err(refuse("a marker cannot start with `..`"));
                }
                let mut names = pattern.text.split('/').skip_while(|name| *name == "**");
                let first = names.next().ok_or_else(|| refuse("a marker must name something"))?;
                let step = |name| match name {
                    "**" => Step::AnyDepth,
                    _ => Step::Name(Names::new([name])),
                };
                markers.push(Marker {
                    root_only: pattern.anchor == Anchor::Root && !pattern.text.starts_with("**/"),
                    first: first.to_owned(),
                    first_names: Names::new([first]),
                    rest: names.map(step).collect(),
                });
            }
        }
        Ok(Self { written, markers, excluded })
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    /// The pattern of each marker's first component.
    pub fn first_names(&self) -> impl Iterator<Item = &str> {
        self.markers.iter().map(|marker| marker.first.as_str())
    }

    pub fn may_start_with(&self, name: &[u8]) -> bool {
        self.markers.iter().any(|marker| marker.first_names.matches(name))
    }

    /// For each marker that starts with the entry at `path`, what must lie below that entry.
    pub fn starting_at<'a>(&'a self, path: &'a RepoPath) -> impl Iterator<Item = &'a [Step]> {
        let starts = move |marker: &&Marker| {
            marker.first_names.matches(path.name())
                && (!marker.root_only || path.name() == path.bytes())
                && !self.excludes(path)
        };
        self.markers.iter().filter(starts).map(|marker| marker.rest.as_slice())
    }

    fn excludes(&self, path: &RepoPath) -> bool {
        !self.excluded.written().is_empty()
            && self.excluded.at(&RepoPath::root()).matches(path.bytes())
    }
}
