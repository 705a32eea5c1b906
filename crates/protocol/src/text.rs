//! Lines of text: how they travel, and how they are searched.

use crate::{LineNumber, LineRange};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;

/// Lines travel in blocks of this many: about a screen, and a few milliseconds of colouring.
pub const BLOCK_LINES: u32 = 64;

/// Names one content under one file name, so whatever is cached by it never goes stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TextId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct BlockId {
    pub text: TextId,
    /// Counts from 0.
    pub index: u32,
}

impl BlockId {
    pub fn holding(text: TextId, line: LineNumber) -> Self {
        Self { text, index: line.distance_below(LineNumber::FIRST) / BLOCK_LINES }
    }

    pub fn lines(self) -> LineRange {
        LineRange::counted(LineNumber::FIRST.saturating_add(self.index.saturating_mul(BLOCK_LINES)), BLOCK_LINES)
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
    /// Base64 of UTF-8 text that has been through [`visible`](crate::visible), with [`Syntax`] codes.
    pub lines: Vec<String>,
    /// The lines that end in CRLF.
    pub crlf: Vec<LineNumber>,
    /// The true text of each line that [`visible`](crate::visible) changed, for copying and for suggestions.
    pub originals: Vec<(LineNumber, String)>,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capital_makes_search_exact() {
        assert_eq!(matches("École école", "école"), [0..6, 7..13]);
        assert_eq!(matches("Foo foo Foo", "Foo"), [0..3, 8..11]);
    }
}
