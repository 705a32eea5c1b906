//! The status bar: a notice and the keys that matter now on the left, and where things stand on the right.

use super::Canvas;
use super::checks::run_colour;
use super::hints::hints;
use crate::document::{Content, Document, LeftToApprove};
use crate::frame::RowWriter;
use crate::session::View;
use crate::style::{TextSpan, plain};
use crate::text::{first_graphemes, plural, tail, width};
use crate::theme::Theme;
use crate::window::{Click, ClickMap, ModelJob, Window};
use docent_protocol::{Build, Run};

/// The audit's facts give way until the keys have this many columns.
const MIN_COLUMNS_FOR_HINTS: usize = 48;
/// The columns between one hint or fact and the next.
const GAP: usize = 2;

pub fn draw(canvas: &mut Canvas, window: &Window, view: Option<&View>) {
    let options = window.options;
    let y = options.rows - 1;
    let facts = facts(window, view);
    let mut row = canvas.frame.writer(y, 0..options.columns, options.theme.panel);
    row.within(options.columns.saturating_sub(columns_of(&facts) + 1), |row| {
        row.pad(1);
        let remedy =
            (window.connection.is_down() && view.is_some()).then_some("Run `docent daemon start` to reconnect");
        if let Some(notice) = window.notice.as_deref().or(remedy) {
            row.add(options.theme.yellow, notice).pad(GAP);
        }
        draw_hints(row, &mut canvas.clicks, window, view);
    });
    for fact in facts {
        row.pad(GAP).spans(&[fact]);
    }
}

fn draw_hints(row: &mut RowWriter, clicks: &mut ClickMap, window: &Window, view: Option<&View>) {
    let theme = window.options.theme;
    let keymap = window.keymap();
    let mut hints: Vec<_> =
        hints(window, view).into_iter().map(|(action, label)| (action, keymap.key(action), label)).collect();
    hints.retain(|(_, key, _)| !key.is_empty());
    // The last two are how to get help and how to leave, so others give way to them.
    while hints.iter().map(|(_, key, label)| width(key) + 1 + width(label) + GAP).sum::<usize>() > row.room() {
        hints.remove(hints.len().saturating_sub(3));
    }
    for (action, key, label) in hints {
        let start = row.column();
        row.bold(theme.accent, key).pad(1).add(theme.dim, label);
        clicks.add(window.options.rows - 1, start..row.column(), Click::Action(action));
        row.pad(GAP);
    }
}

fn columns_of(facts: &[TextSpan]) -> usize {
    facts.iter().map(|fact| width(&fact.text) + GAP).sum()
}

fn facts(window: &Window, view: Option<&View>) -> Vec<TextSpan> {
    let theme = window.options.theme;
    let mut facts: Vec<_> = warnings(window).into_iter().map(|warning| plain(theme.red, warning)).collect();
    if let Some(ModelJob { progress, .. }) = &window.assist.model {
        facts.push(plain(theme.violet, tail(progress, 50)));
    }
    let Some(view) = view else { return facts };
    let state = view_state(view);
    let notice_columns = window.notice.as_deref().map_or(0, |notice| width(notice) + 4);
    let reserved = columns_of(&state) + notice_columns.max(MIN_COLUMNS_FOR_HINTS);
    for fact in audit_facts(view.document, theme) {
        if columns_of(&facts) + width(&fact.text) + reserved < window.options.columns {
            facts.push(fact);
        }
    }
    facts.extend(state);
    facts
}

fn warnings(window: &Window) -> Vec<String> {
    let mut warnings = Vec::new();
    let own_build = Build::current();
    if let Some(daemon) = &window.connection.daemon
        && daemon.daemon_version != own_build.daemon_version
    {
        let name = |build: &Build| format!("{} ({})", build.app_version, build.daemon_version);
        warnings.push(format!("window {}, daemon {}", name(&own_build), name(daemon)));
    }
    if window.connection.is_down() {
        warnings.push("disconnected".into());
    }
    let unsent = window.outbox.count();
    if unsent > 0 && (window.connection.is_down() || window.outbox.has_failed()) {
        warnings.push(format!("{unsent} unsent"));
    }
    if window.info().is_some_and(|info| info.problem.is_some()) {
        warnings.push("out of date".into());
    }
    warnings
}

/// The worst news comes first, since the later ones are the first to give way.
fn audit_facts(document: &Document, theme: &Theme) -> Vec<TextSpan> {
    let audit = &document.checks.audit;
    let mut facts = Vec::new();
    if !audit.failures.is_empty() {
        facts.push(plain(theme.red, "a check failed"));
    }
    let doubtful = document.doubtful_receipts().count();
    if doubtful > 0 {
        facts.push(plain(theme.red, format!("{doubtful} closed with no edit")));
    }
    facts.extend(worst_run(&audit.runs, theme));
    if !audit.flags.is_empty() {
        facts.push(plain(theme.yellow, format!("⚑ {}", audit.flags.len())));
    }
    if let Some(coverage) = audit.coverage.as_ref().filter(|coverage| coverage.changed > 0) {
        let percent = u64::from(coverage.covered) * 100 / u64::from(coverage.changed);
        facts.push(plain(theme.dim, format!("covers {percent}%")));
    }
    facts.extend(document.left_to_approve().map(|left| approval_fact(document, left, theme)));
    facts
}

/// A failure stays until that same run passes.
fn worst_run(runs: &[Run], theme: &Theme) -> Option<TextSpan> {
    let failed: Vec<_> = runs.iter().filter(|run| run.exit_code != 0).collect();
    let worst = failed.first().copied().or_else(|| runs.iter().find(|run| run.stale)).or(runs.first())?;
    let words = if failed.len() > 1 {
        format!("{} runs failed", failed.len())
    } else {
        let label = worst.label();
        let start = first_graphemes(&label, 16);
        format!("{start}{}: {}", if start == label { "" } else { "…" }, worst.verdict())
    };
    Some(plain(run_colour(worst, theme), words))
}

fn approval_fact(document: &Document, left: LeftToApprove, theme: &Theme) -> TextSpan {
    if left.lines > 0 {
        return plain(theme.dim, format!("{} left", left.lines));
    }
    if left.files > 0 {
        return plain(theme.dim, format!("{} left", plural(left.files, "file")));
    }
    let since_round = document.info.since_round;
    match &document.checks.audit.whole {
        Some(whole) if !whole.staged_only.is_empty() => plain(theme.yellow, "the index differs"),
        Some(whole) if !whole.overlooked.is_empty() => plain(theme.yellow, "git overlooks an edit"),
        Some(whole) if since_round && whole.unapproved_lines > 0 => {
            plain(theme.dim, format!("{} left in the whole change", whole.unapproved_lines))
        }
        Some(whole) if since_round && whole.unapproved_files > 0 => {
            plain(theme.dim, format!("{} left in the whole change", plural(whole.unapproved_files, "file")))
        }
        None if since_round => plain(theme.dim, "0 left"),
        _ => plain(theme.green, "all approved"),
    }
}

/// The modes that are on, the number of comments, and the position.
fn view_state(view: &View) -> Vec<TextSpan> {
    let theme = view.theme();
    let mut facts: Vec<_> = modes(view).into_iter().map(|mode| plain(theme.yellow, mode)).collect();
    facts.push(plain(theme.dim, plural(view.document.threads.count(), "comment")));
    let position = match &view.document.info.content {
        Content::Walk(steps) => format!("{}/{}", view.stream.outline.step + 1, steps.len()),
        // The preface is section 0, so files count from 1.
        Content::Change => format!("{}/{}", view.viewport.cursor.section, view.stream.sections.len() - 1),
    };
    facts.push(plain(theme.text, position));
    facts
}

fn modes(view: &View) -> Vec<String> {
    let outline = view.stream.outline;
    let mut modes = Vec::new();
    if let Some(span) = view.selection() {
        modes.push(format!("{} selected", plural(span.lines.range().len() as usize, "line")));
    }
    if let Some(search) = view.search {
        let found = search.count().map_or("searching…".into(), |count| plural(count, "line"));
        modes.push(format!("/{}: {found}", tail(&search.query, 20)));
    }
    if outline.filter.is_set() {
        modes.push(format!("filter: {}", tail(&outline.filter.text, 20)));
    }
    if view.stream.options.ignore_whitespace {
        modes.push("ignoring whitespace".into());
    }
    if outline.hides_agent_notes {
        modes.push("agent's comments hidden".into());
    }
    if view.viewport.left > 0 {
        modes.push(format!("column {}", view.viewport.left + 1));
    }
    if view.stream.is_walk() && view.stream.options.diff_view {
        modes.push("[DIFF]".into());
    }
    modes
}
