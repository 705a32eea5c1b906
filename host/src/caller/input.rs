//! Reads the files that a command names, where `-` means stdin.

use crate::api::wire::MAX_REQUEST_BYTES;
use docent_error::{Error, ErrorKind, Result};
use docent_system::input::parse_json;
use serde_json::Value;
use std::io::{IsTerminal, Read};
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Stdin {
    Unread,
    /// It has been read already, or it is MCP's own connection.
    Unavailable,
}

pub struct InputReader<'a> {
    cwd: &'a Path,
    stdin: Stdin,
}

impl<'a> InputReader<'a> {
    pub fn new(cwd: &'a Path, stdin: Stdin) -> Self {
        InputReader { cwd, stdin }
    }

    pub fn read_json(&mut self, file: &Path) -> Result<Value> {
        let bytes = self.read(file, MAX_REQUEST_BYTES, "a request")?;
        parse_json(&bytes).map_err(|error| error.about(display_name(file)))
    }

    /// `what` names the content in the error for one of more than `limit` bytes.
    pub(super) fn read(&mut self, file: &Path, limit: u64, what: &str) -> Result<Vec<u8>> {
        let name = display_name(file);
        let too_large =
            || Error::new(ErrorKind::TooLarge, format!("{what} may be at most {} MiB", limit >> 20)).about(&name);
        let unreadable = |error: std::io::Error| Error::invalid(error).about(&name);
        let input: Box<dyn Read> = if file == Path::new("-") || file == Path::new("/dev/stdin") {
            if self.stdin == Stdin::Unavailable || std::io::stdin().is_terminal() {
                return Err(Error::invalid("there is nothing to read on stdin").hint("Name a file, or pipe one in."));
            }
            self.stdin = Stdin::Unavailable;
            Box::new(std::io::stdin().lock())
        } else {
            let path = self.cwd.join(file);
            let metadata = path.metadata().map_err(unreadable)?;
            if !metadata.is_file() && !is_process_substitution(file) {
                return Err(Error::invalid("is not a regular file")
                    .about(&name)
                    .hint("To read from a pipe, give `-`."));
            }
            if metadata.len() > limit {
                return Err(too_large());
            }
            Box::new(std::fs::File::open(path).map_err(unreadable)?)
        };
        let mut bytes = Vec::new();
        input.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }
}

pub(super) fn display_name(file: &Path) -> String {
    if file == Path::new("-") { "stdin".into() } else { file.display().to_string() }
}

/// Whether it is a pipe that the shell has opened for us, as for `<(command)`. Any other pipe could block for ever.
pub(super) fn is_process_substitution(file: &Path) -> bool {
    let Ok(descriptor) = file.strip_prefix("/dev/fd").or(file.strip_prefix("/proc/self/fd")) else { return false };
    descriptor.to_string_lossy().parse::<u32>().is_ok_and(|number| number > 2)
}
