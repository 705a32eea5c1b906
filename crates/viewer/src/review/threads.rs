//! A session's comments: the host's, with what this window has not yet delivered laid over them.

use crate::layout::Prose;
use crate::paint::wrap;
use docent_protocol::{
    Comment, Deed, FileId, Judgement, Operation, Place, ReceiptState, SessionView, Side, Source, Target, visible,
};
use std::collections::{HashMap, HashSet};

/// How much of an outdated comment's code is shown.
const QUOTED_LINES: usize = 4;

#[derive(Default)]
pub struct Threads {
    /// The host has sent them.
    pub are_known: bool,
    stored: Vec<Comment>,
    /// Oldest thread first, each followed by its replies.
    all: Vec<Comment>,
    by_file: HashMap<Option<FileId>, Vec<usize>>,
    unsent: HashSet<String>,
}

impl Threads {
    pub fn all(&self) -> &[Comment] {
        &self.all
    }

    /// Replies do not count.
    pub fn count(&self) -> usize {
        self.all.iter().filter(|comment| comment.parent.is_none()).count()
    }

    /// A model's findings that have been neither kept nor dismissed.
    pub fn undecided(&self) -> impl Iterator<Item = &Comment> {
        self.all.iter().filter(|comment| comment.verdict == Some(Judgement::Pending))
    }

    pub fn get(&self, id: &str) -> Option<&Comment> {
        self.all.iter().find(|comment| comment.id == id)
    }

    /// `None` gives those on the whole review, and on files that are not in view.
    pub fn on_file(&self, file: Option<FileId>) -> impl Iterator<Item = &Comment> {
        self.by_file.get(&file).into_iter().flatten().map(|index| &self.all[*index])
    }

    pub fn on_step(&self, step: u32) -> impl Iterator<Item = &Comment> {
        self.all.iter().filter(move |comment| comment.step.unwrap_or(0) == step)
    }

    /// Returns whether an agent has added one.
    pub(super) fn store(&mut self, complete: bool, changed: Vec<Comment>, removed: &[String]) -> bool {
        let known: HashMap<_, _> =
            self.stored.iter().enumerate().map(|(index, comment)| (comment.id.clone(), index)).collect();
        let is_news = !complete
            && changed.iter().any(|comment| comment.source != Source::User && !known.contains_key(&comment.id));
        if complete {
            (self.stored, self.are_known) = (changed, true);
        } else {
            for comment in changed {
                match known.get(&comment.id) {
                    Some(index) => self.stored[*index] = comment,
                    None => self.stored.push(comment),
                }
            }
            let removed: HashSet<_> = removed.iter().collect();
            self.stored.retain(|comment| !removed.contains(&comment.id));
        }
        is_news
    }

    pub(super) fn merge<'a>(&mut self, view: &SessionView, outbox: impl Iterator<Item = &'a Operation>) {
        let mut comments = self.stored.clone();
        self.unsent.clear();
        for operation in
            outbox.filter(|operation| operation.session == view.id || view.inherits.contains(&operation.session))
        {
            let position = |id: &str| comments.iter().position(|comment| comment.id == id);
            match &operation.deed {
                Deed::Add { .. } if position(&operation.id).is_some() => {}
                Deed::Add { target, step, body } => {
                    let in_file = || match target {
                        Target::File { file, .. } | Target::Lines { file, .. } => {
                            view.steps.iter().position(|step| step.file == *file).map(|index| index as u32)
                        }
                        Target::Review | Target::Reply { .. } => None,
                    };
                    let step = step.as_ref().filter(|step| step.walk == view.id).map(|step| step.step).or_else(in_file);
                    // A reply by the person reopens its thread.
                    if let Target::Reply { to } = target
                        && let Some(first) =
                            position(to).and_then(|index| position(comments[index].parent.as_ref().unwrap_or(to)))
                    {
                        comments[first].resolved = false;
                    }
                    let position = |id: &str| comments.iter().position(|comment| comment.id == id);
                    let draft = Comment {
                        id: operation.id.clone(),
                        body: body.clone(),
                        is_new: true,
                        step,
                        ..Comment::default()
                    };
                    let place = |file: &FileId, path: &String, span, quote: &str| {
                        Some(Place {
                            file: Some(*file),
                            path: path.clone(),
                            span,
                            quote: quote.into(),
                            outdated: false,
                            elsewhere: false,
                            commit: None,
                            written_on: None,
                        })
                    };
                    comments.push(match target {
                        Target::Review => draft,
                        Target::File { file, path } => Comment { place: place(file, path, None, ""), ..draft },
                        Target::Lines { file, path, span, quote, .. } => {
                            Comment { place: place(file, path, Some(*span), quote), ..draft }
                        }
                        Target::Reply { to } => match position(to).map(|index| &comments[index]) {
                            Some(parent) => Comment {
                                parent: Some(parent.parent.clone().unwrap_or(to.clone())),
                                place: parent.place.clone(),
                                step: parent.step,
                                ..draft
                            },
                            None => draft,
                        },
                    });
                    self.unsent.insert(operation.id.clone());
                }
                Deed::Edit { comment, body } => {
                    position(comment).into_iter().for_each(|index| comments[index].body = body.clone());
                    self.unsent.insert(comment.clone());
                }
                Deed::Resolve { comment, resolved } => {
                    position(comment).into_iter().for_each(|index| comments[index].resolved = *resolved)
                }
                Deed::Delete { comment } => {
                    comments.retain(|other| other.id != *comment && other.parent.as_ref() != Some(comment))
                }
                Deed::Judge { comment, verdict: Judgement::Dismissed } => comments.retain(|other| other.id != *comment),
                Deed::Judge { comment, verdict } => {
                    position(comment).into_iter().for_each(|index| comments[index].verdict = Some(*verdict))
                }
                Deed::Approve(_) | Deed::Finish(_) => {}
            }
        }
        let order: HashMap<_, _> = comments
            .iter()
            .enumerate()
            .map(|(index, comment)| (comment.id.clone(), (index, comment.resolved)))
            .collect();
        comments.sort_by_cached_key(|comment| {
            order.get(comment.parent.as_ref().unwrap_or(&comment.id)).map(|(index, _)| *index)
        });
        self.by_file.clear();
        for (index, comment) in comments.iter_mut().enumerate() {
            comment.resolved |=
                comment.parent.as_ref().and_then(|parent| order.get(parent)).is_some_and(|(_, resolved)| *resolved);
            self.by_file.entry(comment.file()).or_default().push(index);
        }
        self.all = comments;
    }
}

/// A comment as rows of at most `columns`.
pub fn comment_rows(comment: &Comment, review: &super::Review, names_file: bool, columns: usize) -> Vec<Prose> {
    let (threads, theme, receipt) = (&review.threads, review.look.theme, review.receipt(comment));
    let (edge, ink) = match (comment.resolved, comment.source) {
        (true, _) => (theme.faint, theme.dim),
        (false, Source::User) => (theme.accent, theme.text),
        (false, _) => (theme.violet, theme.text),
    };
    let name = if comment.source == Source::User { "you" } else { comment.author_name() };
    let mut facts: Vec<String> = Vec::new();
    if comment.parent.is_none() {
        facts.push(match comment.span() {
            _ if names_file => comment.location(),
            Some(span) => format!(
                "{}{} {}",
                if span.side == Side::Old { "old " } else { "" },
                if span.lines.first == span.lines.last { "line" } else { "lines" },
                span.lines
            ),
            None if comment.place.is_none() => "whole review".into(),
            None => "whole file".into(),
        });
        facts.extend(comment.labels().map(String::from));
    }
    facts.extend((comment.verdict == Some(Judgement::Pending)).then(|| "keep or dismiss".into()));
    facts.extend(threads.unsent.contains(&comment.id).then(|| "not sent yet".into()));
    let (is_reply, bar) = (comment.parent.is_some(), || (edge, false, "┃ ".to_owned()));
    let is_odd = !comment.resolved && (comment.is_outdated() || threads.unsent.contains(&comment.id));
    let mut rows = vec![vec![bar(), (edge, true, format!("{} {name}", if is_reply { " ↳" } else { "💬" }))]];
    let quiet = if is_odd { theme.yellow } else { theme.dim };
    for fact in facts {
        let colour = match comment.body.severity.as_deref().filter(|severity| *severity == fact && !comment.resolved) {
            Some("error") => theme.red,
            Some("warning") => theme.yellow,
            _ => quiet,
        };
        rows[0].extend([(quiet, false, " · ".into()), (colour, false, fact)]);
    }
    rows[0].extend(receipt.map(|state| match state {
        ReceiptState::Untouched if comment.place.is_none() => (theme.red, true, " · but no edit was named".into()),
        ReceiptState::Untouched => (theme.red, true, " · but this code is the same".into()),
        ReceiptState::Nearby => (theme.yellow, true, " · but these lines are the same; an edit is close by".into()),
        ReceiptState::Answered => (theme.dim, false, " · answered".into()),
        ReceiptState::Changed => (theme.green, false, " · edited".into()),
        ReceiptState::Open | ReceiptState::Removed => (theme.dim, false, String::new()),
    }));
    let mut add = |colour, text: &str| {
        rows.extend(
            wrap(text, columns.saturating_sub(5))
                .into_iter()
                .map(|line| vec![bar(), (colour, false, format!("   {line}"))]),
        )
    };
    if let Some(place) =
        comment.place.as_ref().filter(|place| !is_reply && (place.outdated || place.elsewhere || place.file.is_none()))
    {
        place.quote.lines().take(QUOTED_LINES).for_each(|line| {
            add(theme.dim, &format!("> {}", visible(line).chars().take(columns.saturating_sub(8)).collect::<String>()))
        });
    }
    add(ink, &comment.body.prose());
    if let Some(suggestion) = &comment.body.suggestion {
        add(theme.dim, if suggestion.is_empty() { "Suggests removing these lines." } else { "Suggested replacement:" });
        suggestion.lines().for_each(|line| add(theme.green, &format!("+ {line}")));
    }
    rows
}
