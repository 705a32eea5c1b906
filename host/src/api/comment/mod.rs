//! An agent's comments, and its view of everyone's.

mod add;
mod edit;
mod list;
mod remove;

pub use add::*;
pub use edit::*;
pub use list::*;
pub use remove::*;

use super::context::RequestContext;
use docent_error::Result;
use docent_protocol::{Span, StepRef};
use docent_review::change::{File, text_with};
use docent_review::comments::Draft;

/// Puts a draft on some lines of a file, or with no span on the whole of it.
pub(super) fn anchored(context: &RequestContext, draft: Draft, file: &File, span: Option<Span>) -> Result<Draft> {
    let step = context.step_at(file, span.map(|span| span.lines.first));
    let step = step.map(|step| StepRef { walk: context.session.id.clone(), step });
    let draft = draft.on_file(&context.session_comments(), Some(file), &file.path).at_step(step);
    match span {
        Some(span) => Ok(draft.on_lines(text_with(file, span)?, span)),
        None => Ok(draft),
    }
}
