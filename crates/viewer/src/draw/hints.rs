//! Chooses the keys that matter now, for the bar.

use crate::document::Content;
use crate::session::View;
use crate::window::{PageKind, Window};
use docent_protocol::keys::Action::{self, *};
use docent_protocol::{Judgement, Source};

pub type Hint = (Action, &'static str);

/// The most needed come first, except that the last two are the ways to get help and to leave.
pub fn hints(window: &Window, view: Option<&View>) -> Vec<Hint> {
    match (&window.page, view) {
        (Some(page), _) => on_page(window, &page.kind),
        (None, Some(view)) => in_session(view),
        (None, None) if window.closing.is_some() => vec![(Sessions, "sessions"), (Help, "help"), (Quit, "close")],
        (None, None) => vec![(Sessions, "sessions"), (Help, "help")],
    }
}

/// Whether one of `hints` is a way to move, comment, go back or finish. Those stay however narrow the bar is.
pub fn always_stays(action: Action, hints: &[Hint]) -> bool {
    match action {
        Next => !hints.iter().any(|(other, _)| *other == NextHunk),
        _ => matches!(action, Previous | NextHunk | Diff | Comment | Open | Cancel | Quit | Sessions),
    }
}

fn on_page(window: &Window, kind: &PageKind) -> Vec<Hint> {
    match kind {
        PageKind::Summary => {
            let mut hints = vec![
                (Approve, "approve all"),
                (Postpone, "later"),
                (CopyComments, "copy as Markdown"),
                (Previous, "go back"),
                (Open, "finish"),
            ];
            if window.session_drafts().next().is_some() {
                hints.insert(0, (Comment, "open the draft"));
            }
            hints
        }
        PageKind::Checks => vec![
            (Next, "next"),
            (Previous, "previous"),
            (Approve, "accept"),
            (Resolve, "reopen"),
            (Open, "go there"),
            (Cancel, "go back"),
        ],
        PageKind::Places => {
            vec![(Down, "down"), (Up, "up"), (Right, "next name"), (Open, "go there"), (Cancel, "go back")]
        }
        PageKind::Help | PageKind::Report(_) => vec![(Down, "down"), (Up, "up"), (Cancel, "go back")],
        PageKind::Steps | PageKind::Sessions => {
            vec![(Down, "down"), (Up, "up"), (Open, "go there"), (Cancel, "go back")]
        }
    }
}

fn in_session(view: &View) -> Vec<Hint> {
    let info = &view.document.info;
    let mut hints = if view.viewport.is_selecting() {
        vec![(Comment, "comment"), (Suggest, "suggest"), (Copy, "copy"), (Cancel, "cancel")]
    } else if view.search.is_some() {
        vec![(Next, "next match"), (Previous, "previous"), (Cancel, "end search"), (Comment, "comment")]
    } else if let Some(comment) = view.comment_at_cursor() {
        on_comment(comment)
    } else {
        match info.content {
            Content::Walk(_) => in_walk(view),
            Content::Change => in_change(view),
        }
    };
    if !view.viewport.is_selecting() {
        let in_every_mode = match info.content {
            Content::Walk(_) => in_walk(view),
            Content::Change => vec![(Comment, "comment")],
        };
        for (action, label) in in_every_mode {
            if always_stays(action, &hints) && hints.iter().all(|(other, _)| *other != action) {
                hints.push((action, label));
            }
        }
    }
    if !info.since_round && view.document.doubtful_receipts().next().is_some() {
        hints.insert(0, (Receipts, "receipts"));
    }
    if view.document.checks.audit.coverage.as_ref().is_some_and(|coverage| !coverage.omitted.is_empty()) {
        hints.insert(if info.is_walk() { hints.len() } else { 0 }, (Omitted, "missed"));
    }
    let way_out = if info.came_from.is_some() { "back to the walk" } else { "finish" };
    hints.extend([(Help, "help"), (Quit, way_out)]);
    hints
}

fn on_comment(comment: &docent_protocol::Comment) -> Vec<Hint> {
    if comment.verdict == Some(Judgement::Pending) {
        return vec![(Approve, "keep"), (Resolve, "dismiss"), (Reply, "reply"), (NextComment, "next comment")];
    }
    let mut hints = vec![(Reply, "reply"), (Resolve, if comment.resolved { "reopen" } else { "resolve" })];
    if comment.source == Source::User {
        hints.extend([(Edit, "edit"), (Delete, "delete")]);
    }
    hints.extend([(NextComment, "next comment"), (Next, "next")]);
    hints
}

fn in_walk(view: &View) -> Vec<Hint> {
    vec![
        (Next, "next"),
        (Previous, "prev"),
        (Comment, "comment"),
        (Diff, if view.stream.options.diff_view { "code" } else { "diff" }),
        (Approve, "approve"),
        (Select, "select"),
        (List, "steps"),
        (WholeChange, "whole change"),
    ]
}

fn in_change(view: &View) -> Vec<Hint> {
    let mut hints = vec![(Comment, "comment")];
    let round = view.document.checks.audit.round.as_ref();
    if view.document.info.since_round {
        hints.extend([(Receipts, "receipts"), (Round, "whole change")]);
    } else if round.is_some_and(|round| round.unseen_files.is_some()) {
        hints.push((Round, "since last round"));
    }
    hints.extend([
        (Approve, "approve"),
        (NextHunk, "next hunk"),
        (Next, "next file"),
        (Select, "select"),
        (Search, "search"),
        (Filter, "filter"),
        (Split, if view.stream.geometry.prefers_split { "unified" } else { "split" }),
        (Wrap, "wrap"),
        (Whitespace, "whitespace"),
        (Unfold, "unfold"),
        (List, "tree"),
    ]);
    hints
}
