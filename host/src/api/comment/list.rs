//! Listing comments.

use crate::api::context::RequestContext;
use crate::api::select::Selector;
use crate::api::shapes::{CommentInfo, NoteInfo};
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::{Args, ValueEnum};
use docent_error::Result;
use docent_protocol::{Comment, Judgement, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// List the comments
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListComments {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// Only this file
    #[arg(long)]
    file: Option<String>,
    /// Only those by this author
    #[arg(long, conflicts_with = "no_author")]
    author: Option<String>,
    /// Only those with no author
    #[arg(long)]
    #[serde(default)]
    no_author: bool,
    /// Whose to list: user is the person's, live and agent an agent's, ai the notes that came with the change
    #[arg(long = "type")]
    #[serde(rename = "type")]
    kind: Option<CommentType>,
    /// Include those on files that are not in view
    #[arg(long)]
    #[serde(default)]
    everywhere: bool,
}

#[derive(ValueEnum, Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum CommentType {
    Live,
    All,
    Ai,
    Agent,
    User,
}

#[derive(Serialize, Deserialize)]
pub struct CommentList {
    comments: ListedComments,
    #[serde(skip)]
    for_text: Vec<Comment>,
}

/// As in Hunk, the shape depends on the type that was asked for.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum ListedComments {
    Comments(Vec<CommentInfo>),
    Notes(Vec<NoteInfo>),
}

impl Request for ListComments {
    type Reply = CommentList;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<CommentList>> {
        let context = RequestContext::with_last_known_files(self.session.find(&api.hub, cwd)?, cwd);
        let comments = if self.everywhere {
            context.session_comments().all(&context.changeset)?.into()
        } else {
            context.comments()?
        };
        let path = self.wanted_path(&context)?;
        let wanted = context.sorted_by_file(comments.iter().filter(|comment| {
            let is_on_file = path.is_none() || comment.place.as_ref().map(|place| &place.path) == path.as_ref();
            let is_unkept_finding = comment.verdict.is_some_and(|verdict| verdict != Judgement::Kept);
            is_on_file
                && !is_unkept_finding
                && self.matches_type(comment)
                && self.matches_author(comment)
                && (self.everywhere || context.is_in_view(comment))
        }));
        let comments = match self.kind {
            None | Some(CommentType::Live) => ListedComments::Comments(CommentInfo::list(&context.changeset, &wanted)),
            Some(_) => ListedComments::Notes(NoteInfo::list(&context.changeset, &wanted)),
        };
        Ok(Outcome::Done(CommentList { comments, for_text: wanted }))
    }
}

impl Reply for CommentList {
    fn text(&self) -> String {
        text::comment_lines(&self.for_text)
    }
}

impl ListComments {
    fn wanted_path(&self, context: &RequestContext) -> Result<Option<String>> {
        let Some(name) = &self.file else { return Ok(None) };
        match context.file(name) {
            Ok(file) => Ok(Some(file.path.clone())),
            // A file that is not in view can still have comments.
            Err(_) if self.everywhere => Ok(Some(name.clone())),
            Err(error) => Err(error),
        }
    }

    fn matches_type(&self, comment: &Comment) -> bool {
        match self.kind {
            None => comment.source != Source::Ai || comment.is_the_persons(),
            Some(CommentType::All) => true,
            Some(CommentType::Live | CommentType::Agent) => comment.source == Source::Agent,
            Some(CommentType::Ai) => comment.source == Source::Ai,
            Some(CommentType::User) => comment.source == Source::User,
        }
    }

    fn matches_author(&self, comment: &Comment) -> bool {
        if self.no_author { comment.author.is_none() } else { self.author.is_none() || comment.author == self.author }
    }
}
