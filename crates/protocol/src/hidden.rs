//! The characters that cannot be seen: how they are shown, and which of them look like deceit.

use std::borrow::Cow;

const BLACK_FLAG: char = '\u{1f3f4}';

#[derive(Clone, Copy, PartialEq)]
enum Hidden {
    /// It reorders code, or hides in it, and has no honest use there.
    Deceptive,
    /// Some scripts need it, but ASCII text does not.
    DirectionMarkOrSoftHyphen,
    /// It follows a visible character in emoji and in many scripts.
    Joiner,
    VariationSelector,
    /// These spell out ASCII invisibly. The emoji flags of regions are made of them.
    Tag,
    Other,
}

fn classify(c: char) -> Option<Hidden> {
    Some(match c {
        '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2064}' | '\u{2066}'..='\u{2069}' => Hidden::Deceptive,
        '\u{3164}' | '\u{feff}' | '\u{ffa0}' => Hidden::Deceptive,
        '\u{ad}' | '\u{200e}' | '\u{200f}' => Hidden::DirectionMarkOrSoftHyphen,
        '\u{200c}' | '\u{200d}' => Hidden::Joiner,
        '\u{fe00}'..='\u{fe0f}' => Hidden::VariationSelector,
        '\u{e0000}'..='\u{e01ef}' => Hidden::Tag,
        '\u{80}'..='\u{9f}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' => {
            Hidden::Other
        }
        '\u{180b}'..='\u{180f}' | '\u{2028}' | '\u{2029}' | '\u{2065}' | '\u{206a}'..='\u{206f}' => Hidden::Other,
        '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' => Hidden::Other,
        '\u{e01f0}'..='\u{e0fff}' => Hidden::Other,
        _ => return None,
    })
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
        match (c, classify(c)) {
            ('\t', _) => shown.push(c),
            // Unicode has pictures for these, but common fonts do not.
            ('\x1b', _) => shown += "<ESC>",
            ('\r', _) => shown += "<CR>",
            ('\n', _) => shown += "<LF>",
            ('\0'..='\x1f' | '\x7f', _) => shown += &format!("<U+{:04X}>", c as u32),
            (_, None) => shown.push(c),
            (_, Some(Hidden::Joiner | Hidden::VariationSelector)) if joins(previous, c) => shown.push(c),
            (_, Some(_)) => shown += &format!("<U+{:04X}>", c as u32),
        }
        previous = c;
    }
    Cow::Owned(shown)
}

/// [`visible`], for text whose line breaks are meant.
pub fn visible_lines(text: &str) -> String {
    text.lines().map(visible).collect::<Vec<_>>().join("\n")
}

/// Whether a line has a character that is likely there to deceive. That is narrower than what
/// [`visible`] reveals, since a flag must rarely be wrong.
pub fn has_deceptive_character(line: &str) -> bool {
    let is_ascii_text = |c: Option<char>| matches!(c, Some(' '..='~'));
    let mut previous = None;
    let mut characters = line.chars().peekable();
    while let Some(c) = characters.next() {
        let is_deceptive = match classify(c) {
            Some(Hidden::Deceptive) => true,
            Some(Hidden::DirectionMarkOrSoftHyphen | Hidden::Joiner) => {
                is_ascii_text(previous) && is_ascii_text(characters.peek().copied())
            }
            Some(Hidden::Tag) => !matches!(previous, Some(BLACK_FLAG | '\u{e0000}'..='\u{e007f}')),
            Some(Hidden::VariationSelector | Hidden::Other) | None => false,
        };
        if is_deceptive {
            return true;
        }
        previous = Some(c);
    }
    false
}

/// Emoji and many scripts need one joiner or selector after a character. A run of them, or one in
/// ASCII text, is there to hide something.
fn joins(previous: char, joiner: char) -> bool {
    let is_emoji_sequence = previous == '\u{fe0f}' && joiner == '\u{200d}';
    is_emoji_sequence || (!previous.is_ascii() && classify(previous).is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_show() {
        assert_eq!(visible("a\x1b[2J\r\x07\u{9b}\tb"), "a<ESC>[2J<CR><U+0007><U+009B>\tb");
        assert_eq!(visible("if\u{202e}x\u{200b}y\u{200d}"), "if<U+202E>x<U+200B>y<U+200D>");
        assert_eq!(visible("😀\u{fe01}\u{fe02}"), "😀\u{fe01}<U+FE02>");
    }

    #[test]
    fn real_writing_is_left_alone() {
        for text in ["中文 e\u{301}", "👩\u{200d}🔬", "❤\u{fe0f}\u{200d}🔥", "می\u{200c}خواهم"] {
            assert_eq!(visible(text), text);
            assert!(!has_deceptive_character(text), "{text}");
        }
    }

    #[test]
    fn a_joiner_or_a_tag_is_deceptive_only_where_no_script_needs_it() {
        for text in ["is\u{202e}admin", "ad\u{200d}min", "a\u{e0041}"] {
            assert!(has_deceptive_character(text), "{text:?}");
        }
        for text in ["\u{200f}שלום", "🏴\u{e0067}\u{e0062}\u{e007f}"] {
            assert!(!has_deceptive_character(text), "{text:?}");
        }
    }
}
