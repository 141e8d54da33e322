//! Lists of patterns. A list is parsed once and serves every directory; its matcher is compiled
//! on first use, which a run with nothing to do never reaches.

mod markers;
mod pattern;

use std::sync::OnceLock;

use bstr::BString;
use globset::{Candidate, GlobSet};
use serde::{Deserialize, Serialize};

pub use self::markers::{Markers, Names, Step};
pub use self::pattern::GlobError;
use self::pattern::{Anchor, Pattern, compile};
use crate::digest::{Digest, Hasher};
use crate::path::{self, RepoPath};

/// The most that one list may come to once its braces are expanded. Each takes some 5 kB to match.
const MAX_PATTERNS: usize = 10_000;

/// The patterns of one list that share a sign and an anchor.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Group {
    subtracts: bool,
    anchor: Anchor,
    patterns: Vec<Pattern>,
    #[serde(skip)]
    compiled: OnceLock<Option<GlobSet>>,
}

impl Group {
    fn matches(&self, relative: &[u8]) -> bool {
        let set = self.compiled.get_or_init(|| {
            let mut builder = GlobSet::builder();
            for pattern in &self.patterns {
                builder.add(compile(&pattern.text).ok()?);
                if pattern.is_literal {
                    builder.add(compile(&format!("{}/**", pattern.text)).ok()?);
                }
            }
            builder.build().ok()
        });
        // A list too large to compile errs toward more inputs.
        let candidate = Candidate::from_bytes(relative);
        set.as_ref().map_or(!self.subtracts, |set| set.is_match_candidate(&candidate))
    }
}

/// A list such as `if_changed` or `outputs`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Globs {
    written: Vec<String>,
    groups: Vec<Group>,
    digest: Digest,
}

impl Globs {
    pub fn new<S: AsRef<str>>(list: impl IntoIterator<Item = S>) -> Result<Self, GlobError> {
        let mut globs = Self { written: vec![], groups: vec![], digest: Digest::of("globs") };
        for written in list {
            let written = written.as_ref();
            let positive = written.strip_prefix('!');
            for pattern in Pattern::parse(positive.unwrap_or(written))? {
                globs.add(positive.is_some(), pattern);
            }
            if globs.groups.iter().map(|group| group.patterns.len()).sum::<usize>() > MAX_PATTERNS {
                let cause = format!("with it, the list has more than {MAX_PATTERNS} alternatives");
                return Err(GlobError { pattern: written.chars().take(200).collect(), cause });
            }
            globs.written.push(written.to_owned());
        }
        Ok(globs.sealed())
    }

    fn add(&mut self, subtracts: bool, pattern: Pattern) {
        let anchor = pattern.anchor;
        let same = |group: &&mut Group| group.subtracts == subtracts && group.anchor == anchor;
        match self.groups.iter_mut().find(same) {
            Some(group) => {
                group.patterns.push(pattern);
                group.compiled.take();
            }
            None => {
                let (patterns, compiled) = (vec![pattern], OnceLock::new());
                self.groups.push(Group { subtracts, anchor, patterns, compiled });
            }
        }
    }

    fn sealed(mut self) -> Self {
        let mut hasher = Hasher::new("globs");
        for group in &self.groups {
            hasher.bytes(format!("{} {:?}", group.subtracts, group.anchor));
            hasher.number(group.patterns.len() as u64);
            for pattern in &group.patterns {
                hasher.bytes(&pattern.text);
            }
        }
        self.digest = hasher.finish();
        self
    }

    /// The patterns as the user wrote them.
    pub fn everything() -> Self {
        Self::new(["**"]).expect("the pattern is valid")
    }

    pub fn written(&self) -> &[String] {
        &self.written
    }

    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// This list without its patterns that start from the root or from above the directory.
    pub fn local(&self) -> Self {
        let mut local = self.clone();
        local.groups.retain(|group| group.subtracts || group.anchor == Anchor::Up(0));
        local.sealed()
    }

    /// The list as it applies in `dir`.
    pub fn at(&self, dir: &RepoPath) -> Matcher<'_> {
        let placed =
            self.groups.iter().filter_map(|group| Some((group, group.anchor.resolve(dir)?)));
        let groups: Vec<_> = placed.collect();
        let mut spans: Vec<Span> = Vec::new();
        for (group, base) in groups.iter().filter(|(group, _)| !group.subtracts) {
            for pattern in &group.patterns {
                let last = spans.last().filter(|span| {
                    path::strip(base.bytes(), span.stem.bytes()) == Some(pattern.stem.as_bytes())
                });
                let stem = last.map_or_else(|| base.join(&pattern.stem), |span| span.stem.clone());
                spans.push(Span { stem, pattern });
            }
        }
        Matcher { globs: self, dir: dir.clone(), groups, spans, except: None }
    }
}

/// The part of the tree in which one pattern can match.
struct Span<'a> {
    stem: RepoPath,
    pattern: &'a Pattern,
}

impl Span<'_> {
    /// What follows the stem.
    fn wild(&self) -> impl Iterator<Item = &str> {
        self.pattern.text.split('/').skip_while(|name| pattern::unescape(name).is_some())
    }

    /// Whether it matches all that `other` does, as far as their text shows.
    fn takes_in(&self, other: &Span) -> bool {
        if !self.stem.contains(&other.stem) {
            return false;
        }
        let is_whole_dir = self.pattern.is_literal || self.wild().eq(["**"]);
        let is_named = || {
            other.pattern.is_literal
                && other.stem.name().contains(&b'.')
                && self.has_kind(&other.stem)
        };
        is_whole_dir || self.stem == other.stem && self.wild().eq(other.wild()) || is_named()
    }

    /// Whether a file below the stem has the depth and the ending that the pattern asks for.
    fn has_kind(&self, file: &RepoPath) -> bool {
        let depth = file.components().count() - self.stem.components().count();
        let suffix = self.pattern.suffix().as_bytes();
        self.pattern.depth.is_none_or(|wanted| wanted == depth)
            && !suffix.is_empty()
            && file.name().ends_with(suffix)
    }

    /// It may say yes in error, which keeps one more input.
    fn matches(&self, file: &[u8]) -> bool {
        path::strip(self.stem.bytes(), file).is_some()
            && (self.pattern.is_literal || file.ends_with(self.pattern.suffix().as_bytes()))
    }

    fn reaches(&self, dir: &[u8]) -> bool {
        match path::strip(self.stem.bytes(), dir) {
            Some(rest) => self.pattern.depth.is_none_or(|max| path::components(rest).count() < max),
            None => path::strip(dir, self.stem.bytes()).is_some(),
        }
    }
}

/// The files at or below `stem` whose names end in `suffix`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub stem: RepoPath,
    suffix: BString,
}

impl Region {
    pub fn file(path: RepoPath) -> Self {
        Self { suffix: path.name().into(), stem: path }
    }

    /// Two paths, of which one is typical of it: its stem may be a file or a directory.
    pub fn examples(&self) -> [RepoPath; 2] {
        [self.stem.clone(), self.stem.join([b"any", &self.suffix[..]].concat())]
    }

    /// Whether some file, existing or not, might lie in both. It may say yes in error, never no.
    pub fn meets(&self, other: &Self) -> bool {
        (self.stem.contains(&other.stem) || other.stem.contains(&self.stem))
            && (self.suffix.ends_with(&other.suffix) || other.suffix.ends_with(&self.suffix))
    }
}

/// A list placed in a directory. It takes paths from the root.
pub struct Matcher<'a> {
    globs: &'a Globs,
    dir: RepoPath,
    groups: Vec<(&'a Group, RepoPath)>,
    spans: Vec<Span<'a>>,
    except: Option<Box<Matcher<'a>>>,
}

impl<'a> Matcher<'a> {
    /// Leaves out whatever `other` matches, unless a pattern of this list singles it out. So `**`
    /// does not take in a hook's outputs, but a file that is named in both lists stays an input.
    pub fn except(self, other: Option<Matcher<'a>>) -> Self {
        Self { except: other.map(Box::new), ..self }
    }

    /// The patterns that ask for nothing but what one of the exception's patterns does.
    fn singling_out(&self) -> impl Iterator<Item = &Span<'a>> {
        let others = self.except.as_ref().map_or(&[][..], |other| &other.spans);
        self.spans.iter().filter(|span| others.iter().any(|other| other.takes_in(span)))
    }

    pub fn matches(&self, file: &[u8]) -> bool {
        self.any_group(false, file) && !self.subtracts(file)
    }

    /// Whether `file` is taken out, by a `!` pattern or by [`Self::except`].
    pub fn subtracts(&self, file: &[u8]) -> bool {
        self.any_group(true, file)
            || self.except.as_ref().is_some_and(|other| other.matches(file))
                && !self.singling_out().any(|span| span.matches(file))
    }

    fn any_group(&self, subtracts: bool, file: &[u8]) -> bool {
        self.groups.iter().filter(|(group, _)| group.subtracts == subtracts).any(|(group, base)| {
            path::strip(base.bytes(), file)
                .is_some_and(|rest| !rest.is_empty() && group.matches(rest))
        })
    }

    /// Whether anything below `dir` could match.
    pub fn reaches(&self, dir: &[u8]) -> bool {
        self.spans.iter().any(|span| span.reaches(dir))
    }

    /// The fewest files and directories that hold every match, in order.
    pub fn stems(&self) -> Vec<RepoPath> {
        let mut stems: Vec<_> = self.spans.iter().map(|span| span.stem.clone()).collect();
        stems.sort_unstable_by(|a, b| a.components().cmp(b.components()));
        stems.dedup_by(|later, kept| kept.contains(later));
        stems
    }

    /// The paths that are named without a wildcard.
    pub fn literals(&self) -> impl Iterator<Item = &RepoPath> {
        self.spans.iter().filter(|span| span.pattern.is_literal).map(|span| &span.stem)
    }

    /// Whether a pattern in its own directory asks for names that end as this one does, as
    /// `src/*.ts` does for `a.ts`.
    pub fn has_kind_of(&self, name: &[u8]) -> bool {
        self.spans.iter().any(|Span { stem, pattern }| {
            let ending = pattern.suffix().as_bytes();
            self.dir.contains(stem) && !ending.is_empty() && name.ends_with(ending)
        })
    }

    /// Where the matches lie, roughly. It compiles nothing.
    pub fn regions(&self) -> impl Iterator<Item = Region> {
        let region =
            |span: &Span| Region { stem: span.stem.clone(), suffix: span.pattern.suffix().into() };
        self.spans.iter().map(region)
    }

    /// Whether some path matches both. One example of each pattern is tried.
    pub fn overlaps(&self, other: &Self) -> bool {
        let example = |span: &Span| {
            span.wild()
                .fold(span.stem.clone(), |path, name| path.join(name.replace(['*', '?'], "x")))
        };
        let mut examples = self.spans.iter().chain(&other.spans).map(example);
        examples.any(|path| self.matches(path.bytes()) && other.matches(path.bytes()))
    }

    /// Feeds `hasher` all that decides what this matches.
    pub fn identify(&self, hasher: &mut Hasher) {
        hasher.digest(self.globs.digest).bytes(self.dir.bytes());
        if let Some(other) = &self.except {
            other.identify(hasher);
            hasher.number(self.singling_out().count() as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::path::path;

    fn matches(list: &[&str], dir: &str, file: &str) -> bool {
        Globs::new(list).unwrap().at(&path(dir)).matches(file.as_bytes())
    }

    #[test]
    fn patterns_mean_what_the_manual_says() {
        for (list, dir, file, expected) in [
            (&["*.js"][..], "p", "p/a.js", true),
            (&["*.js"], "p", "p/x/a.js", false),
            (&["**/*.js"], "p", "p/a.js", true),
            (&["**/*.js"], "p", "p/.x/.a.js", true),
            (&["**/*.js"], "p", "q/a.js", false),
            (&["**/*.{js,{c,m}ts}"], "", "a.mts", true),
            (&["/top.json"], "p", "top.json", true),
            (&["../lib/**"], "p/q", "p/lib/a", true),
            (&["./src/"], "p", "p/src/a/b", true),
            (&["src"], "p", "p/src/a/b", true),
            (&["src/**"], "", "src/new\nline", true),
            (&["**/*.ts", "!**/*.gen.ts"], "p", "p/a.gen.ts", false),
            (&["**/*.ts", "!/p/gen"], "p", "p/gen/a.ts", false),
            (&[r"app/\[id\].ts"], "", "app/[id].ts", true),
        ] {
            assert_eq!(matches(list, dir, file), expected, "{list:?} in {dir:?} on {file:?}");
        }
    }

    #[test]
    fn an_output_stays_an_input_only_if_it_is_singled_out() {
        for (inputs, outputs, file, is_input) in [
            ("README.md", "README.md", "README.md", true),
            ("README.md", "*.md", "README.md", true),
            ("locale/*.po", "locale/**", "locale/fr.po", true),
            ("**/*.snap", "**/*.snap", "a/b.snap", true),
            ("**", "dist/**", "dist/a", false),
            ("src", "src/*.js", "src/a.js", false),
            ("src/**/*.ts", "src/**/*.gen.ts", "src/a.gen.ts", false),
            ("*.md", "README.md", "README.md", false),
        ] {
            let (inputs, outputs) = (Globs::new([inputs]).unwrap(), Globs::new([outputs]).unwrap());
            let matcher = inputs.at(&path("")).except(Some(outputs.at(&path(""))));
            assert_eq!(matcher.matches(file.as_bytes()), is_input, "{inputs:?} less {outputs:?}");
        }
    }

    #[test]
    fn bad_patterns_are_refused() {
        for bad in ["", "a{b", "a[b", "a/../b", &"{a,b}".repeat(20)] {
            assert!(Globs::new([bad]).is_err(), "{bad}");
        }
        let wide = "{a,b}".repeat(12);
        assert!(Globs::new([&wide; 3]).unwrap_err().cause.contains("the list has more"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(400)
        })]

        #[test]
        fn shortcuts_never_lose_a_match(
            pattern in r"/?((a|b|\*|\*\*|\{a,b\})/){0,3}(a|\*|\*\*|\*\.x|a\.x)",
            dir in "(a|b|a/b)?",
            files in prop::collection::vec(r"((a|b)/){0,4}(a|b|a\.x|b\.y)", 20),
        ) {
            let globs = Globs::new([pattern]).unwrap();
            let matcher = globs.at(&path(&dir));
            for file in files.iter().map(|file| path(file)).filter(|f| matcher.matches(f.bytes())) {
                let region = Region::file(file.clone());
                prop_assert!(matcher.regions().any(|other| other.meets(&region)));
                prop_assert!(matcher.stems().iter().any(|stem| stem.contains(&file)));
                prop_assert!(file.ancestors().skip(1).all(|dir| matcher.reaches(dir.bytes())));
            }
        }
    }
}
