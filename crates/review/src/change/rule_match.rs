//! What a file keeps for the flags, so that it is searched once.

use docent_protocol::{LineNumber, Side};

/// A changed line that a flag's rule matches, on either side.
pub struct RuleMatch {
    pub rule: usize,
    pub side: Side,
    pub line: LineNumber,
    pub hunk: usize,
    /// What the rule's group caught.
    pub name: Option<String>,
    /// The same for the same thing, wherever it is and however it is formatted.
    pub key: String,
}
