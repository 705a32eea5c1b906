//! `docent pager`: opens what git pages if that is a diff, and passes anything else on whole.

use crate::api::Format;
use crate::caller::args::OpenFlags;
use docent_diff::patch::{MAX_PATCH_BYTES, read_document};
use docent_error::{Context, LogError, Result};
use std::io::{self, IsTerminal, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// A diff starts within this much, even after a long commit message.
const SNIFFED_BYTES: u64 = 256 << 10;

/// What git gave its pager.
pub struct Paged {
    /// All that has been read so far.
    pub bytes: Vec<u8>,
    rest: Box<dyn Read>,
}

impl Paged {
    /// `git am -i` names a file. Every other command writes to stdin.
    pub fn open(file: Option<&Path>) -> Result<Self> {
        let rest: Box<dyn Read> = match file.filter(|file| *file != Path::new("-")) {
            Some(file) => Box::new(std::fs::File::open(file).context(file.display())?),
            None => Box::new(io::stdin().lock()),
        };
        Ok(Paged { bytes: Vec::new(), rest })
    }

    /// Reads all of it if it may be a diff, and otherwise little enough that `git log` pages at once.
    pub fn read_if_diff(&mut self) -> Result<bool> {
        let is_whole = self.read_up_to(SNIFFED_BYTES)?;
        let mut has_diff = false;
        // A line that only states a change, such as `Only in …`, could as well be a commit's subject.
        let read = read_document(&self.bytes, &mut |patch| {
            has_diff |= !patch.hunks.is_empty() || patch.raw.starts_with(b"diff ")
        });
        let may_be_diff = match read {
            Ok(_) => has_diff,
            // It may merely have been cut inside a hunk.
            Err(_) => !is_whole,
        };
        Ok(may_be_diff && self.read_up_to(MAX_PATCH_BYTES + 1)?)
    }

    /// Writes all of it out, through the user's pager if the output is a terminal.
    pub fn pass_on(self) {
        let needs_pager = io::stdout().is_terminal() && !is_dumb_terminal() && !self.bytes.is_empty();
        let pager = if needs_pager { start_pager().or_debug("starting the pager") } else { None };
        let mut all = self.bytes.as_slice().chain(self.rest);
        // Whoever is reading may stop at any point, so a failed write is no error.
        let Some(mut pager) = pager else {
            io::copy(&mut all, &mut io::stdout().lock()).or_debug("passing the input on");
            return;
        };
        if let Some(mut input) = pager.stdin.take() {
            io::copy(&mut all, &mut input).or_debug("writing to the pager");
        }
        pager.wait().or_debug("waiting for the pager");
    }

    /// Returns whether it ended short of the limit.
    fn read_up_to(&mut self, limit: u64) -> Result<bool> {
        let room = limit - self.bytes.len() as u64;
        self.rest.by_ref().take(room).read_to_end(&mut self.bytes).context("the pager's input")?;
        Ok((self.bytes.len() as u64) < limit)
    }
}

/// Whether a program such as lazygit runs the pager in order to show its output itself. A caller
/// that gives docent's own options does want a session, whatever its terminal.
pub fn is_captured(flags: &OpenFlags, format: Format) -> bool {
    is_dumb_terminal()
        && !(format == Format::Json || flags.no_wait || flags.no_open || flags.browser || flags.timeout.is_some())
}

fn start_pager() -> io::Result<Child> {
    let chosen = std::env::var("DOCENT_PAGER").unwrap_or_default();
    let words = shlex::split(&chosen).unwrap_or_default();
    match words.split_first() {
        Some((program, args)) => Command::new(program).args(args).stdin(Stdio::piped()).spawn(),
        None => Command::new("less").arg("-FRX").stdin(Stdio::piped()).spawn(),
    }
}

fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}
