//! A model behind a program that reads a prompt on stdin, such as `claude -p`.

use super::settings::Words;
use super::{Prompt, Reply, Settings, in_time};
use crate::assist::clipped;
use crate::error::{Context, Error, Result};
use crate::home::Home;
use crate::process::{Exit, Process};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;
use tokio::sync::mpsc;

/// For one that keeps talking. Silence ends it sooner.
const DEADLINE: Duration = Duration::from_secs(3600);

pub struct Program {
    pub name: String,
    words: Words,
    /// An empty folder. Such programs take settings and hooks from where they run, and the code
    /// under review must not get to supply those.
    folder: PathBuf,
}

enum Event {
    Output(Vec<u8>),
    Ended(io::Result<Exit>),
}

impl Program {
    pub fn new(home: &Home, words: &Words) -> Result<Self> {
        let command = words.command()?;
        let name = Path::new(command.get_program()).file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(Program { name, words: words.clone(), folder: home.data.join("model") })
    }

    pub(super) async fn ask(&self, settings: &Settings, prompt: &Prompt, reply: &mut Reply<'_>) -> Result<()> {
        std::fs::create_dir_all(&self.folder).context(self.folder.display())?;
        let process = Process::spawn(self.words.command()?.current_dir(&self.folder))
            .context(format!("cannot run the model's command, {}", self.name))?
            .fed(format!("{}\n\n{}", prompt.instructions, prompt.material).into());
        let (_leash, mut events) = (process.leash(), events_of(process));
        let (mut decoder, mut start) = (encoding_rs::UTF_8.new_decoder(), String::new());
        loop {
            match in_time(settings, events.recv()).await?.expect("the last event is Ended") {
                Event::Output(bytes) => {
                    let mut text = String::with_capacity(3 * bytes.len() + 16);
                    let _ = decoder.decode_to_string(&bytes, &mut text, false);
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
    std::thread::spawn(move || {
        let ended = process.finish(DEADLINE, |output| {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer)
                && sender.blocking_send(Event::Output(buffer[..count].to_vec())).is_ok()
            {}
        });
        let _ = sender.blocking_send(Event::Ended(ended.map(|((), exit)| exit)));
    });
    events
}
