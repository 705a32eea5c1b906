//! What the person should know before they finish: one line for each kind of thing, each with a way to it.

use super::Viewer;
use crate::draw::plural;
use crate::review::{Check, Review, Section, Sight, Spot, spot_of};
use docent_protocol::{FileEntry, ReceiptState, UNTRACKED_HIDDEN};

/// No more than this many names are put after a count. The line is cut to the screen anyway.
const NAMED: usize = 12;

pub struct Outstanding {
    pub weight: Weight,
    /// A few words, which are all that a small window has room for.
    pub brief: String,
    pub detail: String,
    pub link: Link,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    /// Something has gone wrong.
    Alarm,
    Warning,
    /// The checks have not finished.
    Pending,
}

#[derive(Clone, PartialEq)]
pub enum Link {
    LookAgain,
    /// A row of the page of checks.
    Check(usize),
    Section(Section),
    /// A place in the whole change.
    Spot(Spot),
    OtherView,
    Finding(String),
    Draft,
    Explanation(String),
}

impl Viewer {
    pub(crate) fn outstanding(&self) -> Vec<Outstanding> {
        let Some(review) = &self.review else { return Vec::new() };
        let mut all = Vec::new();
        all.extend(self.unfinished_checks(review));
        all.extend(failed_checks(review));
        all.extend(runs(review));
        all.extend(flags(review));
        all.extend(doubtful_receipts(review));
        all.extend(unrequested(review));
        all.extend(undecided_findings(review));
        all.extend(unseen_steps(review));
        all.extend(unseen_files(review, Sight::Never));
        all.extend(unseen_files(review, Sight::Outdated));
        all.extend(unseen_files(review, Sight::Partial));
        all.extend(left_out(review));
        all.extend(staged_only(review));
        all.extend(overlooked(review));
        all.extend(hidden_untracked(review));
        all.extend(other_branches(review));
        all.extend(self.unsent_drafts());
        all
    }

    /// Whether the host has checked the files as they were when the person asked to leave.
    pub(super) fn has_checked(&self, review: &Review) -> bool {
        review.threads.are_known && review.has_audit && review.audit.look >= self.look_at_quit
    }

    fn unfinished_checks(&self, review: &Review) -> Option<Outstanding> {
        let (weight, brief, detail) = match (self.has_checked(review), self.is_disconnected()) {
            (true, _) => return None,
            (false, true) => (Weight::Alarm, "Not checked", "the daemon has stopped, so there may be more than this"),
            (false, false) => (Weight::Pending, "Still checking", "runs, flags, receipts and late edits"),
        };
        Some(Outstanding { weight, brief: brief.into(), detail: detail.into(), link: Link::LookAgain })
    }

    fn unsent_drafts(&self) -> Option<Outstanding> {
        let labels: Vec<_> = self.drafts().map(|draft| draft.label.clone()).collect();
        warning(format!("{} not sent", plural(labels.len(), "draft")), labels, Link::Draft)
    }
}

/// `None` if there are no names.
fn warning(brief: String, names: Vec<String>, link: Link) -> Option<Outstanding> {
    let more = if names.len() > NAMED { ", …" } else { "" };
    let detail = names[..names.len().min(NAMED)].join(", ") + more;
    (!names.is_empty()).then_some(Outstanding { weight: Weight::Warning, brief, detail, link })
}

fn alarm(line: Option<Outstanding>) -> Option<Outstanding> {
    line.map(|line| Outstanding { weight: Weight::Alarm, ..line })
}

fn first_check(review: &Review, is_wanted: impl Fn(&Check) -> bool) -> Link {
    Link::Check(review.checks().iter().position(is_wanted).unwrap_or(0))
}

fn failed_checks(review: &Review) -> Option<Outstanding> {
    let reasons: Vec<_> = review
        .audit
        .failures
        .iter()
        .chain(review.view.problem.iter().filter(|_| review.audit.failures.is_empty()))
        .cloned()
        .collect();
    let link = Link::Explanation(format!("These could not be checked:\n\n{}", reasons.join("\n")));
    alarm(warning("A check failed".into(), reasons, link))
}

fn runs(review: &Review) -> Option<Outstanding> {
    let (failed, passed): (Vec<_>, Vec<_>) = review.audit.runs.iter().partition(|run| run.exit_code != 0);
    let stale: Vec<_> = passed.into_iter().filter(|run| run.stale).collect();
    let counts = [(failed.len(), "failed run"), (stale.len(), "stale run")];
    let brief: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| plural(*count, what)).collect();
    let first = failed.iter().chain(&stale).next()?;
    let link = first_check(review, |check| matches!(check, Check::Run(run) if run == first));
    let line = warning(brief.join(", "), failed.iter().chain(&stale).map(|run| run.label()).collect(), link);
    if failed.is_empty() { line } else { alarm(line) }
}

fn flags(review: &Review) -> Option<Outstanding> {
    let flags = &review.audit.flags;
    let in_whole = review.audit.whole.as_ref().map_or(0, |whole| whole.flags);
    if flags.is_empty() && in_whole > 0 {
        return warning(
            plural(in_whole, "flag"),
            vec!["in the whole change, from an earlier round".into()],
            Link::OtherView,
        );
    }
    let names = flags.iter().take(NAMED + 1).map(|flag| format!("{} at {}:{}", flag.kind, flag.path, flag.line));
    let count = if review.view.since_round { flags.len() } else { flags.len().max(in_whole) };
    warning(plural(count, "flag"), names.collect(), first_check(review, |check| matches!(check, Check::Flag(_))))
}

fn doubtful_receipts(review: &Review) -> Option<Outstanding> {
    let receipts: Vec<_> = review.false_claims().collect();
    let states = [
        (ReceiptState::Untouched, "resolved with no edit"),
        (ReceiptState::Nearby, "resolved with only an edit nearby"),
        (ReceiptState::Removed, "removed by the agent"),
    ];
    let counts = states.map(|(state, words)| (receipts.iter().filter(|receipt| receipt.state == state).count(), words));
    let brief: Vec<_> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!("{} {words}", plural(*count, "comment")))
        .collect();
    let first = receipts.first()?;
    let link = first_check(review, |check| matches!(check, Check::Receipt(receipt) if receipt == first));
    alarm(warning(brief.join(", "), receipts.iter().map(|receipt| receipt.location.clone()).collect(), link))
}

fn unrequested(review: &Review) -> Option<Outstanding> {
    let round = review.audit.round.as_ref()?;
    let names = round.unrequested.iter().take(NAMED + 1).map(|(region, _)| region.place()).collect();
    let link = first_check(review, |check| matches!(check, Check::Unrequested(..)));
    warning(format!("{} that nobody asked for", plural(round.unrequested_count, "edit")), names, link)
}

fn undecided_findings(review: &Review) -> Option<Outstanding> {
    let findings: Vec<_> = review.threads.undecided().collect();
    let link = Link::Finding(findings.first()?.id.clone());
    let brief = format!("{} neither kept nor dismissed", plural(findings.len(), "finding"));
    warning(brief, findings.iter().map(|finding| finding.location()).collect(), link)
}

fn unseen_steps(review: &Review) -> Option<Outstanding> {
    let steps: Vec<_> =
        (0..).zip(&review.view.steps).filter(|(index, step)| !review.has_shown_step(*index, step)).collect();
    let link = Link::Section(Section::Step { index: steps.first()?.0, diff: review.diff_view });
    let how = if steps.iter().any(|(_, step)| step.changed) { "not seen as they are now" } else { "never on screen" };
    let names = steps.iter().take(NAMED + 1).map(|(index, step)| format!("{}. {}", index + 1, step.title)).collect();
    warning(format!("{} {how}", plural(steps.len(), "step")), names, link)
}

fn unseen_files(review: &Review, sight: Sight) -> Option<Outstanding> {
    let unseen =
        review.audit.round.as_ref().and_then(|round| round.unseen_files.as_ref()).filter(|_| !review.view.since_round);
    let unseen: Option<std::collections::HashSet<_>> = unseen.map(|files| files.iter().collect());
    let is_unread = |file: &&FileEntry| {
        let is_from_earlier_round = unseen.as_ref().is_some_and(|unseen| !unseen.contains(&file.id));
        !review.is_walk()
            && review.sight_of(file) == sight
            && !review.approvals.is_whole(file.id)
            && !is_from_earlier_round
    };
    let files: Vec<_> = review.files.iter().filter(is_unread).collect();
    let link = Link::Section(Section::File(files.first()?.id));
    let how = match sight {
        Sight::Never => "never on screen",
        Sight::Partial => "only partly on screen",
        Sight::Outdated | Sight::Current => "edited since you looked",
    };
    warning(
        format!("{} {how}", plural(files.len(), "file")),
        files.iter().take(NAMED + 1).map(|file| file.path.clone()).collect(),
        link,
    )
}

fn left_out(review: &Review) -> Option<Outstanding> {
    let coverage = review.audit.coverage.as_ref()?;
    let link = Link::Spot(spot_of(&coverage.omitted_files.first()?.0));
    let brief = match coverage.changed.saturating_sub(coverage.covered) {
        0 => format!("The walk left out {}", plural(coverage.omitted_files.len(), "file")),
        lines => format!("The walk left out {lines} of {}", plural(coverage.changed as usize, "changed line")),
    };
    let name = |(region, lines): &(docent_protocol::Region, u32)| match lines {
        0 => region.path.clone(),
        lines => format!("{} ({lines})", region.path),
    };
    warning(brief, coverage.omitted_files.iter().take(NAMED + 1).map(name).collect(), link)
}

fn staged_only(review: &Review) -> Option<Outstanding> {
    let paths = &review.audit.whole.as_ref()?.staged_only;
    let explanation = format!(
        "Git's index has a version of these files that you have not approved, and that the working tree does not show. \
         It would be committed or pushed. `docent diff --staged` and `docent show` have it, and `git add` replaces it.\n\n{}",
        paths.join("\n")
    );
    warning(
        format!("{} different in the index", plural(paths.len(), "file")),
        paths.clone(),
        Link::Explanation(explanation),
    )
}

fn overlooked(review: &Review) -> Option<Outstanding> {
    let paths = &review.audit.whole.as_ref()?.overlooked;
    let explanation = format!(
        "These files have been edited, and git is told to overlook that, so they are in no review. \
         `git update-index --no-skip-worktree FILE` or `--no-assume-unchanged FILE` brings one back.\n\n{}",
        paths.join("\n")
    );
    let brief = format!("{} that git overlooks", plural(paths.len(), "edited file"));
    warning(brief, paths.clone(), Link::Explanation(explanation))
}

fn hidden_untracked(review: &Review) -> Option<Outstanding> {
    review.audit.whole.as_ref().filter(|whole| whole.hides_untracked)?;
    let explanation = format!("{UNTRACKED_HIDDEN}\n\nA new file is in the review once it has been given to `git add`.");
    warning(
        "Untracked files are not shown".into(),
        vec!["status.showUntrackedFiles".into()],
        Link::Explanation(explanation),
    )
}

fn other_branches(review: &Review) -> Option<Outstanding> {
    let branches = &review.audit.other_branches;
    let count = branches.iter().fold(0usize, |sum, (_, count)| sum.saturating_add(*count));
    let explanation = "You wrote these while another branch was checked out. They stay with that branch, and go to the agent \
                       when you finish there. `docent comments --all` prints them.";
    let names = branches.iter().map(|(branch, _)| branch.clone()).collect();
    warning(
        format!("{} left on another branch", plural(count, "comment")),
        names,
        Link::Explanation(explanation.into()),
    )
}
