//! The status bar: a notice and the keys that matter now on the left, and where things stand on the right.

use super::Canvas;
use super::checks::run_colour;
use super::hints::{Hint, always_stays, hints};
use crate::document::{Content, Document, LeftToApprove};
use crate::options::ViewOptions;
use crate::session::View;
use crate::style::{TextSpan, plain};
use crate::text::{first_graphemes, plural, tail, width};
use crate::theme::Theme;
use crate::window::{Click, ModelJob, Window};
use docent_protocol::keys::Action;
use docent_protocol::{Build, Run};

/// The facts that may give way do so until the keys have this many columns.
const MIN_COLUMNS_FOR_HINTS: usize = 48;
/// The columns between one hint or fact and the next.
const GAP: usize = 2;
/// The blank columns at the two ends of the bar.
const MARGINS: usize = 2;

struct KeyHint {
    action: Action,
    key: String,
    label: &'static str,
    always_stays: bool,
}

struct Fact {
    span: TextSpan,
    always_stays: bool,
}

impl KeyHint {
    fn columns(&self) -> usize {
        width(&self.key) + usize::from(!self.label.is_empty()) + width(self.label) + GAP
    }
}

impl Fact {
    fn columns(&self) -> usize {
        width(&self.span.text) + GAP
    }
}

pub fn draw(canvas: &mut Canvas, window: &Window, view: Option<&View>) {
    let ViewOptions { columns, rows, theme, .. } = window.options;
    let hints = key_hints(window, view);
    let mut facts = facts(window, view);
    let staying_hints = || hints.iter().filter(|hint| hint.always_stays);
    let hint_columns: usize = staying_hints().map(KeyHint::columns).sum();
    let fact_columns: usize = facts.iter().filter(|fact| fact.always_stays).map(Fact::columns).sum();
    let mut spare = columns.saturating_sub(hint_columns + fact_columns);

    let remedy = (window.connection.is_down() && view.is_some()).then_some("Run `docent daemon start` to reconnect");
    let mut notice = window.notice.as_deref().or(remedy);
    // A notice that would push out what must stay takes the head's last row: a change's title, or a step's blank row.
    // It never covers code, which would count as seen.
    if let Some(y) = view.filter(|_| window.page.is_none()).and_then(|view| view.stream.head_height().checked_sub(1))
        && let Some(notice) = notice.take_if(|notice| width(notice) + GAP > spare)
    {
        canvas.frame.writer(y, 0..columns, theme.panel).pad(1).bold(theme.yellow, notice);
    }
    let notice_columns = notice.map_or(0, |notice| width(notice) + GAP);
    let help_columns: usize = hints.iter().filter(|hint| hint.action == Action::Help).map(KeyHint::columns).sum();
    let left_columns = (notice_columns + hint_columns + help_columns + MARGINS).max(MIN_COLUMNS_FOR_HINTS - 1);
    spare = spare.saturating_sub(left_columns - hint_columns);
    while facts.iter().filter(|fact| !fact.always_stays).map(Fact::columns).sum::<usize>() > spare {
        // The number of comments is the last of these, and the last to go.
        let mut optional = (0..facts.len()).rev().filter(|index| !facts[*index].always_stays);
        let Some(index) = optional.clone().nth(1).or(optional.next()) else { break };
        facts.remove(index);
    }

    let bare_key_columns: usize = staying_hints().map(|hint| width(&hint.key) + GAP).sum();
    let facts_start = columns.saturating_sub(facts.iter().map(Fact::columns).sum::<usize>() + 1);
    let mut row = canvas.frame.writer(rows - 1, 0..columns, theme.panel);
    row.within(facts_start.max((notice_columns + bare_key_columns).saturating_sub(1)), |row| {
        row.pad(1);
        if let Some(notice) = notice {
            row.add(theme.yellow, notice).pad(GAP);
        }
        // The facts bring their own gap, so the last hint needs none.
        for hint in fit_hints(hints, row.room() + GAP) {
            let start = row.column();
            row.bold(theme.accent, &hint.key);
            if !hint.label.is_empty() {
                row.pad(1).add(theme.dim, hint.label);
            }
            canvas.clicks.add(rows - 1, start..row.column(), Click::Action(hint.action));
            row.pad(GAP);
        }
    });
    for fact in facts {
        row.pad(GAP).spans(&[fact.span]);
    }
}

fn key_hints(window: &Window, view: Option<&View>) -> Vec<KeyHint> {
    let keymap = window.keymap();
    let hints = hints(window, view);
    let with_key = |&(action, label): &Hint| KeyHint {
        action,
        key: keymap.key(action).to_string(),
        label,
        always_stays: always_stays(action, &hints),
    };
    hints.iter().map(with_key).filter(|hint| !hint.key.is_empty()).collect()
}

/// The later hints give way first, then help. If those that always stay still do not fit, they lose their labels.
fn fit_hints(mut hints: Vec<KeyHint>, room: usize) -> Vec<KeyHint> {
    let columns_of = |hints: &[KeyHint]| hints.iter().map(KeyHint::columns).sum::<usize>();
    // Only what must stay is worth crowding the facts for.
    while columns_of(&hints) + GAP > room {
        let optional = hints.iter().rposition(|hint| !hint.always_stays && hint.action != Action::Help);
        let Some(index) = optional.or_else(|| hints.iter().position(|hint| !hint.always_stays)) else { break };
        hints.remove(index);
    }
    for index in 0..hints.len() {
        if columns_of(&hints) > room {
            hints[index].label = "";
        }
    }
    hints
}

fn facts(window: &Window, view: Option<&View>) -> Vec<Fact> {
    let theme = window.options.theme;
    let staying = |span| Fact { span, always_stays: true };
    let mut facts: Vec<_> = warnings(window).into_iter().map(|warning| staying(plain(theme.red, warning))).collect();
    if let Some(ModelJob { progress, .. }) = &window.assist.model {
        facts.push(staying(plain(theme.violet, tail(progress, 50.min(window.options.columns / 2)))));
    }
    let Some(view) = view else { return facts };
    let document = view.document;
    let is_alarming = |span: &TextSpan| [theme.red, theme.yellow].contains(&span.foreground);
    facts.extend(audit_facts(document, theme).into_iter().map(|span| Fact { always_stays: is_alarming(&span), span }));
    if let Some(left) = document.left_to_approve() {
        let span = approval_fact(document, left, theme);
        // A round can look wholly approved while the whole change is not.
        let is_round_approved = document.info.since_round && left.lines == 0 && left.files == 0;
        facts.push(Fact { always_stays: is_alarming(&span) || is_round_approved, span });
    }
    facts.extend(modes(view).into_iter().map(|mode| staying(plain(theme.yellow, mode))));
    facts.push(Fact { span: plain(theme.dim, plural(view.document.threads.count(), "comment")), always_stays: false });
    facts.push(staying(plain(theme.text, position(view))));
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

fn position(view: &View) -> String {
    match &view.document.info.content {
        Content::Walk(steps) => format!("{}/{}", view.stream.outline.step + 1, steps.len()),
        // The preface is section 0, so files count from 1.
        Content::Change => format!("{}/{}", view.viewport.cursor.section, view.stream.sections.len() - 1),
    }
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
