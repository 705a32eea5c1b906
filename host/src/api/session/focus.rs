//! Where the person is in a session, and what they have selected.

use crate::api::select::Selector;
use crate::api::shapes::{FileInfo, HunkInfo, SessionHeader};
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{LineNumber, Side, Source, Span, Step};
use docent_review::change::File;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;

/// Say where the person is
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetContext {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct ContextReply {
    context: FocusInfo,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct FocusInfo {
    #[serde(flatten)]
    header: SessionHeader,
    #[serialize_always]
    selected_file: Option<FileInfo>,
    #[serialize_always]
    selected_hunk: Option<HunkInfo>,
    show_agent_notes: bool,
    live_comment_count: usize,
    cursor: Option<Cursor>,
    selection: Option<SelectedLines>,
    step: Option<StepInfo>,
    windows: usize,
}

#[derive(Serialize, Deserialize)]
struct Cursor {
    side: Side,
    line: LineNumber,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SelectedLines {
    side: Side,
    line: LineNumber,
    end_line: LineNumber,
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct StepInfo {
    index: u32,
    title: String,
    note: String,
    file: String,
    start: LineNumber,
    end: LineNumber,
    changed: bool,
}

impl Request for GetContext {
    type Reply = ContextReply;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<ContextReply>> {
        let context = api.context(&self.session, cwd)?;
        let selection = context.selection();
        let file = selection.map(|selection| selection.file.as_ref());
        let focus = context.session.focus();
        let step_index = focus.step.unwrap_or(0);
        let info = FocusInfo {
            header: SessionHeader::new(&context.session),
            selected_file: file.map(FileInfo::new),
            selected_hunk: selection.map(|selection| HunkInfo::new(selection.file, selection.hunk_index)),
            show_agent_notes: !focus.hides_agent_notes,
            live_comment_count: context.count_in_view(&context.comments()?, Source::Agent),
            cursor: focus.line.map(|(side, line)| Cursor { side, line }),
            selection: focus.selection.map(|span| SelectedLines::new(file, span)),
            step: context.changeset.steps.get(step_index as usize).map(|step| StepInfo::new(step_index, step)),
            windows: context.session.window_count(),
        };
        Ok(Outcome::Done(ContextReply { context: info }))
    }
}

impl Reply for ContextReply {
    fn text(&self) -> String {
        text::key_value_lines_with_reminder(&self.context, self.context.windows)
    }
}

impl SelectedLines {
    fn new(file: Option<&File>, Span { side, lines }: Span) -> Self {
        let text = file.and_then(|file| file.load_text_or_none(side)).map(|text| text.quote(lines));
        SelectedLines { side, line: lines.first, end_line: lines.last, text }
    }
}

impl StepInfo {
    fn new(index: u32, step: &Step) -> Self {
        StepInfo {
            index,
            title: step.title.clone(),
            note: step.note.clone(),
            file: step.name.clone(),
            start: step.span.lines.first,
            end: step.span.lines.last,
            changed: step.changed,
        }
    }
}
