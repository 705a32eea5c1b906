//! Reads objects, attributes and ignore rules from git processes that stay running while they are in use, so that a
//! query does not pay for starting one.

use super::Repo;
use super::command::{DEADLINE, Failure, run_if_found, spawn};
use bstr::ByteSlice;
use docent_diff::version::ObjectFormat;
use docent_error::{Error, LogError, Result};
use docent_system::input::{MAX_FILE_BYTES, too_large};
use docent_system::process::Process;
use parking_lot::Mutex;
use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const CAT_FILE_ARGS: &[&str] = &["cat-file", "--batch"];
const CHECK_ATTR_ARGS: &[&str] = &[
    "check-attr",
    "--stdin",
    "-z",
    "encoding",
    "working-tree-encoding",
    "linguist-generated",
    "diff",
    "filter",
    "ident",
];

const CHECK_IGNORE_ARGS: &[&str] = &["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"];

/// A process is ended once it has been idle for this long, because each holds megabytes, and more in a big repository.
const IDLE_TIMEOUT: Duration = Duration::from_secs(1);
/// No path, pattern or attribute is this long, so a longer field means that the output is damaged.
const MAX_FIELD_BYTES: u64 = 1 << 20;

/// Empty until the process is needed, and again after it has failed or been idle.
type ProcessSlot = Arc<Mutex<Option<BatchProcess>>>;

struct BatchProcess {
    process: Process,
    last_used: Instant,
}

/// A repository, with the processes that answer queries about it and the settings that have been read from it.
pub struct Git {
    pub repo: Repo,
    objects: ProcessSlot,
    attributes: ProcessSlot,
    ignored: ProcessSlot,
    hides_untracked: OnceLock<Result<bool>>,
    trusts_executable_bit: OnceLock<Result<bool>>,
    object_format: OnceLock<Result<ObjectFormat>>,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// The encoding of the bytes in git, and on disk too unless `working_tree_encoding` is set.
    pub encoding: Option<String>,
    /// The encoding of the bytes on disk. Git then holds UTF-8.
    pub working_tree_encoding: Option<String>,
    pub generated: Option<bool>,
    pub binary: bool,
    pub filtered: bool,
    /// Git stores `$Id: …$` without its value.
    pub ident: bool,
}

struct Object {
    id: String,
    content: Vec<u8>,
}

impl Git {
    pub fn new(repo: Repo) -> Self {
        Git {
            repo,
            objects: ProcessSlot::default(),
            attributes: ProcessSlot::default(),
            ignored: ProcessSlot::default(),
            hides_untracked: OnceLock::new(),
            trusts_executable_bit: OnceLock::new(),
            object_format: OnceLock::new(),
        }
    }

    /// Starts the git that reads objects, so that it is ready when it is needed.
    pub fn warm_up_objects(&self) {
        self.warm_up(&self.objects, CAT_FILE_ARGS);
    }

    pub fn warm_up_attributes(&self) {
        self.warm_up(&self.attributes, CHECK_ATTR_ARGS);
    }

    fn warm_up(&self, slot: &ProcessSlot, args: &[&str]) {
        let mut running = slot.lock();
        // If git cannot be started, the first query tries again and reports the error.
        if running.is_none()
            && let Some(process) = self.start(slot, args).or_debug("starting git ahead of need")
        {
            *running = Some(BatchProcess { process, last_used: Instant::now() });
        }
    }

    /// Whether a new file's executable bit goes into git. On some file systems every file has it.
    pub fn trusts_executable_bit(&self) -> Result<bool> {
        let read_setting = || {
            let value = run_if_found(&mut self.repo.command(["config", "--type=bool", "core.fileMode"]))?;
            Ok(value.is_none_or(|value| value == "true"))
        };
        self.trusts_executable_bit.get_or_init(read_setting).clone()
    }

    /// Whether `status.showUntrackedFiles` is off, as in a repository of dotfiles that spans a home folder.
    pub fn hides_untracked(&self) -> Result<bool> {
        let read_setting = || {
            let value =
                run_if_found(&mut self.repo.command(["config", "--type=bool-or-str", "status.showUntrackedFiles"]))?;
            Ok(value.is_some_and(|value| value == "false"))
        };
        self.hides_untracked.get_or_init(read_setting).clone()
    }

    /// Whether a path in the working tree is ignored and not tracked. The process caches the rules and the index, so
    /// call [`Git::rest`] when they have changed.
    pub fn is_ignored(&self, path: &std::path::Path) -> Result<bool> {
        self.ask(&self.ignored, CHECK_IGNORE_ARGS, |input, output| {
            input.write_all(&[path.as_os_str().as_encoded_bytes(), b"\0"].concat())?;
            let _source_file = read_field(output, 0)?;
            let _line_number = read_field(output, 0)?;
            let pattern = read_field(output, 0)?;
            let _path = read_field(output, 0)?;
            Ok(!pattern.is_empty() && !pattern.starts_with('!'))
        })
    }

    pub fn object_format(&self) -> Result<ObjectFormat> {
        self.object_format.get_or_init(|| self.repo.empty_tree().map(|id| ObjectFormat::of_id(&id))).clone()
    }

    /// Ends the running processes, so that the next query does not see what they have cached.
    pub fn stop_processes(&self) {
        *self.objects.lock() = None;
        *self.attributes.lock() = None;
        *self.ignored.lock() = None;
    }

    /// The id of a revision, or `None` if there is no such thing.
    pub fn find_revision(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.load_object(revision)?.map(|object| object.id))
    }

    pub fn resolve(&self, revision: &str) -> Result<String> {
        self.find_revision(revision)?.ok_or_else(|| {
            Error::not_found(format!("no revision named {revision:?}"))
                .hint("List branches with `git branch`. Paths go after `--`.")
        })
    }

    pub fn load_blob(&self, name: &str) -> Result<Vec<u8>> {
        let object = self.load_object(name)?.ok_or_else(|| Error::not_found(format!("git has no object {name}")))?;
        Ok(object.content)
    }

    /// `None` if git does not have it.
    pub fn find_blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.load_object(name)?.map(|object| object.content))
    }

    fn load_object(&self, name: &str) -> Result<Option<Object>> {
        // Each query is one line, so such a name would put the queries and the answers out of step.
        if name.is_empty() || name.contains(['\n', '\0']) {
            return Ok(None);
        }
        self.ask(&self.objects, CAT_FILE_ARGS, |input, output| {
            input.write_all(format!("{name}\n").as_bytes())?;
            read_object(output)
        })
    }

    pub fn load_attributes(&self, path: &[u8]) -> Result<Attributes> {
        self.ask(&self.attributes, CHECK_ATTR_ARGS, |input, output| {
            input.write_all(&[path, b"\0"].concat())?;
            read_attributes(output)
        })
    }

    fn start(&self, slot: &ProcessSlot, args: &[&str]) -> Result<Process> {
        let slot = Arc::downgrade(slot);
        let end_if_idle = move || {
            if let Some(slot) = slot.upgrade() {
                slot.lock().take_if(|running| running.last_used.elapsed() >= IDLE_TIMEOUT);
            }
        };
        let mut process = spawn(&mut self.repo.command(args))?;
        process.repeat(IDLE_TIMEOUT / 4, end_if_idle);
        Ok(process)
    }

    /// Runs one query, starting the process if need be. After a failure the process is dropped, because part of its
    /// answer may be unread.
    fn ask<T>(
        &self,
        slot: &ProcessSlot,
        args: &[&str],
        exchange: impl FnOnce(&mut dyn Write, &mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        let mut running = slot.lock();
        let mut process = match running.take() {
            Some(running) => running.process,
            None => self.start(slot, args)?,
        };
        match process.ask(DEADLINE, |input, output| exchange(input, output)) {
            Ok(answer) => {
                *running = Some(BatchProcess { process, last_used: Instant::now() });
                Ok(answer)
            }
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(too_large()),
            Err(error) => {
                let stderr = process.kill_and_read_stderr();
                let reason = if stderr.is_empty() { error.to_string() } else { stderr };
                Err(Failure::from_stderr(&reason).error)
            }
        }
    }
}

fn read_object(output: &mut dyn BufRead) -> io::Result<Option<Object>> {
    // The header is `ID TYPE SIZE`, or the name that was asked for and a word such as `missing`.
    let header = read_field(output, b'\n')?;
    let Some((id, rest)) = header.split_once(' ') else { return Ok(None) };
    let last_word = rest.rsplit(' ').next().unwrap_or(rest);
    let Ok(size) = last_word.parse::<u64>() else { return Ok(None) };
    if size > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    // A newline follows the content.
    let mut content = vec![0; size as usize + 1];
    output.read_exact(&mut content)?;
    content.pop();
    Ok(Some(Object { id: id.into(), content }))
}

/// Reads the attributes in the order in which [`CHECK_ATTR_ARGS`] names them.
fn read_attributes(output: &mut dyn BufRead) -> io::Result<Attributes> {
    let explicit = |value: Option<String>| value.filter(|value| value != "set" && value != "unset");
    Ok(Attributes {
        encoding: explicit(read_attribute(output)?),
        working_tree_encoding: explicit(read_attribute(output)?),
        generated: read_attribute(output)?.map(|value| value != "unset" && value != "false"),
        binary: read_attribute(output)?.is_some_and(|value| value == "unset"),
        filtered: explicit(read_attribute(output)?).is_some(),
        ident: read_attribute(output)?.is_some_and(|value| value == "set"),
    })
}

fn read_attribute(output: &mut dyn BufRead) -> io::Result<Option<String>> {
    let _path = read_field(output, 0)?;
    let _name = read_field(output, 0)?;
    let value = read_field(output, 0)?;
    Ok(if value == "unspecified" { None } else { Some(value) })
}

fn read_field(output: &mut dyn BufRead, end: u8) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.take(MAX_FIELD_BYTES).read_until(end, &mut bytes)?;
    match bytes.pop() {
        Some(last) if last == end => Ok(bytes.to_str_lossy().into()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

#[test]
fn damaged_answers_never_panic() {
    docent_fuzz::mutations(&["1a blob 4\none\n\n", "HEAD:a 12 missing\n", &"a\0diff\0unset\0".repeat(6)], |bytes| {
        if let Ok(Some(object)) = read_object(&mut &*bytes) {
            assert!(object.content.len() < bytes.len());
        }
        if let Ok(attributes) = read_attributes(&mut &*bytes) {
            assert_ne!(attributes.encoding.as_deref(), Some("unspecified"));
        }
    });
}
