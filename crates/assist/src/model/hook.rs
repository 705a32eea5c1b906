//! The `prepare-commit-msg` hook: docent's one write to a repository.

use bstr::ByteSlice;
use docent_error::{Context, Error, Result};
use docent_git::Repo;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

const MARK: &str = "# Installed by `docent commit-message --hook`.";
/// The ending of the name under which an earlier hook is kept.
const EARLIER: &str = "before-docent";

/// Returns where it is. An earlier hook is kept beside it, and runs first.
pub fn install(repo: &Repo) -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find docent's own program")?;
    let program = shlex::try_quote(&program.to_string_lossy()).context("docent's own path")?.into_owned();
    // Git gives a second argument when the message already has a source: -m, -F, a merge, an amend.
    let line = format!(r#"[ -n "$2" ] || {program} commit-message --fill "$1" </dev/null || true"#);
    let folder = repo.hooks_folder()?;
    let hook = folder.join("prepare-commit-msg");
    let earlier = hook.with_extension(EARLIER);
    let present = hook.exists().then(|| fs::read(&hook).context(hook.display())).transpose()?;
    let foreign = present.filter(|script| !script.contains_str(MARK));
    let is_foreign = foreign.is_some();
    let reads_name = |script: &Vec<u8>| ["$0", "${0"].iter().any(|name| script.contains_str(name));
    let obstacles = [
        (!folder.starts_with(&repo.common_dir), "core.hooksPath puts hooks in a folder that others may share"),
        // A linked hook often tells what to do by its own name.
        (hook.is_symlink(), "the existing hook is a link"),
        (foreign.as_ref().is_some_and(reads_name), "the existing hook goes by its own name"),
        (is_foreign && earlier.exists(), "another hook has replaced docent's"),
    ];
    if let Some((_, obstacle)) = obstacles.iter().find(|(applies, _)| *applies) {
        return Err(Error::invalid(format!("{obstacle}, so nothing was changed"))
            .hint(format!("Add this line to {}:\n{line}", hook.display())));
    }
    let script =
        format!("#!/bin/sh\n{MARK}\nif [ -x \"$0.{EARLIER}\" ]; then \"$0.{EARLIER}\" \"$@\" || exit; fi\n{line}\n");
    let (draft, mut options) = (hook.with_extension("new"), fs::OpenOptions::new());
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    let mut write = || {
        fs::create_dir_all(&folder)?;
        options.write(true).create(true).truncate(true).open(&draft)?.write_all(script.as_bytes())?;
        is_foreign.then(|| fs::rename(&hook, &earlier)).transpose()?;
        fs::rename(&draft, &hook)
    };
    write().context(hook.display())?;
    Ok(hook)
}

/// Puts a message at the top of git's message file, unless another hook has written one.
pub fn fill(file: &Path, message: impl FnOnce() -> Result<String>) -> Result<()> {
    let present = docent_system::input::read_file(file).map_err(|error| error.about(file.display()))?;
    if !present.lines().next().unwrap_or_default().trim().is_empty() {
        return Ok(());
    }
    fs::write(file, [message()?.as_bytes(), b"\n", &present].concat()).context(file.display())
}
