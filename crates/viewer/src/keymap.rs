//! The table of keys, with the user's own laid over it.

use docent_protocol::keys::{Action, Binding, GROUPS, Scope};
use std::collections::BTreeMap;

/// In a terminal these mean what they do in any program there, and are no action's.
const TERMINALS_KEYS: [&str; 2] = ["ctrl+c", "ctrl+z"];

#[derive(Clone, Copy)]
pub struct Keymap<'a> {
    pub custom: &'a BTreeMap<Action, Vec<String>>,
    pub walk: bool,
    pub on_summary: bool,
    pub is_in_terminal: bool,
}

impl<'a> Keymap<'a> {
    pub fn action(self, key: &str) -> Option<Action> {
        self.bindings().find(|binding| self.keys(binding).any(|own| own == key)).map(|binding| binding.action)
    }

    /// A default key that the user has given to another action is no longer this one's.
    pub fn keys(self, binding: &'a Binding) -> impl Iterator<Item = &'a str> {
        let custom = self.custom.get(&binding.action);
        let is_free = move |key: &&str| custom.is_none() && !self.custom.values().flatten().any(|taken| taken == key);
        let keys = custom.into_iter().flatten().map(String::as_str).chain(binding.keys.iter().copied().filter(is_free));
        keys.filter(move |key| !(self.is_in_terminal && TERMINALS_KEYS.contains(key)))
    }

    /// The key to show for an action.
    pub fn key(self, action: Action) -> &'a str {
        self.bindings()
            .find(|binding| binding.action == action)
            .and_then(|binding| self.keys(binding).next())
            .unwrap_or("")
    }

    fn bindings(self) -> impl Iterator<Item = &'static Binding> {
        let all = || GROUPS.iter().flat_map(|(_, bindings)| *bindings);
        let on_summary = all().filter(move |binding| self.on_summary && binding.scope == Scope::Summary);
        on_summary.chain(all().filter(move |binding| binding.scope.covers(self.walk)))
    }
}
