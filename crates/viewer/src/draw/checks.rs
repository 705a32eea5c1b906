//! The audit and the index as rows: the page of checks, the end of the summary, and a name's places.

use super::pages::Item;
use super::plural;
use crate::layout::Prose;
use crate::paint::{Colour, Theme, tail};
use crate::review::{Check, Review, comment_rows};
use crate::viewer::Viewer;
use docent_protocol::keys::Action;
use docent_protocol::{Comment, Flag, Receipt, ReceiptState, Region, Run};

/// The summary names this many of each thing.
const NAMED: usize = 10;
const DETAIL_LINES: usize = 60;

pub fn checks(review: &Review, chosen: usize, columns: usize) -> Vec<Item> {
    let theme = review.look.theme;
    let item = |(index, check): (usize, Check)| {
        let head = match check {
            Check::Receipt(receipt) => receipt_row(receipt, theme),
            Check::Unrequested(region, _) => row(theme.violet, "not asked for", &region.place(), "", theme),
            Check::Run(run) => run_row(run, theme),
            Check::Flag(flag) => flag_row(flag, theme),
        };
        let detail = match check {
            _ if index != chosen => Vec::new(),
            Check::Receipt(receipt) => {
                let thread = review
                    .threads
                    .all()
                    .iter()
                    .filter(|comment| comment.parent.as_ref().unwrap_or(&comment.id) == &receipt.comment);
                let remark = match (receipt.state, &receipt.patch) {
                    (ReceiptState::Nearby, _) => Some("Its own lines are the same. This edit is close by:"),
                    (ReceiptState::Removed, _) => Some("The agent removed this comment. Reopening it brings it back."),
                    (ReceiptState::Answered, _) | (_, Some(_)) => None,
                    (_, None) => Some("No edit was made near it."),
                };
                let remark = remark.map(|remark| vec![(theme.yellow, false, remark.into())]);
                let edits = remark.into_iter().chain(receipt.patch.iter().flat_map(|patch| patch_rows(patch, theme)));
                thread
                    .flat_map(|comment| comment_rows(comment, review, true, columns.saturating_sub(4)))
                    .chain([Vec::new()])
                    .chain(edits)
                    .collect()
            }
            Check::Unrequested(_, patch) => patch_rows(patch, theme),
            Check::Run(run) => run
                .output
                .lines()
                .skip(run.output.lines().count().saturating_sub(DETAIL_LINES / 3))
                .map(|line| vec![(theme.dim, false, line.into())])
                .collect(),
            Check::Flag(_) => Vec::new(),
        };
        Item { head, detail }
    };
    review.checks().into_iter().enumerate().map(item).collect()
}

/// The end of the summary, which has more on what its first lines only count.
pub fn summary(viewer: &Viewer, review: &Review) -> Vec<Prose> {
    let (theme, audit) = (review.look.theme, &review.audit);
    let mut rows = Vec::new();
    let mut group = |title: String, key: Action, all: Vec<Prose>| {
        let more = (all.len() > NAMED).then(|| vec![(theme.dim, false, format!(" and {} more", all.len() - NAMED))]);
        if !all.is_empty() {
            rows.extend([
                Vec::new(),
                vec![
                    (theme.text, true, title),
                    (theme.dim, false, format!("  {} shows them", viewer.keymap().key(key))),
                ],
            ]);
            rows.extend(all.into_iter().take(NAMED).chain(more));
        }
    };
    group(
        "Closed by the agent, with no edit".into(),
        Action::Receipts,
        review.false_claims().map(|receipt| receipt_row(receipt, theme)).collect(),
    );
    let receipts = audit.round.iter().flat_map(|round| &round.receipts);
    let dealt_with = receipts.filter(|receipt| matches!(receipt.state, ReceiptState::Changed | ReceiptState::Answered));
    group(
        "Edited or answered".into(),
        Action::Receipts,
        dealt_with.map(|receipt| receipt_row(receipt, theme)).collect(),
    );
    let finding = |comment: &Comment| {
        let (severity, text) = (comment.body.severity.as_deref().unwrap_or(""), comment.body.text.lines().next());
        row(theme.violet, severity, &comment.location(), text.unwrap_or(""), theme)
    };
    group(
        "Findings that you have not kept, and the agent will not get".into(),
        Action::NextComment,
        review.threads.undecided().map(finding).collect(),
    );
    if let Some(whole) = audit.whole.as_ref().filter(|_| review.view.since_round) {
        let counts = [(whole.unapproved_lines as usize, "unapproved line"), (whole.flags, "flag")];
        let counts = counts.into_iter().filter(|(count, _)| *count > 0);
        group(
            "In the whole change".into(),
            Action::Round,
            counts.map(|(count, noun)| vec![(theme.dim, false, format!(" {}", plural(count, noun)))]).collect(),
        );
    }
    if let Some(coverage) = &audit.coverage {
        let file = |(region, lines): &(Region, u32)| {
            let size = if *lines == 0 { "no lines".into() } else { plural(*lines as usize, "line") };
            vec![(theme.dim, false, format!(" {size:18}")), (theme.text, false, region.path.clone())]
        };
        group("Left out of the walk".into(), Action::Omitted, coverage.omitted_files.iter().map(file).collect());
    }
    group("Flags".into(), Action::Receipts, audit.flags.iter().map(|flag| flag_row(flag, theme)).collect());
    group("Runs".into(), Action::Receipts, audit.runs.iter().map(|run| run_row(run, theme)).collect());
    rows
}

pub fn places(viewer: &Viewer) -> Vec<Item> {
    let theme = viewer.look().theme;
    let item = |place: &docent_protocol::Occurrence| {
        let (colour, what) = if place.is_definition { (theme.green, "definition") } else { (theme.dim, "use") };
        let head = row(
            colour,
            what,
            &format!("{}:{}", place.path, place.line),
            place.text.first().map_or("", |line| line.trim()),
            theme,
        );
        Item {
            head,
            detail: place
                .text
                .iter()
                .filter(|_| place.text.len() > 1)
                .map(|line| vec![(theme.text, false, line.replace('\t', "    "))])
                .collect(),
        }
    };
    viewer.assist.places.iter().flatten().map(item).collect()
}

pub fn run_colour(run: &Run, theme: &Theme) -> Colour {
    match (run.stale, run.exit_code) {
        (true, 0) => theme.yellow,
        (false, 0) => theme.green,
        (_, _) => theme.red,
    }
}

fn row(colour: Colour, state: &str, place: &str, text: &str, theme: &Theme) -> Prose {
    vec![
        (colour, true, format!(" {state:18}")),
        (theme.text, false, tail(place, 50)),
        (theme.dim, false, format!("  {text}")),
    ]
}

fn receipt_row(receipt: &Receipt, theme: &Theme) -> Prose {
    let colour = match receipt.state {
        _ if receipt.accepted => theme.dim,
        ReceiptState::Open | ReceiptState::Nearby => theme.yellow,
        ReceiptState::Untouched | ReceiptState::Removed => theme.red,
        ReceiptState::Changed | ReceiptState::Answered => theme.green,
    };
    let state = if receipt.accepted { "accepted" } else { receipt.state.name() };
    row(colour, state, &receipt.location, receipt.text.lines().next().unwrap_or(""), theme)
}

fn run_row(run: &Run, theme: &Theme) -> Prose {
    row(run_colour(run, theme), run.verdict(), &run.label(), &format!("exit {}", run.exit_code), theme)
}

fn flag_row(flag: &Flag, theme: &Theme) -> Prose {
    row(
        theme.yellow,
        &flag.kind,
        &format!("{}:{}", flag.path, flag.line),
        &format!("{}{}", flag.message, if flag.skipped { " · not in the walk" } else { "" }),
        theme,
    )
}

fn patch_rows(patch: &str, theme: &Theme) -> Vec<Prose> {
    let mut is_in_hunk = false;
    let mut lines = patch.lines().peekable();
    let mut rows = Vec::new();
    while let Some(line) = lines.next() {
        let is_header = line.starts_with("--- ") && lines.peek().is_some_and(|next| next.starts_with("+++ "));
        is_in_hunk = !is_header && (is_in_hunk || line.starts_with("@@"));
        let colour = match line.chars().next().filter(|_| is_in_hunk) {
            Some('+') => theme.green,
            Some('-') => theme.red,
            _ => theme.faint,
        };
        rows.push(vec![(colour, false, line.replace('\t', "    "))]);
    }
    let more = (rows.len() > DETAIL_LINES)
        .then(|| vec![(theme.dim, false, format!("and {} more lines", rows.len() - DETAIL_LINES))]);
    rows.into_iter().take(DETAIL_LINES).chain(more).collect()
}
