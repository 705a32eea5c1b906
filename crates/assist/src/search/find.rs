//! Finds names. FTS5 picks the files, and their stored text gives the lines.

use super::tables::FAULT;
use super::words;
use crate::clipped;
use bstr::ByteSlice;
use docent_error::{Context, Error, ErrorKind, Result};
use docent_protocol::Occurrence;
use rusqlite::Connection;
use std::collections::HashSet;

const MAX_QUERY_BYTES: usize = 500;
const MAX_LIMIT: usize = 10_000;
const MAX_LINE_BYTES: usize = 300;
const DEFINITION_LINES: usize = 8;
/// These come after code, and define nothing.
const PROSE: &[&str] = &["md", "markdown", "txt", "rst", "adoc", "po", "pot", "csv", "svg", "lock"];

pub struct Search<'a> {
    pub query: &'a str,
    /// Only this very name: no other spelling, and no longer name that holds it.
    pub exact: bool,
    pub limit: usize,
}

/// One pass over the index. Each finds worse matches than the one before.
#[derive(Clone, Copy)]
struct Pass {
    column: &'static str,
    definitions: bool,
    whole: bool,
}

const PASSES: [Pass; 4] = [
    Pass { column: "defined", definitions: true, whole: true },
    Pass { column: "defined_parts", definitions: true, whole: false },
    Pass { column: "names", definitions: false, whole: true },
    Pass { column: "parts", definitions: false, whole: false },
];

impl Search<'_> {
    /// The query's parts, in lower case.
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
        let (parts, mut found, mut seen) = (self.parts()?, Vec::new(), HashSet::new());
        // Every pass sees the same index, even if an update lands meanwhile.
        let _snapshot = connection.unchecked_transaction().context(FAULT)?;
        for pass in PASSES.into_iter().filter(|pass| pass.whole || !self.exact) {
            // A few more than fit are gathered, so that the query's own spelling can come first.
            let (start, enough) = (found.len(), if pass.definitions { 2 * self.limit } else { self.limit });
            if start >= self.limit {
                break;
            }
            for (path, blob) in candidates(connection, pass, &parts).context(FAULT)? {
                if found.len() >= enough {
                    break;
                }
                let places = self.places(pass, &parts, &path, &text(connection, blob)?, enough);
                found.extend(places.into_iter().filter(|place| seen.insert((path.clone(), place.line))));
            }
            found[start..].sort_by_key(|place| !words::names(&place.text[0]).any(|name| name == self.query));
        }
        found.truncate(self.limit);
        Ok(found)
    }

    fn places(&self, pass: Pass, parts: &[String], path: &str, text: &str, enough: usize) -> Vec<Occurrence> {
        let (whole, lower) = (parts.concat(), text.to_ascii_lowercase());
        let is_whole = |name: &str| if self.exact { name == self.query } else { words::folded(name) == whole };
        let is_match = |text: &str| {
            let has = |wanted: &String| {
                words::names(text).flat_map(words::parts).any(|part| part.eq_ignore_ascii_case(wanted))
            };
            if pass.whole { words::names(text).any(is_whole) } else { parts.iter().all(has) }
        };
        let (mut places, mut line, mut counted_to, mut read_to) = (Vec::new(), 1, 0, 0);
        // Only lines that hold the longest part are worth splitting into names.
        for at in lower.as_bytes().find_iter(parts.iter().max_by_key(|part| part.len()).expect("there is one")) {
            if at < read_to {
                continue;
            }
            let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
            read_to = text[at..].find('\n').map_or(text.len(), |length| at + length);
            let content = &text[start..read_to];
            if !(if pass.definitions { words::defined(content).is_some_and(is_match) } else { is_match(content) }) {
                continue;
            }
            line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_to..start]).count() as u32;
            counted_to = start;
            let lines = text[start..].lines().take(if pass.definitions { DEFINITION_LINES } else { 1 });
            let text = lines.map(|line| clipped(line, MAX_LINE_BYTES).into()).collect();
            places.push(Occurrence { path: path.into(), line, is_definition: pass.definitions, text });
            // Up to `enough` of them may have been found by an earlier pass.
            if places.len() >= 2 * enough {
                break;
            }
        }
        places
    }
}

/// The files that have the query's words, with their blobs.
fn candidates(connection: &Connection, pass: Pass, parts: &[String]) -> rusqlite::Result<Vec<(String, i64)>> {
    // A part holds only letters and digits, so nothing in it can end the quotes.
    let terms = if pass.whole { vec![parts.concat()] } else { parts.to_vec() };
    let terms: Vec<_> = terms.iter().map(|term| format!("{} : \"{term}\"", pass.column)).collect();
    let mut statement = connection.prepare_cached(
        "SELECT path, id FROM words JOIN blobs ON id = words.rowid JOIN files USING (hash) WHERE words MATCH ?",
    )?;
    let read = |row: &rusqlite::Row| Ok((row.get::<_, Vec<u8>>(0)?.to_str_lossy().into_owned(), row.get(1)?));
    let mut files: Vec<(String, i64)> =
        statement.query_map([terms.join(" AND ")], read)?.collect::<rusqlite::Result<_>>()?;
    files.retain(|(path, _)| !(pass.definitions && is_prose(path)));
    files.sort_by_cached_key(|(path, _)| (is_prose(path), path.clone()));
    Ok(files)
}

fn text(connection: &Connection, blob: i64) -> Result<String> {
    let mut statement = connection.prepare_cached("SELECT text FROM blobs WHERE id = ?").context(FAULT)?;
    let packed: Vec<u8> = statement.query_row([blob], |row| row.get(0)).context(FAULT)?;
    String::from_utf8(lz4_flex::block::decompress_size_prepended(&packed).context(FAULT)?).context(FAULT)
}

fn is_prose(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| PROSE.contains(&extension))
}
