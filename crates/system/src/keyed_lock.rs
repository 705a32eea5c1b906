//! A lock for each of any number of things, such as reviews, so that work on one never waits for another.

use parking_lot::{Condvar, Mutex};
use std::collections::HashSet;
use std::hash::Hash;

pub struct KeyedLock<K> {
    held: Mutex<HashSet<K>>,
    released: Condvar,
}

/// Holds its keys until it is dropped.
pub struct KeyedGuard<'a, K: Eq + Hash> {
    lock: &'a KeyedLock<K>,
    keys: Vec<K>,
}

impl<K: Clone + Eq + Hash> KeyedLock<K> {
    /// Waits until every key is free, and takes them all at once. Callers therefore need no order among keys.
    pub fn lock(&self, keys: Vec<K>) -> KeyedGuard<'_, K> {
        let mut held = self.held.lock();
        self.released.wait_while(&mut held, |held| keys.iter().any(|key| held.contains(key)));
        held.extend(keys.iter().cloned());
        KeyedGuard { lock: self, keys }
    }

    pub fn try_lock(&self, key: K) -> Option<KeyedGuard<'_, K>> {
        let was_free = self.held.lock().insert(key.clone());
        was_free.then(|| KeyedGuard { lock: self, keys: vec![key] })
    }
}

impl<K> Default for KeyedLock<K> {
    fn default() -> Self {
        KeyedLock { held: Mutex::default(), released: Condvar::new() }
    }
}

impl<K: Eq + Hash> Drop for KeyedGuard<'_, K> {
    fn drop(&mut self) {
        let mut held = self.lock.held.lock();
        for key in &self.keys {
            held.remove(key);
        }
        self.lock.released.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_held_until_its_guard_goes_and_other_keys_stay_free() {
        let lock = KeyedLock::default();
        let guard = lock.lock(vec!["a", "b"]);
        assert!(lock.try_lock("b").is_none());
        assert!(lock.try_lock("c").is_some());
        drop(guard);
        assert!(lock.try_lock("b").is_some());
    }
}
