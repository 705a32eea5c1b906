//! The two palettes.

use crate::style::Colour;
use docent_protocol::{Syntax, Tone};

#[derive(Debug, PartialEq)]
pub struct Theme {
    pub page: Colour,
    pub panel: Colour,
    pub text: Colour,
    pub dim: Colour,
    pub faint: Colour,
    pub accent: Colour,
    pub green: Colour,
    pub red: Colour,
    pub yellow: Colour,
    pub violet: Colour,
    blue: Colour,
    cyan: Colour,
    orange: Colour,
}

pub const DARK: Theme = Theme {
    page: Colour(0x14171c),
    panel: Colour(0x1e232b),
    text: Colour(0xd7dce5),
    dim: Colour(0x8d97a8),
    faint: Colour(0x5d6777),
    accent: Colour(0x6cb0ff),
    green: Colour(0x7fcf8e),
    red: Colour(0xf2818a),
    yellow: Colour(0xe6c37a),
    violet: Colour(0xc4a0f5),
    blue: Colour(0x8ab8f5),
    cyan: Colour(0x6fcbd3),
    orange: Colour(0xf0a673),
};

pub const LIGHT: Theme = Theme {
    page: Colour(0xfdfdfc),
    panel: Colour(0xeff1f4),
    text: Colour(0x22272f),
    dim: Colour(0x5f6977),
    faint: Colour(0x949ca8),
    accent: Colour(0x0b63ce),
    green: Colour(0x17762f),
    red: Colour(0xc22b39),
    yellow: Colour(0x8a5d00),
    violet: Colour(0x7a3fcb),
    blue: Colour(0x1a58b3),
    cyan: Colour(0x087079),
    orange: Colour(0xad4a07),
};

impl Theme {
    pub(crate) fn syntax(&self, syntax: Syntax) -> Colour {
        match syntax {
            Syntax::Plain => self.text,
            Syntax::Comment => self.dim,
            Syntax::Tag => self.red,
            Syntax::String => self.green,
            Syntax::Type => self.yellow,
            Syntax::Function => self.blue,
            Syntax::Keyword => self.violet,
            Syntax::Special => self.cyan,
            Syntax::Constant => self.orange,
        }
    }

    /// What to mix into a background to give it a hue. The light palette's own colours are dark
    /// enough for text, and would turn a background grey.
    pub(crate) fn tint(&self, colour: Colour) -> Colour {
        let tints = [(self.green, 0x2ebd59), (self.red, 0xff4d5a), (self.yellow, 0xf5b800), (self.violet, 0x9a6bff)];
        tints.into_iter().find(|(own, _)| *own == colour).map_or(colour, |(_, tint)| Colour(tint))
    }

    pub(crate) fn tone(&self, tone: Tone) -> Colour {
        self.tint(match tone {
            Tone::Match => self.yellow,
            Tone::Current => self.accent,
            Tone::Info => self.cyan,
            Tone::Warning => self.orange,
            Tone::Error => self.red,
            Tone::Dim => self.faint,
        })
    }
}
