//! A comment as rows of styled text.

use crate::document::{Checks, Threads};
use crate::style::{Colour, StyledLine, TextSpan, bold, plain};
use crate::text::{first_graphemes, wrap};
use crate::theme::Theme;
use docent_protocol::{Comment, Judgement, ReceiptState, Side, Source, visible};

/// How much of a comment's code is quoted, where the code itself is not in view.
const QUOTED_LINES: usize = 4;

pub struct CommentFormatter<'a> {
    pub threads: &'a Threads,
    pub checks: &'a Checks,
    pub theme: &'a Theme,
    pub columns: usize,
    /// Whether to say which file it is on, as is needed away from that file.
    pub names_file: bool,
}

impl CommentFormatter<'_> {
    /// The first row is its heading.
    pub fn rows(&self, comment: &Comment) -> Vec<StyledLine> {
        let theme = self.theme;
        let (edge, text_colour) = match (comment.resolved, comment.source) {
            (true, _) => (theme.faint, theme.dim),
            (false, Source::User) => (theme.accent, theme.text),
            (false, Source::Agent | Source::Ai) => (theme.violet, theme.text),
        };
        let mut rows = vec![self.heading(comment, edge)];
        let mut add = |colour: Colour, text: &str| {
            for line in wrap(text, self.columns.saturating_sub(5)) {
                rows.push(vec![plain(edge, "┃ "), plain(colour, format!("   {line}"))]);
            }
        };
        if let Some(place) = &comment.place
            && comment.parent.is_none()
            && (place.outdated || place.elsewhere || place.file.is_none())
        {
            for line in place.quote.lines().take(QUOTED_LINES) {
                add(theme.dim, &format!("> {}", first_graphemes(&visible(line), self.columns.saturating_sub(8))));
            }
        }
        add(text_colour, &comment.body.prose());
        match comment.body.suggestion.as_deref() {
            None => {}
            Some("") => add(theme.dim, "Suggests removing these lines."),
            Some(suggestion) => {
                add(theme.dim, "Suggested replacement:");
                for line in suggestion.lines() {
                    add(theme.green, &format!("+ {line}"));
                }
            }
        }
        rows
    }

    fn heading(&self, comment: &Comment, edge: Colour) -> StyledLine {
        let theme = self.theme;
        let icon = if comment.parent.is_some() { " ↳" } else { "💬" };
        let name = if comment.source == Source::User { "you" } else { comment.author_name() };
        let mut heading = vec![plain(edge, "┃ "), bold(edge, format!("{icon} {name}"))];

        let needs_attention = !comment.resolved && (comment.is_outdated() || self.threads.is_unsent(&comment.id));
        let fact_colour = if needs_attention { theme.yellow } else { theme.dim };
        for fact in self.facts(comment) {
            let is_open_severity = !comment.resolved && comment.body.severity.as_ref() == Some(&fact);
            let colour = match fact.as_str() {
                "error" if is_open_severity => theme.red,
                "warning" if is_open_severity => theme.yellow,
                _ => fact_colour,
            };
            heading.push(plain(fact_colour, " · "));
            heading.push(plain(colour, fact));
        }
        heading.extend(self.receipt(comment));
        heading
    }

    fn facts(&self, comment: &Comment) -> Vec<String> {
        let mut facts = Vec::new();
        if comment.parent.is_none() {
            facts.push(if self.names_file { comment.location().to_string() } else { place_in_file(comment) });
            facts.extend(comment.labels().map(String::from));
        }
        if comment.verdict == Some(Judgement::Pending) {
            facts.push("keep or dismiss".into());
        }
        if self.threads.is_unsent(&comment.id) {
            facts.push("not sent yet".into());
        }
        facts
    }

    fn receipt(&self, comment: &Comment) -> Option<TextSpan> {
        let theme = self.theme;
        Some(match self.checks.receipt_state(comment)? {
            ReceiptState::Untouched if comment.place.is_none() => bold(theme.red, " · but no edit was named"),
            ReceiptState::Untouched => bold(theme.red, " · but this code is the same"),
            ReceiptState::Nearby => bold(theme.yellow, " · but no edit is its own; one is close by"),
            ReceiptState::Answered => plain(theme.dim, " · answered"),
            ReceiptState::Changed => plain(theme.green, " · edited"),
            ReceiptState::Open | ReceiptState::Removed => return None,
        })
    }
}

fn place_in_file(comment: &Comment) -> String {
    match comment.span() {
        Some(span) => {
            let side = if span.side == Side::Old { "old " } else { "" };
            let noun = if span.lines.first == span.lines.last { "line" } else { "lines" };
            format!("{side}{noun} {}", span.lines)
        }
        None if comment.place.is_none() => "whole review".into(),
        None => "whole file".into(),
    }
}
