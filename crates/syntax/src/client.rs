//! The host's end of the worker process.

use crate::worker::{self, Answer, Job};
use docent_diff::text::Text;
use docent_protocol::{BlockId, LineNumber, TextId};
use docent_system::process::Process;
use lru::LruCache;
use std::io;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

/// A block takes milliseconds, and compiling a big grammar some hundreds.
const DEADLINE: Duration = Duration::from_secs(3);
/// The worker keeps this many parses going, each in a numbered slot.
const SLOTS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
const PROVISIONAL_SLOT: u8 = u8::MAX;
/// A provisional parse looks this many lines above its block for a place to start.
const MAX_RUN_UP: u32 = 48;
/// A line that begins with one of these is unlikely to be inside a string or a comment.
const DEFINING_WORDS: &[&str] =
    &["def", "class", "fn", "pub", "func", "function", "export", "public", "private", "static"];

/// Set once `main` is known to become the worker when it is asked to. That is a fact about the
/// program and never changes, so every host in a process can share it.
static CAN_BE_WORKER: OnceLock<()> = OnceLock::new();

/// Call this first in `main`. The host colours code in a second copy of the running program, and
/// in that copy this does the work and never returns.
pub fn run_worker_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == worker::ARGUMENT) {
        std::process::exit(worker::run().is_err().into());
    }
    CAN_BE_WORKER.get_or_init(|| ());
}

pub struct Client {
    process: Process,
    parses: LruCache<TextId, Parse>,
}

pub struct ColouredBlock {
    pub index: u32,
    /// `None` if the text cannot be coloured.
    pub runs: Answer,
}

/// Where the worker's parse of one text has got to.
#[derive(Clone, Copy)]
struct Parse {
    slot: u8,
    next_block: u32,
}

impl Client {
    pub fn start() -> io::Result<Self> {
        // A second copy of any other program would open a second window.
        if CAN_BE_WORKER.get().is_none() {
            return Err(io::Error::other("main must call docent::run_worker_if_asked"));
        }
        // On Linux this still names our own program after a new build has replaced it on disk.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        let process = Process::spawn(Command::new(program).arg(worker::ARGUMENT))?;
        Ok(Client { process, parses: LruCache::new(SLOTS) })
    }

    /// Takes the parse from line 1 one block further.
    pub fn colour_next_block(&mut self, text: &Text, known_blocks: u32) -> io::Result<ColouredBlock> {
        let Parse { slot, next_block: index } = match self.parses.pop(&text.id) {
            // The cache has dropped the blocks that this parse has passed.
            Some(parse) if parse.next_block > known_blocks => Parse { next_block: 0, ..parse },
            Some(parse) => parse,
            None => Parse { slot: self.free_a_slot(), next_block: 0 },
        };
        self.parses.put(text.id, Parse { slot, next_block: index + 1 });
        let begin = (index == 0).then(|| grammar_hints(text));
        self.ask(index, Job { slot, begin, run_up: 0, lines: lines_of(text, index, 0) })
    }

    pub fn colour_provisionally(&mut self, text: &Text, index: u32) -> io::Result<ColouredBlock> {
        let first = BlockId { text: text.id, index }.lines().start;
        let begins_a_definition = |back: &u32| {
            text.line(first - *back).split_whitespace().next().is_some_and(|word| DEFINING_WORDS.contains(&word))
        };
        let run_up = (0..first.0.min(MAX_RUN_UP)).find(begins_a_definition).unwrap_or(0);
        let job = Job {
            slot: PROVISIONAL_SLOT,
            begin: Some(grammar_hints(text)),
            run_up: run_up as usize,
            lines: lines_of(text, index, run_up),
        };
        self.ask(index, job)
    }

    fn free_a_slot(&mut self) -> u8 {
        if self.parses.len() < SLOTS.get() {
            return self.parses.len() as u8;
        }
        self.parses.pop_lru().map_or(0, |(_, parse)| parse.slot)
    }

    fn ask(&mut self, index: u32, job: Job) -> io::Result<ColouredBlock> {
        let runs = self.process.ask(DEADLINE, |input, output| {
            worker::send(input, &job)?;
            worker::receive(output)
        })?;
        Ok(ColouredBlock { index, runs })
    }
}

/// The file's name and its first line, by which the worker picks a grammar.
fn grammar_hints(text: &Text) -> (String, String) {
    (text.name.clone(), line_to_parse(text, LineNumber::FIRST))
}

/// The lines of a block, after `run_up` lines from above it.
fn lines_of(text: &Text, index: u32, run_up: u32) -> Vec<String> {
    let block = BlockId { text: text.id, index }.lines();
    (block.start - run_up)
        .until(block.end)
        .intersection(&text.line_numbers())
        .map(|number| line_to_parse(text, number))
        .collect()
}

fn line_to_parse(text: &Text, number: LineNumber) -> String {
    let line = text.line(number);
    if line.len() <= worker::MAX_LINE_BYTES { line.to_owned() } else { String::new() }
}
