//! A model behind a program that reads a prompt on stdin, such as `claude -p`.

use super::{Prompt, Reply, in_time};
use crate::clipped;
use docent_error::{Context, Error, LogError, Result};
use docent_system::config::{CommandLine, ModelSettings};
use docent_system::home::Home;
use docent_system::process::{Exit, Process};
use docent_system::thread;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use tokio::sync::mpsc;

/// For one that keeps talking. Silence ends it sooner.
const DEADLINE: Duration = Duration::from_secs(3600);

pub struct Program {
    pub name: String,
    words: CommandLine,
    /// An empty folder. Such programs take settings and hooks from where they run, and the code
    /// under review must not get to supply those.
    folder: PathBuf,
}

enum Event {
    Output(Vec<u8>),
    Ended(io::Result<Exit>),
}

impl Program {
    pub fn new(home: &Home, words: &CommandLine) -> Result<Self> {
        let command = from_words(words)?;
        let name = Path::new(command.get_program()).file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Program { name, words: words.clone(), folder: home.data.join("model") })
    }

    pub(super) async fn ask(&self, settings: &ModelSettings, prompt: &Prompt, reply: &mut Reply<'_>) -> Result<()> {
        std::fs::create_dir_all(&self.folder).context(self.folder.display())?;
        let process = Process::spawn(from_words(&self.words)?.current_dir(&self.folder))
            .context(format!("cannot run the model's command, {}", self.name))?
            .with_input(format!("{}\n\n{}", prompt.instructions, prompt.material).into());
        // Cancelling drops this future, and with it the program.
        let _running = process.kill_on_drop();
        let mut events = events_of(process);
        let mut decoder = encoding_rs::UTF_8.new_decoder();
        let mut start = String::new();
        loop {
            match in_time(settings, events.recv()).await?.expect("the last event is Ended") {
                Event::Output(bytes) => {
                    let mut text = String::with_capacity(3 * bytes.len() + 16);
                    let (_, bytes_read, _) = decoder.decode_to_string(&bytes, &mut text, false);
                    debug_assert_eq!(bytes_read, bytes.len(), "there was room for all of them");
                    start.push_str(clipped(&text, 500usize.saturating_sub(start.len())));
                    reply.push(&text)?;
                }
                Event::Ended(exit) => {
                    let Exit { code, stderr } = exit.context(&self.name)?;
                    // Some say why they failed on stdout.
                    let said = if stderr.is_empty() { start.trim() } else { clipped(&stderr, 2000) };
                    let how = code.map_or("was killed".into(), |code| format!("failed with status {code}"));
                    return match code {
                        Some(0) => Ok(()),
                        _ => Err(Error::failed(format!("the model's command, {}, {how}: {said}", self.name))),
                    };
                }
            }
        }
    }
}

fn events_of(process: Process) -> mpsc::Receiver<Event> {
    let (sender, events) = mpsc::channel(16);
    thread::dedicated("model's output", move || {
        let ended = process.finish(DEADLINE, |output| {
            let mut buffer = [0; 8192];
            while let Some(count @ 1..) = output.read(&mut buffer).or_debug("reading the model's output") {
                let is_wanted = sender.blocking_send(Event::Output(buffer[..count].to_vec())).is_ok();
                if !is_wanted {
                    break;
                }
            }
        });
        sender.blocking_send(Event::Ended(ended.map(|((), exit)| exit))).or_debug("reporting that the model has ended");
    });
    events
}

pub fn from_words(words: &CommandLine) -> Result<Command> {
    let words = match words {
        CommandLine::Line(line) => shlex::split(line).unwrap_or_default(),
        CommandLine::List(words) => words.clone(),
    };
    let (program, args) =
        words.split_first().ok_or_else(|| Error::invalid("the command is empty, or has an unclosed quote"))?;
    let mut command = Command::new(program);
    command.args(args);
    for name in docent_git::LOCAL_VARIABLES {
        command.env_remove(name);
    }
    Ok(command)
}
