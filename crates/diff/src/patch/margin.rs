//! Takes off what stands to the left of a whole diff: `git log`'s graph, an indentation, or a mail's `>`.

use super::lines::{colour_length, without_colours};
use bstr::ByteSlice;
use std::borrow::Cow;

const GRAPH_CHARACTERS: &[u8] = b"*|:/\\_-. ";
/// Any of these shows that there is no margin.
const FLUSH_LINES: [&str; 6] = ["\n@@ -", "\n@@@", "\n\x1b[36m@@", "\ndiff ", "\n***************", "\ncommit "];

/// Every line keeps its number.
pub(super) fn remove(input: &[u8]) -> Cow<'_, [u8]> {
    let first_line = without_colours(input.lines().next().unwrap_or_default());
    if FLUSH_LINES.iter().any(|start| input.contains_str(start)) || first_line.starts_with(b"commit ") {
        // What is indented there is a commit's message, even if that quotes a diff.
        return input.into();
    }
    let is_graph =
        ["* ", "| diff --", "@  changeset: ", "o  changeset: "].iter().any(|start| first_line.starts_with_str(start));
    if is_graph && !first_line.starts_with(b"* Unmerged path ") {
        return without_graph(input).into();
    }
    match find_margin(input).filter(|margin| is_blank_or_quote(margin) || is_line_prefix(margin, &first_line)) {
        Some(margin) => without_margin(input, margin).into(),
        None => input.into(),
    }
}

/// The graph is as wide beside a commit's diff as on that commit's first line.
fn without_graph(input: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(input.len());
    // In the usual formats a commit's first line gives the width. Otherwise its text could pass for more of the graph.
    let (mut width, mut is_certain) = (0, false);
    for line in input.lines_with_terminator() {
        let bare = without_colours(line);
        let (graph, text) = bare.split_at(bare.find_not_byteset(GRAPH_CHARACTERS).unwrap_or(bare.len()));
        let mercurial = bare.find("changeset: ").filter(|at| bare[..*at].find_not_byteset("@ox_*|:/\\ ").is_none());
        if let Some(at) = mercurial.filter(|at| bare[..*at].find_byteset("@ox_*").is_some()) {
            (width, is_certain) = (at, true);
            plain.extend_from_slice(after_columns(line, width));
            continue;
        } else if graph.iter().take(width + 1).any(|character| *character == b'*') {
            (width, is_certain) = (graph.len(), text.starts_with(b"commit "));
            if !is_certain {
                plain.extend_from_slice(line);
                continue;
            }
        } else if !is_certain && text.starts_with(b"diff --") && graph.len() % 2 == 0 && graph.ends_with(b" ") {
            width = graph.len();
        }
        plain.extend_from_slice(after_columns(line, width.min(graph.len())));
    }
    plain
}

/// Colours take no columns.
fn after_columns(mut line: &[u8], mut columns: usize) -> &[u8] {
    while columns > 0 && line.len() > 1 {
        let length = colour_length(line);
        columns -= usize::from(length == 0);
        line = &line[length.max(1)..];
    }
    line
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
