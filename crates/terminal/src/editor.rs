//! Has the person's own editor change a text.

use crate::storage::Storage;
use docent_error::{Context, Error, Result};
use std::fs::File;
use std::process::Command;

const DEFAULT_EDITOR: &str = if cfg!(windows) { "notepad" } else { "vi" };
const TERMINAL_INPUT: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// The terminal must have been given back. Whatever the editor saved is taken, however it ended: it may have been
/// cut off with the connection, and one undo brings the old text back.
pub fn edit(text: &str, storage: &Storage) -> Result<String> {
    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(std::env::var).find(|line| !line.trim().is_empty());
    let line = chosen.as_deref().unwrap_or(DEFAULT_EDITOR);
    let words = shlex::split(line).unwrap_or_default();
    let (program, args) = words.split_first().ok_or_else(|| Error::invalid(format!("{line} is not a command")))?;
    let file = storage.temporary_file(".md", &format!("{text}\n"))?.into_temp_path();
    // stdin may be a patch and stdout the file for the comments, so the editor gets neither.
    let input = File::options().read(true).write(true).open(TERMINAL_INPUT).context(TERMINAL_INPUT)?;
    let mut editor = Command::new(program);
    editor.args(args).arg(&file).stdin(input).stdout(std::io::stderr());
    editor.status().context(format!("cannot run {program}"))?;
    let bytes = std::fs::read(&file).context("the editor's file")?;
    let edited = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n");
    Ok(edited.strip_suffix('\n').unwrap_or(&edited).to_owned())
}
