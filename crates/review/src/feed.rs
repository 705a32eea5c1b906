//! Brings one window up to date. It compares what the window has been sent with what is true now,
//! so a slow window skips states and costs no memory.

use super::audit::Auditor;
use super::presence::Viewing;
use super::{Hub, Session, Window};
use crate::change;
use crate::change::{Changeset, File};
use docent_diff::patch::line_changes;
use docent_diff::text;
use docent_diff::text::Text;
use docent_protocol::*;
use docent_system::config::Config;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// More than a tall screen has.
const OPENING_ROWS: usize = 100;
/// What is ready is sent after this long, so that the screen never waits for what lies beyond it.
const SLICE: Duration = Duration::from_millis(8);

pub struct Feed {
    hub: Arc<Hub>,
    window: Arc<Window>,
    turn: Option<u64>,
    /// Keeps a session's other view following edits while it is the one that shows.
    other: Option<Viewing>,
    sessions: Option<Vec<SessionEntry>>,
    sent: Sent,
}

/// What the window has of its session.
#[derive(Default)]
struct Sent {
    view: Option<SessionView>,
    /// Unset while it has only the first files.
    listed: Option<Arc<Changeset>>,
    revisions: HashMap<FileId, u64>,
    /// [`change::touches`] when the files were last gone through. For approvals, the store's revision too.
    files_at: Option<u64>,
    approvals_at: Option<(u64, u64)>,
    comments: Option<Arc<Vec<Comment>>>,
    marks: Vec<Mark>,
    epoch: Option<u64>,
    wishes: Arc<Wishes>,
    diffs: HashMap<FileId, HeldDiff>,
    blocks: HashMap<BlockId, Colouring>,
    trouble: Option<String>,
    approvals: Option<HashMap<FileId, Arc<Approved>>>,
    auditor: Auditor,
}

impl Feed {
    pub fn new(hub: Arc<Hub>, window: Arc<Window>) -> Self {
        Feed { hub, window, turn: None, other: None, sessions: None, sent: Sent::default() }
    }

    /// The next messages, and whether there is more to send at once.
    pub fn next_frame(&mut self) -> (Vec<ToViewer>, bool) {
        let assignment = self.window.assignment();
        let mut out = Vec::new();
        let displayed = assignment.session.as_ref().map(Session::displayed);
        let other = displayed
            .as_ref()
            .filter(|displayed| !assignment.session.as_ref().is_some_and(|session| Arc::ptr_eq(session, displayed)));
        let has_flipped = other.map(Arc::as_ptr) != self.other.as_ref().map(|other| Arc::as_ptr(&other.0));
        if has_flipped {
            self.other = other.map(Viewing::new);
        }
        let is_new_turn = self.turn.replace(assignment.turn) != Some(assignment.turn) || has_flipped;
        if is_new_turn {
            self.sent = Sent::default();
            self.hub.services.colours.want(self.window.id, Vec::new());
            let config = Config::load(&self.hub.services.home);
            out.push(ToViewer::Settings(config.clone().unwrap_or_default().settings));
            config.err().into_iter().for_each(|error| self.window.send(ToViewer::Notice(error.to_string())));
        }
        let more = match assignment.session.as_ref().zip(displayed.as_ref()) {
            Some((session, displayed)) => {
                // Out in the whole change, it is still the walk that is being checked.
                let walk = assignment.came_from.as_ref().and_then(|step| self.hub.session(&step.walk));
                // An audit is taken before the files and sent after them, so that it is never the newer of the two.
                let audit = self.sent.auditor.poll(walk.as_ref().unwrap_or(displayed), session, assignment.look);
                let more = self.session(session, displayed, assignment.came_from, assignment.wishes, &mut out);
                out.extend(audit.map(|audit| ToViewer::Audit(audit.into())));
                more
            }
            None => {
                if is_new_turn {
                    out.push(ToViewer::Idle);
                    self.hub.services.colours.warm_up();
                }
                false
            }
        };
        let sessions = self.hub.entries();
        if self.sessions.as_ref() != Some(&sessions) {
            out.push(ToViewer::Sessions(self.sessions.insert(sessions).clone()));
        }
        out.extend(assignment.outbox);
        (out, more || is_new_turn)
    }

    fn session(
        &mut self,
        owner: &Session,
        session: &Arc<Session>,
        came_from: Option<StepRef>,
        wishes: Option<Arc<Wishes>>,
        out: &mut Vec<ToViewer>,
    ) -> bool {
        let is_opening = self.sent.view.is_none();
        if is_opening && session.snapshot().is_none() {
            // A failure is kept as the session's problem, which the view has.
            let _ = session.changeset();
        }
        let (mut view, changeset) = session.view(came_from);
        view.opening = owner.progress().opening;
        let changeset = changeset.or(self.sent.listed.clone()).unwrap_or_default();
        if self.sent.view.as_ref() != Some(&view) {
            out.push(ToViewer::Show(self.sent.view.insert(view).clone()));
        }
        // A new round begins at its top, wherever the last one ended.
        let (epoch, focus) = (owner.focus().0, session.focus().1);
        let touches = change::touches();
        let is_listed = self.sent.listed.as_ref().is_some_and(|listed| Arc::ptr_eq(listed, &changeset));
        if self.sent.files_at.replace(touches) != Some(touches) || !is_listed {
            self.files(&changeset, is_opening.then_some(&focus), out);
        }
        // Placing comments can take git's time, so in a change they follow the first screen.
        if !is_opening || session.is_walk() || session.records().is_ok_and(|records| records.is_empty()) {
            self.comments(session, &changeset, out);
        }
        let now = (touches, self.hub.services.store.revision());
        if !is_opening && (self.sent.approvals_at.replace(now) != Some(now) || !is_listed) {
            self.approvals(session, &changeset, out);
        }
        let mut marks = owner.marks();
        marks.retain(|mark| mark.side == Side::New || self.other.is_none());
        if is_opening || marks != self.sent.marks {
            self.sent.marks.clone_from(&marks);
            out.push(ToViewer::Marks(marks));
        }
        let wishes_are_own = wishes.is_some();
        if let Some(wishes) = wishes.filter(|wishes| !Arc::ptr_eq(wishes, &self.sent.wishes)) {
            self.sent.diffs.retain(|file, _| wishes.files.iter().any(|wish| wish.file == *file));
            self.sent.blocks.retain(|block, _| wishes.blocks.iter().any(|wish| wish.block.index == block.index));
            self.sent.wishes = wishes;
        }
        // What the window is about to ask for goes with the message that moves it.
        let mut wishes = self.sent.wishes.clone();
        if self.sent.epoch.replace(epoch) != Some(epoch) {
            wishes = Arc::new(Wishes { ignore_whitespace: wishes.ignore_whitespace, ..wishes_at(&changeset, &focus) });
            if is_opening {
                self.sent.wishes = wishes.clone();
            }
            out.push(ToViewer::Goto { epoch, focus, steer: !is_opening });
        }
        let (more, uncoloured) = self.grant(&changeset, &wishes, out);
        // What the first screen can do without waits until the window has drawn it, and asks for more.
        if wishes_are_own {
            self.hub.services.colours.want(self.window.id, uncoloured);
            changeset.scan(&self.hub.services.bell);
        }
        let is_urgent = |nth: usize, file: &File| wishes_are_own || (nth == 0 && !file.is_step());
        let files = wishes.files.iter().filter_map(|wish| changeset.file(wish.file)).enumerate();
        change::hurry(
            files.filter(|(nth, file)| is_urgent(*nth, file)).map(|(_, file)| file.clone()).collect(),
            &self.hub.services.bell,
        );
        more
    }

    /// At `opening`, only the files up to the first screen are listed, and the rest follow.
    fn files(&mut self, changeset: &Arc<Changeset>, opening: Option<&Focus>, out: &mut Vec<ToViewer>) {
        let revisions = &mut self.sent.revisions;
        if self.sent.listed.as_ref().is_some_and(|listed| {
            listed.files.iter().map(|file| file.id).eq(changeset.files.iter().map(|file| file.id))
        }) {
            let changed = changeset.files.iter().filter(|file| revisions.get(&file.id) != Some(&file.revision()));
            let changed: Vec<_> = changed.map(|file| file.entry()).collect();
            // A file that had been dropped has no place in the window's list to come back to.
            let was_dropped = |entry: &FileEntry| {
                self.sent
                    .listed
                    .as_ref()
                    .and_then(|listed| listed.file(entry.id))
                    .is_some_and(|old| old.is_dropped() && !changeset.holds(old))
            };
            if !changed.iter().any(was_dropped) {
                revisions.extend(changed.iter().map(|entry| (entry.id, entry.revision)));
                out.extend((!changed.is_empty()).then_some(ToViewer::FilesChanged(changed)));
                self.sent.listed = Some(changeset.clone());
                return;
            }
        }
        let start = |focus: &Focus| focus.file.and_then(|file| changeset.position(file)).unwrap_or(0);
        let count =
            opening.filter(|_| changeset.steps.is_empty()).map_or(usize::MAX, |focus| start(focus) + OPENING_ROWS);
        let entries: Vec<_> = changeset.files.iter().take(count).map(|file| file.entry()).collect();
        *revisions = entries.iter().map(|entry| (entry.id, entry.revision)).collect();
        self.sent.listed = (entries.len() == changeset.files.len()).then(|| changeset.clone());
        out.push(ToViewer::Files { files: entries, total: changeset.files.len() });
    }

    fn approvals(&mut self, session: &Session, changeset: &Changeset, out: &mut Vec<ToViewer>) {
        // If they cannot be read, nothing may go on showing as approved.
        let approvals = session.approved(changeset).unwrap_or_else(|error| {
            self.complain(&error, out);
            Vec::new()
        });
        let now = approvals.iter().map(|approved| (approved.file, approved.clone())).collect();
        let before = self.sent.approvals.replace(now);
        let complete = before.is_none();
        let mut before = before.unwrap_or_default();
        let changed = approvals.into_iter().filter(|approved| before.remove(&approved.file).as_ref() != Some(approved));
        let changed: Vec<_> = changed.map(Arc::unwrap_or_clone).collect();
        if complete || !changed.is_empty() || !before.is_empty() {
            out.push(ToViewer::Approvals { complete, changed, removed: before.into_keys().collect() });
        }
    }

    fn complain(&mut self, error: &docent_error::Error, out: &mut Vec<ToViewer>) {
        if self.sent.trouble.replace(error.to_string()) != Some(error.to_string()) {
            out.push(ToViewer::Notice(error.to_string()));
        }
    }

    fn comments(&mut self, session: &Session, changeset: &Arc<Changeset>, out: &mut Vec<ToViewer>) {
        let comments = match session.comments(changeset) {
            Ok(comments) => comments,
            Err(error) => return self.complain(&error, out),
        };
        match self.sent.comments.replace(comments.clone()) {
            None => out.push(ToViewer::Comments { complete: true, changed: comments.to_vec(), removed: Vec::new() }),
            Some(before) if Arc::ptr_eq(&before, &comments) => {}
            Some(before) => {
                let mut before: HashMap<_, _> = before.iter().map(|comment| (&comment.id, comment)).collect();
                let changed: Vec<_> =
                    comments.iter().filter(|comment| before.remove(&comment.id) != Some(comment)).cloned().collect();
                if !changed.is_empty() || !before.is_empty() {
                    out.push(ToViewer::Comments {
                        complete: false,
                        changed,
                        removed: before.into_keys().cloned().collect(),
                    });
                }
            }
        }
    }

    /// Sends what is wished for and ready, file by file. Returns whether it ran out of time, and the
    /// blocks whose colours could be better, most urgent first.
    fn grant(
        &mut self,
        changeset: &Changeset,
        wishes: &Wishes,
        out: &mut Vec<ToViewer>,
    ) -> (bool, Vec<(Arc<Text>, u32)>) {
        let (started, services) = (Instant::now(), self.hub.services.clone());
        let files = || wishes.files.iter().filter_map(|wish| Some((wish, changeset.file(wish.file)?)));
        let mut uncoloured = Vec::new();
        let mut more = false;
        for (wish, file) in files().filter(|(_, file)| file.is_step() || (file.is_compared() && !file.is_dropped())) {
            more = started.elapsed() > SLICE && !out.is_empty();
            if more {
                break;
            }
            if !self.diff(file, wish, wishes.ignore_whitespace, out) {
                continue;
            }
            let mut texts = Sides::<Option<Option<Arc<Text>>>>::default();
            for (urgency, wish) in wishes.blocks.iter().enumerate().filter(|(_, wish)| wish.file == file.id) {
                // If the file has just changed, the same block of its new text is the best guess.
                let Some(id) = file.text_id(wish.side) else { continue };
                let block = BlockId { text: id, index: wish.block.index };
                let held = wish.held.filter(|_| wish.block == block).max(self.sent.blocks.get(&block).copied());
                let Some(text) = (held < Some(Colouring::Final))
                    .then(|| texts[wish.side].get_or_insert_with(|| file.good_text(wish.side)).clone())
                    .flatten()
                else {
                    continue;
                };
                if block.lines().start > text.count() {
                    continue;
                }
                let better = services.colours.block(&text, block.index, held);
                if better.as_ref().is_none_or(|better| better.colouring < Colouring::Final) {
                    uncoloured.push((urgency, (text, block.index)));
                }
                if let Some(better) = better {
                    self.sent.blocks.insert(better.id, better.colouring);
                    out.push(ToViewer::Block(better));
                }
            }
        }
        uncoloured.sort_by_key(|(urgency, _)| *urgency);
        (more, uncoloured.into_iter().map(|(_, block)| block).collect())
    }

    /// Returns whether its lines could be in view.
    fn diff(&mut self, file: &File, wish: &FileWish, ignore_whitespace: bool, out: &mut Vec<ToViewer>) -> bool {
        let held = self.sent.diffs.get(&file.id).copied().or(wish.held);
        if held.is_some_and(|held| (held.revision, held.ignores_whitespace) == (file.revision(), ignore_whitespace)) {
            return true;
        }
        let before = held.and_then(|held| text::recall(held.new_text?));
        let mut diff = file.describe(ignore_whitespace);
        if let Some((before, now)) = before.zip(diff.texts.new.and_then(|text| text::recall(text.id))) {
            diff.edits = line_changes(&before, &now);
        }
        // Such a file is often big, so its texts are not kept.
        let starts_folded = diff.generated && held.is_none();
        if starts_folded {
            [diff.texts.old, diff.texts.new].into_iter().flatten().for_each(|text| text::forget(text.id));
        }
        self.sent.diffs.insert(file.id, HeldDiff::from(&diff));
        out.push(ToViewer::Diff(Box::new(diff)));
        !starts_folded
    }
}

/// A guess at the screen around a focus.
fn wishes_at(changeset: &Changeset, focus: &Focus) -> Wishes {
    let mut wishes = Wishes::default();
    let mut want = |file: &File, spans: &[(Side, std::ops::Range<u32>)]| {
        wishes.files.push(FileWish { file: file.id, held: None });
        for (side, lines) in spans.iter().filter(|(_, lines)| !lines.is_empty()) {
            // Blocks are granted by their index, so the text's id need not be known yet.
            let [first, last] = [lines.start, lines.end - 1].map(|line| BlockId::holding(TextId(0), line));
            let blocks = (first.index..=last.index).map(|index| BlockWish {
                file: file.id,
                side: *side,
                block: BlockId { index, ..first },
                held: None,
            });
            wishes.blocks.extend(blocks.filter(|block| !wishes.blocks.contains(block)).collect::<Vec<_>>());
        }
    };
    let around = |(side, line): (Side, u32)| {
        (side, line.saturating_sub(OPENING_ROWS as u32 / 3).max(1)..line.saturating_add(OPENING_ROWS as u32 / 2))
    };
    if let Some(step) = changeset.steps.get(focus.step.unwrap_or(0) as usize) {
        let lines = step.span.lines.range();
        let code = (step.span.side, lines.start..lines.end.min(lines.start + OPENING_ROWS as u32));
        changeset.file(step.file).inspect(|file| want(file, &[focus.line.map_or(code, around)]));
        return wishes;
    }
    let (mut rows, mut line) = (0, focus.line);
    for file in changeset
        .files
        .iter()
        .skip(focus.file.and_then(|file| changeset.position(file)).unwrap_or(0))
        .filter(|file| !file.is_dropped())
    {
        let mut spans: Vec<_> = line.map(around).into_iter().collect();
        let hunks = file.is_compared().then(|| file.good_patch()).flatten().map_or(&[][..], |patch| &patch.hunks);
        let first = line.take().map_or(0, |(side, line)| hunks.partition_point(|hunk| hunk.lines[side].end <= line));
        rows += if file.is_compared() { 2 } else { OPENING_ROWS / 4 };
        for hunk in hunks[first..].iter() {
            if rows >= OPENING_ROWS {
                break;
            }
            let left = (OPENING_ROWS - rows) as u32;
            spans.extend(
                [Side::New, Side::Old].map(|side| {
                    (side, hunk.lines[side].start..hunk.lines[side].end.min(hunk.lines[side].start + left))
                }),
            );
            rows += hunk.lines.old.len().max(hunk.lines.new.len()) + 1;
        }
        want(file, &spans);
        if rows >= OPENING_ROWS {
            break;
        }
    }
    wishes
}
