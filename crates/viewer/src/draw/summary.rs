//! The summary: what is outstanding, what each key would say to the agent, and the comments.

use super::{Click, Screen, checks, plural};
use crate::layout::Prose;
use crate::paint::{Colour, Line, Theme, width, wrap};
use crate::review::{Review, comment_rows};
use crate::viewer::{Outstanding, Viewer, Weight};
use docent_protocol::keys::Action;
use docent_protocol::{Comment, Verdict, owed};

/// The rows that the title and the space around it take, where there is room for that.
const TITLE_ROWS: usize = 3;
/// Only these lines have a key, since each is one digit.
const NUMBERED: usize = 9;

/// A row, as pieces that may each lead somewhere.
type Row = Vec<(Prose, Option<Click>)>;

pub fn draw(screen: &mut Screen, viewer: &Viewer, review: &Review, columns: usize) {
    let (look, outstanding) = (viewer.look(), viewer.outstanding());
    let (theme, height) = (look.theme, look.rows.saturating_sub(1));
    let plain = |prose: Prose| -> Row { vec![(prose, None)] };
    let count = owed(review.threads.all()).iter().filter(|comment| comment.is_the_persons()).count();
    let title = vec![
        (theme.accent, true, "Summary".into()),
        (theme.text, false, format!("  {} for the agent.", plural(count, "comment"))),
    ];
    // What is outstanding is all on the first screen, however small that is.
    let mut rows: Vec<Row> = match height.checked_sub(outstanding.len()) {
        Some(TITLE_ROWS..) => {
            [Vec::new(), plain(title), Vec::new()].into_iter().chain(lines(&outstanding, theme)).collect()
        }
        Some(1..) => [plain(title)].into_iter().chain(lines(&outstanding, theme)).collect(),
        Some(0) => lines(&outstanding, theme).chain([plain(title)]).collect(),
        None => packed(&outstanding, columns, height, theme).into_iter().chain([plain(title)]).collect(),
    };
    rows.extend((!outstanding.is_empty()).then(Vec::new));
    rows.extend(choices(viewer, review));
    let details = [drafts(viewer, columns), comments(review, columns), checks::summary(viewer, review)];
    rows.extend(details.into_iter().flatten().map(plain));

    screen.overflow = rows.len().saturating_sub(height);
    let first = viewer.page.as_ref().map_or(0, |page| page.position).min(screen.overflow);
    let margin = (look.columns - columns) / 2;
    for y in 0..height {
        let mut line = Line::new(look.columns, theme.page);
        line.pad(margin).within(margin + columns, |line| {
            for (prose, click) in rows.get(first + y).into_iter().flatten() {
                let start = line.used;
                line.prose(prose);
                if let Some(click) = click {
                    screen.on_click(start..line.used, y, click.clone());
                }
            }
            if first + y == 1 && screen.overflow > 0 && height >= outstanding.len() + TITLE_ROWS {
                line.add(theme.faint, &format!("  rows {}-{} of {}", first + 1, first + height, rows.len()));
            }
        });
        screen.put(0, y, line);
    }
}

fn colour(line: &Outstanding, theme: &Theme) -> Colour {
    match line.weight {
        Weight::Alarm => theme.red,
        Weight::Warning => theme.yellow,
        Weight::Pending => theme.dim,
    }
}

fn lines<'a>(outstanding: &'a [Outstanding], theme: &'a Theme) -> impl Iterator<Item = Row> + 'a {
    outstanding.iter().enumerate().map(|(index, line)| {
        let key = if index < NUMBERED { format!("{} ", index + 1) } else { "  ".into() };
        let prose = vec![
            (theme.accent, true, key),
            (theme.faint, false, "▸ ".into()),
            (colour(line, theme), true, line.brief.clone()),
            (theme.dim, false, format!("  {}", line.detail)),
        ];
        vec![(prose, Some(Click::Link(index)))]
    })
}

/// For a window with fewer rows than there are lines: several to a row, each in its share of it.
fn packed(outstanding: &[Outstanding], columns: usize, height: usize, theme: &Theme) -> Vec<Row> {
    let per_row = outstanding.len().div_ceil(height.max(1));
    let share = (columns / per_row).saturating_sub(1);
    let piece = |(index, line): (usize, &Outstanding)| {
        let brief = wrap(&line.brief, share).into_iter().next().unwrap_or_default();
        let padding = " ".repeat((share + 1).saturating_sub(width(&brief)));
        (vec![(colour(line, theme), true, brief + &padding)], Some(Click::Link(index)))
    };
    let pieces: Vec<_> = outstanding.iter().enumerate().map(piece).collect();
    pieces.chunks(per_row).map(<[_]>::to_vec).collect()
}

/// Each way to leave, with what the agent would be told.
fn choices(viewer: &Viewer, review: &Review) -> Vec<Row> {
    let (theme, keys) = (review.look.theme, viewer.keymap());
    let finish = match viewer.expected_verdict() {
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
    let row = |(action, words): (Action, &str)| {
        let prose = vec![(theme.accent, true, format!("{:7}", keys.key(action))), (theme.text, false, words.into())];
        vec![(prose, Some(Click::Action(action)))]
    };
    choices.into_iter().map(row).collect()
}

fn drafts(viewer: &Viewer, columns: usize) -> Vec<Prose> {
    let (theme, mut rows) = (viewer.look().theme, Vec::new());
    for draft in viewer.drafts() {
        rows.extend([
            Vec::new(),
            vec![(theme.yellow, true, "Draft, not sent".into()), (theme.dim, false, format!("  {}", draft.label))],
        ]);
        rows.extend(
            wrap(&draft.body.text, columns.saturating_sub(5))
                .into_iter()
                .map(|line| vec![(theme.yellow, false, "┃    ".into()), (theme.text, false, line)]),
        );
    }
    rows
}

/// Just those that the agent will get, by step or by file.
fn comments(review: &Review, columns: usize) -> Vec<Prose> {
    let (theme, mut comments, mut rows) = (review.look.theme, owed(review.threads.all()), Vec::new());
    let step_of = |comment: &Comment| Some((comment.step? as usize, review.view.steps.get(comment.step? as usize)?));
    let group = |comment: &Comment| match step_of(comment) {
        Some((index, step)) => (index, format!("{}. {}", index + 1, step.title)),
        None => (
            comment.file().and_then(|file| review.position_of(file)).map_or(0, |index| index + 1),
            comment.place.as_ref().map_or("Whole review".into(), |place| place.path.clone()),
        ),
    };
    comments.sort_by_cached_key(|comment| {
        (group(comment), comment.span().map(|span| span.lines.first).filter(|_| !review.is_walk()))
    });
    for comments in comments.chunk_by(|a, b| group(a) == group(b)) {
        rows.extend([Vec::new(), vec![(theme.text, true, group(comments[0]).1)]]);
        for comment in comments {
            let mut own_rows = comment_rows(comment, review, review.is_walk(), columns);
            own_rows[0].extend(comment.is_new.then(|| (theme.green, false, " · new".into())));
            rows.extend(own_rows);
        }
    }
    rows
}
