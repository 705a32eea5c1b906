//! What the window has asked of the model and of the code index.

use docent_protocol::{Occurrence, RequestId};

#[derive(Default)]
pub struct Assist {
    /// Set while the model is at work.
    pub model: Option<ModelJob>,
    pub lookup: NameLookup,
}

pub struct ModelJob {
    pub request: RequestId,
    /// What the model is doing.
    pub progress: String,
}

/// The names on one line, of which one is being looked up.
#[derive(Default)]
pub struct NameLookup {
    pub names: Vec<String>,
    pub chosen: usize,
    /// The request for the chosen name. An answer to any other is out of date.
    pub request: Option<RequestId>,
    /// Unset until the index has answered.
    pub places: Option<Vec<Occurrence>>,
}

impl NameLookup {
    pub fn start(&mut self, names: Vec<String>) {
        *self = NameLookup { names, chosen: 0, request: None, places: None };
    }

    pub fn chosen_name(&self) -> Option<&String> {
        self.names.get(self.chosen)
    }

    /// Chooses the name that is `distance` places along the line, going round at the ends.
    pub fn choose_another(&mut self, distance: isize) {
        self.chosen = (self.chosen as isize + distance).rem_euclid(self.names.len().max(1) as isize) as usize;
        self.places = None;
    }

    pub fn places(&self) -> &[Occurrence] {
        self.places.as_deref().unwrap_or_default()
    }
}
