//! Follows the user's configuration, and whether the surroundings are light or dark.

use crate::effect::{Effect, Event};
use crate::options::ViewOptions;
use crate::theme::{DARK, LIGHT};
use crate::window::Window;
use docent_protocol::{Settings, ThemeChoice};

/// What the person has toggled stays, unless the configuration has changed.
pub fn configure(window: &mut Window, settings: Settings) {
    if settings != window.settings {
        window.set_options(window.options.configured(&settings));
        window.settings = settings;
        apply_theme(window);
    }
}

pub fn prefer_dark(window: &mut Window, dark: bool) {
    window.prefers_dark = dark;
    apply_theme(window);
}

fn apply_theme(window: &mut Window) {
    let dark = match window.settings.theme {
        ThemeChoice::Auto => window.prefers_dark,
        ThemeChoice::Dark => true,
        ThemeChoice::Light => false,
    };
    let theme = if dark { &DARK } else { &LIGHT };
    window.set_options(ViewOptions { theme, ..window.options });
    window.effects.push(Effect::Emit(Event::Look {
        dark,
        background: theme.page.to_hex(),
        font: window.settings.font.clone(),
        font_size: window.settings.font_size,
    }));
}
