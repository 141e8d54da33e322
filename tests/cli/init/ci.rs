//! `han init` against what a repository's CI runs.

use super::{bare, executed, names_with_reasons};
use crate::rig::Repo;
use crate::soundness::runs;

const CRATE: [(&str, &str); 2] = [("Cargo.toml", ""), ("src/lib.rs", "")];

fn with_workflow(files: &[(&str, &str)], workflow: &str) -> Repo {
    bare(&[files, &[(".github/workflows/ci.yml", workflow)]].concat())
}

#[test]
fn checks_get_the_arguments_and_variables_of_ci_on_each_service() {
    let github = "on: [pull_request]\nenv: {RUSTFLAGS: -D warnings, CARGO_TERM_COLOR: always}\n\
        jobs: {a: {steps: [{uses: actions/checkout@v5}, {run: cargo clippy --verbose -- -W x}, {run: cargo test --all-features}]}}";
    let gitlab = "variables: {RUSTFLAGS: -D warnings}\na: {script: [cargo clippy -- -W x, cargo test --all-features]}";
    let circle = "jobs: {a: {environment: {RUSTFLAGS: -D warnings}, steps: \
        [checkout, {run: cargo clippy -- -W x}, {run: {command: cargo test --all-features}}]}}";
    for file in [
        (".github/workflows/ci.yml", github),
        (".gitlab-ci.yml", gitlab),
        (".circleci/config.yml", circle),
    ] {
        let repo = bare(&[&CRATE[..], &[file]].concat());
        repo.script("../bin/tool", r#"echo "$RUSTFLAGS$CARGO_TERM_COLOR: $*" >> $LOG"#);
        repo.han(&["init"]).code(0).says("Your CI does not run these").says("rust/check-format");
        runs(
            &repo,
            &[
                "-D warnings: clippy --keep-going -- -W x",
                "-D warnings: test --no-fail-fast --all-features",
            ],
        );
    }
}

#[test]
fn what_only_ci_runs_is_named_and_releases_are_not_looked_at() {
    let workflow = "
on: {push: {branches: [main]}}
jobs:
  checks:
    strategy: {matrix: {task: [lint, 'check:licences', 'test:e2e', build]}}
    steps:
    - run: npm ci
    - run: npm run ${{ matrix.task }}
    - run: shellcheck a.sh && ./mystery --all
    - {run: yamllint ., continue-on-error: true}
    - uses: someone/scanner@v1
  database:
    services: {db: {image: postgres}}
    steps: [{run: pytest db}]
  publish:
    steps: [{run: npm test}]
";
    let package = r#"{"scripts": {"lint": "eslint .", "test": "jest", "check:licences": "licensee",
        "test:e2e": "playwright test", "build": "rollup -c"}}"#;
    let repo = with_workflow(&[("package.json", package), ("a.sh", "")], workflow);
    repo.write(
        ".github/workflows/tags.yml",
        "on: {push: {tags: [v*]}}\njobs: {a: {steps: [{run: mypy .}]}}",
    );
    let reasons = [
        ("npm run test:e2e: playwright test", "needs a browser"),
        ("npm run build: rollup -c", "a build"),
        ("./mystery --all", "cannot tell"),
        ("someone/scanner", "cannot see"),
        ("pytest db", "needs a service"),
    ];
    names_with_reasons(&repo, &reasons).says("Your CI also runs");
    let executed = executed(&repo);
    assert_eq!(executed.len(), 3, "{executed:?}");
    for (line, start) in
        executed.iter().zip(["npm run check:licences", "npm run lint", "shellcheck"])
    {
        assert!(line.starts_with(&format!("repo: {start}")), "{executed:?}");
    }
}

#[test]
fn an_nx_target_runs_once_and_only_if_ci_runs_it() {
    let project = r#"{"name": "api", "targets": {"test": {}, "lint": {}}}"#;
    let scripts = r#"{"scripts": {"test": "nx run-many --target=test --all", "lint": "nx run-many -t lint"}}"#;
    for (package, ci, expected) in [
        (scripts, "npm test", "repo: npm run test"),
        (
            "{}",
            "npx nx run-many -t lint,build; npx jest",
            "api: npx --no-install nx run api:lint --skip-nx-cache",
        ),
    ] {
        let files = [("nx.json", "{}"), ("package.json", package), ("api/project.json", project)];
        let repo =
            with_workflow(&files, &format!("on: push\njobs: {{a: {{steps: [{{run: '{ci}'}}]}}}}"));
        repo.han(&["init"]).code(0);
        repo.run(&[]).code(0);
        let mut ran = executed(&repo);
        ran.retain(|line| !line.contains("jest"));
        assert_eq!(ran, [expected]);
    }
}

#[test]
fn only_the_packages_that_ci_checks_are_switched_on() {
    let package = |name| format!(r#"{{"name": "{name}", "scripts": {{"lint": "eslint ."}}}}"#);
    for command in [
        "turbo run lint --filter=lib",
        "pnpm --filter ./p/lib lint",
        "cd p/lib; npm run lint",
        "nx run lib:lint",
    ] {
        let root = format!(r#"{{"workspaces": ["p/*"], "scripts": {{"ci": "{command}"}}}}"#);
        let (lib, demo) = (package("lib"), package("demo"));
        let files = [
            ("package.json", &*root),
            ("p/lib/package.json", &lib),
            ("p/demo/package.json", &demo),
        ];
        let repo = with_workflow(&files, "on: push\njobs: {a: {steps: [{run: npm run ci}]}}");
        repo.han(&["init"]).code(0).says("js/lint-demo");
        runs(&repo, &["lib: npm run lint"]);
    }
}

#[test]
fn a_ci_that_han_cannot_follow_is_taken_to_run_the_tests() {
    let workflow =
        "on: push\nenv: {RUSTFLAGS: -Dwarnings}\njobs: {a: {steps: [{run: cargo run -p xtask}]}}";
    let repo = with_workflow(&CRATE, workflow);
    names_with_reasons(&repo, &[("cargo run -p xtask", "cannot tell")])
        .says("RUSTFLAGS=-Dwarnings cargo test");
    runs(&repo, &["repo: cargo test --workspace --no-fail-fast"]);
}

#[test]
fn a_git_hook_keeps_a_check_on_that_ci_does_not_run() {
    let repo = with_workflow(&CRATE, "on: push\njobs: {a: {steps: [{run: ./ci.sh}]}}");
    repo.write("ci.sh", "#!/bin/sh\ncargo test --workspace\n")
        .write(".githooks/pre-commit", "cargo fmt");
    repo.han(&["init"]).code(0);
    assert_eq!(
        executed(&repo),
        ["repo: cargo fmt --check", "repo: cargo test --workspace --no-fail-fast"]
    );
}

#[test]
fn a_coverage_threshold_is_kept_and_mere_reports_are_not() {
    for (theirs, ending) in [
        ("--cov=a --cov-fail-under=90", "--cov=a --cov-fail-under=90"),
        ("--cov a -x", "errors -x"),
    ] {
        let workflow = format!("on: push\njobs: {{a: {{steps: [{{run: pytest {theirs}}}]}}}}");
        let repo = with_workflow(&[("pytest.ini", ""), ("test_a.py", "")], &workflow);
        repo.han(&["init"]).code(0);
        let executed = executed(&repo);
        assert!(executed[0].ends_with(ending), "{executed:?}");
    }
}

#[test]
fn a_formatter_that_ci_gives_the_whole_directory_gets_every_file_by_name() {
    let package = r#"{"devDependencies": {"prettier": "3"}}"#;
    let files = [("package.json", package), ("a.md", "")];
    let repo =
        with_workflow(&files, "on: push\njobs: {a: {steps: [{run: npx prettier --check .}]}}");
    repo.han(&["init"]).code(0).says("--ignore-unknown ${HAN_FILES}");
    assert!(executed(&repo)[0].ends_with(".github/workflows/ci.yml a.md package.json"));
}

fn workflow_of(steps: &str) -> String {
    format!("on: push\njobs: {{a: {{steps: [{steps}]}}}}")
}

#[test]
fn a_formatter_that_ci_gives_the_whole_directory_runs_once() {
    let project = [("pyproject.toml", "[tool.ruff.format]"), ("a.py", "")];
    let repo = with_workflow(&project, &workflow_of("{run: ruff format --check .}"));
    assert!(!repo.han(&["init"]).code(0).stderr.contains("Your CI also runs"));
    assert_eq!(executed(&repo), ["repo: ruff format --force-exclude --check a.py"]);
}

#[test]
fn a_check_stays_on_where_ci_asks_a_program_that_han_cannot_follow_for_its_job() {
    let project = [("pyproject.toml", "[tool.ruff]\n[tool.mypy]"), ("a.py", "")];
    let repo = with_workflow(&project, &workflow_of("{run: nox -s type_check}"));
    repo.han(&["init"]).code(0);
    let executed = executed(&repo);
    assert!(matches!(&executed[..], [only] if only.contains("mypy")), "{executed:?}");
}

#[test]
fn the_list_of_tox_stays_on_beside_a_ci_that_han_cannot_read() {
    let tox = "[tox]\nenvlist = lint\n[testenv:lint]\ncommands = flake8";
    let repo = bare(&[("tox.ini", tox), (".travis.yml", "script: tox")]);
    repo.han(&["init"]).code(0);
    assert_eq!(executed(&repo), ["repo: tox -e lint"]);
}

#[test]
fn steps_count_by_their_conditions_and_one_for_another_shell_is_named() {
    let steps = "{run: mypy ., shell: 'nix develop -c bash {0}'}, {run: pytest, shell: /bin/bash -e}, \
        {run: flake8, if: '${{ false }}'}, {run: pylint a, if: runner.os == 'Windows'}";
    let repo = with_workflow(&[], &workflow_of(steps));
    names_with_reasons(&repo, &[("nix develop -c bash {0}: mypy .", "cannot see")]);
    assert_eq!(executed(&repo), ["repo: pytest "]);
}

#[test]
fn a_reason_names_the_hook_that_is_written_in_the_end() {
    let files = [
        ("pyproject.toml", "[tool.ruff]"),
        ("a.py", ""),
        ("tox.ini", "[testenv:lint]\ncommands = ruff check"),
        (".pre-commit-config.yaml", "repos: [{repo: other, hooks: [{id: ruff-check}]}]"),
    ];
    let repo = with_workflow(&files, &workflow_of("{run: tox -e lint}"));
    names_with_reasons(&repo, &[("ruff-check", "tox/lint runs")]);
}

#[test]
fn a_script_of_ci_that_runs_oxfmt_is_taken_only_if_it_checks() {
    let package = r#"{"scripts": {"format:ci": "oxfmt . --check", "tidy:all": "oxfmt ."}}"#;
    let steps = "{run: npm run format:ci}, {run: npm run tidy:all}";
    let repo = with_workflow(&[("package.json", package)], &workflow_of(steps));
    repo.han(&["init"]).code(0).says("oxfmt may check the files that han writes");
    assert_eq!(executed(&repo), ["repo: npm run format:ci"]);
}
