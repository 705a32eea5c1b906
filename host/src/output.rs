//! What a command writes: its result on stdout, and everything else on stderr.

use crate::api::wire::ErrorReply;
use crate::api::{Format, Reply};
use docent_error::{Context, Error, LogError, Result};
use docent_protocol::{AssistProgress, visible, visible_lines};
use std::io::Write;

/// Writes the result, ending in a newline. A reader that has gone away is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    let written = writeln!(stdout, "{}", text.strip_suffix('\n').unwrap_or(text)).and_then(|()| stdout.flush());
    match written {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write the output"),
    }
}

pub fn print_reply(reply: &impl Reply, format: Format) -> Result<()> {
    print(&format.render(reply))
}

/// Says something beside the result. A closed stderr does not stop the command.
pub fn say(text: &str) {
    writeln!(std::io::stderr(), "{}", visible_lines(text)).or_debug("writing to stderr");
}

/// Says how slow work is getting on.
pub fn progress(progress: AssistProgress) {
    say(&visible(&progress.to_string()));
}

/// Tells the person about a failure, and with JSON tells the program that reads stdout too.
pub fn report(error: &Error, format: Format) {
    say(&format!("docent: {}", error.message));
    if let Some(hint) = &error.hint {
        say(&format!("hint: {hint}"));
    }
    if format == Format::Json {
        print_reply(&ErrorReply { error: error.clone() }, format).or_debug("reporting an error");
    }
}
