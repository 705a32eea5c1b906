//! The text field, as real HTML over the terminal, so that input methods and pasting work. The viewer says what it
//! offers and what each input does. Anyone's text goes in only as text nodes and values.

use crate::log::OrLog;
use crate::terminal::Term;
use docent_protocol::Kind;
use docent_protocol::keys::NAMED_KEYS;
use docent_viewer::{CellPosition, Field, FieldButton, FieldInput, FieldKind, Theme};
use wasm_bindgen::prelude::*;
use web_sys::{Document, Element, Event, HtmlElement, HtmlSelectElement, HtmlTextAreaElement, KeyboardEvent, Node};

/// The key code of any key that an input method has taken. Safari sends the Enter that confirms a candidate after the
/// composition has ended, and only this code tells it from an ordinary Enter.
const TAKEN_BY_INPUT_METHOD: u32 = 229;

/// It leaves the page when it is dropped.
pub struct FieldView {
    kind: FieldKind,
    root: HtmlElement,
    text: HtmlTextAreaElement,
    /// It is in the page only while there is a suggestion.
    suggestion: HtmlTextAreaElement,
    kind_menu: HtmlSelectElement,
    /// The kind of comment that each entry of the menu stands for.
    comment_kinds: Vec<Option<Kind>>,
    buttons: Vec<(Element, FieldButton)>,
    hint: Element,
}

impl FieldView {
    pub fn open(term: &Term, field: &Field, theme: &Theme) -> Result<Self, JsValue> {
        let document = term.element.owner_document().ok_or("the terminal is in no document")?;
        let view = FieldView::create(&document, field)?;
        view.root.append_with_node_2(&*create(&document, "div", "docent-label", &field.label)?, &view.text)?;
        if !view.buttons.is_empty() {
            view.root.append_with_node_1(&*view.create_footer(&document)?)?;
        }
        view.place(term, field.beside)?;
        view.set_theme(theme)?;
        term.element.append_with_node_1(&view.root)?;
        view.focus();
        view.update(field)?;
        Ok(view)
    }

    /// Shows or hides the suggestion's box, and shows why the text was refused.
    pub fn update(&self, field: &Field) -> Result<(), JsValue> {
        if let Some(refusal) = &field.refusal {
            self.hint.set_text_content(Some(refusal));
            self.hint.set_class_name("docent-hint docent-refused");
        }
        match (&field.suggestion, self.suggestion.is_connected()) {
            (Some(suggestion), false) => {
                self.suggestion.set_value(suggestion);
                self.text.after_with_node_1(&self.suggestion)?;
                self.suggestion.focus()
            }
            (None, true) => {
                self.suggestion.remove();
                self.text.focus()
            }
            (Some(_), true) | (None, false) => Ok(()),
        }
    }

    pub fn set_theme(&self, theme: &Theme) -> Result<(), JsValue> {
        let colours = [
            ("page", theme.page),
            ("panel", theme.panel),
            ("text", theme.text),
            ("dim", theme.dim),
            ("accent", theme.accent),
            ("red", theme.red),
            ("green", theme.green),
        ];
        for (name, colour) in colours {
            self.root.style().set_property(&format!("--docent-{name}"), &colour.to_hex())?;
        }
        Ok(())
    }

    pub fn focus(&self) {
        self.text.focus().or_log("focus the text field");
    }

    pub fn contains_target_of(&self, event: &Event) -> bool {
        self.root.contains(event.target().as_ref().and_then(JsCast::dyn_ref::<Node>))
    }

    /// Translates an event inside the field. One that presses a button loses its default action.
    pub fn input_for(&self, event: &Event) -> Option<FieldInput> {
        let target: Element = event.target()?.unchecked_into();
        let button = match event.type_().as_str() {
            "input" | "change" => return self.content_of(&target),
            "click" => self.button_at(&target)?,
            "keydown" => self.button_for_key(event.unchecked_ref(), &target)?,
            _ => return None,
        };
        event.prevent_default();
        Some(FieldInput::Press(button))
    }

    fn content_of(&self, target: &Element) -> Option<FieldInput> {
        if self.suggestion.is_same_node(Some(target)) {
            Some(FieldInput::Suggestion(self.suggestion.value()))
        } else if self.kind_menu.is_same_node(Some(target)) {
            let kind = self.comment_kinds.get(self.kind_menu.selected_index() as usize)?;
            Some(FieldInput::CommentKind(*kind))
        } else {
            Some(FieldInput::Text(self.text.value()))
        }
    }

    fn button_at(&self, target: &Element) -> Option<FieldButton> {
        self.buttons.iter().find(|(element, _)| element == target).map(|(_, button)| *button)
    }

    fn button_for_key(&self, event: &KeyboardEvent, target: &Element) -> Option<FieldButton> {
        let key = event.key();
        let is_composing = event.is_composing() || event.key_code() == TAKEN_BY_INPUT_METHOD;
        // The browser turns Enter on a button into a click on it.
        let is_click = key == "Enter" && self.button_at(target).is_some();
        if is_composing || is_click {
            return None;
        }
        let (_, name) = NAMED_KEYS.iter().find(|(browser_name, _)| *browser_name == key)?;
        self.kind.button_for_key(name, event.shift_key())
    }

    /// Makes the elements, which are not yet joined to each other or to the page.
    fn create(document: &Document, field: &Field) -> Result<Self, JsValue> {
        let (class, rows) = match field.kind {
            FieldKind::Comment => ("docent-field", 3),
            FieldKind::Prompt => ("docent-field docent-prompt", 1),
            FieldKind::Message => ("docent-field docent-message", 3),
        };
        let root: HtmlElement = create(document, "div", class, "")?.unchecked_into();
        root.set_attribute("role", "dialog")?;

        let text = create_text_area(document, "docent-text", &field.label, rows)?;
        text.set_spellcheck(field.kind != FieldKind::Prompt);
        text.set_value(&field.text);
        let suggestion = create_text_area(document, "docent-suggestion", "Suggested replacement", rows)?;
        suggestion.set_spellcheck(false);

        let mut buttons = Vec::new();
        for (button, label) in &field.buttons {
            let class = match button {
                FieldButton::Suggest => "docent-suggest",
                FieldButton::Dismiss => "docent-dismiss",
                FieldButton::Submit => "docent-submit",
            };
            buttons.push((create(document, "button", class, label)?, *button));
        }
        Ok(FieldView {
            kind: field.kind,
            root,
            text,
            suggestion,
            kind_menu: create_kind_menu(document, field)?,
            comment_kinds: field.comment_kinds.iter().map(|(kind, _)| *kind).collect(),
            buttons,
            hint: create(document, "span", "docent-hint", field.hint)?,
        })
    }

    fn create_footer(&self, document: &Document) -> Result<Element, JsValue> {
        let footer = create(document, "div", "docent-foot", "")?;
        footer.append_with_node_1(&self.hint)?;
        if !self.comment_kinds.is_empty() {
            footer.append_with_node_1(&self.kind_menu)?;
        }
        for (button, _) in &self.buttons {
            footer.append_with_node_1(button)?;
        }
        Ok(footer)
    }

    /// The field goes below a cell in the upper half of the screen, and above one in the lower half.
    fn place(&self, term: &Term, beside: Option<CellPosition>) -> Result<(), JsValue> {
        let (_, rows) = term.size();
        let (column, edge, rows_from_edge) = match beside {
            Some(CellPosition { column, row }) if row < rows / 2 => (column, "top", row + 1),
            Some(CellPosition { column, row }) => (column, "bottom", rows.saturating_sub(row)),
            None => (0, "bottom", 1),
        };
        let grid = term.grid();
        self.root.style().set_property(edge, &format!("{}px", rows_from_edge as f64 * grid.cell_height))?;
        self.root.style().set_property("left", &format!("{}px", column as f64 * grid.cell_width))
    }
}

impl Drop for FieldView {
    fn drop(&mut self) {
        self.root.remove();
    }
}

fn create(document: &Document, tag: &str, class: &str, text: &str) -> Result<Element, JsValue> {
    let element = document.create_element(tag)?;
    element.set_class_name(class);
    element.set_text_content(Some(text));
    Ok(element)
}

fn create_text_area(document: &Document, class: &str, label: &str, rows: u32) -> Result<HtmlTextAreaElement, JsValue> {
    let area: HtmlTextAreaElement = create(document, "textarea", class, "")?.unchecked_into();
    area.set_attribute("aria-label", label)?;
    area.set_rows(rows);
    Ok(area)
}

fn create_kind_menu(document: &Document, field: &Field) -> Result<HtmlSelectElement, JsValue> {
    let menu: HtmlSelectElement = create(document, "select", "", "")?.unchecked_into();
    menu.set_attribute("aria-label", "Kind")?;
    for (kind, name) in &field.comment_kinds {
        menu.append_with_node_1(&*create(document, "option", "", name)?)?;
        if *kind == field.comment_kind {
            menu.set_value(name);
        }
    }
    Ok(menu)
}
