//! The one table of keys. Dispatch, the help screen, the configuration and `docs/keys.md` read it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Down,
    Up,
    LineDown,
    LineUp,
    PageDown,
    PageUp,
    Top,
    Bottom,
    Left,
    Right,
    Next,
    Previous,
    NextHunk,
    PreviousHunk,
    NextComment,
    PreviousComment,
    Search,
    Comment,
    Select,
    Suggest,
    CommentOnFile,
    CommentOnReview,
    Reply,
    Edit,
    Resolve,
    Delete,
    Copy,
    CopyComments,
    Diff,
    WholeChange,
    List,
    Filter,
    Open,
    Unfold,
    Fold,
    Split,
    OtherSide,
    Wrap,
    Whitespace,
    AgentNotes,
    Approve,
    ApproveFile,
    NextUnapproved,
    Round,
    Receipts,
    Omitted,
    NextFlag,
    PreReview,
    CommitMessage,
    LookUp,
    Sessions,
    Help,
    Cancel,
    Quit,
    Postpone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Both,
    Walk,
    Change,
    /// On the summary, where it comes before any other meaning of its key.
    Summary,
}

impl Scope {
    pub fn covers(self, walk: bool) -> bool {
        match self {
            Scope::Both => true,
            Scope::Walk => walk,
            Scope::Change => !walk,
            Scope::Summary => false,
        }
    }
}

pub struct Binding {
    pub action: Action,
    pub scope: Scope,
    pub keys: &'static [&'static str],
    pub help: &'static str,
}

const fn bind(action: Action, scope: Scope, keys: &'static [&'static str], help: &'static str) -> Binding {
    Binding { action, scope, keys, help }
}

#[rustfmt::skip]
pub const GROUPS: &[(&str, &[Binding])] = {
    use {Action::*, Scope::*};
    &[
        ("Move", &[
            bind(Next, Walk, &["n", "space"], "Next step, or match"),
            bind(Previous, Walk, &["p"], "Previous step, or match"),
            bind(Next, Change, &["n"], "Next file, or match"),
            bind(Previous, Change, &["p"], "Previous file, or match"),
            bind(Down, Walk, &["j", "down"], "Scroll down 3 lines"),
            bind(Up, Walk, &["k", "up"], "Scroll up 3 lines"),
            bind(Down, Change, &["j", "down"], "Line down"),
            bind(Up, Change, &["k", "up"], "Line up"),
            bind(LineDown, Walk, &["J"], "Cursor down one line"),
            bind(LineUp, Walk, &["K"], "Cursor up one line"),
            bind(PageDown, Walk, &["pagedown"], "Page down"),
            bind(PageDown, Change, &["pagedown", "space"], "Page down"),
            bind(PageUp, Both, &["pageup"], "Page up"),
            bind(Top, Both, &["home", "g"], "Top"),
            bind(Bottom, Both, &["end", "G"], "Bottom"),
            bind(Left, Both, &["h", "left"], "Scroll left"),
            bind(Right, Both, &["l", "right"], "Scroll right"),
            bind(NextHunk, Both, &["]"], "Next hunk"),
            bind(PreviousHunk, Both, &["["], "Previous hunk"),
            bind(NextComment, Both, &["}"], "Next comment"),
            bind(PreviousComment, Both, &["{"], "Previous comment"),
            bind(Search, Both, &["/"], "Search"),
        ]),
        ("Comment", &[
            bind(Comment, Walk, &["c"], "Comment on the step or chosen lines"),
            bind(Comment, Change, &["c"], "Comment on the line or selection"),
            bind(Select, Both, &["v"], "Select lines"),
            bind(Suggest, Both, &["E"], "Suggest a replacement"),
            bind(CommentOnFile, Change, &["C"], "Comment on the file"),
            bind(CommentOnReview, Change, &["R"], "Comment on the whole review"),
            bind(Reply, Both, &["r"], "Reply"),
            bind(Edit, Both, &["e"], "Edit your comment"),
            bind(Resolve, Both, &["x"], "Resolve, reopen or dismiss"),
            bind(Delete, Both, &["D", "delete"], "Delete your comment"),
            bind(Copy, Both, &["y", "ctrl+c"], "Copy the line or selection"),
            bind(CopyComments, Both, &["Y"], "Copy all comments as Markdown"),
        ]),
        ("View", &[
            bind(Diff, Walk, &["d"], "Code or diff"),
            bind(WholeChange, Both, &["o"], "Whole change from a step, and back"),
            bind(List, Walk, &["t"], "List of steps"),
            bind(List, Change, &["t"], "Show or hide the file tree"),
            bind(Filter, Change, &["f"], "Filter files"),
            bind(Open, Both, &["enter"], "Unfold at the cursor"),
            bind(Unfold, Both, &["z"], "Unfold the whole file, or undo it"),
            bind(Fold, Change, &["Z"], "Fold the file away, or open it"),
            bind(Split, Both, &["s"], "Unified or split"),
            bind(OtherSide, Both, &["tab"], "Other side of a split"),
            bind(Wrap, Both, &["w"], "Wrap long lines"),
            bind(Whitespace, Both, &["i"], "Ignore whitespace"),
            bind(AgentNotes, Both, &["H"], "Hide the agent's comments"),
        ]),
        ("Rounds", &[
            bind(Approve, Walk, &["a"], "Approve the step; keep a finding"),
            bind(Approve, Change, &["a"], "Approve the hunk; keep a finding"),
            bind(ApproveFile, Both, &["A"], "Approve the file, or undo it"),
            bind(NextUnapproved, Both, &["u"], "Next unapproved lines"),
            bind(Round, Change, &["L"], "Since your last round, or everything"),
            bind(Receipts, Both, &["T"], "Receipts, runs and flags"),
            bind(Omitted, Both, &["m"], "Next thing that the walk missed"),
            bind(NextFlag, Change, &["!"], "Next flag"),
        ]),
        ("Model and index", &[
            bind(PreReview, Both, &["P"], "Ask the model to review, or stop it"),
            bind(CommitMessage, Both, &["M"], "Ask the model for a commit message"),
            bind(LookUp, Both, &["*"], "Look up a name on this line"),
        ]),
        ("Session", &[
            bind(Sessions, Both, &["S"], "Switch session"),
            bind(Help, Both, &["?"], "Help"),
            bind(Cancel, Walk, &["esc"], "Clear a selection or search, or leave"),
            bind(Cancel, Change, &["esc"], "Clear a selection, search or filter"),
            bind(Quit, Both, &["q"], "Finish, after a summary if need be"),
            bind(Approve, Summary, &["a"], "On the summary: approve all of it"),
            bind(Postpone, Summary, &["l"], "On the summary: leave it for later"),
        ]),
    ]
};

/// Keys that are not one character: the browser's name for each, then ours.
pub const NAMED_KEYS: &[(&str, &str)] = &[
    (" ", "space"),
    ("Enter", "enter"),
    ("Escape", "esc"),
    ("Tab", "tab"),
    ("Backspace", "backspace"),
    ("Delete", "delete"),
    ("ArrowUp", "up"),
    ("ArrowDown", "down"),
    ("ArrowLeft", "left"),
    ("ArrowRight", "right"),
    ("PageUp", "pageup"),
    ("PageDown", "pagedown"),
    ("Home", "home"),
    ("End", "end"),
];

/// Whether `name` is a character or a named key, perhaps after `ctrl+` and `alt+`.
pub fn is_key(name: &str) -> bool {
    let name = name.strip_prefix("ctrl+").unwrap_or(name);
    let name = name.strip_prefix("alt+").unwrap_or(name);
    (name.chars().count() == 1 && name != " ") || NAMED_KEYS.iter().any(|(_, ours)| *ours == name)
}
