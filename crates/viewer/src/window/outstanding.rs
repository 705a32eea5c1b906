//! What the person should know before they finish: one line for each kind of thing, each with a way to it.

use super::Window;
use crate::document::{Check, Document, Location};
use crate::layout::Section;
use crate::session::{Exposure, Seen, Stream};
use crate::text::{plural, plurals};
use crate::wording;
use docent_protocol::{Audit, CommentId, FileEntry, FileId, ReceiptState, Region, UNTRACKED_HIDDEN};
use std::collections::HashSet;

/// No more than this many names are put after a count. The line is cut to the screen anyway.
const MAX_NAMES: usize = 12;

pub struct Outstanding {
    pub severity: Severity,
    /// A few words, which are all that a small window has room for.
    pub brief: String,
    pub detail: String,
    pub link: SummaryLink,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Severity {
    /// Something has gone wrong.
    Alarm,
    Warning,
    /// The checks have not finished.
    Pending,
}

/// Where a line of the summary leads.
pub enum SummaryLink {
    LookAgain,
    /// A row of the page of checks.
    Check(usize),
    Section(Section),
    /// A place in the whole change.
    Location(Location),
    /// From the view of a round to the whole change.
    OtherView,
    Finding(CommentId),
    Draft,
    Explanation(String),
}

pub fn outstanding(window: &Window) -> Vec<Outstanding> {
    let Some(view) = window.view() else { return Vec::new() };
    let document = view.document;
    let audit = &document.checks.audit;
    let lines = [
        unfinished_checks(window),
        failed_checks(document),
        runs(document),
        flags(document),
        doubtful_receipts(document),
        unrequested_edits(document),
        undecided_findings(document),
        unseen_steps(&view.stream, &window.exposure),
        unseen_files(&view.stream, &window.exposure, Seen::Never, "never on screen"),
        unseen_files(&view.stream, &window.exposure, Seen::BeforeAnEdit, "edited since you looked"),
        unseen_files(&view.stream, &window.exposure, Seen::Partly, "only partly on screen"),
        left_out_of_walk(audit),
        staged_only(audit),
        overlooked(audit),
        hidden_untracked(audit),
        other_branches(audit),
        unsent_drafts(window),
    ];
    lines.into_iter().flatten().collect()
}

/// There is no line if there are no names.
fn warning(brief: String, names: impl IntoIterator<Item = String>, link: SummaryLink) -> Option<Outstanding> {
    let mut names: Vec<_> = names.into_iter().take(MAX_NAMES + 1).collect();
    if names.len() > MAX_NAMES {
        names[MAX_NAMES] = "…".into();
    }
    (!names.is_empty()).then(|| Outstanding { severity: Severity::Warning, brief, detail: names.join(", "), link })
}

fn alarm(line: Outstanding) -> Outstanding {
    Outstanding { severity: Severity::Alarm, ..line }
}

fn first_check(document: &Document, is_wanted: impl Fn(&Check) -> bool) -> SummaryLink {
    SummaryLink::Check(document.checks.list().iter().position(is_wanted).unwrap_or(0))
}

fn unfinished_checks(window: &Window) -> Option<Outstanding> {
    if window.has_checked() {
        return None;
    }
    let (severity, brief, detail) = if window.connection.is_down() {
        (Severity::Alarm, "Not checked", "the daemon has stopped, so there may be more than this")
    } else {
        (Severity::Pending, "Still checking", "runs, flags, receipts and late edits")
    };
    Some(Outstanding { severity, brief: brief.into(), detail: detail.into(), link: SummaryLink::LookAgain })
}

fn failed_checks(document: &Document) -> Option<Outstanding> {
    let mut reasons: Vec<_> = document.checks.audit.failures.iter().map(wording::check_failure).collect();
    if reasons.is_empty() {
        reasons.extend(document.info.problem.clone());
    }
    let link = SummaryLink::Explanation(format!("These could not be checked:\n\n{}", reasons.join("\n")));
    warning("A check failed".into(), reasons, link).map(alarm)
}

fn runs(document: &Document) -> Option<Outstanding> {
    let runs = &document.checks.audit.runs;
    let failed: Vec<_> = runs.iter().filter(|run| run.exit_code != 0).collect();
    let stale: Vec<_> = runs.iter().filter(|run| run.exit_code == 0 && run.stale).collect();
    let first = failed.first().or(stale.first())?;
    let link = first_check(document, |check| matches!(check, Check::Run(run) if run == first));
    let brief = plurals(&[(failed.len(), "failed run"), (stale.len(), "stale run")]).join(", ");
    let line = warning(brief, failed.iter().chain(&stale).map(|run| run.label()), link)?;
    Some(if failed.is_empty() { line } else { alarm(line) })
}

fn flags(document: &Document) -> Option<Outstanding> {
    let Audit { flags, whole, .. } = &document.checks.audit;
    let in_whole_change = whole.as_ref().map_or(0, |whole| whole.flags);
    if flags.is_empty() && in_whole_change > 0 {
        let detail = "in the whole change, from an earlier round".to_owned();
        return warning(plural(in_whole_change, "flag"), [detail], SummaryLink::OtherView);
    }
    let names = flags.iter().map(|flag| format!("{} at {}:{}", flag.cause.kind(), flag.path, flag.line));
    let count = if document.info.since_round { flags.len() } else { flags.len().max(in_whole_change) };
    warning(plural(count, "flag"), names, first_check(document, |check| matches!(check, Check::Flag(_))))
}

fn doubtful_receipts(document: &Document) -> Option<Outstanding> {
    let receipts: Vec<_> = document.doubtful_receipts().collect();
    let first = receipts.first()?;
    let mut parts = Vec::new();
    for (state, words) in [
        (ReceiptState::Untouched, "resolved with no edit"),
        (ReceiptState::Nearby, "resolved with only an edit nearby"),
        (ReceiptState::Removed, "removed by the agent"),
    ] {
        let count = receipts.iter().filter(|receipt| receipt.state == state).count();
        if count > 0 {
            parts.push(format!("{} {words}", plural(count, "comment")));
        }
    }
    let link = first_check(document, |check| matches!(check, Check::Receipt(receipt) if receipt == first));
    warning(parts.join(", "), receipts.iter().map(|receipt| receipt.location.to_string()), link).map(alarm)
}

fn unrequested_edits(document: &Document) -> Option<Outstanding> {
    let round = document.checks.audit.round.as_ref()?;
    let names = round.unrequested.iter().map(|(region, _)| region.place());
    let link = first_check(document, |check| matches!(check, Check::Unrequested { .. }));
    warning(format!("{} that nobody asked for", plural(round.unrequested_count, "edit")), names, link)
}

fn undecided_findings(document: &Document) -> Option<Outstanding> {
    let findings: Vec<_> = document.threads.undecided().collect();
    let link = SummaryLink::Finding(findings.first()?.id.clone());
    let brief = format!("{} neither kept nor dismissed", plural(findings.len(), "finding"));
    warning(brief, findings.iter().map(|finding| finding.location().to_string()), link)
}

fn unseen_steps(stream: &Stream, exposure: &Exposure) -> Option<Outstanding> {
    let info = &stream.document.info;
    let steps: Vec<_> =
        (0..).zip(info.steps()).filter(|(index, step)| !exposure.has_shown_step(&info.id, *index, step)).collect();
    let (first, _) = steps.first()?;
    let how = if steps.iter().any(|(_, step)| step.changed) { "not seen as they are now" } else { "never on screen" };
    let names = steps.iter().map(|(index, step)| format!("{}. {}", index + 1, step.title));
    warning(format!("{} {how}", plural(steps.len(), "step")), names, SummaryLink::Section(stream.step_section(*first)))
}

fn unseen_files(stream: &Stream, exposure: &Exposure, seen: Seen, how: &str) -> Option<Outstanding> {
    let document = stream.document;
    if stream.is_walk() {
        return None;
    }
    // In the whole change, a file that an earlier round had just as it is now need not be read again.
    let new_in_round: Option<HashSet<&FileId>> = match &document.checks.audit.round {
        Some(round) if !document.info.since_round => round.unseen_files.as_ref().map(|files| files.iter().collect()),
        _ => None,
    };
    let is_unread = |file: &&FileEntry| {
        exposure.seen(stream, file) == seen
            && !document.approvals.is_whole(file.id)
            && new_in_round.as_ref().is_none_or(|files| files.contains(&file.id))
    };
    let files: Vec<_> = document.files.entries().iter().filter(is_unread).collect();
    let link = SummaryLink::Section(Section::File(files.first()?.id));
    warning(format!("{} {how}", plural(files.len(), "file")), files.iter().map(|file| file.path.clone()), link)
}

fn left_out_of_walk(audit: &Audit) -> Option<Outstanding> {
    let coverage = audit.coverage.as_ref()?;
    let (first_region, _) = coverage.omitted_files.first()?;
    let brief = match coverage.changed.saturating_sub(coverage.covered) {
        0 => format!("The walk left out {}", plural(coverage.omitted_files.len(), "file")),
        lines => format!("The walk left out {lines} of {}", plural(coverage.changed as usize, "changed line")),
    };
    let name = |(region, lines): &(Region, u32)| match lines {
        0 => region.path.clone(),
        lines => format!("{} ({lines})", region.path),
    };
    warning(brief, coverage.omitted_files.iter().map(name), SummaryLink::Location(first_region.into()))
}

fn staged_only(audit: &Audit) -> Option<Outstanding> {
    let paths = &audit.whole.as_ref()?.staged_only;
    let explanation = format!(
        "Git's index has a version of these files that you have not approved, and that the working tree does not show. \
         It would be committed or pushed. `docent diff --staged` and `docent show` have it, and `git add` replaces it.\n\n{}",
        paths.join("\n")
    );
    let brief = format!("{} different in the index", plural(paths.len(), "file"));
    warning(brief, paths.iter().cloned(), SummaryLink::Explanation(explanation))
}

fn overlooked(audit: &Audit) -> Option<Outstanding> {
    let paths = &audit.whole.as_ref()?.overlooked;
    let explanation = format!(
        "These files have been edited, and git is told to overlook that, so they are in no review. \
         `git update-index --no-skip-worktree FILE` or `--no-assume-unchanged FILE` brings one back.\n\n{}",
        paths.join("\n")
    );
    let brief = format!("{} that git overlooks", plural(paths.len(), "edited file"));
    warning(brief, paths.iter().cloned(), SummaryLink::Explanation(explanation))
}

fn hidden_untracked(audit: &Audit) -> Option<Outstanding> {
    if !audit.whole.as_ref()?.hides_untracked {
        return None;
    }
    let explanation = format!("{UNTRACKED_HIDDEN}\n\nA new file is in the review once it has been given to `git add`.");
    let setting = "status.showUntrackedFiles".to_owned();
    warning("Untracked files are not shown".into(), [setting], SummaryLink::Explanation(explanation))
}

fn other_branches(audit: &Audit) -> Option<Outstanding> {
    let count = audit.other_branches.iter().fold(0usize, |sum, (_, count)| sum.saturating_add(*count));
    let explanation = "You wrote these while another branch was checked out. They stay with that branch, and go to the agent \
                       when you finish there. `docent comments --all` prints them.";
    let brief = format!("{} left on another branch", plural(count, "comment"));
    let names = audit.other_branches.iter().map(|(branch, _)| branch.clone());
    warning(brief, names, SummaryLink::Explanation(explanation.into()))
}

fn unsent_drafts(window: &Window) -> Option<Outstanding> {
    let labels: Vec<_> = window.session_drafts().map(|draft| draft.label.clone()).collect();
    warning(format!("{} not sent", plural(labels.len(), "draft")), labels, SummaryLink::Draft)
}
