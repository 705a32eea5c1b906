//! `docent review`: the model is called from here, and its findings go to the daemon one by one.

use super::on_interrupt;
use crate::api::audit::{FlagInfo, FlagList};
use crate::api::open::{Open, Opened};
use crate::api::{Format, wire};
use crate::caller::args::ChangeArgs;
use crate::caller::place::Place;
use crate::caller::{self, Resolver, Stdin};
use crate::cli::args::parse_opening;
use crate::client::Client;
use crate::output::{print, print_reply, progress, report, say};
use docent_assist::model::review::{Finding, ModelReview, Novelty, PostedFinding};
use docent_assist::project;
use docent_error::{Error, Result};
use docent_protocol::{LeftOut, SessionId};
use docent_review::find_flags;
use docent_system::home::Home;
use serde::Serialize;
use std::path::Path;
use std::process::ExitCode;

/// The opening commands that may follow `docent review`.
const OPENING_COMMANDS: [&str; 5] = ["diff", "show", "stash", "pr", "patch"];

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    what: ChangeArgs,
    /// Launch no browser
    #[arg(long)]
    pub no_open: bool,
}

/// What `--json` prints at the end. As text, each finding is printed as it arrives.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ModelReviewResult<'a> {
    session_id: &'a SessionId,
    url: &'a str,
    model: &'a str,
    findings: Vec<ReportedFinding>,
    left_out: &'a [LeftOut],
    warnings: &'a [String],
    flags: &'a [FlagInfo],
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ReportedFinding {
    #[serde(flatten)]
    finding: Finding,
    is_new: bool,
}

pub fn run(home: &Home, options: Options, cwd: &Path, format: Format) -> Result<ExitCode> {
    let opening = resolve(home, options.what, cwd)?;
    let Open::Change { subject, .. } = &opening else {
        return Err(Error::invalid("a model reviews a change, not a walk"));
    };
    let changeset = project::list(home, &subject.input)?;
    // Flags need no model, so the user gets them even if there is none: as text now, or as JSON with the error.
    let flags = FlagList::new(find_flags(changeset.complete()));
    if format == Format::Text && !flags.flags.is_empty() {
        print_reply(&flags, format)?;
    }
    let review =
        ModelReview::for_subject(home, subject).map_err(|error| error.with("flags", wire::to_value(&flags.flags)))?;
    // The findings are printed as they come, so this terminal cannot be a window.
    let place = if options.no_open { Place::Nowhere } else { Place::Browser };
    let (presented, _) = caller::open_session(home, opening, cwd, place)?;
    let Opened { session_id: id, url, .. } = presented.reply;
    say(&format!("Keep or dismiss the findings at {url}\nWait for the kept ones with: docent session wait {id}"));
    let cancel = on_interrupt();
    let started_at = docent_system::clock::now();
    let mut findings = Vec::new();
    let outcome = review.run(&review.material(&changeset), &cancel, &progress, &mut |finding| {
        let kept = send(home, &id, review.model_name(), &started_at, finding);
        // One that the daemon could not take is still printed.
        let novelty = kept.clone().unwrap_or(Novelty::New);
        let is_new = novelty == Novelty::New;
        if novelty != Novelty::Dismissed {
            findings.push(ReportedFinding { finding: finding.clone(), is_new });
        }
        if is_new && format == Format::Text {
            print(&finding.words())?;
        }
        kept
    });
    say(&outcome.report.summary());
    if let Some(error) = &outcome.error {
        report(error, Format::Text);
    }
    if format == Format::Json {
        print(&wire::to_json(&ModelReviewResult {
            session_id: &id,
            url: &url,
            model: review.model_name(),
            findings,
            left_out: &outcome.report.left_out,
            warnings: outcome.report.warning().as_slice(),
            flags: &flags.flags,
            error: outcome.error.as_ref(),
        }))?;
    }
    Ok(if outcome.error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// It connects each time, so that a review outlasts a restart.
fn send(home: &Home, session: &SessionId, model: &str, started_at: &str, finding: &Finding) -> Result<Novelty> {
    let client = Client::connect_or_start(home)?;
    let posted = PostedFinding {
        session: session.clone(),
        model: model.into(),
        started_at: started_at.into(),
        finding: finding.clone(),
        content: finding.text.as_ref().map(|text| client.upload(text.content.as_bytes())).transpose()?,
    };
    client.post_finding(&posted)
}

/// What `docent diff` takes, or a whole opening command.
fn resolve(home: &Home, change: ChangeArgs, cwd: &Path) -> Result<Open> {
    let resolver = Resolver::new(home, cwd, Stdin::Unread);
    let first_word = change.what.targets.first();
    if !first_word.is_some_and(|word| OPENING_COMMANDS.contains(&word.as_str())) {
        return Ok(Open::Change { subject: resolver.resolve_change(change)?.into(), notes: None });
    }
    // The command's flags have been parsed as this one's, so they are put back before it is parsed again.
    let what = change.what;
    let flags = [
        (what.staged, "--staged"),
        (what.exclude_untracked, "--exclude-untracked"),
        (what.since_review, "--since-review"),
        (what.merge_base, "--merge-base"),
        (!what.paths.is_empty(), "--"),
    ];
    let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_owned());
    let words: Vec<_> = what.targets.into_iter().chain(flags).chain(what.paths).collect();
    resolver.resolve(parse_opening(&words)?)
}
