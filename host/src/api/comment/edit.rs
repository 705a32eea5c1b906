//! Changing a comment's text, and resolving it.

use super::anchored;
use crate::api::context::RequestContext;
use crate::api::select::Selector;
use crate::api::shapes::CommentInfo;
use crate::api::{Api, Outcome, Request, ResultReply};
use clap::Args;
use docent_diff::text::Text;
use docent_error::{Error, Result};
use docent_protocol::{Body, CommentId, LineNumber, LineRange, Lines, Side, Source, Span};
use docent_review::comments::{Draft, edit};
use docent_system::input;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{MAIN_SEPARATOR, Path};

/// Change an agent's comment
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[command(allow_missing_positional = true)]
#[serde(rename_all = "camelCase")]
pub struct EditComment {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// The comment's id
    #[arg(value_name = "ID")]
    comment_id: CommentId,
    /// What to say
    #[arg(long, allow_hyphen_values = true)]
    summary: String,
}

impl Request for EditComment {
    type Reply = ResultReply<CommentInfo>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        edit::rewrite(&context.session, &self.comment_id, &self.summary)?;
        Ok(Outcome::result(read_back(&context, &self.comment_id)?))
    }
}

/// Mark a comment as dealt with
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[command(allow_missing_positional = true)]
#[serde(rename_all = "camelCase")]
pub struct ResolveComment {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// The comment's id
    #[arg(value_name = "ID")]
    comment_id: CommentId,
    /// What was done about it, added as a reply
    #[arg(long, allow_hyphen_values = true)]
    summary: Option<String>,
    /// The file that has the fix, if that is not near the comment
    #[arg(long = "file", value_name = "FILE")]
    #[serde(alias = "file")]
    file_path: Option<String>,
    /// The fix's first line in that file, as it is now. Without it, the whole file is meant
    #[arg(long, value_name = "N", visible_alias = "line")]
    new_line: Option<LineNumber>,
    /// The fix's last line
    #[arg(long, value_name = "N")]
    end_line: Option<LineNumber>,
}

impl Request for ResolveComment {
    type Reply = ResultReply<CommentInfo>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let fix = match (&self.file_path, self.new_line, self.end_line) {
            (None, None, None) => None,
            (Some(name), None, None) => Some(locate_fix(&context, name, None)?),
            (Some(name), Some(first), last) => {
                let lines = Lines::between(first, last.unwrap_or(first));
                Some(locate_fix(&context, name, Some(Span { side: Side::New, lines }))?)
            }
            _ => return Err(Error::invalid("name the fix with --file, then --new-line, then --end-line")),
        };
        let reply = self.summary.map(|text| agents_draft(&context, text)).transpose()?;
        // Resolving a reply resolves its whole thread, and the reply to the request is the thread's first comment.
        let thread_id = edit::resolve(&context.session, &self.comment_id, reply, fix)?;
        Ok(Outcome::result(read_back(&context, &thread_id)?))
    }
}

fn agents_draft(context: &RequestContext, text: String) -> Result<Draft> {
    Draft::new(&context.session_comments(), Source::Agent, None, Body { text, ..Body::default() })
}

/// Returns a draft whose only use is its anchor. The fix may be in a file that the session does not
/// show, because that is outside a walk's steps or already committed.
fn locate_fix(context: &RequestContext, name: &str, span: Option<Span>) -> Result<Draft> {
    let draft = agents_draft(context, "fix".into())?;
    let not_in_session = match context.file(name) {
        Ok(file) => return anchored(context, draft, file, span),
        Err(error) => error,
    };
    let subject = context.session.subject();
    let root = subject.input.root().ok_or(not_in_session)?;
    let on_disk = dunce::canonicalize(root.join(name)).map_err(|_| Error::not_found("no such file").about(name))?;
    let Ok(from_root) = on_disk.strip_prefix(root) else {
        return Err(Error::invalid(format!("{name} is outside the working tree")));
    };
    let path = from_root.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    let bytes = input::read_file(&on_disk).map_err(|error| error.about(name))?;
    let text = Text::decode(&path, &bytes, encoding_rs::UTF_8);
    let draft = draft.on_file(&context.session_comments(), None, &path);
    match span {
        Some(span) if !LineRange::of_text(text.count()).contains_all(span.lines) => {
            Err(Error::not_found(format!("{name} has {} lines, counted from 1", text.count())))
        }
        Some(span) => Ok(draft.on_lines(text.into(), span)),
        None => Ok(draft),
    }
}

fn read_back(context: &RequestContext, id: &CommentId) -> Result<CommentInfo> {
    let comments = context.session_comments().all(&context.changeset)?;
    match comments.iter().find(|comment| comment.id == *id) {
        Some(comment) => Ok(CommentInfo::new(&context.changeset, comment)),
        None => Err(Error::not_found(format!("comment {id} has just been removed"))),
    }
}
