//! Takes off what stands to the left of a whole diff: `git log`'s graph, an indentation, or a mail's `>`.

use super::without_colours;
use bstr::ByteSlice;
use std::borrow::Cow;

const GRAPH_CHARACTERS: &[u8] = b"*|/\\_-. ";
/// Any of these shows that there is no margin.
const FLUSH_LINES: [&str; 6] = ["\n@@ -", "\n@@@", "\n\x1b[36m@@", "\ndiff ", "\n***************", "\ncommit "];

/// Every line keeps its number.
pub(super) fn remove(input: &[u8]) -> Cow<'_, [u8]> {
    let first_line = without_colours(input.lines().next().unwrap_or_default());
    if FLUSH_LINES.iter().any(|start| input.contains_str(start)) || first_line.starts_with(b"commit ") {
        // What is indented there is a commit's message, even if that quotes a diff.
        return input.into();
    }
    if first_line.starts_with(b"* ") && !first_line.starts_with(b"* Unmerged path ") {
        return without_graph(input).into();
    }
    match find_margin(input).filter(|margin| is_blank_or_quote(margin) || is_line_prefix(margin, &first_line)) {
        Some(margin) => without_margin(input, margin).into(),
        None => input.into(),
    }
}

/// The graph is as wide beside a commit's diff as on that commit's first line.
fn without_graph(input: &[u8]) -> Vec<u8> {
    let (mut plain, mut width) = (Vec::with_capacity(input.len()), 0);
    let is_coloured = input.lines().next().is_some_and(|line| line.contains_str("\x1b["));
    for line in input.lines_with_terminator() {
        let line = if is_coloured { Cow::Owned(without_colours(line)) } else { Cow::Borrowed(line) };
        let graph = &line[..line.find_not_byteset(GRAPH_CHARACTERS).unwrap_or(line.len())];
        if graph.iter().take(width + 1).any(|character| *character == b'*') {
            width = graph.len();
        }
        plain.extend_from_slice(&line[width.min(graph.len())..]);
    }
    plain
}

/// What stands before the first `---`, `+++` and `@@` lines, if it is the same for all three.
fn find_margin(input: &[u8]) -> Option<&[u8]> {
    let mut earlier: [&[u8]; 2] = [b"", b""];
    input.lines().find_map(|line| {
        let [old, new] = std::mem::replace(&mut earlier, [b"", line]);
        earlier[0] = new;
        let margin = &line[..line.find("@@ -")?];
        let has = |line: &[u8], start: &[u8]| line.strip_prefix(margin).is_some_and(|rest| rest.starts_with(start));
        (!margin.is_empty() && has(old, b"--- ") && has(new, b"+++ ")).then_some(margin)
    })
}

fn is_blank_or_quote(margin: &[u8]) -> bool {
    margin.iter().all(|byte| b" \t>".contains(byte))
}

/// As from `--line-prefix`. What `git grep` finds in a patch has the file's name and a colon before it.
fn is_line_prefix(margin: &[u8], first_line: &[u8]) -> bool {
    first_line.starts_with(margin) && !margin.ends_with(b":")
}

fn without_margin(input: &[u8], margin: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(input.len());
    for line in input.lines_with_terminator() {
        let is_empty = line.trim_ascii_end() == margin.trim_ascii_end();
        let ending = &line[line.trim_end_with(|c| c == '\r' || c == '\n').len()..];
        plain.extend_from_slice(line.strip_prefix(margin).unwrap_or(if is_empty { ending } else { line }));
    }
    plain
}
