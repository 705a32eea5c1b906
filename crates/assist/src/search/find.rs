//! Finds names. FTS5 picks the files, and their stored text gives the lines.

use super::tables::ERROR_CONTEXT;
use super::words;
use crate::clipped;
use bstr::ByteSlice;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_protocol::{LineNumber, Occurrence};
use rusqlite::Connection;
use std::collections::HashSet;

const MAX_QUERY_BYTES: usize = 500;
const MAX_LIMIT: usize = 10_000;
const MAX_LINE_BYTES: usize = 300;
/// How many lines of a definition are returned.
const DEFINITION_LINES: usize = 8;
/// Files with these extensions are listed after code, and are never searched for definitions.
const PROSE_EXTENSIONS: &[&str] = &["md", "markdown", "txt", "rst", "adoc", "po", "pot", "csv", "svg", "lock"];

pub struct Search<'a> {
    pub query: &'a str,
    /// Match only this exact name, and not another spelling of it or a longer name that contains it.
    pub exact: bool,
    pub limit: usize,
}

/// One query of the index.
#[derive(Clone, Copy)]
struct Pass {
    column: &'static str,
    only_definitions: bool,
    /// The query must be a whole name, and not just some of a name's parts.
    whole_name: bool,
}

/// The passes in the order in which they run, which is from the best matches to the worst.
const PASSES: [Pass; 4] = [
    Pass { column: "defined", only_definitions: true, whole_name: true },
    Pass { column: "defined_parts", only_definitions: true, whole_name: false },
    Pass { column: "names", only_definitions: false, whole_name: true },
    Pass { column: "parts", only_definitions: false, whole_name: false },
];

impl Search<'_> {
    /// Checks the search, and returns the query's parts in lower case.
    pub(super) fn parts(&self) -> Result<Vec<String>> {
        if self.query.len() > MAX_QUERY_BYTES {
            return Err(Error::new(ErrorKind::TooLarge, "a query may be at most 500 bytes"));
        }
        if !(1..=MAX_LIMIT).contains(&self.limit) {
            return Err(Error::invalid("the limit must be from 1 to 10,000"));
        }
        let parts: Vec<_> = words::names(self.query).flat_map(words::parts).map(str::to_ascii_lowercase).collect();
        if parts.is_empty() {
            return Err(Error::invalid("the query holds no name").hint("For other text, use `git grep`."));
        }
        Ok(parts)
    }

    pub(super) fn run(&self, connection: &Connection) -> Result<Vec<Occurrence>> {
        let parts = self.parts()?;
        let mut found = Vec::new();
        let mut seen = HashSet::new();
        // Every pass sees the same index, even if an update lands meanwhile.
        let _snapshot = connection.unchecked_transaction().context(ERROR_CONTEXT)?;
        for pass in PASSES.into_iter().filter(|pass| pass.whole_name || !self.exact) {
            let start = found.len();
            if start >= self.limit {
                break;
            }
            // More definitions are gathered than fit, so that those with the query's own spelling can come first.
            let enough = if pass.only_definitions { 2 * self.limit } else { self.limit };
            for (path, blob) in load_candidates(connection, pass, &parts).context(ERROR_CONTEXT)? {
                if found.len() >= enough {
                    break;
                }
                let text = load_text(connection, blob)?;
                for place in self.find_in_file(pass, &parts, &path, &text, enough) {
                    if seen.insert((path.clone(), place.line)) {
                        found.push(place);
                    }
                }
            }
            found[start..].sort_by_key(|place| !words::names(&place.text[0]).any(|name| name == self.query));
        }
        found.truncate(self.limit);
        Ok(found)
    }

    fn find_in_file(&self, pass: Pass, parts: &[String], path: &str, text: &str, enough: usize) -> Vec<Occurrence> {
        let folded_query = parts.concat();
        let is_query = |name: &str| if self.exact { name == self.query } else { words::folded(name) == folded_query };
        let is_match = |text: &str| {
            if pass.whole_name {
                words::names(text).any(is_query)
            } else {
                parts.iter().all(|part| has_part(text, part))
            }
        };
        let lines_shown = if pass.only_definitions { DEFINITION_LINES } else { 1 };

        let mut places = Vec::new();
        // `line_number` is that of the line which starts at `counted_to`.
        let mut line_number = LineNumber::FIRST;
        let mut counted_to = 0;
        let mut line_end = 0;
        // Only lines that hold the longest part are worth splitting into names.
        let longest_part = parts.iter().max_by_key(|part| part.len()).expect("a query has at least one part");
        for at in text.to_ascii_lowercase().as_bytes().find_iter(longest_part) {
            if at < line_end {
                continue;
            }
            let line_start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
            line_end = text[at..].find('\n').map_or(text.len(), |length| at + length);
            let line = &text[line_start..line_end];
            let searched = if pass.only_definitions { words::defined(line) } else { Some(line) };
            if !searched.is_some_and(is_match) {
                continue;
            }
            line_number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_to..line_start]).count() as u32;
            counted_to = line_start;
            let lines = text[line_start..].lines().take(lines_shown);
            places.push(Occurrence {
                path: path.into(),
                line: line_number,
                is_definition: pass.only_definitions,
                text: lines.map(|line| clipped(line, MAX_LINE_BYTES).into()).collect(),
            });
            // Up to `enough` of them may have been found by an earlier pass.
            if places.len() >= 2 * enough {
                break;
            }
        }
        places
    }
}

fn has_part(text: &str, wanted: &str) -> bool {
    words::names(text).flat_map(words::parts).any(|part| part.eq_ignore_ascii_case(wanted))
}

/// The paths of the files that have the query's words, with the ids of their blobs. Code comes before prose.
fn load_candidates(connection: &Connection, pass: Pass, parts: &[String]) -> rusqlite::Result<Vec<(String, i64)>> {
    let terms = if pass.whole_name { vec![parts.concat()] } else { parts.to_vec() };
    // A part holds only letters and digits, so nothing in it can end the quotes.
    let terms: Vec<_> = terms.iter().map(|term| format!("{} : \"{term}\"", pass.column)).collect();
    let mut statement = connection.prepare_cached(
        "SELECT path, id FROM words JOIN blobs ON id = words.rowid JOIN files USING (hash) WHERE words MATCH ?",
    )?;
    let read = |row: &rusqlite::Row| Ok((row.get::<_, Vec<u8>>(0)?.to_str_lossy().into_owned(), row.get(1)?));
    let mut files: Vec<(String, i64)> =
        statement.query_map([terms.join(" AND ")], read)?.collect::<rusqlite::Result<_>>()?;
    if pass.only_definitions {
        files.retain(|(path, _)| !is_prose(path));
    }
    files.sort_by_cached_key(|(path, _)| (is_prose(path), path.clone()));
    Ok(files)
}

fn load_text(connection: &Connection, blob: i64) -> Result<String> {
    let mut statement = connection.prepare_cached("SELECT text FROM blobs WHERE id = ?").context(ERROR_CONTEXT)?;
    let packed: Vec<u8> = statement.query_row([blob], |row| row.get(0)).context(ERROR_CONTEXT)?;
    let bytes = lz4_flex::block::decompress_size_prepended(&packed).context(ERROR_CONTEXT)?;
    String::from_utf8(bytes).context(ERROR_CONTEXT)
}

fn is_prose(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| PROSE_EXTENSIONS.contains(&extension))
}
