//! The user's `config.toml`. Nothing in a repository is ever read as configuration.

mod model;

pub use model::{CommandLine, ModelSettings, Provider};

use crate::home::Home;
use docent_error::{Context, Error, Result};
use docent_protocol::keys::{self, Action};
use docent_protocol::{LayoutChoice, Settings, ThemeChoice};
use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub settings: Settings,
    /// The encoding of files that declare none.
    pub encoding: &'static Encoding,
    pub model: Option<ModelSettings>,
    pub open: OpenIn,
}

/// Where an opening command shows a review, unless a flag says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OpenIn {
    #[default]
    Auto,
    Browser,
    Terminal,
}

/// The file as it is written, before its values are checked.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    open: OpenIn,
    theme: ThemeChoice,
    font: Option<String>,
    #[serde(alias = "font-size")]
    font_size: Option<f64>,
    layout: LayoutChoice,
    #[serde(alias = "tab-width")]
    tab_width: Option<u8>,
    wrap: bool,
    encoding: Option<String>,
    keys: BTreeMap<Action, Keys>,
    model: Option<ModelSettings>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a key in quotes, or a list of them")]
enum Keys {
    One(String),
    Many(Vec<String>),
}

impl Default for Config {
    fn default() -> Self {
        Config { settings: Settings::default(), encoding: UTF_8, model: None, open: OpenIn::Auto }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let bytes = match std::fs::read(&home.config) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Self::default()),
            result => result.context(home.config.display())?,
        };
        Self::parse(&bytes).map_err(|error| error.about(home.config.display()))
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let file: ConfigFile = toml::from_str(&crate::input::decode_input(bytes)?)
            .map_err(|error| Error::invalid(error.to_string().trim_end()))?;
        let tab_width = file.tab_width.unwrap_or(Settings::default().tab_width);
        if !(1..=16).contains(&tab_width) {
            return Err(Error::invalid("tab_width must be from 1 to 16"));
        }
        if file.font_size.is_some_and(|size| !(6.0..=72.0).contains(&size)) {
            return Err(Error::invalid("font_size must be from 6 to 72"));
        }
        let keys = check_bindings(file.keys)?;
        let ConfigFile { theme, font, font_size, layout, wrap, .. } = file;
        let settings = Settings { theme, font, font_size, layout, tab_width, wrap, keys };
        let encoding = match &file.encoding {
            Some(label) => encoding(label)?,
            None => UTF_8,
        };
        Ok(Config { settings, encoding, model: file.model, open: file.open })
    }
}

/// Checks that every name is a key, and that no key is given to two actions.
fn check_bindings(table: BTreeMap<Action, Keys>) -> Result<BTreeMap<Action, Vec<String>>> {
    let mut bindings = BTreeMap::new();
    for (action, names) in table {
        let names = match names {
            Keys::One(name) => vec![name],
            Keys::Many(names) => names,
        };
        if let Some(name) = names.iter().find(|name| !keys::is_key(name)) {
            return Err(Error::invalid(format!("{name:?} is not a key"))
                .hint("Write keys like j, J, space, pagedown or ctrl+d."));
        }
        if let Some(name) = names.iter().find(|name| bindings.values().flatten().any(|taken| taken == *name)) {
            return Err(Error::invalid(format!("the key {name:?} is given to two actions")));
        }
        bindings.insert(action, names);
    }
    Ok(bindings)
}

/// The encoding that a name such as `gbk` stands for.
pub fn encoding(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::invalid(format!("unknown encoding {label:?}"))
            .hint("Use a name such as utf-8, windows-1252, gbk or shift_jis.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "theme = \"light\"\ntab_width = 8\nencoding = \"gbk\"\n[keys]\nnext = \"N\"\nquit = [\"Q\", \"ctrl+q\"]\n";

    #[test]
    fn it_reads_the_same_however_it_was_saved() {
        let clean = Config::parse(CLEAN.as_bytes()).unwrap();
        assert_eq!((clean.settings.tab_width, clean.encoding.name()), (8, "GBK"));
        let windows = format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"));
        assert_eq!(Config::parse(windows.as_bytes()).unwrap(), clean);
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Config::parse(&utf16).unwrap(), clean);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, cause) in [
            ("them = \"dark\"", "unknown field `them`"),
            ("tab_width = 0", "from 1 to 16"),
            ("encoding = \"klingon\"", "unknown encoding"),
            ("[keys]\nnxt = \"n\"", "unknown variant `nxt`"),
            ("[keys]\nnext = \"PgDn\"", "not a key"),
            ("[keys]\nnext = \"a\"\nquit = \"a\"", "two actions"),
        ] {
            let message = Config::parse(text.as_bytes()).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
