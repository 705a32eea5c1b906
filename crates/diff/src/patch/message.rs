//! Finds where a commit's message ends, in the formats that do not indent it. A message may quote a diff.

use bstr::ByteSlice;

/// Whether a line begins a commit of `git format-patch`, `hg export`, `hg log` or `svn log`.
pub(super) fn is_commit_start(line: &[u8]) -> bool {
    let is_svn = || {
        let number = line.strip_prefix(b"r").and_then(|rest| rest.split_once_str(" | "));
        number.is_some_and(|(number, _)| number.iter().all(u8::is_ascii_digit))
    };
    (line.starts_with(b"From ") && line.ends_with(b" Mon Sep 17 00:00:00 2001"))
        || line == b"# HG changeset patch"
        || line.starts_with(b"changeset: ")
        || is_svn()
}

/// How many of the lines after a commit's first are its message. That is 0 if no diff in its tool's format follows.
///
/// `git format-patch` puts `---` and statistics just before the real diff, so a file that follows those wins over an
/// earlier one, which the message quotes.
pub(super) fn length<'a>(following: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut first_file = None;
    let mut file_after_statistics = None;
    let mut is_after_dashes = false;
    let mut has_statistics = false;
    let mut is_cover_letter = false;
    let mut count = 0;
    for (index, line) in following.take_while(|line| !is_commit_start(line)).enumerate() {
        count += 1;
        is_cover_letter |=
            line.starts_with(b"Subject: [") && [" 0/", " 00/", " 000/"].iter().any(|zero| line.contains_str(zero));
        if ["diff --git ", "diff -r ", "Index: "].iter().any(|start| line.starts_with_str(start)) {
            if first_file.is_none() {
                first_file = Some(index);
            }
            if has_statistics {
                file_after_statistics = Some(index);
            }
            is_after_dashes = false;
            has_statistics = false;
        } else if line == b"---" || line.starts_with(b"@@ ") {
            is_after_dashes = line == b"---";
            has_statistics = false;
        } else if is_after_dashes {
            has_statistics |=
                line.starts_with(b" ") && (line.contains_str(" file changed") || line.contains_str(" files changed"));
        }
    }
    // A diff in a cover letter is between two versions of the series, and is no part of it.
    if is_cover_letter { count } else { file_after_statistics.or(first_file).unwrap_or(0) }
}
