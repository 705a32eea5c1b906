//! The notes that come with a change, from `--agent-context`.

use super::comment::anchored;
use super::context::RequestContext;
use super::keys;
use docent_error::{Error, Result};
use docent_protocol::{Body, CommentId, LineNumber, Lines, Side, Source, Span};
use docent_review::change::File;
use docent_review::comments::{Draft, edit};
use docent_store::Subject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashSet;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AgentContext {
    pub version: Option<u32>,
    summary: Option<String>,
    #[serde(default)]
    files: Vec<FileContext>,
    /// The caller's warnings about keys that it ignored, which the reply repeats.
    #[serde(default)]
    #[schemars(skip)]
    warnings: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct FileContext {
    path: String,
    summary: Option<String>,
    #[serde(default)]
    annotations: Vec<Annotation>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Annotation {
    id: Option<CommentId>,
    summary: String,
    rationale: Option<String>,
    old_range: Option<[WrittenLine; 2]>,
    new_range: Option<[WrittenLine; 2]>,
    author: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    confidence: Option<Value>,
}

/// Read like a line number in a walk, except that 0 is accepted. That line does not exist, which only earns a warning.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value")]
struct WrittenLine(LineNumber);

impl TryFrom<Value> for WrittenLine {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        if value == 0 {
            Ok(WrittenLine(LineNumber(0)))
        } else {
            docent_review::walk::line_number(&value).map(WrittenLine)
        }
    }
}

impl AgentContext {
    pub fn from_file(mut content: Value) -> Result<Self> {
        let warnings = keys::conform::<Self>(&mut content);
        let warnings = warnings.iter().map(|warning| format!("--agent-context: {warning}")).collect();
        let notes = serde_path_to_error::deserialize(content).map_err(Error::invalid)?;
        Ok(AgentContext { warnings, ..notes })
    }

    /// Puts the summaries above the change, and the files that are named at its front.
    pub(super) fn introduce(&self, subject: &mut Subject) {
        let mut lines = Vec::from_iter(self.summary.clone());
        for file in &self.files {
            if let Some(summary) = &file.summary {
                lines.push(format!("{}: {summary}", file.path));
            }
        }
        subject.summary = lines.join("\n");
        subject.leading = self.files.iter().map(|file| file.path.trim_start_matches("./").into()).collect();
    }

    /// Replaces the session's notes, and returns the warnings. A note that cannot be placed is only
    /// a warning, since the change is still worth seeing.
    pub(super) fn annotate(self, context: &RequestContext) -> Result<Vec<String>> {
        let session = &context.session;
        edit::remove(session, |record| {
            record.source == Source::Ai && record.verdict.is_none() && record.session == session.id
        })?;
        let mut warnings = self.warnings;
        let mut drafts = Vec::new();
        let mut used_ids = HashSet::new();
        for entry in self.files {
            let Ok(file) = context.file(&entry.path) else {
                warnings.push(format!("--agent-context names {}, which is not in this change", entry.path));
                continue;
            };
            for annotation in entry.annotations {
                let placed = annotation.draft(context, file, annotation.span()).or_else(|error| {
                    warnings.push(format!("--agent-context, {}: {}", file.path, error.message));
                    // A note whose lines do not exist goes on the whole file, never on other code.
                    annotation.draft(context, file, None)
                });
                // What fails twice is the note's own text, and the first failure has been warned of.
                let Ok(mut draft) = placed else { continue };
                // Ids are unique across the store, so a note whose id is taken keeps the one that docent made up.
                if let Some(id) = annotation.id
                    && !id.is_empty()
                    && used_ids.insert(id.clone())
                    && context.session_comments().is_free_id(&id)
                {
                    draft.record.id = id;
                }
                drafts.push(draft);
            }
        }
        edit::add(session, &drafts)?;
        Ok(warnings)
    }
}

impl Annotation {
    fn span(&self) -> Option<Span> {
        let (side, [first, last]) = match self.new_range {
            Some(range) => (Side::New, range),
            None => (Side::Old, self.old_range?),
        };
        Some(Span { side, lines: Lines::between(first.0, last.0) })
    }

    fn draft(&self, context: &RequestContext, file: &File, span: Option<Span>) -> Result<Draft> {
        let mut tags = self.tags.clone();
        match &self.confidence {
            Some(Value::String(level)) => tags.push(format!("confidence {level}")),
            Some(level) => tags.push(format!("confidence {level}")),
            None => {}
        }
        let body = Body { text: self.summary.clone(), rationale: self.rationale.clone(), tags, ..Body::default() };
        anchored(context, Draft::new(&context.session_comments(), Source::Ai, self.author.clone(), body)?, file, span)
    }
}
