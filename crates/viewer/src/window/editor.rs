//! The one text field, for a comment, a search, a filter or a commit message: what it offers, and what it holds.

use super::Draft;
use crate::effect::Effect;
use crate::field::{Field, FieldButton, FieldKind};
use crate::frame::CellPosition;
use docent_protocol::{Body, Kind, visible};

#[derive(Default)]
pub struct Editor {
    pub open: Option<OpenField>,
}

pub struct OpenField {
    pub field: Field,
    pub purpose: FieldPurpose,
    /// What the suggestion's box holds when it next appears: the code, or what the person last made of it.
    hidden_suggestion: String,
}

pub enum FieldPurpose {
    /// `unchanged` is what the comment says already, which is not worth keeping as a draft.
    Comment {
        draft: Box<Draft>,
        unchanged: Body,
    },
    Message,
    Search,
    Filter,
}

impl Editor {
    pub fn open_search(&mut self, effects: &mut Vec<Effect>) {
        self.open_field(Field::prompt("Search", String::new()), FieldPurpose::Search, effects);
    }

    pub fn open_filter(&mut self, filter: String, effects: &mut Vec<Effect>) {
        self.open_field(Field::prompt("Filter files", filter), FieldPurpose::Filter, effects);
    }

    pub fn open_message(&mut self, text: String, effects: &mut Vec<Effect>) {
        let field = Field {
            kind: FieldKind::Message,
            buttons: vec![(FieldButton::Dismiss, "Close"), (FieldButton::Submit, "Copy")],
            hint: "Enter copies · Shift+Enter new line · Esc closes",
            ..Field::prompt("Commit message for what is staged", text)
        };
        self.open_field(field, FieldPurpose::Message, effects);
    }

    pub fn open_comment(
        &mut self,
        draft: Draft,
        unchanged: Body,
        beside: Option<CellPosition>,
        effects: &mut Vec<Effect>,
    ) {
        let mut buttons = vec![(FieldButton::Dismiss, "Close"), (FieldButton::Submit, "Send")];
        if draft.original.is_some() || draft.body.suggestion.is_some() {
            buttons.insert(0, (FieldButton::Suggest, "Suggest"));
        }
        let mut comment_kinds = vec![(None, "comment")];
        comment_kinds.extend(Kind::ALL.map(|kind| (Some(kind), kind.name())));
        let field = Field {
            kind: FieldKind::Comment,
            label: visible(&draft.label).into(),
            text: draft.body.text.clone(),
            suggestion: draft.body.suggestion.clone(),
            comment_kinds,
            comment_kind: draft.body.kind,
            buttons,
            hint: "Enter sends · Shift+Enter new line · Esc keeps the draft",
            refusal: None,
            beside,
        };
        let draft = Box::new(Draft { was_open: true, ..draft });
        self.open_field(field, FieldPurpose::Comment { draft, unchanged }, effects);
    }

    pub fn close(&mut self, effects: &mut Vec<Effect>) {
        if self.open.take().is_some() {
            effects.push(Effect::CloseField);
        }
    }

    pub fn has_comment(&self) -> bool {
        self.open.as_ref().is_some_and(|open| matches!(open.purpose, FieldPurpose::Comment { .. }))
    }

    /// The text of the commit message, if that is what the field has.
    pub fn message(&self) -> Option<&str> {
        let open = self.open.as_ref()?;
        matches!(open.purpose, FieldPurpose::Message).then_some(&open.field.text)
    }

    fn open_field(&mut self, field: Field, purpose: FieldPurpose, effects: &mut Vec<Effect>) {
        effects.push(Effect::OpenField(field.clone()));
        let hidden_suggestion = match &purpose {
            FieldPurpose::Comment { draft, .. } => draft.original.clone().unwrap_or_default(),
            FieldPurpose::Message | FieldPurpose::Search | FieldPurpose::Filter => String::new(),
        };
        self.open = Some(OpenField { field, purpose, hidden_suggestion });
    }
}

impl OpenField {
    /// What the field holds, as a comment.
    pub fn body(&self) -> Body {
        let Field { text, comment_kind, suggestion, .. } = &self.field;
        Body { text: text.clone(), kind: *comment_kind, suggestion: suggestion.clone(), ..Body::default() }
    }

    /// Shows or hides the box for a suggestion, if the field offers one.
    pub fn toggle_suggestion(&mut self, effects: &mut Vec<Effect>) {
        if !self.field.buttons.iter().any(|(button, _)| *button == FieldButton::Suggest) {
            return;
        }
        match self.field.suggestion.take() {
            Some(suggestion) => self.hidden_suggestion = suggestion,
            None => self.field.suggestion = Some(self.hidden_suggestion.clone()),
        }
        effects.push(Effect::UpdateField(self.field.clone()));
    }

    pub fn refuse(&mut self, reason: String, effects: &mut Vec<Effect>) {
        self.field.refusal = Some(reason);
        effects.push(Effect::UpdateField(self.field.clone()));
    }
}
