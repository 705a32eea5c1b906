//! What a browser has stored must load in every later build, so these tests spell the stored JSON out.

use crate::host;
use crate::screen::Screen;
use docent_protocol::{Kind, OperationKind};
use docent_viewer::FieldButton;

const DRAFT: &str = r#"{"id":"d1","session":"session","review":null,"purpose":{"Add":{"target":"Review","step":null}},"label":"Comment on the whole review","body":{"text":"Half a thought","kind":"nit","suggestion":null,"rationale":null,"severity":null,"tags":[]},"original":null,"was_open":true}"#;
const UNSENT: &str = r#"{"order":5,"operation":{"id":"o1","session":"session","review":null,"deed":{"Add":{"target":"Review","step":null,"body":{"text":"Not delivered","kind":null,"suggestion":null,"rationale":null,"severity":null,"tags":[]}}}}}"#;
const SHOWN: &str = r#"{"files":{"1":[1,false]},"complete":[1],"steps":[]}"#;

/// Only the first of its two files fits on the screen.
fn with_stored(key: &str, value: &str) -> Screen {
    let mut screen = Screen::new(90, 9, &[(key.into(), value.into())]);
    screen.receive_json(&host::frame(&[("a.txt", "", &"a\n".repeat(5)), ("b.txt", "", "b\n")], Vec::new()));
    screen
}

#[test]
fn a_stored_draft_opens_again_and_is_written_back_the_same() {
    let mut screen = with_stored("draft/d1", DRAFT);
    let field = screen.field.as_ref().unwrap();
    assert_eq!(field.text, "Half a thought");
    assert_eq!(field.comment_kind, Some(Kind::Nit));
    screen.button(FieldButton::Dismiss);
    assert_eq!(screen.storage["draft/d1"], DRAFT.replace(r#""was_open":true"#, r#""was_open":false"#));
}

#[test]
fn a_stored_operation_is_shown_and_sent() {
    let mut screen = with_stored("unsent/o1", UNSENT);
    screen.assert_has("Not delivered").assert_has("not sent yet");
    assert!(matches!(screen.last_sent(), OperationKind::Add { body, .. } if body.text == "Not delivered"));
    screen.receive_json(r#"[{"Done":{"operation":"o1"}}]"#);
    assert!(!screen.storage.contains_key("unsent/o1"));
}

#[test]
fn what_was_on_screen_before_a_reload_still_counts() {
    with_stored("shown/another", SHOWN).press("q").assert_has("1 file never on screen");
    with_stored("shown/session", SHOWN).press("q").assert_has("Summary").assert_lacks("never on screen");
}

#[test]
fn a_value_that_cannot_be_read_is_logged_and_left_alone() {
    let screen = with_stored("draft/d1", "{}");
    assert_eq!(screen.log.len(), 1);
    assert_eq!(screen.storage["draft/d1"], "{}");
}
