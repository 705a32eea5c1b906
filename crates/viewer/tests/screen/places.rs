//! Keeping the person's place, and acting on the place that they mean.

use crate::screen::{Screen, numbered};
use docent_protocol::{FileId, Hits, LineNumber, RequestId, Sides, ToViewer};
use docent_viewer::FieldButton;

fn files(columns: usize, paths: &[&str]) -> Screen {
    let text = numbered("row", 60);
    let files: Vec<_> = paths.iter().map(|path| (*path, "", text.as_str())).collect();
    Screen::change(columns, 14, &files)
}

/// Answers the last search with one line of the first file.
fn answer(screen: &mut Screen, line: u32) -> &mut Screen {
    let hits = vec![Hits { file: FileId(0), lines: Sides { old: Vec::new(), new: vec![LineNumber(line)] } }];
    let request: RequestId = screen.searches.last().unwrap().0;
    screen.receive(ToViewer::Found { request, hits })
}

#[test]
fn cancelling_a_filter_goes_back_unless_the_person_has_moved() {
    let mut screen = files(80, &["a.txt", "b.txt"]);
    screen.press("pagedown pagedown j");
    let before = screen.to_string();
    screen.press("f").type_text("b.").assert_lacks("a.txt").button(FieldButton::Dismiss);
    assert_eq!(screen.to_string(), before);
    assert_eq!(screen.enter("f", "b.").press("esc").to_string(), before);
    screen.enter("f", "b.").press("j j esc").assert_has("2/2");
}

#[test]
fn the_filter_takes_globs_and_exclusions() {
    let paths = ["src/a.ts", "src/a.test.ts", "src/deep/b.tsx", "Docs/a.md"];
    for (filter, count) in [("*.ts", 2), ("*.ts !test", 1), ("src/**/*.ts?", 1), ("!src/", 1), ("d*.md", 1), ("!", 4)] {
        files(80, &paths).enter("f", filter).assert_has(&format!("1/{count}"));
    }
}

#[test]
fn the_tree_keeps_the_ends_of_long_names() {
    let paths = ["AVeryLongNameForAPanel.tsx", "AVeryLongNameForAPanel.test.tsx", "AVeryLongNameForAPanel.css"];
    files(120, &paths).assert_has("…Panel.tsx").assert_has("….test.tsx").assert_has("…Panel.css");
}

#[test]
fn an_unchanged_line_of_the_unified_view_is_on_the_new_side() {
    let mut screen = Screen::change(80, 14, &[("a.txt", "gone\nsame\n", "same\n")]);
    screen.press("home u j").assert_cursor_on("same").press("E");
    assert_eq!(screen.field.as_ref().unwrap().label, "Comment on a.txt:1");
}

#[test]
fn a_key_does_not_act_on_the_old_place_while_a_search_is_unanswered() {
    let mut screen = files(100, &["a.txt"]);
    screen.enter("/", "row 40").press("a c").assert_has("Still searching");
    assert!(screen.field.is_none() && screen.operations.is_empty());
    answer(&mut screen, 40).assert_lacks("Still searching").press("c");
    assert_eq!(screen.field.as_ref().unwrap().label, "Comment on a.txt:40");
}

#[test]
fn an_open_search_covers_what_is_then_unfolded() {
    let old = numbered("row", 60);
    let mut screen = Screen::change(80, 14, &[("a.txt", &old, &old.replace("row 2;", "two"))]);
    answer(screen.enter("/", "row"), 1).press("z");
    assert_eq!(screen.searches.last().unwrap().1, [FileId(0)]);
}

#[test]
fn a_sideways_scroll_stays_with_its_file() {
    let wide = "wide ".repeat(60) + "\n";
    for keys in ["j j", "]", "n"] {
        let mut screen = Screen::change(80, 14, &[("a.txt", "", &wide), ("b.txt", "", "short\n")]);
        screen.press("right right").assert_lacks("short").press("j").press(keys).assert_has("short");
    }
}

#[test]
fn wrapping_keeps_words_whole_and_shows_a_match_deep_in_a_line() {
    let long = "several words ".repeat(200) + "needle\n";
    let mut screen = Screen::change(60, 14, &[("a.txt", "", &long)]);
    screen.press("w");
    for row in 3..13 {
        assert!(screen.row(row).split_whitespace().all(|word| ["▌", "several", "words"].contains(&word)), "{screen}");
    }
    answer(screen.enter("/", "needle"), 1).assert_has(" needle");
}

#[test]
fn a_comment_that_is_sent_is_shown_whole() {
    files(80, &["a.txt"]).press("j j j j j j j j j j j j").enter("c", "one\ntwo\nthree\nfour").assert_has("four");
}

#[test]
fn a_comment_cannot_be_edited_to_nothing() {
    let mut screen = files(80, &["a.txt"]);
    screen.enter("c", "Why?").enter("e", " ");
    assert!(screen.field.is_some() && screen.operations.len() == 1);
}
