//! Sends a window the diffs and the blocks of lines that it has asked for.

use super::MessageBatch;
use crate::Services;
use crate::change::{self, Changeset, File, TextCache};
use docent_diff::patch::line_changes;
use docent_diff::text::Text;
use docent_protocol::{
    BlockId, BlockRequest, Colouring, FileId, FileRequest, HeldDiff, Sides, ToViewer, ViewportRequest,
};
use docent_syntax::{Highlighter, WantedBlock};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// What is ready is sent after this long, so that the screen never waits for what lies beyond it.
const TIME_SLICE: Duration = Duration::from_millis(8);

/// A window says what it holds each time that it asks. This has what was sent and may still be on its
/// way, and only for as long as the window asks for it, since the window may drop anything else.
#[derive(Default)]
pub struct SentContent {
    request: Arc<ViewportRequest>,
    diffs: HashMap<FileId, HeldDiff>,
    blocks: HashMap<BlockId, Colouring>,
}

impl SentContent {
    pub fn request(&self) -> &Arc<ViewportRequest> {
        &self.request
    }

    pub fn set_request(&mut self, request: Arc<ViewportRequest>, changeset: &Changeset) {
        if Arc::ptr_eq(&request, &self.request) {
            return;
        }
        self.diffs.retain(|file, _| request.files.iter().any(|item| item.file == *file));
        let requested: HashSet<_> =
            request.blocks.iter().filter_map(|item| current_block(changeset.file(item.file)?, item)).collect();
        self.blocks.retain(|block, _| requested.contains(block));
        self.request = request;
    }

    /// Goes file by file. Returns the blocks whose colours could be better, most urgent first.
    pub fn send_what_is_ready(
        &mut self,
        changeset: &Changeset,
        request: &ViewportRequest,
        services: &Services,
        batch: &mut MessageBatch,
    ) -> Vec<WantedBlock> {
        let started = Instant::now();
        let mut uncoloured = Vec::new();
        for item in &request.files {
            let is_ready = |file: &&Arc<File>| file.is_step() || (file.is_compared() && !file.is_dropped());
            let Some(file) = changeset.file(item.file).filter(is_ready) else { continue };
            if started.elapsed() > TIME_SLICE && !batch.messages.is_empty() {
                batch.has_more = true;
                break;
            }
            let shows_lines = self.send_diff(file, item, request.ignore_whitespace, &services.texts, batch);
            if !shows_lines {
                continue;
            }
            let texts = Sides::default();
            for (urgency, item) in request.blocks.iter().enumerate().filter(|(_, item)| item.file == file.id) {
                let wanted = self.send_block(file, item, &texts, &services.highlighter, batch);
                uncoloured.extend(wanted.map(|block| (urgency, block)));
            }
        }
        uncoloured.sort_by_key(|(urgency, _)| *urgency);
        uncoloured.into_iter().map(|(_, block)| block).collect()
    }

    /// Returns whether the file's lines could be in view.
    fn send_diff(
        &mut self,
        file: &File,
        item: &FileRequest,
        ignore_whitespace: bool,
        texts: &TextCache,
        batch: &mut MessageBatch,
    ) -> bool {
        let held = self.diffs.get(&file.id).copied().or(item.held);
        if held.is_some_and(|held| held.revision == file.revision() && held.ignores_whitespace == ignore_whitespace) {
            return true;
        }
        let text_before = held.and_then(|held| texts.get(held.new_text?));
        let mut diff = change::describe(file, ignore_whitespace);
        if let Some(before) = text_before
            && let Some(now) = diff.texts.new.and_then(|text| texts.get(text.id))
        {
            diff.edits = line_changes(&before, &now);
        }
        let starts_folded = diff.generated && held.is_none();
        if starts_folded {
            // Such a file is often big, so its texts are not kept.
            for text in [diff.texts.old, diff.texts.new].into_iter().flatten() {
                texts.remove(text.id);
            }
        }
        self.diffs.insert(file.id, HeldDiff::from(&diff));
        batch.messages.push(ToViewer::Diff(Box::new(diff)));
        !starts_folded
    }

    /// Sends the block if its colours are better than the window's. Returns it unless they are final.
    /// `texts` has each side of the file loaded no more than once.
    fn send_block(
        &mut self,
        file: &File,
        item: &BlockRequest,
        texts: &Sides<OnceCell<Option<Arc<Text>>>>,
        highlighter: &Highlighter,
        batch: &mut MessageBatch,
    ) -> Option<WantedBlock> {
        let id = current_block(file, item)?;
        let held = item.held.filter(|_| item.block == id).max(self.blocks.get(&id).copied());
        if held == Some(Colouring::Final) {
            return None;
        }
        let text = texts[item.side].get_or_init(|| file.load_text_or_none(item.side)).clone()?;
        if !text.line_numbers().contains(id.lines().start) {
            return None;
        }
        if let Some(block) = highlighter.block(&text, id.index, held) {
            let colouring = block.colouring;
            self.blocks.insert(block.id, colouring);
            batch.messages.push(ToViewer::Block(block));
            if colouring == Colouring::Final {
                return None;
            }
        }
        Some(WantedBlock { text, index: id.index })
    }
}

/// If the file has changed since the window asked, the same block of its new text is the best guess.
fn current_block(file: &File, item: &BlockRequest) -> Option<BlockId> {
    Some(BlockId { text: file.text_id(item.side)?, index: item.block.index })
}
