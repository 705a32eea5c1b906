//! `docent commit-message`.

use super::{on_interrupt, progress};
use crate::cli::{print, say};
use docent_assist::Cancel;
use docent_assist::model::{LeftOut, Model, Piece, hook, message};
use docent_assist::project::Project;
use docent_error::Result;
use docent_git::{Git, Repo};
use docent_protocol::{visible, visible_lines};
use docent_system::home::Home;
use serde_json::json;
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

pub fn run(home: &Home, options: Options, cwd: &Path, json: bool) -> Result<()> {
    let git = Git::new(Repo::discover(cwd)?);
    if options.hook {
        let path = hook::install(&git.repo)?.display().to_string();
        return print(&if json {
            json!({ "hook": path }).to_string()
        } else {
            format!("Installed {}", visible(&path))
        });
    }
    let cancel = on_interrupt();
    if let Some(file) = options.fill {
        let late = cancel.clone();
        std::thread::spawn(move || {
            std::thread::sleep(HOOK_DEADLINE);
            say(&format!("docent: the model has not finished in {} s", HOOK_DEADLINE.as_secs()));
            late.cancel();
        });
        return hook::fill(&cwd.join(file), || {
            write(home, &git, &cancel).map(|(_, message)| visible_lines(&message.text))
        });
    }
    let (model, message) = write(home, &git, &cancel)?;
    print(&match json {
        true => json!({ "message": message.text, "model": model.name, "leftOut": message.left_out }).to_string(),
        false => visible_lines(&message.text),
    })
}

/// Half a message goes to stderr, so that `| git commit -F -` never commits one.
fn write(home: &Home, git: &Git, cancel: &Cancel) -> Result<(Model, message::Message)> {
    let (model, mut so_far) = (Model::load(home)?, String::new());
    let material = message::staged(home, &Project::whole(&git.repo), &[])?;
    if !material.headings.is_empty() {
        progress(format!("{} is writing the commit message", model.name));
    }
    let mut take = |piece: Piece| {
        match piece {
            Piece::Text(text) => so_far.push_str(text),
            Piece::Restart => so_far.clear(),
        }
        Ok(())
    };
    let written = message::write(&model, Some(git), &material, cancel, &progress, &mut take);
    match &written {
        Ok(message) => LeftOut::lines(&message.left_out).iter().for_each(|line| say(line)),
        Err(_) if !so_far.is_empty() => say(&format!("The message so far:\n{so_far}")),
        Err(_) => {}
    }
    Ok((model, written?))
}
