//! What files need in order to load themselves.

use super::{Revisions, TextCache};
use docent_error::LogError;
use docent_store::Store;
use docent_system::config::Config;
use docent_system::home::Home;
use encoding_rs::Encoding;
use std::sync::Arc;

pub struct Sources {
    pub store: Arc<Store>,
    /// For files that declare none.
    pub encoding: &'static Encoding,
    pub texts: Arc<TextCache>,
    pub revisions: Arc<Revisions>,
}

impl Sources {
    /// A mistake in the configuration is reported by the command and in the window, and must not also
    /// keep a stored session from coming back.
    pub fn load(home: &Home, store: Arc<Store>, texts: Arc<TextCache>, revisions: Arc<Revisions>) -> Self {
        let config = Config::load(home).or_debug("reading the configuration").unwrap_or_default();
        Sources { store, encoding: config.encoding, texts, revisions }
    }
}
