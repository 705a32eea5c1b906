//! `docent pager`: opens what git pages if that is a diff, and passes anything else on whole.

use super::args::OpenFlags;
use docent_diff::patch::{MAX_PATCH_BYTES, read_document};
use docent_error::{Context, Result};
use std::io::{
    IsTerminal, Read, {self},
};
use std::path::Path;
use std::process::{Command, Stdio};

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

    pub fn pass_on(self) {
        let words = std::env::var("DOCENT_PAGER").ok().and_then(|line| shlex::split(&line));
        let words = words.filter(|words| !words.is_empty()).unwrap_or(vec!["less".into(), "-FRX".into()]);
        let needs_pager = io::stdout().is_terminal() && !is_dumb_terminal() && !self.bytes.is_empty();
        let pager = needs_pager.then(|| Command::new(&words[0]).args(&words[1..]).stdin(Stdio::piped()).spawn().ok());
        let mut all = self.bytes.as_slice().chain(self.rest);
        // Whoever is reading may stop at any point, and that is no error.
        match pager.flatten() {
            Some(mut pager) => {
                let _ = pager.stdin.take().map(|mut input| io::copy(&mut all, &mut input));
                let _ = pager.wait();
            }
            None => drop(io::copy(&mut all, &mut io::stdout().lock())),
        }
    }

    /// Returns whether it ended short of the limit.
    fn read_up_to(&mut self, limit: u64) -> Result<bool> {
        let room = limit - self.bytes.len() as u64;
        self.rest.by_ref().take(room).read_to_end(&mut self.bytes).context("the pager's input")?;
        Ok((self.bytes.len() as u64) < limit)
    }
}

/// Whether a program such as lazygit runs the pager to show its output itself. One that gives docent's options knows better.
pub fn is_captured(flags: &OpenFlags, json: bool) -> bool {
    is_dumb_terminal() && !(json || flags.no_wait || flags.no_open || flags.timeout.is_some())
}

fn is_dumb_terminal() -> bool {
    std::env::var_os("TERM").is_some_and(|name| name == "dumb")
}
