//! Each thing that a key covers, changed by itself.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use super::{CHECK, link, passed, rewrite_unseen, runs, settle, shell};
use crate::rig::{HAN, Ran, Repo};

fn checked() -> Repo {
    passed(CHECK, &[("src/a", "fine")])
}

#[test]
fn a_rewrite_that_keeps_size_and_mtime_runs() {
    let repo = checked();
    runs(&repo, &[]);
    rewrite_unseen(&repo.path("src/a"), "bad!");
    repo.run(&[]).code(2);
}

#[test]
fn a_rewrite_straight_after_a_run_is_seen() {
    let repo = checked();
    for round in 0..20 {
        rewrite_unseen(&repo.path("src/a"), format!("{round:4}"));
        repo.run(&[]).code(0).has("p/check@.", "passed");
        rewrite_unseen(&repo.path("src/a"), "bad!");
        repo.run(&[]).code(2);
    }
}

#[test]
fn a_file_dated_in_the_future_is_cached_and_still_watched() {
    let repo = checked();
    shell(&repo, "touch -t 203701010000 src/a");
    runs(&repo, &[]);
    rewrite_unseen(&repo.path("src/a"), "bad!");
    repo.run(&[]).code(2);
}

#[test]
fn touching_a_file_or_undoing_an_edit_is_cached() {
    let repo = checked();
    shell(&repo, "touch src/a han.toml");
    runs(&repo, &[]);
    repo.write("src/a", "other");
    runs(&repo, &["check"]);
    repo.write("src/a", "fine");
    runs(&repo, &[]);
    shell(&repo, "cp -R src copy; rm -r src; mv copy src; mkdir src/empty; chmod g+w src/a");
    runs(&repo, &[]);
}

#[test]
fn adding_renaming_removing_and_changing_kind_or_mode_run() {
    let repo = checked();
    for change in [
        "echo one > src/b",
        "mv src/b src/c",
        "chmod +x src/c",
        "mv src/a x; mv src/c src/a; mv x src/c",
        "mkdir src/d; mv src/c src/d/c",
        "mv src/d src/e",
        "rm -r src/e; : > src/e",
        "rm src/e; ln -s a src/e",
        "rm src/e; ln -s ./a src/e",
        "rm src/e; ln -s nowhere src/e",
        "rm src/e",
    ] {
        shell(&repo, change);
        runs(&repo, &["check"]);
    }
}

#[test]
fn what_a_link_leads_to_is_an_input() {
    let repo = checked();
    repo.write(".gitignore", "ignored\n");
    let outside = repo.scratch.join("outside");
    for target in [repo.path("other/file"), repo.path("ignored/file"), outside.join("file")] {
        for to in [&target, target.parent().unwrap()] {
            repo.write(&target, "fine");
            link(&repo, "src/link", to);
            runs(&repo, &["check"]);
            rewrite_unseen(&target, "bad!");
            repo.run(&[]).code(2);
            repo.executed();
        }
    }
}

#[test]
fn a_link_that_loops_or_dangles_does_no_harm() {
    let repo = passed(&CHECK.replace("-R", "-r"), &[("src/a", "fine")]);
    shell(&repo, "ln -s self src/self; ln -s . src/here; ln -s ../later src/later; mkfifo src/p");
    runs(&repo, &["check"]);
    repo.write("later", "now");
    runs(&repo, &["check"]);
}

#[test]
fn odd_names_are_inputs() {
    let repo = checked();
    let mut names = vec![&b"src/a\nb"[..], b"src/ a ", b"src/.hidden", b"src/[a]*?", b"src/a\\b"];
    // macOS refuses names that are not UTF-8.
    names.extend(cfg!(target_os = "linux").then_some(&b"src/\xff\xfe/\xc3"[..]));
    for name in names.into_iter().map(OsStr::from_bytes) {
        for text in ["one", "two"] {
            repo.write(name, text);
            runs(&repo, &["check"]);
        }
    }
}

#[test]
fn a_large_file_is_judged_by_content() {
    let repo = checked();
    let mut bytes = vec![b'.'; 9 << 20];
    repo.write("src/large", &bytes);
    runs(&repo, &["check"]);
    shell(&repo, "touch src/large");
    runs(&repo, &[]);
    bytes[8 << 20] = b'!';
    rewrite_unseen(&repo.path("src/large"), bytes);
    runs(&repo, &["check"]);
}

const PACKAGE: &str = r#"
[hooks.p.check]
command = "sh ../../tools/check.sh --config=../../rules.cfg"
dirs_with = ["marker"]
if_changed = ["src/**"]
"#;

#[test]
fn lockfiles_configuration_the_command_and_what_it_names_are_inputs() {
    let files = [("p/a/marker", ""), ("p/a/src/a", ""), ("tools/check.sh", "echo check >> $LOG")];
    let repo = passed(PACKAGE, &files);
    for file in [
        "pnpm-lock.yaml",
        "Cargo.lock",
        "eslint.config.mjs",
        ".tool-versions",
        ".cargo/config.toml",
        "p/ruff.toml",
        "p/a/package.json",
        "p/a/marker",
        "rules.cfg",
    ] {
        for text in ["{}", "{ }"] {
            repo.write(file, text);
            runs(&repo, &["check"]);
        }
    }
    repo.write("tools/check.sh", "echo again >> $LOG");
    runs(&repo, &["again"]);
    repo.write("han.toml", PACKAGE.replace("--config", "--strict --config"));
    runs(&repo, &["again"]);
    repo.write("README.md", "").write("p/b/Cargo.lock", "").write("tools/other.sh", "");
    runs(&repo, &[]);
}

#[test]
fn configuration_between_a_node_and_its_files_is_an_input() {
    let config = CHECK.replace(r#""src/**""#, r#""**/*.ts", "!vendor/**""#);
    let repo = passed(&config, &[("src/deep/a.ts", ""), ("vendor/b.ts", ""), ("other/c.py", "")]);
    super::dispatch(&repo, "SessionStart").code(0);
    repo.write("src/.eslintrc.json", "{}");
    super::dispatch(&repo, "Stop").code(0);
    assert_eq!(repo.executed(), ["check"]);
    repo.write("src/deep/.prettierrc", "{}");
    repo.han(&["why", "p/check@."]).says("src/deep/.prettierrc was added");
    runs(&repo, &["check"]);
    repo.write("vendor/package.json", "{}").write("other/ruff.toml", "");
    runs(&repo, &[]);
}

#[test]
fn a_pass_from_before_an_install_does_not_outlive_it() {
    let files = [("src/a", ""), (".gitignore", "node_modules\n.venv"), ("pnpm-lock.yaml", "2")];
    let repo = passed(CHECK, &files);
    let packages = ".venv/lib/python3.13/site-packages";
    for version in ["1", "2"] {
        repo.write("node_modules/.pnpm/lock.yaml", version);
        runs(&repo, &["check"]);
        shell(&repo, &format!("rm -rf .venv; mkdir -p {packages}/lib-{version}.dist-info"));
        runs(&repo, &["check"]);
    }
    repo.write("node_modules/.cache/x", "").write(format!("{packages}/__pycache__/x.pyc"), "");
    runs(&repo, &[]);
}

#[test]
fn keys_that_cannot_change_a_verdict_are_cached() {
    let repo = checked();
    let more = "# note\ntip = 'Mend it.'\ndescription = 'Checks'\ntimeout = 99\nmutex = 'm'\n";
    repo.write("han.toml", format!("{CHECK}{more}").replace('\n', "\r\n"));
    runs(&repo, &[]);
}

#[test]
fn a_plugins_files_are_inputs_wherever_it_lies() {
    let hook =
        "hooks:\n  check:\n    command: sh $CLAUDE_PLUGIN_ROOT/run.sh\n    if_changed: [a]\n";
    for dir in ["plugins/p", "../p"] {
        let repo = Repo::new(&format!("plugin_paths = ['{dir}']"));
        repo.write("a", "").write(format!("{dir}/han-plugin.yml"), hook);
        repo.write(format!("{dir}/run.sh"), "echo check >> $LOG");
        runs(&repo, &["check"]);
        repo.write(format!("{dir}/lib/helper.sh"), "");
        runs(&repo, &["check"]);
    }
}

#[test]
fn another_version_of_the_tool_runs() {
    let repo = Repo::new("[hooks.p.c]\ncommand = 'A=1 lint a && true'\nif_changed = ['a']");
    repo.write("a", "").script("../bin/lint", "echo 1 >> $LOG");
    runs(&repo, &["1"]);
    repo.script("../bin/lint", "echo 2 >> $LOG").script("../first/lint", "echo 3 >> $LOG");
    runs(&repo, &["2"]);
    shell(&repo, "PATH=$SCRATCH/first:$PATH han run");
    assert_eq!(repo.executed(), ["3"]);
    // The same program is the same tool, wherever it is installed.
    shell(&repo, "cp ../bin/lint ../first/lint; PATH=$SCRATCH/first:$PATH han run");
    assert_eq!(repo.executed(), [""; 0]);
}

#[test]
fn a_tool_is_found_behind_the_programs_that_only_start_it() {
    for command in ["env A=1 nice -n 5 lint", "echo a | xargs -n 1 lint", "timeout 60s lint"] {
        let repo = Repo::new(&format!("[hooks.p.c]\ncommand = '{command}'\nif_changed = ['*']"));
        repo.script("../bin/timeout", "shift; \"$@\"");
        for version in ["1", "2"] {
            repo.script("../bin/lint", &format!("echo {version} >> $LOG"));
            runs(&repo, &[version]);
        }
    }
}

#[test]
fn declared_and_ignored_tools_are_inputs() {
    let config = "[hooks.p.c]\ncommand = '.venv/bin/lint'\nif_changed = ['a']\ntools = ['inner']";
    let repo = Repo::new(config);
    repo.write("a", "").write(".gitignore", ".venv").script(".venv/bin/lint", "echo 1 >> $LOG");
    runs(&repo, &["1"]);
    repo.script("../bin/inner", "");
    runs(&repo, &["1"]);
    repo.script(".venv/bin/lint", "echo 2 >> $LOG");
    runs(&repo, &["2"]);
}

#[test]
fn a_tools_interpreter_is_part_of_it() {
    let repo = Repo::new("[hooks.p.c]\ncommand = 'npm'\nif_changed = ['a']");
    shell(&repo, "echo '#!/usr/bin/env node' > ../bin/npm; chmod +x ../bin/npm; : > a");
    for version in ["20", "22"] {
        repo.script("../bin/node", &format!("echo {version} >> $LOG"));
        runs(&repo, &[version]);
    }
}

#[test]
fn a_version_managers_choice_is_part_of_the_tool() {
    let repo = Repo::new("[hooks.p.c]\ncommand = 'lint'\nif_changed = ['a']");
    repo.write("a", "").script("../pyenv/shims/lint", "echo lint >> $LOG");
    let executions = |setting: &str| {
        shell(&repo, &format!("{setting} PATH=$SCRATCH/pyenv/shims:$PATH han run"));
        repo.executed().len()
    };
    assert_eq!([executions(""), executions(""), executions("PYENV_VERSION=3.9")], [1, 0, 1]);
    repo.write("../pyenv/version", "3.13");
    assert_eq!(executions(""), 1);
}

#[test]
fn a_variable_that_is_unset_empty_or_set_gives_three_keys_and_stays_secret() {
    const SECRET: &str = "s3cr3t-va1ue";
    let repo = passed(&format!("{CHECK}env = ['TOKEN', 'APP_*']"), &[("src/a", "")]);
    let with = |name: &str, value: &str, args: &[&str]| {
        let ran = Ran::of(repo.command(HAN).args(args).env(name, value)).code(0);
        assert!(!ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET));
        ran
    };
    for (name, value) in [("TOKEN", ""), ("TOKEN", SECRET), ("APP_X", SECRET), ("APP_Y", SECRET)] {
        with(name, value, &["why", "p/check@."]).says(name);
        with(name, value, &["run", "--json"]).has("p/check@.", "passed");
        with(name, value, &["run", "--json"]).has("p/check@.", "cached");
    }
    with("OTHER", SECRET, &["run", "--json"]).has("p/check@.", "cached");
    shell(&repo, &format!("! grep -r {SECRET} .git"));
}

#[test]
fn patterns_that_match_nothing_warn_and_never_leave_a_pass() {
    let repo = Repo::new(&CHECK.replace("src/**", "scr/**"));
    repo.write("src/a", "fine");
    repo.run(&[]).code(0).says("match no file");
    repo.write("src/a", "bad");
    repo.run(&[]).code(2);
}

#[test]
fn a_failure_always_runs_again() {
    let repo = Repo::new("[hooks.p.c]\ncommand = 'test -e ../mended'\nif_changed = ['*']");
    repo.run(&[]).code(2);
    repo.write("../mended", "");
    repo.run(&[]).code(0).has("p/c@.", "passed");
}

#[test]
fn a_pass_is_not_reused_once_the_same_inputs_have_failed() {
    let repo = passed("[hooks.p.c]\ncommand = '! test -e ../broken'\nif_changed = ['*']", &[]);
    repo.write("../broken", "");
    repo.run(&["--no-cache"]).code(2);
    repo.run(&[]).code(2);
}

#[test]
fn a_key_is_the_same_in_a_copy_elsewhere() {
    let repo = checked();
    link(&repo, "src/link", "a");
    settle(&repo);
    shell(&repo, "cp -RP . ../copy");
    repo.run(&["-C", "../copy"]).code(0).has("p/check@.", "cached");
    repo.write("../copy/src/a", "bad!");
    repo.run(&["-C", "../copy"]).code(2);
    repo.run(&["--rehash"]).code(0).has("p/check@.", "cached");
}

#[test]
fn a_dir_test_that_cannot_start_keeps_its_node_and_is_asked_again() {
    for (program, why) in [("no-such-program", "exit 127"), ("./marker", "exit 126")] {
        let repo = Repo::new(&format!(
            "[hooks.p.c]\ncommand = 'false'\ndirs_with = 'marker'\nif_changed = 'marker'\n\
             dir_test = 'echo ask >> $LOG; {program}'"
        ));
        repo.write("a/marker", "").write("b/marker", "");
        for _ in 0..2 {
            let ran = repo.run(&[]).code(2).has("p/c@a", "failed").has("p/c@b", "failed");
            ran.says("p/c@a is kept (with 1 more), since its dir_test gave no answer").says(why);
            assert_eq!(repo.executed().len(), 2);
        }
    }
}

#[test]
fn a_dir_test_is_remembered_until_its_directory_changes() {
    let config = r#"
        [hooks.p.c]
        command = "echo run >> $LOG"
        dirs_with = ["marker"]
        dir_test = "echo ask >> $LOG; grep -q yes marker"
        if_changed = ["*"]"#;
    let repo = passed(config, &[("a/marker", "yes"), ("b/marker", "not")]);
    repo.run(&[]).code(0);
    assert!(!repo.executed().contains(&"run".into()));
    rewrite_unseen(&repo.path("b/marker"), "yes");
    repo.run(&[]).code(0).has("p/c@b", "passed").has("p/c@a", "cached");
}

#[test]
fn what_a_command_changes_beyond_the_tree_is_judged_in_the_same_run() {
    for file in ["../bin/checker", "src/.npmrc", "named.local", "node_modules/.package-lock.json"] {
        let repo = Repo::new(&format!(
            r#"
            [hooks.p.check]
            command = "checker"
            dirs_with = "a"
            if_changed = ["a"{}]
            [hooks.p.other]
            command = "if test -s go; then echo '# more' >> {file}; fi"
            if_changed = ["go"]
            "#,
            if file == "named.local" { r#", "/named.local""# } else { "" }
        ));
        repo.script("../bin/checker", "echo check >> $LOG");
        repo.write(".gitignore", ".npmrc\n*.local\nnode_modules\n")
            .write("package-lock.json", "{}");
        for name in ["src/a", "go", "src/.npmrc", "named.local", "node_modules/.package-lock.json"]
        {
            repo.write(name, "");
        }
        super::settle(&repo);
        repo.write("go", "now").run(&[]);
        assert!(repo.executed().contains(&"check".to_owned()), "{file}");
    }
}
