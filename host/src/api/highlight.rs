//! Pointing at parts of lines.

use super::context::LineArgs;
use super::select::Selector;
use super::shapes::{Position, Revealed};
use super::{Api, Outcome, Reply, Request, ResultReply, text};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use docent_error::{Error, Result};
use docent_protocol::{Mark, Span, Tone, visible};
use docent_review::change::text_with;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;

/// The names of [`Tone`]'s variants, for the help and the schema. The protocol crate knows neither clap nor schemars.
const TONE_NAMES: [&str; 6] = ["match", "current", "info", "warning", "error", "dim"];

/// Mark part of a line
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct AddHighlight {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// The file
    #[arg(long)]
    file: String,
    #[command(flatten)]
    #[serde(flatten)]
    line: LineArgs,
    /// Where the mark starts in the line, in UTF-16 units from 0
    #[arg(long, value_name = "A")]
    start: usize,
    /// Where it ends, not included
    #[arg(long, value_name = "B")]
    end: usize,
    /// Its colour; match by default
    #[arg(long, value_parser = tone_parser())]
    #[schemars(with = "Option<ToneSchema>")]
    tone: Option<Tone>,
    /// Move the person's view there too
    #[arg(long)]
    #[serde(default)]
    focus: bool,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HighlightAdded {
    #[serde(flatten)]
    position: Position,
    windows: usize,
    start: usize,
    end: usize,
    tone: Tone,
    file_mark_count: usize,
    revealed: Option<Revealed>,
}

impl Request for AddHighlight {
    type Reply = ResultReply<HighlightAdded>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let [(side, line)] = self.line.given()[..] else {
            return Err(Error::invalid("give one of --old-line and --new-line"));
        };
        if self.end <= self.start {
            return Err(Error::invalid("--end must be greater than --start"));
        }
        let file = context.file(&self.file)?;
        let text = text_with(file, Span::line(side, line))?;
        let code = text.line(line);
        let bytes = shown_byte_offset(code, self.start)..shown_byte_offset(code, self.end);
        if bytes.is_empty() {
            let length = code.encode_utf16().count();
            return Err(Error::invalid(format!("that range marks nothing: the line is {length} UTF-16 units long")));
        }
        let tone = self.tone.unwrap_or_default();
        let file_mark_count = context.session.change_marks(|marks| {
            marks.push((file.clone(), Mark { file: file.id, side, line, bytes, tone }));
            marks.iter().filter(|(_, mark)| mark.file == file.id).count()
        });
        if self.focus {
            context.go_to(file, Some((side, line)), None);
        }
        Ok(Outcome::result(HighlightAdded {
            position: Position::new(file, Some((side, line))),
            windows: context.session.window_count(),
            start: self.start,
            end: self.end,
            tone,
            file_mark_count,
            revealed: self.focus.then_some(Revealed::Line),
        }))
    }
}

impl Reply for HighlightAdded {
    fn text(&self) -> String {
        text::key_value_lines_with_reminder(self, self.windows)
    }
}

/// Remove the marks
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct ClearHighlights {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
    /// Only this file
    #[arg(long)]
    file: Option<String>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HighlightsCleared {
    removed_count: usize,
    remaining_count: usize,
    file_path: Option<String>,
}

impl Request for ClearHighlights {
    type Reply = ResultReply<HighlightsCleared>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let context = api.context(&self.session, cwd)?;
        let only = context.optional_file(self.file.as_deref())?;
        Ok(Outcome::result(context.session.change_marks(|marks| {
            let count_before = marks.len();
            match only {
                Some(file) => marks.retain(|(_, mark)| mark.file != file.id),
                None => marks.clear(),
            }
            HighlightsCleared {
                removed_count: count_before - marks.len(),
                remaining_count: marks.len(),
                file_path: only.map(|file| file.path.clone()),
            }
        })))
    }
}

impl Reply for HighlightsCleared {}

/// Turns an offset in UTF-16 units into one in bytes of the line as it is shown, where a hidden
/// character takes more room. An offset inside a character means that character's start.
fn shown_byte_offset(code: &str, utf16_offset: usize) -> usize {
    let mut units = 0;
    for (byte_offset, character) in code.char_indices() {
        units += character.len_utf16();
        if units > utf16_offset {
            return visible(&code[..byte_offset]).len();
        }
    }
    visible(code).len()
}

fn tone_parser() -> impl TypedValueParser<Value = Tone> {
    PossibleValuesParser::new(TONE_NAMES).try_map(|name| serde_json::from_value::<Tone>(name.into()))
}

#[derive(JsonSchema)]
#[schemars(with = "String", inline, extend("enum" = TONE_NAMES))]
struct ToneSchema;

#[test]
fn the_names_are_those_that_serde_knows() {
    let refusal = serde_json::from_value::<Tone>("?".into()).unwrap_err().to_string();
    assert_eq!(refusal, format!("unknown variant `?`, expected one of `{}`", TONE_NAMES.join("`, `")));
}
