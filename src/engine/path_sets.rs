//! Finds what a node reads in a cache, where another run has observed it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::cache::Cache;
use crate::config::Observe;
use crate::fingerprint::{Fingerprinter, Observed};
use crate::graph::{Graph, Node, NodeId};
use crate::observe::{Coverage, PathSet, Record};
use crate::sorted::Gather;
use crate::tree;

/// How many lists a server is asked for at once.
const LOOKUPS: usize = 16;

fn decode(sets: Vec<Vec<u8>>, node: &Node) -> Vec<Arc<PathSet>> {
    sets.iter().filter_map(|set| PathSet::from_shared(set, &node.dir)).map(Arc::new).collect()
}

/// The records under which the cache may have a pass that the node's own does not lead to.
pub fn candidates(cache: &Cache, node: &Node, observed: &Observed) -> Vec<Arc<Record>> {
    let own = observed.record.as_deref().cloned().unwrap_or_default();
    let mut sets = decode(cache.all_path_sets(observed.sets_key()), node);
    sets.retain(|set| own.set.as_ref().is_none_or(|own| own.digest() != set.digest()));
    let records = sets.into_iter().map(|set| Record {
        // What keeps it from being observed here still holds when it next runs.
        obstacle: own.obstacle.clone().filter(|obstacle| {
            obstacle.is_lasting() && own.definition == node.spec.definition
                || obstacle.leaves_record() && set.coverage() == Coverage::Partial
        }),
        set: Some(set),
        definition: node.spec.definition,
        ..own.clone()
    });
    records.map(Arc::new).collect()
}

/// Gives each observed node that has never run here the paths that other runs saw it read, so that a
/// change to one of them affects it.
pub fn learn_from(cache: &Cache, fingerprinter: &Fingerprinter, graph: &Graph, asks_server: bool) {
    let observations = &fingerprinter.disk.observations;
    let is_unknown = |&id: &NodeId| {
        graph[id].observes() != Observe::Off && observations.get(&graph[id].id).is_none()
    };
    let unknown: Vec<_> = graph.order().iter().copied().filter(is_unknown).collect();
    let keys = tree::map_in_parallel(unknown.len(), |at| {
        fingerprinter.fingerprint(unknown[at]).observed.map(|observed| observed.sets_key())
    });
    if asks_server && cache.has_remote() && !keys.is_empty() {
        std::thread::scope(|scope| {
            for share in keys.chunks(keys.len().div_ceil(LOOKUPS)) {
                scope
                    .spawn(|| share.iter().flatten().for_each(|&key| _ = cache.all_path_sets(key)));
            }
        });
    }
    for (&id, key) in unknown.iter().zip(keys) {
        let node = &graph[id];
        let mut sets = decode(key.map(|key| cache.path_sets(key)).unwrap_or_default(), node);
        // Which of several is the right one shows only once the dependencies are settled.
        if sets.len() > 1 {
            let reads: BTreeSet<_> = sets.iter().flat_map(|set| set.reads()).gather();
            sets = vec![PathSet::new(reads, Coverage::Beyond, &node.dir).into()];
        }
        if let Some(set) = sets.pop() {
            let record =
                Record { set: Some(set), definition: node.spec.definition, ..Record::default() };
            observations.set(&node.id, record.into());
        }
    }
}
