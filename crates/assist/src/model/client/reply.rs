//! A reply as it arrives, without the model's reasoning.

use docent_error::{Error, Result};

/// Ends a model that never stops. Token limits end an honest one long before.
const MAX_REPLY_BYTES: usize = 1 << 20;
const THOUGHT_START: &str = "<think>";
const THOUGHT_END: &str = "</think>";

pub enum Piece<'a> {
    Text(&'a str),
    /// The text so far was reasoning, or was broken off, and the reply begins again.
    Restart,
}

pub(super) struct Reply<'a> {
    take: &'a mut dyn FnMut(Piece) -> Result<()>,
    /// The change is about such tags, so one inside a line may be the answer's own word.
    may_quote_tag: bool,
    text: String,
    /// How much of `text` has been passed on or dropped.
    handled: usize,
    has_passed_text: bool,
    is_past_thought: bool,
}

impl<'a> Reply<'a> {
    pub fn new(material: &str, take: &'a mut dyn FnMut(Piece) -> Result<()>) -> Self {
        let may_quote_tag = material.contains(THOUGHT_END);
        Reply { take, may_quote_tag, text: String::new(), handled: 0, has_passed_text: false, is_past_thought: false }
    }

    pub fn has_begun(&self) -> bool {
        !self.text.is_empty()
    }

    pub fn push(&mut self, more: &str) -> Result<()> {
        let searched = self.text.floor_char_boundary(self.text.len().saturating_sub(THOUGHT_END.len()));
        self.text.push_str(more);
        if self.text.len() > MAX_REPLY_BYTES {
            return Err(Error::failed("the model's reply passed the limit of 1 MiB"));
        }
        if !self.is_past_thought {
            let mut tags = self.text[searched..].match_indices(THOUGHT_END).map(|(at, _)| searched + at);
            match tags.find(|at| self.is_thought(&self.text[..*at])) {
                Some(at) => {
                    self.take_back()?;
                    self.handled = at + THOUGHT_END.len();
                    self.is_past_thought = true;
                }
                None if self.is_marked_thought() || THOUGHT_START.starts_with(self.text.trim_start()) => return Ok(()),
                None => {}
            }
        }
        let undecided = (1..THOUGHT_END.len())
            .rfind(|length| !self.is_past_thought && self.text.ends_with(&THOUGHT_END[..*length]));
        self.pass_up_to(self.text.len() - undecided.unwrap_or(0))
    }

    /// Forgets all that has arrived, before the request is made again.
    pub fn restart(&mut self) -> Result<()> {
        self.text.clear();
        self.handled = 0;
        self.is_past_thought = false;
        self.take_back()
    }

    pub fn finish(&mut self) -> Result<()> {
        if self.is_marked_thought() && !self.is_past_thought {
            return Err(Error::failed("the model's reply ended inside its reasoning"));
        }
        self.pass_up_to(self.text.len())
    }

    /// Some servers put the opening tag in the prompt, so that only the closing one is in the reply. An answer
    /// may also speak of that tag, as a word of a sentence or inside its JSON.
    fn is_thought(&self, before_tag: &str) -> bool {
        let is_word = before_tag.ends_with([' ', '`', '\'', '"', '(', '/']) && !before_tag.ends_with(". ");
        let is_json = before_tag.trim_start().starts_with(['{', '[', '`']);
        let is_quoted = self.may_quote_tag || is_word || is_json || before_tag.contains(THOUGHT_START);
        self.is_marked_thought() || before_tag.is_empty() || before_tag.ends_with('\n') || !is_quoted
    }

    fn is_marked_thought(&self) -> bool {
        self.text.trim_start().starts_with(THOUGHT_START)
    }

    fn pass_up_to(&mut self, end: usize) -> Result<()> {
        if end <= self.handled {
            return Ok(());
        }
        self.has_passed_text = true;
        (self.take)(Piece::Text(&self.text[std::mem::replace(&mut self.handled, end)..end]))
    }

    fn take_back(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_passed_text) { (self.take)(Piece::Restart) } else { Ok(()) }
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
            let mut own = Reply::new(material, &mut take);
            characters.chunks(step).for_each(|piece| own.push(&String::from_iter(piece)).unwrap());
            assert_eq!(own.finish().ok().map(|()| passed).as_deref(), answer, "{reply} by {step}");
        }
    }
}
