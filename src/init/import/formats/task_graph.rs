//! turbo.json and nx's files, which say how the packages' tasks depend on each other.

use serde_json::Value;

use crate::graph::upstream::manifest::{entries, items, strings};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GraphTask {
    pub name: String,
    /// The one package that it is for. The root is `//`.
    pub package: Option<String>,
    /// `task` or `^task`, as in han.
    pub depends_on: Vec<String>,
    /// Patterns from the package's directory.
    pub outputs: Vec<String>,
    /// Patterns from the root, for inputs beside the package's own files.
    pub inputs: Vec<String>,
    pub variables: Vec<String>,
    pub is_uncached: bool,
    /// Why it cannot be a hook.
    pub flaw: Option<&'static str>,
}

pub fn turbo(config: &Value) -> Vec<GraphTask> {
    let tasks = config.get("tasks").unwrap_or(&config["pipeline"]);
    let read = |(id, task): (&String, &Value)| {
        let (package, name) =
            id.split_once('#').map_or((None, id.as_str()), |(package, name)| (Some(package), name));
        // Before version 2, `$NAME` among the dependencies was a variable.
        let (old_variables, depends_on): (Vec<_>, Vec<_>) =
            strings(&task["dependsOn"]).partition(|entry| entry.starts_with('$'));
        let variables =
            strings(&config["globalEnv"]).chain(strings(&task["env"])).chain(old_variables);
        let from_root = strings(&task["inputs"])
            .filter_map(|it| Some(it.strip_prefix("$TURBO_ROOT$/")?.to_owned()));
        let inputs = strings(&config["globalDependencies"]).chain(from_root);
        GraphTask {
            name: name.into(),
            package: package.map(str::to_owned),
            // `lib#build` is, as a rule, the task of a package that this one uses.
            depends_on: depends_on
                .iter()
                .map(|it| it.split_once('#').map_or(it.clone(), |(_, name)| format!("^{name}")))
                .collect(),
            outputs: strings(&task["outputs"]).filter(|it| !it.contains('$')).collect(),
            inputs: inputs.filter(|it| !it.starts_with(['$', '!'])).collect(),
            variables: variables
                .filter(|it| !it.starts_with('!'))
                .map(|it| it.trim_start_matches('$').into())
                .collect(),
            is_uncached: task["cache"] == false,
            flaw: match () {
                _ if task["persistent"] == true => Some("it never ends"),
                _ if task["interactive"] == true => Some("it asks a question"),
                _ => None,
            },
        }
    };
    entries(tasks).map(read).collect()
}

/// From `targetDefaults` of nx.json, or `targets` of a project.
pub fn nx(targets: &Value) -> Vec<GraphTask> {
    let dependency = |entry: &Value| {
        let is_upstream =
            entry["dependencies"] == true || entry.get("projects").is_some_and(|it| it != "self");
        let named =
            || Some(format!("{}{}", if is_upstream { "^" } else { "" }, entry["target"].as_str()?));
        entry.as_str().map(str::to_owned).or_else(named)
    };
    let output = |path: String| {
        let (sign, path) = path.strip_prefix('!').map_or(("", path.as_str()), |path| ("!", path));
        let path = path.strip_prefix("{projectRoot}/").filter(|path| !path.contains("{project"))?;
        Some(format!("{sign}{path}"))
    };
    let read = |(name, target): (&String, &Value)| {
        let inputs = || items(&target["inputs"]).iter();
        let from_root =
            inputs().filter_map(|input| input.as_str()?.strip_prefix("{workspaceRoot}/"));
        GraphTask {
            name: name.clone(),
            package: None,
            depends_on: items(&target["dependsOn"]).iter().filter_map(dependency).collect(),
            outputs: strings(&target["outputs"]).filter_map(output).collect(),
            inputs: from_root.map(str::to_owned).collect(),
            variables: inputs()
                .filter_map(|input| Some(input["env"].as_str()?.to_owned()))
                .collect(),
            is_uncached: target["cache"] == false,
            flaw: (target["continuous"] == true).then_some("it never ends"),
        }
    };
    entries(targets).map(read).collect()
}

/// The commands of one of nx's targets, unless an executor stands for them.
pub fn nx_commands(target: &Value) -> Option<String> {
    let options = &target["options"];
    let listed =
        items(&options["commands"]).iter().map(|entry| entry.get("command").unwrap_or(entry));
    let all = [&target["command"], &options["command"]].into_iter().chain(listed);
    let commands: Vec<_> = all.filter_map(Value::as_str).collect();
    (!commands.is_empty()).then(|| commands.join(" && "))
}

/// The targets that these arguments of nx ask for, each with its project unless it is for all.
pub fn nx_targets(args: &[String]) -> Vec<(Option<&str>, &str)> {
    let values = |options: &[&str]| {
        let mut is_taken = false;
        let mut found = Vec::new();
        for word in args.iter().flat_map(|arg| arg.split(['=', ','])) {
            match word.starts_with('-') {
                true => is_taken = options.contains(&word),
                false => found.extend(is_taken.then_some(word)),
            }
        }
        found
    };
    match args {
        [run, name, ..] if run == "run" => name
            .split_once(':')
            .map(|(project, target)| (Some(project), target))
            .into_iter()
            .collect(),
        _ => {
            let mut projects: Vec<_> =
                values(&["-p", "--projects"]).into_iter().map(Some).collect();
            projects.extend(projects.is_empty().then_some(None));
            let targets = values(&["-t", "--target", "--targets"]);
            targets
                .iter()
                .flat_map(|&target| projects.iter().map(move |&it| (it, target)))
                .collect()
        }
    }
}
