//! Approves a file or some of its rows, or takes that back.

use super::{Context, Outcome};
use crate::ledger::{Recorder, TrackKind};
use crate::session::HeldFile;
use docent_error::{LogError, Result};
use docent_protocol::{Approve, Notice, Side};
use docent_store::Batch;

/// If the content that the person saw is no longer to be had, nothing is approved and they are told so.
pub(super) fn prepare(context: &Context, request: &Approve, batch: &mut Batch) -> Result<Outcome> {
    let held = find_held(context, request)
        .filter(|held| held.file.load_version(Side::New).or_debug("reading a file to approve it").is_some());
    let Some(HeldFile { file, scope }) = held else {
        return Ok(Outcome::Refused(Notice::ApprovalOutdated { was_approving: request.approved }));
    };
    let view = context.session.own_view();
    let mut recorder = Recorder::new(view.ledger(), scope.as_deref(), &context.session.id, batch)?;
    let recorded = recorder.record(TrackKind::Approved, &file, request.rows.as_ref(), request.approved);
    // An approval that can never be stored must not hold up the comments behind it, so it is no error.
    match recorded.and_then(|()| recorder.finish()) {
        Ok(()) => Ok(Outcome::Done),
        Err(error) => {
            Ok(Outcome::Refused(Notice::ApprovalFailed { path: file.path.clone(), error: error.to_string() }))
        }
    }
}

fn find_held(context: &Context, request: &Approve) -> Option<HeldFile> {
    // After a restart the file has yet to be read, and has no content id until it is.
    if let Some(file) = context.changeset.file(request.file)
        && file.load_patch().is_ok()
        && file.content_id() == Some(request.content)
    {
        return Some(HeldFile::of(file, &context.changeset));
    }
    context.session.held_files().remove(&(request.file, request.content))
}
