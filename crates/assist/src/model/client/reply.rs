//! Passes a reply on as it arrives, without the model's reasoning.

use docent_error::{Error, Result};

/// This stops a model that never ends its reply. A working model reaches its token limit long before.
const MAX_REPLY_BYTES: usize = 1 << 20;
const REASONING_START: &str = "<think>";
const REASONING_END: &str = "</think>";

pub enum Piece<'a> {
    Text(&'a str),
    /// The text so far was reasoning, or was broken off, and the reply begins again.
    Restart,
}

pub(super) struct Reply<'a> {
    on_piece: &'a mut dyn FnMut(Piece) -> Result<()>,
    /// The prompt contains the closing tag, so one in the middle of a line may be the answer quoting it.
    may_quote_tag: bool,
    text: String,
    /// How much of `text` has been passed on or dropped.
    handled: usize,
    has_passed_text: bool,
    is_past_reasoning: bool,
}

impl<'a> Reply<'a> {
    pub fn new(material: &str, on_piece: &'a mut dyn FnMut(Piece) -> Result<()>) -> Self {
        let may_quote_tag = material.contains(REASONING_END);
        Reply {
            on_piece,
            may_quote_tag,
            text: String::new(),
            handled: 0,
            has_passed_text: false,
            is_past_reasoning: false,
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn push(&mut self, more: &str) -> Result<()> {
        // A tag may be split between two pieces, so the search starts a tag's length before the new text.
        let search_from = self.text.floor_char_boundary(self.text.len().saturating_sub(REASONING_END.len()));
        self.text.push_str(more);
        if self.text.len() > MAX_REPLY_BYTES {
            return Err(Error::failed("the model's reply passed the limit of 1 MiB"));
        }
        if self.is_past_reasoning {
            return self.pass_up_to(self.text.len());
        }
        let mut tags = self.text[search_from..].match_indices(REASONING_END).map(|(at, _)| search_from + at);
        if let Some(at) = tags.find(|at| self.is_reasoning(&self.text[..*at])) {
            self.retract()?;
            self.handled = at + REASONING_END.len();
            self.is_past_reasoning = true;
            return self.pass_up_to(self.text.len());
        }
        let may_become_opening_tag = REASONING_START.starts_with(self.text.trim_start());
        if self.starts_with_reasoning_tag() || may_become_opening_tag {
            return Ok(());
        }
        // An ending that could be the start of a closing tag is held back until more arrives.
        let held_back = (1..REASONING_END.len()).rfind(|length| self.text.ends_with(&REASONING_END[..*length]));
        self.pass_up_to(self.text.len() - held_back.unwrap_or(0))
    }

    /// Forgets all that has arrived, before the request is made again.
    pub fn restart(&mut self) -> Result<()> {
        self.text.clear();
        self.handled = 0;
        self.is_past_reasoning = false;
        self.retract()
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.starts_with_reasoning_tag() && !self.is_past_reasoning {
            return Err(Error::failed("the model's reply ended inside its reasoning"));
        }
        self.pass_up_to(self.text.len())
    }

    /// Whether the text before a closing tag is reasoning. It need not start with the opening tag, because some
    /// servers put that in the prompt. But an answer may also mention the closing tag, in a sentence or in its JSON.
    fn is_reasoning(&self, before_tag: &str) -> bool {
        let is_word = before_tag.ends_with([' ', '`', '\'', '"', '(', '/']) && !before_tag.ends_with(". ");
        let is_json = before_tag.trim_start().starts_with(['{', '[', '`']);
        let is_quoted = self.may_quote_tag || is_word || is_json || before_tag.contains(REASONING_START);
        self.starts_with_reasoning_tag() || before_tag.is_empty() || before_tag.ends_with('\n') || !is_quoted
    }

    fn starts_with_reasoning_tag(&self) -> bool {
        self.text.trim_start().starts_with(REASONING_START)
    }

    fn pass_up_to(&mut self, end: usize) -> Result<()> {
        if end <= self.handled {
            return Ok(());
        }
        self.has_passed_text = true;
        let start = self.handled;
        self.handled = end;
        (self.on_piece)(Piece::Text(&self.text[start..end]))
    }

    /// Tells the receiver to discard the text that it has been given, if there is any.
    fn retract(&mut self) -> Result<()> {
        if !self.has_passed_text {
            return Ok(());
        }
        self.has_passed_text = false;
        (self.on_piece)(Piece::Restart)
    }
}

#[test]
fn reasoning_is_dropped_however_it_is_marked_and_cut() {
    for (material, reply, answer) in [
        ("", " <think>a < b</think>Fix é <", Some("Fix é <")),
        ("", "So, é.\nDone.</think>\nFix", Some("\nFix")),
        ("</think>", "Strip </think> too", Some("Strip </think> too")),
        ("</think>", "On `</think>`.\n</think>Strip </think>", Some("Strip </think>")),
        ("", "Drop a lone </think>\n\nAnd <think></think>", Some("Drop a lone </think>\n\nAnd <think></think>")),
        ("", r#"{"comment":"a</think>"}"#, Some(r#"{"comment":"a</think>"}"#)),
        ("", "<think>Never ends", None),
    ] {
        let characters: Vec<_> = reply.chars().collect();
        for step in 1..characters.len() {
            let mut passed = String::new();
            let mut take = |piece: Piece| {
                match piece {
                    Piece::Text(text) => passed.push_str(text),
                    Piece::Restart => passed.clear(),
                }
                Ok(())
            };
            let mut filter = Reply::new(material, &mut take);
            for piece in characters.chunks(step) {
                filter.push(&String::from_iter(piece)).unwrap();
            }
            assert_eq!(filter.finish().ok().map(|()| passed).as_deref(), answer, "{reply} by {step}");
        }
    }
}
