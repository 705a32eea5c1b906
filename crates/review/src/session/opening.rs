//! Opens a session on a subject: for the first time, again, or in place of another.

use super::Session;
use super::replaced::ReplacedFiles;
use crate::change::Changeset;
use crate::ledger::{Ledger, ListOptions, Occasion};
use crate::view::ViewPair;
use crate::{Services, ledger};
use docent_error::{LogError, Result};
use docent_protocol::Focus;
use docent_store::{Input, Phase, Progress, Subject, Track};
use std::sync::Arc;

/// A subject with its files listed. Making one changes no session, so it may fail.
pub struct Prepared {
    pub subject: Subject,
    pub ledger: Arc<Ledger>,
    pub changeset: Arc<Changeset>,
}

impl Prepared {
    pub fn list(subject: Subject, services: &Services) -> Result<Self> {
        let ledger = services.load_ledger();
        let options = ListOptions { occasion: Occasion::Opening, leading: &subject.leading, ..ListOptions::default() };
        let changeset = Arc::new(ledger::list(&ledger, &subject.input, options)?);
        changeset.compare_first_screen();
        Ok(Prepared { subject, ledger, changeset })
    }

    /// Has the session show this, and starts a new round if the last is over. A failure changes nothing.
    pub fn open_in(self, session: &Session, phase: Phase) -> Result<()> {
        let Prepared { subject, ledger, changeset } = self;
        ledger::upgrade_session(&ledger, &session.id.own_review(), &changeset)?;
        let subject = Arc::new(subject);
        let views = session.new_views(subject.clone());
        views.own.start_from(ledger, changeset.clone());
        let shows_round = phase == Phase::Open
            && is_next_round(session, &subject, &changeset)?
            && has_unseen_edits(&session.services, &views, &changeset);

        let _saving = session.saving.lock();
        let progress = Progress { phase, other_view: shows_round, ..reopened_progress(session, &subject, &changeset) };
        session.services.store.save_session(&session.id, &subject, &progress)?;

        let last_views = session.loaded_views();
        let last_changesets = last_views.iter().flat_map(ViewPair::iter).map(|view| view.last_changeset());
        let gone: Vec<_> = last_changesets.map(|last| ReplacedFiles::between(last.as_deref(), &changeset)).collect();
        let mut state = session.state.lock();
        for files in gone {
            state.replaced.add(files);
        }
        state.drop_stale_marks(&changeset);
        state.subject = subject;
        state.progress = progress;
        // A window may have connected while that was being stored.
        if state.presence.showing > 0 && !state.progress.shown {
            state.progress.shown = true;
            state.is_saved = false;
        }
        state.views = Some(views);
        drop(state);
        session.services.notifier.notify();
        Ok(())
    }
}

fn reopened_progress(session: &Session, subject: &Subject, changeset: &Changeset) -> Progress {
    let now = session.services.clock.timestamp();
    let last = session.progress();
    let has_lost_its_file = last.focus.file.is_some_and(|file| changeset.file(file).is_none());
    let has_changed_kind = subject.input.walk().is_some() != session.is_walk();
    Progress {
        opening: last.opening + 1,
        opened_at: now.clone(),
        used_at: now,
        collected: false,
        delivery: None,
        shown: session.window_count() > 0,
        focus: if has_lost_its_file || has_changed_kind { Focus::default() } else { last.focus.clone() },
        reviews: changeset.comment_keys_by_root(),
        ..last
    }
}

/// Whether this opening comes after a round, so that the person should first see only what is new.
fn is_next_round(session: &Session, subject: &Subject, changeset: &Changeset) -> Result<bool> {
    let last = session.progress();
    let is_same_input = subject.input == session.subject().input;
    if last.phase == Phase::Finished || (last.other_view && is_same_input) {
        return Ok(true);
    }
    if !matches!(subject.input, Input::Review { .. }) {
        return Ok(false);
    }
    if last.opening == 0 || !is_same_input {
        return Ok(true);
    }
    // The last round of a review may have been finished in another session, such as a walk.
    let Some(scope) = changeset.scope() else { return Ok(false) };
    let round = session.services.store.round(&scope.version_key)?;
    Ok(round.is_some_and(|round| round.finished_at >= last.opened_at))
}

/// Whether the person has seen some of the change, and there have been edits since. If that cannot
/// be told, the answer is no, and the whole change is shown.
fn has_unseen_edits(services: &Services, views: &ViewPair, whole: &Changeset) -> bool {
    let check = || -> Result<bool> {
        let (Some(scope), Some(since)) = (whole.scope(), views.other.as_ref().filter(|other| other.shows_round()))
        else {
            return Ok(false);
        };
        let has_seen_any = services.store.files(&scope.version_key)?.values().any(|file| file.seen != Track::default());
        Ok(has_seen_any && since.load_changeset()?.confirmed().next().is_some())
    };
    check().or_warn("looking for what is new since the last round").unwrap_or(false)
}
