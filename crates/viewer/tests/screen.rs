//! Keys in, screen out, with no browser.

mod host;

use docent_protocol::keys::{GROUPS, Scope};
use docent_protocol::{Body, Step};
use docent_viewer::{Effect, Mouse, Painter, Viewer};
use fastrand::Rng;
use std::collections::BTreeMap;

/// The terminal is wider than the viewer knows, so that a row that overflows can be seen.
const SPARE: u16 = 8;

struct Screen {
    viewer: Viewer,
    painter: Painter,
    terminal: vt100::Parser,
}

impl Screen {
    fn new(columns: u16, rows: u16, files: &[(&str, &str)], steps: Vec<Step>) -> Self {
        let mut viewer = Viewer::new(columns.into(), rows.into(), None, &[], 1, 1);
        viewer.receive(&host::frame(files, steps));
        Screen { viewer, painter: Painter::default(), terminal: vt100::Parser::new(rows, columns + SPARE, 0) }
    }

    fn press(&mut self, keys: &str) -> Vec<String> {
        keys.split_whitespace().for_each(|key| _ = self.viewer.key(key));
        self.terminal.process(self.painter.paint(self.viewer.frame()).as_bytes());
        self.terminal.screen().rows(0, u16::MAX).map(|row| row.trim_end().to_owned()).collect()
    }
}

fn random_text(random: &mut Rng, words: &[&str]) -> String {
    let line = |random: &mut Rng| {
        (0..random.usize(0..3).pow(3)).map(|_| words[random.usize(..words.len())]).collect::<String>() + "\n"
    };
    (0..random.usize(0..90)).map(|_| line(random)).collect()
}

#[test]
fn the_cursor_reaches_the_added_line() {
    let rows = Screen::new(40, 7, &[("same\nred\n", "same\nblue\n")], Vec::new()).press("j");
    assert_eq!(rows[2..5], ["   1   1    same", "   2      - red", "▌      2  + blue"]);
}

#[test]
fn only_the_rows_that_changed_are_written() {
    let mut screen = Screen::new(40, 20, &[("", &"line\n".repeat(10))], Vec::new());
    screen.press("");
    screen.viewer.key("j");
    assert_eq!(screen.painter.paint(screen.viewer.frame()).matches("line").count(), 2);
}

#[test]
fn the_rows_shown_rebuild_both_sides() {
    let mut random = Rng::with_seed(1);
    for round in 0..120 {
        let texts = [0, 1].map(|_| random_text(&mut random, &["a", "b", "word "]).replace(" \n", "\n"));
        let (mut screen, is_split) =
            (Screen::new(120, random.u16(8..40), &[(&texts[0], &texts[1])], Vec::new()), round % 2 == 1);
        let mut seen = [BTreeMap::new(), BTreeMap::new()];
        let mut rows = screen.press(if is_split { "s z home" } else { "z home" });
        for _ in 0..60 {
            for row in &rows[1..rows.len() - 1] {
                let cut = |from: usize, count: usize| row.chars().skip(from).take(count).collect::<String>();
                let columns = if is_split { [(1, 8, 52), (61, 68, 52)] } else { [(1, 12, 99), (5, 12, 99)] };
                for (side, (number, text, width)) in columns.into_iter().enumerate() {
                    seen[side].extend(
                        cut(number, 3)
                            .trim()
                            .parse::<usize>()
                            .ok()
                            .map(|number| (number, cut(text, width).trim_end().to_owned() + "\n")),
                    );
                }
            }
            rows = screen.press("pagedown");
        }
        assert_eq!(seen.map(|lines| lines.into_values().collect::<String>()), texts, "round {round}");
    }
}

#[test]
fn whatever_is_pressed_no_row_is_wider_than_the_screen() {
    let mut random = Rng::with_seed(2);
    let keys: Vec<_> = GROUPS
        .iter()
        .flat_map(|(_, bindings)| *bindings)
        .flat_map(|binding| binding.keys)
        .filter(|key| **key != "q")
        .collect();
    for round in 0..150 {
        let texts =
            [0; 4].map(|_| random_text(&mut random, &["中文", "😀", "\t", "e\u{301}", "a long word ", "\x1b]0;x\x07"]));
        let (columns, rows) = (random.u16(2..200), random.u16(2..40));
        let steps = if round % 3 == 0 { vec![host::step(1, 20), host::step(30, 99)] } else { Vec::new() };
        let mut screen = Screen::new(columns, rows, &[(&texts[0], &texts[1]), (&texts[2], &texts[3])], steps);
        for _ in 0..60 {
            let (x, y) = (random.usize(..usize::from(columns)), random.usize(..usize::from(rows)));
            match random.u8(..12) {
                0 => screen.viewer.mouse(Mouse::Press { x, y }),
                1 => screen.viewer.mouse(Mouse::Drag { x, y }),
                2 => screen.viewer.mouse(Mouse::Wheel { x, down: random.isize(-50..50), right: random.isize(-9..9) }),
                _ => _ = screen.viewer.key(keys[random.usize(..keys.len())]),
            }
            if screen.viewer.take_effects().iter().any(|effect| matches!(effect, Effect::Field(Some(_)))) {
                screen.viewer.submit(Body {
                    text: ["file1", "很长的评论 with words\n\tand more"][random.usize(..2)].repeat(random.usize(1..4)),
                    ..Body::default()
                });
            }
            screen.press("");
            let terminal = screen.terminal.screen();
            let is_clear = |y| {
                (columns..columns + SPARE).all(|x| {
                    terminal
                        .cell(y, x)
                        .is_some_and(|cell| !cell.has_contents() && cell.bgcolor() == vt100::Color::Default)
                })
            };
            assert!((0..rows).all(is_clear), "round {round}:\n{}", terminal.contents());
        }
    }
}

/// `DOCENT_FUZZ_SECONDS` makes it go on for that long.
#[test]
fn no_frame_makes_the_viewer_panic_or_hang() {
    let seconds = std::env::var("DOCENT_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let started = std::time::Instant::now();
    let keys: Vec<_> = GROUPS.iter().flat_map(|(_, bindings)| *bindings).flat_map(|binding| binding.keys).collect();
    for seed in (0..).take_while(|seed| *seed < 300 || started.elapsed().as_secs() < seconds) {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let texts = [0; 4].map(|_| random_text(&mut random, &["中", "\t", "word ", "\x1b[3"]));
        let steps = if random.bool() { vec![host::step(1, 20), host::step(30, 99)] } else { Vec::new() };
        let good = host::frame(&[(&texts[0], &texts[1]), (&texts[2], &texts[3])], steps);
        let (mut viewer, mut frame) = (Viewer::new(100, 20, None, &[], 1, 1), good.clone());
        for _ in 0..random.usize(1..4) {
            let starts: Vec<_> = frame.match_indices(':').map(|(at, _)| at + 1).collect();
            let start = starts[random.usize(..starts.len())];
            let digits = frame[start..].bytes().take_while(u8::is_ascii_digit).count();
            let odd = ["0", "1", "7", "65", "2147483648", "4294967295"][random.usize(..6)];
            frame.replace_range(start..start + digits, if digits > 0 { odd } else { "" });
        }
        for frame in [&frame, &good, &frame] {
            viewer.receive(frame);
            for _ in 0..12 {
                viewer.key(keys[random.usize(..keys.len())]);
                viewer.connected();
                viewer.settle();
                assert_eq!(viewer.frame().len(), 20);
            }
        }
    }
}

#[test]
fn the_largest_numbers_overflow_nothing() {
    let most = |frame: String, field: &str| frame.replace(&format!("{field}1"), &format!("{field}{}", u32::MAX));
    for steps in [Vec::new(), vec![host::step(1, u32::MAX)]] {
        let mut screen = Screen::new(100, 9, &[], Vec::new());
        screen.viewer.receive(&most(host::frame(&[("a\n", "b\n")], steps.clone()), r#""counts":{"old":"#));
        assert!(screen.press("a c").concat().contains('b'));
        screen.viewer.receive(&most(host::frame(&[("a\n", "b\n")], steps), r#""lines":"#));
        assert!(screen.press("home").concat().contains("make no sense"));
    }
}

#[test]
fn no_key_means_two_things() {
    for walk in [true, false] {
        let mut keys: Vec<_> = GROUPS
            .iter()
            .flat_map(|(_, bindings)| *bindings)
            .filter(|binding| binding.scope.covers(walk))
            .flat_map(|binding| binding.keys)
            .collect();
        keys.sort();
        assert_eq!(keys.windows(2).find(|pair| pair[0] == pair[1]), None);
    }
}

/// `UPDATE_DOCS=1 cargo test --workspace` writes the tables afresh.
#[test]
fn the_docs_have_the_table_of_keys() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/keys.md");
    let page = std::fs::read_to_string(path).unwrap();
    let mut wanted = page.split("\n## ").next().unwrap().to_owned();
    for (name, bindings) in GROUPS {
        wanted += &format!("\n## {name}\n\n| Keys | In | What it does | Action |\n|---|---|---|---|\n");
        for binding in *bindings {
            let scope = [(Scope::Walk, "walk"), (Scope::Change, "change"), (Scope::Summary, "summary")]
                .into_iter()
                .find(|(scope, _)| *scope == binding.scope)
                .map_or("both", |(_, name)| name);
            let action = serde_json::to_string(&binding.action).unwrap().replace('"', "`");
            wanted += &format!("| `{}` | {scope} | {} | {action} |\n", binding.keys.join("` `"), binding.help);
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, wanted).unwrap();
    }
    assert_eq!(page, wanted);
}
