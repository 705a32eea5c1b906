//! Compares the code now with the code when each comment was written, and names the edits that no comment asked for.

mod evidence;

use super::edits::History;
use crate::comments::SessionComments;
use crate::{Services, View};
use docent_error::Result;
use docent_git::{Query, Tip};
use docent_protocol::{Kind, Location, Receipt, ReceiptState, Receipts, Source};
use docent_store::{CommentRecord, Input, Standing};
use evidence::{Evidence, Examiner, cut_short};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// `None` until a round has been finished in the view's review, or the agent has closed a comment.
pub(super) fn find(comments: &SessionComments, view: &View, services: &Services) -> Result<Option<Receipts>> {
    let Some(own_scope) = view.load_changeset()?.scope().cloned() else { return Ok(None) };
    let range = range_of_commits(&view.subject.input);
    let review = if range.is_some() { &own_scope.version_key } else { own_scope.review() };
    let round = services.store.round(review)?;
    let records = comments.all_records_with_removed()?;
    let asked = comments_with_receipts(&records, round.as_ref().map(|round| round.finished_at.as_str()));
    if round.is_none() && asked.is_empty() {
        return Ok(None);
    }
    let repo = own_scope.repo.clone();
    let input = match (range, &round) {
        (range, Some(_)) => Input::Since { repo, pathspecs: Vec::new(), range },
        (Some(query), None) => Input::Diff { repo, query },
        (None, None) => Input::Review { repo, pathspecs: Vec::new() },
    };
    let listed = view.list_for_receipts(&input)?;
    let whole = if round.is_some() { listed.source() } else { &listed };
    let placed = comments.place_in(whole, &asked)?;
    for checkpoint in asked.iter().filter_map(|record| record.checkpoint.as_ref()) {
        services.checkpoints.wait_for(checkpoint);
    }
    let history = History { ledger: view.ledger(), scope: &listed.scopes[0], whole };
    let mut examiner = Examiner::new(history);
    let places: Vec<_> = placed.iter().map(|comment| comment.place.as_ref()).collect();
    let evidence = examiner.examine(&asked, &places)?;
    let mut found = Receipts::default();
    for ((record, comment), evidence) in asked.iter().zip(&placed).zip(evidence) {
        found.receipts.push(receipt(record, comment.location(), &records, evidence));
    }
    if let Some(round) = round {
        let left_out = round.checkpoint.map(|id| services.store.find_checkpoint(&id)).transpose()?.flatten();
        found.unrequested = examiner.find_unrequested(listed.complete(), left_out.as_ref())?;
        found.unrequested_count = found.unrequested.len();
        let has_rounds = matches!(view.subject.input, Input::Review { .. } | Input::Diff { .. } | Input::Since { .. });
        found.unseen_files = has_rounds.then(|| listed.shown().map(|file| file.id).collect());
    }
    Ok(Some(found))
}

/// The whole of the range that an input is about, if it is about commits and not the working tree.
fn range_of_commits(input: &Input) -> Option<Query> {
    let range = match input {
        Input::Diff { query, .. } if matches!(query.tip, Tip::Revision(_)) => query,
        Input::Since { range, .. } => range.as_ref()?,
        _ => return None,
    };
    Some(Query { pathspecs: Vec::new(), ..range.clone() })
}

/// The first comment of each thread that has a receipt. A thread has one from when the agent has had it, either through
/// a finished round or by closing it, until it is settled.
fn comments_with_receipts(records: &[Arc<CommentRecord>], round_finished_at: Option<&str>) -> Vec<Arc<CommentRecord>> {
    // When the person first wrote in each thread. Threads in which they have not written have no receipt.
    let mut first_written = HashMap::new();
    for record in records.iter().filter(|record| record.source.is_the_persons(record.verdict)) {
        first_written.entry(record.thread()).or_insert(record.created_at.as_str());
    }
    let has_receipt = |first: &&Arc<CommentRecord>| {
        let Some(&written_at) = first_written.get(&first.id) else { return false };
        let is_closed_by_agent = (first.resolved || first.removed) && first.standing == Standing::Unchecked;
        let was_in_a_round = round_finished_at.is_some_and(|finished_at| written_at <= finished_at);
        first.standing != Standing::Settled && (is_closed_by_agent || was_in_a_round)
    };
    records.iter().filter(has_receipt).cloned().collect()
}

/// Whether a reply alone can answer a comment. A request such as "Can you remove this?" ends in a question mark
/// too, but asks for an edit.
fn reads_as_question(text: &str) -> bool {
    const REQUESTS: &[&str] =
        &["can ", "could ", "would you ", "will you ", "shall ", "please ", "maybe ", "why not ", "how about "];
    let text = text.to_lowercase();
    let is_request = |sentence: &str| REQUESTS.iter().any(|start| sentence.trim_start().starts_with(start));
    text.ends_with(['?', '？']) && !text.split(['.', ',', '?', '\n']).any(is_request)
}

fn receipt(first: &CommentRecord, location: Location, records: &[Arc<CommentRecord>], evidence: Evidence) -> Receipt {
    let thread = || records.iter().filter(|record| *record.thread() == first.id);
    let last_asked = thread().rfind(|record| record.source.is_the_persons(record.verdict));
    let is_answered = last_asked.is_some_and(|asked| {
        let is_question = match asked.body.kind {
            Some(kind) => kind == Kind::Question,
            None => reads_as_question(&asked.body.text),
        };
        is_question && thread().next_back().is_some_and(|last| last.source == Source::Agent)
    });
    let (state, patches) = if first.removed {
        (ReceiptState::Removed, Vec::new())
    } else if !first.resolved {
        (ReceiptState::Open, evidence.answering)
    } else if !evidence.answering.is_empty() {
        (ReceiptState::Changed, evidence.answering)
    } else if is_answered {
        (ReceiptState::Answered, Vec::new())
    } else if !evidence.nearby.is_empty() {
        (ReceiptState::Nearby, evidence.nearby)
    } else {
        (ReceiptState::Untouched, Vec::new())
    };
    // One edit can be found twice: at the comment's own lines, and at a place that the agent named.
    let mut shown = HashSet::new();
    let patch: String = patches.into_iter().filter(|patch| shown.insert(patch.clone())).collect();
    Receipt {
        comment: first.id.clone(),
        location,
        text: first.body.text.clone(),
        state,
        accepted: first.standing == Standing::Accepted,
        patch: (!patch.is_empty()).then(|| cut_short(patch)),
    }
}
