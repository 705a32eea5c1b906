//! Compares the code now with the code when each comment was written, and names the edits that no comment asked for.

use super::coverage::span_of;
use super::edits::{FileEdits, History};
use crate::change::Changeset;
use crate::comments::SessionComments;
use crate::{Services, View};
use docent_diff::anchor::Trail;
use docent_diff::patch::line_changes;
use docent_diff::text::Text;
use docent_error::Result;
use docent_git::{Query, Tip};
use docent_protocol::{
    Change, Comment, Kind, Lines, Place, Receipt, ReceiptState, Receipts, Region, Side, Sides, Source, across,
};
use docent_store::{Anchor, Checkpoint, CommentRecord, Input, Standing};
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

/// An edit within this many lines of a comment is shown with it, though it answers nothing.
const NEARBY_LINES: u32 = 3;
/// The rest of a longer patch is in the view of the round.
const MAX_PATCH_BYTES: usize = 32 << 10;

/// What has been found for one comment.
#[derive(Default)]
struct Evidence {
    answering: Vec<String>,
    nearby: Vec<String>,
}

/// The edits that answer some comment: by path, their lines in the file as it is now.
#[derive(Default)]
struct Claims {
    lines: HashMap<String, Vec<Range<u32>>>,
    /// The files whose name, mode or binary content a comment asked about.
    whole_files: HashSet<String>,
}

struct Examiner<'a> {
    history: History<'a>,
    claims: Claims,
}

/// `None` until a round has been finished in the view's review, or the agent has closed a comment.
pub(super) fn find(comments: &SessionComments, view: &View, services: &Services) -> Result<Option<Receipts>> {
    let Some(own_scope) = view.load_changeset()?.scope().cloned() else { return Ok(None) };
    let range = range_of_commits(&view.subject.input);
    let review = if range.is_some() { &own_scope.version_key } else { own_scope.review() };
    let round = services.store.round(review)?;
    let records = comments.all_records_with_removed()?;
    let asked = asked(&records, round.as_ref().map(|round| round.finished_at.as_str()));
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
    let mut examiner = Examiner { history, claims: Claims::default() };
    let evidence = examiner.examine(&asked, &placed)?;
    let mut found = Receipts::default();
    for ((record, comment), evidence) in asked.iter().zip(&placed).zip(evidence) {
        found.receipts.push(receipt(record, comment.location(), &records, evidence));
    }
    if let Some(round) = round {
        let left_out = round.checkpoint.map(|id| services.store.find_checkpoint(&id)).transpose()?.flatten();
        found.unrequested = examiner.unrequested(listed.complete(), left_out.as_ref())?;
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

/// The first comment of each thread that has a receipt. It has one once the agent has had it, until it is settled.
fn asked(records: &[Arc<CommentRecord>], round_finished_at: Option<&str>) -> Vec<Arc<CommentRecord>> {
    let mut first_written = HashMap::new();
    for record in records.iter().filter(|record| record.source.is_the_persons(record.verdict)) {
        first_written.entry(record.thread()).or_insert(record.created_at.as_str());
    }
    let has_receipt = |first: &&Arc<CommentRecord>| {
        let is_closed_by_agent = (first.resolved || first.removed) && first.standing == Standing::Unchecked;
        let written = first_written.get(&first.id).filter(|_| first.standing != Standing::Settled);
        written.is_some_and(|written| is_closed_by_agent || Some(*written) <= round_finished_at)
    };
    records.iter().filter(has_receipt).cloned().collect()
}

/// "Can you remove this?" asks for an edit, and a reply does not answer it.
fn reads_as_question(text: &str) -> bool {
    const REQUESTS: &[&str] =
        &["can ", "could ", "would you ", "will you ", "shall ", "please ", "maybe ", "why not ", "how about "];
    let text = text.to_lowercase();
    let is_request = |sentence: &str| REQUESTS.iter().any(|start| sentence.trim_start().starts_with(start));
    text.ends_with(['?', '？']) && !text.split(['.', ',', '?', '\n']).any(is_request)
}

fn receipt(first: &CommentRecord, location: String, records: &[Arc<CommentRecord>], evidence: Evidence) -> Receipt {
    let thread = || records.iter().filter(|record| *record.thread() == first.id);
    let last_asked = thread().rfind(|record| record.source.is_the_persons(record.verdict));
    let is_answered = last_asked.is_some_and(|asked| {
        let is_question = asked.body.kind.map_or(reads_as_question(&asked.body.text), |kind| kind == Kind::Question);
        is_question && thread().next_back().is_some_and(|last| last.source == Source::Agent)
    });
    let (state, patches) = match () {
        () if first.removed => (ReceiptState::Removed, Vec::new()),
        () if !first.resolved => (ReceiptState::Open, evidence.answering),
        () if !evidence.answering.is_empty() => (ReceiptState::Changed, evidence.answering),
        () if is_answered => (ReceiptState::Answered, Vec::new()),
        () if !evidence.nearby.is_empty() => (ReceiptState::Nearby, evidence.nearby),
        () => (ReceiptState::Untouched, Vec::new()),
    };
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

impl Examiner<'_> {
    /// `placed` and the result have one entry for each comment of `asked`.
    fn examine(&mut self, asked: &[Arc<CommentRecord>], placed: &[Comment]) -> Result<Vec<Evidence>> {
        let mut evidence: Vec<_> = asked.iter().map(|_| Evidence::default()).collect();
        // An edit goes to the comments that are about its very lines, before any that is about a whole step or file.
        let mut order: Vec<_> = (0..asked.len()).filter(|index| !asked[*index].removed).collect();
        order.sort_by_key(|index| {
            let breadth = asked[*index].anchor.as_ref().map(|anchor| (anchor.span.is_none(), anchor.is_on_step));
            (breadth, !asked[*index].resolved)
        });
        for &index in &order {
            self.named_places(&asked[index], placed[index].place.as_ref(), &mut evidence[index])?;
        }
        for &index in &order {
            self.own_lines(&asked[index], placed[index].place.as_ref(), &mut evidence[index])?;
        }
        Ok(evidence)
    }

    /// Looks at the places that `resolve` named.
    fn named_places(&mut self, record: &CommentRecord, own: Option<&Place>, evidence: &mut Evidence) -> Result<()> {
        let checkpoint = self.checkpoint(record)?;
        evidence.answering.extend(record.earlier_edits.clone().filter(|_| !record.fixes.is_empty()));
        for fix in &record.fixes {
            let anchor = start_of(record).filter(|_| own.is_some_and(|own| own.path == fix.path));
            let then = self.history.then(checkpoint.as_ref(), anchor.map_or(&fix.path, |anchor| &anchor.path))?;
            let text = anchor.map(|anchor| self.new_side_text(anchor)).transpose()?.flatten();
            let base = checkpoint
                .as_ref()
                .map(|checkpoint| &checkpoint.commit)
                .or(record.anchor.as_ref().and_then(|own| own.base.as_ref()));
            let edits = self.history.edits(text.unwrap_or(then.text), &fix.path, base.map(String::as_str))?;
            let named = fix
                .span
                .zip(self.stored_text(fix)?)
                .map(|(span, text)| Trail::new(text, edits.texts.new.clone()).follow(span.lines).lines);
            let is_named = |change: &&Change| named.is_none_or(|lines| touches(&change.new, &lines.range()));
            let changes: Vec<_> = edits.changes.iter().filter(is_named).cloned().collect();
            if changes.is_empty() && fix.span.is_none() && edits.changes.is_empty() {
                self.whole_file(then.version, &fix.path, evidence)?;
            }
            self.claim(&edits, changes, evidence);
        }
        Ok(())
    }

    fn own_lines(&mut self, record: &CommentRecord, place: Option<&Place>, evidence: &mut Evidence) -> Result<()> {
        let (Some(anchor), Some(place)) = (start_of(record), place) else { return Ok(()) };
        let checkpoint = self.checkpoint(record)?;
        let then = match self.new_side_text(anchor)? {
            Some(text) => text,
            None => self.history.then(checkpoint.as_ref(), &anchor.path)?.text,
        };
        let edits = self.history.edits(then.clone(), &place.path, anchor.base.as_deref())?;
        let lines = match (anchor.span, self.stored_text(anchor)?) {
            (None, _) => 1..then.count() + 1,
            // A removed line's place is where it would go back.
            (Some(span), Some(old)) if span.side == Side::Old => gap_of(&line_changes(&old, &then), span.lines),
            (Some(span), _) => span.lines.range(),
        };
        let is_broad = anchor.span.is_none() || anchor.is_on_step;
        let is_intact = !is_broad
            && anchor.span.is_some_and(|span| {
                span.side == Side::New && !Trail::new(then.clone(), edits.texts.new.clone()).follow(span.lines).outdated
            });
        let is_own = |change: &Change| match anchor.span {
            _ if is_intact => false,
            None => true,
            Some(span) if is_broad || span.side == Side::Old => touches(&change.old, &lines),
            Some(_) => change.old.start < lines.end && lines.start < change.old.end,
        };
        let is_answer = |change: &&Change| is_own(change) && !(is_broad && self.claims.has(&edits.path, &change.new));
        let answering: Vec<_> = edits.changes.iter().filter(is_answer).cloned().collect();
        let reach = lines.start.saturating_sub(NEARBY_LINES)..lines.end + NEARBY_LINES;
        let nearby: Vec<_> = edits.changes.iter().filter(|change| touches(&change.old, &reach)).cloned().collect();
        if !nearby.is_empty() {
            evidence.nearby.push(edits.patch(nearby));
        }
        if anchor.span.is_none() && edits.changes.is_empty() && checkpoint.is_some() {
            self.whole_file(self.history.then(checkpoint.as_ref(), &anchor.path)?.version, &place.path, evidence)?;
        }
        self.claim(&edits, answering, evidence);
        Ok(())
    }

    /// For a file whose lines are the same: whether its name, its mode or its binary content has changed.
    fn whole_file(
        &mut self,
        then: Option<docent_diff::version::Version>,
        path: &str,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let now = self.history.now(path)?;
        let has_other_header =
            then.as_ref().map(|then| (&then.path, then.mode)) != now.version.as_ref().map(|now| (&now.path, now.mode));
        if has_other_header || (now.text.count() == 0 && then != now.version) {
            evidence.answering.push(format!("{path} changed, and has no lines to show\n"));
            self.claims.whole_files.insert(path.into());
        }
        Ok(())
    }

    fn claim(&mut self, edits: &FileEdits, changes: Vec<Change>, evidence: &mut Evidence) {
        if !changes.is_empty() {
            self.claims
                .lines
                .entry(edits.path.clone())
                .or_default()
                .extend(changes.iter().map(|change| change.new.clone()));
            evidence.answering.push(edits.patch(changes));
        }
    }

    /// The unseen edits that answer no comment. What a walk left out was there before the comments, and is not among them.
    fn unrequested(&self, since: &Changeset, left_out: Option<&Checkpoint>) -> Result<Vec<(Region, String)>> {
        let mut unrequested = Vec::new();
        for file in since.shown() {
            let region = |span| Region { file: file.id, path: file.path.clone(), span };
            let at_walk = left_out.and_then(|checkpoint| checkpoint.files.get(&file.path));
            if at_walk.is_some_and(|version| file.load_version(Side::New).is_ok_and(|now| now == *version)) {
                continue;
            }
            let changes = file.good_patch().map_or(&[][..], |patch| &patch.changes);
            if changes.is_empty() {
                if !self.claims.whole_files.contains(&file.path) {
                    unrequested.push((region(None), format!("{} changed, and has no lines to show\n", file.path)));
                }
                continue;
            }
            let text = |side| file.good_text(side).unwrap_or_else(|| Arc::new(Text::new(&file.path, String::new())));
            let mut edits = FileEdits { path: file.path.clone(), texts: Sides::each(text), changes: changes.to_vec() };
            if let Some(checkpoint) = left_out.filter(|_| at_walk.is_some()) {
                let then = self.history.then(Some(checkpoint), &file.path)?.text;
                edits = self.history.edits(then, &file.path, Some(&checkpoint.commit))?;
            }
            for change in edits.changes.iter().filter(|change| !self.claims.has(&file.path, &change.new)) {
                unrequested.push((region(Some(span_of(file, change))), cut_short(edits.patch(vec![change.clone()]))));
            }
        }
        Ok(unrequested)
    }

    fn checkpoint(&self, record: &CommentRecord) -> Result<Option<Checkpoint>> {
        Ok(record.checkpoint.as_ref().map(|id| self.history.ledger.store.find_checkpoint(id)).transpose()?.flatten())
    }

    fn stored_text(&self, anchor: &Anchor) -> Result<Option<Arc<Text>>> {
        anchor.content.as_ref().map(|hash| self.history.ledger.store.text(hash, &anchor.path).map(Arc::new)).transpose()
    }

    /// The file as it was when the anchor was made, unless the anchor is on its old side.
    fn new_side_text(&self, anchor: &Anchor) -> Result<Option<Arc<Text>>> {
        if anchor.span.is_some_and(|span| span.side == Side::Old) { Ok(None) } else { self.stored_text(anchor) }
    }
}

impl Claims {
    fn has(&self, path: &str, lines: &Range<u32>) -> bool {
        self.lines.get(path).is_some_and(|claimed| {
            claimed.iter().any(|own| own == lines || (own.start < lines.end && lines.start < own.end))
        })
    }
}

/// The code that a comment's receipt starts from.
fn start_of(record: &CommentRecord) -> Option<&Anchor> {
    record.reopened.as_ref().or(record.anchor.as_ref())
}

/// Whether two ranges share a line, or an empty one lies in the other or at its edge.
fn touches(a: &Range<u32>, b: &Range<u32>) -> bool {
    if a.is_empty() || b.is_empty() { a.start <= b.end && b.start <= a.end } else { a.start < b.end && b.start < a.end }
}

/// The new lines that stand where some old lines were.
fn gap_of(changes: &[Change], lines: Lines) -> Range<u32> {
    let start = across(changes, Side::Old, lines.first).unwrap_or_else(|start| start);
    let replaced = changes.iter().find(|change| change.old.contains(&lines.last));
    start
        ..across(changes, Side::Old, lines.last)
            .map_or(replaced.map_or(start, |change| change.new.end), |last| last + 1)
}

fn cut_short(mut patch: String) -> String {
    if patch.len() > MAX_PATCH_BYTES {
        patch.truncate(patch.floor_char_boundary(MAX_PATCH_BYTES));
        patch.push_str("\n(cut short: `docent diff --since-review` has the rest)\n");
    }
    patch
}
