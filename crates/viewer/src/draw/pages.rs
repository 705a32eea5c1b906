//! Whole-screen pages: idle, help, the summary, and the lists of steps and sessions.

use super::{Click, Screen, checks, plural, summary};
use crate::keymap::Keymap;
use crate::layout::Prose;
use crate::paint::{Line, Theme, tail, width, wrap};
use crate::review::Review;
use crate::viewer::{PageKind, Viewer};
use docent_protocol::Verdict;
use docent_protocol::keys::{Action, GROUPS, Scope};

const MAX_WIDTH: usize = 120;
const HELP_COLUMN: usize = 54;

/// A row that can be chosen, and what shows under it while it is.
pub struct Item {
    pub head: Prose,
    pub detail: Vec<Prose>,
}

/// The number of rows that can be chosen from.
pub fn item_count(viewer: &Viewer, kind: PageKind) -> usize {
    match (kind, &viewer.review) {
        (PageKind::Steps, Some(review)) => review.view.steps.len(),
        (PageKind::Checks, Some(review)) => review.checks().len(),
        (PageKind::Sessions, _) => viewer.sessions.len(),
        (PageKind::Places, _) => viewer.assist.places.as_ref().map_or(0, Vec::len),
        _ => 0,
    }
}

pub fn draw(screen: &mut Screen, viewer: &Viewer) {
    let look = viewer.look();
    let (theme, columns, height) =
        (look.theme, look.columns.saturating_sub(4).min(MAX_WIDTH), look.rows.saturating_sub(4));
    if let Some(review) = viewer.review.as_ref().filter(|_| viewer.keymap().on_summary) {
        return summary::draw(screen, viewer, review, columns);
    }
    let position = viewer.page.as_ref().map_or(0, |page| page.position);
    let (title, items, text) = content(viewer, position, columns);
    let is_list = !items.is_empty();
    let mut rows: Vec<(Option<usize>, Prose)> = text.into_iter().filter(|_| !is_list).map(|row| (None, row)).collect();
    for (index, Item { head, detail }) in items.into_iter().enumerate() {
        rows.push((Some(index), head));
        if index == position && !detail.is_empty() {
            let indented = [Vec::new()].into_iter().chain(detail).chain([Vec::new()]);
            rows.extend(
                indented.map(|row| (None, [(theme.text, false, "    ".into())].into_iter().chain(row).collect())),
            );
        }
    }
    screen.overflow = rows.len().saturating_sub(height);
    let first = if is_list { position.saturating_sub(height / 4) } else { position }.min(screen.overflow);
    let margin = (look.columns - columns) / 2;
    for y in 0..look.rows {
        let mut line = Line::new(look.columns, theme.page);
        line.pad(margin);
        if y == 1 {
            line.prose(&title);
            if screen.overflow > 0 {
                line.add(theme.faint, &format!("  rows {}-{} of {}", first + 1, first + height, rows.len()));
            }
        }
        if let Some((item, row)) = y.checked_sub(3).and_then(|offset| rows.get(first + offset)) {
            if let Some(index) = *item {
                screen.on_click(0..look.columns, y, Click::Item(index));
                line.paper = if index == position { theme.page.mix(theme.accent, 18) } else { theme.page };
                line.add(theme.accent, if index == position { "▌" } else { " " });
            }
            line.within(margin + columns, |line| line.prose(row));
            line.paper = theme.page;
        }
        screen.put(0, y, line);
    }
}

/// The title, the rows to choose from, and the text to show if there are none.
fn content(viewer: &Viewer, position: usize, columns: usize) -> (Prose, Vec<Item>, Vec<Prose>) {
    let theme = viewer.look().theme;
    let title = |text: &str| vec![(theme.accent, true, text.to_owned())];
    let list = |rows: Vec<Prose>| rows.into_iter().map(|head| Item { head, detail: Vec::new() }).collect();
    let say = |text: &str| wrap(text, columns).into_iter().map(|line| vec![(theme.text, false, line)]).collect();
    match (viewer.page.as_ref().map(|page| page.kind), &viewer.review) {
        (Some(PageKind::Help), _) => (title("Keys"), Vec::new(), help(viewer.keymap(), columns, theme)),
        (Some(PageKind::Sessions), _) => (title("Sessions"), list(sessions(viewer, theme)), say("No sessions.")),
        (Some(PageKind::Steps), Some(review)) => (title("Steps"), list(steps(review)), Vec::new()),
        (Some(PageKind::Checks), Some(review)) => {
            let mut heading = title("Receipts, runs and flags");
            let state = match (review.has_audit, review.audit.failures.first()) {
                (false, _) => Some("Still checking.".to_owned()),
                (true, Some(failure)) => Some(format!("A check failed: {failure}")),
                (true, None) => None,
            };
            heading.extend(state.iter().map(|state| (theme.yellow, false, format!("  {state}"))));
            (
                heading,
                checks::checks(review, position, columns),
                say(if state.is_none() { "Nothing to show." } else { "" }),
            )
        }
        (Some(PageKind::Report), _) => (title("Report"), Vec::new(), say(&viewer.assist.report)),
        (Some(PageKind::Places), _) => {
            let names = viewer.assist.names.iter().enumerate().map(|(nth, name)| {
                (if nth == viewer.assist.chosen { theme.accent } else { theme.faint }, true, format!("{name}  "))
            });
            (
                names.collect(),
                checks::places(viewer),
                say(if viewer.assist.places.is_some() { "Not found." } else { "Looking…" }),
            )
        }
        _ => (title("docent"), Vec::new(), idle(viewer, theme)),
    }
}

fn idle(viewer: &Viewer, theme: &Theme) -> Vec<Prose> {
    let say = |text: &str| vec![(theme.text, false, text.to_owned())];
    let command = |command: &str, what: &str| {
        vec![(theme.green, false, format!("  {command:26}")), (theme.dim, false, what.to_owned())]
    };
    let mut rows = farewell(viewer, theme);
    rows.extend([
        match (viewer.is_disconnected(), viewer.outbox.len()) {
            (false, _) => say("Waiting for something to review. It will appear here."),
            (true, 0) => say("The daemon has stopped. Any of these commands starts it again."),
            (true, _) => say("The daemon has stopped. Any of these commands starts it, and delivers what you wrote."),
        },
        Vec::new(),
        say("In a repository, run:"),
        command("docent", "this branch, committed or not"),
        command("docent diff HEAD", "only what is not committed"),
        command("docent show", "the last commit"),
        command("docent walk steps.json", "a guided tour"),
        Vec::new(),
        say("An agent can start a walk by posting its steps to /terminal/walk."),
        command("docent skill", "prints what it needs to know"),
    ]);
    let waiting = viewer.sessions.iter().filter(|session| !session.finished && session.windows == 0).count();
    if waiting > 0 {
        let key = viewer.keymap().key(Action::Sessions);
        rows.extend([
            Vec::new(),
            vec![(
                theme.yellow,
                false,
                format!("{} without a window. Press {key} to choose one.", plural(waiting, "open session")),
            )],
        ]);
    }
    rows
}

/// What the last finish in this window sent, and whether an agent has taken it.
fn farewell(viewer: &Viewer, theme: &Theme) -> Vec<Prose> {
    let Some(farewell) = &viewer.farewell else { return Vec::new() };
    let title = (theme.dim, false, format!("  {}", farewell.title));
    let Some(delivery) = &farewell.delivery else {
        return vec![vec![(theme.yellow, true, "Not delivered yet.".into()), title], Vec::new()];
    };
    let comments = plural(delivery.comments, "comment");
    let (colour, sent) = match delivery.verdict {
        Some(Verdict::Approved) if delivery.comments == 0 => (theme.green, "Sent: approved.".into()),
        Some(Verdict::Approved) => (theme.green, format!("Sent: approved, with {comments}.")),
        Some(Verdict::Changes) => (theme.text, format!("Sent: changes asked for, in {comments}.")),
        Some(Verdict::None) => (theme.text, "Sent: finished without approval, and with no comments.".into()),
        None => (theme.text, format!("Left for later, with {comments} so far.")),
    };
    let taken = match (farewell.collected, delivery.verdict) {
        (true, Some(_)) => (theme.dim, false, "An agent has taken it.".into()),
        (true, None) => (theme.dim, false, "The agent has been told.".into()),
        (false, _) => (theme.yellow, false, "No agent has taken it yet. `docent session wait` prints it.".into()),
    };
    let problem = delivery
        .problem
        .iter()
        .map(|problem| vec![(theme.red, false, format!("The round was not recorded in full: {problem}"))]);
    [vec![(colour, true, sent), title], vec![taken]].into_iter().chain(problem).chain([Vec::new()]).collect()
}

fn help(keymap: Keymap, columns: usize, theme: &Theme) -> Vec<Prose> {
    let group = |(name, bindings): &(&str, &'static [docent_protocol::keys::Binding])| {
        let rows = bindings
            .iter()
            .filter(|binding| binding.scope.covers(keymap.walk) || binding.scope == Scope::Summary)
            .map(|binding| {
                vec![
                    (theme.accent, true, format!("  {:16}", keymap.keys(binding).collect::<Vec<_>>().join(" "))),
                    (theme.dim, false, binding.help.to_owned()),
                ]
            });
        [vec![(theme.text, true, name.to_string())]].into_iter().chain(rows).chain([Vec::new()]).collect::<Vec<Prose>>()
    };
    let (left, right) = GROUPS.split_at(if columns >= 2 * HELP_COLUMN { 2 } else { GROUPS.len() });
    let (mut rows, right): (Vec<Prose>, Vec<Prose>) =
        (left.iter().flat_map(group).collect(), right.iter().flat_map(group).collect());
    rows.resize(rows.len().max(right.len()), Vec::new());
    for (row, more) in rows.iter_mut().zip(right) {
        let used: usize = row.iter().map(|(.., text)| width(text)).sum();
        row.push((theme.text, false, " ".repeat(HELP_COLUMN.saturating_sub(used))));
        row.extend(more);
    }
    let mouse = "Mouse: the wheel scrolls, a drag selects lines, and a click moves the cursor, unfolds, opens a file or presses a key in the bar.";
    rows.extend(wrap(mouse, columns).into_iter().map(|line| vec![(theme.dim, false, line)]));
    rows
}

fn sessions(viewer: &Viewer, theme: &Theme) -> Vec<Prose> {
    let current = viewer.review.as_ref().map(|review| &review.view.id);
    let column = column_for(viewer.sessions.iter().map(|session| &session.title));
    let row = |session: &docent_protocol::SessionEntry| {
        let state = match (Some(&session.id) == current, session.finished, session.windows) {
            (true, ..) => "this window",
            (_, true, _) => "finished",
            (_, _, 0) => "waiting",
            _ => "in another window",
        };
        let colour = if state == "waiting" { theme.yellow } else { theme.dim };
        vec![
            (colour, false, format!(" {state:19}")),
            (theme.text, true, padded(&session.title, column)),
            (theme.dim, false, format!("  {}", tail(&session.folder, 50))),
        ]
    };
    viewer.sessions.iter().map(row).collect()
}

/// One long title does not push all the rest aside.
fn column_for<'a>(titles: impl Iterator<Item = &'a String>) -> usize {
    titles.map(|title| width(title)).max().unwrap_or(0).min(MAX_WIDTH / 3)
}

fn padded(text: &str, columns: usize) -> String {
    text.to_owned() + &" ".repeat(columns.saturating_sub(width(text)))
}

fn steps(review: &Review) -> Vec<Prose> {
    let theme = review.look.theme;
    let column = column_for(review.view.steps.iter().map(|step| &step.title));
    let row = |(index, step): (u32, &docent_protocol::Step)| {
        let path = review.entry(step.file).map_or(&step.name, |file| &file.path);
        let comments = Some(review.threads.on_step(index).count())
            .filter(|count| *count > 0)
            .map_or(String::new(), |count| format!("  💬 {count}"));
        let place = format!("  {}:{}", tail(path, 50), step.span.lines);
        vec![
            (theme.dim, false, format!("{:3}  ", index + 1)),
            (theme.text, true, padded(&step.title, column)),
            (theme.dim, false, place),
            (theme.accent, false, comments),
        ]
    };
    (0..).zip(&review.view.steps).map(row).collect()
}
