//! Keeps each section's layout for as long as nothing that it was made from has changed.

use super::arrange::arrange;
use super::{FileFolds, Geometry, Layout, Section};
use crate::document::{Approvals, Checks, LoadedDiff, SessionInfo, Threads};
use crate::theme::Theme;
use crate::tracked::{Revision, Tracked};
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// Past this many, the cache starts afresh, so that paging through a huge change does not keep every layout.
const MAX_LAYOUTS: usize = 500;

/// Everything that a layout is made from. The code that arranges one can see nothing else, and every field is part of
/// the cache's key, so a cached layout is never out of date.
pub struct LayoutInputs<'a> {
    pub section: Section,
    pub geometry: Geometry,
    pub theme: &'static Theme,
    pub info: &'a Tracked<SessionInfo>,
    pub threads: &'a Tracked<Threads>,
    pub approvals: &'a Tracked<Approvals>,
    pub checks: &'a Tracked<Checks>,
    /// Those of the section's own file, so that what happens to one file leaves the layouts of the others alone.
    pub diff: Option<&'a LoadedDiff>,
    pub folds: Option<&'a Tracked<FileFolds>>,
    pub hides_agent_notes: bool,
    pub is_filtered: bool,
    pub listing: Listing,
}

/// Whether any file follows the preface, and if none does, why.
#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    HasFiles,
    Loading,
    NoChanges,
    AllFilteredOut,
}

#[derive(PartialEq)]
struct Key {
    geometry: Geometry,
    theme: &'static Theme,
    revisions: [Option<Revision>; 6],
    hides_agent_notes: bool,
    is_filtered: bool,
    listing: Listing,
}

impl LayoutInputs<'_> {
    fn key(&self) -> Key {
        // There is no `..` here, so that a new input does not compile until it is part of the key.
        let LayoutInputs {
            section: _,
            geometry,
            theme,
            info,
            threads,
            approvals,
            checks,
            diff,
            folds,
            hides_agent_notes,
            is_filtered,
            listing,
        } = *self;
        let revisions = [
            Some(info.revision()),
            Some(threads.revision()),
            Some(approvals.revision()),
            Some(checks.revision()),
            diff.map(LoadedDiff::arrival),
            folds.map(Tracked::revision),
        ];
        Key { geometry, theme, revisions, hides_agent_notes, is_filtered, listing }
    }
}

#[derive(Default)]
pub struct LayoutCache(RefCell<HashMap<Section, (Key, Rc<Layout>)>>);

impl LayoutCache {
    pub fn get(&self, inputs: &LayoutInputs) -> Rc<Layout> {
        let key = inputs.key();
        let mut layouts = self.0.borrow_mut();
        if let Some((known_key, layout)) = layouts.get(&inputs.section)
            && *known_key == key
        {
            return layout.clone();
        }
        if layouts.len() >= MAX_LAYOUTS {
            layouts.clear();
        }
        let layout = Rc::new(arrange(inputs));
        layouts.insert(inputs.section, (key, layout.clone()));
        layout
    }
}
