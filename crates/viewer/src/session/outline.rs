//! Which parts of a document the person has chosen to show: the step, the filter and the folds.

use super::filter::Filter;
use crate::document::Document;
use crate::layout::{FileFolds, is_folded_away};
use crate::tracked::Tracked;
use docent_protocol::{Comment, FileId, LineRange, Source};
use std::collections::HashMap;

#[derive(Default)]
pub struct Outline {
    /// The step that a walk shows.
    pub step: u32,
    pub filter: Tracked<Filter>,
    pub hides_agent_notes: bool,
    folds: HashMap<FileId, Tracked<FileFolds>>,
}

impl Outline {
    pub fn folds(&self, file: FileId) -> Option<&Tracked<FileFolds>> {
        self.folds.get(&file)
    }

    pub fn edit_folds(&mut self, file: FileId) -> &mut FileFolds {
        self.folds.entry(file).or_default().edit()
    }

    /// Records the person's choice, or with `None` forgets it. A choice that stands already costs no new layout.
    pub fn set_folded_away(&mut self, file: FileId, folded_away: Option<bool>) {
        if self.folds(file).and_then(|folds| folds.folded_away) != folded_away {
            self.edit_folds(file).folded_away = folded_away;
        }
    }

    pub fn unfolded_lines(&self, file: FileId) -> &[LineRange] {
        self.folds(file).map_or(&[], |folds| &folds.unfolded)
    }

    pub fn files_with_unfolded_lines(&self) -> Vec<FileId> {
        self.folds.iter().filter(|(_, folds)| !folds.unfolded.is_empty()).map(|(file, _)| *file).collect()
    }

    /// A walk never folds a step away.
    pub fn is_folded_away(&self, file: FileId, document: &Document) -> bool {
        let folds = self.folds(file).map(|folds| &**folds);
        let diff = document.diffs.get(file).map(|diff| &***diff);
        !document.info.is_walk() && is_folded_away(file, folds, diff, &document.approvals, &document.threads)
    }

    pub fn shows(&self, comment: &Comment) -> bool {
        !self.hides_agent_notes || comment.source == Source::User
    }
}
