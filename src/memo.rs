//! Results that are worked out once and shared between threads.

use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

use rustc_hash::FxHashMap;

pub struct Memo<K, V>(RwLock<FxHashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    /// `compute` runs without the lock, so it may use the memo itself.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = compute();
            self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, value.clone());
            value
        })
    }
}
