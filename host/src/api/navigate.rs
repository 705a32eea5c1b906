//! Moving the person's view.

use super::context::{LineArgs, RequestContext, SideLine, first_line, hunk_index, hunk_line, hunks};
use super::select::Selector;
use super::shapes::{HunkInfo, Position, Revealed};
use super::{Api, Outcome, Reply, Request, ResultReply, text};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{Comment, CommentId, Span};
use docent_review::change::{File, text_with};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;

/// Move the person's view
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Navigate {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// The file to go to, with a hunk or a line
    #[arg(long)]
    file: Option<String>,
    /// A hunk of the file, from 1
    #[arg(long, value_name = "N")]
    hunk: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    line: LineArgs,
    /// Go to the next hunk that has a comment
    #[arg(long)]
    #[serde(default)]
    next_comment: bool,
    /// Go to the previous hunk that has a comment
    #[arg(long)]
    #[serde(default)]
    prev_comment: bool,
    /// Go to the comment with this id
    #[arg(long, value_name = "ID")]
    comment: Option<CommentId>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Navigated {
    #[serde(flatten)]
    position: Position,
    windows: usize,
    selected_hunk: HunkInfo,
    revealed: Option<Revealed>,
}

/// What a valid combination of the flags asks for.
#[derive(Clone, Copy)]
enum Target<'a> {
    Hunk { file: &'a str, number: u32 },
    Line { file: &'a str, line: SideLine },
    Comment { id: &'a CommentId },
    NextComment,
    PreviousComment,
}

/// A hunk's place in the whole change. The order of the fields is the order on the screen.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct HunkPosition {
    file_index: usize,
    hunk_index: usize,
}

impl Request for Navigate {
    type Reply = ResultReply<Navigated>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let target = self.target()?;
        let (file, line) = go_to(&context, target)?;
        let position = Position::new(file, line);
        let selected_hunk = HunkInfo::with_empty_sides(file, position.hunk_index);
        let (position, revealed) = match target {
            Target::Line { .. } | Target::Comment { .. } => (position, line.map(|_| Revealed::Line)),
            Target::Hunk { .. } | Target::NextComment | Target::PreviousComment => (position.without_line(), None),
        };
        Ok(Outcome::result(Navigated { position, windows: context.session.window_count(), selected_hunk, revealed }))
    }
}

impl Reply for Navigated {
    fn text(&self) -> String {
        text::key_value_lines_with_reminder(self, self.windows)
    }
}

impl Navigate {
    fn target(&self) -> Result<Target<'_>> {
        let invalid = || {
            Error::invalid(
                "give --file with one of --hunk, --old-line and --new-line; or one of --next-comment, --prev-comment and --comment",
            )
        };
        let mut targets = Vec::new();
        match (self.file.as_deref(), self.hunk, self.line.given().as_slice()) {
            (Some(file), Some(number), []) => targets.push(Target::Hunk { file, number }),
            (Some(file), None, &[line]) => targets.push(Target::Line { file, line }),
            (None, None, []) => {}
            _ => return Err(invalid()),
        }
        if let Some(id) = &self.comment {
            targets.push(Target::Comment { id });
        }
        if self.next_comment {
            targets.push(Target::NextComment);
        }
        if self.prev_comment {
            targets.push(Target::PreviousComment);
        }
        match targets[..] {
            [only] => Ok(only),
            _ => Err(invalid()),
        }
    }
}

/// Moves the view, and returns where it now is.
fn go_to<'a>(context: &'a RequestContext, target: Target) -> Result<(&'a File, Option<SideLine>)> {
    let at_comment = |(position, comment): (HunkPosition, Comment)| {
        (&context.changeset.files[position.file_index], first_line(&comment), Some(comment))
    };
    let (file, line, comment) = match target {
        Target::Hunk { file, number } => {
            let file = context.file(file)?;
            // A file with no hunks is still somewhere to go.
            let line = if number == 1 && hunks(file).is_empty() { None } else { Some(hunk_line(file, number)?) };
            (file, line, None)
        }
        Target::Line { file, line: (side, number) } => {
            let file = context.file(file)?;
            // This fails if the line does not exist.
            text_with(file, Span::line(side, number))?;
            (file, Some((side, number)), None)
        }
        Target::Comment { id } => at_comment(comment_by_id(context, id)?),
        Target::NextComment => at_comment(next_comment(context)?),
        Target::PreviousComment => at_comment(previous_comment(context)?),
    };
    context.go_to(file, line, comment.as_ref());
    Ok((file, line))
}

fn comment_by_id(context: &RequestContext, id: &CommentId) -> Result<(HunkPosition, Comment)> {
    // This gives the better error for an id that does not exist at all.
    context.session_comments().record(id)?;
    let found = comments_on_files(context)?.into_iter().find(|(_, comment)| comment.id == *id);
    found.ok_or_else(|| Error::not_found(format!("comment {id} is not on a file in view")))
}

/// Past the last comment, the view stays at the last.
fn next_comment(context: &RequestContext) -> Result<(HunkPosition, Comment)> {
    let stops = first_comment_of_each_hunk(context)?;
    let here = current_hunk(context);
    let next = stops.iter().find(|(position, _)| *position > here);
    next.or(stops.last()).cloned().ok_or_else(no_comments)
}

/// Before the first comment, the view stays at the first.
fn previous_comment(context: &RequestContext) -> Result<(HunkPosition, Comment)> {
    let stops = first_comment_of_each_hunk(context)?;
    let here = current_hunk(context);
    let previous = stops.iter().rfind(|(position, _)| *position < here);
    previous.or(stops.first()).cloned().ok_or_else(no_comments)
}

fn no_comments() -> Error {
    Error::not_found("there are no comments to go to")
}

fn first_comment_of_each_hunk(context: &RequestContext) -> Result<Vec<(HunkPosition, Comment)>> {
    let mut comments = comments_on_files(context)?;
    comments.sort_by_key(|(position, comment)| (*position, comment.span().map(|span| span.lines.first)));
    comments.dedup_by_key(|(position, _)| *position);
    Ok(comments)
}

fn comments_on_files(context: &RequestContext) -> Result<Vec<(HunkPosition, Comment)>> {
    let mut found = Vec::new();
    for comment in context.comments()?.iter() {
        if let Some(file_index) = comment.file().and_then(|file| context.changeset.position(file)) {
            let hunk_index = hunk_index(&context.changeset.files[file_index], first_line(comment));
            found.push((HunkPosition { file_index, hunk_index }, comment.clone()));
        }
    }
    Ok(found)
}

fn current_hunk(context: &RequestContext) -> HunkPosition {
    if let Some(selection) = context.selection()
        && let Some(file_index) = context.changeset.position(selection.file.id)
    {
        return HunkPosition { file_index, hunk_index: selection.hunk_index };
    }
    HunkPosition::default()
}
