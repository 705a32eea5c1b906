//! Tells a viewer about a file: its shape, and in words whatever its lines do not show.

use super::file::declared_encoding;
use super::{File, Origin};
use docent_diff::patch::{LINK, Patch, SUBMODULE, changes_between, hunks_around};
use docent_diff::text::Text;
use docent_diff::version::CONFLICT_MARK;
use docent_protocol::{Change, FileDiff, Remark, Side, Sides, Status};
use docent_system::input;
use imara_diff::Algorithm;
use std::sync::Arc;

/// For a file of a walk this does not wait for git.
pub fn describe(file: &File, ignore_whitespace: bool) -> FileDiff {
    let revision = file.revision();
    let comparing = file.is_step() && !file.is_compared();
    let mut remarks = Vec::new();
    let mut complain = |error: docent_error::Error| {
        let problem = Remark::Problem(error.to_string());
        remarks.extend((!remarks.contains(&problem)).then_some(problem));
    };
    let patch = if comparing { None } else { file.load_patch().map_err(&mut complain).ok().flatten() };
    let wanted = |side| (file.is_step() && side == Side::New) || patch.is_some_and(|patch| !patch.binary);
    let texts =
        Sides::each(|side| wanted(side).then(|| file.load_text(side).map_err(&mut complain).ok().flatten()).flatten());
    let is_readable =
        |patch: &&Patch| Side::BOTH.iter().all(|side| texts[*side].is_some() || patch.paths[*side].is_none());
    let (mut hunks, mut changes) =
        patch.filter(is_readable).map(|patch| (patch.hunks.clone(), patch.changes.clone())).unwrap_or_default();
    let partial = matches!(file.origin, Origin::Patch);
    if let (true, Some(old), Some(new)) = (ignore_whitespace && !changes.is_empty(), &texts.old, &texts.new) {
        changes = changes.iter().flat_map(|change| beyond_whitespace(change, Sides { old, new })).collect();
        if !partial {
            hunks = hunks_around(&changes, old.count());
        }
        remarks.extend(changes.is_empty().then(|| Remark::Info("Only whitespace changed.".into())));
    }
    let endings =
        Sides::each(|side| patch.zip(texts[side].as_deref()).and_then(|(patch, text)| line_ending(patch, text, side)));
    let line_endings_differ = matches!(endings, Sides { old: Some(old), new: Some(new) } if old != new)
        || [endings.old, endings.new].contains(&Some("mixed"));
    if let Sides { old: Some(old), new: Some(new) } = endings
        && old != new
    {
        remarks.push(Remark::Info(format!("Line endings changed from {old} to {new}.")));
    }
    if !comparing {
        remarks.extend(facts(file, patch, &texts).into_iter().map(Remark::Info));
    }
    remarks.extend(problems(file, patch, &texts).into_iter().map(Remark::Problem));
    FileDiff {
        file: file.id,
        revision,
        ignores_whitespace: ignore_whitespace,
        texts: Sides::each(|side| texts[side].as_ref().map(|text| text.info())),
        hunks,
        changes,
        moved: file.moved(),
        remarks,
        trail: patch.map_or(String::new(), |patch| patch.trail.clone()),
        content: file.content_id(),
        comparing,
        partial,
        generated: !file.is_step() && file.is_generated(texts.new.as_deref()),
        line_endings_differ,
        edits: Vec::new(),
    }
}

fn facts(file: &File, patch: Option<&Patch>, texts: &Sides<Option<Arc<Text>>>) -> Vec<String> {
    let Some(patch) = patch else {
        return match (file.is_step() && file.load_patch().is_ok(), file.git()) {
            (true, Some(_)) => vec!["No changes: this file is the same as in the base.".into()],
            (true, None) => vec!["No changes to show: this file is not in a git repository.".into()],
            _ => Vec::new(),
        };
    };
    let mut facts = patch.notes.clone();
    if patch.lacks_lines && !patch.binary {
        facts.push("The patch has none of this file's lines.".into());
        facts.extend(mode_change(patch));
        return facts;
    }
    if let Some(old) = patch.paths.old.as_ref().filter(|old| file.is_step() && **old != file.path) {
        facts.push(format!("Renamed from {old}."));
    }
    if let Some(previous) =
        file.previous_path.as_ref().filter(|_| patch.relation.is_some() && patch.hunks.is_empty() && !patch.binary)
    {
        let verb = if patch.status() == Status::Copied { "Copied" } else { "Renamed" };
        facts.push(format!("{verb} from {previous}, with the same content."));
    }
    match (patch.modes.old, patch.modes.new) {
        (Some(old), Some(new)) if old != new => facts.extend(mode_change(patch)),
        (_, Some(LINK)) | (Some(LINK), None) => facts.push("Symbolic link: the line is its target.".into()),
        (_, Some(SUBMODULE)) | (Some(SUBMODULE), None) => {
            facts.push("Submodule: its commit, and then any changes of its own.".into())
        }
        (None, Some(0o100755)) if patch.paths.old.is_none() => facts.push("Executable file.".into()),
        _ => {}
    }
    let verb = match patch.status() {
        Status::Added => "added",
        Status::Deleted => "deleted",
        _ => "changed",
    };
    if patch.binary && !is_too_large(file) {
        facts.push(format!("Binary file {verb}."));
        if file.attributes().binary {
            facts.push("Git's attributes say `-diff` for it, so any text in it is not shown.".into());
        }
    } else if patch.hunks.is_empty() && verb != "changed" && !patch.binary {
        facts.push(format!("Empty file {verb}."));
    }
    if let (Some(old), Some(new)) = (&texts.old, &texts.new) {
        if old.has_bom != new.has_bom {
            facts.push(format!("Byte order mark {}.", if new.has_bom { "added" } else { "removed" }));
        } else if facts.is_empty() && patch.hunks.is_empty() {
            facts.push("The bytes differ, but they read as the same text.".into());
        }
    }
    facts
}

fn problems(file: &File, patch: Option<&Patch>, texts: &Sides<Option<Arc<Text>>>) -> Vec<String> {
    let mut problems = Vec::new();
    if file.status() == Status::Conflicted {
        let compared = if matches!(file.origin, Origin::Patch) { "" } else { " The file is compared with our side." };
        problems.push(format!("Unresolved merge conflict.{compared}"));
    }
    if file.is_withdrawn() {
        problems.push("Withdrawn: the old side is what you approved, and the file is now as in the base.".into());
    }
    if texts.old.as_ref().is_some_and(|old| file.purpose().is_some() && old.content.contains(CONFLICT_MARK)) {
        problems.push("Resolved in a rebase: what you had read conflicted with the new base.".into());
    }
    if patch.is_some_and(|patch| patch.binary) && is_too_large(file) {
        problems.push(input::too_large().message);
    }
    if let Origin::Step { disk, .. } = &file.origin
        && texts.new.is_none()
        && texts.old.is_none()
        && !disk.exists()
    {
        problems.push("The file is gone.".into());
    }
    if let Some(Err(error)) = declared_encoding(file.attributes()) {
        problems.push(error.about(".gitattributes").to_string());
    }
    if let Some(encoding) = [&texts.new, &texts.old].into_iter().flatten().find_map(|text| text.invalid_in) {
        problems.push(format!(
                "Not valid {}: � stands for the bytes that are not. Name the encoding with `encoding=NAME` in .gitattributes, or with `encoding` in docent's config.toml.",
                encoding.name()
            ));
    }
    problems
}

fn is_too_large(file: &File) -> bool {
    file.size > input::MAX_FILE_BYTES
}

fn mode_change(patch: &Patch) -> Option<String> {
    let kind = |mode: u32| match mode {
        LINK => "symbolic link",
        SUBMODULE => "submodule",
        0o100755 => "executable file",
        _ => "file",
    };
    let (old, new) = patch.modes.old.zip(patch.modes.new).filter(|(old, new)| old != new)?;
    Some(format!("Mode changed from {old:o} ({}) to {new:o} ({}).", kind(old), kind(new)))
}

/// The parts of a change that are more than whitespace.
fn beyond_whitespace(change: &Change, texts: Sides<&Arc<Text>>) -> Vec<Change> {
    let squeezed = |side: Side| {
        change[side].clone().map(move |line| texts[side].line(line).split_whitespace().collect::<String>())
    };
    let inner = changes_between(squeezed(Side::Old), squeezed(Side::New), Algorithm::Myers);
    inner
        .into_iter()
        .map(|inner| {
            Sides::each(|side| inner[side].start + change[side].start - 1..inner[side].end + change[side].start - 1)
        })
        .collect()
}

/// How the changed lines of one side end.
fn line_ending(patch: &Patch, text: &Text, side: Side) -> Option<&'static str> {
    let lines = patch.changes.iter().flat_map(|change| change[side].clone()).map(|line| text.raw_line(line));
    let endings =
        lines.filter(|line| line.ends_with('\n')).map(|line| if line.ends_with("\r\n") { "CRLF" } else { "LF" });
    endings.reduce(|a, b| if a == b { a } else { "mixed" })
}
