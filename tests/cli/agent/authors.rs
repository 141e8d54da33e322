//! Whose a change is, where no editing tool says so.

use serde_json::json;

use super::{Agent, Answer, packages, registered};
use crate::rig::{Ran, Repo};
use crate::soundness::{eventually, shell};

#[test]
fn a_shell_edit_belongs_to_the_agent_whose_call_was_open() {
    let repo = registered(packages(""));
    let (author, reader) = (Agent::start(&repo, "author"), Agent::start(&repo, "reader"));
    reader.bash("cat a/x.txt");
    author.bash("echo BUG > a/x.txt");
    reader.bash("echo more >> b/x.txt");
    reader.stop().is_silent();
    author.stop().blocks_with("BUG");
}

#[test]
fn an_edit_under_two_open_calls_counts_for_both() {
    let repo = registered(packages(""));
    let (one, other) = (Agent::start(&repo, "one"), Agent::start(&repo, "other"));
    other.call("PreToolUse", "make");
    one.bash("echo BUG > a/x.txt");
    other.call("PostToolUse", "make");
    one.stop().blocks_with("BUG");
    other.stop().blocks_with("BUG");
}

#[test]
fn an_edit_is_its_authors_alone_though_anothers_call_ends_before_its_event() {
    let repo = registered(packages(""));
    let (author, other) = (Agent::start(&repo, "author"), Agent::start(&repo, "other"));
    other.call("PreToolUse", "make");
    repo.write("a/x.txt", "BUG\n");
    other.call("PostToolUse", "make");
    let (input, response) = (json!({"file_path": "a/x.txt"}), json!({"originalFile": "fine\n"}));
    let call = json!({"tool_name": "Edit", "tool_input": input, "tool_response": response});
    author.send("PostToolUse", call).is_silent();
    other.stop().is_silent();
    author.stop().blocks_with("BUG");
}

#[test]
fn what_the_user_saves_is_not_the_agents_between_turns_or_during_one() {
    let repo = registered(packages(""));
    let agent = Agent::start(&repo, "s");
    agent.prompt();
    agent.stop().is_silent();
    repo.write("a/x.txt", "BUG between turns\n");
    agent.prompt();
    agent.bash("echo fine > a/y.txt");
    repo.write("b/x.txt", "BUG in the turn\n");
    agent.stop().code(0);
    agent.prompt();
    agent.edit("a/y.txt", "BUG own\n");
    agent.stop().blocks_with("BUG own");
}

#[test]
fn an_edit_that_the_user_undoes_before_the_next_scan_is_undone_by_the_user() {
    let repo = packages("");
    repo.write("a/x.txt", "BUG old\n");
    let repo = registered(repo);
    let (mender, other) = (Agent::start(&repo, "mender"), Agent::start(&repo, "other"));
    other.prompt();
    mender.edit("a/x.txt", "fine\n");
    repo.write("a/x.txt", "BUG old\n");
    other.bash("echo fine > a/y.txt");
    other.stop().code(0);
}

#[test]
fn what_a_background_command_writes_later_is_the_agents() {
    let repo = registered(packages(""));
    let agent = Agent::start(&repo, "s");
    agent.call("PreToolUse", "generate");
    let response = json!({"backgroundTaskId": "task"});
    let call = json!({"tool_name": "Bash", "tool_use_id": "t", "tool_response": response});
    agent.send("PostToolUse", call).is_silent();
    repo.write("a/x.txt", "BUG\n");
    agent.stop().blocks_with("BUG");
}

#[test]
fn in_plan_mode_nothing_is_the_agents_and_no_writer_runs() {
    let format =
        "[hooks.t.format]\ncommand = 'echo tidy > a/x.txt'\nif_changed = 'a/*'\nwrites = true";
    let repo = packages(format);
    let agent = Agent::start(&repo, "s");
    repo.write("a/x.txt", "BUG half written");
    agent.stop_with(json!({"permission_mode": "plan"})).is_silent();
    assert_eq!(repo.read("a/x.txt"), "BUG half written");
}

/// With a branch `theirs` that broke `b` long ago.
fn with_foreign_branch() -> Repo {
    let repo = packages("");
    let long_ago = "GIT_AUTHOR_DATE=2020-01-01T00:00 GIT_COMMITTER_DATE=2020-01-01T00:00";
    let script = format!(
        "export {long_ago}; git commit -q --amend --no-edit --reset-author; git checkout -qb theirs
        echo 'BUG theirs' > b/x.txt; git commit -qam Break; git checkout -q main"
    );
    shell(&repo, &script);
    repo
}

#[test]
fn what_git_brings_is_not_the_agents_and_its_own_commits_are() {
    let own = "echo more >> a/x.txt; git commit -qam Mine";
    for (before, movement) in [
        (":", "git checkout -q theirs"),
        (":", "git pull -q . theirs"),
        (":", "git reset -q --hard theirs"),
        (own, "git merge -q --no-edit theirs"),
        (own, "git rebase -q theirs"),
    ] {
        let repo = with_foreign_branch();
        let agent = Agent::start(&repo, "s");
        agent.bash(&format!("{before}; {movement}"));
        assert_eq!(agent.stop().status, Some(0), "{movement}");
        agent.bash("echo 'BUG own' >> b/x.txt; git commit -qam Mine");
        agent.stop().blocks_with("BUG own");
    }
}

#[test]
fn a_fault_of_its_own_stays_the_agents_through_a_rebase_or_a_stash() {
    for movement in [
        "git commit -qam Mine; git rebase -q theirs",
        "git stash -q; git checkout -q theirs; git stash pop",
    ] {
        let repo = with_foreign_branch();
        let agent = Agent::start(&repo, "s");
        agent.edit("a/x.txt", "BUG own\n");
        agent.bash(movement);
        assert!(!agent.stop().blocks_with("BUG own").contains("BUG theirs"));
    }
}

#[test]
fn the_agents_of_a_workflow_answer_for_themselves() {
    let repo = packages("");
    let agent = Agent::start(&repo, "s");
    let worker = agent.spawn("worker");
    worker.edit("a/x.txt", "BUG\n");
    let tasks = json!([{"id": "flow", "type": "workflow", "status": "running"}]);
    agent.stop_with(json!({"background_tasks": tasks})).is_silent();
    worker.stop().blocks_with("BUG");
}

#[test]
fn a_file_is_its_authors_while_the_stop_that_formatted_it_still_runs() {
    let format = "command = 'grep -q tidy a/x.txt || echo tidy >> a/x.txt'\nwrites = true";
    let wait = "command = ': > $SCRATCH/began; until test -e $SCRATCH/go; do sleep 0.02; done'";
    let hooks = format!(
        "[hooks.u.format]\n{format}\nif_changed = 'a/*'\n[hooks.u.wait]\n{wait}\nif_changed = 'a/*'"
    );
    let repo = packages(&hooks);
    let (author, reader) = (Agent::start(&repo, "author"), Agent::start(&repo, "reader"));
    author.edit("a/x.txt", "BUG\n");
    std::thread::scope(|scope| {
        let stop = scope.spawn(|| author.stop());
        eventually("the formatter's end", || repo.path("../began").exists());
        let answer: Ran = reader.stop();
        repo.write("../go", "");
        answer.is_silent();
        stop.join().unwrap().blocks_with("BUG");
    });
}

#[test]
fn a_handler_after_an_edit_changes_nobodys_share() {
    let repo = registered(packages("[hooks.t.note]\ncommand = 'true'\nevent = 'PostToolUse'"));
    let (first, second) = (Agent::start(&repo, "first"), Agent::start(&repo, "second"));
    first.edit("a/x.txt", "one\n\nfine\n");
    second.edit("a/x.txt", "one\n\nfine\nBUG\n");
    first.stop().code(0);
    second.stop().blocks_with("BUG");
}

#[test]
fn what_a_generator_makes_of_an_agents_change_is_that_agents() {
    for how in
        ["if_changed = ['in', 'a/x.txt']\nwrites = true", "if_changed = 'in'\noutputs = 'a/x.txt'"]
    {
        let command = "cmp -s in a/x.txt || cp in a/x.txt";
        let repo = packages(&format!("[hooks.t.make]\ncommand = '{command}'\n{how}"));
        repo.write("in", "fine\n");
        let repo = registered(repo);
        let (first, second) = (Agent::start(&repo, "first"), Agent::start(&repo, "second"));
        [&first, &second].iter().for_each(|agent| agent.prompt());
        first.edit("in", "better\n");
        first.stop().code(0);
        second.edit("in", "BUG\n");
        second.stop().blocks_with("BUG");
    }
}

#[test]
fn a_call_counts_though_its_start_was_lost_or_its_process_outlives_it() {
    let repo = registered(packages(""));
    let agent = Agent::start(&repo, "s");
    agent.prompt();
    repo.write("a/x.txt", "BUG unannounced\n");
    agent.call("PostToolUse", "make");
    agent.bash("true &");
    repo.write("b/x.txt", "BUG late\n");
    assert!(agent.stop().blocks_with("BUG unannounced").contains("BUG late"));
}

#[test]
fn a_soft_reset_does_not_make_the_users_commit_the_agents() {
    let repo = with_foreign_branch();
    repo.git(&["checkout", "-q", "theirs"]);
    let agent = Agent::start(&repo, "s");
    agent.bash("git reset -q --soft HEAD~1");
    agent.bash("echo more >> b/x.txt");
    agent.stop().code(0);
}
