//! Puts into words what the host sends as kinds and values.

use docent_protocol::{Check, CheckFailure, FileFact, FileProblem, LineEnding, Notice, Status, WithdrawnHeader};

pub fn file_fact(fact: &FileFact) -> String {
    match fact {
        FileFact::SameAsBase => "No changes: this file is the same as in the base.".into(),
        FileFact::OutsideRepository => "No changes to show: this file is not in a git repository.".into(),
        FileFact::OnlyWhitespace => "Only whitespace changed.".into(),
        FileFact::LineEndingsChanged(endings) => {
            format!("Line endings changed from {} to {}.", line_ending(endings.old), line_ending(endings.new))
        }
        FileFact::RenamedFrom(path) => format!("Renamed from {path}."),
        FileFact::RenamedUnchanged { from } => format!("Renamed from {from}, with the same content."),
        FileFact::CopiedUnchanged { from } => format!("Copied from {from}, with the same content."),
        FileFact::ModeChanged(modes) => format!("Mode changed from {} to {}.", mode(modes.old), mode(modes.new)),
        FileFact::Link => "Symbolic link: the line is its target.".into(),
        FileFact::Submodule => "Submodule: its commit, and then any changes of its own.".into(),
        FileFact::NewExecutable => "Executable file.".into(),
        FileFact::Binary(status) => format!("Binary file {}.", what_happened(*status)),
        FileFact::DiffAttributeUnset => "Git's attributes say `-diff` for it, so any text in it is not shown.".into(),
        FileFact::Empty(status) => format!("Empty file {}.", what_happened(*status)),
        FileFact::ByteOrderMark { is_added: true } => "Byte order mark added.".into(),
        FileFact::ByteOrderMark { is_added: false } => "Byte order mark removed.".into(),
        FileFact::SameTextInOtherBytes => "The bytes differ, but they read as the same text.".into(),
        FileFact::PatchHasNoLines => "The patch has none of this file's lines.".into(),
        FileFact::FirstParentOfMerge => {
            "A merge, compared with its first parent in the places that git has printed.".into()
        }
        FileFact::OldLinesOmitted => "The file was rewritten, and the patch leaves out its old lines.".into(),
        FileFact::UncountedLines(lines) => format!("Unchanged lines that no hunk counts:\n{lines}"),
        FileFact::OmittedByMerge { from, lines } => {
            format!("From line {from} on, the merge leaves out these of another parent's:\n{lines}")
        }
        FileFact::Quoted(words) => words.clone(),
    }
}

pub fn file_problem(problem: &FileProblem) -> String {
    match problem {
        FileProblem::Error(error) => error.clone(),
        FileProblem::Conflict { is_compared_with_ours: false } => "Unresolved merge conflict.".into(),
        FileProblem::Conflict { is_compared_with_ours: true } => {
            "Unresolved merge conflict. The file is compared with our side.".into()
        }
        FileProblem::Withdrawn => {
            "Withdrawn: the old side is what you approved, and the file is now as in the base.".into()
        }
        FileProblem::ResolvedInRebase => "Resolved in a rebase: what you had read conflicted with the new base.".into(),
        FileProblem::Gone => "The file is gone.".into(),
        FileProblem::InvalidBytes { encoding } => format!(
            "Not valid {encoding}: � stands for the bytes that are not. Name the encoding with `encoding=NAME` in \
             .gitattributes, or with `encoding` in docent's config.toml."
        ),
        FileProblem::UnsoundDiff => "Its line numbers make no sense, so it is not shown.".into(),
    }
}

pub fn withdrawn_header(header: &WithdrawnHeader) -> String {
    match header {
        WithdrawnHeader::Deletion => "You approved deleting this file, and it is back.".into(),
        WithdrawnHeader::Path(path) => format!("You approved this file under the name {path}."),
        WithdrawnHeader::Mode(mode) => format!("You approved this file with the mode {mode:o}."),
    }
}

pub fn notice(notice: &Notice) -> String {
    match notice {
        Notice::Error(error) => error.clone(),
        Notice::SessionClosed => "That session is closed. Its comments are kept: see `docent comments`.".into(),
        Notice::WalkReplaced => "A new walk has replaced the last, and has your comments on it.".into(),
        Notice::FileUnchanged { path } => format!("{path} has no changes"),
        Notice::ApprovalOutdated { was_approving } => {
            let outcome = if *was_approving { "Not approved" } else { "Not taken back" };
            format!("{outcome}: the file has changed since you pressed the key")
        }
        Notice::ApprovalFailed { path, error } => format!("Not approved: {path}: {error}"),
        Notice::HomeDeleted { error: None } => {
            "docent's files were deleted while it ran. It has put them back, with every comment.".into()
        }
        Notice::HomeDeleted { error: Some(error) } => {
            format!("docent's files were deleted, and cannot be put back: {error}")
        }
    }
}

pub fn check_failure(failure: &CheckFailure) -> String {
    let name = |check: &Check| match check {
        Check::Approvals => "approvals",
        Check::Flags => "flags",
        Check::Coverage => "coverage",
        Check::Receipts => "receipts",
        Check::Runs => "runs",
        Check::Comments => "comments",
    };
    let names: Vec<_> = failure.checks.iter().map(name).collect();
    format!("{}: {}", names.join(", "), failure.error)
}

fn line_ending(ending: LineEnding) -> &'static str {
    match ending {
        LineEnding::Lf => "LF",
        LineEnding::Crlf => "CRLF",
        LineEnding::Mixed => "mixed",
    }
}

/// One of git's modes, such as `100755 (executable file)`.
fn mode(mode: u32) -> String {
    let kind = match mode {
        0o120000 => "symbolic link",
        0o160000 => "submodule",
        0o100755 => "executable file",
        _ => "file",
    };
    format!("{mode:o} ({kind})")
}

fn what_happened(status: Status) -> &'static str {
    match status {
        Status::Added => "added",
        Status::Deleted => "deleted",
        _ => "changed",
    }
}
