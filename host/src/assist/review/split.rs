//! Cuts a change into parts that each fit in one prompt.

use crate::assist::material::{Row, Shown};

#[derive(Default)]
pub struct Part<'a> {
    pub pieces: Vec<Piece<'a>>,
    pub text: String,
}

/// Some rows of a file: all of them, unless it fills more than a part.
pub struct Piece<'a> {
    pub file: &'a Shown,
    pub rows: &'a [Row],
}

/// No part has more than `room` bytes, unless a single row does.
pub fn parts(files: &[Shown], room: usize) -> Vec<Part<'_>> {
    let (mut parts, mut part) = (Vec::new(), Part::default());
    for file in files {
        let rendered: Vec<_> = file.rows.iter().map(Row::render).collect();
        let size = file.heading.len() + rendered.iter().map(String::len).sum::<usize>();
        if !part.pieces.is_empty() && part.text.len() + size > room {
            parts.push(std::mem::take(&mut part));
        }
        let mut start = 0;
        part.text.push_str(&file.heading);
        for (index, row) in rendered.iter().enumerate() {
            if index > start && part.text.len() + row.len() > room {
                part.pieces.push(Piece { file, rows: &file.rows[start..index] });
                parts.push(std::mem::replace(&mut part, Part { pieces: Vec::new(), text: file.heading.clone() }));
                start = index;
            }
            part.text.push_str(row);
        }
        part.pieces.push(Piece { file, rows: &file.rows[start..] });
    }
    parts.extend((!part.pieces.is_empty()).then_some(part));
    parts
}
