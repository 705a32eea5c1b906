//! `docent comments`: a review's comments, read from the store with no daemon.

use crate::api::shapes::CommentInfo;
use crate::api::{Format, Reply};
use crate::output::{print_reply, say};
use docent_error::Result;
use docent_protocol::{Comment, markdown, owed};
use docent_review::change::Changeset;
use docent_system::home::Home;
use serde::Serialize;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Those on this branch that the agent has yet to deal with.
    Open,
    All,
}

#[derive(Serialize)]
struct StoredComments<'a> {
    comments: Vec<CommentInfo>,
    #[serde(skip)]
    for_text: Vec<&'a Comment>,
}

impl Reply for StoredComments<'_> {
    fn text(&self) -> String {
        markdown::render(&self.for_text)
    }
}

pub fn run(home: &Home, cwd: &Path, scope: Scope, format: Format) -> Result<()> {
    let found = docent_review::comments::open_comments(home, cwd)?;
    let mut comments = found.comments;
    for (branch, theirs) in found.elsewhere {
        let open = owed(&theirs).iter().filter(|comment| comment.is_the_persons()).count();
        if scope == Scope::All {
            comments.extend(theirs);
        } else if open > 0 {
            say(&format!("docent: {open} more on {branch}. `docent comments --all` includes them."));
        }
    }
    let wanted = match scope {
        Scope::Open => owed(&comments),
        Scope::All => comments.iter().collect(),
    };
    // With no session there are no hunks, so no comment has a hunk's index.
    let comments = CommentInfo::list(&Changeset::default(), wanted.iter().copied());
    print_reply(&StoredComments { comments, for_text: wanted }, format)
}
