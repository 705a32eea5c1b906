//! Comments that have been begun and not sent. Each is stored as it is typed.

use super::storage::{DRAFTS, to_json};
use crate::document::SessionInfo;
use crate::effect::Effect;
use docent_protocol::{Body, CommentId, Operation, OperationId, OperationKind, ReviewId, SessionId, StepRef, Target};
use serde::{Deserialize, Serialize};
use std::hash::{DefaultHasher, Hash, Hasher};

pub struct Drafts(Vec<Draft>);

/// The shell stores it, so its fields keep their names.
#[derive(Clone, Serialize, Deserialize)]
pub struct Draft {
    pub id: OperationId,
    pub session: SessionId,
    #[serde(default)]
    pub review: Option<ReviewId>,
    pub purpose: DraftPurpose,
    pub label: String,
    pub body: Body,
    /// The code that a suggestion would start from, if one can be made.
    pub original: Option<String>,
    /// Set while it is in the field, so that a page which is reloaded then opens it again.
    pub was_open: bool,
    /// Unset if it came from storage, where another tab may have it too.
    #[serde(skip)]
    pub is_own: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum DraftPurpose {
    Add { target: Target, step: Option<StepRef> },
    Edit { comment: CommentId },
}

impl Drafts {
    pub(super) fn restore(stored: &[(String, String)], effects: &mut Vec<Effect>) -> Self {
        Drafts(DRAFTS.load::<OperationId, _>(stored, effects).into_iter().map(|(_, draft)| draft).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Draft> {
        self.0.iter()
    }

    pub fn keep(&mut self, draft: Draft, effects: &mut Vec<Effect>) {
        effects.push(DRAFTS.put(&draft.id, &draft));
        self.0.retain(|kept| kept.id != draft.id);
        self.0.push(draft);
    }

    pub fn discard(&mut self, id: &OperationId, effects: &mut Vec<Effect>) {
        effects.push(DRAFTS.remove(id));
        self.0.retain(|kept| kept.id != *id);
    }
}

impl Draft {
    pub fn belongs_to(&self, info: &SessionInfo) -> bool {
        let is_on_its_step =
            matches!(&self.purpose, DraftPurpose::Add { step: Some(step), .. } if info.owns(&step.walk));
        info.owns(&self.session) || is_on_its_step
    }

    /// What would be sent: trimmed, and without a suggestion that changes nothing.
    pub fn content(&self) -> Body {
        let suggestion = self.body.suggestion.clone().filter(|suggestion| Some(suggestion) != self.original.as_ref());
        Body { text: self.body.text.trim().into(), suggestion, ..self.body.clone() }
    }

    /// The operation that sends it. It names the session and the review in which the draft was begun.
    pub fn to_operation(&self) -> Operation {
        let body = self.content();
        // The id is made from the text, so the same text from two tabs is one comment, and two texts are two.
        // Another tab may run an earlier build, so what is hashed must keep its shape.
        let mut hasher = DefaultHasher::new();
        (&self.id, Some(to_json(&body))).hash(&mut hasher);
        let kind = match self.purpose.clone() {
            DraftPurpose::Add { target, step } => OperationKind::Add { target, step, body },
            DraftPurpose::Edit { comment } => OperationKind::Edit { comment, body },
        };
        let id = format!("{:012x}", hasher.finish() >> 16).into();
        Operation { id, session: self.session.clone(), review: self.review.clone(), kind }
    }
}

impl DraftPurpose {
    /// The same code is the same place, even if an edit has moved it or another walk shows it.
    pub fn is_same_place(&self, other: &DraftPurpose) -> bool {
        let (DraftPurpose::Add { target, step }, DraftPurpose::Add { target: other_target, step: other_step }) =
            (self, other)
        else {
            return self == other;
        };
        let (
            Target::Lines { file, text, span, quote, .. },
            Target::Lines { file: other_file, text: other_text, span: other_span, quote: other_quote, .. },
        ) = (target, other_target)
        else {
            return self == other;
        };
        let is_other_walk = matches!((step, other_step), (Some(own), Some(other)) if own.walk != other.walk);
        let is_same_code = if text == other_text { span == other_span } else { quote == other_quote };
        file == other_file && (step == other_step || is_other_walk) && is_same_code
    }
}
