//! Cuts a change into parts that each fit in one prompt.

use crate::model::material::{MaterialFile, Row};

/// The material of one prompt.
#[derive(Default)]
pub struct Part<'a> {
    pub excerpts: Vec<Excerpt<'a>>,
    pub text: String,
}

/// Some rows of a file: all of them, unless it fills more than a part.
#[derive(Clone, Copy)]
pub struct Excerpt<'a> {
    pub file: &'a MaterialFile,
    pub rows: &'a [Row],
}

/// Packs the excerpts into parts of at most `room` bytes, which only a single long row can exceed. A file is split
/// only if it does not fit in a part of its own.
pub fn parts<'a>(excerpts: impl Iterator<Item = Excerpt<'a>>, room: usize) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    let mut part = Part::default();
    for Excerpt { file, rows } in excerpts {
        let rendered: Vec<_> = rows.iter().map(Row::render).collect();
        let size = file.heading.len() + rendered.iter().map(String::len).sum::<usize>();
        if !part.excerpts.is_empty() && part.text.len() + size > room {
            parts.push(std::mem::take(&mut part));
        }
        let mut start = 0;
        part.text.push_str(&file.heading);
        for (index, row) in rendered.iter().enumerate() {
            if index > start && part.text.len() + row.len() > room {
                part.excerpts.push(Excerpt { file, rows: &rows[start..index] });
                parts.push(part);
                part = Part { excerpts: Vec::new(), text: file.heading.clone() };
                start = index;
            }
            part.text.push_str(row);
        }
        part.excerpts.push(Excerpt { file, rows: &rows[start..] });
    }
    if !part.excerpts.is_empty() {
        parts.push(part);
    }
    parts
}
