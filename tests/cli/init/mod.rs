//! `han init`: the han.toml that it writes, and its edit of Claude Code's settings.

mod ci;
mod import;
mod javascript;
mod languages;
mod long;
mod settings;
mod update;

use crate::rig::{HAN, Ran, Repo};

/// Stand-ins that log `directory: command line`, since what matters here is what han starts where.
const TOOLS: &str = "npm npx pnpm yarn bun cargo cargo-fmt cargo-clippy uv poetry ruff mypy pytest \
    go gofmt golangci-lint make just tox speller eslint prettier shellcheck";

/// A repository with these files, after `han init`.
fn initialised(files: &[(&str, &str)]) -> Repo {
    let repo = bare(files);
    repo.han(&["init"]).code(0);
    repo
}

fn bare(files: &[(&str, &str)]) -> Repo {
    let repo = Repo::without_git();
    repo.git(&["init", "-q", "--template="]);
    files.iter().for_each(|(path, text)| _ = repo.write(path, text));
    repo.script("../bin/tool", r#"echo "${PWD##*/}: ${0##*/} $*" >> $LOG"#);
    for tool in TOOLS.split_whitespace() {
        std::os::unix::fs::symlink("tool", repo.scratch.join("bin").join(tool)).unwrap();
    }
    repo
}

/// Runs `han init`, which must give each of these names its reason on one line.
#[track_caller]
fn names_with_reasons(repo: &Repo, reasons: &[(&str, &str)]) -> Ran {
    let ran = repo.han(&["init"]).code(0);
    for (name, reason) in reasons {
        let is_named = |line: &str| line.contains(&format!("`{name}`")) && line.contains(reason);
        assert!(ran.stderr.lines().any(is_named), "no `{name}`: {reason} in:\n{}", ran.stderr);
    }
    ran
}

/// What a passing `han run` starts, sorted.
#[track_caller]
fn executed(repo: &Repo) -> Vec<String> {
    repo.run(&[]).code(0);
    crate::config::logged(repo)
}

#[test]
fn a_repository_with_no_known_tool_gets_a_file_that_runs() {
    let repo = bare(&[("README.md", "")]);
    repo.han(&["init"]).code(0).says("no hook").says("[hooks.project.test]");
    repo.han(&["run"]).code(0);
    let sample = repo.read("han.toml").replace("# [", "[").replace("# command", "command");
    repo.write("han.toml", sample.replace("# if_changed", "if_changed"));
    repo.han(&["graph"]).code(0).says("project/test");
}

#[test]
fn the_file_has_no_line_that_a_check_of_line_lengths_would_refuse() {
    let ids = ["check-merge-conflict", "debug-statements", "trailing-whitespace", "check-yaml"];
    let hooks = ids.map(|id| format!("{{id: {id}}}")).join(", ");
    let config = format!("repos:\n- {{repo: https://example.com/h, rev: v1, hooks: [{hooks}]}}\n");
    let text = initialised(&[(".pre-commit-config.yaml", &config)]).read("han.toml");
    assert!(text.contains("check-yaml"), "{text}");
    assert!(text.lines().all(|line| line.len() <= 80), "{text}");
}

#[test]
fn a_han_toml_is_never_overwritten() {
    let repo = bare(&[("Cargo.toml", ""), ("han.toml", "# Mine.\n")]);
    repo.han(&["init"]).code(0).says("Kept han.toml");
    assert_eq!(repo.read("han.toml"), "# Mine.\n");
}

#[test]
fn a_dry_run_shows_a_patch_of_what_a_real_one_does() {
    let repo = bare(&[("Cargo.toml", ""), (".claude/settings.json", "{\"model\": \"x\"}\n")]);
    let patch = repo.commit().han(&["init", "--dry-run"]).code(0).stdout;
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    repo.write("../patch", patch).han(&["init"]).code(0);
    repo.git(&["apply", "--reverse", "../patch"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

#[test]
fn from_a_subdirectory_it_writes_at_the_root() {
    let repo = bare(&[("Cargo.toml", ""), ("src/lib.rs", "")]);
    repo.han(&["-C", "src", "init"]).code(0);
    assert!(repo.read("han.toml").contains("cargo test"));
    assert!(repo.read(".claude/settings.json").contains("han hook dispatch"));
}

#[test]
fn a_manifest_that_cannot_be_read_is_named() {
    bare(&[("package.json", "{")]).han(&["init"]).code(0).says("cannot read package.json");
}

#[test]
fn a_han_that_the_project_installs_is_the_one_that_is_registered() {
    let npm =
        [("package.json", r#"{"devDependencies": {"han-hooks": "0.1"}}"#), ("a.js", ""), ("a", "")];
    let uv = [
        ("pyproject.toml", "dependency-groups.dev = ['han-hooks==0.1']"),
        ("uv.lock", "[[package]]\nname = \"han-hooks\""),
        ("a.py", ""),
    ];
    for (files, program) in [(npm, "node_modules/.bin/han"), (uv, ".venv/bin/han")] {
        let repo = initialised(&files);
        repo.script(program, r#"echo "own $*" >> $LOG"#);
        let settings: serde_json::Value =
            serde_json::from_str(&repo.read(".claude/settings.json")).unwrap();
        let command = settings["hooks"]["Stop"][0]["hooks"][0]["command"].as_str().unwrap();
        for dir in [repo.root.clone(), repo.path(".claude/worktrees/new")] {
            Ran::of(repo.command("sh").args(["-c", command]).env("CLAUDE_PROJECT_DIR", dir))
                .code(0);
            assert_eq!(repo.executed(), ["own hook dispatch"]);
        }
    }
}

#[test]
fn the_commands_that_an_agent_and_git_are_given_start_the_projects_own_han() {
    let package = r#"{"devDependencies": {"han-hooks": "0.1"}, "scripts": {"lint": "eslint ."}}"#;
    let repo = bare(&[("package.json", package), (".gitignore", "node_modules"), ("a.js", "")]);
    repo.script("../bin/tool", "! grep -H BUG a.js");
    repo.script("../bin/han", "echo Another han.; exit 9");
    let own = repo.path("node_modules/.bin/han");
    std::fs::create_dir_all(own.parent().unwrap()).unwrap();
    Ran::of(repo.command("cp").arg(HAN).arg(&own)).code(0);
    repo.han(&["init", "--git-hook"]).code(0);
    repo.commit();

    let event = |name| {
        let payload =
            serde_json::json!({"session_id": "s", "hook_event_name": name, "cwd": repo.root});
        Ran::fed(repo.command(own.to_str().unwrap()).args(["hook", "dispatch"]), payload)
    };
    let hint = event("SessionStart").code(0).stdout;
    repo.write("a.js", "BUG");
    let report = event("Stop").code(2).stderr;
    let rerun = report.lines().find_map(|line| line.strip_prefix("Rerun: ")).unwrap();
    for command in [hint.split('`').nth(1).unwrap(), rerun, "git commit -qam Change"] {
        Ran::of(repo.command("sh").args(["-c", command]).env("HAN_SESSION_ID", "s"))
            .says("a.js:BUG");
    }
}
