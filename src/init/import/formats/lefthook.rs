//! lefthook's commands, scripts and jobs.

use serde_json::Value;

use crate::graph::upstream::manifest::{entries, items, strings};
use crate::init::import::patterns;
use crate::init::import::task::{CHECKING_HOOKS, FILES, Imported, Kind, Task};
use crate::init::quote;
use crate::path::RepoPath;
use crate::shell::Script;

/// Every name that its file can have.
pub fn file_names() -> impl Iterator<Item = String> {
    let endings = ["yml", "yaml", "toml", "json", "jsonc"];
    let stems = ["lefthook", ".lefthook", ".config/lefthook"].into_iter();
    stems.flat_map(move |stem| endings.map(|ending| format!("{stem}.{ending}")))
}

/// What a group hands down to its jobs.
#[derive(Clone, Default)]
struct Inherited {
    globs: Vec<String>,
    excluded: Vec<Value>,
    root: String,
    variables: Vec<(String, String)>,
    /// The command whose output is `{files}`.
    lister: String,
}

struct Reader<'a> {
    file: &'a RepoPath,
    config: &'a Value,
    hook: &'a str,
    imported: &'a mut Imported,
}

pub fn read(file: &RepoPath, config: &Value, imported: &mut Imported) {
    for key in ["extends", "remotes"].into_iter().filter(|key| config.get(key).is_some()) {
        imported.leave_out(file, key, "han reads only this file");
    }
    for (hook, group) in entries(config) {
        if !["commands", "scripts", "jobs"].iter().any(|key| group.get(key).is_some()) {
            continue;
        }
        if !CHECKING_HOOKS.contains(&hook.as_str()) {
            imported.leave_out(file, hook, "it is no pre-commit or pre-push hook");
        } else if group["skip"] == true {
            imported.leave_out(file, hook, "it is switched off");
        } else {
            let inherited = Inherited::default().with(group);
            Reader { file, config, hook, imported }.group(group, &inherited);
        }
    }
}

impl Inherited {
    fn with(&self, job: &Value) -> Self {
        let mut own = self.clone();
        own.globs.extend(strings(&job["glob"]));
        own.excluded.extend(job.get("exclude").cloned());
        own.root = job["root"].as_str().unwrap_or(&self.root).to_owned();
        own.lister = job["files"].as_str().unwrap_or(&self.lister).to_owned();
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        own.variables.extend(entries(&job["env"]).map(|(name, value)| (name.clone(), text(value))));
        own
    }
}

/// Whether a command only asks git for all files or for the changed ones, as han does itself.
fn lists_all_or_changed(command: &str) -> bool {
    let [only] = &Script::parse(command).commands[..] else { return false };
    match (only.name(), &Vec::from_iter(only.arguments())[..]) {
        ("git", ["ls-files", rest @ ..]) => rest.iter().all(|word| word.starts_with('-')),
        ("git", ["diff" | "diff-tree", rest @ ..]) => !rest.contains(&"--"),
        _ => false,
    }
}

impl Reader<'_> {
    fn group(&mut self, group: &Value, inherited: &Inherited) {
        for (name, job) in entries(&group["commands"]) {
            self.job(name, job, None, inherited);
        }
        for (name, job) in entries(&group["scripts"]) {
            self.job(name, job, Some(name), inherited);
        }
        for job in items(&group["jobs"]) {
            let name = ["name", "script", "run"].iter().find_map(|key| job[key].as_str());
            self.job(name.unwrap_or(self.hook), job, job["script"].as_str(), inherited);
        }
    }

    fn job(&mut self, name: &str, job: &Value, script: Option<&str>, inherited: &Inherited) {
        let own = inherited.with(job);
        if job["skip"] == true {
            return self.imported.leave_out(self.file, name, "it is switched off");
        }
        if let Some(group) = job.get("group") {
            return self.group(group, &own);
        }
        match self.task(name, job, script, &own) {
            Ok(task) => self.imported.tasks.push(task),
            Err(reason) => self.imported.leave_out(self.file, name, reason),
        }
    }

    fn task(
        &self,
        name: &str,
        job: &Value,
        script: Option<&str>,
        own: &Inherited,
    ) -> Result<Task, &'static str> {
        if job["interactive"] == true || job["use_stdin"] == true {
            return Err("it asks a question");
        }
        let mut command = match script {
            Some(script) => {
                let dir = self.config["source_dir"].as_str().unwrap_or(".lefthook");
                let path = quote(&format!("{}/{}/{script}", dir.trim_end_matches('/'), self.hook));
                format!("{} {path}", job["runner"].as_str().unwrap_or_default())
            }
            None => job["run"].as_str().ok_or("it has no command")?.to_owned(),
        };
        if let Some(arguments) = job["args"].as_str() {
            command = format!("{} {arguments}", command.trim_end());
        }
        for (name, text) in entries(&self.config["templates"]) {
            command = command.replace(&format!("{{{name}}}"), text.as_str().unwrap_or_default());
        }
        if command.contains("{files}") && !lists_all_or_changed(&own.lister) {
            return Err("a command of its own chooses its files");
        }
        for slot in ["{staged_files}", "{push_files}", "{all_files}", "{files}"] {
            for spelling in [format!("\"{slot}\""), format!("'{slot}'"), slot.into()] {
                command = command.replace(&spelling, FILES);
            }
        }
        if ["{0}", "{1}", "{2}"].iter().any(|argument| command.contains(argument)) {
            return Err("it needs git's arguments");
        }
        if command.contains(FILES) && strings(&job["file_types"]).any(|it| it != "not symlink") {
            return Err("its `file_types` has no equal among han's patterns");
        }
        let exports =
            own.variables.iter().map(|(name, value)| format!("export {name}={}; ", quote(value)));
        let command = exports.collect::<String>() + command.trim();

        let dir = RepoPath::root().resolve(&own.root).ok_or("its root is outside the project")?;
        let files = if command.contains(FILES) { self.files(own, &dir) } else { Some(Vec::new()) };
        Ok(Task {
            files: files.ok_or("its `glob` or `exclude` has no equal among han's patterns")?,
            dir,
            rewrites: job["stage_fixed"] == true,
            ..Task::new(Kind::Commit, "lefthook", self.file, name, command)
        })
    }

    /// lefthook matches paths from the root, whatever the job's own `root`.
    fn files(&self, own: &Inherited, dir: &RepoPath) -> Option<Vec<String>> {
        let translate = |glob: &String| match self.config["glob_matcher"].as_str() {
            Some("doublestar") => Some(vec![glob.clone()]),
            _ => patterns::from_loose_glob(glob),
        };
        let mut included = own.globs.iter().map(translate).collect::<Option<Vec<_>>>()?.concat();
        included.extend(included.is_empty().then(|| "**".into()));
        let mut excluded = Vec::new();
        for exclude in &own.excluded {
            match exclude.as_str() {
                Some(regex) => excluded.extend(patterns::from_regex(regex)?),
                None => {
                    for glob in strings(exclude) {
                        excluded.extend(translate(&glob)?);
                    }
                }
            }
        }
        let from_dir = |pattern: &String| match pattern.strip_prefix(&format!("{dir}/")) {
            Some(below) => below.to_owned(),
            None if dir.is_root() || pattern.starts_with("**") => pattern.clone(),
            None => format!("/{pattern}"),
        };
        let excluded = excluded.iter().map(|pattern| format!("!{}", from_dir(pattern)));
        Some(included.iter().map(from_dir).chain(excluded).collect())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_job_whose_files_han_cannot_choose_is_left_out() {
        let config = json!({"pre-push": {"files": "git diff --name-only main", "commands": {
            "changed": {"run": "a {files}"},
            "listed": {"run": "a {files}", "files": "git ls-files conf"},
            "typed": {"run": "a {push_files}", "file_types": "executable"},
        }}});
        let mut imported = Imported::default();
        read(&RepoPath::root().join("lefthook.yml"), &config, &mut imported);
        assert_eq!(Vec::from_iter(imported.tasks.iter().map(|it| &it.name)), ["changed"]);
        assert_eq!(
            Vec::from_iter(imported.left_out.iter().map(|it| &it.name)),
            ["listed", "typed"]
        );
    }
}
