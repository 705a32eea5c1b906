//! Syntax colours: which block to colour next, and what has been coloured.
//!
//! Each text is parsed from line 1, a block at a time. A block far below that parse first gets
//! provisional colours, from a parse that starts just above it.

mod cache;
mod client;
mod render;
mod worker;

pub use client::run_worker_if_asked;

use cache::Cache;
use client::{Client, ColouredBlock};
use docent_diff::text::Text;
use docent_error::LogError;
use docent_protocol::{Block, BlockId, Colouring, TextId};
use docent_system::notifier::ChangeNotifier;
use docent_system::pool::{Cancel, Lane, Pool, Priority};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The worker holds compiled grammars, so it goes when nobody has needed it for this long.
const IDLE_LIMIT: Duration = Duration::from_secs(600);

pub struct Highlighter {
    state: Mutex<State>,
    /// Only the lane's job uses the worker, and it does not hold `state` while it does.
    worker: Mutex<Option<Client>>,
    lane: Lane,
    notifier: ChangeNotifier,
}

/// A block that a window has on screen or one key away.
pub struct WantedBlock {
    pub text: Arc<Text>,
    pub index: u32,
}

struct State {
    cache: Cache,
    /// By the id of the window. Each list has its most urgent block first.
    wanted: BTreeMap<u64, Vec<WantedBlock>>,
    last_use: Instant,
}

/// What to ask of the worker next.
struct Task {
    text: Arc<Text>,
    wanted_index: u32,
    pass: Pass,
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// Takes the parse from line 1 one block further. So many blocks have exact colours already.
    Exact {
        known_blocks: u32,
    },
    Provisional,
}

impl Highlighter {
    pub fn new(pool: &Pool, notifier: ChangeNotifier) -> Arc<Self> {
        let state = State { cache: Cache::default(), wanted: BTreeMap::new(), last_use: Instant::now() };
        Arc::new(Highlighter { state: Mutex::new(state), worker: Mutex::default(), lane: pool.lane(), notifier })
    }

    /// Replaces the blocks that a window is waiting for.
    pub fn want(self: &Arc<Self>, window: u64, blocks: Vec<WantedBlock>) {
        let mut state = self.state.lock();
        state.last_use = Instant::now();
        if blocks.is_empty() {
            state.wanted.remove(&window);
        } else {
            state.wanted.insert(window, blocks);
            drop(state);
            self.start_worker();
        }
    }

    /// Starts the worker if it is not running, and has it colour whatever is wanted.
    pub fn start_worker(self: &Arc<Self>) {
        let highlighter = self.clone();
        self.lane.run(Priority::Normal, move |cancel| highlighter.colour_what_is_wanted(cancel));
    }

    /// Ends the worker and forgets all colours, if nobody has needed them for a long time.
    pub fn unload_if_idle(&self) {
        let mut state = self.state.lock();
        if state.last_use.elapsed() >= IDLE_LIMIT {
            state.cache = Cache::default();
            drop(state);
            self.stop_worker();
        }
    }

    /// A worker that is busy is left to end with its job.
    pub fn stop_worker(&self) {
        if let Some(mut worker) = self.worker.try_lock() {
            *worker = None;
        }
    }

    /// The block with the best colours so far, unless they are no better than those `held`.
    pub fn block(&self, text: &Text, index: u32, held: Option<Colouring>) -> Option<Block> {
        let (colouring, runs) = self.state.lock().cache.get(text.id, index);
        if Some(colouring) <= held {
            return None;
        }
        Some(render::block(text, BlockId { text: text.id, index }, colouring, runs.as_deref().unwrap_or_default()))
    }

    fn colour_what_is_wanted(&self, cancel: &Cancel) {
        let mut worker = self.worker.lock();
        if worker.is_none() {
            // If it fails, each text that is left without colours logs why.
            *worker = Client::start().or_debug("starting the highlighter");
        }
        while !cancel.is_cancelled() {
            let Some(task) = self.state.lock().next_task() else { return };
            let coloured = ask(&mut worker, &task).or_warn(format_args!("{} is left without colours", task.text.name));
            let coloured = coloured.unwrap_or(ColouredBlock { index: task.wanted_index, runs: None });
            if self.state.lock().record(&task, coloured) {
                self.notifier.notify();
            }
        }
        *worker = None;
    }
}

/// A worker that fails is dropped, which kills it. The next task starts another.
fn ask(worker: &mut Option<Client>, task: &Task) -> io::Result<ColouredBlock> {
    let mut client = match worker.take() {
        Some(client) => client,
        None => Client::start()?,
    };
    let coloured = match task.pass {
        Pass::Exact { known_blocks } => client.colour_next_block(&task.text, known_blocks)?,
        Pass::Provisional => client.colour_provisionally(&task.text, task.wanted_index)?,
    };
    *worker = Some(client);
    Ok(coloured)
}

impl State {
    /// Blocks with no colours come before those with provisional ones, and then the most urgent first.
    fn next_task(&self) -> Option<Task> {
        let (colouring, _, block) = (self.wanted.values().flat_map(|blocks| blocks.iter().enumerate()))
            .map(|(urgency, block)| (self.cache.colouring(block.text.id, block.index), urgency, block))
            .filter(|(colouring, ..)| *colouring < Colouring::Final)
            .min_by_key(|(colouring, urgency, _)| (*colouring, *urgency))?;
        let known_blocks = self.cache.exact_blocks(block.text.id);
        let is_far = block.index > known_blocks + 1;
        let pass =
            if is_far && colouring == Colouring::Plain { Pass::Provisional } else { Pass::Exact { known_blocks } };
        Some(Task { text: block.text.clone(), wanted_index: block.index, pass })
    }

    /// Returns whether a window is waiting for this.
    fn record(&mut self, task: &Task, ColouredBlock { index, runs }: ColouredBlock) -> bool {
        let wanted = || self.wanted.values().flatten();
        let is_awaited = runs.is_none() || wanted().any(|block| block.text.id == task.text.id && block.index == index);
        match (runs, task.pass) {
            (None, _) => self.cache.give_up(task.text.id),
            (Some(runs), Pass::Exact { .. }) => self.cache.add_exact(task.text.id, index, runs),
            (Some(runs), Pass::Provisional) => self.cache.add_provisional(task.text.id, index, runs),
        }
        // What is wanted stays, or two big texts would push each other out for ever.
        self.cache.trim(|id: TextId| wanted().any(|block| block.text.id == id));
        is_awaited
    }
}
