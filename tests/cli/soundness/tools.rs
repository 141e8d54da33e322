//! What the table of tools adds to a key, and how a tool's own state is kept from lying.

use super::{link, passed, runs, settle, shell};
use crate::rig::{HAN, Ran, Repo};

fn hook(command: &str) -> String {
    format!("[hooks.p.check]\ncommand = '''{command}'''\nif_changed = ['src/**']\n")
}

/// A repository with one check, where each of `tools` is a stand-in that logs `run`.
fn with_tools(command: &str, tools: &[&str]) -> Repo {
    let repo = Repo::new(&hook(command));
    repo.write("src/a", "good").write(".gitignore", ".venv\nout\nnode_modules\n*cache\n*info\n");
    for tool in tools {
        repo.script(format!("../bin/{tool}"), "echo run >> $LOG");
    }
    repo
}

fn run_with(repo: &Repo, variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Ran {
    Ran::of(repo.command(HAN).args(["run", "--json"]).env(variable, value))
}

#[test]
fn a_variable_that_narrows_a_run_counts_for_the_commands_that_could_heed_it() {
    for (command, counts) in [
        ("pytest", true),
        ("uv run python -m pytest", true),
        ("npm test", true),
        ("make test", true),
        ("npm run lint", false),
        ("ruff check", false),
    ] {
        let repo = with_tools(command, &["pytest", "uv", "npm", "make", "ruff"]);
        repo.write("package.json", r#"{"scripts": {"test": "pytest", "lint": "eslint"}}"#);
        run_with(&repo, "PYTEST_ADDOPTS", "-k quick").code(0);
        repo.executed();
        runs(&repo, if counts { &["run"] } else { &[] });
    }
}

#[test]
fn a_tools_own_file_counts_only_for_that_tool() {
    for (command, expected) in [("bundle exec rspec", &["run"][..]), ("bundle exec rubocop", &[])] {
        let repo = with_tools(command, &["bundle"]);
        settle(&repo);
        runs(repo.write(".rspec", "--tag quick"), expected);
    }
}

#[test]
fn the_node_behind_a_launcher_that_is_no_script_counts() {
    let repo = with_tools("pnpm exec vitest run", &["pnpm", "node"]);
    settle(&repo);
    runs(repo.script("../bin/node", "another"), &["run"]);
}

#[test]
fn the_python_behind_uv_counts_and_is_foreseen_before_there_is_an_environment() {
    let repo = with_tools("uv run pytest", &["python3", "python3.10"]);
    let sync =
        "[ -d .venv ] || { mkdir -p .venv/bin; ln -s $SCRATCH/bin/python3 .venv/bin/python; }";
    repo.script("../bin/uv", &format!("{sync}; echo run >> $LOG")).write("uv.lock", "");
    runs(&repo, &["run"]);
    repo.script("../bin/python3.10", "another");
    link(&repo, ".venv/bin/python", repo.scratch.join("bin/python3.10"));
    runs(&repo, &["run"]);
}

#[test]
fn clones_with_the_same_packages_in_their_own_environments_share_passes() {
    let install = r#"
        site=.venv/lib/python3.12/site-packages
        mkdir -p .venv/bin $site/pytest-9.dist-info $site/app-1.dev$$.dist-info
        echo '{"url": "file://'$PWD'", "dir_info": {"editable": true}}' > $site/app-1.dev$$.dist-info/direct_url.json
        ln -s /bin/sh .venv/bin/python
        printf '#!%s/.venv/bin/python\necho run >> $LOG\n' $PWD > .venv/bin/pytest
        chmod +x .venv/bin/pytest
        PATH=$PWD/.venv/bin:$PATH HAN_CACHE_DIR=$SCRATCH/cache han run"#;
    for command in [".venv/bin/pytest", "pytest"] {
        let repo = with_tools(command, &[]);
        shell(repo.commit(), install);
        shell(&repo, &format!("git clone -q . ../two; cd ../two; {install}"));
        assert_eq!(repo.executed(), ["run"], "{command}");
    }
}

/// Like make, it copies its source only if that is newer than the copy.
const MAKE: &str = "[ out -nt src/a ] || cp src/a out; grep -q good out";

#[test]
fn a_source_that_comes_back_with_an_old_time_is_built() {
    for (command, arrival) in [
        ("make", "mv ../kept/a src/a"),
        ("sh build.sh", "cp -p ../kept/a src/a"),
        ("make", "rm -r src; mv ../kept src"),
    ] {
        let repo = with_tools(command, &[]);
        repo.script("../bin/make", MAKE).write("build.sh", "make").write("Makefile", "");
        shell(repo.write("../kept/a", "bad"), "touch -t 202001010000 ../kept/a");
        settle(&repo);
        shell(&repo, arrival);
        repo.run(&[]).code(2);
    }
}

#[test]
fn a_source_keeps_its_time_unless_a_build_could_take_it_for_old() {
    let time = |repo: &Repo| repo.path("src/a").metadata().unwrap().modified().unwrap();
    for (command, edit) in [("make", "echo good > src/a"), ("ruff", "touch -t 202001010000 src/a")]
    {
        let repo = with_tools(command, &[command]);
        settle(&repo);
        shell(&repo, edit);
        let before = time(&repo);
        runs(repo.write("src/b", ""), &["run"]);
        assert_eq!(time(&repo), before, "{command}");
    }
}

#[test]
fn a_compilers_record_is_believed_only_with_the_outputs_that_it_describes() {
    let repo = with_tools("npm run build", &[]);
    repo.write("han.toml", hook("npm run build") + "outputs = ['out/**']");
    repo.write("package.json", r#"{"scripts": {"build": "tsc"}}"#).write("src/b", "1");
    let compile = r#"mkdir -p out; for f in a b; do
        grep -qsx "$f $(cat src/$f)" a.tsbuildinfo || { cp src/$f out; echo $f >> $LOG; }
        done; for f in a b; do echo "$f $(cat src/$f)"; done > a.tsbuildinfo"#;
    settle(repo.script("../bin/npm", compile));
    runs(repo.write("src/a", "better"), &["a"]);
    // The first pass is restored, and the record still speaks of the second.
    runs(repo.write("src/a", "good"), &[]);
    runs(repo.write("src/a", "better").write("src/b", "2"), &["a", "b"]);
    shell(&repo, "rm -r out");
    runs(repo.write("src/b", "3"), &["a", "b"]);
}

#[test]
fn a_linter_does_not_skip_files_by_its_own_cache() {
    for (options, cache) in [("--cache", ".eslintcache"), ("--cache --cache-location out", "out")] {
        let repo = with_tools(&format!("eslint {options}"), &[]);
        let lint = format!("[ -f {cache} ] || grep -q good src/a && : > {cache}");
        settle(repo.script("../bin/eslint", &lint));
        repo.write("src/a", "bad").run(&[]).code(2);
    }
}

#[test]
fn a_pass_in_doubt_is_not_stored_and_the_user_hears_why() {
    for (command, reason) in
        [("pytest --lf", "`--lf`"), ("eslint --cache", "have git ignore .eslintcache")]
    {
        let repo = with_tools(command, &["pytest", "eslint"]);
        repo.write(".gitignore", "").write(".eslintcache", "mine");
        for _ in 0..2 {
            repo.run(&[]).code(0).says("is not cached").says(reason);
            assert_eq!(repo.executed(), ["run"]);
        }
        assert_eq!(repo.read(".eslintcache"), "mine");
    }
}

#[test]
fn packages_that_lead_into_another_checkout_leave_no_pass() {
    let editable = "mkdir -p .venv/lib/python3/site-packages; echo $SCRATCH/repo/src > .venv/lib/python3/site-packages/a.pth";
    for (command, set_up) in [
        ("pytest", format!("git worktree add -q ../two; cd ../two; {editable}")),
        ("pytest", format!("git clone -q . ../two; cd ../two; {editable}")),
        (
            "jest",
            "git worktree add -q ../two; cd ../two; ln -s $SCRATCH/repo/node_modules .".into(),
        ),
        ("jest", "git worktree add -q out/two; cd out/two".into()),
    ] {
        let repo = with_tools(command, &[command]);
        link(
            repo.write("pyproject.toml", "project.name = 'a'").commit(),
            "node_modules/a",
            "../src",
        );
        shell(&repo, &format!("{set_up}; han run; han run")).says("another checkout");
        assert_eq!(repo.executed(), ["run", "run"], "{set_up}");
        runs(&repo, &["run"]);
    }
}

#[test]
fn a_link_that_is_turned_to_another_checkout_is_noticed_though_it_was_in_order_before() {
    let repo = with_tools("jest", &["jest"]);
    repo.commit().git(&["worktree", "add", "-q", "../two"]);
    link(&repo, "node_modules/@scope/a", "../../src");
    runs(&repo, &["run"]);
    link(&repo, "node_modules/@scope/a", "../../../two/src");
    repo.run(&["--no-cache"]).says("another checkout");
}

#[test]
fn an_editable_install_of_this_checkout_or_of_another_project_is_no_doubt() {
    let repo = passed(&hook("echo run >> $LOG; python3 --version || true"), &[("src/a", "")]);
    repo.write("pyproject.toml", "project.name = 'a'")
        .write("../lib/pyproject.toml", "project.name = 'b'");
    let paths = format!("{0}/repo/src\n{0}/lib\n", repo.scratch.display());
    repo.write(".venv/lib/python3/site-packages/a.pth", paths).git(&["init", "-q", "../lib"]);
    runs(&repo, &["run"]);
}

#[test]
fn cargo_does_not_take_another_checkouts_build_from_a_shared_directory() {
    let repo = with_tools("cargo check --offline --quiet", &[]);
    repo.write("Cargo.toml", "[package]\nname = 'a'\nversion = '0.1.0'\nedition = '2021'");
    repo.write("Cargo.lock", "version = 4\n\n[[package]]\nname = \"a\"\nversion = \"0.1.0\"\n");
    repo.write("src/lib.rs", "").commit().git(&["worktree", "add", "-q", "../two"]);
    repo.write("../two/src/lib.rs", "broken");
    let in_dir = |dir: &str, program: &str, args: &[&str]| {
        let mut command = repo.command(program);
        // rustup finds its toolchains through the user's home.
        let home = std::env::var_os("HOME").map(|home| std::path::Path::new(&home).join(".rustup"));
        command.envs(home.map(|home| ("RUSTUP_HOME", home)));
        command.envs(
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"RUSTUP_")),
        );
        command.env("CARGO_TARGET_DIR", repo.scratch.join("target"));
        Ran::of(command.current_dir(repo.scratch.join(dir)).args(args))
    };
    in_dir("repo", "cargo", &["check", "--offline"]).code(0);
    in_dir("two", HAN, &["run"]).code(2).says("broken");
    in_dir("repo", HAN, &["run"]).code(0);
    in_dir("repo", HAN, &["run"]).code(0).says("1 cached");
}

#[test]
fn a_build_in_a_shared_directory_beside_another_checkouts_leaves_no_pass() {
    let repo = with_tools("cargo test", &[]);
    repo.write("Cargo.lock", "[[package]]\nname = 'a'")
        .commit()
        .git(&["worktree", "add", "-q", "../two"]);
    repo.write("../two/src/a", "other");
    repo.script("../bin/cargo", "[ ! -d .git ] || han -C ../two run");
    run_with(&repo, "CARGO_TARGET_DIR", repo.scratch.join("target"))
        .code(0)
        .says("at the same time");
}
