//! The colours that have been worked out, by the content of their text.

use crate::worker::Run;
use docent_protocol::{Colouring, TextId};
use lru::LruCache;
use std::collections::HashMap;
use std::sync::Arc;

const MAX_RUNS: usize = 3 << 20;
const MAX_TEXTS: usize = 4096;

pub struct Cache {
    texts: LruCache<TextId, TextColours>,
    /// In all texts together.
    run_count: usize,
}

#[derive(Default)]
struct TextColours {
    /// By block, from the first on.
    exact: Vec<Arc<[Run]>>,
    provisional: HashMap<u32, Arc<[Run]>>,
    /// No grammar fits the text, or its grammar got stuck. What has been coloured stays.
    is_given_up: bool,
    run_count: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Cache { texts: LruCache::unbounded(), run_count: 0 }
    }
}

impl Cache {
    /// The best colours that a block has so far. This counts as a use of its text.
    pub fn get(&mut self, text: TextId, index: u32) -> (Colouring, Option<Arc<[Run]>>) {
        let Some(colours) = self.texts.get(&text) else { return (Colouring::Plain, None) };
        let runs = colours.exact.get(index as usize).or(colours.provisional.get(&index));
        (colours.colouring(index), runs.cloned())
    }

    pub fn colouring(&self, text: TextId, index: u32) -> Colouring {
        self.texts.peek(&text).map_or(Colouring::Plain, |colours| colours.colouring(index))
    }

    /// How many blocks, from the first on, have their exact colours.
    pub fn exact_blocks(&self, text: TextId) -> u32 {
        self.texts.peek(&text).map_or(0, |colours| colours.exact.len() as u32)
    }

    pub fn add_exact(&mut self, text: TextId, index: u32, runs: Vec<Run>) {
        // A parse that has lost its place starts again, and goes over blocks that are known.
        if index == self.exact_blocks(text) {
            self.make_room_in(text, runs.len()).exact.push(runs.into());
        }
    }

    pub fn add_provisional(&mut self, text: TextId, index: u32, runs: Vec<Run>) {
        self.make_room_in(text, runs.len()).provisional.insert(index, runs.into());
    }

    pub fn give_up(&mut self, text: TextId) {
        self.make_room_in(text, 0).is_given_up = true;
    }

    /// Drops the texts that were used longest ago until the cache is within its limits.
    pub fn trim(&mut self, must_stay: impl Fn(TextId) -> bool) {
        while self.run_count > MAX_RUNS || self.texts.len() > MAX_TEXTS {
            let Some(oldest) = self.texts.iter().rev().map(|(id, _)| *id).find(|id| !must_stay(*id)) else { return };
            self.run_count -= self.texts.pop(&oldest).map_or(0, |colours| colours.run_count);
        }
    }

    fn make_room_in(&mut self, text: TextId, run_count: usize) -> &mut TextColours {
        self.run_count += run_count;
        let colours = self.texts.get_or_insert_mut(text, TextColours::default);
        colours.run_count += run_count;
        colours
    }
}

impl TextColours {
    fn colouring(&self, index: u32) -> Colouring {
        if self.is_given_up || (index as usize) < self.exact.len() {
            Colouring::Final
        } else if self.provisional.contains_key(&index) {
            Colouring::Provisional
        } else {
            Colouring::Plain
        }
    }
}
