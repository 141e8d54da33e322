//! Which paths join the key, and which do not.

use super::{NODE, executions, observed, send};
use crate::rig::{Ran, Repo};
use crate::soundness::shell;

/// A check's script, a set-up under which it passes, and a change that fails it.
const UNDECLARED: [(&str, &str, &str); 13] = [
    (". ./lib/rules.sh", "mkdir lib; echo : > lib/rules.sh", "echo false > lib/rules.sh"),
    ("grep -q ok env.local", "echo ok > env.local", "echo no > env.local"),
    ("grep -q ok gen/deep/x", "mkdir -p gen/deep; echo ok > gen/deep/x", "rm -r gen"),
    ("! test -e conf/strict", ":", "mkdir conf; : > conf/strict"),
    ("! test -e strict.local", ":", ": > strict.local"),
    ("! test -s notes", ": > notes", "echo x > notes"),
    ("test \"$(ls data)\" = one", "mkdir data; : > data/one", ": > data/two"),
    ("test \"$(ls gen)\" = one", "mkdir gen; : > gen/one", ": > gen/two"),
    ("! grep -rq bad data", "mkdir -p data/a; : > data/a/x", "mkdir data/b; echo bad > data/b/x"),
    ("grep -q ok via/x", "mkdir a b; echo ok > a/x; : > b/x; ln -s a via", "rm via; ln -s b via"),
    (
        "grep -q ok node_modules/lib/x",
        "echo node_modules >> .gitignore; mkdir lib node_modules; echo ok > lib/x; ln -s ../lib node_modules/lib",
        ": > lib/x",
    ),
    ("cd src && sh ../tool", "echo : > tool", "echo false > tool"),
    ("chmod +x gen/tool; gen/tool", "mkdir gen; echo : > gen/tool", "echo false > gen/tool"),
];

#[test]
fn an_ignored_file_that_is_only_statted_is_an_input_unless_the_tool_opens_all_of_its_own() {
    for (command, runs_again) in [("golangci-lint run", 0), ("linter", 1)] {
        let hook =
            format!("[hooks.t.t]\ncommand = '{command}'\nif_changed = 'src/**'\nobserve = true");
        let repo = Repo::new(&hook);
        let script = "echo run >> $LOG; test -e report.local; cat gen.local";
        repo.script("../bin/golangci-lint", script).script("../bin/linter", script);
        repo.write(".gitignore", "*.local").write("src/a", "").commit();
        repo.write("report.local", "1").write("gen.local", "1");
        assert_eq!(executions(&repo), 1);
        repo.write("report.local", "22");
        assert_eq!(executions(&repo), runs_again, "{command}");
        repo.write("gen.local", "22");
        assert_eq!(executions(&repo), 1, "{command}");
    }
}

#[test]
fn an_undeclared_input_runs_the_check_again_and_blocks_at_stop() {
    for (script, set_up, change) in UNDECLARED {
        let repo = observed("true", script);
        shell(&repo, set_up);
        repo.commit();
        assert_eq!(executions(&repo), 1, "{script}");
        send(&repo, "SessionStart").code(0);
        repo.write("src/unread.local", "");
        send(&repo, "Stop").code(0);
        assert_eq!(repo.executed(), [""; 0], "{script}");
        shell(&repo, change);
        let stop = send(&repo, "Stop");
        assert_eq!(stop.status, Some(2), "{script}: {stop:#?}");
        repo.run(&[]).code(2);
    }
}

#[test]
fn a_file_that_was_not_read_runs_nothing() {
    let repo = observed("true", "cat data/read; ls data");
    repo.write("data/read", "1").write("data/unread", "1").write("README", "1");
    executions(&repo);
    repo.write("data/unread", "2")
        .write("README", "2")
        .write("data/new.local", "")
        .write("other/x", "");
    assert_eq!(executions(&repo), 0);
    repo.write("src/b", "declared, and so an input still");
    assert_eq!(executions(&repo), 1);
}

#[test]
fn only_narrows_to_the_matches_that_were_read() {
    let repo = observed("'only'", "! grep -q bad src/a");
    repo.commit();
    executions(&repo);
    send(&repo, "SessionStart").code(0);
    repo.write("src/b", "bad");
    send(&repo, "Stop").code(0);
    repo.run(&["--since", "HEAD"]).has(NODE, "unaffected");
    assert_eq!(executions(&repo), 0);
    // A tool with a warm cache does not look for the files that it found missing before.
    repo.write("src/new", "");
    assert_eq!(executions(&repo), 1);
    repo.write("src/a", "bad").run(&[]).code(2);
}

#[test]
fn a_check_that_asks_git_is_not_narrowed() {
    let repo = observed("'only'", "git rev-parse HEAD");
    repo.commit();
    executions(&repo);
    repo.write("src/b", "new");
    assert_eq!(executions(&repo), 1);
    repo.han(&["why", NODE]).says("HEAD");
}

#[test]
fn an_earlier_pass_is_found_though_it_read_other_files() {
    let repo = observed("true", "cat $(cat which)");
    repo.write("one", "").write("two", "").write("which", "one");
    executions(&repo);
    repo.write("which", "two");
    assert_eq!(executions(&repo), 1);
    repo.write("which", "one").write("two", "no longer read");
    assert_eq!(executions(&repo), 0);
    repo.write("one", "read again");
    assert_eq!(executions(&repo), 1);
}

#[test]
fn what_a_command_makes_for_itself_is_no_input() {
    let script = r#"
        t=$(mktemp -d); echo x > $t/x; cat $t/x; rm -r $t
        mkdir -p gen/own .ruff_cache; ls gen/own . .ruff_cache
        cat state.local; echo $$ >> state.local; echo $$ > gen/own/$$; echo $$ > .ruff_cache/$$
        echo $$ > scratch.$$; cat scratch.$$; rm scratch.$$
        cat node_modules/dep/index.js"#;
    let repo = observed("true", script);
    repo.write(".gitignore", "*.local\n/gen/\nnode_modules\n")
        .write("node_modules/dep/index.js", "");
    assert_eq!(executions(&repo), 1);
    repo.write("src/a", "again");
    assert_eq!(executions(&repo), 1);
    shell(&repo, "rm -r state.local .ruff_cache gen/own/*; echo x > node_modules/dep/index.js");
    assert_eq!(executions(&repo), 0);
}

#[test]
fn a_file_that_it_makes_if_missing_and_else_reads_is_an_input() {
    let repo = observed("true", "test -e conf || echo ok > conf; grep -q ok conf");
    executions(&repo);
    repo.write("conf", "no").run(&[]).code(2);
}

#[test]
fn an_undeclared_file_that_changes_after_it_was_read_leaves_no_pass() {
    for (read, change) in [("! grep -q bad note", "note"), ("! ls data | grep -q new", "data/new")]
    {
        let script = format!(
            "{read} || exit\ntest -p $SCRATCH/go || exit 0; echo > $SCRATCH/read; read x < $SCRATCH/go"
        );
        let repo = observed("true", &script);
        repo.write("note", "ok").write("data/old", "");
        let (has_read, go) = (repo.fifo("read"), repo.fifo("go"));
        let han = repo.command(crate::rig::HAN).args(["run", "--json"]).spawn().unwrap();
        std::fs::read(has_read).unwrap();
        repo.write(change, "bad");
        std::fs::write(go, "\n").unwrap();
        Ran::wait(han).code(2);
    }
}

#[test]
fn a_dot_file_at_home_or_a_program_that_a_script_starts_runs_it_again() {
    let repo = observed("true", "grep -q ok ~/.toolrc && helper");
    repo.write("../home/.toolrc", "ok").script("../bin/helper", "true");
    executions(&repo);
    repo.write("../home/.toolrc", "no").run(&[]).code(2);
    repo.run(&[]).code(2);
    repo.write("../home/.toolrc", "ok");
    executions(&repo);
    repo.script("../bin/helper", "false").run(&[]).code(2);
}

#[test]
fn a_pass_that_read_another_checkout_is_not_stored() {
    let repo = observed("true", "cat $SCRATCH/second/src/a");
    repo.commit().git(&["worktree", "add", "-q", "../second"]);
    repo.run(&[]).code(0).says("another checkout");
    repo.run(&[]).code(0).has(NODE, "passed");
}

#[test]
fn why_since_and_verify_know_what_was_read() {
    let repo = observed("true", "! grep -q bad lib/rules");
    repo.write("lib/rules", "ok").write("lib/unread", "").commit();
    executions(&repo);
    repo.han(&["why", NODE]).code(0).says("lib/rules");
    assert_eq!(repo.run(&[]).json()["nodes"][0]["observed"]["inputs"], "observed");
    repo.han(&["hook", "verify"]).says("lib/rules");
    repo.han(&["why", "--file", "lib/rules"]).says(NODE);
    assert!(!repo.han(&["why", "--file", "lib/unread"]).stdout.contains(NODE));
    repo.write("lib/unread", "x").run(&["--since", "HEAD"]).has(NODE, "unaffected");
    repo.write("lib/rules", "bad").han(&["why", NODE]).says("lib/rules changed");
    repo.run(&["--since", "HEAD"]).code(2);
}

#[test]
fn a_check_of_listed_files_gets_them_all_only_if_something_else_that_it_read_changes() {
    let repo = observed("true", "echo \"$@\" >> $LOG; ls src; cat rules \"$@\"");
    let config = repo.read("han.toml").replace("check.sh", "check.sh ${HAN_FILES}");
    repo.write("han.toml", config).write("rules", "1").commit();
    executions(&repo);
    repo.write("src/a", "new").write("src/c", "").run(&["--since", "HEAD"]).code(0);
    assert_eq!(repo.executed(), ["c", "src/a src/c"]);
    repo.write("rules", "2").run(&["--since", "HEAD"]).code(0);
    assert_eq!(repo.executed(), ["c", "src/a src/b src/c"]);
}

#[test]
fn a_dependent_follows_what_its_dependency_read() {
    let repo = observed("true", "mkdir -p gen; cp template gen/out");
    let more = "outputs = ['gen/**']\n[hooks.p.d]\ncommand = 'grep -q ok gen/out'\n\
                if_changed = ['src/a']\ndepends_on = ['c']\nobserve = true";
    repo.write("han.toml", repo.read("han.toml") + more).write("template", "ok");
    executions(&repo);
    shell(&repo, "rm -r gen");
    repo.run(&[]).code(0).has(NODE, "cached").has("p/d@.", "cached");
    repo.write("template", "no").run(&[]).code(2).has("p/d@.", "failed");
}

#[test]
fn a_run_on_other_inputs_narrows_nothing_at_stop() {
    let repo = observed("'only'", "! grep -q bad $(cat src/which)");
    executions(repo.write("src/which", "src/a").commit());
    // A pull has the check read another file, and nobody runs it.
    repo.write("src/which", "src/b").commit();
    send(&repo, "SessionStart").code(0);
    send(repo.write("src/b", "bad"), "Stop").code(2);
}

#[test]
fn an_ignored_file_that_is_first_seen_in_mid_session_is_no_change() {
    let repo = observed("true", "cat env.local; echo 'src/b:1: error: old'; exit 1");
    repo.write("env.local", "").commit();
    send(&repo, "SessionStart").code(0);
    send(repo.write("src/a", "harmless"), "Stop").code(0);
    assert!(!repo.executed().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_tracked_file_counts_though_its_directory_is_named_like_a_cache() {
    let hook = "command = 'cd .tox && ! grep BUG *'\nif_changed = '**'\nobserve = 'only'";
    let repo = crate::rig::Repo::new(&format!("[hooks.a.check]\n{hook}"));
    repo.write(".tox/list", "fine").commit().run(&[]).code(0);
    repo.write(".tox/list", "BUG").run(&[]).code(2);
}
