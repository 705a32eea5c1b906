//! As git's pager, tells a diff from everything else that git pages.

use crate::error::{Context, Result};
use crate::patch::Parser;
use std::io::{self, IsTerminal, Read};
use std::process::{Command, Stdio};

/// A diff starts within this much, even after a long commit message.
const SNIFFED_BYTES: u64 = 256 << 10;

/// Returns the start of stdin if it is a diff. Otherwise passes all of it through.
pub fn take_if_diff() -> Result<Option<Vec<u8>>> {
    let mut start = Vec::new();
    io::stdin().lock().take(SNIFFED_BYTES).read_to_end(&mut start).context("stdin")?;
    let mut parser = Parser::forgiving(start.as_slice());
    let is_diff = match parser.next_patch() {
        Ok(patch) => patch.is_some(),
        // The first file's patch may go on past what was read. A word diff fails sooner.
        Err(_) => start.len() as u64 == SNIFFED_BYTES && parser.is_near_end(),
    };
    if is_diff {
        return Ok(Some(start));
    }
    let mut all = start.as_slice().chain(io::stdin().lock());
    let words = std::env::var("DOCENT_PAGER")
        .ok()
        .and_then(|line| shlex::split(&line))
        .filter(|words| !words.is_empty())
        .unwrap_or(vec!["less".into(), "-FRX".into()]);
    let pager = (io::stdout().is_terminal() && !start.is_empty())
        .then(|| Command::new(&words[0]).args(&words[1..]).stdin(Stdio::piped()).spawn().ok());
    // Whoever is reading may stop at any point, and that is no error.
    match pager.flatten() {
        Some(mut pager) => {
            let _ = pager.stdin.take().map(|mut input| io::copy(&mut all, &mut input));
            let _ = pager.wait();
        }
        None => drop(io::copy(&mut all, &mut io::stdout().lock())),
    }
    Ok(None)
}
