//! The list of changed files, as git's `--raw` format gives it.

use bstr::{BString, ByteSlice};
use docent_diff::patch::Patch;
use docent_diff::version::Version;
use docent_error::{Error, Result};
use docent_protocol::{Side, Status};
use std::collections::HashSet;

/// A file that may differ. One that was only touched is listed too, and then has no patch.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Entry {
    pub path: BString,
    pub previous_path: Option<BString>,
    pub status: Status,
    /// Git's record, `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, which is empty for an untracked file. Together with
    /// the file's modification time it tells whether a cached patch is still valid.
    pub state: BString,
}

impl Entry {
    /// The path, and then the previous path if the file was renamed or copied.
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        std::iter::once(&self.path).chain(&self.previous_path)
    }

    /// `None` on a side that lacks the file.
    pub fn mode(&self, side: Side) -> Option<u32> {
        let digits = self.state.fields().nth(side as usize)?.to_str().ok()?;
        let mode = u32::from_str_radix(digits.trim_start_matches(':'), 8).ok()?;
        if mode == 0 { None } else { Some(mode) }
    }

    /// `None` on a side that lacks the file, and for a file in the working tree that git has not hashed.
    pub fn id(&self, side: Side) -> Option<String> {
        let id = self.raw_id(side)?;
        if is_null_id(id) { None } else { Some(id.to_str_lossy().into()) }
    }

    /// The version on one side, if git's list names it.
    pub fn version(&self, side: Side) -> Option<Version> {
        let path = match (side, &self.previous_path) {
            (Side::Old, Some(previous_path)) => previous_path,
            _ => &self.path,
        };
        Some(Version { path: path.to_string(), id: self.id(side)?, mode: self.mode(side)? })
    }

    /// Whether the file on disk may differ from the index, which git shows by giving its new side no id.
    pub(crate) fn may_be_unstaged(&self) -> bool {
        matches!(self.status, Status::Modified | Status::Deleted) && self.raw_id(Side::New).is_some_and(is_null_id)
    }

    /// Whether `patch` starts from the same content and mode as this entry does.
    pub(crate) fn is_old_side_of(&self, patch: &Patch) -> bool {
        patch.old_id == self.id(Side::Old)
            && patch.modes.old.is_some_and(|mode| self.state.starts_with_str(format!(":{mode:06o} ")))
    }

    fn raw_id(&self, side: Side) -> Option<&[u8]> {
        self.state.fields().nth(2 + side as usize)
    }
}

fn is_null_id(id: &[u8]) -> bool {
    id.iter().all(|digit| *digit == b'0')
}

/// Combines the output of a `--raw` diff with that of `ls-files -t`, which has the untracked and unmerged files.
pub(crate) fn parse_list(changed: &[u8], others: &[u8]) -> Result<Vec<Entry>> {
    let mut entries = parse_raw(changed)?;
    let mut conflicted = HashSet::new();
    for record in others.split_str("\0") {
        if let Some(path) = record.strip_prefix(b"? ") {
            entries.push(Entry {
                path: path.into(),
                previous_path: None,
                status: Status::Untracked,
                state: BString::default(),
            });
        } else if let Some((_, path)) = record.split_once_str("\t") {
            conflicted.insert(path);
        }
    }
    for entry in &mut entries {
        if conflicted.contains(entry.path.as_slice()) {
            entry.status = Status::Conflicted;
        }
    }
    Ok(entries)
}

pub(crate) fn parse_raw(output: &[u8]) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut fields = output.split_str("\0").filter(|field| !field.is_empty());
    while let Some(state) = fields.next() {
        let mut next_path =
            || fields.next().map(BString::from).ok_or_else(|| Error::failed("git's list of files broke off"));
        let status = match state.rsplit_str(" ").next().and_then(|status| status.first()) {
            Some(b'A') => Status::Added,
            Some(b'D') => Status::Deleted,
            Some(b'R') => Status::Renamed,
            Some(b'C') => Status::Copied,
            Some(b'U') => Status::Conflicted,
            _ => Status::Modified,
        };
        let previous_path = if matches!(status, Status::Renamed | Status::Copied) { Some(next_path()?) } else { None };
        let path = next_path()?;
        match entries.last_mut() {
            // A conflicted file is listed once as such, and again against our side.
            Some(last) if last.status == Status::Conflicted && last.path == path => last.state = state.into(),
            _ => entries.push(Entry { path, previous_path, status, state: state.into() }),
        }
    }
    Ok(entries)
}

#[test]
fn damaged_lists_never_panic() {
    let samples = [
        ":100644 100644 1a 00 M\0a b\0:100644 100644 1a 2b R090\0old\0new\0",
        ":000000 100644 0 0 U\0c\0",
        "? d\0M 100644 1a 2\tc\0",
    ];
    docent_fuzz::mutations(&samples, |bytes| {
        for entry in parse_list(bytes, bytes).unwrap_or_default() {
            assert!(entry.paths().all(|path| !path.contains(&0)));
            assert!(entry.id(Side::Old).is_none_or(|id| !id.is_empty()));
        }
    });
}
