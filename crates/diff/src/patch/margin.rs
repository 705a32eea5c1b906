//! Takes off what stands to the left of a whole diff: `git log`'s graph, an indentation, or a mail's `>`.

use super::lines::{colour_length, without_colours};
use super::stated;
use bstr::ByteSlice;
use std::borrow::Cow;

const GRAPH_CHARACTERS: &[u8] = b"*|:/\\_-. ";
/// How lines of a diff start. If any is found in the first column, there is no margin.
const FLUSH_LINES: [&str; 6] = ["\n@@ -", "\n@@@", "\n\x1b[36m@@", "\ndiff ", "\n***************", "\ncommit "];

/// Removes the margin, if there is one. No line is added or dropped, so errors still name the right line.
pub(super) fn remove(input: &[u8]) -> Cow<'_, [u8]> {
    let first_line = without_colours(input.lines().next().unwrap_or_default());
    if FLUSH_LINES.iter().any(|start| input.contains_str(start)) || first_line.starts_with(b"commit ") {
        // Anything that is indented is then a commit's message, even if it quotes a diff.
        return input.into();
    }
    let is_graph =
        ["* ", "| diff --", "@  changeset: ", "o  changeset: "].iter().any(|start| first_line.starts_with_str(start));
    if is_graph && stated::unmerged_path(&first_line).is_none() {
        return without_graph(input).into();
    }
    match find_margin(input) {
        Some(margin) if is_blank_or_quote(margin) || is_line_prefix(margin, &first_line) => {
            without_margin(input, margin).into()
        }
        _ => input.into(),
    }
}

/// Removes the graph of `git log --graph` or `hg log -G`, which is as wide beside a commit's diff as it is on that
/// commit's first line.
fn without_graph(input: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(input.len());
    let mut width = 0;
    // The width is certain if the commit's first line starts with a known word. In a custom format that line's text
    // could pass for more of the graph, so the width is taken again from the `diff` line.
    let mut is_certain = false;
    for line in input.lines_with_terminator() {
        let bare = without_colours(line);
        if let Some(mercurial_width) = mercurial_graph_width(&bare) {
            width = mercurial_width;
            is_certain = true;
            plain.extend_from_slice(after_columns(line, width));
            continue;
        }
        let (graph, text) = bare.split_at(bare.find_not_byteset(GRAPH_CHARACTERS).unwrap_or(bare.len()));
        let starts_commit = graph.iter().take(width + 1).any(|character| *character == b'*');
        if starts_commit {
            width = graph.len();
            is_certain = text.starts_with(b"commit ");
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

/// The width of the graph, if this is the first line of a changeset in Mercurial's log.
fn mercurial_graph_width(line: &[u8]) -> Option<usize> {
    let graph = &line[..line.find("changeset: ")?];
    let is_graph = graph.find_not_byteset("@ox_*|:/\\ ").is_none();
    let has_node = graph.find_byteset("@ox_*").is_some();
    (is_graph && has_node).then_some(graph.len())
}

/// Skips `columns` characters and any colour codes among them, but never the line's ending.
fn after_columns(mut line: &[u8], mut columns: usize) -> &[u8] {
    while columns > 0 && line.len() > 1 {
        let length = colour_length(line);
        if length == 0 {
            columns -= 1;
            line = &line[1..];
        } else {
            line = &line[length..];
        }
    }
    line
}

/// What stands before the first `---`, `+++` and `@@` lines, if it is the same for all three.
fn find_margin(input: &[u8]) -> Option<&[u8]> {
    let mut second_last: &[u8] = b"";
    let mut last: &[u8] = b"";
    for line in input.lines() {
        if let Some(width) = line.find("@@ -")
            && width > 0
        {
            let margin = &line[..width];
            let has = |line: &[u8], start: &[u8]| line.strip_prefix(margin).is_some_and(|rest| rest.starts_with(start));
            if has(second_last, b"--- ") && has(last, b"+++ ") {
                return Some(margin);
            }
        }
        second_last = last;
        last = line;
    }
    None
}

fn is_blank_or_quote(margin: &[u8]) -> bool {
    margin.iter().all(|byte| b" \t>".contains(byte))
}

/// Whether the margin could come from `--line-prefix`. One that ends in a colon is more likely the file name that
/// `git grep` prints before each line that it finds in a patch.
fn is_line_prefix(margin: &[u8], first_line: &[u8]) -> bool {
    first_line.starts_with(margin) && !margin.ends_with(b":")
}

fn without_margin(input: &[u8], margin: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(input.len());
    for line in input.lines_with_terminator() {
        if let Some(rest) = line.strip_prefix(margin) {
            plain.extend_from_slice(rest);
        } else if line.trim_ascii_end() == margin.trim_ascii_end() {
            // An empty line has lost the margin's trailing spaces. Only its ending is kept.
            let text_length = line.trim_end_with(|c| c == '\r' || c == '\n').len();
            plain.extend_from_slice(&line[text_length..]);
        } else {
            plain.extend_from_slice(line);
        }
    }
    plain
}
