//! The summary: what is outstanding, what each key would say to the agent, the comments, and the audit in detail.

use super::Canvas;
use super::checks::{flag_row, receipt_row, run_row, table_row};
use crate::document::Document;
use crate::layout::CommentFormatter;
use crate::session::View;
use crate::style::{Colour, StyledLine, TextSpan, bold, plain};
use crate::text::{plural, plurals, width, wrap};
use crate::theme::Theme;
use crate::window::{Click, Outstanding, Severity, Window, outstanding};
use docent_protocol::keys::Action;
use docent_protocol::{Comment, Receipt, ReceiptState, Region, Verdict, owed};

/// The rows that the title and the space around it take, where there is room for that.
const TITLE_ROWS: usize = 3;
/// Only this many lines have a key, since each key is one digit.
const NUMBERED_LINES: usize = 9;
/// The end of the summary names this many of each thing.
const MAX_ROWS_PER_GROUP: usize = 10;

/// A row, as pieces that may each lead somewhere.
type Row = Vec<(StyledLine, Option<Click>)>;

pub fn draw(canvas: &mut Canvas, window: &Window, view: &View, columns: usize, position: usize) {
    let theme = view.theme();
    let height = window.options.rows - 1;
    let outstanding = outstanding(window);
    let mut rows = heading(view, &outstanding, columns, height);
    if !outstanding.is_empty() {
        rows.push(Row::new());
    }
    rows.extend(choices(window));
    let details = [drafts(window, columns), comments(view.document, theme, columns), audit(window, view.document)];
    rows.extend(details.into_iter().flatten());

    let overflow = rows.len().saturating_sub(height);
    let first = position.min(overflow);
    canvas.clicks.page_overflow = overflow;
    let has_spaced_title = height >= outstanding.len() + TITLE_ROWS;
    if let Some(scrolled) = scroll_position(first, height, rows.len(), theme).filter(|_| has_spaced_title) {
        rows[1].push((vec![scrolled], None));
    }
    let margin = (window.options.columns - columns) / 2;
    for (y, row) in rows.into_iter().skip(first).take(height).enumerate() {
        let mut writer = canvas.frame.writer(y, margin..margin + columns, theme.page);
        for (line, click) in row {
            let start = margin + writer.column();
            writer.spans(&line);
            if let Some(click) = click {
                canvas.clicks.add(y, start..margin + writer.column(), click);
            }
        }
    }
}

/// Says which rows of a page are in view, unless all of them are.
pub fn scroll_position(first: usize, height: usize, total: usize, theme: &Theme) -> Option<TextSpan> {
    (total > height).then(|| plain(theme.faint, format!("  rows {}-{} of {total}", first + 1, first + height)))
}

/// The title and what is outstanding. The latter is all on the first screen, however small that is.
fn heading(view: &View, outstanding: &[Outstanding], columns: usize, height: usize) -> Vec<Row> {
    let theme = view.theme();
    let count = owed(view.document.threads.all()).iter().filter(|comment| comment.is_the_persons()).count();
    // The bar counts them all, the agent's own and the resolved ones too.
    let total = view.document.threads.count();
    let of_total = if total == count { String::new() } else { format!(", of {total} in all") };
    let for_agent = format!("  {} for the agent{of_total}.", plural(count, "comment"));
    let title: Row = vec![(vec![bold(theme.accent, "Summary"), plain(theme.text, for_agent)], None)];
    let lines = || outstanding.iter().enumerate().map(|(index, line)| outstanding_row(index, line, theme));
    match height.checked_sub(outstanding.len()) {
        Some(TITLE_ROWS..) => [Row::new(), title, Row::new()].into_iter().chain(lines()).collect(),
        Some(1..) => [title].into_iter().chain(lines()).collect(),
        Some(0) => lines().chain([title]).collect(),
        None => packed(outstanding, columns, height, theme).into_iter().chain([title]).collect(),
    }
}

fn severity_colour(severity: Severity, theme: &Theme) -> Colour {
    match severity {
        Severity::Alarm => theme.red,
        Severity::Warning => theme.yellow,
        Severity::Pending => theme.dim,
    }
}

fn outstanding_row(index: usize, line: &Outstanding, theme: &Theme) -> Row {
    let key = if index < NUMBERED_LINES { format!("{} ", index + 1) } else { "  ".into() };
    let spans = vec![
        bold(theme.accent, key),
        plain(theme.faint, "▸ "),
        bold(severity_colour(line.severity, theme), &line.brief),
        plain(theme.dim, format!("  {}", line.detail)),
    ];
    vec![(spans, Some(Click::Outstanding(index)))]
}

/// For a window with fewer rows than there are lines: several to a row, each in its share of it.
fn packed(outstanding: &[Outstanding], columns: usize, height: usize, theme: &Theme) -> Vec<Row> {
    let per_row = outstanding.len().div_ceil(height.max(1));
    let share = (columns / per_row).saturating_sub(1);
    let piece = |(index, line): (usize, &Outstanding)| {
        let brief = wrap(&line.brief, share).into_iter().next().unwrap_or_default();
        let padding = " ".repeat((share + 1).saturating_sub(width(&brief)));
        (vec![bold(severity_colour(line.severity, theme), brief + &padding)], Some(Click::Outstanding(index)))
    };
    let pieces: Vec<_> = outstanding.iter().enumerate().map(piece).collect();
    pieces.chunks(per_row).map(|row| row.to_vec()).collect()
}

/// Each way to leave, with what the agent would be told.
fn choices(window: &Window) -> [Row; 4] {
    let theme = window.options.theme;
    let finish = match window.expected_verdict() {
        Verdict::Changes => "Finish, and ask for changes",
        Verdict::Approved => "Finish. All of it is approved",
        Verdict::None => "Finish without approving",
    };
    let choices = [
        (Action::Open, finish),
        (Action::Approve, "Approve all of it"),
        (Action::Postpone, "Leave it for later"),
        (Action::Previous, "Go back"),
    ];
    choices.map(|(action, words)| {
        let key = format!("{:7}", window.keymap().key(action));
        vec![(vec![bold(theme.accent, key), plain(theme.text, words)], Some(Click::Action(action)))]
    })
}

fn linked(line: StyledLine, click: Click) -> Row {
    vec![(line, Some(click))]
}

fn drafts(window: &Window, columns: usize) -> Vec<Row> {
    let theme = window.options.theme;
    let mut rows = Vec::new();
    for (index, draft) in window.session_drafts().enumerate() {
        let title = vec![bold(theme.yellow, "Draft, not sent"), plain(theme.dim, format!("  {}", draft.label))];
        rows.extend([Row::new(), linked(title, Click::Draft(index))]);
        for line in wrap(&draft.body.text, columns.saturating_sub(5)) {
            rows.push(linked(vec![plain(theme.yellow, "┃    "), plain(theme.text, line)], Click::Draft(index)));
        }
    }
    rows
}

/// Just those that the agent will get, by step or by file.
fn comments(document: &Document, theme: &Theme, columns: usize) -> Vec<Row> {
    let is_walk = document.info.is_walk();
    let formatter =
        CommentFormatter { threads: &document.threads, checks: &document.checks, theme, columns, names_file: is_walk };
    let mut comments = owed(document.threads.all());
    comments.sort_by_cached_key(|comment| {
        let line = if is_walk { None } else { comment.span().map(|span| span.lines.first) };
        (group_of(comment, document), line)
    });
    let mut rows = Vec::new();
    for group in comments.chunk_by(|a, b| group_of(a, document) == group_of(b, document)) {
        let (_, title) = group_of(group[0], document);
        rows.extend([Row::new(), linked(vec![bold(theme.text, title)], Click::Comment(group[0].id.clone()))]);
        for comment in group {
            let mut own_rows = formatter.rows(comment);
            if comment.is_new {
                own_rows[0].push(plain(theme.green, " · new"));
            }
            rows.extend(own_rows.into_iter().map(|line| linked(line, Click::Comment(comment.id.clone()))));
        }
    }
    rows
}

/// The order and the title of the group that a comment is listed in.
fn group_of(comment: &Comment, document: &Document) -> (usize, String) {
    if let Some(index) = comment.step
        && let Some(step) = document.info.step(index)
    {
        return (index as usize, format!("{}. {}", index + 1, step.title));
    }
    let order = comment.file().and_then(|file| document.files.index_of(file)).map_or(0, |index| index + 1);
    (order, comment.place.as_ref().map_or("Whole review".into(), |place| place.path.clone()))
}

/// The end of the summary, which has more on what its first lines only count.
fn audit(window: &Window, document: &Document) -> Vec<Row> {
    let theme = window.options.theme;
    let audit = &document.checks.audit;
    let mut rows = Vec::new();
    let mut add_group = |title: &str, action: Action, group: Vec<StyledLine>| {
        if group.is_empty() {
            return;
        }
        let left_out = group.len().saturating_sub(MAX_ROWS_PER_GROUP);
        let hint = format!("  {} shows them", window.keymap().key(action));
        let row = |line| linked(line, Click::Action(action));
        rows.extend([Row::new(), row(vec![bold(theme.text, title), plain(theme.dim, hint)])]);
        rows.extend(group.into_iter().take(MAX_ROWS_PER_GROUP).map(row));
        if left_out > 0 {
            rows.push(row(vec![plain(theme.dim, format!(" and {left_out} more"))]));
        }
    };

    let doubtful = document.doubtful_receipts().map(|receipt| receipt_row(receipt, theme));
    add_group("Closed by the agent, with no edit", Action::Receipts, doubtful.collect());

    let is_dealt_with = |receipt: &&Receipt| matches!(receipt.state, ReceiptState::Changed | ReceiptState::Answered);
    let dealt_with = document.checks.receipts().iter().filter(is_dealt_with);
    add_group("Edited or answered", Action::Receipts, dealt_with.map(|receipt| receipt_row(receipt, theme)).collect());

    let findings = document.threads.undecided().map(|finding| finding_row(finding, theme));
    add_group("Findings that you have not kept, and the agent will not get", Action::NextComment, findings.collect());

    if let Some(whole) = audit.whole.as_ref().filter(|_| document.info.since_round) {
        let counts = plurals(&[(whole.unapproved_lines as usize, "unapproved line"), (whole.flags, "flag")]);
        let counts = counts.into_iter().map(|count| vec![plain(theme.dim, format!(" {count}"))]);
        add_group("In the whole change", Action::Round, counts.collect());
    }
    if let Some(coverage) = &audit.coverage {
        let files = coverage.omitted_files.iter().map(|(region, lines)| omitted_row(region, *lines, theme));
        add_group("Left out of the walk", Action::Omitted, files.collect());
    }
    add_group("Flags", Action::Receipts, audit.flags.iter().map(|flag| flag_row(flag, theme)).collect());
    add_group("Runs", Action::Receipts, audit.runs.iter().map(|run| run_row(run, theme)).collect());
    rows
}

fn finding_row(finding: &Comment, theme: &Theme) -> StyledLine {
    let severity = finding.body.severity.as_deref().unwrap_or("");
    table_row(
        theme.violet,
        severity,
        &finding.location().to_string(),
        finding.body.text.lines().next().unwrap_or(""),
        theme,
    )
}

fn omitted_row(region: &Region, lines: u32, theme: &Theme) -> StyledLine {
    let size = if lines == 0 { "no lines".into() } else { plural(lines as usize, "line") };
    vec![plain(theme.dim, format!(" {size:18}")), plain(theme.text, &region.path)]
}
