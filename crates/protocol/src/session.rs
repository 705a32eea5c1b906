//! Sessions, and the settings that windows show them with.

use crate::keys::Action;
use crate::{CommentId, Delivery, FileId, LineNumber, Lines, ReviewId, SessionId, Side, Span, StepRef};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// Raise it with any change to the wire or to the requests of the command line.
    pub daemon_version: u32,
    pub app_version: String,
}

impl Build {
    pub fn current() -> Self {
        Build { daemon_version: 3, app_version: env!("CARGO_PKG_VERSION").into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub id: SessionId,
    /// Counts the times that it has been opened or reloaded.
    pub opening: u32,
    /// The review that keeps its comments.
    pub review: Option<ReviewId>,
    /// The walks that this one has replaced. Their drafts and unsent comments are now its own.
    pub inherits: Vec<SessionId>,
    pub title: String,
    /// A commit's message or an agent's summary, shown above the files.
    pub preface: String,
    /// Empty unless this is a walk.
    pub steps: Vec<Step>,
    /// The step from which the person came here, and to which they go back.
    pub came_from: Option<StepRef>,
    /// It shows only what has changed since the last round.
    pub since_round: bool,
    /// Untracked files would be in it, but the user's git is set to hide them.
    pub hides_untracked: bool,
    /// Why what is shown may be out of date.
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub file: FileId,
    /// The file's name as the agent gave it.
    pub name: String,
    pub title: String,
    pub note: String,
    /// On the old side if the file is deleted.
    pub span: Span,
    pub highlight: Vec<Lines>,
    /// The code is no longer what the note was written about.
    pub changed: bool,
}

/// A row of the switcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionEntry {
    pub id: SessionId,
    pub title: String,
    pub folder: String,
    pub finished: bool,
    pub windows: usize,
    /// Set once the person has finished or postponed it.
    pub delivery: Option<Delivery>,
    /// An agent has fetched that delivery.
    pub collected: bool,
    /// It was an approval, and the agent was told that it no longer held.
    pub has_lapsed: bool,
}

/// Where the person is, or where an agent sends them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Focus {
    pub step: Option<u32>,
    pub file: Option<FileId>,
    pub line: Option<(Side, LineNumber)>,
    pub selection: Option<Span>,
    pub comment: Option<CommentId>,
    pub hides_agent_notes: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    #[default]
    Match,
    Current,
    Info,
    Warning,
    Error,
    Dim,
}

/// Part of a line that an agent points at.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub file: FileId,
    pub side: Side,
    pub line: LineNumber,
    /// Bytes of the line as it is shown.
    pub bytes: Range<usize>,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeChoice {
    #[default]
    Auto,
    Light,
    Dark,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LayoutChoice {
    #[default]
    Auto,
    Unified,
    Split,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub theme: ThemeChoice,
    pub font: Option<String>,
    pub font_size: Option<f64>,
    pub layout: LayoutChoice,
    pub tab_width: u8,
    pub wrap: bool,
    /// Replaces the default keys of the actions that it names.
    pub keys: BTreeMap<Action, Vec<String>>,
}

impl Default for Settings {
    fn default() -> Self {
        Settings {
            theme: ThemeChoice::Auto,
            font: None,
            font_size: None,
            layout: LayoutChoice::Auto,
            tab_width: 4,
            wrap: false,
            keys: BTreeMap::new(),
        }
    }
}
