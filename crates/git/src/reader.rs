//! Objects, attributes and ignored paths, from gits that stay running while they are in use: a question then costs no process.

use super::{DEADLINE, Repo, complaint, run_if_found, spawn};
use bstr::ByteSlice;
use docent_diff::version::ObjectFormat;
use docent_error::{Error, Result};
use docent_system::input::{MAX_FILE_BYTES, too_large};
use docent_system::process::Process;
use parking_lot::Mutex;
use std::io::{
    BufRead, Read, Write, {self},
};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

const OBJECTS: &[&str] = &["cat-file", "--batch"];
const ATTRIBUTES: &[&str] = &[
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

const IGNORED: &[&str] = &["check-ignore", "--stdin", "-z", "--verbose", "--non-matching"];

/// Each holds megabytes, and more in a big repository.
const IDLE: Duration = Duration::from_secs(1);

/// A git, and when it was last used.
type Slot = Arc<Mutex<Option<(Process, Instant)>>>;

pub struct Git {
    pub repo: Repo,
    objects: Slot,
    attributes: Slot,
    ignored: Slot,
    hides_untracked: OnceLock<Result<bool>>,
    trusts_executable_bit: OnceLock<Result<bool>>,
    object_format: OnceLock<Result<ObjectFormat>>,
}

#[derive(Clone, Debug, Default)]
pub struct Attributes {
    /// Of the bytes in git, and on disk too unless the next is set.
    pub encoding: Option<String>,
    /// Of the bytes on disk. Git then holds UTF-8.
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
            objects: Slot::default(),
            attributes: Slot::default(),
            ignored: Slot::default(),
            hides_untracked: OnceLock::new(),
            trusts_executable_bit: OnceLock::new(),
            object_format: OnceLock::new(),
        }
    }

    /// Starts the git that reads objects, so that it is ready when it is needed.
    pub fn warm_up_objects(&self) {
        self.warm_up(&self.objects, OBJECTS);
    }

    pub fn warm_up_attributes(&self) {
        self.warm_up(&self.attributes, ATTRIBUTES);
    }

    /// A failure is met again, and reported, by the first question.
    fn warm_up(&self, slot: &Slot, args: &[&str]) {
        let mut running = slot.lock();
        *running = running.take().or_else(|| Some((self.start(slot, args).ok()?, Instant::now())));
    }

    /// Whether a new file's executable bit goes into git. On some file systems every file has it.
    pub fn trusts_executable_bit(&self) -> Result<bool> {
        let ask = || run_if_found(&mut self.repo.command(["config", "--type=bool", "core.fileMode"]));
        self.trusts_executable_bit.get_or_init(|| Ok(ask()?.is_none_or(|value| value == "true"))).clone()
    }

    /// Whether `status.showUntrackedFiles` is off, as in a repository of dotfiles that spans a home folder.
    pub fn hides_untracked(&self) -> Result<bool> {
        let ask =
            || run_if_found(&mut self.repo.command(["config", "--type=bool-or-str", "status.showUntrackedFiles"]));
        self.hides_untracked.get_or_init(|| Ok(ask()?.is_some_and(|value| value == "false"))).clone()
    }

    /// Whether a path in the working tree is ignored and not tracked, by the rules and the index since the last [`Git::rest`].
    pub fn is_ignored(&self, path: &std::path::Path) -> Result<bool> {
        self.ask(&self.ignored, IGNORED, |input, output| {
            input.write_all(&[path.as_os_str().as_encoded_bytes(), b"\0"].concat())?;
            // The answer is a file, a line in it, that line's pattern, and the path.
            let pattern = field(output, 0).and(field(output, 0)).and(field(output, 0))?;
            field(output, 0).map(|_| !pattern.is_empty() && !pattern.starts_with('!'))
        })
    }

    pub fn object_format(&self) -> Result<ObjectFormat> {
        self.object_format.get_or_init(|| self.repo.empty_tree().map(|id| ObjectFormat::of_id(&id))).clone()
    }

    /// Ends them all, and with them what they have cached.
    pub fn rest(&self) {
        *self.objects.lock() = None;
        *self.attributes.lock() = None;
        *self.ignored.lock() = None;
    }

    /// The id of a revision, or `None` if there is no such thing.
    pub fn find(&self, revision: &str) -> Result<Option<String>> {
        Ok(self.object(revision)?.map(|object| object.id))
    }

    pub fn resolve(&self, revision: &str) -> Result<String> {
        self.find(revision)?.ok_or_else(|| {
            Error::not_found(format!("no revision named {revision:?}"))
                .hint("List branches with `git branch`. Paths go after `--`.")
        })
    }

    pub fn blob(&self, name: &str) -> Result<Vec<u8>> {
        let object = self.object(name)?.ok_or_else(|| Error::not_found(format!("git has no object {name}")))?;
        Ok(object.content)
    }

    /// `None` if git does not have it.
    pub fn find_blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.object(name)?.map(|object| object.content))
    }

    fn object(&self, name: &str) -> Result<Option<Object>> {
        if name.is_empty() || name.contains(['\n', '\0']) {
            return Ok(None);
        }
        self.ask(&self.objects, OBJECTS, |input, output| {
            input.write_all(format!("{name}\n").as_bytes())?;
            read_object(output)
        })
    }

    pub fn attributes(&self, path: &[u8]) -> Result<Attributes> {
        self.ask(&self.attributes, ATTRIBUTES, |input, output| {
            input.write_all(&[path, b"\0"].concat())?;
            read_attributes(output)
        })
    }

    fn start(&self, slot: &Slot, args: &[&str]) -> Result<Process> {
        let slot = Arc::downgrade(slot);
        let end_if_idle =
            move || drop(slot.upgrade().map(|slot| slot.lock().take_if(|(_, used)| used.elapsed() >= IDLE)));
        let mut process = spawn(&mut self.repo.command(args))?;
        process.repeat(IDLE / 4, end_if_idle);
        Ok(process)
    }

    fn ask<T>(
        &self,
        slot: &Slot,
        args: &[&str],
        exchange: impl FnOnce(&mut dyn Write, &mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        let mut running = slot.lock();
        let mut process = running.take().map_or_else(|| self.start(slot, args), |(process, _)| Ok(process))?;
        match process.ask(DEADLINE, |input, output| exchange(input, output)) {
            Ok(answer) => {
                *running = Some((process, Instant::now()));
                Ok(answer)
            }
            Err(error) if error.kind() == io::ErrorKind::FileTooLarge => Err(too_large()),
            Err(error) => Err(complaint(
                &Some(process.kill_and_read_stderr()).filter(|words| !words.is_empty()).unwrap_or(error.to_string()),
            )),
        }
    }
}

fn read_object(output: &mut dyn BufRead) -> io::Result<Option<Object>> {
    let header = field(output, b'\n')?;
    let Some((id, size)) =
        header.split_once(' ').zip(header.rsplit(' ').next().and_then(|size| size.parse::<u64>().ok()))
    else {
        return Ok(None);
    };
    if size > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut content = vec![0; size as usize + 1];
    output.read_exact(&mut content)?;
    content.pop();
    Ok(Some(Object { id: id.0.into(), content }))
}

fn read_attributes(output: &mut dyn BufRead) -> io::Result<Attributes> {
    // Each answer is a path, an attribute and a value, in the order asked.
    let mut next = || {
        Ok::<_, io::Error>(
            Some(field(output, 0).and(field(output, 0)).and(field(output, 0))?).filter(|value| value != "unspecified"),
        )
    };
    let named = |value: Option<String>| value.filter(|value| value != "set" && value != "unset");
    Ok(Attributes {
        encoding: named(next()?),
        working_tree_encoding: named(next()?),
        generated: next()?.map(|value| value != "unset" && value != "false"),
        binary: next()?.is_some_and(|value| value == "unset"),
        filtered: named(next()?).is_some(),
        ident: next()?.is_some_and(|value| value == "set"),
    })
}

fn field(output: &mut dyn BufRead, end: u8) -> io::Result<String> {
    let mut bytes = Vec::new();
    output.take(1 << 20).read_until(end, &mut bytes)?;
    match bytes.pop() {
        Some(last) if last == end => Ok(bytes.to_str_lossy().into()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

#[test]
fn damaged_answers_never_panic() {
    docent_fuzz::mutations(&["1a blob 4\none\n\n", "HEAD:a 12 missing\n", &"a\0diff\0unset\0".repeat(6)], |bytes| {
        assert!(read_object(&mut &*bytes).ok().flatten().is_none_or(|object| object.content.len() < bytes.len()));
        let _ = read_attributes(&mut &*bytes);
    });
}
