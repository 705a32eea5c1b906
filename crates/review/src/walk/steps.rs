//! The steps of a walk as an agent writes them, and their checks.

use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{LineNumber, LineRange, Lines, Side, Span};
use docent_store::WalkStep;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const MAX_STEPS: usize = 2000;
/// Lines and ranges, in all the steps of a walk.
const MAX_HIGHLIGHTS: usize = 50_000;

/// One range of one file, with what to say about it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StepSpec {
    /// Absolute, or relative to the working directory.
    pub file: String,
    /// The first line, from 1. The top of the file if left out.
    #[schemars(with = "Option<u32>")]
    pub start: Option<Value>,
    /// The last line, included. The end of the file if left out.
    #[schemars(with = "Option<u32>")]
    pub end: Option<Value>,
    pub title: Option<String>,
    /// Single lines to mark. "12-15" marks each of those.
    #[schemars(with = "Option<Vec<u32>>")]
    pub highlight: Option<Value>,
    /// What this code does, and why.
    pub note: Option<String>,
}

pub fn parse_steps(steps: Option<Value>) -> Result<Vec<StepSpec>> {
    let Some(Value::Array(steps)) = steps else { return Err(Error::invalid("steps: must be a list of steps")) };
    if steps.is_empty() {
        return Err(Error::invalid("steps: a walk needs at least one step"));
    }
    if steps.len() > MAX_STEPS {
        let message = format!("steps: a walk may have at most 2,000 steps, and this has {}", steps.len());
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    if steps.iter().map(|step| count_entries(&step["highlight"])).sum::<usize>() > MAX_HIGHLIGHTS {
        return Err(Error::new(ErrorKind::TooLarge, "highlight: a walk may have at most 50,000 lines and ranges")
            .hint("Give a run of lines as a range, such as \"12-15\"."));
    }
    let parse = |(index, step): (usize, Value)| match step {
        Value::Object(_) if step.get("file").is_none() => Err(Error::invalid("file: is required").about(label(index))),
        Value::Object(_) => {
            serde_path_to_error::deserialize(step).map_err(|error| Error::invalid(error).about(label(index)))
        }
        _ => Err(Error::invalid("must be an object with a `file`").about(label(index))),
    };
    steps.into_iter().enumerate().map(parse).collect()
}

pub(super) fn label(index: usize) -> String {
    format!("step {}", index + 1)
}

/// The step that a spec stands for, in a file that has `count` lines on that side.
pub(super) fn step(spec: &StepSpec, index: usize, file: usize, side: Side, count: u32) -> Result<WalkStep> {
    let line = |field: &str, value: &Option<Value>| {
        value.as_ref().map(line_number).transpose().map_err(|error| error.about(field))
    };
    let first = line("start", &spec.start)?.unwrap_or(LineNumber::FIRST);
    let end = line("end", &spec.end)?.unwrap_or(LineNumber::MAX);
    let last_line = LineNumber(count.max(1));
    if first > last_line {
        return Err(Error::invalid(format!(
            "start: line {first} is past the end of the file, which has {count} lines"
        )));
    }
    if end < first {
        return Err(Error::invalid(format!("end: line {end} is before the start, line {first}")));
    }
    let title =
        spec.title.clone().filter(|title| !title.trim().is_empty()).unwrap_or_else(|| format!("Step {}", index + 1));
    let mut highlight =
        spec.highlight.as_ref().map_or(Ok(Vec::new()), highlighted).map_err(|error| error.about("highlight"))?;
    highlight.retain(|lines| LineRange::of_text(count).contains(lines.first));
    for lines in &mut highlight {
        lines.last = lines.last.min(last_line);
    }
    let span = Span { side, lines: Lines { first, last: end.min(last_line) } };
    Ok(WalkStep { file, name: spec.file.clone(), title, note: spec.note.clone().unwrap_or_default(), span, highlight })
}

/// Agents write a line as 12, 12.0 or "12".
pub fn line_number(value: &Value) -> Result<LineNumber> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())
        .filter(|number| *number >= 1.0 && number.fract() == 0.0);
    number
        .map(|number| LineNumber(number as u32))
        .ok_or_else(|| Error::invalid(format!("{value} is not a line number; lines count from 1")))
}

fn count_entries(highlight: &Value) -> usize {
    match highlight {
        Value::Array(items) => items.iter().map(count_entries).sum(),
        Value::String(text) => text.split(',').count(),
        other => usize::from(!other.is_null()),
    }
}

fn highlighted(value: &Value) -> Result<Vec<Lines>> {
    let range = |text: &str| {
        let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
        let ends = line_number(&first.into()).and_then(|first| Ok(Lines::between(first, line_number(&last.into())?)));
        ends.map_err(|_| Error::invalid(format!("{value} is not a line number or a range like \"12-15\"")))
    };
    match value {
        Value::Array(items) => Ok(items.iter().map(highlighted).collect::<Result<Vec<_>>>()?.concat()),
        Value::String(text) => text.split(',').filter(|part| !part.trim().is_empty()).map(range).collect(),
        _ => Ok(vec![Lines::one(line_number(value)?)]),
    }
}
