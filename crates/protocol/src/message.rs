//! The viewer's WebSocket. Each frame is JSON: one [`ToHost`], or a list of [`ToViewer`] that is
//! applied whole before anything is drawn. A window leaves out any message of the list that it cannot read.

use crate::*;
use serde::{Deserialize, Serialize};

/// The subprotocol of the socket. A token, if there is one, is offered as a second subprotocol,
/// since a browser can set no other header.
pub const SUBPROTOCOL: &str = "docent";
pub const TOKEN_SUBPROTOCOL: &str = "docent.token.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToHost {
    /// The first message on each connection.
    Hello {
        session: Option<SessionId>,
        came_from: Option<StepRef>,
        reconnecting: bool,
        /// The sessions that the person has switched away from, and has yet to finish.
        #[serde(default)]
        left: Vec<SessionId>,
    },
    Switch {
        session: SessionId,
    },
    /// Shows a place in the whole change: in `file`, else in the step's own.
    Visit {
        from: StepRef,
        file: Option<FileId>,
        line: Option<(Side, LineNumber)>,
    },
    /// Flips between what has changed since the last round and the whole change.
    Flip,
    /// Has the files read again, whatever the watcher says. The next [`Audit`] repeats the number.
    LookAgain(u64),
    /// Replaces the last one.
    Want(ViewportRequest),
    /// `epoch` is that of the last [`ToViewer::Goto`], so that a late report cannot undo a newer one.
    Focus {
        session: SessionId,
        epoch: u64,
        focus: Focus,
    },
    /// Searches every hunk, and all of the files that are `unfolded`.
    Search {
        id: RequestId,
        query: String,
        unfolded: Vec<FileId>,
    },
    Do(Box<Operation>),
    Ask {
        id: RequestId,
        ask: Ask,
    },
}

/// What is on screen or one key away, most urgent first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ViewportRequest {
    pub ignore_whitespace: bool,
    pub files: Vec<FileRequest>,
    pub blocks: Vec<BlockRequest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileRequest {
    pub file: FileId,
    pub held: Option<HeldDiff>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HeldDiff {
    pub revision: u64,
    pub ignores_whitespace: bool,
    pub new_text: Option<TextId>,
}

impl From<&FileDiff> for HeldDiff {
    fn from(diff: &FileDiff) -> Self {
        HeldDiff {
            revision: diff.revision,
            ignores_whitespace: diff.ignores_whitespace,
            new_text: diff.texts.new.map(|text| text.id),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlockRequest {
    pub file: FileId,
    pub side: Side,
    pub block: BlockId,
    pub held: Option<Colouring>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ToViewer {
    /// Its shape never changes, so that any two builds can tell that they differ. `page` is a hash
    /// of the daemon's own viewer.
    Welcome {
        build: Build,
        page: String,
    },
    Settings(Settings),
    Sessions(Vec<SessionEntry>),
    /// Shows a session, or updates the one that is shown.
    Show(SessionView),
    Idle,
    /// The first of `total` files, or all of them.
    Files {
        files: Vec<FileEntry>,
        total: usize,
    },
    FilesChanged(Vec<FileEntry>),
    Diff(Box<FileDiff>),
    Block(Block),
    /// With `complete`, any comment that is not in `changed` is gone.
    Comments {
        complete: bool,
        changed: Vec<Comment>,
        removed: Vec<CommentId>,
    },
    Marks(Vec<Mark>),
    /// With `complete`, any file that is not in `changed` has nothing approved.
    Approvals {
        complete: bool,
        changed: Vec<Approved>,
        removed: Vec<FileId>,
    },
    Audit(Box<Audit>),
    /// With `steer` unset, this only says where a window that has no place yet should begin.
    Goto {
        epoch: u64,
        focus: Focus,
        steer: bool,
    },
    Found {
        request: RequestId,
        hits: Vec<Hits>,
    },
    /// The operation is on disk.
    Done {
        operation: OperationId,
    },
    Failed {
        operation: OperationId,
        message: String,
    },
    /// A finish did not count, since the agent would have taken it as being about edits that came after it.
    Unfinished {
        session: SessionId,
    },
    /// A session has been opened, and no window was free to show it.
    Waiting {
        title: String,
    },
    Answer {
        request: RequestId,
        answer: Answer,
    },
    Notice(Notice),
}

/// Something to tell the person once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// What went wrong, with its hint.
    Error(String),
    /// The window asked for a session that has been closed.
    SessionClosed,
    /// A new walk has the comments of the one that it replaced.
    WalkReplaced,
    /// The person went to see a step's file in the whole change, where it is not.
    FileUnchanged {
        path: String,
    },
    /// What the person approved, or took back, is no longer to be had.
    ApprovalOutdated {
        was_approving: bool,
    },
    ApprovalFailed {
        path: String,
        error: String,
    },
    /// docent's own files were deleted. With no `error`, they have been put back.
    HomeDeleted {
        error: Option<String>,
    },
}

/// The lines of one file that match a search, in order. Context lines are listed on the new side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hits {
    pub file: FileId,
    pub lines: Sides<Vec<LineNumber>>,
}
