//! Moving through a walk.

use crate::host::step;
use crate::screen::{Screen, numbered};
use docent_protocol::{LineNumber, Lines, Step};
use docent_viewer::Mouse;
use insta::assert_snapshot;

fn short_walk() -> Screen {
    let old = numbered("row", 30);
    let first = Step { highlight: vec![Lines::one(LineNumber(2))], ..step(1, 3) };
    let second = Step { title: "Other".into(), ..step(10, 20) };
    Screen::walk(70, 13, &[("a.txt", &old, &old.replace("row 2;", "row two;"))], vec![first, second])
}

fn long_walk() -> Screen {
    let text = format!("{}END\n{}", "wide ".repeat(60), numbered("row", 300));
    Screen::walk(140, 35, &[("a.txt", &text, &text)], vec![Step { note: String::new(), ..step(1, 301) }])
}

/// The number of the line on the first row of the body.
fn top_line(screen: &Screen) -> u32 {
    screen.row(3).trim_start_matches('▌').split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn a_step_shows_its_code_or_its_diff() {
    let mut screen = short_walk();
    assert_snapshot!(screen, @r"
    |  标题                                                            ● ○
    |  a.txt:1-3
    |  A note
    |
    |▌  1    row 1;
    |   2 ▶▎ row two;
    |   3    row 3;
    |      ⋯ 27 lines
    |
    |
    |
    |
    | n next  p prev  c comment  d diff  ? help  q finish              1/2
    ");
    assert_snapshot!(screen.press("d"), @r"
    |  标题                                                            ● ○
    |  a.txt:1-3
    |  A note
    |
    |▌  1   1 │  row 1;
    |   2      - row 2;
    |       2 ▶+ row two;
    |   3   3 │  row 3;
    |   4   4    row 4;
    |   5   5    row 5;
    |          ⋯ 25 lines
    |
    | n next  p prev  c comment  d code  ? help  q finish      [DIFF]  1/2
    ");
}

#[test]
fn the_diff_view_is_kept_across_steps_and_the_ends_do_not_wrap() {
    let mut screen = short_walk();
    screen.press("p").assert_has("This is the first step").assert_has("1/2");
    screen.press("d n").assert_has("[DIFF]").assert_has("2/2");
    screen.press("n").assert_has("This is the last step").assert_has("2/2");
}

#[test]
fn keys_scroll_through_a_long_step() {
    let mut screen = long_walk();
    screen.assert_has("row 20;");
    assert_eq!(top_line(screen.press("j down")), 7);
    assert_eq!(top_line(screen.press("k")), 4);
    assert!(top_line(screen.press("pagedown")) > 25);
    screen.press("pageup end").assert_has("row 300;");
    screen.press("home").assert_has("wide wide").assert_lacks("END");
    screen.mouse(Mouse::Wheel { x: 30, down: 0, right: 600 }).assert_has("wide END");
}

#[test]
fn the_list_of_steps_leads_to_a_step() {
    let mut screen = short_walk();
    assert_snapshot!(screen.press("t"), @r"
    |
    |  Steps
    |
    |  ▌  1  标题   a.txt:1-3
    |     2  Other  a.txt:10-20
    |
    |
    |
    |
    |
    |
    |
    | j down  k up  enter go there  esc go back            0 comments  1/2
    ");
    screen.click("Other").assert_has("2/2");
}

#[test]
fn the_help_has_the_keys_of_a_walk() {
    long_walk().press("?").assert_has("Next step").assert_lacks("Next file");
}

#[test]
fn selected_lines_are_copied_without_their_numbers() {
    let mut screen = short_walk();
    screen.press("n J v j j k").assert_has("2 lines selected").press("y");
    assert_eq!(screen.clipboard.as_deref(), Some("row 11;\nrow 12;"));
}

#[test]
fn a_chinese_note_wraps_with_no_punctuation_at_the_start_of_a_row() {
    let note = "这个函数读取配置文件，然后检查每一项。如果失败（比如文件不存在），就返回错误。".into();
    assert_snapshot!(Screen::walk(24, 18, &[("a.txt", "a\n", "a\n")], vec![Step { note, ..step(1, 1) }]), @r"
    |  标题
    |  a.txt:1-1
    |  这个函数读取配置文
    |  件，然后检查每一项。
    |  如果失败（比如文件不
    |  存在），就返回错误。
    |
    |▌  1    a
    |
    |
    |
    |
    |
    |
    |
    |
    |
    | n  p  c  d  q      1/1
    ");
}

fn one_step(step: Step) -> Screen {
    let old = numbered("row", 100);
    let new = old.replace("row 2;", "row two;").replace("row 5;\n", "");
    Screen::walk(80, 20, &[("a.txt", &old, &new)], vec![step.clone(), step])
}

#[test]
fn a_step_opens_on_its_highlighted_lines_and_says_where_the_rest_is() {
    let mut screen = one_step(Step { highlight: vec![Lines::one(LineNumber(60))], ..step(1, 90) });
    screen.assert_cursor_on("row 61;").assert_has("↑ more  ↓ more");
    screen.press("d").assert_cursor_on("row 61;");
    screen.press("home").assert_has("↓ more ▶").assert_lacks("↑");
}

#[test]
fn a_long_note_opens_at_its_start_in_either_view() {
    let mut screen = one_step(Step { note: numbered("note", 30), ..step(40, 45) });
    screen.assert_has("note 1;").assert_has("↓ more");
    screen.press("d").assert_cursor_on("row 41;");
    screen.press("n").assert_has("[DIFF]").assert_has("note 1;");
}

#[test]
fn a_steps_code_is_marked_where_it_changed() {
    one_step(step(1, 9)).assert_has("2  ▎ row two;").assert_has("3    row 3;").assert_has("5  ▔ row 6;");
}

#[test]
fn a_comment_is_on_the_step_until_the_person_chooses_a_line() {
    for (keys, label) in [("j", "step 1: 标题"), ("J J", "a.txt:3"), ("J n", "step 2: 标题"), ("J j", "step 1: 标题")]
    {
        let mut screen = one_step(step(1, 90));
        screen.press(keys).press("c");
        assert_eq!(screen.field.unwrap().label, format!("Comment on {label}"));
    }
}
