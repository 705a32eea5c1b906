//! One side of one file, decoded and split into lines.

use crate::error::{Error, ErrorKind, Result};
use docent_protocol::{Lines, TextId, TextInfo};
use encoding_rs::Encoding;
use lru::LruCache;
use parking_lot::Mutex;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, LazyLock};
use xxhash_rust::xxh3;

pub const MAX_FILE_BYTES: u64 = 128 << 20;

/// Each value of parsed JSON takes up to forty times its own text.
const MAX_JSON_VALUES: usize = 500_000;

/// Texts are cheap to load again, so only about this much stays in memory.
const CACHE_BYTES: usize = 32 << 20;
/// Both sides of the file in view and of its neighbour stay, whatever their size.
const CACHE_FLOOR: usize = 4;

/// The texts in recent use, and their total size.
type Recent = (LruCache<TextId, Arc<Text>>, usize);
static RECENT: LazyLock<Mutex<Recent>> = LazyLock::new(|| Mutex::new((LruCache::unbounded(), 0)));

pub struct Text {
    pub id: TextId,
    /// Of the content alone. The store keeps contents under it.
    pub hash: String,
    /// The file's name without its folder, which picks the grammar.
    pub name: String,
    pub content: String,
    /// Where each line starts, and then where the last one ends.
    starts: Vec<u32>,
    pub has_bom: bool,
    /// The encoding that the bytes were not valid in.
    pub invalid_in: Option<&'static Encoding>,
}

impl Text {
    pub fn new(path: &str, content: String) -> Self {
        let mut starts = vec![0];
        starts.extend(memchr::memchr_iter(b'\n', content.as_bytes()).map(|at| at as u32 + 1));
        if starts.last() != Some(&(content.len() as u32)) {
            starts.push(content.len() as u32);
        }
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_owned();
        let hash = hash(content.as_bytes());
        let id = TextId(xxh3::xxh3_64(format!("{hash}{name}").as_bytes()));
        Text { id, hash, name, content, starts, has_bom: false, invalid_in: None }
    }

    pub fn decode(path: &str, bytes: &[u8], encoding: &'static Encoding) -> Self {
        let (content, used, invalid) = encoding.decode(bytes);
        let has_bom = Encoding::for_bom(bytes).is_some();
        Text { has_bom, invalid_in: invalid.then_some(used), ..Self::new(path, content.into_owned()) }
    }

    pub fn count(&self) -> u32 {
        self.starts.len() as u32 - 1
    }

    /// A line with its ending. Empty if there is no such line.
    pub fn raw_line(&self, line: u32) -> &str {
        match self.starts.get((line as usize).wrapping_sub(1)..) {
            Some(&[start, end, ..]) => &self.content[start as usize..end as usize],
            _ => "",
        }
    }

    pub fn line(&self, line: u32) -> &str {
        let raw = self.raw_line(line);
        raw.strip_suffix("\r\n").or(raw.strip_suffix('\n')).unwrap_or(raw)
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (1..=self.count()).map(|line| self.line(line))
    }

    pub fn quote(&self, lines: Lines) -> String {
        (lines.first..=lines.last.min(self.count())).map(|line| self.line(line)).collect::<Vec<_>>().join("\n")
    }

    pub fn info(&self) -> TextInfo {
        let lacks_last_newline = !self.content.is_empty() && !self.content.ends_with('\n');
        TextInfo { id: self.id, lines: self.count(), lacks_last_newline }
    }

    fn size(&self) -> usize {
        self.content.len() + self.starts.len() * 4 + 256
    }
}

pub fn hash(bytes: &[u8]) -> String {
    format!("{:032x}", xxh3::xxh3_128(bytes))
}

/// Git's test for a binary file.
pub fn looks_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(8000)]).is_some()
}

pub fn too_large() -> Error {
    Error::new(ErrorKind::TooLarge, "over the limit of 128 MiB for one file, so it is not shown")
}

/// Reads a regular file, and refuses anything that could block or never end.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |error: std::io::Error| match error.kind() {
        std::io::ErrorKind::NotFound => Error::not_found("no such file"),
        _ => Error::invalid(format!("cannot be read: {error}")),
    };
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() {
        return Err(Error::invalid(if metadata.is_dir() {
            "is a folder, not a file"
        } else {
            "is not a regular file"
        }));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    if bytes.len() as u64 > MAX_FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Keeps a text in memory for a while.
pub fn remember(text: &Arc<Text>) {
    let (texts, bytes) = &mut *RECENT.lock();
    *bytes += text.size();
    *bytes -= texts.put(text.id, text.clone()).map_or(0, |replaced| replaced.size());
    while *bytes > CACHE_BYTES && texts.len() > CACHE_FLOOR {
        *bytes -= texts.pop_lru().map_or(0, |(_, text)| text.size());
    }
}

pub fn recall(id: TextId) -> Option<Arc<Text>> {
    RECENT.lock().0.get(&id).cloned()
}

pub fn forget(id: TextId) {
    let (texts, bytes) = &mut *RECENT.lock();
    *bytes -= texts.pop(&id).map_or(0, |text| text.size());
}

pub fn forget_all() {
    *RECENT.lock() = (LruCache::unbounded(), 0);
}

/// Decodes a file that was written for docent itself: a walk, notes, the configuration.
pub fn decode_input(bytes: &[u8]) -> Result<std::borrow::Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (_, used, true) => {
            Err(Error::invalid(format!("the text is not valid {}", used.name())).hint("Save it as UTF-8."))
        }
    }
}

pub fn parse_json<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = decode_input(bytes)?;
    if count_commas(&text) >= MAX_JSON_VALUES {
        return Err(Error::new(ErrorKind::TooLarge, "JSON may hold at most 500,000 values"));
    }
    let value: serde_json::Value =
        serde_json::from_str(&text).map_err(|error| Error::invalid(format!("invalid JSON: {error}")))?;
    serde_path_to_error::deserialize(value).map_err(Error::invalid)
}

/// Those outside strings.
fn count_commas(json: &str) -> usize {
    let (mut count, mut is_in_string, mut bytes) = (0, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
