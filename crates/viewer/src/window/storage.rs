//! What the shell keeps for the viewer, where it outlasts the page. Keys and values are read by later builds, so
//! neither may change.

use crate::effect::Effect;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// By the id of the draft.
pub const DRAFTS: Table = Table { prefix: "draft/" };
/// By the id of the operation.
pub const UNSENT: Table = Table { prefix: "unsent/" };
/// The files and steps that have been on screen, by the id of the session.
pub const SHOWN: Table = Table { prefix: "shown/" };

/// The values whose keys have one prefix. Each is JSON.
pub struct Table {
    prefix: &'static str,
}

impl Table {
    /// Its ids and values. One that cannot be read stays in storage, for a build that can read it.
    pub fn load<Id: From<String>, T: DeserializeOwned>(
        &self,
        stored: &[(String, String)],
        effects: &mut Vec<Effect>,
    ) -> Vec<(Id, T)> {
        let mut rows = Vec::new();
        for (key, json) in stored {
            let Some(id) = key.strip_prefix(self.prefix) else { continue };
            match serde_json::from_str(json) {
                Ok(value) => rows.push((id.to_owned().into(), value)),
                Err(error) => effects.push(Effect::Log(format!("the stored {key} cannot be read: {error}"))),
            }
        }
        rows
    }

    pub fn put(&self, id: &str, value: &impl Serialize) -> Effect {
        Effect::Store(format!("{}{id}", self.prefix), Some(to_json(value)))
    }

    pub fn remove(&self, id: &str) -> Effect {
        Effect::Store(format!("{}{id}", self.prefix), None)
    }
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the viewer's records are plain data, which JSON can always hold")
}
