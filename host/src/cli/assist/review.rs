//! `docent review`: the model is called from here, and its findings go to the daemon one by one.

use super::{on_interrupt, progress};
use crate::api::shapes::{compact, merge};
use crate::api::{Open, Request, audit};
use crate::cli::args::ChangeArgs;
use crate::cli::resolve::Resolver;
use crate::cli::{open, print, report, say};
use crate::client::{Client, PATIENCE};
use docent_assist::model::Model;
use docent_assist::model::review::{Finding, Novelty, Parcel, Review};
use docent_assist::project;
use docent_assist::search::Index;
use docent_error::{Context, Error, Result};
use docent_git::Git;
use docent_review::change::Changeset;
use docent_review::find_flags;
use docent_system::home::Home;
use serde_json::{Value, json};
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    what: ChangeArgs,
    /// Launch no browser
    #[arg(long)]
    pub no_open: bool,
}

pub fn run(home: &Home, options: Options, cwd: &Path, json: bool) -> Result<ExitCode> {
    let opening = resolve(home, options.what, cwd)?;
    let Open::Change { subject, .. } = &opening else {
        return Err(Error::invalid("a model reviews a change, not a walk"));
    };
    let changeset = project::list(home, &subject.input)?;
    let flags = print_flags(&changeset, json)?;
    let model = Model::load(home).map_err(|mut error| {
        error.details.extend(flags.clone());
        error
    })?;
    let (git, index) = (project::repo_of(subject).ok().map(Git::new), Index::for_subject(home, subject).ok());
    let opened = open::present(&Client::connect_or_start(home)?, Request::Open(opening), cwd, options.no_open)?;
    let (id, url) = (opened["sessionId"].as_str().unwrap_or_default(), opened["url"].as_str().unwrap_or_default());
    say(&format!("Keep or dismiss the findings at {url}\nWait for the kept ones with: docent session wait {id}"));
    let review = Review { model: &model, git: git.as_ref(), index, cancel: &on_interrupt(), progress: &progress };
    let (started_at, mut findings) = (docent_system::clock::now(), Vec::new());
    let outcome = review.run(&review.material(&changeset), &mut |finding| {
        let kept = send(home, id, &model, &started_at, finding);
        // One that the daemon could not take is still printed.
        let novelty = kept.clone().unwrap_or(Novelty::New);
        let is_new = novelty == Novelty::New;
        if novelty != Novelty::Dismissed {
            findings.push(merge(json!(finding), json!({ "isNew": is_new })));
        }
        (is_new && !json).then(|| print(&finding.words())).transpose()?;
        kept
    });
    say(&outcome.report());
    outcome.error.iter().for_each(|error| report(error, false));
    if json {
        let result = json!({
            "sessionId": id, "url": url, "model": model.name, "findings": findings,
            "leftOut": outcome.left_out, "warnings": outcome.warnings,
        });
        print(&merge(merge(result, flags.into()), compact(json!({ "error": outcome.error }))).to_string())?;
    }
    Ok(if outcome.error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

/// Flags need no model, so they come before one is looked for. With `json` this prints nothing, and
/// returns keys for the result or the error.
fn print_flags(changeset: &Changeset, json: bool) -> Result<serde_json::Map<String, Value>> {
    let flags = find_flags(changeset.complete());
    let reply = audit::flags(&flags);
    let keys = reply.value().as_object().cloned().unwrap_or_default();
    (!json && !flags.is_empty()).then(|| print(&reply.into_text())).transpose()?;
    Ok(keys)
}

/// It connects each time, so that a review outlasts a restart.
fn send(home: &Home, session: &str, model: &Model, started_at: &str, finding: &Finding) -> Result<Novelty> {
    let client = Client::connect_or_start(home)?;
    let parcel = Parcel {
        session: session.into(),
        model: model.name.clone(),
        started_at: started_at.into(),
        finding: finding.clone(),
        content: finding.text.as_ref().map(|text| client.upload(text.content.as_bytes())).transpose()?,
    };
    let reply = client.send("api/finding", Some(json!(parcel).to_string().as_bytes()), PATIENCE)?;
    serde_json::from_str(&reply).context("the daemon's reply")
}

/// What `docent diff` takes, or a whole opening command.
fn resolve(home: &Home, change: ChangeArgs, cwd: &Path) -> Result<Open> {
    if !change
        .what
        .targets
        .first()
        .is_some_and(|first| ["diff", "show", "stash", "pr", "patch"].contains(&first.as_str()))
    {
        return Resolver::new(home, cwd, true).change(change);
    }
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
    Ok(open::resolve_words(home, &words, cwd, true)?.0)
}
