//! Keeps the viewer's values in the browser's local storage.
//!
//! If the storage is full or forbidden, the viewer still has its own copy for as long as the page lives.

use crate::log::OrLog;
use crate::window;
use wasm_bindgen::JsValue;

pub struct Storage {
    /// One page can talk to several daemons, so each key starts with its daemon's address.
    prefix: String,
}

impl Storage {
    pub fn new(socket_url: Option<&str>) -> Self {
        Storage { prefix: format!("docent/{}/", socket_url.unwrap_or_default()) }
    }

    /// Returns every key that belongs to this daemon, with its value.
    pub fn load(&self) -> Vec<(String, String)> {
        self.try_load().or_log("read the browser's storage").unwrap_or_default()
    }

    /// Stores a value, or with `None` removes it.
    pub fn store(&self, key: &str, value: Option<&str>) {
        self.try_store(key, value).or_log("write to the browser's storage");
    }

    fn try_load(&self) -> Result<Vec<(String, String)>, JsValue> {
        let storage = local_storage()?;
        let mut entries = Vec::new();
        for index in 0..storage.length()? {
            if let Some(full_key) = storage.key(index)?
                && let Some(key) = full_key.strip_prefix(&self.prefix)
                && let Some(value) = storage.get_item(&full_key)?
            {
                entries.push((key.to_owned(), value));
            }
        }
        Ok(entries)
    }

    fn try_store(&self, key: &str, value: Option<&str>) -> Result<(), JsValue> {
        let full_key = format!("{}{key}", self.prefix);
        match value {
            Some(value) => local_storage()?.set_item(&full_key, value),
            None => local_storage()?.remove_item(&full_key),
        }
    }
}

fn local_storage() -> Result<web_sys::Storage, JsValue> {
    window().local_storage()?.ok_or_else(|| "the page has no local storage".into())
}
