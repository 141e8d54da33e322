//! A build directory that several checkouts use, as with `CARGO_TARGET_DIR`.
//!
//! cargo gives a package the same files there from every checkout, and calls them fresh if they are
//! newer than the sources. So it runs the tests that another checkout compiled. Each build of the
//! project's own packages that han did not see this checkout make is dated back, which has cargo
//! make it again. Dependencies stay shared.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::context::NodeContext;
use crate::digest::Digest;
use crate::sealed::{self, Format};
use crate::sorted::Gather;
use crate::tools::{self, Call, SharedDir};

const FORMAT: Format = Format("han builds 1");

/// In the build directory. It has a file for each project and checkout, which is locked while han
/// runs a build from there, and written when one starts.
const USERS: &str = "han-checkouts";

const LONG_AGO: Duration = Duration::from_secs(1);

/// Files with their times of modification.
type Times = BTreeMap<PathBuf, SystemTime>;

pub struct SharedBuilds {
    dir: PathBuf,
    marks: &'static [&'static str],
    packages: BTreeSet<String>,
    record: PathBuf,
    /// This checkout's file among the users, and its lock.
    user: (PathBuf, File),
    /// The other users as the run began. `None` if one was building.
    others: Option<Times>,
}

impl SharedBuilds {
    /// `None` if the build directory is this checkout's alone.
    pub fn enter(
        context: &NodeContext,
        tool: &SharedDir,
        call: Option<&Call>,
    ) -> Result<Option<Self>, String> {
        let start = context.dir_of(call);
        let Some(lockfile) = context.nearest_to(&start, tool.lockfile) else { return Ok(None) };
        let moved = tool.place.locate(call, &start, &context.disk.env);
        let dir = moved.unwrap_or_else(|| lockfile.with_file_name(tool.default));
        let dir = dir.canonicalize().unwrap_or(dir);
        let is_inside =
            dir.starts_with(context.disk.dirs.top()) && dir.iter().all(|name| name != "..");
        if is_inside && !dir.join(USERS).exists() {
            return Ok(None);
        }
        let packages = own_packages(&lockfile);
        let Some(first) = packages.first() else { return Ok(None) };
        let failed = |cause| format!("other checkouts may build in {}: {cause}", dir.display());

        let number = |text: &[u8]| format!("{:016x}", Digest::of(text).number());
        let checkout = number(lockfile.as_os_str().as_encoded_bytes());
        let user = dir.join(USERS).join(number(first.as_bytes())).join(checkout);
        std::fs::create_dir_all(user.parent().unwrap_or(&dir)).map_err(failed)?;
        let lock = sealed::lock_file(&user).map_err(failed)?;
        lock.lock_shared().and_then(|()| lock.set_modified(SystemTime::now())).map_err(failed)?;

        let record = context.state_file("builds", user.as_os_str().as_encoded_bytes());
        let others = idle_users(&user);
        let builds = Self {
            dir: dir.clone(),
            marks: tool.marks,
            packages,
            record,
            user: (user, lock),
            others,
        };
        let own: Times = FORMAT.load(&builds.record).unwrap_or_default();
        let long_ago = SystemTime::UNIX_EPOCH + LONG_AGO;
        for (mark, time) in builds.marks() {
            if own.get(&mark) != Some(&time) && time != long_ago {
                File::open(&mark).and_then(|file| file.set_modified(long_ago)).map_err(failed)?;
            }
        }
        Ok(Some(builds))
    }

    pub fn leave(self) -> Result<(), String> {
        let marks = self.marks();
        if self.others.is_none() || idle_users(&self.user.0) != self.others {
            return Err(format!(
                "another checkout was building in {} at the same time, and its build may have been \
                 taken for this one's; give each a build directory of its own",
                self.dir.display()
            ));
        }
        // Without the record, the next run builds the project's packages again.
        let _ = FORMAT.save(&self.record, &marks);
        Ok(())
    }

    fn marks(&self) -> Times {
        let mut marks = Times::new();
        for pattern in self.marks {
            let mut found = vec![self.dir.clone()];
            for step in pattern.split('/') {
                found = found.iter().flat_map(|dir| self.step(dir, step)).collect();
            }
            marks.extend(found.into_iter().filter_map(with_time));
        }
        marks
    }

    fn step(&self, dir: &Path, step: &str) -> Vec<PathBuf> {
        if !step.contains(['*', '{']) {
            return vec![dir.join(step)];
        }
        let fits = |name: &str| match step {
            "{}" => name.rsplit_once('-').is_some_and(|(name, _)| self.packages.contains(name)),
            _ => tools::matches_name(step, name),
        };
        let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(fits))
            .map(|entry| entry.path())
            .collect()
    }
}

fn with_time(path: PathBuf) -> Option<(PathBuf, SystemTime)> {
    let time = path.metadata().and_then(|meta| meta.modified()).ok()?;
    Some((path, time))
}

/// The files of the other checkouts beside `own`, unless one of them is building.
fn idle_users(own: &Path) -> Option<Times> {
    let entries = std::fs::read_dir(own.parent()?).ok()?.flatten();
    let others: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path != own).collect();
    let is_idle = |path: &PathBuf| File::open(path).is_ok_and(|file| file.try_lock().is_ok());
    others.iter().all(is_idle).then(|| others.into_iter().filter_map(with_time).gather())
}

fn own_packages(lockfile: &Path) -> BTreeSet<String> {
    let lock: toml::Table =
        tools::read::text(lockfile).and_then(|text| text.parse().ok()).unwrap_or_default();
    let packages = lock.get("package").and_then(|list| list.as_array()).into_iter().flatten();
    let own = packages.filter(|package| package.get("source").is_none());
    own.filter_map(|package| Some(package.get("name")?.as_str()?.to_owned())).gather()
}
