//! The status bar: the keys that matter now, or a notice, and where things stand.

use super::{Click, Screen, plural};
use crate::paint::{Colour, Line, tail, width};
use crate::review::Review;
use crate::viewer::{PageKind, Viewer};
use docent_protocol::keys::Action::{
    *, {self},
};
use docent_protocol::{Build, Judgement, Source};

const MIN_HINTS_WIDTH: usize = 48;

pub fn draw(screen: &mut Screen, viewer: &Viewer) {
    let (look, keymap) = (viewer.look(), viewer.keymap());
    let (theme, y) = (look.theme, look.rows - 1);
    let mut facts = warnings(viewer);
    facts.extend(viewer.assist.progress.iter().map(|progress| (theme.violet, tail(progress, 50))));
    let state: Vec<_> = viewer.review.iter().flat_map(state).collect();
    let size = |facts: &[(Colour, String)]| facts.iter().map(|(_, text)| width(text) + 2).sum::<usize>();
    // In a narrow window these give way, so that the keys and the position stay.
    let needed = viewer.notice.as_deref().map_or(0, |notice| width(notice) + 4).max(MIN_HINTS_WIDTH);
    for fact in viewer.review.iter().flat_map(audit) {
        if size(&facts) + size(&state) + width(&fact.1) + needed < look.columns {
            facts.push(fact);
        }
    }
    facts.extend(state);
    let mut line = Line::new(look.columns, theme.panel);
    let end = look.columns.saturating_sub(size(&facts) + 1);
    line.within(end, |line| {
        line.pad(1);
        let remedy = (viewer.is_disconnected() && viewer.review.is_some()).then_some("Run `docent` to reconnect");
        if let Some(notice) = viewer.notice.as_deref().or(remedy) {
            line.add(theme.yellow, notice).pad(2);
        }
        let mut hints: Vec<_> = hints(viewer)
            .into_iter()
            .map(|(action, label)| (action, keymap.key(action), label))
            .filter(|(_, key, _)| !key.is_empty())
            .collect();
        // The last two are how to get help and how to leave, so others give way to them.
        while hints.iter().map(|(_, key, label)| width(key) + label.len() + 3).sum::<usize>() > line.room() {
            hints.remove(hints.len().saturating_sub(3));
        }
        for (action, key, label) in hints {
            let start = line.used;
            line.bold(theme.accent, key).pad(1).add(theme.dim, label);
            screen.on_click(start..line.used, y, Click::Action(action));
            line.pad(2);
        }
    });
    for (colour, text) in facts {
        line.pad(2).add(colour, &text);
    }
    screen.frame[y].push((0, line.finish()));
}

fn hints(viewer: &Viewer) -> Vec<(Action, &'static str)> {
    let review = match (viewer.page.as_ref().map(|page| page.kind), &viewer.review) {
        (Some(PageKind::Summary), _) => {
            let draft = viewer.drafts().next().map(|_| (Comment, "open the draft"));
            return draft
                .into_iter()
                .chain([
                    (Approve, "approve all"),
                    (Postpone, "later"),
                    (CopyComments, "copy as Markdown"),
                    (Previous, "go back"),
                    (Open, "finish"),
                ])
                .collect();
        }
        (Some(PageKind::Checks), _) => {
            return vec![
                (Next, "next"),
                (Previous, "previous"),
                (Approve, "accept"),
                (Resolve, "reopen"),
                (Open, "go there"),
                (Cancel, "go back"),
            ];
        }
        (Some(PageKind::Places), _) => {
            return vec![(Down, "down"), (Up, "up"), (Right, "next name"), (Open, "go there"), (Cancel, "go back")];
        }
        (Some(PageKind::Help | PageKind::Report), _) => return vec![(Down, "down"), (Up, "up"), (Cancel, "go back")],
        (Some(_), _) => return vec![(Down, "down"), (Up, "up"), (Open, "go there"), (Cancel, "go back")],
        (None, None) => return vec![(Sessions, "sessions"), (Help, "help")],
        (None, Some(review)) => review,
    };
    let mut hints = match review.comment_at_cursor() {
        _ if review.is_selecting() => {
            vec![(Comment, "comment"), (Suggest, "suggest"), (Copy, "copy"), (Cancel, "cancel")]
        }
        _ if review.search.is_some() => {
            vec![(Next, "next match"), (Previous, "previous"), (Cancel, "end search"), (Comment, "comment")]
        }
        Some(comment) if comment.verdict == Some(Judgement::Pending) => {
            vec![(Approve, "keep"), (Resolve, "dismiss"), (Reply, "reply"), (NextComment, "next comment")]
        }
        Some(comment) => {
            let own = [(Edit, "edit"), (Delete, "delete")].into_iter().filter(|_| comment.source == Source::User);
            [(Reply, "reply"), (Resolve, if comment.resolved { "reopen" } else { "resolve" })]
                .into_iter()
                .chain(own)
                .chain([(NextComment, "next comment"), (Next, "next")])
                .collect()
        }
        None if review.is_walk() => vec![
            (Next, "next"),
            (Previous, "prev"),
            (Comment, "comment"),
            (Diff, if review.diff_view { "code" } else { "diff" }),
            (Approve, "approve"),
            (Select, "select"),
            (List, "steps"),
            (WholeChange, "whole change"),
        ],
        None => vec![
            (Comment, "comment"),
            (Approve, "approve"),
            (NextHunk, "next hunk"),
            (Next, "next file"),
            (Select, "select"),
            (Search, "search"),
            (Filter, "filter"),
            (Split, if review.wants_split() { "unified" } else { "split" }),
            (Wrap, "wrap"),
            (Whitespace, "whitespace"),
            (Unfold, "unfold"),
            (List, "tree"),
        ],
    };
    if (review.view.since_round || review.audit.round.as_ref().is_some_and(|round| round.unseen_files.is_some()))
        && !review.is_walk()
        && review.comment_at_cursor().is_none()
        && !review.is_selecting()
        && review.search.is_none()
    {
        let receipts = review.view.since_round.then_some((Receipts, "receipts"));
        hints.splice(
            1..1,
            receipts
                .into_iter()
                .chain([(Round, if review.view.since_round { "whole change" } else { "since last round" })]),
        );
    }
    if !review.view.since_round && review.false_claims().next().is_some() {
        hints.insert(0, (Receipts, "receipts"));
    }
    if review.audit.coverage.as_ref().is_some_and(|coverage| !coverage.omitted.is_empty()) {
        hints.insert(if review.is_walk() { hints.len() } else { 0 }, (Omitted, "missed"));
    }
    hints.extend([
        (Help, "help"),
        (
            Quit,
            if review.view.came_from.is_some() {
                "back to the walk"
            } else if review.is_walk() {
                "quit"
            } else {
                "finish"
            },
        ),
    ]);
    hints
}

fn warnings(viewer: &Viewer) -> Vec<(Colour, String)> {
    let (theme, ours) = (viewer.look().theme, Build::current());
    let name = |build: &Build| format!("{} ({})", build.app_version, build.daemon_version);
    let unsent = viewer.outbox.len();
    [
        viewer
            .daemon
            .as_ref()
            .filter(|daemon| daemon.daemon_version != ours.daemon_version)
            .map(|daemon| format!("window {}, daemon {}", name(&ours), name(daemon))),
        viewer.is_disconnected().then(|| "disconnected".into()),
        (unsent > 0 && (viewer.is_disconnected() || viewer.outbox.has_failed())).then(|| format!("{unsent} unsent")),
        viewer.review.as_ref().and_then(|review| review.view.problem.as_ref()).map(|_| "out of date".into()),
    ]
    .into_iter()
    .flatten()
    .map(|text| (theme.red, text))
    .collect()
}

fn audit(review: &Review) -> Vec<(Colour, String)> {
    let (theme, audit) = (review.look.theme, &review.audit);
    let left = review.left_to_approve().map(|left| match left {
        (0, 0) => match &audit.whole {
            Some(whole) if !whole.staged_only.is_empty() => (theme.yellow, "the index differs".into()),
            Some(whole) if !whole.overlooked.is_empty() => (theme.yellow, "git overlooks an edit".into()),
            Some(whole) if review.view.since_round && whole.unapproved_lines > 0 => {
                (theme.dim, format!("{} left in the whole change", whole.unapproved_lines))
            }
            Some(whole) if review.view.since_round && whole.unapproved_files > 0 => {
                (theme.dim, format!("{} left in the whole change", plural(whole.unapproved_files, "file")))
            }
            None if review.view.since_round => (theme.dim, "0 left".into()),
            _ => (theme.green, "all approved".into()),
        },
        (0, files) => (theme.dim, format!("{} left", plural(files, "file"))),
        (lines, _) => (theme.dim, format!("{lines} left")),
    });
    let coverage = audit.coverage.as_ref().filter(|coverage| coverage.changed > 0).map(|coverage| {
        (theme.dim, format!("covers {}%", u64::from(coverage.covered) * 100 / u64::from(coverage.changed)))
    });
    // The worst news comes first, and a failure stays until that same run passes.
    let worst = audit.runs.iter().min_by_key(|run| (run.exit_code == 0, !run.stale && run.exit_code == 0));
    let run = worst.map(|run| {
        let words = match audit.runs.iter().filter(|run| run.exit_code != 0).count() {
            0 | 1 => format!("{}: {}", start_of(&run.label()), run.verdict()),
            failed => format!("{failed} runs failed"),
        };
        (super::checks::run_colour(run, theme), words)
    });
    let failure = (!audit.failures.is_empty()).then(|| (theme.red, "a check failed".into()));
    let claims = Some(review.false_claims().count())
        .filter(|count| *count > 0)
        .map(|count| (theme.red, format!("{count} closed with no edit")));
    [
        failure,
        claims,
        run,
        (!audit.flags.is_empty()).then(|| (theme.yellow, format!("⚑ {}", audit.flags.len()))),
        coverage,
        left,
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn start_of(command: &str) -> String {
    command.char_indices().nth(16).map_or(command.into(), |(end, _)| format!("{}…", &command[..end]))
}

fn state(review: &Review) -> Vec<(Colour, String)> {
    let theme = review.look.theme;
    let search = review.search.as_ref().map(|search| {
        format!(
            "/{}: {}",
            tail(&search.query, 20),
            search.count().map_or("searching…".into(), |count| plural(count, "line"))
        )
    });
    let modes = [
        review.selection().map(|span| format!("{} selected", plural(span.lines.range().len(), "line"))),
        search,
        (!review.filter.is_empty()).then(|| format!("filter: {}", tail(&review.filter, 20))),
        review.look.ignore_whitespace.then(|| "ignoring whitespace".into()),
        review.hides_agent_notes.then(|| "agent's comments hidden".into()),
        (review.left > 0).then(|| format!("column {}", review.left + 1)),
        (review.is_walk() && review.diff_view).then(|| "[DIFF]".into()),
    ];
    let position = match review.is_walk() {
        true => format!("{}/{}", review.step + 1, review.view.steps.len()),
        false => format!("{}/{}", review.cursor.section, review.sections().len() - 1),
    };
    let comments = (theme.dim, plural(review.threads.count(), "comment"));
    modes.into_iter().flatten().map(|mode| (theme.yellow, mode)).chain([comments, (theme.text, position)]).collect()
}
