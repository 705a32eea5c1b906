//! Reads a diff that a person gave. Each of its lines becomes part of a change, stays as text, or has it refused.

use super::classic::{
    CONTEXT_HUNK_START, {self},
};
use super::lines::{Lines, Part};
use super::stated::{
    FolderNotices, {self},
};
use super::{Patch, git, margin, message, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Side, Sides};
use encoding_rs::Encoding;

/// The text between two files is laid out in one piece.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// The normal format does not name a file that was compared on its own.
const UNNAMED: &str = "(unnamed)";

struct Document<'a, 'b> {
    lines: Lines<&'a [u8]>,
    notices: FolderNotices<'a>,
    take: &'b mut dyn FnMut(Patch),
    /// Set once the first file has been found.
    preface: Option<String>,
    /// The last file, which waits for whatever more is said about it.
    last: Option<Patch>,
    /// What has stood since then.
    text: Vec<u8>,
    /// That text is somebody's own words, in which a line may happen to look like one of diff's notices.
    is_in_prose: bool,
    /// It has commits, and so no unresolved conflicts.
    has_commits: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Git,
    Unified,
    Context,
    Normal,
}

/// Hands over each file, with the text that follows it. Returns the text before the first, or `None` if there is no file.
pub fn read_document(input: &[u8], take: &mut dyn FnMut(Patch)) -> Result<Option<String>> {
    // Without a byte order mark, each file is decoded on its own.
    let decoded = Encoding::for_bom(input).map(|(encoding, _)| encoding.decode(input).0);
    let input = decoded.as_deref().map_or(input, str::as_bytes);
    if input.contains_str("\r@@ -") && !input.contains_str("\n@@ -") {
        return Err(Error::invalid("its lines end in a bare CR").hint("Save it with LF or CRLF."));
    }
    let input = margin::remove(input);
    let mut document = Document {
        lines: Lines::new(&*input, true)?,
        notices: FolderNotices::new(&input),
        take,
        preface: None,
        last: None,
        text: Vec::new(),
        is_in_prose: false,
        has_commits: false,
    };
    while !document.lines.is_at_end() {
        match document.read_file()? {
            Some(patch) => document.add(patch),
            None => document.read_text()?,
        }
    }
    document.hand_over_last();
    Ok(document.preface)
}

impl Document<'_, '_> {
    /// Reads nothing unless a file starts here.
    fn read_file(&mut self) -> Result<Option<Patch>> {
        let (introduction, mut patch) = (self.introduction_length(), Patch::default());
        let (first, next) = (self.lines.peek(0), self.lines.peek(introduction));
        let format = self.format_at(introduction, &next);
        let is_stated = next.starts_with(b"Binary file") || first.starts_with(b"Index: ");
        if format.is_none() && !(introduction > 0 && is_stated) {
            self.refuse_unreadable(&first, &next)?;
            return self.read_statement(!self.is_in_prose);
        }
        self.refuse_encoded_mail()?;
        for _ in 0..introduction {
            self.lines.keep(&mut patch.raw, Part::Header)?;
        }
        let index_name = first.strip_prefix(b"Index: ");
        match format {
            Some(Format::Git) => git::read_file(&mut self.lines, &mut patch)?,
            Some(format @ (Format::Unified | Format::Context)) => self.read_named(format, index_name, &mut patch)?,
            Some(Format::Normal) => {
                let named = index_name.map(|name| Sides::each(|_| name.into())).or_else(|| names::of_command(&first));
                patch.set_paths(named.unwrap_or(Sides::each(|_| UNNAMED.into())));
                classic::read_normal_hunks(&mut self.lines, &mut patch)?;
            }
            None => {
                let stated = match (self.read_statement(true)?, index_name) {
                    (None, Some(name)) => Some(stated::read_index_remarks(&mut self.lines, name)?),
                    (stated, _) => stated,
                };
                if stated.is_none() {
                    self.text.append(&mut patch.raw);
                }
                return Ok(stated);
            }
        }
        self.refuse_uncounted_lines(&patch)?;
        Ok(Some(patch))
    }

    /// The number of lines by which diff, Mercurial, Subversion, CVS or quilt would introduce a file here.
    fn introduction_length(&self) -> usize {
        let is_command = |line: &[u8]| line.starts_with(b"diff ") && !git::is_start(line);
        if !self.lines.starts_with("Index: ") || !self.lines.peek(1).starts_with(b"====") {
            return usize::from(is_command(self.lines.text()));
        }
        let is_cvs =
            |line: &&[u8]| is_command(line) || line.starts_with(b"RCS file: ") || line.starts_with(b"retrieving ");
        2 + self.lines.following().skip(1).take_while(is_cvs).count()
    }

    /// `line` is the one that is `offset` lines on.
    fn format_at(&self, offset: usize, line: &[u8]) -> Option<Format> {
        let then = |count: usize| self.lines.peek(offset + count);
        if git::is_start(line) && git::is_header(&then(1)) {
            Some(Format::Git)
        } else if line.starts_with(b"--- ") && then(1).starts_with(b"+++ ") {
            Some(Format::Unified)
        } else if line.starts_with(b"*** ")
            && then(1).starts_with(b"--- ")
            && then(2).starts_with_str(CONTEXT_HUNK_START)
        {
            Some(Format::Context)
        } else if classic::is_normal_command(line) && matches!(then(1).first(), Some(b'<' | b'>')) {
            Some(Format::Normal)
        } else {
            None
        }
    }

    /// Reads the two lines that name a file, and then its hunks.
    fn read_named(&mut self, format: Format, index_name: Option<&[u8]>, patch: &mut Patch) -> Result<()> {
        let mut fields = Sides::<BString>::default();
        for side in Side::BOTH {
            fields[side] = self.lines.text().get(4..).unwrap_or_default().into();
            self.lines.keep(&mut patch.raw, Part::Header)?;
        }
        patch.set_paths(Sides::each(|side| names::name(&fields[side])));
        if matches!(format, Format::Context) {
            classic::read_context_hunks(&mut self.lines, patch)?;
        } else if self.lines.starts_with("@@") {
            unified::read_hunks(&mut self.lines, patch)?;
        } else if index_name.is_some() {
            patch.lacks_lines = true;
        } else {
            return Err(self.lines.error("a hunk should start here"));
        }
        let has_no_lines = |side: Side| patch.hunks.iter().all(|hunk| hunk.lines[side].is_empty());
        let absent = Side::BOTH.into_iter().find(|side| has_no_lines(*side) && names::is_absent(&fields[*side]));
        if let Some(side) = absent.filter(|side| patch.paths[side.other()].is_some()) {
            patch.paths[side] = None;
        }
        Ok(())
    }

    fn read_statement(&mut self, may_be_notice: bool) -> Result<Option<Patch>> {
        if self.has_commits && self.lines.starts_with("* Unmerged path ") {
            return Ok(None);
        }
        let Some(mut patch) = may_be_notice.then(|| self.notices.parse(self.lines.text())).flatten() else {
            return stated::read(&mut self.lines);
        };
        self.lines.keep(&mut patch.raw, Part::Header)?;
        Ok(Some(patch))
    }

    fn read_text(&mut self) -> Result<()> {
        let line = self.lines.text();
        self.is_in_prose |= !line.is_empty() && !FolderNotices::is_remark(line);
        self.has_commits |= message::is_commit_start(line);
        let message_length = if message::is_commit_start(line) { message::length(self.lines.following()) } else { 0 };
        for _ in 0..=message_length {
            self.lines.keep(&mut self.text, Part::Header)?;
        }
        if self.text.len() > MAX_TEXT_BYTES {
            let error = self.lines.error("over 1 MiB of text in a row is no diff");
            return Err(Error { kind: ErrorKind::TooLarge, ..error });
        }
        Ok(())
    }

    /// Refuses changes that would otherwise pass for text. `next` is the line after any introduction.
    fn refuse_unreadable(&self, first: &[u8], next: &[u8]) -> Result<()> {
        let is_script = |line: &[u8]| {
            let numbers = line.strip_prefix(b"a").or(line.strip_prefix(b"c")).or(line.strip_prefix(b"d"));
            let numbers = numbers.or(line.split_last().filter(|(last, _)| b"acd".contains(last)).map(|(_, rest)| rest));
            numbers.is_some_and(|numbers| !numbers.is_empty() && numbers.find_not_byteset("0123456789, ").is_none())
        };
        let cause = if first.starts_with(b"@@ -") && unified::Header::parse(first).is_some() {
            "this hunk has no `---` and `+++` lines, or the one before it is longer than its header says"
        } else if git::is_start(first) && git::is_header(self.lines.peek(1).trim_start()) {
            "the lines of this file's patch are indented, and those of others are not"
        } else if !self.is_in_prose && is_script(next) {
            "this is a script for ed or RCS, which leaves out the old lines"
        } else if !self.is_in_prose && names::of_command(first).is_some() && !next.starts_with(b"diff ") {
            "this format, such as side by side or `-D`, does not say for certain which lines changed"
        } else {
            return Ok(());
        };
        Err(self.lines.error(cause).hint("Make it again with `git diff` or `diff -u`."))
    }

    /// In such a mail, `=` reads as `=3D`, and long lines are split.
    fn refuse_encoded_mail(&self) -> Result<()> {
        let mut headers = self.text.lines().rev().map(<[u8]>::to_ascii_lowercase);
        match headers.find(|line| line.starts_with(b"content-transfer-encoding:")) {
            Some(header) if header.ends_with(b"quoted-printable") => Err(self
                .lines
                .error("this mail is encoded as quoted-printable")
                .hint("Decode it with `git mailinfo MESSAGE PATCH < MAIL`, and open PATCH.")),
            _ => Ok(()),
        }
    }

    /// Changed lines that a hunk's header does not count must not pass for text.
    fn refuse_uncounted_lines(&self, patch: &Patch) -> Result<()> {
        let line = self.lines.text();
        let is_rule = line.starts_with(b"--- ") || (line.len() >= 2 && line.find_not_byteset("-").is_none());
        if patch.hunks.is_empty() || is_rule || !matches!(line.first(), Some(b'+' | b'-')) {
            return Ok(());
        }
        // With `git log --format`, a message can start so. A blank line then parts it from its diff.
        let mut rest =
            self.lines.following().map(super::without_colours).scan(false, |was_blank, line| {
                Some((std::mem::replace(was_blank, line.is_empty()), git::is_start(&line)))
            });
        let is_log = patch.old_id.is_some() || patch.new_id.is_some();
        let is_log = is_log && self.preface.as_ref().map_or(!self.text.is_empty(), |preface| !preface.is_empty());
        if is_log && rest.find(|(_, is_start)| *is_start).is_some_and(|(was_blank, _)| was_blank) {
            return Ok(());
        }
        let start = self.lines.hunk_start;
        Err(self.lines.error(&format!("the hunk that starts on line {start} has more lines than its header counts")))
    }

    fn add(&mut self, mut patch: Patch) {
        let text_after = std::mem::take(&mut patch.trail);
        let is_more_of = |last: &&mut Patch| last.path() == patch.path() && (last.lacks_lines || patch.lacks_lines);
        match self.last.as_mut().filter(is_more_of).filter(|_| self.text.trim_ascii().is_empty()) {
            Some(last) => last.absorb(patch),
            None => {
                self.hand_over_last();
                self.preface.get_or_insert_with(|| trimmed(&self.text));
                self.last = Some(patch);
            }
        }
        self.text = text_after.into();
        self.is_in_prose = false;
    }

    fn hand_over_last(&mut self) {
        if let Some(mut last) = self.last.take() {
            last.trail = trimmed(&self.text);
            last.shrink();
            (self.take)(last);
        }
    }
}

fn trimmed(text: &[u8]) -> String {
    text.trim_end().trim_start_with(|c| c == '\n').to_str_lossy().into()
}
