//! What the bar keeps in a narrow window, and what a click on the summary leads to.

use crate::host::step;
use crate::screen::{Screen, numbered};
use docent_viewer::FieldButton;

const ROWS: usize = 20;

fn walk(columns: usize) -> Screen {
    let old = numbered("row", 30);
    Screen::walk(columns, ROWS, &[("a.txt", &old, &old.replace("row 2;", "row two;"))], vec![step(1, 3), step(9, 12)])
}

#[track_caller]
fn assert_bar_has(screen: &Screen, wanted: &[&str]) {
    for text in wanted {
        assert!(screen.row(ROWS - 1).contains(text), "{text:?} is not in the bar of\n{screen}");
    }
}

#[test]
fn the_ways_to_move_comment_go_back_and_finish_always_stay() {
    let ways = ["n next", "p prev", "c comment", "d code", "q finish"];
    for columns in 62..110 {
        let mut screen = walk(columns);
        assert_bar_has(screen.press("d"), &ways);
        assert_bar_has(screen.press("n n").assert_has("This is the last step"), &ways);
        assert_bar_has(screen.enter("c", "Why?").press("p }").assert_cursor_on("you"), &ways);
        assert_bar_has(screen.press("D").assert_has("again to delete"), &ways);
    }
}

#[test]
fn a_key_that_has_lost_its_label_can_still_be_clicked() {
    walk(24).click("n  p").assert_has("2/2");
}

#[test]
fn a_comment_and_a_draft_on_the_summary_can_be_clicked() {
    let mut screen = walk(80);
    screen.press("c").type_text("First draft").button(FieldButton::Dismiss);
    screen.press("n").enter("c", "Why?");
    screen.press("c").type_text("Second draft").button(FieldButton::Dismiss);
    screen.viewer.resize(80, 50);
    screen.press("p q").click("Why?").assert_cursor_on("you").assert_has("2/2");
    screen.press("q").click("Second draft");
    assert_eq!(screen.field.as_ref().unwrap().text, "Second draft");
}
