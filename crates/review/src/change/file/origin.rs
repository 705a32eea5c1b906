//! Where a file's two sides come from.

use crate::change::{NewSide, Replaced};
use bstr::BString;
use docent_git::{Comparison, Entry, Git};
use docent_protocol::{Side, Sides, Status};
use docent_store::{Baseline, Content};
use std::path::PathBuf;
use std::sync::Arc;

pub enum Origin {
    /// Git makes the patch and has the old side. The new side follows from those.
    Tracked {
        comparison: Arc<Comparison>,
        entry: Entry,
    },
    Untracked {
        git: Arc<Git>,
        path: BString,
    },
    Pair {
        contents: Sides<Option<Content>>,
    },
    Replaced(Box<Replaced>),
    /// Nothing but the patch is known.
    Patch,
    /// A file of a walk, which is shown whether or not it has changed.
    Step {
        disk: PathBuf,
        git: Option<Arc<Git>>,
        base: Option<Arc<Baseline>>,
    },
}

impl Origin {
    /// As far as that is known without waiting for git.
    pub(super) fn has_side(&self, side: Side) -> bool {
        match (self, side) {
            (Origin::Tracked { entry, .. }, Side::Old) => entry.mode(Side::Old).is_some(),
            (Origin::Tracked { entry, .. }, Side::New) => entry.status != Status::Deleted,
            (Origin::Untracked { .. }, _) => side == Side::New,
            (Origin::Replaced(replaced), Side::Old) => replaced.old.is_some(),
            (Origin::Replaced(replaced), Side::New) => match &replaced.new {
                NewSide::Of(source) => source.origin.has_side(Side::New),
                NewSide::Fixed(new) => new.is_some(),
                NewSide::Unreadable(_) => true,
            },
            (Origin::Pair { .. } | Origin::Patch | Origin::Step { .. }, _) => true,
        }
    }
}
