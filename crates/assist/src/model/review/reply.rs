//! Reads findings out of a reply while it is still arriving, whatever prose or fences surround them.

use super::Severity;
use crate::clipped;
use docent_error::{Error, Result};
use docent_protocol::counted;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;

/// A finding as the model gave it. Its file and line may not exist.
#[derive(Debug, Deserialize)]
pub struct Claim {
    #[serde(default, alias = "path")]
    file: Value,
    #[serde(default)]
    line: Value,
    #[serde(default)]
    severity: Value,
    pub comment: String,
}

#[derive(Default)]
pub struct Reader {
    text: String,
    /// Nothing before this can start another finding.
    read_to: usize,
    found: usize,
    /// Findings that follow prose. They are held back, because the prose may turn out to be reasoning and they only
    /// its drafts.
    held: Vec<Claim>,
}

/// The shape that the instructions ask for.
pub fn schema(files: BTreeSet<&str>) -> Value {
    // Providers limit the size of an enum.
    let file =
        if files.len() <= 100 { json!({ "type": "string", "enum": files }) } else { json!({ "type": "string" }) };
    let object = |properties: Value| {
        let required: Vec<_> = properties.as_object().into_iter().flat_map(|all| all.keys().cloned()).collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    };
    let finding = object(json!({
        "file": file,
        "line": { "type": "integer" },
        "severity": { "type": "string", "enum": ["error", "warning", "suggestion"] },
        "comment": { "type": "string" },
    }));
    object(json!({ "findings": { "type": "array", "items": finding } }))
}

impl Claim {
    pub fn file(&self) -> &str {
        self.file.as_str().unwrap_or_default()
    }

    pub fn line(&self) -> Option<i64> {
        self.line.as_i64().or_else(|| self.line.as_str()?.trim().parse().ok())
    }

    pub fn severity(&self) -> Severity {
        match self.severity.as_str().unwrap_or_default().to_lowercase().as_str() {
            "error" | "critical" | "high" => Severity::Error,
            "warning" | "medium" => Severity::Warning,
            _ => Severity::Suggestion,
        }
    }
}

impl Reader {
    /// The findings that `more` completes.
    pub fn push(&mut self, more: &str) -> Vec<Claim> {
        self.text.push_str(more);
        // Only a closing brace can complete a finding.
        let mut claims = if more.contains('}') { self.parse_new_claims() } else { Vec::new() };
        self.found += claims.len();
        if !self.text.trim_start().starts_with(['{', '[', '`']) {
            self.held.append(&mut claims);
        }
        claims
    }

    /// Tries to parse a finding at each opening brace that has not been ruled out.
    fn parse_new_claims(&mut self) -> Vec<Claim> {
        let mut claims = Vec::new();
        let mut position = self.read_to;
        // An object that is not complete yet may still become a finding, so `read_to` must not pass its start.
        let mut has_incomplete_object = false;
        while let Some(offset) = self.text[position..].find('{') {
            let start = position + offset;
            let mut values = serde_json::Deserializer::from_str(&self.text[start..]).into_iter::<Claim>();
            position = start + 1;
            match values.next() {
                Some(Ok(claim)) => {
                    position = start + values.byte_offset();
                    has_incomplete_object = false;
                    claims.push(claim);
                }
                Some(Err(error)) => has_incomplete_object |= error.is_eof(),
                None => {}
            }
            if !has_incomplete_object {
                self.read_to = position;
            }
        }
        claims
    }

    /// The findings that were held back. Call it once the reply is complete.
    pub fn take_held(&mut self) -> Vec<Claim> {
        std::mem::take(&mut self.held)
    }

    /// Checks the complete reply, since one that could not be read must not pass for a clean review.
    pub fn finish(&self) -> Result<()> {
        let unread = self.text.matches("\"comment\":").count().saturating_sub(self.found);
        if unread > 0 {
            return Err(Error::failed(format!(
                "{} in the model's reply could not be read",
                counted(unread, "finding")
            )));
        }
        let compact: String = self.text.split_whitespace().collect();
        if compact.is_empty() {
            return Err(Error::failed("the model's reply was empty"));
        }
        let is_empty_list =
            compact.contains("\"findings\":[]") || compact.trim_matches('`').trim_start_matches("json") == "[]";
        if self.found == 0 && !is_empty_list {
            let said = clipped(self.text.trim(), 500);
            return Err(Error::failed(format!("the model did not reply with findings. It said: {said}")));
        }
        if is_unclosed(&self.text) {
            return Err(Error::failed("the model's reply broke off inside its list of findings"));
        }
        Ok(())
    }
}

/// Whether the text ends inside a JSON object or list. A bracket in the prose around one does not count.
fn is_unclosed(text: &str) -> bool {
    let mut depth = 0usize;
    let mut is_in_string = false;
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        let opens_json = || text[at + 1..].trim_start().chars().next().is_none_or(|next| matches!(next, '"' | '{'));
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' if is_in_string => is_escaped = true,
            '"' if depth > 0 => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '{' | '[' if depth > 0 || opens_json() => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > 0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(reply: &str, step: usize) -> (Vec<String>, bool) {
        let mut reader = Reader::default();
        let characters: Vec<_> = reply.chars().collect();
        let mut claims: Vec<_> =
            characters.chunks(step).flat_map(|piece| reader.push(&String::from_iter(piece))).collect();
        claims.extend(reader.take_held());
        (claims.into_iter().map(|claim| claim.comment).collect(), reader.finish().is_ok())
    }

    #[test]
    fn findings_are_read_however_the_reply_is_cut() {
        let reply = r#"Sure {ok}: ```json
            {"findings":[{"file":"a","line":1,"comment":"é } {\"comment\":\"no\"}"}, {"line":"2","comment":"b"}]}```"#;
        for step in 1..reply.len() {
            assert_eq!(read(reply, step), (vec![r#"é } {"comment":"no"}"#.to_owned(), "b".to_owned()], true));
        }
    }

    #[test]
    fn json_that_never_closes_is_no_whole_reply() {
        let whole = r#"```json {"findings":[{"comment":"a ] }"}, {"file":"b","comment":"c"}]}```"#;
        for end in 0..=whole.rfind('}').unwrap() {
            assert!(!read(&whole[..end], 5).1, "{}", &whole[..end]);
        }
        assert!(read(whole, 5).1 && !read(r#"{"findings":[]"#, 5).1);
    }

    #[test]
    fn only_an_empty_list_means_no_findings() {
        assert_eq!(read(r#"{ "findings": [ ] }"#, 3), (vec![], true));
        assert_eq!(read("I cannot index a[] here.", 3), (vec![], false));
        assert_eq!(read(r#"[{"comment":"a "b""}, {"comment":"c"}]"#, 3), (vec!["c".to_owned()], false));
    }
}
