//! Removing comments.

use crate::api::context::RequestContext;
use crate::api::select::Selector;
use crate::api::shapes::is_false;
use crate::api::{Api, Outcome, Reply, Request, ResultReply};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{Comment, CommentId, Source};
use docent_review::comments::edit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::collections::HashSet;
use std::path::Path;

/// Remove one comment
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[command(allow_missing_positional = true)]
#[serde(rename_all = "camelCase")]
pub struct RemoveComment {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// The comment's id
    #[arg(value_name = "ID")]
    comment_id: CommentId,
    /// Remove it even if it is the person's. They get a receipt for it
    #[arg(long)]
    #[serde(default)]
    include_user: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentRemoved {
    comment_id: CommentId,
    removed: bool,
    remaining_comment_count: usize,
    source: Source,
}

impl Request for RemoveComment {
    type Reply = ResultReply<CommentRemoved>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let record = context.session_comments().record(&self.comment_id)?;
        if record.source.is_the_persons(record.verdict) && !self.include_user {
            return Err(Error::invalid("that comment is the person's")
                .hint("Answer it, or resolve it. --include-user removes it, and they are told so."));
        }
        edit::remove(&context.session, |record| record.id == self.comment_id)?;
        Ok(Outcome::result(CommentRemoved {
            comment_id: self.comment_id,
            removed: true,
            remaining_comment_count: Remaining::count(&context)?.total(),
            source: record.source,
        }))
    }
}

impl Reply for CommentRemoved {}

/// Remove the agents' comments
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClearComments {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// Confirm
    #[arg(long)]
    #[serde(default)]
    yes: bool,
    /// Only this file
    #[arg(long)]
    file: Option<String>,
    /// Remove the person's comments too
    #[arg(long, visible_alias = "all")]
    #[serde(default)]
    include_user: bool,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentsCleared {
    removed_count: usize,
    remaining_comment_count: usize,
    file_path: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    include_user: bool,
    removed_live_comment_count: usize,
    removed_user_note_count: usize,
    remaining_live_comment_count: usize,
    remaining_user_note_count: usize,
}

impl Request for ClearComments {
    type Reply = ResultReply<CommentsCleared>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        if !self.yes {
            return Err(Error::invalid("this removes comments for good").hint("Add --yes to go ahead."));
        }
        let only = context.optional_file(self.file.as_deref())?;
        let should_go = |comment: &&Comment| {
            let is_of_source = comment.source == Source::Agent || (self.include_user && comment.source == Source::User);
            is_of_source && context.is_in_view(comment) && only.is_none_or(|file| comment.file() == Some(file.id))
        };
        let comments = context.comments()?;
        let ids: HashSet<_> = comments.iter().filter(should_go).map(|comment| &comment.id).collect();
        let removed = edit::remove(&context.session, |record| ids.contains(&record.id))?;
        let removed_user_note_count = removed.iter().filter(|record| record.source == Source::User).count();
        let remaining = Remaining::count(&context)?;
        Ok(Outcome::result(CommentsCleared {
            removed_count: removed.len(),
            remaining_comment_count: remaining.total(),
            file_path: only.map(|file| file.path.clone()),
            include_user: self.include_user,
            removed_live_comment_count: removed.len() - removed_user_note_count,
            removed_user_note_count,
            remaining_live_comment_count: remaining.by_agents,
            remaining_user_note_count: remaining.by_person,
        }))
    }
}

impl Reply for CommentsCleared {}

/// The comments that are still in view, leaving out the notes that came with the change.
struct Remaining {
    by_agents: usize,
    by_person: usize,
}

impl Remaining {
    fn count(context: &RequestContext) -> Result<Self> {
        let comments = context.comments()?;
        Ok(Remaining {
            by_agents: context.count_in_view(&comments, Source::Agent),
            by_person: context.count_in_view(&comments, Source::User),
        })
    }

    fn total(&self) -> usize {
        self.by_agents + self.by_person
    }
}
