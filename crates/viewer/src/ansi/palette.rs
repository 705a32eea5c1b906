//! What becomes of the theme's colours on a terminal that cannot show them all.

use crate::style::Colour;

/// The values that each channel can have in xterm's cube of colours.
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const FIRST_OF_CUBE: u8 = 16;
const FIRST_GREY: u8 = 232;
/// A colour whose channels are closer together than this is taken for a grey.
const MIN_CHROMA: u8 = 14;
/// A dark background with a channel this bright, or a light one with a channel this far below white, is a highlight.
const HIGHLIGHT: u8 = 0x46;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ColourDepth {
    #[default]
    TrueColour,
    /// xterm's 256.
    Indexed,
    /// Only bold, and reverse video for a highlight.
    Monochrome,
}

/// The nearest of xterm's 256 colours that keeps the hue. The very nearest would turn the faint green and red behind
/// changed lines into the same grey.
pub fn index_of(colour: Colour) -> u8 {
    let channels = colour.channels();
    let (weakest, strongest) = extremes(colour);
    if strongest - weakest < MIN_CHROMA {
        return grey_index(weakest.midpoint(strongest));
    }
    let mut levels = channels.map(nearest_level);
    if strongest < CUBE_LEVELS[1] {
        let level = if strongest < HIGHLIGHT { 1 } else { 2 };
        levels = channels.map(|channel| if strongest - channel < MIN_CHROMA / 2 { level } else { 0 });
    } else if levels == [5; 3] {
        levels = channels.map(|channel| if strongest - channel < MIN_CHROMA / 2 { 5 } else { 4 });
    }
    let [red, green, blue] = levels;
    FIRST_OF_CUBE + 36 * red + 6 * green + blue
}

/// Whether a background picks out a selection, a match or a changed word, and is not merely the tint of a row.
pub fn is_highlight(background: Colour) -> bool {
    let (weakest, strongest) = extremes(background);
    strongest >= HIGHLIGHT && weakest <= u8::MAX - HIGHLIGHT
}

fn extremes(colour: Colour) -> (u8, u8) {
    let [red, green, blue] = colour.channels();
    (red.min(green).min(blue), red.max(green).max(blue))
}

fn nearest_level(channel: u8) -> u8 {
    (0..6).min_by_key(|level| CUBE_LEVELS[usize::from(*level)].abs_diff(channel)).unwrap_or(0)
}

/// The greys go from 8 to 238 in steps of 10. White is the last colour of the cube.
fn grey_index(value: u8) -> u8 {
    if value > 246 { FIRST_GREY - 1 } else { FIRST_GREY + (value.saturating_sub(3) / 10).min(23) }
}

#[test]
fn faint_tints_keep_their_hues() {
    let dark_page_green_and_red = [0x14171c, 0x172b23, 0x301d23].map(Colour);
    assert_eq!(dark_page_green_and_red.map(index_of), [234, 22, 52]);
    let light_page_green_and_red = [0xfdfdfc, 0xe4f5e8, 0xfdecec].map(Colour);
    assert_eq!(light_page_green_and_red.map(index_of), [231, 194, 224]);
}
