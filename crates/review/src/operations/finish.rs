//! The end of a round: its verdict, and the record of what the person had before them.

use super::Outcome;
use crate::change::{Changeset, File, Scope};
use crate::comments::SessionComments;
use crate::ledger::{Ledger, Recorder, TrackKind};
use crate::session::{Ending, HeldFile};
use crate::{Checks, Session, ledger};
use docent_error::{LogError, Result};
use docent_protocol::{Approved, Comment, Decision, Delivery, Finish, SessionId, Side, Verdict, owed};
use docent_store::{Batch, CommentRecord, Round, Standing};
use std::collections::HashSet;
use std::sync::Arc;

/// Puts all that a finish changes into the batch.
pub(super) fn prepare(
    session: &Session,
    comments: &SessionComments,
    finish: &Finish,
    batch: &mut Batch,
) -> Result<Outcome> {
    let mut progress = session.progress();
    let now = session.services.clock.timestamp();
    let shown = comments.shown(&session.own_view().shown_changeset())?;
    let owed = owed(&shown);
    let owed_count = owed.iter().filter(|comment| comment.is_the_persons()).count();
    let mut delivery = Delivery { verdict: None, comments: owed_count, problem: None };
    if finish.decision != Decision::Postpone {
        // What is approved is the very listing that was compared with the person's, and no later one.
        let mut approved = None;
        if finish.decision == Decision::ApproveAll {
            let Some(whole) = load_change_to_approve(session, finish) else { return Ok(Outcome::FinishTooLate) };
            approved = Some(whole);
        } else if progress.opening != finish.opening && load_change_if_current(session, finish).is_none() {
            return Ok(Outcome::FinishTooLate);
        }
        hand_over_comments(comments, &owed, finish, &now, batch)?;
        // The comments are delivered even if the repository is gone.
        let recorded = record_round(session, finish, approved.as_deref(), &now, batch);
        let verdict = match finish.decision {
            Decision::ApproveAll if recorded.is_ok() => Ok(Verdict::Approved),
            _ if owed_count > 0 => Ok(Verdict::Changes),
            _ => Checks::of(session).reload_whole_change().map(|whole| Verdict::of(false, whole.is_approved())),
        };
        delivery.verdict = Some(*verdict.as_ref().unwrap_or(&Verdict::None));
        delivery.problem = recorded.and(verdict).err().map(|error| error.to_string());
    }
    let is_postponed = finish.decision == Decision::Postpone;
    let ending = Ending { opening: progress.opening, is_postponed, at: now, delivery };
    ending.apply_to(&mut progress);
    batch.progress = Some((session.id.clone(), progress));
    Ok(Outcome::Finished(ending))
}

/// The whole change as it is now, if that is what the person had before them.
fn load_change_if_current(session: &Session, finish: &Finish) -> Option<Arc<Changeset>> {
    let whole = session.views().whole().reload_changeset().or_debug("listing the files for a finish")?;
    (Some(whole.content_id()) == finish.whole).then_some(whole)
}

/// A file may be unreadable because it has been edited since it was listed, which only another listing can tell.
fn load_change_to_approve(session: &Session, finish: &Finish) -> Option<Arc<Changeset>> {
    let whole = load_change_if_current(session, finish)?;
    let are_all_readable = whole.complete().shown().all(|file| file.load_version(Side::New).is_ok());
    if are_all_readable { Some(whole) } else { load_change_if_current(session, finish) }
}

/// Marks what is handed over, and ends the receipts that the person has accepted or had before them.
fn hand_over_comments(
    comments: &SessionComments,
    owed: &[&Comment],
    finish: &Finish,
    now: &str,
    batch: &mut Batch,
) -> Result<()> {
    let new: HashSet<_> = owed.iter().filter(|comment| comment.is_new).map(|comment| &comment.id).collect();
    for record in comments.all_records_with_removed()? {
        let is_closed = record.resolved || record.removed;
        let is_checked = record.standing == Standing::Accepted || (is_closed && finish.receipts.contains(&record.id));
        let standing = if is_checked { Standing::Settled } else { record.standing };
        if new.contains(&record.id) {
            batch.put.push(CommentRecord { standing, delivered_at: Some(now.into()), ..CommentRecord::clone(&record) });
        } else if standing != record.standing {
            batch.put.push(CommentRecord { standing, ..CommentRecord::clone(&record) });
        }
    }
    Ok(())
}

/// Records as seen what the window held. Any other file stays as the last round had it. If one
/// file fails the rest are still recorded, and that file shows again in the next round.
fn record_round(
    session: &Session,
    finish: &Finish,
    approved: Option<&Changeset>,
    now: &str,
    batch: &mut Batch,
) -> Result<()> {
    let views = session.views();
    let own = match views.own.last_changeset() {
        Some(changeset) => changeset,
        None => views.own.load_changeset()?,
    };
    let mut held = find_held(session, finish)?;
    // A file that has left the change goes first, so that its successor under a new name has the last word.
    held.sort_by_key(|held| own.file(held.file.id).is_some());
    let mut round = RoundRecorder { ledger: views.own.ledger(), session: &session.id, batch, first_failure: Ok(()) };
    round.see_held(&held, &own)?;
    let mut checkpoint = None;
    if let Some(whole) = approved {
        round.approve_all(whole)?;
    } else if views.own.is_walk() && own.scope().is_some() {
        let whole = views.whole().load_changeset()?;
        round.see_approved(&whole, &views.whole().load_approvals(whole.complete())?)?;
        ledger::add_checkpoint(round.ledger, &whole, round.batch)?;
        checkpoint = Some(whole.listing_id());
    }
    // A change that is in no repository has approvals, but no rounds.
    if let Some(scope) = own.scope() {
        round.batch.round = Some((scope.version_key.clone(), Round { finished_at: now.into(), checkpoint }));
    }
    round.first_failure
}

/// The files that the window held, as far as their content is still to be had.
fn find_held(session: &Session, finish: &Finish) -> Result<Vec<HeldFile>> {
    let displayed = session.displayed_view();
    let mut known = session.held_files();
    if !finish.held.iter().all(|key| known.contains_key(key)) {
        // After a restart the files have yet to be read.
        for file in &displayed.load_changeset()?.complete().files {
            file.load_text_or_none(Side::New);
        }
        known = session.held_files();
    }
    let mut held: Vec<_> = finish.held.iter().filter_map(|key| known.remove(key)).collect();
    // If an earlier content has gone from the disk unread, what has taken its place is simply unseen.
    let current = displayed.last_changeset().unwrap_or_default();
    held.retain(|held| held.file.load_version(Side::New).is_ok() || current.holds(&held.file));
    Ok(held)
}

/// Writes the files of one round into its batch, and goes on past one that fails.
struct RoundRecorder<'a> {
    ledger: &'a Ledger,
    session: &'a SessionId,
    batch: &'a mut Batch,
    first_failure: Result<()>,
}

impl RoundRecorder<'_> {
    /// `own` is the changeset of the session's own view.
    fn see_held(&mut self, held: &[HeldFile], own: &Changeset) -> Result<()> {
        for scope in &own.scopes {
            let is_in_scope =
                |held: &&HeldFile| held.scope.as_ref().is_some_and(|its| its.version_key == scope.version_key);
            let files: Vec<_> = held.iter().filter(is_in_scope).map(|held| held.file.clone()).collect();
            // The view of a round can have another old side than the session's own.
            let view_scope = held.iter().find(is_in_scope).and_then(|held| held.scope.as_ref()).unwrap_or(scope);
            self.record(Some(view_scope), &files, |recorder, file| record_seen(recorder, file, own))?;
        }
        Ok(())
    }

    fn approve_all(&mut self, whole: &Changeset) -> Result<()> {
        self.record(whole.scope(), &readable(whole.complete().shown()), |recorder, file| {
            recorder.record(TrackKind::Approved, file, None, true)?;
            if whole.scope().is_some() {
                recorder.record(TrackKind::Seen, file, None, true)?;
            }
            Ok(())
        })
    }

    /// What the person has approved, they have seen, even if no step showed it.
    fn see_approved(&mut self, whole: &Changeset, approved: &[Arc<Approved>]) -> Result<()> {
        let files = approved.iter().filter(|approved| approved.whole).filter_map(|approved| whole.file(approved.file));
        self.record(whole.scope(), &readable(files), |recorder, file| {
            recorder.record(TrackKind::Seen, file, None, true)
        })
    }

    fn record(
        &mut self,
        scope: Option<&Arc<Scope>>,
        files: &[Arc<File>],
        write: impl Fn(&mut Recorder, &File) -> Result<()>,
    ) -> Result<()> {
        let mut recorder = Recorder::new(self.ledger, scope.map(Arc::as_ref), self.session, self.batch)?;
        recorder.prepare(files)?;
        for file in files {
            let written = write(&mut recorder, file);
            if self.first_failure.is_ok() {
                self.first_failure = written.map_err(|error| error.about(&file.path));
            }
        }
        recorder.finish()
    }
}

fn readable<'a>(files: impl Iterator<Item = &'a Arc<File>>) -> Vec<Arc<File>> {
    let is_readable = |file: &&Arc<File>| file.load_version(Side::New).or_warn("reading a file to record it").is_some();
    files.filter(is_readable).cloned().collect()
}

fn record_seen(recorder: &mut Recorder, file: &File, own: &Changeset) -> Result<()> {
    if !file.is_step() {
        return recorder.record(TrackKind::Seen, file, None, true);
    }
    // The steps' lines count in the file as it is now.
    if own.file(file.id).is_none_or(|now| now.content_id() != file.content_id()) {
        return Ok(());
    }
    let steps: Vec<_> = own.steps.iter().filter(|step| step.file == file.id).map(|step| step.span).collect();
    recorder.record_steps(file, &steps)
}
