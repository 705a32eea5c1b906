//! The text of the help page, from the one table of keys.

use crate::keymap::Keymap;
use crate::style::{StyledLine, bold, line_width, paragraphs, plain};
use crate::theme::Theme;
use docent_protocol::keys::{Binding, GROUPS, Scope};

const COLUMN_WIDTH: usize = 54;
/// With room for two columns, this many groups go in the left one, which makes the two about as long.
const GROUPS_ON_THE_LEFT: usize = 2;
const MOUSE: &str = "Mouse: the wheel scrolls, a drag selects lines, and a click moves the cursor, unfolds, opens a \
                     file or presses a key in the bar.";
const TERMINAL: &str = "Terminal: ctrl+c closes this window without finishing, and ctrl+z suspends it. Hold Shift to \
                        select text with the terminal's own mouse.";

pub fn text(keymap: Keymap, columns: usize, theme: &Theme) -> Vec<StyledLine> {
    let (left, right) = GROUPS.split_at(if columns >= 2 * COLUMN_WIDTH { GROUPS_ON_THE_LEFT } else { GROUPS.len() });
    let mut rows = column(left, keymap, theme);
    let right = column(right, keymap, theme);
    rows.resize(rows.len().max(right.len()), StyledLine::new());
    for (row, right_part) in rows.iter_mut().zip(right) {
        row.push(plain(theme.text, " ".repeat(COLUMN_WIDTH.saturating_sub(line_width(row)))));
        row.extend(right_part);
    }
    rows.extend(paragraphs(theme.dim, MOUSE, columns));
    if keymap.is_in_terminal {
        rows.extend(paragraphs(theme.dim, TERMINAL, columns));
    }
    rows
}

fn column(groups: &[(&str, &'static [Binding])], keymap: Keymap, theme: &Theme) -> Vec<StyledLine> {
    let mut rows = Vec::new();
    for (name, bindings) in groups {
        rows.push(vec![bold(theme.text, *name)]);
        for binding in *bindings {
            if binding.scope.covers(keymap.walk) || binding.scope == Scope::Summary {
                let keys = keymap.keys(binding).collect::<Vec<_>>().join(" ");
                rows.push(vec![bold(theme.accent, format!("  {keys:16}")), plain(theme.dim, binding.help)]);
            }
        }
        rows.push(StyledLine::new());
    }
    rows
}
