//! A change as a model may see it: numbered lines, and a list of what was kept back.

use crate::{clipped, secrets};
use bstr::ByteSlice;
use docent_diff::patch::{Patch, read_document};
use docent_diff::text::Text;
use docent_error::{Error, Result};
use docent_git::{Attributes, Git};
use docent_protocol::{LeftOut, LineNumber, Side, Span, Status, visible};
use docent_review::change::{Changeset, File, Origin, is_generated, text_with};
use docent_system::input;
use encoding_rs::{Encoding, UTF_8};
use std::sync::Arc;

/// A longer line is minified code or data, and would crowd out the rest.
const MAX_LINE_BYTES: usize = 1000;

#[derive(Default)]
pub struct Material {
    pub files: Vec<MaterialFile>,
    pub left_out: Vec<LeftOut>,
    /// One line for every file of the change, even those left out: its status and name.
    pub headings: Vec<String>,
}

pub struct MaterialFile {
    pub path: String,
    pub heading: String,
    pub rows: Vec<Row>,
    /// Unset for a bare diff.
    source: Option<Source>,
}

pub struct Row {
    /// On the new side.
    pub number: Option<LineNumber>,
    /// `+`, `-`, a space, or `@` at the start of a hunk.
    pub sign: char,
    pub text: String,
}

impl Material {
    /// `git` answers for files that have no repository of their own. Reading stops after about
    /// `limit` bytes, so that a huge change costs no more than a model could take.
    pub fn of_changeset(changeset: &Changeset, git: Option<&Git>, limit: usize) -> Self {
        let mut material = Material::default();
        let mut bytes = 0;
        for file in changeset.complete().shown().filter(|file| file.status() != Status::Unchanged) {
            let read = read_file(file, file.git().map(Arc::as_ref).or(git), bytes <= limit);
            if let Ok((rows, _)) = &read {
                bytes += rows.iter().map(|row| row.text.len().min(MAX_LINE_BYTES)).sum::<usize>();
            }
            material.add(&file.path, heading(&file.path, file.previous_path.as_deref(), file.status()), read);
        }
        material
    }

    /// A diff that a caller made. Its names may count from the root of `git`, or from `folder` in it.
    pub fn of_diff(diff: &str, git: Option<&Git>, folder: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Self> {
        let mut material = Material::default();
        let preface = read_document(diff.as_bytes(), &mut |patch| {
            let path = patch.path().to_str_lossy();
            let previous = patch.paths.old.as_ref().map(ToString::to_string).filter(|old| *old != path);
            if is_wanted(&path) {
                let check = |folder| {
                    check_names(&patch, None, git, folder).and_then(|()| check_on_disk(&format!("{folder}{path}"), git))
                };
                let checked = if folder.is_empty() { check("") } else { check("").and_then(|()| check(folder)) };
                let read = checked.and_then(|()| rows(&patch, UTF_8));
                material.add(&path, heading(&path, previous.as_deref(), patch.status()), read.map(|rows| (rows, None)));
            }
        });
        match preface.map_err(|error| error.about("the diff"))? {
            Some(_) => Ok(material),
            None => Err(Error::invalid("no unified diff was found in the request")),
        }
    }

    fn add(&mut self, path: &str, heading: String, read: Result<(Vec<Row>, Option<Source>)>) {
        self.headings.push(heading.clone());
        match read {
            Ok((rows, source)) => {
                if rows.iter().any(|row| row.text.len() > MAX_LINE_BYTES) {
                    self.left_out.push(LeftOut::new(path, "the ends of lines over 1,000 bytes"));
                }
                self.files.push(MaterialFile { path: path.into(), heading, rows, source });
            }
            Err(error) => self.left_out.push(LeftOut::new(path, error.message)),
        }
    }
}

struct Source {
    file: Arc<File>,
    /// Its new side, as it was when it was read.
    text: Option<Arc<Text>>,
}

impl MaterialFile {
    pub fn has_line(&self, line: LineNumber) -> bool {
        match &self.source {
            Some(Source { file, .. }) => text_with(file, Span::line(Side::New, line)).is_ok(),
            None => self.rows.iter().any(|row| row.number == Some(line)),
        }
    }

    /// The text that the model's line numbers count in.
    pub fn text(&self) -> Option<Arc<Text>> {
        self.source.as_ref()?.text.clone()
    }
}

impl Row {
    pub fn render(&self) -> String {
        let number = self.number.map(|number| number.to_string()).unwrap_or_default();
        format!("{number} {} {}\n", self.sign, clipped(&self.text, MAX_LINE_BYTES))
    }
}

pub fn too_big() -> Error {
    Error::invalid("the change is too big for context_tokens and max_requests")
}

/// The error says why the file is kept back. A name that marks a secret is the reason even if there is no room.
fn read_file(file: &Arc<File>, git: Option<&Git>, has_room: bool) -> Result<(Vec<Row>, Option<Source>)> {
    let patch = file.load_patch()?.ok_or_else(|| Error::invalid("it has no changes"))?;
    check_names(patch, file.previous_path.as_deref(), git, "")?;
    if !has_room {
        return Err(too_big());
    }
    let text = file.load_text_or_none(Side::New);
    let whole = text.clone().or_else(|| file.load_text_or_none(Side::Old));
    check_content(&file.path, file.attributes(), whole.as_deref())?;
    if matches!(file.origin, Origin::Patch) {
        check_on_disk(&file.path, git)?;
    }
    let patch = file.load_patch_with_lines()?.ok_or_else(|| Error::invalid("it cannot be read"))?;
    Ok((rows(&patch, file.patch_encoding())?, Some(Source { file: file.clone(), text })))
}

fn keep_back(reason: &str) -> Result<()> {
    Err(Error::invalid(reason))
}

/// A renamed file is judged by both of its names.
fn check_names(patch: &Patch, previous: Option<&str>, git: Option<&Git>, folder: &str) -> Result<()> {
    let paths = [&patch.paths.old, &patch.paths.new].into_iter().flatten().map(|path| path.as_slice());
    for path in paths.chain(previous.map(str::as_bytes)) {
        secrets::reason_for_path(&[folder.as_bytes(), path].concat(), git)?.map_or(Ok(()), keep_back)?;
    }
    match (patch.binary, patch.lacks_lines) {
        (true, _) => keep_back("it is binary"),
        (false, true) => keep_back("the patch has none of its lines"),
        (false, false) => Ok(()),
    }
}

/// It takes the whole file, since a key's middle lines can change with its first line outside the hunk.
fn check_content(path: &str, attributes: &Attributes, whole: Option<&Text>) -> Result<()> {
    if is_generated(path, attributes, whole) {
        return keep_back("it is generated");
    }
    whole.and_then(|whole| secrets::reason_for_content(whole.content.as_bytes())).map_or(Ok(()), keep_back)
}

/// A bare patch has only its hunks, so the working tree's file of that name stands in for the rest.
fn check_on_disk(path: &str, git: Option<&Git>) -> Result<()> {
    let Some((git, inside)) = git.and_then(|git| Some((git, secrets::relative_path(path.as_bytes(), git)?))) else {
        return check_content(path, &Attributes::default(), None);
    };
    let disk = git.repo.root.join(&inside);
    let whole =
        disk.is_file().then(|| input::read_file(&disk)).transpose()?.map(|bytes| Text::decode(path, &bytes, UTF_8));
    check_content(path, &git.load_attributes(inside.as_os_str().as_encoded_bytes())?, whole.as_ref())
}

fn heading(path: &str, previous: Option<&str>, status: Status) -> String {
    let what = match (status, previous) {
        (Status::Added | Status::Untracked, _) => "added".into(),
        (Status::Deleted, _) => "deleted".into(),
        (Status::Copied, Some(previous)) => format!("copied from {}", visible(previous)),
        (_, Some(previous)) => format!("renamed from {}", visible(previous)),
        _ => "modified".to_owned(),
    };
    format!("File: {} ({what})\n", visible(path))
}

fn rows(patch: &Patch, encoding: &'static Encoding) -> Result<Vec<Row>> {
    secrets::reason_for_content(&patch.raw).map_or(Ok(()), keep_back)?;
    let mut rows = Vec::new();
    let mut lines = patch.lines().peekable();
    for hunk in &patch.hunks {
        rows.push(Row { number: None, sign: '@', text: hunk.heading.clone() });
        while let Some(line) = lines.next_if(|line| hunk.lines[line.place().0].contains(line.place().1)) {
            let sign = match (line.numbers.old, line.numbers.new) {
                (None, _) => '+',
                (_, None) => '-',
                _ => ' ',
            };
            let text = encoding.decode(line.bytes).0.trim_end_matches(['\r', '\n']).into();
            rows.push(Row { number: line.numbers.new, sign, text });
        }
    }
    Ok(rows)
}
