//! Names a key press as the table of keys does, whatever the keyboard's layout and Caps Lock.

use docent_protocol::keys::NAMED_KEYS;

/// The keys that are not letters on a US keyboard: the browser's name for each place, then its two characters.
const US_PUNCTUATION: &[(&str, [char; 2])] = &[
    ("Backquote", ['`', '~']),
    ("BracketLeft", ['[', '{']),
    ("BracketRight", [']', '}']),
    ("Backslash", ['\\', '|']),
    ("Semicolon", [';', ':']),
    ("Quote", ['\'', '"']),
    ("Comma", [',', '<']),
    ("Period", ['.', '>']),
    ("Slash", ['/', '?']),
];

/// What a browser says of one press.
#[derive(Default)]
pub struct KeyPress {
    /// The character that it types, or the browser's name for the key.
    pub key: String,
    /// Its place on the keyboard, such as `KeyA`.
    pub code: String,
    /// The browser takes it for one of the keys A to Z, as it does for the `;` in Q's place on a Greek keyboard.
    pub is_letter_key: bool,
    pub shift: bool,
    pub caps_lock: bool,
    /// Control, or Command.
    pub control: bool,
    pub alt: bool,
    pub alt_graph: bool,
}

impl KeyPress {
    /// The names to try, in order: by what it types, and where that is no Latin letter, by its place too.
    pub fn names(&self) -> Vec<String> {
        let Some(typed) = self.key.parse::<char>().ok().filter(|typed| *typed != ' ') else {
            let named = NAMED_KEYS.iter().find(|(browser, _)| *browser == self.key);
            return vec![self.with_modifiers(named.map_or(self.key.as_str(), |(_, ours)| ours))];
        };
        // Many keyboards need AltGr or Option to type a bracket.
        if self.alt_graph || (self.alt && !self.control && typed.is_ascii_punctuation()) {
            return vec![typed.into()];
        }
        let own = match (self.caps_lock, self.shift) {
            (false, _) => typed.to_string(),
            (true, true) => typed.to_uppercase().to_string(),
            (true, false) => typed.to_lowercase().to_string(),
        };
        let is_latin = typed <= '\u{24f}' || ('\u{1e00}'..='\u{1eff}').contains(&typed);
        let goes_by_place = !is_latin || (self.is_letter_key && !typed.is_alphanumeric());
        let by_place = self.us_character().filter(|_| goes_by_place).map(String::from);
        // Hebrew has `/` in Q's place, and a second one where a US keyboard does.
        let names = if is_latin { [by_place, Some(own)] } else { [Some(own), by_place] };
        names.iter().flatten().map(|name| self.with_modifiers(name)).collect()
    }

    /// The character that it puts in a text, if it is not a command.
    pub fn typed_character(&self) -> Option<char> {
        self.key.parse().ok().filter(|_| self.alt_graph || !(self.control || self.alt))
    }

    fn us_character(&self) -> Option<char> {
        match self.code.strip_prefix("Key").and_then(|letter| letter.parse::<char>().ok()) {
            Some(letter) if self.shift => Some(letter),
            Some(letter) => Some(letter.to_ascii_lowercase()),
            None => {
                US_PUNCTUATION.iter().find(|(code, _)| *code == self.code).map(|(_, own)| own[usize::from(self.shift)])
            }
        }
    }

    fn with_modifiers(&self, name: &str) -> String {
        format!("{}{}{name}", if self.control { "ctrl+" } else { "" }, if self.alt { "alt+" } else { "" })
    }
}

#[test]
fn a_key_is_named_by_shift_and_if_need_be_by_its_place() {
    for (key, code, state, names) in [
        ("A", "KeyA", "letter caps", "a"),
        ("a", "KeyA", "letter caps shift", "A"),
        ("A", "KeyA", "letter shift", "A"),
        ("D", "KeyD", "letter caps control", "ctrl+d"),
        ("с", "KeyC", "letter", "с c"),
        ("Ф", "KeyA", "letter caps", "ф a"),
        ("Ф", "KeyA", "letter shift", "Ф A"),
        ("в", "KeyD", "letter control", "ctrl+в ctrl+d"),
        ("ъ", "BracketRight", "", "ъ ]"),
        (";", "KeyQ", "letter", "q ;"),
        // Dvorak, AZERTY, Lithuanian and German keyboards have their own letters.
        ("'", "KeyQ", "", "'"),
        ("a", "KeyQ", "letter", "a"),
        ("ą", "KeyQ", "letter", "ą"),
        ("@", "KeyQ", "letter graph", "@"),
        ("[", "Digit5", "alt", "["),
        (" ", "Space", "shift", "space"),
        ("ArrowUp", "ArrowUp", "caps alt", "alt+up"),
    ] {
        let has = |word| state.contains(word);
        let press = KeyPress {
            key: key.into(),
            code: code.into(),
            is_letter_key: has("letter"),
            shift: has("shift"),
            caps_lock: has("caps"),
            control: has("control"),
            alt: has("alt"),
            alt_graph: has("graph"),
        };
        assert_eq!(press.names().join(" "), names, "{key} {state}");
    }
}
