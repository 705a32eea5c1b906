//! Reads a diff that the user supplied. Every line becomes part of a change, is kept as text, or causes the diff to
//! be refused, so that no change can be lost silently.

use super::classic::{self, CONTEXT_HUNK_START};
use super::lines::{LineReader, Origin, Section};
use super::stated::{self, FolderNotices};
use super::{Patch, git, margin, message, names, unified};
use bstr::{BString, ByteSlice};
use docent_error::{Error, ErrorKind, Result};
use docent_protocol::{Side, Sides};
use encoding_rs::Encoding;

/// The limit on the text between two files, which the viewer lays out all at once.
const MAX_TEXT_BYTES: usize = 1 << 20;
/// The normal format does not name a file that was compared on its own.
const UNNAMED: &str = "(unnamed)";

struct DocumentParser<'a, 'b> {
    lines: LineReader<&'a [u8]>,
    notices: FolderNotices<'a>,
    on_patch: &'b mut dyn FnMut(Patch),
    /// The text before the first file. It is `None` until that file has been found.
    preface: Option<String>,
    /// The latest file. It is held back because what follows may describe the same file, or be its trailing text.
    pending: Option<Patch>,
    /// The text that has been read since the latest file.
    text: Vec<u8>,
    /// Whether `text` includes prose, in which a line may happen to look like one of diff's notices.
    is_in_prose: bool,
    /// Whether a commit has been seen. A series of commits cannot have unresolved conflicts.
    has_commits: bool,
}

#[derive(Clone, Copy)]
enum Format {
    Git,
    Unified,
    Context,
    Normal,
}

/// Calls `on_patch` with each file, whose `trail` is the text that follows it. Returns the text before the first
/// file, or `None` if there is no file.
pub fn read_document(input: &[u8], on_patch: &mut dyn FnMut(Patch)) -> Result<Option<String>> {
    // Without a byte order mark, each file is decoded on its own.
    let decoded = Encoding::for_bom(input).map(|(encoding, _)| encoding.decode(input).0);
    let input = decoded.as_deref().map_or(input, str::as_bytes);
    if input.contains_str("\r@@ -") && !input.contains_str("\n@@ -") {
        return Err(Error::invalid("its lines end in a bare CR").hint("Save it with LF or CRLF."));
    }
    let input = margin::remove(input);
    let mut document = DocumentParser {
        lines: LineReader::new(&*input, Origin::User)?,
        notices: FolderNotices::new(&input),
        on_patch,
        preface: None,
        pending: None,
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
    document.emit_pending();
    Ok(document.preface)
}

impl DocumentParser<'_, '_> {
    /// Reads the file that starts on the current line, if one does.
    fn read_file(&mut self) -> Result<Option<Patch>> {
        let introduction = self.introduction_length();
        let first = self.lines.peek(0);
        let next = self.lines.peek(introduction);
        let format = self.format_at(introduction, &next);
        let introduces_statement =
            introduction > 0 && (next.starts_with(b"Binary file") || first.starts_with(b"Index: "));
        if format.is_none() && !introduces_statement {
            self.refuse_unreadable(&first, &next)?;
            return if self.is_in_prose { self.read_statement() } else { self.read_notice_or_statement() };
        }
        self.refuse_encoded_mail()?;
        let mut patch = Patch::default();
        for _ in 0..introduction {
            self.lines.append_to(&mut patch.raw, Section::Header)?;
        }
        let index_name = first.strip_prefix(b"Index: ");
        match format {
            Some(Format::Git) => git::read_file(&mut self.lines, &mut patch)?,
            Some(format @ (Format::Unified | Format::Context)) => {
                self.read_names_and_hunks(format, index_name, &mut patch)?
            }
            Some(Format::Normal) => {
                let paths = match index_name {
                    Some(name) => Sides::each(|_| name.into()),
                    None => names::parse_diff_command(&first).unwrap_or_else(|| Sides::each(|_| UNNAMED.into())),
                };
                patch.set_paths(paths);
                classic::read_normal_hunks(&mut self.lines, &mut patch)?;
            }
            None => {
                if let Some(stated) = self.read_notice_or_statement()? {
                    return Ok(Some(stated));
                }
                if let Some(name) = index_name {
                    return stated::read_index_remarks(&mut self.lines, name).map(Some);
                }
                // No file follows, so the introduction was only text.
                self.text.append(&mut patch.raw);
                return Ok(None);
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

    /// The format of a file that starts `offset` lines ahead. The caller has already peeked that line, as `line`.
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
    fn read_names_and_hunks(&mut self, format: Format, index_name: Option<&[u8]>, patch: &mut Patch) -> Result<()> {
        let mut fields = Sides::<BString>::default();
        for side in Side::BOTH {
            fields[side] = self.lines.text().get(4..).unwrap_or_default().into();
            self.lines.append_to(&mut patch.raw, Section::Header)?;
        }
        patch.set_paths(Sides::each(|side| names::parse_name(&fields[side])));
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
        if let Some(side) = absent
            && patch.paths[side.other()].is_some()
        {
            patch.paths[side] = None;
        }
        Ok(())
    }

    /// Reads one of GNU diff's notices about two folders, such as `Only in`, or else another tool's statement.
    fn read_notice_or_statement(&mut self) -> Result<Option<Patch>> {
        let Some(mut patch) = self.notices.parse(self.lines.text()) else { return self.read_statement() };
        self.lines.append_to(&mut patch.raw, Section::Header)?;
        Ok(Some(patch))
    }

    fn read_statement(&mut self) -> Result<Option<Patch>> {
        // Among commits, such a line can only be part of a message.
        if self.has_commits && stated::unmerged_path(self.lines.text()).is_some() {
            return Ok(None);
        }
        stated::read(&mut self.lines)
    }

    /// Keeps the current line as text. If it starts a commit, the whole message is kept, since that may quote a diff.
    fn read_text(&mut self) -> Result<()> {
        let line = self.lines.text();
        self.is_in_prose |= !line.is_empty() && !FolderNotices::is_remark(line);
        let mut message_length = 0;
        if message::is_commit_start(line) {
            self.has_commits = true;
            message_length = message::length(self.lines.following());
        }
        for _ in 0..=message_length {
            self.lines.append_to(&mut self.text, Section::Header)?;
        }
        if self.text.len() > MAX_TEXT_BYTES {
            let error = self.lines.error("over 1 MiB of text in a row is no diff");
            return Err(Error { kind: ErrorKind::TooLarge, ..error });
        }
        Ok(())
    }

    /// Refuses changes that would otherwise pass for text. `next` is the line after any introduction.
    fn refuse_unreadable(&self, first: &[u8], next: &[u8]) -> Result<()> {
        let cause = if first.starts_with(b"@@ -") && unified::HunkHeader::parse(first).is_some() {
            "this hunk has no `---` and `+++` lines, or the one before it is longer than its header says"
        } else if git::is_start(first) && git::is_header(self.lines.peek(1).trim_start()) {
            "the lines of this file's patch are indented, and those of others are not"
        } else if !self.is_in_prose && is_script_command(next) {
            "this is a script for ed or RCS, which leaves out the old lines"
        } else if !self.is_in_prose && names::parse_diff_command(first).is_some() && !next.starts_with(b"diff ") {
            "this format, such as side by side or `-D`, does not say for certain which lines changed"
        } else {
            return Ok(());
        };
        Err(self.lines.error(cause).hint("Make it again with `git diff` or `diff -u`."))
    }

    /// Refuses a quoted-printable mail. Its patch is damaged: `=` is written as `=3D`, and long lines are split.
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
        // With `git log --format`, the next commit's message can start with `+` or `-`. It is told from the rest of a
        // hunk by the blank line that git prints between a message and its diff.
        let has_ids = patch.old_id.is_some() || patch.new_id.is_some();
        if has_ids && self.has_preface() && self.is_next_file_after_blank_line() {
            return Ok(());
        }
        let start = self.lines.hunk_start;
        Err(self.lines.error(&format!("the hunk that starts on line {start} has more lines than its header counts")))
    }

    fn has_preface(&self) -> bool {
        match &self.preface {
            Some(preface) => !preface.is_empty(),
            None => !self.text.is_empty(),
        }
    }

    fn is_next_file_after_blank_line(&self) -> bool {
        let mut is_after_blank = false;
        for line in self.lines.following().map(super::without_colours) {
            if git::is_start(&line) {
                return is_after_blank;
            }
            is_after_blank = line.is_empty();
        }
        false
    }

    fn add(&mut self, mut patch: Patch) {
        let text_after = std::mem::take(&mut patch.trail);
        if let Some(pending) = &mut self.pending
            && pending.path() == patch.path()
            && (pending.lacks_lines || patch.lacks_lines)
            && self.text.trim_ascii().is_empty()
        {
            pending.merge_with(patch);
        } else {
            self.emit_pending();
            if self.preface.is_none() {
                self.preface = Some(trimmed(&self.text));
            }
            self.pending = Some(patch);
        }
        self.text = text_after.into();
        self.is_in_prose = false;
    }

    fn emit_pending(&mut self) {
        if let Some(mut patch) = self.pending.take() {
            patch.trail = trimmed(&self.text);
            patch.shrink_to_fit();
            (self.on_patch)(patch);
        }
    }
}

/// Whether a line is a command of an ed script, such as `3,5c`, or of an RCS script, such as `d3 2`.
fn is_script_command(line: &[u8]) -> bool {
    let ([b'a' | b'c' | b'd', numbers @ ..] | [numbers @ .., b'a' | b'c' | b'd']) = line else { return false };
    !numbers.is_empty() && numbers.find_not_byteset("0123456789, ").is_none()
}

/// Drops blank lines at both ends, and keeps the first line's indentation.
fn trimmed(text: &[u8]) -> String {
    text.trim_end().trim_start_with(|c| c == '\n').to_str_lossy().into()
}
