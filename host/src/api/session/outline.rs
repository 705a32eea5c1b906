//! `session review`: the structure of a change, which an agent reads before any patch.

use crate::api::context::hunks;
use crate::api::select::Selector;
use crate::api::shapes::{FileInfo, HunkInfo, NoteInfo, SessionHeader};
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{Comment, Source, visible, visible_lines};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// List the files and hunks, and on request the patches and comments
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GetOutline {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// Add the comments
    #[arg(long)]
    #[serde(default)]
    include_notes: bool,
    /// Add each file's patch. It can be long, so name a file too
    #[arg(long)]
    #[serde(default)]
    include_patch: bool,
    /// Only this file
    #[arg(long)]
    file: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct OutlineReply {
    review: Outline,
    #[serde(skip)]
    notes_for_text: Option<Vec<Comment>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outline {
    #[serde(flatten)]
    header: SessionHeader,
    selected_file: Option<FileInfo>,
    selected_hunk: Option<HunkInfo>,
    show_agent_notes: bool,
    live_comment_count: usize,
    review_note_count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    review_notes: Option<Vec<NoteInfo>>,
    files: Vec<FileInfo>,
}

impl Request for GetOutline {
    type Reply = OutlineReply;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<OutlineReply>> {
        let context = api.context(&self.session, cwd)?;
        let only = context.optional_file(self.file.as_deref())?;
        let describe = if self.include_patch { FileInfo::with_patch } else { FileInfo::with_hunks };
        let files = match only {
            Some(file) => vec![describe(file)],
            None => context.changeset.complete().shown().map(|file| describe(file)).collect(),
        };
        let comments = context.comments()?;
        let in_view: Vec<_> = comments.iter().filter(|comment| context.is_in_view(comment)).collect();
        let on_file = in_view.iter().copied().filter(|comment| only.is_none_or(|file| comment.file() == Some(file.id)));
        let notes = self.include_notes.then(|| context.sorted_by_file(on_file));
        let selection = context.selection();
        let selected_hunk = selection.filter(|selection| !hunks(selection.file).is_empty());
        let focus = context.session.focus();
        let review = Outline {
            header: SessionHeader::new(&context.session),
            selected_file: selection.map(|selection| FileInfo::with_hunks(selection.file)),
            selected_hunk: selected_hunk.map(|selection| HunkInfo::with_header(selection.file, selection.hunk_index)),
            show_agent_notes: !focus.hides_agent_notes,
            live_comment_count: context.count_in_view(&comments, Source::Agent),
            review_note_count: in_view.len(),
            review_notes: notes.as_ref().map(|notes| NoteInfo::list(&context.changeset, notes)),
            files,
        };
        Ok(Outcome::Done(OutlineReply { review, notes_for_text: notes }))
    }
}

impl Reply for OutlineReply {
    fn text(&self) -> String {
        let mut out = format!("{}: {} files\n", visible(&self.review.header.title), self.review.files.len());
        for file in &self.review.files {
            push_file(&mut out, file);
        }
        if let Some(notes) = &self.notes_for_text {
            out += &text::comment_lines(notes);
        }
        out
    }
}

/// A file's heading, and under it either its patch or its hunks' headers.
fn push_file(out: &mut String, file: &FileInfo) {
    let from = file.previous_path.as_ref().map_or(String::new(), |previous| format!(" (from {})", visible(previous)));
    *out += &format!("{}{from}  +{} -{}\n", visible(&file.path), file.additions, file.deletions);
    if let Some(patch) = &file.patch {
        *out += &format!("{}\n", visible_lines(patch));
        return;
    }
    for (number, hunk) in (1..).zip(file.hunks.iter().flatten()) {
        *out += &format!("  hunk {number}: {}\n", visible(hunk.header.as_deref().unwrap_or_default()));
    }
}
