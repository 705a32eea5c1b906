//! What the person does in a window: commenting, resolving, approving and finishing.

mod approve;
mod comment;
mod finish;

use crate::change::{Changeset, OldSide};
use crate::comments::{SessionComments, edit};
use crate::session::Ending;
use crate::{Hub, Session, View};
use docent_error::{Error, LogError, Result};
use docent_protocol::{Notice, Operation, OperationKind, ToViewer};
use docent_store::Batch;
use std::sync::Arc;

/// One operation, and what the person had before them when they made it.
struct Context<'a> {
    operation: &'a Operation,
    session: &'a Session,
    displayed: Arc<View>,
    changeset: Arc<Changeset>,
    /// The whole change, if the operation starts a receipt that can later be compared with that.
    checkpoint: Option<Arc<Changeset>>,
}

enum Outcome {
    Done,
    /// It did not count, for this reason.
    Refused(Notice),
    Finished(Ending),
    /// A finish that did not count, since the agent would take it to be about edits that came after it.
    FinishTooLate,
}

/// Does what the person did in a window, exactly once however often it is sent. Returns what the
/// window must be told if it did not count.
pub fn apply(hub: &Hub, operation: &Operation) -> Result<Option<ToViewer>> {
    let store = &hub.services.store;
    let session = hub.sessions.find(&operation.session);
    let session =
        session.ok_or_else(|| Error::not_found("this daemon does not have the session that it was written in"))?;
    if store.has_applied(&operation.id)? {
        return Ok(None);
    }
    let context = Context::new(operation, &session);
    let outcome = edit::transact(&session, |comments, batch| {
        // Another window may have sent it in the meantime.
        if store.has_applied(&operation.id)? {
            return Ok(Outcome::Done);
        }
        let outcome = context.prepare(comments, batch)?;
        match outcome {
            Outcome::Done | Outcome::Finished(_) => batch.operation = Some(operation.id.clone()),
            // The window may never hear of the refusal. What it then sends again must not pass for done.
            Outcome::Refused(_) | Outcome::FinishTooLate => *batch = Batch::default(),
        }
        Ok(outcome)
    })?;
    if let Some(whole) = context.checkpoint {
        hub.services.checkpoints.start_writing(session.own_view().ledger().clone(), whole);
    }
    let unfinished = ToViewer::Unfinished { session: session.id.clone() };
    match outcome {
        Outcome::Done => {
            // Which files are withdrawn depends on the approvals. A failure is kept as the view's problem.
            let is_approval = matches!(operation.kind, OperationKind::Approve(_));
            if is_approval && context.changeset.files.iter().any(|file| file.is_withdrawn()) {
                context.displayed.reload_changeset().or_debug("listing the files after an approval");
            }
            Ok(None)
        }
        Outcome::Refused(reason) => Ok(Some(ToViewer::Notice(reason))),
        Outcome::Finished(ending) => {
            if !session.conclude(&ending) {
                return Ok(Some(unfinished));
            }
            hub.windows.hand_over(&session, None);
            Ok(None)
        }
        Outcome::FinishTooLate => Ok(Some(unfinished)),
    }
}

impl<'a> Context<'a> {
    fn new(operation: &'a Operation, session: &'a Session) -> Self {
        let displayed = session.displayed_view();
        let changeset = displayed.shown_changeset();
        let starts_a_receipt =
            matches!(operation.kind, OperationKind::Add { .. } | OperationKind::Resolve { resolved: false, .. });
        let checkpoint = if starts_a_receipt { changeset_for_checkpoint(session.views().whole()) } else { None };
        Context { operation, session, displayed, changeset, checkpoint }
    }

    fn prepare(&self, comments: &SessionComments, batch: &mut Batch) -> Result<Outcome> {
        match &self.operation.kind {
            OperationKind::Approve(request) => approve::prepare(self, request, batch),
            OperationKind::Finish(request) => finish::prepare(self.session, comments, request, batch),
            OperationKind::Add { .. }
            | OperationKind::Edit { .. }
            | OperationKind::Delete { .. }
            | OperationKind::Resolve { .. }
            | OperationKind::Judge { .. } => comment::prepare(self, comments, batch).map(|()| Outcome::Done),
        }
    }

    fn checkpoint_id(&self) -> Option<String> {
        self.checkpoint.as_ref().map(|whole| whole.listing_id())
    }
}

/// The whole change as it was last listed, if that has every file that differs from a commit.
fn changeset_for_checkpoint(whole: &View) -> Option<Arc<Changeset>> {
    let changeset = whole.shown_changeset();
    let scope = changeset.scope()?;
    let input = &whole.subject.input;
    let is_complete = (scope.shows_working_tree || scope.old_side == OldSide::Base)
        && changeset.old_commit.is_some()
        && input.pathspecs().is_empty()
        && input.commit().is_none();
    is_complete.then_some(changeset)
}
