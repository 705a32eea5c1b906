//! Syntax colours: which block to colour next, and what has been coloured.
//!
//! Each text is parsed from line 1, a block at a time. A block far below that parse first gets
//! provisional colours, from a parse that starts just above it.

mod render;
mod worker;

use docent_diff::text::Text;
use docent_protocol::{Block, BlockId, Colouring, TextId};
use docent_system::bell::Bell;
use docent_system::process::Process;
use lru::LruCache;
use parking_lot::{Condvar, Mutex};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::num::NonZeroUsize;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use worker::{Answer, Job, Run};

/// Set once this program is known to become the worker when it is asked to.
static CAN_BE_WORKER: std::sync::OnceLock<()> = std::sync::OnceLock::new();

/// Call this first in `main`. The host colours code in a second copy of the running program, and
/// in that copy this does the work and never returns.
pub fn run_worker_if_asked() {
    if std::env::args_os().nth(1).is_some_and(|argument| argument == worker::ARGUMENT) {
        std::process::exit(worker::run().is_err().into());
    }
    let _ = CAN_BE_WORKER.set(());
}

/// A block takes milliseconds, and compiling a big grammar some hundreds.
const DEADLINE: Duration = Duration::from_secs(3);
/// The worker holds compiled grammars, so it goes when nobody has needed it for this long.
const IDLE: Duration = Duration::from_secs(600);
const CACHED_RUNS: usize = 3 << 20;
const CACHED_TEXTS: NonZeroUsize = NonZeroUsize::new(4096).unwrap();
const SLOTS: NonZeroUsize = NonZeroUsize::new(32).unwrap();
const PROVISIONAL_SLOT: u8 = u8::MAX;

pub struct Colours {
    state: Mutex<State>,
    work: Condvar,
}

struct State {
    texts: LruCache<TextId, Coloured>,
    runs: usize,
    /// Each window's blocks, most urgent first.
    wanted: BTreeMap<u64, Vec<(Arc<Text>, u32)>>,
    /// Set to have the worker started before there is a job for it.
    warm_up: bool,
    stopped: bool,
}

#[derive(Default)]
struct Coloured {
    /// From the first block on.
    exact: Vec<Arc<[Run]>>,
    provisional: HashMap<u32, Arc<[Run]>>,
    /// No grammar fits, or it got stuck. What has been coloured stays.
    given_up: bool,
    runs: usize,
}

/// The worker, and the block that each of its parses takes next.
struct Running {
    process: Process,
    parses: LruCache<TextId, (u8, u32)>,
}

impl Colours {
    pub fn start(bell: Bell) -> Arc<Self> {
        let state =
            State { texts: LruCache::unbounded(), runs: 0, wanted: BTreeMap::new(), warm_up: false, stopped: false };
        let colours = Arc::new(Colours { state: Mutex::new(state), work: Condvar::new() });
        let shared = colours.clone();
        std::thread::spawn(move || shared.serve(&bell));
        colours
    }

    pub fn want(&self, window: u64, blocks: Vec<(Arc<Text>, u32)>) {
        self.change(|state| {
            drop(if blocks.is_empty() { state.wanted.remove(&window) } else { state.wanted.insert(window, blocks) })
        });
    }

    pub fn warm_up(&self) {
        self.change(|state| state.warm_up = true);
    }

    pub fn stop(&self) {
        self.change(|state| state.stopped = true);
    }

    /// The block with the best colours so far, unless they are no better than those `held`.
    pub fn block(&self, text: &Text, index: u32, held: Option<Colouring>) -> Option<Block> {
        let (colouring, runs) =
            self.state.lock().texts.get(&text.id).map_or((Colouring::Plain, None), |coloured| coloured.best(index));
        (Some(colouring) > held).then(|| {
            render::block(text, BlockId { text: text.id, index }, colouring, runs.as_deref().unwrap_or_default())
        })
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.work.notify_one();
    }

    fn serve(&self, bell: &Bell) {
        let mut running: Option<Running> = None;
        let mut state = self.state.lock();
        while !state.stopped {
            if std::mem::take(&mut state.warm_up) && running.is_none() {
                running = Running::start().ok();
            }
            let Some((text, wanted, provisional)) = state.next() else {
                if self.work.wait_for(&mut state, IDLE).timed_out() {
                    (running, state.runs) = (None, 0);
                    state.texts.clear();
                }
                continue;
            };
            let known = state.texts.peek(&text.id).map_or(0, |coloured| coloured.exact.len() as u32);
            drop(state);
            let result = running.take().map_or_else(Running::start, Ok).and_then(|mut worker| {
                let done = if provisional { worker.provisional(&text, wanted) } else { worker.exact(&text, known) }?;
                running = Some(worker);
                Ok(done)
            });
            let (index, runs) = result.unwrap_or_else(|error| {
                eprintln!("docent: {} is left without colours: {error}", docent_protocol::visible(&text.name));
                (wanted, None)
            });
            state = self.state.lock();
            if runs.is_none()
                || state.wanted.values().flatten().any(|(other, block)| other.id == text.id && *block == index)
            {
                bell.ring();
            }
            state.record(text.id, index, provisional, runs);
        }
    }
}

impl State {
    /// The text to work on, the block that is wanted, and whether to colour it provisionally.
    fn next(&self) -> Option<(Arc<Text>, u32, bool)> {
        let needs =
            self.wanted.values().flat_map(|blocks| blocks.iter().enumerate()).filter_map(|(urgency, (text, index))| {
                let coloured = self.texts.peek(&text.id);
                let colouring = coloured.map_or(Colouring::Plain, |coloured| coloured.best(*index).0);
                let is_far = *index as usize > coloured.map_or(0, |coloured| coloured.exact.len()) + 1;
                (colouring < Colouring::Final)
                    .then_some(((colouring, urgency), (text, *index, is_far && colouring == Colouring::Plain)))
            });
        needs.min_by_key(|(rank, _)| *rank).map(|(_, (text, index, provisional))| (text.clone(), index, provisional))
    }

    fn record(&mut self, text: TextId, index: u32, provisional: bool, runs: Answer) {
        let coloured = self.texts.get_or_insert_mut(text, Coloured::default);
        let added = runs.as_ref().map_or(0, Vec::len);
        match runs {
            None => coloured.given_up = true,
            Some(runs) if provisional => drop(coloured.provisional.insert(index, runs.into())),
            Some(runs) if index as usize == coloured.exact.len() => coloured.exact.push(runs.into()),
            // A parse that lost its place is catching up with what is known.
            Some(_) => return,
        }
        coloured.runs += added;
        self.runs += added;
        // What is wanted stays, or two big texts would push each other out for ever.
        let is_wanted = |id: &TextId| self.wanted.values().flatten().any(|(text, _)| text.id == *id);
        while self.runs > CACHED_RUNS || self.texts.len() > CACHED_TEXTS.get() {
            let Some(oldest) = self.texts.iter().rev().map(|(id, _)| *id).find(|id| !is_wanted(id)) else { break };
            self.runs -= self.texts.pop(&oldest).map_or(0, |coloured| coloured.runs);
        }
    }
}

impl Coloured {
    fn best(&self, index: u32) -> (Colouring, Option<Arc<[Run]>>) {
        match (self.exact.get(index as usize), self.provisional.get(&index)) {
            (Some(runs), _) => (Colouring::Final, Some(runs.clone())),
            (None, runs) if self.given_up => (Colouring::Final, runs.cloned()),
            (None, Some(runs)) => (Colouring::Provisional, Some(runs.clone())),
            (None, None) => (Colouring::Plain, None),
        }
    }
}

impl Running {
    fn start() -> io::Result<Self> {
        // A second copy of any other program would open a second window.
        CAN_BE_WORKER.get().ok_or_else(|| io::Error::other("main must call docent::run_worker_if_asked"))?;
        // On Linux this still names our own program after a new build has replaced it on disk.
        let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
        Ok(Running {
            process: Process::spawn(Command::new(program).arg(worker::ARGUMENT))?,
            parses: LruCache::new(SLOTS),
        })
    }

    /// Takes the parse from line 1 one block further. `known` blocks have exact colours already.
    fn exact(&mut self, text: &Text, known: u32) -> io::Result<(u32, Answer)> {
        let (slot, index) = match self.parses.pop(&text.id) {
            Some((slot, next)) => (slot, if next > known { 0 } else { next }),
            None if self.parses.len() < SLOTS.get() => (self.parses.len() as u8, 0),
            None => (self.parses.pop_lru().map_or(0, |(_, (slot, _))| slot), 0),
        };
        self.parses.put(text.id, (slot, index + 1));
        self.ask(text, slot, index == 0, index, 0)
    }

    fn provisional(&mut self, text: &Text, index: u32) -> io::Result<(u32, Answer)> {
        // A line that begins a definition is unlikely to be inside a string or a comment.
        let first = BlockId { text: text.id, index }.lines().start;
        let defines = |back: &u32| {
            let word = text.line(first - back).split_whitespace().next().unwrap_or("");
            ["def", "class", "fn", "pub", "func", "function", "export", "public", "private", "static"].contains(&word)
        };
        self.ask(text, PROVISIONAL_SLOT, true, index, (0..first.min(48)).find(defines).unwrap_or(0))
    }

    fn ask(&mut self, text: &Text, slot: u8, begin: bool, index: u32, run_up: u32) -> io::Result<(u32, Answer)> {
        let line = |number| {
            Some(text.line(number)).filter(|line| line.len() <= worker::MAX_LINE_BYTES).unwrap_or("").to_owned()
        };
        let block = BlockId { text: text.id, index }.lines();
        let lines = (block.start - run_up..block.end.min(text.count() + 1)).map(line).collect();
        let job = Job { slot, begin: begin.then(|| (text.name.clone(), line(1))), run_up: run_up as usize, lines };
        Ok((
            index,
            self.process
                .ask(DEADLINE, |input, output| worker::send(input, &job).and_then(|()| worker::receive(output)))?,
        ))
    }
}
