//! Outputs come back as they were stored, and nothing else on disk is touched.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use bstr::ByteSlice;

use super::*;

#[test]
fn deleted_outputs_and_changed_modes_match_the_entry_again() {
    let repo = builder();
    repo.run(&[]).code(0).has(BUILD, "passed");
    let built = contents(&repo.root);
    let spoilers = [
        "rm -r dist",
        "rm dist/link dist/sub/deep",
        "chmod 644 dist/tool",
        "chmod 755 dist/out",
        "rm dist/out; mkdir -p dist/out/empty",
    ];
    for spoiler in spoilers {
        Ran::of(repo.command("sh").args(["-c", spoiler])).code(0);
        warned(repo.run(&[]), 0).code(0).has(BUILD, "cached");
        assert_eq!(contents(&repo.root), built, "{spoiler}");
    }
    assert_eq!(repo.executed(), ["build"]);
}

#[test]
fn whatever_else_is_found_among_the_outputs_is_left_to_the_command() {
    let repo = builder();
    repo.run(&[]).code(0);
    let built = contents(&repo.root);
    let spoilers = [
        "printf two > dist/out",
        "ln -sf tool dist/link",
        "rm dist/link; cp dist/out dist/link",
        "mkdir dist/new; touch dist/new/extra",
        "rm dist/out; mkdir dist/out; touch dist/out/file",
        "rm -r dist/sub; touch dist/sub",
        "rm dist/out; ln -s ../build.sh dist/out",
    ];
    for spoiler in spoilers {
        // This run remembers what each directory holds.
        repo.run(&[]).has(BUILD, "cached");
        Ran::of(repo.command("sh").args(["-c", spoiler])).code(0);
        repo.run(&["--dry-run"]).has(BUILD, "would_run");
        warned(repo.run(&[]), 0).code(0).has(BUILD, "passed");
        assert_eq!(contents(&repo.root), built, "{spoiler}");
    }
}

#[test]
fn going_back_to_earlier_inputs_brings_back_their_outputs() {
    let repo = builder();
    for (input, status) in [("one", "passed"), ("two", "passed"), ("one", "cached")] {
        repo.write("src/in", input).run(&[]).code(0).has(BUILD, status);
        assert_eq!(repo.read("dist/out"), input);
    }
}

#[test]
fn a_damaged_entry_or_blob_is_a_miss_and_is_healed() {
    let repo = builder();
    repo.run(&[]).code(0);
    let built = contents(&repo.root);
    let files = ["entries", "blobs"].map(|kind| stored(&local_store(&repo), kind)).concat();
    assert_eq!(files.len(), 4);
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| *bytes.last_mut().unwrap() ^= 1,
        |bytes| bytes.clear(),
    ];
    for (file, damage) in files.iter().flat_map(|file| damages.map(|damage| (file, damage))) {
        let mut bytes = fs::read(file).unwrap();
        damage(&mut bytes);
        fs::write(file, bytes).unwrap();
        for (status, warnings) in [("passed", 1), ("cached", 0)] {
            fs::remove_dir_all(repo.path("dist")).unwrap();
            warned(repo.run(&[]), warnings).code(0).has(BUILD, status);
            assert_eq!(contents(&repo.root), built);
        }
    }
}

#[test]
fn damage_to_any_other_stored_file_changes_no_verdict() {
    let repo = builder();
    repo.run(&[]).code(0);
    repo.write("src/in", "two").run(&[]).code(0);
    let state = repo.path(".git/han");
    for (n, path) in contents(&state).into_keys().enumerate() {
        fs::write(state.join(&path), "rubbish").unwrap();
        repo.write("src/in", format!("BAD {n}")).run(&[]).code(2);
        repo.write("src/in", "one").run(&[]).code(0);
        repo.run(&[]).code(0).has(BUILD, "cached");
        assert_eq!(repo.read("dist/out"), "one", "{path:?}");
    }
}

#[test]
fn an_entry_under_another_key_proves_nothing() {
    let repo = builder();
    repo.run(&[]).code(0);
    let [entry] = &stored(&local_store(&repo), "entries")[..] else { panic!() };
    let failed = repo.write("src/in", "BAD").run(&[]).code(2).json();
    let key = failed["nodes"][0]["key"].as_str().unwrap();
    let copy = local_store(&repo).join("han-v1/entries").join(&key[..2]).join(key);
    repo.write(copy, fs::read(entry).unwrap());
    // With the failure on record, han would not even look.
    fs::remove_dir_all(repo.path(".git/han/state")).unwrap();
    repo.run(&[]).code(2).has(BUILD, "failed").says("damaged");
}

/// Rewrites a path in the repository's one entry, and mends the checksum.
fn forge(repo: &Repo, from: &str, to: &str) {
    let [entry] = &stored(&local_store(repo), "entries")[..] else { panic!() };
    let field = |text: &str| postcard::to_stdvec(text).unwrap();
    let bytes = fs::read(entry).unwrap();
    let (line, rest) = bytes.split_once_str("\n").unwrap();
    assert!(rest.contains_str(field(from)));
    let payload = rest[8..].replace(field(from), field(to));
    let checksum = xxhash_rust::xxh3::xxh3_64(&payload).to_le_bytes();
    fs::write(entry, [line, b"\n", &checksum, &payload].concat()).unwrap();
}

#[test]
fn an_entry_that_names_a_path_outside_its_outputs_is_refused_whole() {
    let repo = builder();
    // The command fails from its second run on, so whatever appears came from the cache.
    let script = repo.read("build.sh");
    repo.write("build.sh", format!("test -e \"$SCRATCH/stop\" && exit 1\n{script}"));
    repo.run(&[]).code(0);
    repo.write("../stop", "");
    let [entry] = &stored(&local_store(&repo), "entries")[..] else { panic!() };
    let genuine = fs::read(entry).unwrap();
    let absolute = repo.scratch.join("x");

    // A path within the outputs shows that the forgery itself is sound.
    forge(&repo, "dist/tool", "dist/x");
    repo.run(&[]).code(0).has(BUILD, "cached");
    assert!(repo.path("dist/x").exists());
    fs::remove_dir_all(repo.path("dist")).unwrap();

    let before = contents(&repo.scratch);
    let paths = ["../x", "dist/../../x", "dist/link/x", "dist/.git/x", "dist/out", "src/x", ""];
    for path in paths.into_iter().chain(absolute.to_str()) {
        fs::write(entry, &genuine).unwrap();
        forge(&repo, "dist/tool", path);
        repo.run(&[]).code(2).has(BUILD, "failed");
        assert_eq!(contents(&repo.scratch), before, "{path}");
    }
}

#[test]
fn nothing_is_written_or_deleted_through_a_link_on_disk() {
    let repo = builder();
    repo.run(&[]).code(0);
    let outside = repo.scratch.join("outside");
    repo.write("../outside/precious", "mine");
    let before = contents(&outside);
    for dir in ["dist/sub", "dist"] {
        fs::remove_dir_all(repo.path(dir)).unwrap();
        symlink(&outside, repo.path(dir)).unwrap();
        repo.run(&[]).code(0);
        assert_eq!(contents(&outside), before);
        assert_eq!(repo.read("dist/sub/deep"), "deep\n");
    }
}

#[test]
fn outputs_with_odd_names_and_modes_come_back() {
    let repo = builder();
    let script = r#"mkdir dist; cd dist; : > empty; echo x > "$(printf 'a\nb')"; echo y > ./-n
        echo z > "$(printf %0250d 1)"; chmod 400 ./-n; ln -s /nowhere dangling; ln -s .. up"#;
    repo.write("build.sh", script).run(&[]).code(0);
    let built = contents(&repo.root);
    fs::remove_dir_all(repo.path("dist")).unwrap();
    repo.run(&[]).code(0).has(BUILD, "cached");
    assert_eq!(contents(&repo.root), built);
    assert_eq!(fs::metadata(repo.path("dist/-n")).unwrap().permissions().mode() & 0o777, 0o400);
}

#[test]
#[ignore = "needs 4 GB of disk and GNU time"]
fn a_gigabyte_is_stored_and_restored_in_little_memory() {
    let repo = builder();
    repo.write("build.sh", "mkdir -p dist; head -c 1000000000 /dev/zero > dist/big");
    for status in ["passed", "cached"] {
        let report = repo.scratch.join("peak");
        let mut timed = repo.command("time");
        timed.args(["-f", "%M", "-o"]).arg(&report).args([HAN, "run", "--json"]);
        Ran::of(&mut timed).code(0).has(BUILD, status);
        let kilobytes: u64 = repo.read(report).trim().parse().unwrap();
        assert!(kilobytes < 100_000, "{status}: {kilobytes} kB");
        assert_eq!(fs::metadata(repo.path("dist/big")).unwrap().len(), 1_000_000_000);
        fs::remove_dir_all(repo.path("dist")).unwrap();
    }
}
