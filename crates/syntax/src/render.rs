//! A block of lines as it travels: safe text, ANSI colour codes, base64.

use super::worker::Run;
use base64::prelude::*;
use docent_diff::text::Text;
use docent_protocol::{Block, BlockId, Colouring, Syntax, visible};
use std::fmt::Write;

pub fn block(text: &Text, id: BlockId, colouring: Colouring, runs: &[Run]) -> Block {
    let numbers = || id.lines().take_while(|line| *line <= text.count());
    let mut runs = runs.split(|run| run.0 == 0);
    let lines = numbers()
        .map(|number| BASE64_STANDARD.encode(line(text.line(number), runs.next().unwrap_or_default())))
        .collect();
    let crlf = numbers().filter(|number| text.raw_line(*number).ends_with("\r\n")).collect();
    let altered = numbers().filter(|number| visible(text.line(*number)) != text.line(*number));
    let originals = altered.map(|number| (number, text.line(number).to_owned())).collect();
    Block { id, colouring, lines, crlf, originals }
}

fn line(text: &str, runs: &[Run]) -> String {
    // The whole line is made visible at once, since what a joiner means depends on what precedes it.
    let shown = visible(text);
    let offset = |at: usize| if shown == text { Some(at) } else { text.get(..at).map(|before| visible(before).len()) };
    let (mut out, mut read, mut written, mut current) = (String::with_capacity(shown.len()), 0, 0, Syntax::Plain);
    for Run(bytes, syntax) in runs {
        read += *bytes as usize;
        let Some(piece) = offset(read).and_then(|end| shown.get(written..end)) else { break };
        if std::mem::replace(&mut current, *syntax) != *syntax {
            let _ = write!(out, "\x1b[{}m", *syntax as u8);
        }
        out.push_str(piece);
        written += piece.len();
    }
    out + &shown[written..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_codes_are_left() {
        let runs = [Run(2, Syntax::Keyword), Run(1, Syntax::Plain), Run(6, Syntax::String)];
        assert_eq!(line("if \"\x1b[2J\"", &runs), "\x1b[35mif\x1b[39m \x1b[32m\"␛[2J\"");
    }
}
