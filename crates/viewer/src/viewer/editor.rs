//! The one text field: for a comment, a search, a filter or a commit message. A comment's draft is stored as it is typed.

use super::{Effect, Viewer};
use docent_protocol::keys::Action;
use docent_protocol::{Ask, Body, Deed, SessionView, Side, Source, StepRef, Target, ToHost};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

const KEY: &str = "draft/";

/// What the shell shows.
#[derive(Debug)]
pub struct Field {
    pub label: String,
    pub body: Body,
    pub kind: FieldKind,
    /// The code that a suggestion would start from, if one can be made.
    pub original: Option<String>,
    /// The cell to open beside. With none, it opens above the bar.
    pub beside: Option<(usize, usize)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldKind {
    Comment,
    /// One line.
    Prompt,
    /// Text to edit and copy.
    Message,
}

pub enum Editing {
    Message(String),
    Comment { draft: Box<Draft>, unchanged: Body },
    Search,
    Filter,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    id: String,
    session: String,
    #[serde(default)]
    review: Option<String>,
    purpose: Purpose,
    pub label: String,
    pub body: Body,
    original: Option<String>,
    /// The page went away while it was being typed.
    was_open: bool,
    /// Unset if it came from storage, where another tab may have it too.
    #[serde(skip)]
    is_own: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
enum Purpose {
    Add { target: Target, step: Option<StepRef> },
    Edit { comment: String },
}

pub fn restore(stored: &[(String, String)]) -> Vec<Draft> {
    stored
        .iter()
        .filter(|(key, _)| key.starts_with(KEY))
        .filter_map(|(_, json)| serde_json::from_str(json).ok())
        .collect()
}

impl Purpose {
    /// The same code is the same place, even if an edit has moved it or another walk shows it.
    fn is_same(&self, other: &Purpose) -> bool {
        match (self, other) {
            (
                Purpose::Add { target: Target::Lines { file, text, span, quote, .. }, step },
                Purpose::Add {
                    target:
                        Target::Lines { file: other_file, text: other_text, span: other_span, quote: other_quote, .. },
                    step: other_step,
                },
            ) => {
                let is_other_walk =
                    step.as_ref().zip(other_step.as_ref()).is_some_and(|(own, other)| own.walk != other.walk);
                file == other_file
                    && (step == other_step || is_other_walk)
                    && if text == other_text { span == other_span } else { quote == other_quote }
            }
            _ => self == other,
        }
    }
}

impl Viewer {
    /// Call it whenever the field's content changes.
    pub fn typed(&mut self, body: Body) {
        // Two tabs that edit one stored draft each go on with a draft of their own.
        if let Some(Editing::Comment { draft, .. }) = self.editing.as_mut()
            && !draft.is_own
            && draft.body != body
        {
            let shared = Draft::clone(draft);
            draft.id = self.outbox.new_id();
            draft.is_own = true;
            self.keep(shared, false);
        }
        match (&mut self.editing, &mut self.review) {
            (Some(Editing::Comment { draft, unchanged }), _) => {
                draft.body = body;
                let (draft, is_worth_keeping) =
                    (draft.clone(), !draft.content().is_empty() && draft.content() != *unchanged);
                self.keep(*draft, is_worth_keeping);
            }
            (Some(Editing::Filter), Some(review)) => review.set_filter(body.text),
            (Some(Editing::Message(text)), _) => *text = body.text,
            _ => {}
        }
    }

    pub fn submit(&mut self, body: Body) {
        self.typed(body.clone());
        match (&self.editing, &mut self.review) {
            (Some(Editing::Comment { draft, .. }), review) => {
                let (draft, body) = (Draft::clone(draft), draft.content());
                if let Err(limit) = body.check_size() {
                    return self.effects.push(Effect::Refuse(format!("Too long: {limit}.")));
                }
                review.iter_mut().for_each(|review| review.end_selection());
                if !body.is_empty() {
                    let id = draft.operation_id();
                    let deed = match draft.purpose.clone() {
                        Purpose::Add { target, step } => Deed::Add { target, step, body },
                        Purpose::Edit { comment } => Deed::Edit { comment, body },
                    };
                    if self.review.as_ref().is_none_or(|review| !draft.belongs_to(&review.view)) {
                        self.notice = Some("Kept with the review that you wrote it in: see `docent comments`".into());
                    }
                    self.perform(Some((id.clone(), draft.review.clone())), draft.session.clone(), deed);
                    self.review.iter_mut().for_each(|review| review.bring_into_view(&id));
                }
                self.keep(draft, false);
            }
            (Some(Editing::Message(text)), _) => {
                self.effects.push(Effect::Copy(text.trim().into()));
                self.notice = Some("Copied the message".into());
            }
            (Some(Editing::Search), Some(review)) => {
                review.start_search(body.text);
                self.notice = (self.link == super::Link::Down).then(|| "Search needs the daemon".into());
            }
            _ => {}
        }
        self.close_field();
    }

    pub fn dismiss(&mut self) {
        match (&self.editing, &mut self.review) {
            (Some(Editing::Comment { draft, .. }), _) => {
                if let Some(kept) = self.drafts.iter().find(|kept| kept.id == draft.id).cloned() {
                    self.keep(Draft { was_open: false, ..kept }, true);
                    self.notice = Some("Draft kept".into());
                }
            }
            (Some(Editing::Filter), Some(review)) => review.set_filter(String::new()),
            _ => {}
        }
        self.close_field();
    }

    /// The drafts of the session in view.
    pub(crate) fn drafts(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().filter(|draft| self.review.as_ref().is_some_and(|review| draft.belongs_to(&review.view)))
    }

    pub(super) fn prompt(&mut self, editing: Editing) {
        let (label, text) = match (&editing, &self.review) {
            (Editing::Filter, Some(review)) => ("Filter files", review.filter.clone()),
            _ => ("Search", String::new()),
        };
        let field = Field {
            label: label.into(),
            body: Body { text, ..Body::default() },
            kind: FieldKind::Prompt,
            original: None,
            beside: None,
        };
        self.editing = Some(editing);
        self.effects.push(Effect::Field(Some(field)));
    }

    /// Opens the comment box for one of the actions that need it.
    pub(super) fn compose(&mut self, action: Action) {
        let Some(review) = &self.review else { return };
        let own_step = review.is_walk().then(|| StepRef { walk: review.view.id.clone(), step: review.step });
        let add = |target| Purpose::Add { target, step: own_step.clone().or(review.view.came_from.clone()) };
        let on_step = review.current_step().filter(|_| action == Action::Comment && !review.is_selecting());
        let span = on_step
            .map(|step| step.span)
            .or_else(|| review.span())
            .filter(|_| matches!(action, Action::Comment | Action::Suggest));
        let original = span
            .filter(|span| span.side == Side::New && on_step.is_none())
            .map(|span| review.quote(span))
            .filter(|(_, is_whole)| *is_whole)
            .map(|(code, _)| code);
        let place = review.current_file().map(|file| {
            span.map_or(file.path.clone(), |span| {
                format!("{}:{}{}", file.path, span.lines, if span.side == Side::Old { " (old side)" } else { "" })
            })
        });
        let found = review.comment_in_reach(|comment| action != Action::Edit || comment.source == Source::User);
        let (purpose, label, body) = match (action, found) {
            (Action::Reply, Some(comment)) => (
                add(Target::Reply { to: comment.id.clone() }),
                format!("Reply on {}", comment.location()),
                Body::default(),
            ),
            (Action::Edit, Some(comment)) if comment.source == Source::User => (
                Purpose::Edit { comment: comment.id.clone() },
                format!("Edit your comment on {}", comment.location()),
                comment.body.clone(),
            ),
            (Action::Reply, None) => return self.notice = Some("Move to a comment to reply to it".into()),
            (Action::Edit, _) => return self.notice = Some("Move to a comment of yours to edit it".into()),
            (Action::Suggest, _) if original.is_none() => {
                return self.notice = Some("A replacement needs lines of the new side".into());
            }
            _ => match place.filter(|_| action != Action::CommentOnReview) {
                Some(place) => (
                    add(review.target(span)),
                    format!(
                        "Comment on {}",
                        on_step.map_or(place, |step| format!("step {}: {}", review.step + 1, step.title))
                    ),
                    Body::default(),
                ),
                None => (add(Target::Review), "Comment on the whole review".into(), Body::default()),
            },
        };
        let beside = on_step
            .is_none()
            .then(|| (review.tree_width(), review.head_height().saturating_add_signed(review.cursor_y())));
        let (session, in_review) = (review.view.id.clone(), review.view.review.clone());
        let kept = self.drafts().find(|draft| draft.purpose.is_same(&purpose));
        let kept = kept.map(|kept| (kept.id.clone(), kept.body.clone(), kept.is_own));
        let (id, mut start, is_own) = kept.unwrap_or_else(|| (self.outbox.new_id(), body.clone(), true));
        if action == Action::Suggest {
            start.suggestion = start.suggestion.or(original.clone());
        }
        self.open(
            Draft { id, session, review: in_review, purpose, label, body: start, original, was_open: true, is_own },
            body,
            beside,
        );
    }

    /// Opens the first draft, from the summary.
    pub(super) fn resume_draft(&mut self) {
        let first = self.drafts().next().cloned();
        first.into_iter().for_each(|draft| self.open(draft, Body::default(), None));
    }

    /// Brings back the box that was open when the page was reloaded.
    pub(super) fn reopen_draft(&mut self) {
        let interrupted = self.drafts().find(|draft| draft.was_open && self.editing.is_none()).cloned();
        interrupted.into_iter().for_each(|draft| self.open(draft, Body::default(), None));
    }

    pub(super) fn close_field(&mut self) {
        if matches!(self.editing, Some(Editing::Message(_))) && self.assist.progress.is_some() {
            self.effects.push(Effect::Send(ToHost::Ask(Ask::Cancel)));
        }
        if self.editing.take().is_some() {
            self.effects.push(Effect::Field(None));
        }
    }

    fn open(&mut self, draft: Draft, unchanged: Body, beside: Option<(usize, usize)>) {
        let field = Field {
            label: docent_protocol::visible(&draft.label).into(),
            body: draft.body.clone(),
            kind: FieldKind::Comment,
            original: draft.original.clone(),
            beside,
        };
        self.editing = Some(Editing::Comment { draft: Draft { was_open: true, ..draft }.into(), unchanged });
        self.effects.push(Effect::Field(Some(field)));
    }

    fn keep(&mut self, draft: Draft, is_worth_keeping: bool) {
        self.effects.push(Effect::Store(
            format!("{KEY}{}", draft.id),
            serde_json::to_string(&draft).ok().filter(|_| is_worth_keeping),
        ));
        self.drafts.retain(|kept| kept.id != draft.id);
        self.drafts.extend(is_worth_keeping.then_some(draft));
    }
}

impl Draft {
    fn belongs_to(&self, view: &SessionView) -> bool {
        let is_its = |id: &String| *id == view.id || view.inherits.contains(id);
        is_its(&self.session) || matches!(&self.purpose, Purpose::Add { step: Some(step), .. } if is_its(&step.walk))
    }

    /// The same text from two tabs is one comment, and two texts are two.
    fn operation_id(&self) -> String {
        let mut hasher = DefaultHasher::new();
        (&self.id, serde_json::to_string(&self.content()).ok()).hash(&mut hasher);
        format!("{:012x}", hasher.finish() >> 16)
    }

    /// What would be sent: trimmed, and without a suggestion that changes nothing.
    fn content(&self) -> Body {
        let suggestion = self.body.suggestion.clone().filter(|suggestion| Some(suggestion) != self.original.as_ref());
        Body { text: self.body.text.trim().into(), suggestion, ..self.body.clone() }
    }
}
