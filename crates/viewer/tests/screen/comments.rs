//! The comment box, and what an operation shows before the host has confirmed it.

use crate::screen::Screen;
use docent_protocol::{Body, Comment, Judgement, Kind, MAX_COMMENT_BYTES, OperationKind, Source, ToViewer};
use docent_viewer::{FieldButton, FieldInput};
use insta::assert_snapshot;

/// The cursor is on the added line.
fn one_change() -> Screen {
    let mut screen = Screen::change(70, 12, &[("a.txt", "same\nred\n", "same\nblue\n")]);
    screen.press("j");
    screen
}

fn body(text: &str) -> Body {
    Body { text: text.into(), ..Body::default() }
}

fn comment(id: &str, source: Source, parent: Option<&str>) -> Comment {
    Comment { id: id.into(), source, parent: parent.map(Into::into), body: body(id), ..Comment::default() }
}

fn comments(changed: Vec<Comment>) -> ToViewer {
    ToViewer::Comments { complete: true, changed, removed: Vec::new() }
}

#[track_caller]
fn sent_body(screen: &Screen) -> &Body {
    match screen.last_sent() {
        OperationKind::Add { body, .. } | OperationKind::Edit { body, .. } => body,
        other => panic!("{other:?} has no body"),
    }
}

fn suggestion_box(screen: &Screen) -> Option<&str> {
    screen.field.as_ref().unwrap().suggestion.as_deref()
}

#[test]
fn a_comment_shows_at_once_with_its_kind_and_suggestion() {
    let mut screen = one_change();
    assert_eq!(suggestion_box(screen.press("E")), Some("blue"));
    screen.input(FieldInput::Suggestion("green".into())).input(FieldInput::CommentKind(Some(Kind::Nit)));
    screen.type_text("  Calmer\n").button(FieldButton::Submit);
    assert_eq!(*sent_body(&screen), Body { kind: Some(Kind::Nit), suggestion: Some("green".into()), ..body("Calmer") });
    assert_snapshot!(screen, @r"
    | title  1 file  +1 -1
    | ▾ M a.txt                                                      +1 -1
    |   1   1    same
    |   2      - red
    |▌      2 •+ blue
    |          ┃ 💬 you · line 2 · nit · not sent yet
    |          ┃    Calmer
    |          ┃    Suggested replacement:
    |          ┃    + green
    |
    |
    | c comment  ] next hunk  ? help  q finish              1 comment  1/1
    ");
}

#[test]
fn a_suggestion_that_changes_nothing_is_not_sent() {
    assert_eq!(*sent_body(one_change().enter("E", "Words")), body("Words"));
}

#[test]
fn a_hidden_suggestion_is_remembered_and_not_sent() {
    let mut screen = one_change();
    assert_eq!(suggestion_box(screen.press("c")), None);
    assert_eq!(suggestion_box(screen.button(FieldButton::Suggest)), Some("blue"));
    screen.input(FieldInput::Suggestion("green".into())).button(FieldButton::Suggest);
    assert_eq!(suggestion_box(screen.button(FieldButton::Suggest)), Some("green"));
    screen.button(FieldButton::Suggest).type_text("Words").button(FieldButton::Submit);
    assert_eq!(*sent_body(&screen), body("Words"));
}

#[test]
fn the_old_side_takes_no_suggestion() {
    let mut screen = one_change();
    screen.press("k E").assert_has("A replacement needs lines of the new side");
    assert_eq!(suggestion_box(screen.press("c").button(FieldButton::Suggest)), None);
}

#[test]
fn a_blank_comment_is_not_sent() {
    let mut screen = one_change();
    screen.enter("c", "   ").assert_has("0 comments");
    assert_eq!(screen.operations, []);
}

#[test]
fn a_comment_that_is_too_long_stays_in_its_box() {
    let mut screen = one_change();
    screen.enter("c", &"x".repeat(MAX_COMMENT_BYTES + 1));
    assert_eq!(screen.field.unwrap().refusal.as_deref(), Some("Too long: a comment may be at most 64 KiB."));
    assert_eq!(screen.operations, []);
}

#[test]
fn a_dismissed_draft_is_on_the_summary_and_comes_back() {
    let mut screen = one_change();
    screen.press("c").type_text("half a thought").button(FieldButton::Dismiss).assert_has("Draft kept");
    screen.viewer.resize(70, 15);
    assert_snapshot!(screen.press("q"), @r"
    |
    |  Summary  0 comments for the agent.
    |
    |  1 ▸ Still checking  runs, flags, receipts and late edits
    |  2 ▸ 1 draft not sent  Comment on a.txt:2
    |
    |  enter  Finish without approving
    |  a      Approve all of it
    |  l      Leave it for later
    |  p      Go back
    |
    |  Draft, not sent  Comment on a.txt:2
    |  ┃    half a thought
    |
    | c open the draft  p go back  enter finish            0 comments  1/1
    ");
    assert_eq!(screen.press("p c").field.as_ref().unwrap().text, "half a thought");
}

#[test]
fn deleting_takes_a_second_press() {
    let mut screen = one_change();
    screen.receive(comments(vec![comment("Mine", Source::User, None)])).press("{ D").assert_has("Press D again");
    assert_eq!(screen.operations, []);
    screen.press("D").assert_lacks("Mine");
    assert_eq!(*screen.last_sent(), OperationKind::Delete { comment: "Mine".into() });
}

#[test]
fn dismissing_a_finding_leaves_only_the_persons_reply() {
    let mut screen = one_change();
    screen.receive(comments(vec![
        Comment { verdict: Some(Judgement::Pending), ..comment("Finding", Source::Ai, None) },
        comment("My reply", Source::User, Some("Finding")),
        comment("Its reply", Source::Agent, Some("Finding")),
    ]));
    assert_snapshot!(screen.press("home x"), @r"
    | title  1 file  +1 -1
    |▌ ┃ 💬 you · Whole review
    |  ┃    My reply
    |
    | ▾ M a.txt                                                      +1 -1
    |   1   1    same
    |   2      - red
    |       2  + blue
    |
    |
    |
    | r reply  n next  c comment  ? help  q finish          1 comment  0/1
    ");
}
