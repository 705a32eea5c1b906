//! What the viewer does with frames that it cannot read in full.

use crate::host;
use crate::screen::Screen;

#[test]
fn an_unknown_or_unreadable_message_costs_only_itself() {
    let good = host::frame(&[("a.txt", "red\n", "blue\n")], Vec::new());
    let frame = good.replacen(r#"{"Files":"#, r#"{"FromALaterBuild":{}},{"Notice":7},{"Files":"#, 1);
    let mut screen = Screen::new(60, 8, &[]);
    screen.receive_json(&frame);
    assert_eq!(screen.to_string(), Screen::new(60, 8, &[]).receive_json(&good).assert_has("blue").to_string());
    assert_eq!(screen.log.len(), 2, "{:?}", screen.log);
    assert!(screen.log[0].contains("FromALaterBuild"), "{:?}", screen.log);
}

#[test]
fn a_frame_that_is_no_list_is_logged_and_does_not_leave_the_window_blank() {
    let mut screen = Screen::new(60, 8, &[]);
    assert!(screen.viewer.is_starting());
    screen.receive_json("<html>");
    assert!(!screen.viewer.is_starting());
    assert_eq!(screen.log.len(), 1);
}

#[test]
fn a_line_count_that_makes_no_sense_costs_only_its_file() {
    let frame = host::frame(&[("a.txt", "a\n", "b\n"), ("b.txt", "c\nd\n", "c\nsound\n")], Vec::new());
    let mut screen = Screen::new(90, 12, &[]);
    screen.receive_json(&frame.replace(r#""lines":1"#, &format!(r#""lines":{}"#, u32::MAX)));
    screen.assert_has("make no sense").assert_has("+ sound");
}
