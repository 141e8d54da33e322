//! A table that is filled on demand.

use std::hash::Hash;
use std::sync::{Arc, OnceLock, RwLock};

use foldhash::HashMap;

/// Values that are worked out once, however many threads ask.
pub struct Once<K, V>(RwLock<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Once<K, V> {
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.read().unwrap().get(key).and_then(|cell| cell.get()) {
            return known.clone();
        }
        let cell = self.0.write().unwrap().entry(key.clone()).or_default().clone();
        cell.get_or_init(make).clone()
    }
}
