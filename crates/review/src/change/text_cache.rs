//! The texts in recent use, by their content.

use docent_diff::text::Text;
use docent_protocol::TextId;
use lru::LruCache;
use parking_lot::Mutex;
use std::sync::Arc;

/// Texts are cheap to load again, so only about this much stays in memory.
const MAX_BYTES: usize = 32 << 20;
/// Both sides of the file in view and of its neighbour stay, whatever their size.
const MIN_TEXTS: usize = 4;

#[derive(Default)]
pub struct TextCache(Mutex<Texts>);

struct Texts {
    by_id: LruCache<TextId, Arc<Text>>,
    bytes: usize,
}

impl Default for Texts {
    fn default() -> Self {
        Texts { by_id: LruCache::unbounded(), bytes: 0 }
    }
}

impl TextCache {
    pub fn get(&self, id: TextId) -> Option<Arc<Text>> {
        self.0.lock().by_id.get(&id).cloned()
    }

    pub fn insert(&self, text: Arc<Text>) {
        let mut texts = self.0.lock();
        texts.bytes += text.size();
        if let Some(replaced) = texts.by_id.put(text.id, text) {
            texts.bytes -= replaced.size();
        }
        while texts.bytes > MAX_BYTES
            && texts.by_id.len() > MIN_TEXTS
            && let Some((_, oldest)) = texts.by_id.pop_lru()
        {
            texts.bytes -= oldest.size();
        }
    }

    pub fn remove(&self, id: TextId) {
        let mut texts = self.0.lock();
        if let Some(removed) = texts.by_id.pop(&id) {
            texts.bytes -= removed.size();
        }
    }

    pub fn clear(&self) {
        *self.0.lock() = Texts::default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_that_was_used_longest_ago_goes_first_and_a_few_always_stay() {
        let cache = TextCache::default();
        let big = |letter: &str| Arc::new(Text::new("big.txt", letter.repeat(MAX_BYTES / 3)));
        let texts = ["a", "b", "c", "d", "e"].map(big);
        for text in &texts[..4] {
            cache.insert(text.clone());
        }
        assert!(cache.get(texts[0].id).is_some());
        cache.insert(texts[4].clone());
        assert_eq!(texts.map(|text| cache.get(text.id).is_some()), [true, false, true, true, true]);
    }
}
