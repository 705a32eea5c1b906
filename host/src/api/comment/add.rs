//! Adding comments and replies.

use super::anchored;
use crate::api::context::{LineArgs, RequestContext, first_line, hunk_line};
use crate::api::select::Selector;
use crate::api::shapes::Position;
use crate::api::{Api, Outcome, Reply, Request, ResultReply, keys, text};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{Body, Comment, CommentId, LineNumber, Lines, Source, Span};
use docent_review::comments::{Draft, edit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::Path;

// One comment, as `add` takes it in flags and `apply` in JSON. A doc comment here would go into the MCP schema.
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct NewComment {
    /// The file to comment on
    #[arg(long = "file", value_name = "FILE")]
    #[serde(alias = "file")]
    file_path: Option<String>,
    /// A hunk of the file, from 1, in place of a line
    #[arg(long, value_name = "N")]
    #[serde(alias = "hunkNumber")]
    hunk: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    line: LineArgs,
    /// The last line, for a comment on several
    #[arg(long, value_name = "N")]
    end_line: Option<LineNumber>,
    /// The comment to answer, in place of a file and a line
    #[arg(long, value_name = "ID")]
    reply_to: Option<CommentId>,
    /// What to say
    #[arg(long, allow_hyphen_values = true)]
    summary: String,
    /// Why, at more length
    #[arg(long, allow_hyphen_values = true)]
    rationale: Option<String>,
    /// A body in Hunk's markup. Its text is shown, without the tags
    #[arg(long, allow_hyphen_values = true)]
    markup: Option<String>,
    /// The name to show beside it
    #[arg(long)]
    author: Option<String>,
    /// How much it matters, such as suggestion, warning or error
    #[arg(long)]
    severity: Option<String>,
}

/// Comment on a line, or reply to a comment
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct AddComment {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    #[command(flatten)]
    #[serde(flatten)]
    comment: NewComment,
    /// Move the person's view there too
    #[arg(long)]
    #[serde(default)]
    focus: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentAdded {
    comment_id: CommentId,
    /// Unset for a reply to a comment that is on no file in view.
    #[serde(flatten)]
    position: Option<Position>,
    windows: usize,
}

impl Request for AddComment {
    type Reply = ResultReply<CommentAdded>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let draft = self.comment.into_draft(&context)?;
        Ok(Outcome::result(add_drafts(&context, vec![draft], self.focus)?.remove(0)))
    }
}

impl Reply for CommentAdded {
    fn text(&self) -> String {
        text::key_value_lines_with_reminder(self, self.windows)
    }
}

/// Add many comments, all or none
///
/// Reads {"comments":[{"filePath","summary","rationale"?,"author"?, TARGET}]}, where TARGET is one
/// of "hunk", "oldLine", "newLine" and "replyTo".
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct ApplyComments {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// All are added, or none
    #[arg(skip)]
    comments: Vec<NewComment>,
    /// Move the person's view to the first
    #[arg(long)]
    #[serde(default)]
    focus: bool,
    /// Read the comments from stdin
    #[arg(long, required = true)]
    #[serde(skip)]
    pub stdin: bool,
    /// The caller's warnings about keys that it ignored, which the reply repeats.
    #[arg(skip)]
    #[serde(default)]
    #[schemars(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct CommentsApplied {
    applied: Vec<CommentAdded>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

impl Request for ApplyComments {
    type Reply = ResultReply<CommentsApplied>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        if self.comments.is_empty() {
            return Err(Error::invalid("`comments` is empty"));
        }
        let mut drafts = Vec::new();
        for (number, comment) in (1..).zip(self.comments) {
            drafts.push(comment.into_draft(&context).map_err(|error| error.about(format!("comment {number}")))?);
        }
        let applied = add_drafts(&context, drafts, self.focus)?;
        Ok(Outcome::result(CommentsApplied { applied, warnings: self.warnings }))
    }
}

impl Reply for CommentsApplied {}

impl ApplyComments {
    /// Takes the comments from the JSON that the command has read on stdin.
    pub fn set_comments(&mut self, mut input: Value) -> Result<()> {
        self.warnings = keys::conform::<Self>(&mut input);
        let Some(Value::Array(entries)) = input.get_mut("comments").map(Value::take) else {
            return Err(Error::invalid(r#"stdin must be {"comments":[…]}"#));
        };
        for (number, entry) in (1..).zip(entries) {
            let comment = serde_path_to_error::deserialize(entry);
            self.comments.push(comment.map_err(|error| Error::invalid(error).about(format!("comment {number}")))?);
        }
        Ok(())
    }
}

impl NewComment {
    fn into_draft(self, context: &RequestContext) -> Result<Draft> {
        let mut reasons = Vec::from_iter(self.rationale);
        reasons.extend(self.markup.as_deref().map(without_tags));
        let body = Body {
            text: self.summary,
            rationale: Some(reasons.join("\n\n")),
            severity: self.severity,
            ..Body::default()
        };
        let draft = Draft::new(&context.session_comments(), Source::Agent, self.author, body)?;
        let (file, (side, first)) = match (&self.reply_to, &self.file_path, self.hunk, self.line.given().as_slice()) {
            (Some(parent_id), _, None, []) => {
                let parent = context.session_comments().record(parent_id)?;
                return Ok(draft.in_reply_to(&parent));
            }
            (None, Some(name), None, &[line]) => (context.file(name)?, line),
            (None, Some(name), Some(hunk), []) => {
                let file = context.file(name)?;
                (file, hunk_line(file, hunk)?)
            }
            _ => {
                return Err(Error::invalid(
                    "give a file with exactly one of an old line, a new line and a hunk; or a comment to reply to",
                ));
            }
        };
        let last = self.end_line.unwrap_or(first);
        if last < first {
            return Err(Error::invalid(format!("the end line, {last}, is before line {first}")));
        }
        anchored(context, draft, file, Some(Span { side, lines: Lines { first, last } }))
    }
}

/// Stores the drafts, and says where each has landed. With `focus`, the view moves to the first.
fn add_drafts(context: &RequestContext, drafts: Vec<Draft>, focus: bool) -> Result<Vec<CommentAdded>> {
    let ids: Vec<_> = drafts.iter().map(|draft| draft.record.id.clone()).collect();
    edit::add(&context.session, &drafts)?;
    let comments = context.comments()?;
    let mut added = Vec::new();
    for comment_id in ids {
        let comment = comments.iter().rfind(|comment| comment.id == comment_id);
        let line = comment.and_then(first_line);
        let file = comment.and_then(Comment::file).and_then(|file| context.changeset.file(file));
        if focus
            && added.is_empty()
            && let Some(file) = file
        {
            context.go_to(file, line, comment);
        }
        let position = file.map(|file| Position::new(file, line));
        added.push(CommentAdded { comment_id, position, windows: context.session.window_count() });
    }
    Ok(added)
}

/// The text of some markup. A tag between two words becomes a space, and a `<` that starts no tag is kept.
fn without_tags(markup: &str) -> String {
    let mut parts = markup.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let starts_like_a_tag = part.starts_with(|first: char| first == '/' || first.is_ascii_alphabetic());
        match part.split_once('>') {
            Some((_tag, after)) if starts_like_a_tag => {
                if !text.ends_with(char::is_whitespace) && !after.starts_with([' ', '.', ',', '\n']) {
                    text.push(' ');
                }
                text.push_str(after);
            }
            _ => {
                text.push('<');
                text.push_str(part);
            }
        }
    }
    text.trim().replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[test]
fn markup_loses_its_tags_and_keeps_its_words_apart() {
    assert_eq!(without_tags("<p>One<br/>two <b>three</b>.</p>"), "One two three.");
    assert_eq!(without_tags("a < b &amp;&amp; c &gt; d"), "a < b && c > d");
}
