//! Measuring, cutting and wrapping text. All of it goes by grapheme, which is what a reader takes for one character.

use docent_protocol::visible;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

/// Unicode sets no limit, so one grapheme could be wider than the screen, and then no row would ever show it. This is
/// more than the longest emoji needs.
const MAX_GRAPHEME_BYTES: usize = 48;

/// Splits one line of text into its graphemes.
pub fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        // Two ASCII characters never join, and code has little else, so the tables are seldom needed.
        let length = match rest.as_bytes() {
            [] => return None,
            [_] => 1,
            [first, second, ..] if first.is_ascii() && second.is_ascii() => 1,
            _ => rest[..rest.floor_char_boundary(MAX_GRAPHEME_BYTES)].graphemes(true).next()?.len(),
        };
        let (grapheme, after) = rest.split_at(length);
        rest = after;
        Some(grapheme)
    })
}

/// The columns that a grapheme takes. A mark with nothing to combine with is drawn on a space, so it takes one.
pub fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.width().max(1) }
}

/// The columns that one line of text takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { graphemes(text).map(grapheme_width).sum() }
}

/// How many of its first bytes, up to `limit`, are printable ASCII characters that each fill one cell alone.
pub fn ascii_prefix_length(text: &str, limit: usize) -> usize {
    let length = text.bytes().take(limit).take_while(|byte| matches!(byte, b' '..=b'~')).count();
    let may_take_a_mark = text.as_bytes().get(length).is_some_and(|next| !next.is_ascii());
    if may_take_a_mark { length.saturating_sub(1) } else { length }
}

/// Breaks prose into safe lines of at most `columns`, where Unicode's rules allow a break. A word that is wider than a
/// whole line is broken between graphemes.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    // A line must have room for a wide character.
    let columns = columns.max(2);
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let paragraph = visible(paragraph).replace('\t', "    ");
        if width(&paragraph) <= columns {
            lines.push(paragraph);
        } else {
            wrap_paragraph(&paragraph, columns, &mut lines);
        }
    }
    lines
}

fn wrap_paragraph(paragraph: &str, columns: usize, lines: &mut Vec<String>) {
    let mut opportunities = unicode_linebreak::linebreaks(paragraph).map(|(byte, _)| byte).peekable();
    let mut line_start = 0;
    let mut last_opportunity = 0;
    let mut used = 0;
    let mut byte = 0;
    for grapheme in graphemes(paragraph) {
        while let Some(opportunity) = opportunities.next_if(|opportunity| *opportunity <= byte) {
            // One that falls inside a grapheme is not taken.
            if opportunity == byte {
                last_opportunity = byte;
            }
        }
        let end = byte + grapheme.len();
        while used + grapheme_width(grapheme) > columns && byte > line_start {
            let has_opportunity = grapheme != " " && last_opportunity > line_start;
            let line_end = if has_opportunity { last_opportunity } else { byte };
            lines.push(paragraph[line_start..line_end].to_owned());
            used = width(&paragraph[line_end..byte]);
            // The space at which a line breaks is not carried to the next.
            line_start = if grapheme == " " { end } else { line_end };
        }
        if line_start < end {
            used += grapheme_width(grapheme);
        }
        byte = end;
    }
    lines.push(paragraph[line_start..].to_owned());
}

/// The end of a path, after an ellipsis, if all of it does not fit.
pub fn tail(text: &str, columns: usize) -> String {
    let text = visible(text);
    let mut remaining = width(&text);
    if remaining <= columns {
        return text.into();
    }
    let mut start = 0;
    for grapheme in graphemes(&text) {
        if remaining < columns.max(1) {
            break;
        }
        remaining -= grapheme_width(grapheme);
        start += grapheme.len();
    }
    format!("…{}", &text[start..])
}

/// The start and end of a name around an ellipsis, if all of it does not fit. Names that are alike tend to differ at
/// their ends, so the end gets more.
pub fn without_middle(text: &str, columns: usize) -> String {
    let text = visible(text);
    if width(&text) <= columns {
        return text.into();
    }
    let mut start = String::new();
    for grapheme in graphemes(&text) {
        if width(&start) + grapheme_width(grapheme) > columns / 3 {
            break;
        }
        start.push_str(grapheme);
    }
    let end = tail(&text, columns - width(&start));
    start + &end
}

/// Its first `count` graphemes.
pub fn first_graphemes(text: &str, count: usize) -> &str {
    &text[..graphemes(text).take(count).map(str::len).sum()]
}

/// `1 file`, `2 files`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// [`plural`] for each count that is not 0.
pub fn plurals(counts: &[(usize, &str)]) -> Vec<String> {
    counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| plural(*count, noun)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grapheme_is_measured_whole() {
        let samples = ["中", "e\u{301}", "👍🏽", "❤\u{fe0f}", "👩\u{200d}🔬", "\u{301}"];
        assert_eq!(samples.map(width), [2, 1, 2, 2, 2, 1]);
    }

    #[test]
    fn an_endless_grapheme_still_wraps() {
        let conjunct = "क्".repeat(200);
        let lines = wrap(&conjunct, 40);
        assert_eq!(lines.concat(), conjunct);
        assert!(lines.iter().all(|line| width(line) <= 40), "{lines:?}");
    }

    #[test]
    fn english_breaks_at_spaces_and_a_long_word_anywhere() {
        assert_eq!(wrap("one two three\n\nfour", 7), ["one two", "three", "", "four"]);
        assert_eq!(wrap("a abcdefghij", 4), ["a ", "abcd", "efgh", "ij"]);
    }

    #[test]
    fn chinese_punctuation_never_starts_a_line() {
        assert_eq!(wrap("你好世界，再见。", 8), ["你好世", "界，再", "见。"]);
    }

    #[test]
    fn neither_a_wrap_nor_a_cut_splits_a_grapheme() {
        assert_eq!(wrap("👍🏽👍🏽👍🏽", 4), ["👍🏽👍🏽", "👍🏽"]);
        assert_eq!(tail("abe\u{301}cd", 4), "…e\u{301}cd");
    }
}
