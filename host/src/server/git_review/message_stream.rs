//! Streams a commit message over a protocol that cannot take text back.

use docent_assist::model::Piece;
use docent_error::{Error, Result};

const LONGEST_SUBJECT: usize = 100;

/// A reply is held until its first line looks like a subject. Otherwise it may be reasoning, and is held to its end.
pub struct MessageStream<F> {
    send: F,
    /// Unset once the text flows.
    held: Option<Vec<String>>,
}

impl<F: Fn(&str)> MessageStream<F> {
    pub fn new(send: F) -> Self {
        MessageStream { send, held: Some(Vec::new()) }
    }

    pub fn take(&mut self, piece: Piece) -> Result<()> {
        match (piece, &mut self.held) {
            (Piece::Restart, Some(held)) => held.clear(),
            (Piece::Restart, None) => {
                return Err(Error::failed("the model began its message again, so the text so far is not it"));
            }
            (Piece::Text(text), None) => (self.send)(text),
            (Piece::Text(text), Some(held)) => {
                held.push(text.into());
                let is_subject =
                    |line: &str| line.len() <= LONGEST_SUBJECT && !line.ends_with(['.', ':', '?', '。', '：']);
                if text.contains('\n') && held.concat().lines().next().is_some_and(is_subject) {
                    self.release();
                }
            }
        }
        Ok(())
    }

    pub fn release(&mut self) {
        for text in self.held.take().unwrap_or_default() {
            (self.send)(&text);
        }
    }
}
