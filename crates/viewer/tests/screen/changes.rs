//! Moving through a change, and the ways to look at it.

use crate::screen::{Screen, numbered};
use docent_protocol::{OperationKind, Settings, ToViewer};
use docent_viewer::AnsiEncoder;
use insta::assert_snapshot;

fn three_files(columns: usize, rows: usize) -> Screen {
    let alpha = numbered("alpha", 200);
    let beta = numbered("beta", 50);
    let zeta = numbered("zeta", 9);
    Screen::change(
        columns,
        rows,
        &[
            ("src/a.txt", &alpha, &alpha.replace("alpha 10;", "alpha ten;").replace("alpha 150;", "alpha many;")),
            ("src/b.txt", &beta, &beta.replace("beta 5;\n", "")),
            ("z.txt", &zeta, &zeta.replace("zeta 2;", "  zeta  2;")),
        ],
    )
}

#[test]
fn a_change_opens_on_its_first_changed_line() {
    assert_snapshot!(three_files(100, 16), @r"
    | title  3 files  +3 -4
    | ▾ src/                │ ▾ M src/a.txt                                                        +2 -2
    |  M a.txt        +2 -2 │          ⋯ 6 lines
    |  M b.txt           -1 │   7   7    alpha 7;
    | M z.txt         +1 -1 │   8   8    alpha 8;
    |                       │   9   9    alpha 9;
    |                       │▌ 10      - alpha 10;
    |                       │      10  + alpha ten;
    |                       │  11  11    alpha 11;
    |                       │  12  12    alpha 12;
    |                       │  13  13    alpha 13;
    |                       │          ⋯ 133 lines
    |                       │ 147 147    alpha 147;
    |                       │ 148 148    alpha 148;
    |                       │ 149 149    alpha 149;
    | c comment  a approve  ] next hunk  n next file  ? help  q finish           7 left  0 comments  1/3
    ");
}

#[test]
fn the_cursor_reaches_the_added_line() {
    assert_snapshot!(Screen::change(40, 7, &[("a.txt", "same\nred\n", "same\nblue\n")]).press("j"), @r"
    | title  1 file  +1 -1
    | ▾ M a.txt                        +1 -1
    |   1   1    same
    |   2      - red
    |▌      2  + blue
    |
    | c comment  ] next hunk  q finish   1/1
    ");
}

#[test]
fn keys_move_by_line_hunk_and_file() {
    let mut screen = three_files(140, 43);
    screen.assert_cursor_on("- alpha 10;");
    for (key, row) in [
        ("j", "+ alpha ten"),
        ("]", "alpha 150"),
        ("]", "beta 5"),
        ("[", "alpha 150"),
        ("n", "beta 5"),
        ("n", "zeta 2"),
        ("p", "beta 5"),
    ] {
        screen.press(key).assert_cursor_on(row);
    }
}

#[test]
fn a_click_opens_a_file_moves_the_cursor_or_presses_a_key() {
    let mut screen = three_files(140, 43);
    screen.click("M z.txt").assert_cursor_on("zeta 2");
    screen.click("alpha 12;").assert_cursor_on("alpha 12;");
    screen.click("next hunk").assert_cursor_on("alpha 150");
}

#[test]
fn only_the_changed_word_is_emphasised() {
    let screen = three_files(140, 43);
    assert_ne!(screen.style_of("ten;").background, screen.style_of("alpha ten").background);
}

#[test]
fn context_unfolds_under_a_pinned_header() {
    let mut screen = three_files(140, 43);
    screen.assert_lacks("alpha 1;").click("⋯ 6 lines").assert_has("alpha 1;");
    screen.press("z pagedown pagedown").assert_has("alpha 80;");
    assert!(screen.row(1).contains("M src/a.txt"), "{screen}");
    screen.press("z").assert_lacks("alpha 80;");
}

#[test]
fn a_split_has_the_old_line_beside_the_new() {
    assert_snapshot!(three_files(70, 10).press("s"), @r"
    | title  3 files  +3 -4
    | ▾ M src/a.txt                                                  +2 -2
    |      ⋯ 6 lines
    |   7    alpha 7;                      7    alpha 7;
    |   8    alpha 8;                      8    alpha 8;
    |   9    alpha 9;                      9    alpha 9;
    |  10  - alpha 10;                  ▌ 10  + alpha ten;
    |  11    alpha 11;                    11    alpha 11;
    |  12    alpha 12;                    12    alpha 12;
    | c comment  ] next hunk  ? help  q finish             0 comments  1/3
    ");
}

#[test]
fn a_filter_hides_the_other_files_until_it_is_cleared() {
    let mut screen = three_files(140, 43);
    screen.enter("f", "b.t").assert_has("filter: b.t").assert_has("beta 5").assert_lacks("alpha").assert_lacks("zeta");
    screen.press("esc").assert_lacks("filter: b.t").assert_has("alpha ten");
}

#[test]
fn a_long_line_is_cut_until_it_is_wrapped() {
    let long = format!("{}中文👍🏽END\n", "long ".repeat(11));
    let mut screen = Screen::change(40, 7, &[("a.txt", "", &long)]);
    assert_snapshot!(screen, @r"
    | title  1 file  +1
    | ▾ M a.txt                           +1
    |▌      1  + long long long long long lo›
    |
    |
    |
    | c comment  ] next hunk  q finish   1/1
    ");
    assert_snapshot!(screen.press("w"), @r"
    | title  1 file  +1
    | ▾ M a.txt                           +1
    |▌      1  + long long long long long
    |▌           long long long long long
    |▌           long 中文👍🏽END
    |
    | c comment  ] next hunk  q finish   1/1
    ");
}

#[test]
fn the_layout_follows_a_new_size_and_new_settings() {
    let mut screen = Screen::change(60, 7, &[("a.txt", "old\n", "\tnew\n")]);
    assert_eq!(screen.find("new").column, screen.find("old").column + 4);
    screen.receive(ToViewer::Settings(Settings { tab_width: 8, ..Settings::default() }));
    assert_eq!(screen.find("new").column, screen.find("old").column + 8);
    screen.viewer.resize(200, 7);
    screen.press("home");
    assert_eq!(screen.find("new").row, screen.find("old").row);
}

#[test]
fn one_press_approves_only_what_has_been_on_screen() {
    let mut screen = Screen::change(80, 12, &[("a.txt", "", &numbered("line", 15))]);
    screen.press("a").assert_has("Read it, then press a again");
    assert_eq!(screen.operations, []);
    screen.press("a").assert_has("Approved.");
    assert!(matches!(screen.last_sent(), OperationKind::Approve(request) if request.approved));
}

#[test]
fn only_the_cells_that_changed_are_written() {
    let mut screen = Screen::change(40, 20, &[("a.txt", "", &"line\n".repeat(10))]);
    let mut encoder = AnsiEncoder::default();
    assert_eq!(screen.encode(&mut encoder).matches("line").count(), 10);
    assert_eq!(screen.press("j").encode(&mut encoder).matches("line").count(), 2);
}
