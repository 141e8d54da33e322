//! The part of a key that lies outside the project's sources: variables, programs and runtimes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use serde_json::Value;

use super::Fingerprinter;
use super::implicit::installed_in;
use super::manifest::{Kind, Part};
use super::needs::{NEEDS_VERSION, Needs, Program, Python};
use super::selection::Gathered;
use crate::digest::{Digest, Hasher};
use crate::graph::{Node, Spec};
use crate::path::RepoPath;
use crate::tools::Calls;
use crate::tools::python::{self, ENVIRONMENTS, MANAGED_LOCKFILE};

impl Fingerprinter<'_> {
    pub(super) fn gather_environment(&self, node: &Node, into: &mut Gathered) {
        let spec = &node.spec;
        let setting = self.settings.get(&spec.index, || self.setting(spec).into());
        into.unindexed.extend_from_slice(&setting);
        for tool in spec.tools().iter().filter(|tool| self.depends_on_dir(tool)) {
            into.unindexed.push(Part::named(
                Kind::Tool,
                &**tool,
                self.tool(tool, &node.dir).digest,
            ));
        }

        let needs = self.needs(node);
        for name in needs.variables.iter().filter(|name| !spec.variables.matches(name.as_bytes())) {
            into.unindexed.extend(self.disk.env.get(name).map(|value| {
                let value =
                    value.as_bytes().replace(self.disk.dirs.top().as_os_str().as_bytes(), "${TOP}");
                variable(name.as_bytes(), &value)
            }));
        }
        if node.is_check() && !needs.files.is_empty() {
            for dir in node.dir.ancestors() {
                needs.files.iter().for_each(|name| self.gather_file(&dir.join(name), false, into));
            }
        }
        // With `tools`, the user has said which programs count.
        if node.hook().tools.is_none() {
            self.gather_runtimes(node, &needs, into);
        }
    }

    /// The variables that the hook names, and the tools that are the same in every directory.
    fn setting(&self, spec: &Spec) -> Vec<Part> {
        let variables =
            self.disk.env.iter().filter(|(name, _)| spec.variables.matches(name.as_bytes()));
        let variables = variables.map(|(name, value)| variable(name.as_bytes(), value.as_bytes()));
        let tools = spec.tools().iter().filter(|tool| !self.depends_on_dir(tool));
        let tools = tools.map(|tool| {
            Part::named(Kind::Tool, &**tool, self.tool(tool, &RepoPath::root()).digest)
        });
        variables.chain(tools).collect()
    }

    fn needs(&self, node: &Node) -> Arc<Needs> {
        let command = &node.hook().command;
        let plain = || {
            let mut needs = Needs::of(&Calls::of(command, &Value::Null));
            // Few are set, and each of the hook's nodes would look for them all.
            needs.variables.retain(|name| self.disk.env.get(name).is_some());
            Arc::new(needs)
        };
        let plain = self.needs.get(&node.spec.index, plain);
        if !plain.wants_scripts {
            return plain;
        }
        let mut manifests = node.dir.ancestors().map(|dir| dir.join("package.json"));
        let found = manifests.find_map(|path| Some((self.tree.content(path.bytes())?, path)));
        let Some((content, path)) = found else { return plain };
        let (mut question, mut basis) = (Hasher::new("needs"), Hasher::new("table"));
        question.bytes(command).digest(content.digest);
        basis.number(NEEDS_VERSION);
        if let Some(known) = self.disk.memo.recall(&question, &basis) {
            return Arc::new(known);
        }
        // The disk may have moved on since the scan.
        let bytes = self.disk.read(&path).unwrap_or_default();
        if Digest::of(&bytes) != content.digest {
            return plain;
        }
        let package = crate::graph::upstream::manifest::json(
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'),
        );
        let needs = Needs::of(&Calls::of(command, &package.unwrap_or_default()["scripts"]));
        self.disk.memo.note(&question, &basis, &needs);
        Arc::new(needs)
    }

    fn gather_runtimes(&self, node: &Node, needs: &Needs, into: &mut Gathered) {
        let env = &self.disk.env;
        for runtime in &needs.programs {
            let covers = |tool: &String| {
                tool == runtime || self.tool(tool, &node.dir).interpreter.as_ref() == Some(runtime)
            };
            if !node.spec.tools().iter().any(covers) {
                let digest = self.tool(runtime, &node.dir).digest;
                into.unindexed.push(Part::named(Kind::Tool, &**runtime, digest));
            }
        }
        if needs.java {
            let java =
                env.text("JAVA_HOME").map_or("java".into(), |home| format!("{home}/bin/java"));
            into.unindexed.push(Part::named(
                Kind::Tool,
                "java",
                self.tool(&java, &node.dir).digest,
            ));
        }
        if let Some(python) = needs.python {
            self.gather_python(node, python, into);
        }
    }

    fn gather_python(&self, node: &Node, python: Python, into: &mut Gathered) {
        let (env, root) = (&self.disk.env, self.disk.root());
        let has = |dir: &RepoPath, name: &str| {
            self.tree.dir(dir.bytes()).is_some_and(|dir| dir.get(name.as_bytes()).is_some())
        };
        let is_home = |dir: &RepoPath| {
            has(dir, MANAGED_LOCKFILE) || ENVIRONMENTS.iter().any(|name| has(dir, name))
        };
        let home = node.dir.ancestors().find(is_home).unwrap_or_default();
        let parts = self.pythons.get(&(home.clone(), python), || {
            let dir = home.on(root);
            let own = ENVIRONMENTS.iter().find(|name| has(&home, name)).map(|name| dir.join(name));
            let environment = match python {
                Python::Managed => Some(python::managed(&dir, env)),
                Python::AsFound => own.or_else(|| python::active_virtual(env).map(Path::to_owned)),
            };
            let content = |program: &Path| self.file_hasher.file(program).map(|file| file.digest);
            let present = environment.as_ref().and_then(|environment| {
                python::interpreter_files(environment).iter().find_map(|file| content(file))
            });
            let digest = present.or_else(|| match python {
                Python::Managed => content(&python::managed_interpreter(&dir, env)?),
                Python::AsFound => Some(self.tool("python3", &home).digest),
            });
            let mut parts = vec![Part::named(Kind::Tool, "python", digest.unwrap_or_default())];
            // Beside uv.lock the well-known files leave these out, since `uv run` would see to them.
            if let Some(environment) = environment
                && python == Python::AsFound
                && has(&home, MANAGED_LOCKFILE)
            {
                parts.push(Part::named(
                    Kind::Tool,
                    "the installed packages",
                    installed_in(&environment),
                ));
            }
            parts.into()
        });
        into.unindexed.extend_from_slice(&parts);
    }

    fn depends_on_dir(&self, tool: &str) -> bool {
        self.has_relative_search_path || tool.contains('/')
    }

    fn tool(&self, name: &str, dir: &RepoPath) -> Arc<Program> {
        let identify = || Arc::new(self.identify(name, &dir.on(self.disk.root())));
        if self.depends_on_dir(name) {
            identify()
        } else {
            self.tools.get(&name.to_owned(), identify)
        }
    }
}

fn variable(name: &[u8], value: &[u8]) -> Part {
    let digest = Hasher::new("variable").bytes(name).bytes(value).finish();
    Part::named(Kind::Variable, name.to_str_lossy(), digest)
}
