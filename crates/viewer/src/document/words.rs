//! Which words changed, in lines that are alike enough to be one line edited.

use docent_protocol::{Side, Sides};
use imara_diff::{Algorithm, Diff, InternedInput, Interner};
use std::ops::Range;

/// A big change is paired in runs of this many lines, which bounds the work for one screen.
pub const RUN_LINES: u32 = 32;
/// How far ahead a removed line looks for its partner.
const LOOK_AHEAD: usize = 8;
const MAX_LINE_BYTES: usize = 1000;
/// Lines that share less than this many percent are different lines, and get no emphasis.
const MIN_SHARED: usize = 45;

/// For each line of each side, the bytes to emphasise.
pub type Emphasis = Sides<Vec<Vec<Range<usize>>>>;

pub fn emphasise(lines: &Sides<Vec<&str>>) -> Emphasis {
    let words = Sides::each(|side| lines[side].iter().map(|line| split(line)).collect::<Vec<_>>());
    let sorted = Sides::each(|side| words[side].iter().map(|words| sorted_words(words)).collect::<Vec<_>>());
    let mut emphasis: Emphasis = Sides::each(|side| vec![Vec::new(); lines[side].len()]);
    let mut next = 0;
    for old in 0..lines.old.len() {
        let ahead = (next..lines.new.len())
            .take(LOOK_AHEAD)
            .map(|new| (shared_percent(&sorted.old[old], &sorted.new[new]), new));
        // Of two that are nearly as good, the nearer is more likely.
        let best = ahead
            .filter(|(shared, _)| *shared >= MIN_SHARED)
            .min_by_key(|(shared, new)| 100 - shared + 4 * (new - next));
        if let Some((_, new)) = best {
            let bytes = changed_bytes(Sides { old: &words.old[old], new: &words.new[new] });
            emphasis.old[old] = bytes.old;
            emphasis.new[new] = bytes.new;
            next = new + 1;
        }
    }
    emphasis
}

#[derive(PartialEq)]
enum CharacterClass {
    Space,
    Word,
    Other,
}

fn class_of(character: char) -> CharacterClass {
    // Chinese and Japanese, which start here, have no spaces, so each of their characters stands alone.
    let is_in_spaced_script = character < '\u{2e80}';
    if character.is_whitespace() {
        CharacterClass::Space
    } else if (character.is_alphanumeric() && is_in_spaced_script) || character == '_' {
        CharacterClass::Word
    } else {
        CharacterClass::Other
    }
}

/// Splits a line into words, runs of spaces, and single other characters.
fn split(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let mut rest = if line.len() > MAX_LINE_BYTES { "" } else { line };
    while let Some(first) = rest.chars().next() {
        let end = match class_of(first) {
            CharacterClass::Other => first.len_utf8(),
            class => rest.find(|character| class_of(character) != class).unwrap_or(rest.len()),
        };
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}

fn sorted_words<'a>(words: &[&'a str]) -> Vec<&'a str> {
    let mut sorted: Vec<_> = words.iter().copied().filter(|word| !word.trim().is_empty()).collect();
    sorted.sort_unstable();
    sorted
}

/// The percentage of their text that two sorted lists of words have in common.
fn shared_percent(a: &[&str], b: &[&str]) -> usize {
    let total: usize = a.iter().chain(b).map(|word| word.len()).sum();
    let mut rest = b.iter().peekable();
    let mut common = 0;
    for word in a {
        while rest.next_if(|other| *other < word).is_some() {}
        common += rest.next_if(|other| *other == word).map_or(0, |word| word.len());
    }
    (200 * common).checked_div(total).unwrap_or(0)
}

fn changed_bytes(words: Sides<&Vec<&str>>) -> Sides<Vec<Range<usize>>> {
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner: Interner::new(words.old.len()) };
    input.update_before(words.old.iter().copied());
    input.update_after(words.new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    Sides::each(|side| {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        let mut at = 0;
        for (index, word) in (0..).zip(words[side]) {
            let is_changed = if side == Side::Old { diff.is_removed(index) } else { diff.is_added(index) };
            if is_changed {
                match ranges.last_mut() {
                    // One character between two changes reads better as part of them.
                    Some(last) if at - last.end <= 1 => last.end = at + word.len(),
                    _ => ranges.push(at..at + word.len()),
                }
            }
            at += word.len();
        }
        ranges
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_words_of_similar_lines() {
        let lines = Sides {
            old: vec!["let total = price * 2;", "春の雨が降る"],
            new: vec!["// something else", "let total = cost * 2;", "秋の雨が降る"],
        };
        let emphasis = emphasise(&lines);
        let marked = Sides::each(|side| {
            lines[side]
                .iter()
                .zip(&emphasis[side])
                .map(|(line, ranges)| ranges.iter().map(|range| &line[range.clone()]).collect())
                .collect::<Vec<String>>()
        });
        assert_eq!(marked.old, ["price", "春"]);
        assert_eq!(marked.new, ["", "cost", "秋"]);
    }
}
