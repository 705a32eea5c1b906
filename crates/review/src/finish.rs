//! The end of a round: its verdict, and the record of what the person had before them.

use super::Session;
use super::held::HeldFile;
use crate::change::{Changeset, File, Scope};
use crate::ledger::{Ledger, Recorder, TrackKind};
use docent_error::Result;
use docent_protocol::{Approved, Decision, Delivery, Finish, Side, Verdict, owed};
use docent_store::{Batch, CommentRecord, Phase, Progress, Round, Standing};
use std::collections::HashSet;
use std::sync::Arc;

pub(super) enum Finishing {
    /// What the session's progress becomes.
    Over(Box<Progress>),
    /// There have been edits that the agent would take the finish to be about.
    Outrun,
}

impl Session {
    /// Puts all that a finish changes into the batch.
    pub(super) fn finish(self: &Arc<Self>, finish: &Finish, batch: &mut Batch) -> Result<Finishing> {
        let (progress, now) = (self.progress(), self.services.clock.timestamp());
        let comments = self.comments(&self.snapshot().unwrap_or_else(|| self.changeset_or_last()))?;
        let owed = owed(&comments);
        let count = owed.iter().filter(|comment| comment.is_the_persons()).count();
        let mut delivery = Delivery { verdict: None, comments: count, problem: None };
        if finish.decision != Decision::Postpone {
            let must_be_current = finish.decision == Decision::ApproveAll || progress.opening != finish.opening;
            let whole = self.whole_session();
            if must_be_current && !whole.look_again().is_ok_and(|now| Some(now.content_id()) == finish.whole) {
                return Ok(Finishing::Outrun);
            }
            let new: HashSet<_> = owed.iter().filter(|comment| comment.is_new).map(|comment| &comment.id).collect();
            self.update_comments(finish, &new, &now, batch)?;
            // The comments are delivered even if the repository is gone.
            let recorded = self.record_round(finish, &now, batch);
            let verdict = match finish.decision {
                Decision::ApproveAll if recorded.is_ok() => Ok(Verdict::Approved),
                _ if count > 0 => Ok(Verdict::Changes),
                _ => self.whole_now().map(|whole| Verdict::of(false, whole.is_approved())),
            };
            delivery.problem = recorded.err().or(verdict.clone().err()).map(|error| error.to_string());
            delivery.verdict = Some(verdict.unwrap_or(Verdict::None));
        }
        let phase = match (progress.phase, finish.decision) {
            (Phase::Replaced | Phase::Closed, _) => progress.phase,
            (_, Decision::Postpone) => Phase::Postponed,
            _ => Phase::Finished,
        };
        let finished_at = if phase == Phase::Postponed { progress.finished_at.clone() } else { Some(now.clone()) };
        let progress =
            Progress { phase, finished_at, used_at: now, collected: false, delivery: Some(delivery), ..progress };
        batch.progress = Some((self.id.clone(), progress.clone()));
        Ok(Finishing::Over(progress.into()))
    }

    /// Ends the session, once its finish is stored. Returns false if an agent has opened it again in the meantime.
    pub(super) fn conclude(&self, finished: &Progress) -> Result<bool> {
        let mut is_same_opening = false;
        self.update(|progress| {
            is_same_opening = progress.opening == finished.opening;
            if is_same_opening {
                *progress = Progress { focus: progress.focus.clone(), ..finished.clone() };
            }
        });
        // The stored finish has overwritten the new opening.
        if !is_same_opening {
            self.save()?;
        }
        Ok(is_same_opening)
    }

    /// The person has come back to a session that they had left for later.
    pub(super) fn resume(&self) {
        if self.phase() == Phase::Postponed {
            self.update(|progress| {
                progress.phase = Phase::Open;
                progress.delivery = None;
                progress.collected = false;
            });
        }
    }

    /// Marks what is handed over, and ends the receipts that the person has accepted or had before them.
    fn update_comments(&self, finish: &Finish, new: &HashSet<&String>, now: &str, batch: &mut Batch) -> Result<()> {
        for record in self.all_records()? {
            let is_closed = record.resolved || record.removed;
            let is_done = record.standing == Standing::Accepted || (is_closed && finish.receipts.contains(&record.id));
            let standing = if is_done { Standing::Settled } else { record.standing };
            if standing != record.standing || new.contains(&record.id) {
                let delivered_at =
                    if new.contains(&record.id) { Some(now.into()) } else { record.delivered_at.clone() };
                batch.put.push(CommentRecord { standing, delivered_at, ..CommentRecord::clone(&record) });
            }
        }
        Ok(())
    }

    /// Records as seen what the window held. Any other file stays as the last round had it. If one
    /// file fails the rest are still recorded, and that file shows again in the next round.
    fn record_round(self: &Arc<Self>, finish: &Finish, now: &str, batch: &mut Batch) -> Result<()> {
        let own = self.snapshot().map_or_else(|| self.changeset(), Ok)?;
        let mut held = self.find_held(finish)?;
        let displayed = self.displayed().snapshot().unwrap_or_default();
        // If an earlier content has gone from the disk unread, what has taken its place is simply unseen.
        held.retain(|(file, _)| file.load_version(Side::New).is_ok() || displayed.holds(file));
        // A file that has left the change goes first, so that its successor under a new name has the last word.
        held.sort_by_key(|(file, _)| own.file(file.id).is_some());
        let mut round = RoundRecorder { ledger: &self.ledger(), session: &self.id, batch, first_failure: Ok(()) };
        for scope in &own.scopes {
            let is_in_scope =
                |(_, its): &&HeldFile| its.as_ref().is_some_and(|its| its.version_key == scope.version_key);
            let files: Vec<_> = held.iter().filter(is_in_scope).map(|(file, _)| file.clone()).collect();
            // The view of a round can have another old side than the session's own.
            let view_scope = held.iter().find(is_in_scope).and_then(|(_, its)| its.as_ref()).unwrap_or(scope);
            round.record(Some(view_scope), &files, |recorder, file| record_seen(recorder, file, &own))?;
        }
        let mut checkpoint = None;
        if finish.decision == Decision::ApproveAll {
            round.approve_all(&*self.whole_session().changeset()?)?;
        } else if self.is_walk() && own.scope().is_some() {
            let session = self.whole_session();
            let whole = session.changeset()?;
            round.see_approved(&whole, &session.approved(whole.complete())?)?;
            round.ledger.add_checkpoint(&whole, round.batch)?;
            checkpoint = Some(whole.listing_id());
        }
        // A change that is in no repository has approvals, but no rounds.
        if let Some(scope) = own.scope() {
            round.batch.round = Some((scope.version_key.clone(), Round { finished_at: now.into(), checkpoint }));
        }
        round.first_failure
    }

    /// The files that the window held, as far as their content is still to be had.
    fn find_held(self: &Arc<Self>, finish: &Finish) -> Result<Vec<HeldFile>> {
        let mut known = self.held_files();
        if !finish.held.iter().all(|key| known.contains_key(key)) {
            // After a restart the files have yet to be read.
            for file in &self.displayed().changeset()?.complete().files {
                file.good_text(Side::New);
            }
            known = self.held_files();
        }
        Ok(finish.held.iter().filter_map(|key| known.remove(key)).collect())
    }
}

/// Writes the files of one round into its batch, and goes on past one that fails.
struct RoundRecorder<'a> {
    ledger: &'a Ledger,
    session: &'a str,
    batch: &'a mut Batch,
    first_failure: Result<()>,
}

impl RoundRecorder<'_> {
    fn approve_all(&mut self, whole: &Changeset) -> Result<()> {
        self.record(whole.scope(), &readable(whole.complete().shown()), |recorder, file| {
            recorder.record(TrackKind::Approved, file, None, true)?;
            if whole.scope().is_some() { recorder.record(TrackKind::Seen, file, None, true) } else { Ok(()) }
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
        let mut recorder = Recorder::new(self.ledger, scope.map(|scope| &**scope), self.session, self.batch)?;
        recorder.prepare(files)?;
        for file in files {
            let written = write(&mut recorder, file).map_err(|error| error.about(&file.path));
            self.first_failure = self.first_failure.clone().and(written);
        }
        recorder.finish()
    }
}

fn readable<'a>(files: impl Iterator<Item = &'a Arc<File>>) -> Vec<Arc<File>> {
    files.filter(|file| file.load_version(Side::New).is_ok()).cloned().collect()
}

fn record_seen(recorder: &mut Recorder, file: &File, session_files: &Changeset) -> Result<()> {
    if !file.is_step() {
        return recorder.record(TrackKind::Seen, file, None, true);
    }
    // The steps' lines count in the file as it is now.
    if session_files.file(file.id).is_none_or(|now| now.content_id() != file.content_id()) {
        return Ok(());
    }
    let steps: Vec<_> = session_files.steps.iter().filter(|step| step.file == file.id).map(|step| step.span).collect();
    recorder.record_steps(file, &steps)
}
