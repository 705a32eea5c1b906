//! Decides which edits answer which comment, and which answer none.

use crate::audit::coverage::span_of;
use crate::audit::edits::{FileEdits, History};
use crate::change::Changeset;
use crate::ledger::shown_changes;
use docent_diff::anchor::LineTracker;
use docent_diff::patch::line_changes;
use docent_diff::text::Text;
use docent_diff::version::Version;
use docent_error::{LogError, Result};
use docent_protocol::{Change, LineRange, Lines, Place, Region, Side, Sides, across};
use docent_store::{Anchor, Checkpoint, CommentRecord};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// An edit within this many lines of a comment is shown with it, though it answers nothing.
const NEARBY_LINES: u32 = 3;
/// A longer patch is cut short. The person can read the rest in the view of the round.
const MAX_PATCH_BYTES: usize = 32 << 10;

/// The edits that have been found for one comment, as patches.
#[derive(Default)]
pub(super) struct Evidence {
    pub answering: Vec<String>,
    pub nearby: Vec<String>,
}

/// The edits that have been found to answer some comment.
#[derive(Default)]
struct Claims {
    /// By path, their lines in the file as it is now.
    lines: HashMap<String, Vec<LineRange>>,
    /// The files whose name, mode or binary content a comment asked about.
    whole_files: HashSet<String>,
}

pub(super) struct Examiner<'a> {
    history: History<'a>,
    claims: Claims,
}

impl<'a> Examiner<'a> {
    pub fn new(history: History<'a>) -> Self {
        Examiner { history, claims: Claims::default() }
    }

    /// Gathers the evidence for each comment. `places` has where each of them is now, in the same order.
    pub fn examine(&mut self, comments: &[Arc<CommentRecord>], places: &[Option<&Place>]) -> Result<Vec<Evidence>> {
        let mut evidence: Vec<_> = comments.iter().map(|_| Evidence::default()).collect();
        // Comments on particular lines claim their edits first, then those on a step, then those on a file. Among
        // equals, resolved comments go first.
        let mut order: Vec<_> = (0..comments.len()).filter(|index| !comments[*index].removed).collect();
        order.sort_by_key(|index| {
            let comment = &comments[*index];
            let breadth = comment.anchor.as_ref().map(|anchor| (anchor.span.is_none(), anchor.is_on_step));
            (breadth, !comment.resolved)
        });
        for &index in &order {
            self.examine_fixes(&comments[index], places[index], &mut evidence[index])?;
        }
        for &index in &order {
            self.examine_own_lines(&comments[index], places[index], &mut evidence[index])?;
        }
        Ok(evidence)
    }

    /// The edits in `since` that answer no comment, each with its patch. Call it after [`Examiner::examine`].
    ///
    /// `walk_end` is the whole change as it was when a walk was finished. What the walk left out is unseen too, but it
    /// was there before the comments, and so is not listed.
    pub fn find_unrequested(&self, since: &Changeset, walk_end: Option<&Checkpoint>) -> Result<Vec<(Region, String)>> {
        let mut unrequested = Vec::new();
        for file in since.shown() {
            let region = |span| Region { file: file.id, path: file.path.clone(), span };
            let at_walk_end = walk_end.and_then(|checkpoint| checkpoint.files.get(&file.path));
            if let Some(then) = at_walk_end
                && let Some(now) = file.load_version(Side::New).or_debug("looking for unrequested edits")
                && now == *then
            {
                continue;
            }
            let changes = shown_changes(file);
            if changes.is_empty() {
                if !self.claims.whole_files.contains(&file.path) {
                    unrequested.push((region(None), describe_change_without_lines(&file.path)));
                }
                continue;
            }
            let edits = if let Some(checkpoint) = walk_end
                && at_walk_end.is_some()
            {
                let then = self.history.load_then(Some(checkpoint), &file.path)?.text;
                self.history.load_edits(then, &file.path, Some(&checkpoint.commit))?
            } else {
                let text = |side| {
                    file.load_text_or_none(side).unwrap_or_else(|| Arc::new(Text::new(&file.path, String::new())))
                };
                FileEdits { path: file.path.clone(), texts: Sides::each(text), changes: changes.to_vec() }
            };
            for change in edits.changes.iter().filter(|change| !self.claims.has(&file.path, &change.new)) {
                let patch = cut_short(edits.patch(vec![change.clone()]));
                unrequested.push((region(Some(span_of(file, change))), patch));
            }
        }
        Ok(unrequested)
    }

    /// Looks for edits at the places that the agent named when it resolved the comment.
    fn examine_fixes(&mut self, record: &CommentRecord, place: Option<&Place>, evidence: &mut Evidence) -> Result<()> {
        let checkpoint = self.load_checkpoint(record)?;
        if !record.fixes.is_empty()
            && let Some(earlier_edits) = &record.earlier_edits
        {
            evidence.answering.push(earlier_edits.clone());
        }
        let base_then = match &checkpoint {
            Some(checkpoint) => Some(checkpoint.commit.as_str()),
            None => record.anchor.as_ref().and_then(|anchor| anchor.base.as_deref()),
        };
        for fix in &record.fixes {
            // If the fix is in the comment's own file, the anchor has that file's earlier name and exact text.
            let is_in_own_file = place.is_some_and(|place| place.path == fix.path);
            let anchor = if is_in_own_file { starting_anchor(record) } else { None };
            let then = self.history.load_then(checkpoint.as_ref(), anchor.map_or(&fix.path, |anchor| &anchor.path))?;
            let anchor_text = match anchor {
                Some(anchor) => self.load_new_side_text(anchor)?,
                None => None,
            };
            let edits = self.history.load_edits(anchor_text.unwrap_or(then.text), &fix.path, base_then)?;
            let mut changes = edits.changes.clone();
            if let (Some(span), Some(text)) = (fix.span, self.load_anchor_text(fix)?) {
                // The file may have been edited again since the agent named these lines.
                let named = LineTracker::new(text, edits.texts.new.clone()).follow(span.lines).lines.range();
                changes.retain(|change| touches(&change.new, &named));
            }
            if fix.span.is_none() && edits.changes.is_empty() {
                self.examine_header(then.version, &fix.path, evidence)?;
            }
            self.claim(&edits, changes, evidence);
        }
        Ok(())
    }

    /// Looks for edits at and near the lines that the comment is on.
    fn examine_own_lines(
        &mut self,
        record: &CommentRecord,
        place: Option<&Place>,
        evidence: &mut Evidence,
    ) -> Result<()> {
        let (Some(anchor), Some(place)) = (starting_anchor(record), place) else { return Ok(()) };
        let checkpoint = self.load_checkpoint(record)?;
        let then = match self.load_new_side_text(anchor)? {
            Some(text) => text,
            None => self.history.load_then(checkpoint.as_ref(), &anchor.path)?.text,
        };
        let edits = self.history.load_edits(then.clone(), &place.path, anchor.base.as_deref())?;
        // The comment's lines, counted in `then`.
        let lines = match (anchor.span, self.load_anchor_text(anchor)?) {
            (None, _) => then.line_numbers(),
            // For a comment on removed lines, they are the place where those would go back.
            (Some(span), Some(old)) if span.side == Side::Old => replacement_of(&line_changes(&old, &then), span.lines),
            (Some(span), _) => span.lines.range(),
        };
        let is_broad = anchor.span.is_none() || anchor.is_on_step;
        // Lines that have only moved are unchanged, though the diff shows them as removed.
        let is_intact = !is_broad
            && anchor.span.is_some_and(|span| {
                span.side == Side::New
                    && !LineTracker::new(then.clone(), edits.texts.new.clone()).follow(span.lines).outdated
            });
        let is_answer = |change: &&Change| {
            let is_at_comment = match anchor.span {
                None => true,
                Some(span) if is_broad || span.side == Side::Old => touches(&change.old, &lines),
                Some(_) => overlaps(&change.old, &lines),
            };
            // A comment on a whole step or file does not share an edit that already answers another.
            let is_taken = || is_broad && self.claims.has(&edits.path, &change.new);
            !is_intact && is_at_comment && !is_taken()
        };
        let answering: Vec<_> = edits.changes.iter().filter(is_answer).cloned().collect();
        let reach = lines.start.saturating_sub(NEARBY_LINES).until(lines.end + NEARBY_LINES);
        let nearby: Vec<_> = edits.changes.iter().filter(|change| touches(&change.old, &reach)).cloned().collect();
        if !nearby.is_empty() {
            evidence.nearby.push(edits.patch(nearby));
        }
        if anchor.span.is_none() && edits.changes.is_empty() && checkpoint.is_some() {
            let version_then = self.history.load_then(checkpoint.as_ref(), &anchor.path)?.version;
            self.examine_header(version_then, &place.path, evidence)?;
        }
        self.claim(&edits, answering, evidence);
        Ok(())
    }

    /// For a file whose lines are the same, looks for a change of its name, its mode or its binary content.
    fn examine_header(&mut self, then: Option<Version>, path: &str, evidence: &mut Evidence) -> Result<()> {
        let now = self.history.load_now(path)?;
        let has_other_header =
            then.as_ref().map(|then| (&then.path, then.mode)) != now.version.as_ref().map(|now| (&now.path, now.mode));
        if has_other_header || (now.text.count() == 0 && then != now.version) {
            evidence.answering.push(describe_change_without_lines(path));
            self.claims.whole_files.insert(path.into());
        }
        Ok(())
    }

    /// Records `changes` as answering a comment.
    fn claim(&mut self, edits: &FileEdits, changes: Vec<Change>, evidence: &mut Evidence) {
        if changes.is_empty() {
            return;
        }
        let claimed = self.claims.lines.entry(edits.path.clone()).or_default();
        claimed.extend(changes.iter().map(|change| change.new.clone()));
        evidence.answering.push(edits.patch(changes));
    }

    fn load_checkpoint(&self, record: &CommentRecord) -> Result<Option<Checkpoint>> {
        match &record.checkpoint {
            Some(id) => self.history.ledger.store.find_checkpoint(id),
            None => Ok(None),
        }
    }

    /// The text that the anchor's lines are counted in.
    fn load_anchor_text(&self, anchor: &Anchor) -> Result<Option<Arc<Text>>> {
        let Some(hash) = &anchor.content else { return Ok(None) };
        Ok(Some(Arc::new(self.history.ledger.store.load_text(hash, &anchor.path)?)))
    }

    /// The file as it was when the anchor was made. `None` if the anchor is on the old side, and so has that text.
    fn load_new_side_text(&self, anchor: &Anchor) -> Result<Option<Arc<Text>>> {
        if anchor.span.is_some_and(|span| span.side == Side::Old) { Ok(None) } else { self.load_anchor_text(anchor) }
    }
}

impl Claims {
    fn has(&self, path: &str, lines: &LineRange) -> bool {
        let Some(claimed) = self.lines.get(path) else { return false };
        // A removal has an empty range, which does not overlap itself.
        claimed.iter().any(|range| range == lines || overlaps(range, lines))
    }
}

/// The code that a comment's receipt starts from.
fn starting_anchor(record: &CommentRecord) -> Option<&Anchor> {
    record.reopened.as_ref().or(record.anchor.as_ref())
}

/// Whether two ranges share a line, or an empty one lies strictly inside the other.
fn overlaps(left: &LineRange, right: &LineRange) -> bool {
    left.start < right.end && right.start < left.end
}

/// Like [`overlaps`], but an empty range also counts at the other's edge.
fn touches(left: &LineRange, right: &LineRange) -> bool {
    if left.is_empty() || right.is_empty() {
        left.start <= right.end && right.start <= left.end
    } else {
        overlaps(left, right)
    }
}

/// The new lines that stand where some old lines were.
fn replacement_of(changes: &[Change], lines: Lines) -> LineRange {
    let (Ok(start) | Err(start)) = across(changes, Side::Old, lines.first);
    if let Ok(last) = across(changes, Side::Old, lines.last) {
        return start.until(last + 1);
    }
    let replaced = changes.iter().find(|change| change.old.contains(lines.last));
    start.until(replaced.map_or(start, |change| change.new.end))
}

fn describe_change_without_lines(path: &str) -> String {
    format!("{path} changed, and has no lines to show\n")
}

pub(super) fn cut_short(mut patch: String) -> String {
    if patch.len() > MAX_PATCH_BYTES {
        patch.truncate(patch.floor_char_boundary(MAX_PATCH_BYTES));
        patch.push_str("\n(cut short: `docent diff --since-review` has the rest)\n");
    }
    patch
}
