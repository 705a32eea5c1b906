//! The text field, as real HTML over the terminal, so that input methods and pasting work.
//! Users' text goes in only as text nodes and values.

use super::terminal::Term;
use docent_protocol::{Body, Kind};
use docent_viewer::{Field, FieldKind, Theme};
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, HtmlElement, HtmlSelectElement, HtmlTextAreaElement, KeyboardEvent, Node};

/// The key code of any key that an input method has taken. Safari sends the Enter that confirms a
/// candidate after the composition has ended, and only this tells.
const TAKEN_BY_INPUT_METHOD: u32 = 229;

pub enum Intent {
    Type,
    Submit,
    Dismiss,
}

/// It leaves the page when it is dropped.
pub struct FieldView {
    root: HtmlElement,
    text: HtmlTextAreaElement,
    /// In the page only while there is a suggestion.
    suggestion: HtmlTextAreaElement,
    kind: HtmlSelectElement,
    hint: Element,
    is_one_line: bool,
}

impl FieldView {
    pub fn open(term: &Term, field: Field, theme: &Theme) -> Result<Self, JsValue> {
        let document = term.element.owner_document().ok_or(JsValue::NULL)?;
        let (is_comment, is_one_line) = (field.kind == FieldKind::Comment, field.kind == FieldKind::Prompt);
        let make = |tag: &str, class: &str, text: &str| {
            let element = document.create_element(tag)?;
            element.set_class_name(class);
            element.set_text_content(Some(text));
            Ok::<_, JsValue>(element)
        };
        let area = |class: &str, label: &str, value: &str| {
            let area: HtmlTextAreaElement = make("textarea", class, "")?.unchecked_into();
            area.set_attribute("aria-label", label)?;
            area.set_rows(if is_one_line { 1 } else { 3 });
            area.set_spellcheck(!is_one_line && class == "docent-text");
            area.set_value(value);
            Ok::<_, JsValue>(area)
        };
        let class = match field.kind {
            FieldKind::Comment => "docent-field",
            FieldKind::Prompt => "docent-field docent-prompt",
            FieldKind::Message => "docent-field docent-message",
        };
        let root: HtmlElement = make("div", class, "")?.unchecked_into();
        let text = area("docent-text", &field.label, &field.body.text)?;
        let suggestion = area(
            "docent-suggestion",
            "Suggested replacement",
            field.body.suggestion.as_ref().or(field.original.as_ref()).map_or("", String::as_str),
        )?;
        let (kind, foot) =
            (make("select", "", "")?.unchecked_into::<HtmlSelectElement>(), make("div", "docent-foot", "")?);
        let hint = make(
            "span",
            "docent-hint",
            if is_comment {
                "Enter sends · Shift+Enter new line · Esc keeps the draft"
            } else {
                "Enter copies · Shift+Enter new line · Esc closes"
            },
        )?;
        root.set_attribute("role", "dialog")?;
        root.append_with_node_2(&*make("div", "docent-label", &field.label)?, &text)?;
        if !is_one_line {
            kind.set_attribute("aria-label", "Kind")?;
            ["comment"]
                .into_iter()
                .chain(Kind::ALL.map(Kind::name))
                .try_for_each(|name| kind.append_with_node_1(&*make("option", "", name)?))?;
            kind.set_value(field.body.kind.map_or("comment", Kind::name));
            foot.append_with_node_1(&hint)?;
            is_comment.then(|| foot.append_with_node_1(&kind)).transpose()?;
            let can_suggest = field.original.is_some() || field.body.suggestion.is_some();
            let buttons = can_suggest
                .then_some(("docent-suggest", "Suggest"))
                .into_iter()
                .chain([("docent-dismiss", "Close"), ("docent-submit", if is_comment { "Send" } else { "Copy" })]);
            buttons
                .into_iter()
                .try_for_each(|(class, label)| foot.append_with_node_1(&*make("button", class, label)?))?;
            root.append_with_node_1(&foot)?;
        }
        let ((_, [width, height]), (_, rows)) = (term.grid(), term.size());
        let (column, edge, cells) = match field.beside {
            Some((column, row)) if row < rows / 2 => (column, "top", row + 1),
            Some((column, row)) => (column, "bottom", rows.saturating_sub(row)),
            None => (0, "bottom", 1),
        };
        root.style().set_property(edge, &format!("{}px", cells as f64 * height))?;
        root.style().set_property("left", &format!("{}px", column as f64 * width))?;
        term.element.append_with_node_1(&root)?;
        let view = FieldView { root, text, suggestion, kind, hint, is_one_line };
        view.colour(theme)?;
        view.focus();
        if field.body.suggestion.is_some() {
            view.toggle_suggestion();
        }
        Ok(view)
    }

    pub fn colour(&self, theme: &Theme) -> Result<(), JsValue> {
        let colours = [
            ("page", theme.page),
            ("panel", theme.panel),
            ("text", theme.text),
            ("dim", theme.dim),
            ("accent", theme.accent),
            ("red", theme.red),
            ("green", theme.green),
        ];
        colours.into_iter().try_for_each(|(name, colour)| {
            self.root.style().set_property(&format!("--docent-{name}"), &format!("#{:06x}", colour.0))
        })
    }

    pub fn focus(&self) {
        let _ = self.text.focus();
    }

    pub fn holds(&self, event: &Event) -> bool {
        self.root.contains(event.target().as_ref().and_then(JsCast::dyn_ref::<Node>))
    }

    pub fn body(&self) -> Body {
        let kind = Kind::ALL.into_iter().find(|kind| kind.name() == self.kind.value());
        Body {
            text: self.text.value(),
            kind,
            suggestion: self.suggestion.is_connected().then(|| self.suggestion.value()),
            ..Body::default()
        }
    }

    pub fn refuse(&self, reason: &str) {
        self.hint.set_text_content(Some(reason));
        self.hint.set_class_name("docent-hint docent-refused");
    }

    /// What an event inside the field asks for.
    pub fn intent(&self, event: &Event) -> Option<Intent> {
        let target: Element = event.target()?.unchecked_into();
        let intent = match (event.type_().as_str(), target.class_name().as_str()) {
            ("input" | "change", _) => return Some(Intent::Type),
            ("click", "docent-submit") => Intent::Submit,
            ("click", "docent-dismiss") => Intent::Dismiss,
            ("click", "docent-suggest") => {
                self.toggle_suggestion();
                Intent::Type
            }
            ("keydown", _) => {
                let key: &KeyboardEvent = event.unchecked_ref();
                match key.key().as_str() {
                    _ if key.is_composing() || key.key_code() == TAKEN_BY_INPUT_METHOD => return None,
                    "Escape" => Intent::Dismiss,
                    "Enter" if target.tag_name() != "BUTTON" && (self.is_one_line || !key.shift_key()) => {
                        Intent::Submit
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        event.prevent_default();
        Some(intent)
    }

    fn toggle_suggestion(&self) {
        if self.suggestion.is_connected() {
            self.suggestion.remove();
            self.focus();
        } else {
            let _ = self.text.after_with_node_1(&self.suggestion).and_then(|()| self.suggestion.focus());
        }
    }
}

impl Drop for FieldView {
    fn drop(&mut self) {
        self.root.remove();
    }
}
