//! The steps of a run, one at a time. See benches/README.md.

// Only some of each module is used here, and its unit tests are compiled without their `#[test]`s.
#![allow(unused)]

#[path = "../src"]
mod han {
    pub mod config;
    pub mod content;
    pub mod diagnostics;
    pub mod diff;
    pub mod digest;
    pub mod env;
    pub mod fingerprint;
    pub mod glob;
    pub mod graph;
    pub mod observe;
    pub mod old_files;
    pub mod path;
    pub mod process;
    pub mod project_dirs;
    pub mod prose;
    pub mod schedule;
    pub mod sealed;
    pub mod shell;
    pub mod sorted;
    pub mod stamp;
    pub mod suggest;
    pub mod tools;
    pub mod tree;
}
#[path = "peers/monorepo.rs"]
mod monorepo;

use std::path::Path;
use std::sync::LazyLock;

use divan::Bencher;

use self::han::*;
use self::monorepo::Shape;

/// A repository of size M, whose index and memo have been saved.
static PLACE: LazyLock<project_dirs::ProjectDirs> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_TARGET_TMPDIR")).join("parts");
    let _ = std::fs::remove_dir_all(&root);
    monorepo::write_workspace(&root, &monorepo::plan(Shape::Layered, 100)).unwrap();
    monorepo::write_han_toml(&root).unwrap();
    monorepo::commit(&root).unwrap();
    let place = config::locate(&root, &environment());
    place.prepare().unwrap();
    let disk = tree::Disk::blank(place.clone(), environment());
    assert!(disk.scan().unwrap().file_count() > 10_000);
    assert_eq!(keys(&graph(&disk), &disk).len(), 300);
    disk.save().unwrap();
    place
});

fn main() {
    divan::main();
}

fn environment() -> env::Env {
    std::env::vars_os().filter(|(name, _)| name == "PATH").collect()
}

fn loaded() -> tree::Disk {
    tree::Disk::load(PLACE.clone(), environment())
}

fn blank() -> tree::Disk {
    tree::Disk::blank(PLACE.clone(), environment())
}

fn graph(disk: &tree::Disk) -> graph::Graph {
    let config = &config::load(&disk.dirs, &disk.env, &[]).unwrap();
    let (tree, runner) = (&disk.tree(), &process::Runner::default());
    let dir_tests = graph::DirTests::Run(runner);
    let context =
        graph::GraphContext { config, disk, tree, dir_tests, seen_writing: &Default::default() };
    graph::Graph::build(&context, &graph::Selection::default()).unwrap()
}

/// Each node's key, leaving out its dependencies' results.
fn keys(graph: &graph::Graph, disk: &tree::Disk) -> Vec<digest::Digest> {
    let prints = fingerprint::Fingerprinter::new(graph, disk, disk.tree(), false);
    graph.order().iter().map(|&node| prints.fingerprint(node).manifest(None, &[]).key()).collect()
}

#[divan::bench(sample_count = 20)]
fn scan_with_no_index(bencher: Bencher) {
    bencher.with_inputs(blank).bench_local_refs(|disk| disk.scan().unwrap());
}

#[divan::bench]
fn scan_with_nothing_changed(bencher: Bencher) {
    bencher.with_inputs(loaded).bench_local_refs(|disk| disk.scan().unwrap());
}

#[divan::bench]
fn index_load(bencher: Bencher) {
    let path = PLACE.state.join("index");
    bencher.bench_local(|| tree::Tree::load(&path).unwrap());
}

#[divan::bench]
fn index_save(bencher: Bencher) {
    let (tree, path) = (loaded().tree(), PLACE.state.join("copy"));
    bencher.bench_local(|| tree.save(&path).unwrap());
}

#[divan::bench]
fn configuration_and_graph(bencher: Bencher) {
    let disk = loaded();
    bencher.bench_local(|| graph(&disk));
}

#[divan::bench]
fn keys_with_nothing_changed(bencher: Bencher) {
    let disk = loaded();
    let graph = graph(&disk);
    bencher.bench_local(|| keys(&graph, &disk));
}

#[divan::bench(sample_count = 20)]
fn keys_with_nothing_remembered(bencher: Bencher) {
    let graph = graph(&loaded());
    let scanned = || {
        let disk = blank();
        disk.scan().unwrap();
        disk
    };
    bencher.with_inputs(scanned).bench_local_refs(|disk| keys(&graph, disk));
}

/// Every node is queued and run, and needs three earlier ones.
#[divan::bench(args = [300, 3_000, 30_000])]
fn schedule_nodes(bencher: Bencher, count: usize) {
    let mut rng = fastrand::Rng::with_seed(0);
    let durations: Vec<_> = (0..count).map(|_| rng.u64(..1000)).collect();
    let edges: Vec<_> =
        (1..count).flat_map(|to| [to; 3]).map(|to| (rng.usize(..to), to, true)).collect();
    bencher.bench_local(|| {
        let mut schedule = schedule::Schedule::new(durations.clone(), edges.iter().copied(), 2);
        while !schedule.is_done() {
            schedule.take_ready().into_iter().for_each(|node| schedule.enqueue(node));
            let node = schedule.start(|_| true).unwrap();
            schedule.finish(node, true);
        }
    });
}
