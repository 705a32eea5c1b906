//! Renders a block of lines for the wire: each is made safe to show, given ANSI colour codes, and encoded as base64.

use super::worker::Run;
use base64::prelude::*;
use docent_diff::text::Text;
use docent_protocol::{Block, BlockId, Colouring, Syntax, visible};
use std::fmt::Write;

pub fn block(text: &Text, id: BlockId, colouring: Colouring, runs: &[Run]) -> Block {
    let numbers = || id.lines().intersection(&text.line_numbers());
    let mut runs_by_line = runs.split(Run::is_end_of_line);
    let mut lines = Vec::new();
    for number in numbers() {
        let coloured = colour_line(text.line(number), runs_by_line.next().unwrap_or_default());
        lines.push(BASE64_STANDARD.encode(coloured));
    }
    let crlf = numbers().filter(|number| text.raw_line(*number).ends_with("\r\n")).collect();
    let altered = numbers().filter(|number| visible(text.line(*number)) != text.line(*number));
    let originals = altered.map(|number| (number, text.line(number).to_owned())).collect();
    Block { id, colouring, lines, crlf, originals }
}

fn colour_line(text: &str, runs: &[Run]) -> String {
    // The whole line is made visible at once, since what a joiner means depends on what precedes it. The runs count
    // bytes of the original, so their ends are mapped to offsets in the result.
    let shown = visible(text);
    let offset_in_shown =
        |at: usize| if shown == text { Some(at) } else { text.get(..at).map(|before| visible(before).len()) };
    let mut output = String::with_capacity(shown.len());
    let mut read = 0;
    let mut written = 0;
    let mut current = Syntax::Plain;
    for &Run(bytes, syntax) in runs {
        read += usize::from(bytes);
        let Some(piece) = offset_in_shown(read).and_then(|end| shown.get(written..end)) else { break };
        if syntax != current {
            current = syntax;
            write!(output, "\x1b[{}m", syntax as u8).expect("writing to a string cannot fail");
        }
        output.push_str(piece);
        written += piece.len();
    }
    output + &shown[written..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_codes_are_left() {
        let runs = [Run(2, Syntax::Keyword), Run(1, Syntax::Plain), Run(6, Syntax::String)];
        assert_eq!(colour_line("if \"\x1b[2J\"", &runs), "\x1b[35mif\x1b[39m \x1b[32m\"<ESC>[2J\"");
    }
}
