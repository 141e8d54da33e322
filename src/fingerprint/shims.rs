//! What stands behind a program on PATH: a script's interpreter, and a version manager's choice.

use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Fingerprinter;
use super::needs::Program;
use crate::digest::{Digest, Hasher};
use crate::env::Env;
use crate::sorted::Sort;
use crate::tools::{self, Chooser, Setting, StandIns};
use crate::tree::FileHasher;

/// The scripts that installers write are far smaller.
const MAX_SCRIPT: u64 = 64 << 10;

impl Fingerprinter<'_> {
    /// The program that a shell in `cwd` would start, with all that stands behind it.
    pub(super) fn identify(&self, name: &str, cwd: &Path) -> Program {
        let (env, file_hasher) = (&self.disk.env, &self.file_hasher);
        let Some(program) = env.which(name, cwd) else { return Program::default() };
        let content =
            |path: &Path| file_hasher.file(path).map_or(Digest::default(), |it| it.digest);
        let Program { digest, interpreter } = self.script(&program, content(&program));
        let mut hasher = Hasher::new("tool");
        hasher.digest(digest);
        identify_choice(&program, env, file_hasher, &mut hasher);
        // `npm` stays the same when another Node.js comes first on PATH.
        if let Some(path) = interpreter.as_ref().and_then(|name| env.which(name, "/".as_ref())) {
            hasher.digest(content(&path));
            identify_choice(&path, env, file_hasher, &mut hasher);
        }
        Program { digest: hasher.finish(), interpreter }
    }

    /// Looks into a program whose content is `digest`. pip, uv and pnpm write the checkout's path
    /// into the scripts that they install, so that is taken out: clones would share no pass.
    pub(super) fn script(&self, program: &Path, digest: Digest) -> Program {
        let top = self.disk.dirs.top().as_os_str().as_bytes();
        let (mut question, mut basis) = (Hasher::new("script"), Hasher::new("content"));
        question.bytes(program.as_os_str().as_bytes());
        basis.digest(digest).bytes(top);
        let (digest, interpreter) = self.disk.memo.answer(&question, &basis, || {
            let mut text = Vec::new();
            let file = std::fs::File::open(program);
            let _ = file.and_then(|file| file.take(MAX_SCRIPT).read_to_end(&mut text));
            let inside = [top, b"/"].concat();
            let is_portable = text.starts_with(b"#!")
                && text.contains_str(&inside)
                && Digest::of(&text) == digest;
            let portable = is_portable.then(|| Digest::of(text.replace(&inside, "${TOP}/")));
            (portable.unwrap_or(digest), interpreter(&text))
        });
        Program { digest, interpreter }
    }
}

/// What a `#!` line names. Shells are left out, as the one that runs the command is.
fn interpreter(script: &[u8]) -> Option<String> {
    let line = script[..script.len().min(256)].strip_prefix(b"#!")?.lines().next()?;
    let is_name =
        |word: &&str| !(word.ends_with("/env") || word.starts_with('-') || word.contains('='));
    let name = str::from_utf8(line).ok()?.split_whitespace().find(is_name)?;
    (!name.ends_with("sh")).then(|| name.to_owned())
}

/// Takes what a version manager chooses by, if the program is one of its stand-ins.
fn identify_choice(program: &Path, env: &Env, file_hasher: &FileHasher, hasher: &mut Hasher) {
    let mut choosers = tools::all().filter_map(|tool| tool.chooser.as_ref());
    let Some(chooser) = choosers.find(|chooser| stands_in(program, chooser)) else { return };
    for path in chooser.settings.iter().flat_map(|setting| files_of(setting, program, env)) {
        let content = path.and_then(|path| file_hasher.file(&path));
        hasher.digest(content.map_or(Digest::default(), |content| content.digest));
    }
    let chooses = |name: &str| chooser.variables.iter().any(|it| tools::matches_name(it, name));
    for (name, value) in env.iter().filter(|(name, _)| name.to_str().is_some_and(chooses)) {
        hasher.bytes(name.as_bytes()).bytes(value.as_bytes());
    }
}

fn stands_in(program: &Path, chooser: &Chooser) -> bool {
    let dir = program.parent().unwrap_or(program);
    match chooser.stand_ins {
        StandIns::InDirectory(name) => dir.ends_with(name),
        StandIns::LinksTo(manager) => {
            let inode = |path: &Path| rustix::fs::stat(path).ok().map(|stat| stat.st_ino);
            inode(&dir.join(manager)).is_some_and(|manager| inode(program) == Some(manager))
        }
        StandIns::OfMacOs(names) => {
            cfg!(target_os = "macos")
                && dir == Path::new("/usr/bin")
                && names.iter().any(|name| program.ends_with(name))
        }
    }
}

/// `None` stands for a file whose place is unknown, as without `HOME`.
fn files_of(setting: &Setting, program: &Path, env: &Env) -> Vec<Option<PathBuf>> {
    match setting {
        Setting::Beside(name) => vec![program.parent().map(|dir| dir.with_file_name(name))],
        Setting::File { dir, file } => vec![dir.find(env).map(|dir| dir.join(file))],
        Setting::Each { dir, list, file } => {
            let listing = dir.find(env).and_then(|dir| std::fs::read_dir(dir.join(list)).ok());
            let mut dirs: Vec<_> =
                listing.into_iter().flatten().flatten().map(|it| it.path()).collect();
            dirs.order_by(Ord::cmp);
            dirs.into_iter().map(|dir| Some(dir.join(file))).collect()
        }
    }
}
