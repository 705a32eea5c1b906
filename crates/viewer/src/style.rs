//! Colours, and text that carries them.

/// `0xRRGGBB`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub(crate) u32);

impl Colour {
    pub fn channels(self) -> [u8; 3] {
        let [_, red, green, blue] = self.0.to_be_bytes();
        [red, green, blue]
    }

    /// As CSS writes it: `#rrggbb`.
    pub fn to_hex(self) -> String {
        format!("#{:06x}", self.0)
    }

    /// This colour with `percent` of another mixed in.
    pub(crate) fn mix(self, other: Colour, percent: u32) -> Colour {
        let mix_channel = |shift: u32| {
            let own = (self.0 >> shift) & 0xff;
            let added = (other.0 >> shift) & 0xff;
            ((own * (100 - percent) + added * percent) / 100) << shift
        };
        Colour(mix_channel(16) | mix_channel(8) | mix_channel(0))
    }
}

/// How one cell looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Style {
    pub foreground: Colour,
    pub background: Colour,
    pub bold: bool,
}

/// A piece of prose in one style. It takes its background from the row that it is drawn on.
#[derive(Clone)]
pub struct TextSpan {
    pub text: String,
    pub foreground: Colour,
    pub bold: bool,
}

/// One row of text that is not code.
pub type StyledLine = Vec<TextSpan>;

pub fn plain(foreground: Colour, text: impl Into<String>) -> TextSpan {
    TextSpan { text: text.into(), foreground, bold: false }
}

pub fn bold(foreground: Colour, text: impl Into<String>) -> TextSpan {
    TextSpan { text: text.into(), foreground, bold: true }
}

pub fn line_width(line: &[TextSpan]) -> usize {
    line.iter().map(|span| crate::text::width(&span.text)).sum()
}

/// Moves a line to the right.
pub fn indented(columns: usize, mut line: StyledLine) -> StyledLine {
    if let Some(first) = line.first() {
        line.insert(0, plain(first.foreground, " ".repeat(columns)));
    }
    line
}

/// Text of one colour, wrapped to `columns`.
pub fn paragraphs(foreground: Colour, text: &str, columns: usize) -> Vec<StyledLine> {
    crate::text::wrap(text, columns).into_iter().map(|line| vec![plain(foreground, line)]).collect()
}
