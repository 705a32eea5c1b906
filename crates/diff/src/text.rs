//! One side of one file, decoded and split into lines.

use docent_protocol::{LineNumber, LineRange, Lines, TextId, TextInfo};
use encoding_rs::Encoding;
use xxhash_rust::xxh3;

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

    pub fn line_numbers(&self) -> LineRange {
        LineRange::of_text(self.count())
    }

    pub fn last_line(&self) -> LineNumber {
        self.info().last_line()
    }

    /// A line with its ending. Empty if there is no such line.
    pub fn raw_line(&self, line: LineNumber) -> &str {
        match self.starts.get(line.index()..) {
            Some(&[start, end, ..]) => &self.content[start as usize..end as usize],
            _ => "",
        }
    }

    pub fn line(&self, line: LineNumber) -> &str {
        let raw = self.raw_line(line);
        raw.strip_suffix("\r\n").or(raw.strip_suffix('\n')).unwrap_or(raw)
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.line_numbers().map(|line| self.line(line))
    }

    pub fn quote(&self, lines: Lines) -> String {
        lines.range().intersection(&self.line_numbers()).map(|line| self.line(line)).collect::<Vec<_>>().join("\n")
    }

    pub fn info(&self) -> TextInfo {
        let lacks_last_newline = !self.content.is_empty() && !self.content.ends_with('\n');
        TextInfo { id: self.id, lines: self.count(), lacks_last_newline }
    }

    /// Roughly how many bytes of memory it takes.
    pub fn size(&self) -> usize {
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
