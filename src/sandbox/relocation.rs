//! Turns the real paths of a project into those of its copy, wherever they are written.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::env::Env;
use crate::path::as_path;
use crate::sorted::Sort;

/// Variables that may name the project by way of a link, as the tools that installed it then did.
const ALIASES: [&str; 5] = ["PWD", "CLAUDE_PROJECT_DIR", "HOME", "VIRTUAL_ENV", "TMPDIR"];

/// The default leaves every path as it is.
#[derive(Default)]
pub struct Relocation {
    /// Each name of a copied directory, and the path of its copy.
    names: Vec<(Vec<u8>, PathBuf)>,
    copy_top: PathBuf,
}

impl Relocation {
    /// Each of `dirs` is copied to its own path below `copy_top`.
    pub fn new(dirs: &[PathBuf], copy_top: PathBuf, env: &Env) -> Self {
        // macOS gives `/tmp` and `/var` as links into `/private`.
        let seen = ALIASES.iter().filter_map(|name| env.path(name)).chain(["/tmp".as_ref()]);
        let links: Vec<_> = (seen.filter(|path| path.is_absolute()).flat_map(Path::ancestors))
            .filter_map(|alias| Some((alias, alias.canonicalize().ok()?)))
            .collect();
        let mut relocation = Self { names: Vec::new(), copy_top };
        for dir in dirs {
            let mut names = vec![dir.clone()];
            for (alias, real) in &links {
                if let Ok(rest) = dir.strip_prefix(real) {
                    names.push(alias.components().chain(rest.components()).collect());
                }
            }
            names.order_by(Ord::cmp);
            names.dedup();
            for name in names {
                relocation.names.push((name.into_os_string().into_vec(), relocation.in_copy(dir)));
            }
        }
        relocation
    }

    /// Where an absolute path lies in the copy, whether or not it is copied.
    pub fn in_copy(&self, path: &Path) -> PathBuf {
        self.copy_top.components().chain(path.components().skip(1)).collect()
    }

    /// The path of its copy, or the path itself if it has none.
    pub fn path(&self, path: &Path) -> PathBuf {
        self.copy_of(path).unwrap_or_else(|| path.to_owned())
    }

    pub fn copy_of(&self, path: &Path) -> Option<PathBuf> {
        self.names.iter().find_map(|(name, copy)| {
            let rest = path.strip_prefix(as_path(name)).ok()?;
            Some(copy.components().chain(rest.components()).collect())
        })
    }

    /// `None` if `text` names nothing that is copied, or is no text.
    pub fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let mut found = Vec::new();
        for (name, copy) in &self.names {
            let spans = text.find_iter(name).map(|start| (start, start + name.len()));
            let whole = spans.filter(|&(start, end)| is_whole(&text[..start], &text[end..]));
            found.extend(whole.map(|(start, end)| (start, end, copy)));
        }
        if found.is_empty() || text.contains(&0) {
            return None;
        }
        found.order_by(Ord::cmp);
        let (mut relocated, mut done) = (Vec::with_capacity(text.len()), 0);
        for (start, end, copy) in found {
            if start >= done {
                relocated.extend_from_slice(&text[done..start]);
                relocated.extend_from_slice(copy.as_os_str().as_bytes());
                done = end;
            }
        }
        relocated.extend_from_slice(&text[done..]);
        Some(relocated)
    }

    pub fn env(&self, env: &Env) -> Env {
        let relocate = |value: &OsString| self.text(value.as_bytes()).map(OsString::from_vec);
        env.iter().map(|(name, value)| (name, relocate(value).unwrap_or(value.clone()))).collect()
    }
}

/// Whether a directory's path, between these two texts, is not part of some other path.
fn is_whole(before: &[u8], after: &[u8]) -> bool {
    let in_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || b"._-~@+".contains(byte) || *byte > 127;
    // As in `-I/project/include`.
    let follows_flag = matches!(before, [b'-', _] | [.., b' ' | b'"' | b'\'' | b'=', b'-', _]);
    let continues = before.last().is_some_and(|byte| in_name(byte) || b")}*".contains(byte));
    let is_host = before.ends_with(b":/") && !before.ends_with_str("file:/");
    (follows_flag || !continues) && !is_host && !after.first().is_some_and(in_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_relocated() {
        let relocation = Relocation::new(&["/app".into()], "/v".into(), &Env::default());
        for (text, expected) in [
            ("/app", Some("/v/app")),
            ("#!/app/.venv/bin/python", Some("#!/v/app/.venv/bin/python")),
            ("M = {'a': '/app/src'}", Some("M = {'a': '/v/app/src'}")),
            ("/app/a:/usr/bin:/app/b", Some("/v/app/a:/usr/bin:/v/app/b")),
            ("file:///app", Some("file:///v/app")),
            ("cc -I/app/include", Some("cc -I/v/app/include")),
            ("/app2 /app.js src/app ./app @/app ${ROOT}/app http://app", None),
            ("/app\0", None),
        ] {
            assert_eq!(relocation.text(text.as_bytes()), expected.map(Vec::from), "{text}");
        }
    }
}
