//! Paths inside a project: relative to its root, `/`-separated, and made of bytes.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

/// A normalised path below the root. It has no `.`, `..` or empty component, and the root is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "bstr::BString", into = "bstr::BString")]
pub struct RepoPath(Arc<[u8]>);

impl RepoPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Wraps bytes that are known to be normalised, such as names joined during a walk.
    pub fn normalised(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    /// Where `path` lies below `root`, if it does. Links are not resolved.
    pub fn below(root: &Path, path: &Path) -> Option<Self> {
        Self::root().resolve(path.strip_prefix(root).ok()?.as_os_str().as_bytes())
    }

    /// Follows a relative path, `..` included. `None` if it is absolute or leaves the root.
    pub fn resolve(&self, relative: impl AsRef<[u8]>) -> Option<Self> {
        let relative = relative.as_ref();
        if relative.starts_with(b"/") || relative.contains(&0) {
            return None;
        }
        let mut bytes = Vec::with_capacity(self.0.len() + relative.len() + 1);
        bytes.extend_from_slice(&self.0);
        for name in relative.split(|&byte| byte == b'/') {
            match name {
                b"" | b"." => {}
                b".." if bytes.is_empty() => return None,
                b".." => bytes.truncate(bytes.rfind_byte(b'/').unwrap_or(0)),
                _ => push(&mut bytes, name),
            }
        }
        Some(Self(bytes.into()))
    }

    /// Appends a name, or a path that is already normalised.
    pub fn join(&self, tail: impl AsRef<[u8]>) -> Self {
        let tail = tail.as_ref();
        if tail.is_empty() {
            return self.clone();
        }
        let mut bytes = Vec::with_capacity(self.0.len() + tail.len() + 1);
        bytes.extend_from_slice(&self.0);
        push(&mut bytes, tail);
        Self(bytes.into())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The last component; empty for the root.
    pub fn name(&self) -> &[u8] {
        &self.0[self.0.rfind_byte(b'/').map_or(0, |slash| slash + 1)..]
    }

    pub fn parent(&self) -> Option<Self> {
        let end = self.0.rfind_byte(b'/').unwrap_or(0);
        (!self.is_root()).then(|| Self(self.0[..end].into()))
    }

    /// This path, then each directory above it, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    pub fn components(&self) -> impl Iterator<Item = &[u8]> {
        components(&self.0)
    }

    /// Whether `other` is this path or lies below it.
    pub fn contains(&self, other: &Self) -> bool {
        strip(&self.0, &other.0).is_some()
    }

    /// This path as seen from `dir`, with `..` where needed.
    pub fn relative_to(&self, dir: &Self) -> Vec<u8> {
        let pairs = self.components().zip(dir.components());
        let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
        let up = dir.components().skip(shared).map(|_| &b".."[..]);
        bstr::join("/", up.chain(self.components().skip(shared)))
    }

    pub fn as_path(&self) -> &Path {
        as_path(&self.0)
    }

    /// The place on disk.
    pub fn on(&self, root: &Path) -> PathBuf {
        let mut path = PathBuf::with_capacity(root.as_os_str().len() + self.0.len() + 1);
        path.push(root);
        path.extend((!self.is_root()).then(|| self.as_path()));
        path
    }
}

/// The members of a sorted list that are `dir` or lie below it.
pub fn within<'a, T>(
    sorted: &'a [T],
    dir: &RepoPath,
    path: impl Fn(&T) -> &RepoPath,
) -> impl Iterator<Item = &'a T> {
    let from = |bytes: &[u8]| sorted.partition_point(|member| path(member).bytes() < bytes);
    let after = |byte| from(&[dir.bytes(), &[byte]].concat());
    // `a.b` sorts between `a` and `a/b`, and `0` is the byte after `/`.
    let ranges = if dir.is_root() {
        [0..sorted.len(), 0..0]
    } else {
        [from(dir.bytes())..after(0), after(b'/')..after(b'0')]
    };
    ranges.into_iter().flat_map(|range| &sorted[range])
}

/// Appends `name` to a normalised path.
pub fn push(path: &mut Vec<u8>, name: &[u8]) {
    if !path.is_empty() {
        path.push(b'/');
    }
    path.extend_from_slice(name);
}

/// What is left of `path` below `dir`, if it is `dir` or lies below it.
pub fn strip<'a>(dir: &[u8], path: &'a [u8]) -> Option<&'a [u8]> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix(b"/"),
    }
}

pub fn components(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
}

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Shows a name on one line: control characters and bytes that are not UTF-8 are escaped.
pub fn show(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() {
                text.extend(c.escape_default());
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_root() { f.pad(".") } else { f.pad(&show(&self.0)) }
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.as_bstr().fmt(f)
    }
}

impl std::borrow::Borrow<[u8]> for RepoPath {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

/// Stored paths are checked as they are read, so that none can lead out of the root.
impl TryFrom<bstr::BString> for RepoPath {
    type Error = String;

    fn try_from(bytes: bstr::BString) -> Result<Self, String> {
        let odd = |name: &[u8]| matches!(name, b"" | b"." | b"..") || name.contains(&0);
        if !bytes.is_empty() && bytes.split(|&byte| byte == b'/').any(odd) {
            return Err(format!("`{}` is not a path inside the project", show(&bytes)));
        }
        Ok(Self::normalised(&bytes))
    }
}

impl From<RepoPath> for bstr::BString {
    fn from(path: RepoPath) -> Self {
        path.bytes().into()
    }
}

#[cfg(test)]
pub fn path(text: &str) -> RepoPath {
    RepoPath::root().resolve(text).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolving_stays_inside_the_root() {
        assert_eq!(path("a/b").resolve("../c/./d/"), Some(path("a/c/d")));
        assert_eq!(path("a").resolve(".."), Some(RepoPath::root()));
        assert_eq!(path("a").resolve("../../a"), None);
        assert_eq!(path("a").resolve("/etc"), None);
    }

    #[test]
    fn containment_goes_by_whole_names() {
        assert!(path("a").contains(&path("a/b")));
        assert!(path("").contains(&path("a")));
        assert!(!path("a").contains(&path("ab")));
        assert_eq!(path("a/x").relative_to(&path("a/b/c")), b"../../x");
    }

    #[test]
    fn odd_names_show_on_one_line() {
        assert_eq!(show(b"a\nb\xff\xc3\xa9"), "a\\nb\\xffé");
    }

    #[test]
    fn stored_paths_cannot_escape() {
        for bad in ["../x", "/x", "a//b", "a/./b", "a/"] {
            assert!(RepoPath::try_from(bstr::BString::from(bad)).is_err(), "{bad}");
        }
    }
}
