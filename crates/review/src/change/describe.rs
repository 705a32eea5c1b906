//! Tells a viewer about a file: its shape, and whatever its lines do not show.

use super::disk::EXECUTABLE;
use super::file::declared_encoding;
use super::{File, Origin};
use docent_diff::patch::{LINK, Patch, SUBMODULE, changes_between, hunks_around};
use docent_diff::text::Text;
use docent_diff::version::CONFLICT_MARK;
use docent_error::Result;
use docent_protocol::{Change, FileDiff, FileFact, FileProblem, LineEnding, LineNumber, Remark, Side, Sides, Status};
use docent_system::input;
use imara_diff::Algorithm;
use std::sync::Arc;

type Texts = Sides<Option<Arc<Text>>>;

/// For a file of a walk this does not wait for git.
pub fn describe(file: &File, ignore_whitespace: bool) -> FileDiff {
    let mut diff = FileDiff {
        file: file.id,
        revision: file.revision(),
        ignores_whitespace: ignore_whitespace,
        comparing: file.is_step() && !file.is_compared(),
        partial: matches!(file.origin, Origin::Patch),
        ..FileDiff::default()
    };
    let patch = if diff.comparing { None } else { report_failure(file.load_patch(), &mut diff) };
    let texts = Sides::each(|side| {
        let has_lines = (file.is_step() && side == Side::New) || patch.is_some_and(|patch| !patch.binary);
        if has_lines { report_failure(file.load_text(side), &mut diff) } else { None }
    });
    if let Some(patch) = patch {
        add_changes(&mut diff, patch, &texts);
        add_line_endings(&mut diff, patch, &texts);
        diff.remarks.extend(facts(file, patch, &texts).into_iter().map(Remark::Info));
        diff.trail = patch.trail.clone();
    } else if file.is_step() && !diff.comparing && file.load_patch().is_ok() {
        let fact = if file.git().is_some() { FileFact::SameAsBase } else { FileFact::OutsideRepository };
        diff.remarks.push(Remark::Info(fact));
    }
    diff.remarks.extend(problems(file, patch, &texts).into_iter().map(Remark::Problem));
    diff.texts = Sides::each(|side| texts[side].as_ref().map(|text| text.info()));
    diff.moved = file.moved();
    diff.content = file.content_id();
    diff.generated = !file.is_step() && file.is_generated(texts.new.as_deref());
    diff
}

/// The patch and both texts often fail for one reason, which is told once.
fn report_failure<T>(loaded: Result<Option<T>>, diff: &mut FileDiff) -> Option<T> {
    loaded.unwrap_or_else(|error| {
        let problem = Remark::Problem(FileProblem::Error(error.to_string()));
        if !diff.remarks.contains(&problem) {
            diff.remarks.push(problem);
        }
        None
    })
}

fn add_changes(diff: &mut FileDiff, patch: &Patch, texts: &Texts) {
    let is_readable = Side::BOTH.iter().all(|side| texts[*side].is_some() || patch.paths[*side].is_none());
    if !is_readable {
        return;
    }
    diff.hunks = patch.hunks.clone();
    diff.changes = patch.changes.clone();
    if diff.ignores_whitespace
        && !patch.changes.is_empty()
        && let Sides { old: Some(old), new: Some(new) } = texts
    {
        diff.changes = patch.changes.iter().flat_map(|change| beyond_whitespace(change, Sides { old, new })).collect();
        // A bare patch has no lines outside its own hunks.
        if !diff.partial {
            diff.hunks = hunks_around(&diff.changes, old.count());
        }
        if diff.changes.is_empty() {
            diff.remarks.push(Remark::Info(FileFact::OnlyWhitespace));
        }
    }
}

fn add_line_endings(diff: &mut FileDiff, patch: &Patch, texts: &Texts) {
    let endings = Sides::each(|side| line_ending(patch, texts[side].as_deref()?, side));
    diff.line_endings_differ = [endings.old, endings.new].contains(&Some(LineEnding::Mixed));
    if let Sides { old: Some(old), new: Some(new) } = endings
        && old != new
    {
        diff.line_endings_differ = true;
        diff.remarks.push(Remark::Info(FileFact::LineEndingsChanged(Sides { old, new })));
    }
}

fn facts(file: &File, patch: &Patch, texts: &Texts) -> Vec<FileFact> {
    let mut facts = patch.notes.clone();
    if patch.lacks_lines && !patch.binary {
        facts.push(FileFact::PatchHasNoLines);
        facts.extend(mode_change(patch));
        return facts;
    }
    if let Some(old) = patch.paths.old.as_ref().filter(|old| file.is_step() && **old != file.path) {
        facts.push(FileFact::RenamedFrom(old.to_string()));
    }
    let has_no_lines = patch.hunks.is_empty() && !patch.binary;
    if let Some(from) = file.previous_path.clone().filter(|_| patch.relation.is_some() && has_no_lines) {
        let is_copy = patch.status() == Status::Copied;
        facts.push(if is_copy { FileFact::CopiedUnchanged { from } } else { FileFact::RenamedUnchanged { from } });
    }
    facts.extend(mode_change(patch).or_else(|| special_mode(patch)));
    if patch.binary && !is_too_large(file) {
        facts.push(FileFact::Binary(patch.status()));
        if file.attributes().binary {
            facts.push(FileFact::DiffAttributeUnset);
        }
    } else if has_no_lines && matches!(patch.status(), Status::Added | Status::Deleted) {
        facts.push(FileFact::Empty(patch.status()));
    }
    if let Sides { old: Some(old), new: Some(new) } = texts {
        if old.has_bom != new.has_bom {
            facts.push(FileFact::ByteOrderMark { is_added: new.has_bom });
        } else if facts.is_empty() && patch.hunks.is_empty() {
            facts.push(FileFact::SameTextInOtherBytes);
        }
    }
    facts
}

fn problems(file: &File, patch: Option<&Patch>, texts: &Texts) -> Vec<FileProblem> {
    let mut problems = Vec::new();
    if file.status() == Status::Conflicted {
        problems.push(FileProblem::Conflict { is_compared_with_ours: !matches!(file.origin, Origin::Patch) });
    }
    if file.is_withdrawn() {
        problems.push(FileProblem::Withdrawn);
    }
    if file.purpose().is_some() && texts.old.as_ref().is_some_and(|old| old.content.contains(CONFLICT_MARK)) {
        problems.push(FileProblem::ResolvedInRebase);
    }
    if patch.is_some_and(|patch| patch.binary) && is_too_large(file) {
        problems.push(FileProblem::Error(input::too_large().message));
    }
    if let Origin::Step { disk, .. } = &file.origin
        && texts.new.is_none()
        && texts.old.is_none()
        && !disk.exists()
    {
        problems.push(FileProblem::Gone);
    }
    if let Some(Err(error)) = declared_encoding(file.attributes()) {
        problems.push(FileProblem::Error(error.about(".gitattributes").to_string()));
    }
    if let Some(encoding) = [&texts.new, &texts.old].into_iter().flatten().find_map(|text| text.invalid_in) {
        problems.push(FileProblem::InvalidBytes { encoding: encoding.name().into() });
    }
    problems
}

/// Git calls such a file binary.
fn is_too_large(file: &File) -> bool {
    file.size > input::MAX_FILE_BYTES
}

fn mode_change(patch: &Patch) -> Option<FileFact> {
    let Sides { old: Some(old), new: Some(new) } = patch.modes else { return None };
    (old != new).then_some(FileFact::ModeChanged(Sides { old, new }))
}

fn special_mode(patch: &Patch) -> Option<FileFact> {
    match patch.modes.new.or(patch.modes.old)? {
        LINK => Some(FileFact::Link),
        SUBMODULE => Some(FileFact::Submodule),
        EXECUTABLE if patch.paths.old.is_none() => Some(FileFact::NewExecutable),
        _ => None,
    }
}

/// The parts of a change that are more than whitespace.
fn beyond_whitespace(change: &Change, texts: Sides<&Arc<Text>>) -> Vec<Change> {
    let without_whitespace = |side: Side| {
        change[side].clone().map(move |line| texts[side].line(line).split_whitespace().collect::<String>())
    };
    let parts = changes_between(without_whitespace(Side::Old), without_whitespace(Side::New), Algorithm::Myers);
    // The parts count their lines from the start of the change.
    let in_file = |side: Side, line: LineNumber| change[side].start + (line - LineNumber::FIRST);
    let moved = |part: Change| Sides::each(|side| in_file(side, part[side].start).until(in_file(side, part[side].end)));
    parts.into_iter().map(moved).collect()
}

/// How the changed lines of one side end.
fn line_ending(patch: &Patch, text: &Text, side: Side) -> Option<LineEnding> {
    let lines = patch.changes.iter().flat_map(|change| change[side].clone()).map(|line| text.raw_line(line));
    let ended = lines.filter(|line| line.ends_with('\n'));
    let endings = ended.map(|line| if line.ends_with("\r\n") { LineEnding::Crlf } else { LineEnding::Lf });
    endings.reduce(|a, b| if a == b { a } else { LineEnding::Mixed })
}
