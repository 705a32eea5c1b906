//! `docent commit-message`.

use super::on_interrupt;
use crate::api::{Format, Reply};
use crate::output::{print_reply, progress, say};
use docent_assist::Cancel;
use docent_assist::model::{Model, Piece, hook, message};
use docent_assist::project::Project;
use docent_error::Result;
use docent_git::{Git, Repo};
use docent_protocol::{LeftOut, visible, visible_lines};
use docent_system::home::Home;
use serde::Serialize;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The longest that the hook keeps a person from their editor.
const HOOK_DEADLINE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// Install a prepare-commit-msg hook that puts a message in git's editor
    #[arg(long, conflicts_with = "fill")]
    hook: bool,
    /// Put the message at the top of git's message file, as the hook does
    #[arg(long, value_name = "FILE")]
    fill: Option<PathBuf>,
}

#[derive(Serialize)]
struct HookInstalled {
    /// The hook's path.
    hook: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CommitMessage {
    message: String,
    model: String,
    left_out: Vec<LeftOut>,
}

impl Reply for HookInstalled {
    fn text(&self) -> String {
        format!("Installed {}", visible(&self.hook))
    }
}

impl Reply for CommitMessage {
    fn text(&self) -> String {
        visible_lines(&self.message)
    }
}

pub fn run(home: &Home, options: Options, cwd: &Path, format: Format) -> Result<()> {
    let git = Git::new(Repo::discover(cwd)?);
    if options.hook {
        let hook = hook::install(&git.repo)?.display().to_string();
        return print_reply(&HookInstalled { hook }, format);
    }
    let cancel = on_interrupt();
    if let Some(file) = options.fill {
        let late = cancel.clone();
        docent_system::thread::dedicated("hook's deadline", move || {
            std::thread::sleep(HOOK_DEADLINE);
            say(&format!("docent: the model has not finished in {} s", HOOK_DEADLINE.as_secs()));
            late.cancel();
        });
        return hook::fill(&cwd.join(file), || Ok(write(home, &git, &cancel)?.text()));
    }
    print_reply(&write(home, &git, &cancel)?, format)
}

/// If the model fails halfway, what it wrote goes to stderr, so that `| git commit -F -` never commits half a message.
fn write(home: &Home, git: &Git, cancel: &Cancel) -> Result<CommitMessage> {
    let model = Model::load(home)?;
    let material = message::staged(home, &Project::whole(&git.repo), &[])?;
    if !material.headings.is_empty() {
        say(&format!("{} is writing the commit message", visible(&model.name)));
    }
    let mut so_far = String::new();
    let mut take = |piece: Piece| {
        match piece {
            Piece::Text(text) => so_far.push_str(text),
            Piece::Restart => so_far.clear(),
        }
        Ok(())
    };
    let written = message::write(&model, Some(git), &material, cancel, &progress, &mut take);
    if written.is_err() && !so_far.is_empty() {
        say(&format!("The message so far:\n{so_far}"));
    }
    let written = written?;
    for line in LeftOut::lines(&written.left_out) {
        say(&line);
    }
    Ok(CommitMessage { message: written.text, model: model.name.clone(), left_out: written.left_out })
}
