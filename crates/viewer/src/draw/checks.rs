//! Receipts, runs and flags as rows of text, for the page of checks and for the summary.

use crate::document::{Check, Document};
use crate::layout::CommentFormatter;
use crate::style::{Colour, StyledLine, bold, plain};
use crate::text::tail;
use crate::theme::Theme;
use docent_protocol::{Flag, Receipt, ReceiptState, Run};

const MAX_PATCH_LINES: usize = 60;
const MAX_OUTPUT_LINES: usize = 20;

/// A row of a table: a state, a place and some words.
pub fn table_row(colour: Colour, state: &str, place: &str, words: &str, theme: &Theme) -> StyledLine {
    vec![
        bold(colour, format!(" {state:18}")),
        plain(theme.text, tail(place, 50)),
        plain(theme.dim, format!("  {words}")),
    ]
}

pub fn check_row(check: Check, theme: &Theme) -> StyledLine {
    match check {
        Check::Receipt(receipt) => receipt_row(receipt, theme),
        Check::Unrequested { region, .. } => table_row(theme.violet, "not asked for", &region.place(), "", theme),
        Check::Run(run) => run_row(run, theme),
        Check::Flag(flag) => flag_row(flag, theme),
    }
}

/// What shows under a check while it is chosen.
pub fn check_detail(check: Check, document: &Document, theme: &Theme, columns: usize) -> Vec<StyledLine> {
    match check {
        Check::Receipt(receipt) => receipt_detail(receipt, document, theme, columns),
        Check::Unrequested { patch, .. } => patch_rows(patch, theme),
        Check::Run(run) => {
            let skipped = run.output.lines().count().saturating_sub(MAX_OUTPUT_LINES);
            run.output.lines().skip(skipped).map(|line| vec![plain(theme.dim, line)]).collect()
        }
        Check::Flag(_) => Vec::new(),
    }
}

pub fn run_colour(run: &Run, theme: &Theme) -> Colour {
    match (run.exit_code, run.stale) {
        (0, false) => theme.green,
        (0, true) => theme.yellow,
        _ => theme.red,
    }
}

pub fn receipt_row(receipt: &Receipt, theme: &Theme) -> StyledLine {
    let colour = match receipt.state {
        _ if receipt.accepted => theme.dim,
        ReceiptState::Open | ReceiptState::Nearby => theme.yellow,
        ReceiptState::Untouched | ReceiptState::Removed => theme.red,
        ReceiptState::Changed | ReceiptState::Answered => theme.green,
    };
    let state = if receipt.accepted { "accepted" } else { receipt.state.name() };
    table_row(colour, state, &receipt.location.to_string(), receipt.text.lines().next().unwrap_or(""), theme)
}

pub fn run_row(run: &Run, theme: &Theme) -> StyledLine {
    table_row(run_colour(run, theme), run.verdict(), &run.label(), &format!("exit {}", run.exit_code), theme)
}

pub fn flag_row(flag: &Flag, theme: &Theme) -> StyledLine {
    let words = format!("{}{}", flag.message(), if flag.skipped { " · not in the walk" } else { "" });
    table_row(theme.yellow, flag.cause.kind(), &format!("{}:{}", flag.path, flag.line), &words, theme)
}

/// The comment's thread, and under it the edits that answer it.
fn receipt_detail(receipt: &Receipt, document: &Document, theme: &Theme, columns: usize) -> Vec<StyledLine> {
    let formatter =
        CommentFormatter { threads: &document.threads, checks: &document.checks, theme, columns, names_file: true };
    let mut rows = Vec::new();
    for comment in document.threads.all() {
        if comment.thread_id() == &receipt.comment {
            rows.extend(formatter.rows(comment));
        }
    }
    rows.push(StyledLine::new());
    let remark = match (receipt.state, &receipt.patch) {
        (ReceiptState::Nearby, _) => Some("No edit is its own. This one is close by:"),
        (ReceiptState::Removed, _) => Some("The agent removed this comment. Reopening it brings it back."),
        (ReceiptState::Answered, _) | (_, Some(_)) => None,
        (_, None) => Some("No edit was made near it."),
    };
    if let Some(remark) = remark {
        rows.push(vec![plain(theme.yellow, remark)]);
    }
    if let Some(patch) = &receipt.patch {
        rows.extend(patch_rows(patch, theme));
    }
    rows
}

fn patch_rows(patch: &str, theme: &Theme) -> Vec<StyledLine> {
    let lines: Vec<_> = patch.lines().collect();
    let mut rows = Vec::new();
    let mut is_in_hunk = false;
    for (index, line) in lines.iter().enumerate().take(MAX_PATCH_LINES) {
        if line.starts_with("--- ") && lines.get(index + 1).is_some_and(|next| next.starts_with("+++ ")) {
            is_in_hunk = false;
        } else if line.starts_with("@@") {
            is_in_hunk = true;
        }
        let colour = match line.chars().next() {
            Some('+') if is_in_hunk => theme.green,
            Some('-') if is_in_hunk => theme.red,
            _ => theme.faint,
        };
        rows.push(vec![plain(colour, line.replace('\t', "    "))]);
    }
    if lines.len() > MAX_PATCH_LINES {
        rows.push(vec![plain(theme.dim, format!("and {} more lines", lines.len() - MAX_PATCH_LINES))]);
    }
    rows
}
