//! What must hold for any files, keys and frames. The seeds are fixed, so a failure can be run again.

use crate::host::{self, step};
use crate::keys::bindings;
use crate::screen::Screen;
use docent_viewer::{AnsiEncoder, FieldButton, Mouse};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::ops::Range;

fn pick<T: Copy>(random: &mut Rng, items: &[T]) -> T {
    items[random.usize(..items.len())]
}

/// Most of its lines are empty or one word, so that two such texts have lines in common.
fn random_text(random: &mut Rng, words: &[&str]) -> String {
    let mut text = String::new();
    for _ in 0..random.usize(0..90) {
        for _ in 0..pick(random, &[0, 1, 8]) {
            text += pick(random, words);
        }
        text.push('\n');
    }
    text
}

/// Two files, as a change or as a walk.
fn random_frame(random: &mut Rng, words: &[&str]) -> String {
    let texts: [String; 4] = std::array::from_fn(|_| random_text(random, words));
    let steps = if random.bool() { vec![step(1, 20), step(30, 99)] } else { Vec::new() };
    host::frame(&[("file0", &texts[0], &texts[1]), ("file1", &texts[2], &texts[3])], steps)
}

fn all_keys() -> Vec<&'static str> {
    bindings().flat_map(|binding| binding.keys).copied().collect()
}

fn columns_of(row: &str, columns: Range<usize>) -> String {
    row.chars().take(columns.end).skip(columns.start).collect()
}

#[test]
fn the_rows_shown_rebuild_both_sides() {
    let mut random = Rng::with_seed(1);
    for round in 0..120 {
        let texts: [String; 2] =
            std::array::from_fn(|_| random_text(&mut random, &["a", "b", "word "]).replace(" \n", "\n"));
        let rows = random.usize(8..40);
        let mut screen = Screen::change(120, rows, &[("a.txt", &texts[0], &texts[1])]);
        // For each side, the columns of its line numbers and of its text.
        let (keys, panes) = if round % 2 == 1 {
            ("s z home", [(1..4, 8..60), (61..64, 68..120)])
        } else {
            ("z home", [(1..4, 12..120), (5..8, 12..120)])
        };
        screen.press(keys);
        let mut seen = [BTreeMap::new(), BTreeMap::new()];
        for _ in 0..60 {
            for row in (1..rows - 1).map(|row| screen.row(row)) {
                for (lines, (number, text)) in seen.iter_mut().zip(panes.clone()) {
                    if let Ok(number) = columns_of(&row, number).trim().parse::<usize>() {
                        lines.insert(number, columns_of(&row, text).trim_end().to_owned() + "\n");
                    }
                }
            }
            screen.press("pagedown");
        }
        assert_eq!(seen.map(|lines| lines.into_values().collect::<String>()), texts, "round {round}");
    }
}

#[test]
fn whatever_is_pressed_the_terminal_shows_the_frame_and_nothing_beyond_it() {
    // The terminal is wider than the viewer knows, so that a row that overflows can be seen.
    const SPARE_COLUMNS: u16 = 8;
    let mut random = Rng::with_seed(2);
    let mut keys = all_keys();
    keys.retain(|key| *key != "q");
    for round in 0..150 {
        let columns = random.u16(2..200);
        let rows = random.u16(2..40);
        let mut screen = Screen::new(columns.into(), rows.into(), &[]);
        let words = ["中文", "😀", "\t", "e\u{301}", "a long word ", "\x1b]0;x\x07"];
        screen.receive_json(&random_frame(&mut random, &words));
        let mut terminal = vt100::Parser::new(rows, columns + SPARE_COLUMNS, 0);
        let mut encoder = AnsiEncoder::default();
        for _ in 0..60 {
            let x = random.usize(..usize::from(columns));
            let y = random.usize(..usize::from(rows));
            match random.u8(..12) {
                0 => screen.mouse(Mouse::Press { x, y }),
                1 => screen.mouse(Mouse::Drag { x, y }),
                2 => screen.mouse(Mouse::Wheel { x, down: random.isize(-50..50), right: random.isize(-9..9) }),
                _ => screen.press(pick(&mut random, &keys)),
            };
            if screen.field.is_some() {
                let text = pick(&mut random, &["file1", "很长的评论 with words\n\tand more"]);
                screen.type_text(&text.repeat(random.usize(1..4))).button(FieldButton::Submit);
            }
            terminal.process(screen.encode(&mut encoder).as_bytes());
            for (y, shown) in (0..).zip(terminal.screen().rows(0, u16::MAX)) {
                assert_eq!(shown.trim_end(), screen.row(y.into()), "round {round}:\n{screen}");
                let mut beyond = (columns..columns + SPARE_COLUMNS).map(|x| terminal.screen().cell(y, x).unwrap());
                let is_clear = beyond.all(|cell| !cell.has_contents() && cell.bgcolor() == vt100::Color::Default);
                assert!(is_clear, "round {round}:\n{screen}");
            }
        }
    }
}

/// Puts an unlikely number in place of one of a frame's own.
fn corrupt(frame: &mut String, random: &mut Rng) {
    let starts: Vec<_> = frame.match_indices(':').map(|(at, _)| at + 1).collect();
    let start = pick(random, &starts);
    let digits = frame[start..].bytes().take_while(u8::is_ascii_digit).count();
    if digits > 0 {
        frame.replace_range(start..start + digits, pick(random, &["0", "1", "7", "65", "2147483648", "4294967295"]));
    }
}

/// `DOCENT_FUZZ_SECONDS` makes it go on for that long.
#[test]
fn no_frame_makes_the_viewer_panic_or_hang() {
    let seconds = std::env::var("DOCENT_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let started = std::time::Instant::now();
    let keys = all_keys();
    for seed in (0..).take_while(|seed| *seed < 300 || started.elapsed().as_secs() < seconds) {
        println!("seed {seed}");
        let mut random = Rng::with_seed(seed);
        let good = random_frame(&mut random, &["中", "\t", "word ", "\x1b[3"]);
        let mut bad = good.clone();
        for _ in 0..random.usize(1..4) {
            corrupt(&mut bad, &mut random);
        }
        let mut screen = Screen::new(100, 20, &[]);
        for frame in [&bad, &good, &bad] {
            screen.receive_json(frame);
            for _ in 0..12 {
                screen.viewer.connected();
                assert_eq!(screen.press(pick(&mut random, &keys)).to_string().lines().count(), 20);
            }
        }
    }
}

#[test]
fn the_largest_numbers_overflow_nothing() {
    for steps in [Vec::new(), vec![step(1, u32::MAX)]] {
        let frame = host::frame(&[("a.txt", "old\n", "fresh\n")], steps);
        let with_largest = |field: &str| frame.replace(&format!("{field}1"), &format!("{field}{}", u32::MAX));
        let mut screen = Screen::change(100, 9, &[]);
        screen.receive_json(&with_largest(r#""counts":{"old":"#)).press("a c").assert_has("fresh");
        screen.receive_json(&with_largest(r#""lines":"#)).press("home").assert_has("make no sense");
    }
}
