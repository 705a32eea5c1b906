//! The text of the idle page: what became of the last finish, and how to start.

use crate::style::{StyledLine, bold, plain};
use crate::text::plural;
use crate::theme::Theme;
use crate::window::{LastFinish, Window};
use docent_protocol::Verdict;
use docent_protocol::keys::Action;

pub fn text(window: &Window) -> Vec<StyledLine> {
    let theme = window.options.theme;
    let sentence = |text: &str| vec![plain(theme.text, text)];
    let command =
        |command: &str, what: &str| vec![plain(theme.green, format!("  {command:26}")), plain(theme.dim, what)];
    let mut rows = Vec::new();
    if let Some(finish) = &window.sessions.last_finish {
        rows.extend(last_finish(finish, theme));
        rows.push(StyledLine::new());
    }
    let state = match (window.connection.is_down(), window.outbox.count()) {
        (false, _) => "Waiting for something to review. It will appear here.",
        (true, 0) => "The daemon has stopped. Any of these commands starts it again.",
        (true, _) => "The daemon has stopped. Any of these commands starts it, and delivers what you wrote.",
    };
    rows.extend([
        sentence(state),
        StyledLine::new(),
        sentence("In a repository, run:"),
        command("docent", "this branch, committed or not"),
        command("docent diff HEAD", "only what is not committed"),
        command("docent show", "the last commit"),
        command("docent walk steps.json", "a guided tour"),
        StyledLine::new(),
        sentence("An agent can start a walk by posting its steps to /terminal/walk."),
        command("docent skill", "prints what it needs to know"),
    ]);
    let waiting = window.sessions.waiting().count();
    if waiting > 0 {
        let key = window.keymap().key(Action::Sessions);
        let text = format!("{} without a window. Press {key} to choose one.", plural(waiting, "open session"));
        rows.extend([StyledLine::new(), vec![plain(theme.yellow, text)]]);
    }
    rows
}

/// What the last finish in this window sent, and whether an agent has taken it.
fn last_finish(finish: &LastFinish, theme: &Theme) -> Vec<StyledLine> {
    let title = plain(theme.dim, format!("  {}", finish.title));
    let Some(delivery) = &finish.delivery else {
        return vec![vec![bold(theme.yellow, "Not delivered yet."), title]];
    };
    let comments = plural(delivery.comments, "comment");
    let sent = match delivery.verdict {
        Some(Verdict::Approved) if delivery.comments == 0 => bold(theme.green, "Sent: approved."),
        Some(Verdict::Approved) => bold(theme.green, format!("Sent: approved, with {comments}.")),
        Some(Verdict::Changes) => bold(theme.text, format!("Sent: changes asked for, in {comments}.")),
        Some(Verdict::None) => bold(theme.text, "Sent: finished without approval, and with no comments."),
        None => bold(theme.text, format!("Left for later, with {comments} so far.")),
    };
    let taken = match (finish.is_collected, delivery.verdict) {
        _ if finish.has_lapsed => {
            plain(theme.yellow, "It has changed since, and the agent was told that it is not approved.")
        }
        (true, Some(_)) => plain(theme.dim, "An agent has taken it."),
        (true, None) => plain(theme.dim, "The agent has been told."),
        (false, _) => plain(theme.yellow, "No agent has taken it yet. `docent session wait` prints it."),
    };
    let mut rows = vec![vec![sent, title], vec![taken]];
    if let Some(problem) = &delivery.problem {
        rows.push(vec![plain(theme.red, format!("The round was not recorded in full: {problem}"))]);
    }
    rows
}
