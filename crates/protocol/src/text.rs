//! Lines of text: how they are named, how they travel, and how they are made safe to show.

use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

/// Lines travel in blocks of this many: about a screen, and a few milliseconds of colouring.
pub const BLOCK_LINES: u32 = 64;

/// Names one content under one file name, so whatever is cached by it never goes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextId(pub u64);

/// A range of lines with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub first: u32,
    pub last: u32,
}

impl Lines {
    pub fn one(line: u32) -> Self {
        Self::between(line, line)
    }

    pub fn between(a: u32, b: u32) -> Self {
        Self { first: a.min(b), last: a.max(b) }
    }

    pub fn contains(self, line: u32) -> bool {
        self.range().contains(&line)
    }

    pub fn range(self) -> Range<u32> {
        self.first..self.last.saturating_add(1)
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.first == self.last { write!(f, "{}", self.first) } else { write!(f, "{}-{}", self.first, self.last) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockId {
    pub text: TextId,
    /// Counts from 0.
    pub index: u32,
}

impl BlockId {
    pub fn holding(text: TextId, line: u32) -> Self {
        Self { text, index: line.saturating_sub(1) / BLOCK_LINES }
    }

    pub fn lines(self) -> Range<u32> {
        let first = self.index.saturating_mul(BLOCK_LINES).saturating_add(1);
        first..first.saturating_add(BLOCK_LINES)
    }
}

/// How good a block's colours are, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Colouring {
    Plain,
    /// Parsed from a little above the block, while the parse from line 1 is on its way.
    Provisional,
    Final,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub colouring: Colouring,
    /// Base64 of UTF-8 text that has been through [`visible`], with [`Syntax`] codes.
    pub lines: Vec<String>,
    /// The lines that end in CRLF.
    pub crlf: Vec<u32>,
    /// The true text of each line that [`visible`] changed, for copying and for suggestions.
    pub originals: Vec<(u32, String)>,
}

/// A kind of token. Each travels as the ANSI colour with its number, and the viewer's theme picks
/// the shade, so a change of theme needs nothing from the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Syntax {
    #[default]
    Plain = 39,
    Comment = 90,
    Tag = 31,
    String = 32,
    Type = 33,
    Function = 34,
    Keyword = 35,
    Special = 36,
    Constant = 91,
}

impl Syntax {
    pub fn from_code(code: u8) -> Self {
        use Syntax::*;
        [Comment, Tag, String, Type, Function, Keyword, Special, Constant]
            .into_iter()
            .find(|syntax| *syntax as u8 == code)
            .unwrap_or(Plain)
    }
}

/// Makes control, bidirectional and invisible characters visible. Tabs stay, for the caller to lay
/// out. Everything that someone else wrote passes through here on its way to a screen.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\t')) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    let mut previous = ' ';
    for c in text.chars() {
        match c {
            '\t' => shown.push(c),
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + c as u32)),
            '\x7f' => shown.push('␡'),
            _ if is_hidden(c) || (is_joiner(c) && !joins(previous, c)) => shown += &format!("<U+{:04X}>", c as u32),
            _ => shown.push(c),
        }
        previous = c;
    }
    Cow::Owned(shown)
}

/// [`visible`], for text whose line breaks are meant.
pub fn visible_lines(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}

/// Where `query` occurs in `line`. Case matters only if the query has a capital.
pub fn matches(line: &str, query: &str) -> Vec<Range<usize>> {
    if query.is_empty() {
        return Vec::new();
    }
    // Folding keeps each character's length, so that offsets hold for the original.
    let fold = |c: char| c.to_lowercase().next().filter(|low| low.len_utf8() == c.len_utf8()).unwrap_or(c);
    let line: Cow<str> = match (query.chars().any(char::is_uppercase), line.is_ascii()) {
        (true, _) => line.into(),
        (false, true) => line.to_ascii_lowercase().into(),
        (false, false) => line.chars().map(fold).collect(),
    };
    line.match_indices(query).map(|(at, _)| at..at + query.len()).collect()
}

fn is_hidden(c: char) -> bool {
    matches!(c,
        '\u{80}'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
        | '\u{180b}'..='\u{180f}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}'
        | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

fn is_joiner(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
}

/// Emoji and many scripts need one joiner or selector after a character. A run of them, or one in
/// ASCII text, is there to hide something.
fn joins(previous: char, joiner: char) -> bool {
    match (previous, joiner) {
        ('\u{fe0f}', '\u{200d}') => true,
        _ => !previous.is_ascii() && !is_joiner(previous) && !is_hidden(previous),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_show() {
        assert_eq!(visible("a\x1b[2J\r\x07\u{9b}\tb"), "a␛[2J␍␇<U+009B>\tb");
        assert_eq!(visible("if\u{202e}x\u{200b}y\u{200d}"), "if<U+202E>x<U+200B>y<U+200D>");
        assert_eq!(visible("😀\u{fe01}\u{fe02}"), "😀\u{fe01}<U+FE02>");
    }

    #[test]
    fn real_writing_is_left_alone() {
        for text in ["中文 e\u{301}", "👩\u{200d}🔬", "❤\u{fe0f}\u{200d}🔥", "می\u{200c}خواهم"] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn a_capital_makes_search_exact() {
        assert_eq!(matches("École école", "école"), [0..6, 7..13]);
        assert_eq!(matches("Foo foo Foo", "Foo"), [0..3, 8..11]);
    }
}
