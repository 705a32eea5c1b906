//! How the person likes to look at things. A window has one set of these, which outlasts its sessions.

use crate::theme::{DARK, Theme};
use docent_protocol::{LayoutChoice, Settings};

#[derive(Clone, Copy, PartialEq)]
pub struct ViewOptions {
    pub columns: usize,
    pub rows: usize,
    pub theme: &'static Theme,
    pub tab_width: usize,
    pub layout: LayoutChoice,
    /// Whether to show the file tree. Unset until the person has chosen, and then the width decides.
    pub tree: Option<bool>,
    pub wrap: bool,
    pub ignore_whitespace: bool,
    /// Whether a walk shows each step's diff in place of its code.
    pub diff_view: bool,
}

impl ViewOptions {
    pub fn new(columns: usize, rows: usize, settings: &Settings) -> Self {
        let options = ViewOptions {
            columns,
            rows,
            theme: &DARK,
            tab_width: 1,
            layout: LayoutChoice::Auto,
            tree: None,
            wrap: false,
            ignore_whitespace: false,
            diff_view: false,
        };
        options.resized(columns, rows).configured(settings)
    }

    /// The screen always has room for one wide character.
    pub fn resized(self, columns: usize, rows: usize) -> Self {
        ViewOptions { columns: columns.max(2), rows: rows.max(1), ..self }
    }

    pub fn configured(self, settings: &Settings) -> Self {
        let tab_width = settings.tab_width.max(1).into();
        ViewOptions { tab_width, layout: settings.layout, wrap: settings.wrap, ..self }
    }
}
