//! Rows of styled text, and the escape codes that put them on a terminal.

mod theme;

pub use theme::{Colour, DARK, LIGHT, Theme};

use docent_protocol::visible;
use std::fmt::Write;
use unicode_width::UnicodeWidthChar;

/// The terminal is given this same measure, so the two always agree.
pub fn char_width(c: char) -> usize {
    c.width().unwrap_or(0).min(2)
}

/// How many bytes of printable ASCII it starts with.
pub fn plain_length(text: &str) -> usize {
    text.bytes().take_while(|byte| matches!(byte, b' '..=b'~')).count()
}

pub fn width(text: &str) -> usize {
    text.chars().map(char_width).sum()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub ink: Colour,
    pub paper: Colour,
    pub bold: bool,
}

/// One row of one pane. It never grows past its width.
pub struct Line {
    codes: String,
    pub used: usize,
    pub width: usize,
    /// The background of what is added next.
    pub paper: Colour,
    current: Option<Style>,
    /// A mark that combines has something to combine with.
    has_base: bool,
}

impl Line {
    pub fn new(width: usize, paper: Colour) -> Self {
        Line { codes: String::with_capacity(width * 2), used: 0, width, paper, current: None, has_base: false }
    }

    pub fn room(&self) -> usize {
        self.width - self.used
    }

    /// Adds any text, made safe. What does not fit ends in an ellipsis.
    pub fn add(&mut self, ink: Colour, text: &str) -> &mut Self {
        self.add_styled(Style { ink, paper: self.paper, bold: false }, text)
    }

    pub fn bold(&mut self, ink: Colour, text: &str) -> &mut Self {
        self.add_styled(Style { ink, paper: self.paper, bold: true }, text)
    }

    pub fn prose(&mut self, pieces: &[(Colour, bool, String)]) {
        for (ink, bold, text) in pieces {
            self.add_styled(Style { ink: *ink, paper: self.paper, bold: *bold }, text);
        }
    }

    fn add_styled(&mut self, style: Style, text: &str) -> &mut Self {
        if !text.is_empty() && text.len() <= self.room() && plain_length(text) == text.len() {
            self.put_ascii(style, text);
            return self;
        }
        let text = visible(text);
        let chars = || text.chars().map(|c| if c == '\t' { ' ' } else { c });
        let is_cut = chars().map(char_width).sum::<usize>() > self.room();
        for c in chars() {
            if is_cut && char_width(c) >= self.room() {
                break;
            }
            self.put(style, c);
        }
        if is_cut {
            self.put(style, '…');
        }
        self
    }

    /// Adds one character that is known to be safe, if it fits.
    pub fn put(&mut self, style: Style, c: char) {
        let width = char_width(c);
        if width > self.room() || (width == 0 && !self.has_base) {
            return;
        }
        // A code between a character and its mark would split them into two cells.
        if width > 0 {
            self.set(style);
        }
        self.codes.push(c);
        (self.used, self.has_base) = (self.used + width, true);
    }

    /// Adds printable ASCII that is known to fit.
    pub fn put_ascii(&mut self, style: Style, text: &str) {
        let is_blank = text.bytes().all(|byte| byte == b' ');
        self.set(self.current.filter(|_| is_blank).map_or(style, |current| Style { paper: style.paper, ..current }));
        self.codes.push_str(text);
        (self.used, self.has_base) = (self.used + text.len(), true);
    }

    /// Fills with the background up to a column.
    pub fn pad_to(&mut self, column: usize) -> &mut Self {
        let count = column.min(self.width).saturating_sub(self.used);
        if count > 0 {
            self.set(Style {
                paper: self.paper,
                ..self.current.unwrap_or(Style { ink: self.paper, paper: self.paper, bold: false })
            });
            if count > 8 {
                let _ = write!(self.codes, "\x1b[{count}X\x1b[{count}C");
            } else {
                self.codes.extend(std::iter::repeat_n(' ', count));
            }
            (self.used, self.has_base) = (self.used + count, false);
        }
        self
    }

    pub fn pad(&mut self, count: usize) -> &mut Self {
        self.pad_to(self.used + count)
    }

    /// Runs `draw` as if the line ended at `column`, then fills up to there.
    pub fn within(&mut self, column: usize, draw: impl FnOnce(&mut Line)) -> &mut Self {
        let whole = self.width;
        self.width = column.clamp(self.used, whole);
        draw(self);
        self.pad_to(column).width = whole;
        self
    }

    pub fn finish(mut self) -> String {
        self.pad_to(self.width);
        self.codes
    }

    fn set(&mut self, style: Style) {
        let old = self.current.replace(style);
        if old == Some(style) {
            return;
        }
        self.codes.push_str("\x1b[");
        if old.is_none_or(|old| old.bold != style.bold) {
            self.codes.push_str(if style.bold { "1;" } else { "22;" });
        }
        for (code, colour, was) in
            [("38;2;", style.ink, old.map(|old| old.ink)), ("48;2;", style.paper, old.map(|old| old.paper))]
        {
            if was != Some(colour) {
                self.codes.push_str(code);
                // A frame has a thousand of these, and `write!` would be a good part of a key's time.
                for channel in colour.channels() {
                    let digits = [channel / 100, channel / 10 % 10, channel % 10].map(|digit| char::from(b'0' + digit));
                    self.codes.extend(&digits[usize::from(channel < 100) + usize::from(channel < 10)..]);
                    self.codes.push(';');
                }
            }
        }
        self.codes.pop();
        self.codes.push('m');
    }
}

/// Breaks prose into safe lines of at most `columns`, at spaces where it can.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let (mut line, mut used, mut gap) = (String::new(), 0, 0);
        for c in visible(paragraph).replace('\t', "    ").chars() {
            if used + char_width(c) > columns.max(2) {
                let rest = line.split_off(if gap == 0 || c == ' ' || char_width(c) == 2 { line.len() } else { gap });
                lines.push(std::mem::replace(&mut line, rest));
                (used, gap) = (width(&line), 0);
                if c == ' ' {
                    continue;
                }
            }
            line.push(c);
            used += char_width(c);
            // Chinese and Japanese may break after any character.
            if c == ' ' || char_width(c) == 2 {
                gap = line.len();
            }
        }
        lines.push(line);
    }
    lines
}

/// The end of a path, if all of it does not fit.
pub fn tail(text: &str, columns: usize) -> String {
    let text = visible(text);
    let mut left = width(&text);
    if left <= columns {
        return text.into();
    }
    let is_dropped = |c: &char| {
        left >= columns.max(1) && {
            left -= char_width(*c);
            true
        }
    };
    "…".chars().chain(text.chars().skip_while(is_dropped)).collect()
}

/// A whole screen: for each row, its panes and the columns at which they start.
pub type Frame = Vec<Vec<(usize, String)>>;

/// Writes only the panes of rows that differ from the last frame.
#[derive(Default)]
pub struct Painter {
    last: Frame,
}

impl Painter {
    pub fn paint(&mut self, frame: Frame) -> String {
        let mut out = String::new();
        for (y, row) in frame.iter().enumerate() {
            for (x, codes) in row.iter().filter(|pane| !self.last.get(y).is_some_and(|old| old.contains(pane))) {
                let _ = write!(out, "\x1b[{};{}H{codes}", y + 1, x + 1);
            }
        }
        self.last = frame;
        out
    }
}
