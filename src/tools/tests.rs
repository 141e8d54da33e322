use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::diagnostics::{Parsed, samples};
use crate::env::Env;

fn names(calls: &Calls) -> String {
    let names = calls.iter().map(|call| call.tool.map_or("?", |tool| tool.name));
    let open = calls.is_open.then_some("...");
    names.chain(open).collect::<Vec<_>>().join(", ")
}

fn scripts() -> Value {
    json!({
        "lint": "tsc --noEmit && eslint --cache .",
        "test": "vitest",
        "pretest": "prettier --check .",
        "all": "run-s --silent check:*",
        "both": "concurrently -n a,b \"npm:check:types\" \"jest --ci\"",
        "check:types": "tsc",
        "check:style": "biome check",
        "circle": "npm run circle && oxlint",
    })
}

#[test]
fn tools_are_found_behind_launchers_and_scripts() {
    for (command, expected) in [
        ("pytest -q", "pytest"),
        (".venv/bin/pytest", "pytest"),
        ("uv run --locked --group test pytest -q || exit $?", "uv, pytest"),
        ("uv run python3.12 -W error -m coverage run -m pytest", "uv, python, coverage, pytest"),
        ("python tests/check.py -m pytest", "python"),
        ("uv tool run --from x ruff format --check", "uvx, ruff format"),
        ("ruff .", "ruff check"),
        ("npx --no-install eslint@9 .", "npx, eslint"),
        ("npm run lint", "npm, tsc, eslint"),
        ("CI=true npm test", "npm, prettier, vitest"),
        ("pnpm lint", "pnpm, tsc, eslint"),
        ("pnpm exec jest", "pnpm, jest"),
        ("yarn run -T tsc", "yarn, tsc"),
        ("bun run all", "bun, npm-run-all, tsc, biome"),
        ("npm run both", "npm, npm-run-all, tsc, jest"),
        ("npm run circle", "npm, npm, oxlint"),
        ("npm run absent", "npm, ..."),
        ("npm run lint --workspaces", "npm, ..."),
        ("pnpm --filter app test", "pnpm, ..."),
        ("cd app && npm run lint", "npm, ..."),
        ("cargo +nightly clippy -- -D warnings", "cargo, cargo clippy"),
        ("timeout 5 sh -c 'go vet ./...'", "go, go vet"),
        ("mise exec node@20 -- eslint .", "mise, eslint"),
        ("bundle exec rspec", "bundler, rspec"),
        ("./gradlew check", "gradle"),
        ("make test", "make, ..."),
        ("sh check.sh", "?, ..."),
        ("echo pytest && grep -q eslint x", ""),
    ] {
        assert_eq!(names(&Calls::of(command, &scripts())), expected, "{command}");
    }
}

#[test]
fn launchers_without_end_are_not_followed_for_ever() {
    assert!(Calls::of(&"npx ".repeat(10_000), &Value::Null).is_open);
}

#[test]
fn arguments_make_a_command_unfit() {
    for (command, expected) in [
        ("vitest", Some(Unfit::WatchesUnlessInCi)),
        ("vitest run", None),
        ("npm test -- --run", None),
        ("vitest watch", Some(Unfit::NeverEnds)),
        ("ng test", Some(Unfit::NeverEnds)),
        ("ng test --watch=false", None),
        ("tsc -w", Some(Unfit::NeverEnds)),
        ("jest -w 2", None),
        ("uv run black .", Some(Unfit::Rewrites)),
        ("uv run black --check .", None),
        ("unknown --fix", Some(Unfit::Rewrites)),
        ("npx playwright test", Some(Unfit::NeedsBrowser)),
    ] {
        assert_eq!(Calls::of(command, &scripts()).unfit(), expected, "{command}");
    }
}

#[test]
fn per_file_and_narrowing_need_every_tool_to_be_sound() {
    for (command, per_file, narrows) in [
        ("pnpm exec prettier --check ${HAN_FILES}", true, true),
        ("npm run lint", false, true),
        ("prettier --check . && unknown", false, false),
        ("cargo test", false, false),
        ("make test", false, false),
        ("python check.py", false, false),
    ] {
        let calls = Calls::of(command, &scripts());
        assert_eq!((calls.is_per_file(), calls.can_narrow()), (per_file, narrows), "{command}");
    }
}

#[test]
fn each_entry_has_its_own_name_and_is_found_in_the_checks_written_for_it() {
    let mut seen = BTreeSet::new();
    for tool in all() {
        assert!(tool.spellings().iter().all(|words| seen.insert(words)), "{}", tool.name);
        for check in tool.checks {
            let calls = Calls::of(check.command, &Value::Null);
            assert!(calls.runs(tool.name), "{}", check.command);
            assert_eq!(calls.unfit(), None, "{}", check.command);
        }
    }
}

#[test]
fn each_entry_that_names_a_format_has_a_recording_in_that_format() {
    for (format, sample) in all().filter_map(|tool| tool.output) {
        let parsed = Parsed::of(samples::output(sample, "before").as_bytes(), None);
        assert!(parsed.diagnostics.iter().any(|found| found.format == format), "{sample}");
    }
}

#[test]
fn no_well_known_name_hides_another_from_the_search() {
    for name in all().flat_map(|tool| tool.files).filter(|name| !name.contains('/')) {
        for filling in ["", ".a", "z", "~"] {
            assert!(is_well_known(name.replace('*', filling).as_bytes()), "{name} with {filling}");
        }
    }
    for name in ["requirements.md", "package.json5", "CMakeLists.txt", ""] {
        assert!(!is_well_known(name.as_bytes()), "{name}");
    }
}

fn put(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

fn missing(root: &Path, command: &str, output: &str) -> Option<String> {
    let calls = Calls::of(command, &scripts());
    not_installed(&calls, output.as_bytes(), root, root).map(|missing| missing.to_string())
}

/// The outputs are those of npm 11, pnpm 10, Yarn 1, uv 0.13, Python 3.11 and Cargo 1.95.
#[test]
fn each_launcher_has_its_way_to_say_that_a_tool_is_missing() {
    let root = tempfile::tempdir().unwrap();
    for (command, output, expected) in [
        (
            "npx --no-install prettier --check .",
            "npm error npx canceled due to missing packages and no YES option: [\"prettier@3.10.3\"]",
            Some("`prettier` is not installed"),
        ),
        (
            "pnpm exec prettier",
            "undefined\n ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command \"prettier\" not found\n",
            Some("`prettier` is not installed"),
        ),
        (
            "pnpm run lint",
            "> tsc --noEmit\n\nsh: 1: tsc: not found\n ELIFECYCLE  Command failed.\n",
            Some("`tsc` is not installed"),
        ),
        ("yarn run jest", "error Command \"jest\" not found.\n", Some("`jest` is not installed")),
        (
            "uv run mypy",
            "error: Failed to spawn: mypy\n  cause: No such file or directory (os error 2)\n",
            Some("`mypy` is not installed"),
        ),
        (
            "python3 -m mypy",
            "/usr/bin/python3: No module named mypy\n",
            Some("`mypy` is not installed"),
        ),
        (
            "cargo nextest run",
            "error: no such command: `nextest`\n\nhelp: view all installed commands\n",
            Some("`cargo nextest` is not installed; run `cargo install --locked cargo-nextest`"),
        ),
        ("python3 -m pytest", "E   ModuleNotFoundError: No module named 'pytest_asyncio'\n", None),
        ("python3 -m pytest", "E   ModuleNotFoundError: No module named 'pytest.nope'\n", None),
        ("pnpm run lint", "sh: 1: helper: not found\n", None),
        ("uv run mypy", "a.py:1: error: Name \"x\" is not defined\n", None),
    ] {
        assert_eq!(missing(root.path(), command, output).as_deref(), expected, "{command}");
    }
}

#[test]
fn a_declared_package_is_missing_only_where_nothing_is_installed() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    put(root, "package.json", r#"{"dependencies": {"padder": "1"}}"#);
    put(root, "package-lock.json", "{}");
    put(root, "node_modules/.cache/x", "");
    let lacks =
        |name: &str| missing(root, "node a.js", &format!("Error: Cannot find module '{name}'"));
    assert!(
        lacks("padder/left").unwrap().ends_with("no node_modules; run `npm install --no-save`")
    );
    assert_eq!(lacks("./padder"), None);
    assert_eq!(lacks("pad"), None);
    assert_eq!(missing(root, "node a.js", "AssertionError: padder"), None);
    put(root, "node_modules/other/index.js", "");
    assert_eq!(lacks("padder"), None);
}

#[test]
fn editable_installs_and_workspace_links_lead_to_sources() {
    let keep = tempfile::tempdir().unwrap();
    let top = keep.path().canonicalize().unwrap();
    let (site, source) = ("app/.venv/lib/python3.12/site-packages", top.join("my lib"));
    for file in ["my lib/a.py", "linked/a.js", "app/.git", "app/node_modules/.pnpm/x/a.js"] {
        put(&top, file, "");
    }
    put(&top, &format!("{site}/a.pth"), &format!("import os\r\n{}\r\n", source.display()));
    let url = format!("file://{}/my%20lib", top.display());
    for (name, editable) in [("b", true), ("c", false)] {
        let origin = json!({"url": url, "dir_info": {"editable": editable}});
        put(&top, &format!("{site}/{name}-1.dist-info/direct_url.json"), &origin.to_string());
    }
    std::os::unix::fs::symlink("../../linked", top.join("app/node_modules/linked")).unwrap();
    put(&top, "own/index.js", "");
    std::os::unix::fs::symlink("../../own", top.join("app/node_modules/own")).unwrap();
    std::os::unix::fs::symlink(".pnpm/x", top.join("app/node_modules/x")).unwrap();

    let found = |command: &str| {
        let env = Env::from_iter([("PATH", "/nowhere")]);
        let strays_in = |modules: &Path| strays(modules, &|dir| dir == top.join("own"));
        let found = leads(&top.join("app"), &env, &Calls::of(command, &Value::Null), &strays_in);
        let ours = found.into_iter().filter(|lead| lead.from.starts_with(&top));
        ours.map(|lead| lead.target).collect::<Vec<_>>()
    };
    assert_eq!(found("pytest"), [source.clone(), source]);
    assert_eq!(found("jest"), [top.join("linked")]);
    assert_eq!(found("make test").len(), 3);
    assert!(found("uv run pytest").is_empty());
    assert!(found("ruff check").is_empty());
}
