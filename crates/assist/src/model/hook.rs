//! The `prepare-commit-msg` hook: docent's one write to a repository.

use bstr::ByteSlice;
use docent_error::{Context, Error, Result};
use docent_git::Repo;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

/// The line by which docent recognises its own hook.
const MARK: &str = "# Installed by `docent commit-message --hook`.";
/// The extension under which an earlier hook is kept.
const BACKUP_EXTENSION: &str = "before-docent";

/// Installs the hook, and returns its path. An earlier hook is kept beside it, and runs first.
pub fn install(repo: &Repo) -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find docent's own program")?;
    let program = shlex::try_quote(&program.to_string_lossy()).context("docent's own path")?.into_owned();
    // Git gives a second argument when the message already has a source: -m, -F, a merge, an amend.
    let line = format!(r#"[ -n "$2" ] || {program} commit-message --fill "$1" </dev/null || true"#);
    let folder = repo.hooks_folder()?;
    let hook = folder.join("prepare-commit-msg");
    let backup = hook.with_extension(BACKUP_EXTENSION);
    let existing = if hook.exists() { Some(fs::read(&hook).context(hook.display())?) } else { None };
    let foreign_script = existing.filter(|script| !script.contains_str(MARK));
    // Keeping an earlier hook renames it, which breaks one that decides what to do by its own name. A link often does.
    let obstacle = if !folder.starts_with(&repo.common_dir) {
        Some("core.hooksPath puts hooks in a folder that others may share")
    } else if hook.is_symlink() {
        Some("the existing hook is a link")
    } else if foreign_script.as_deref().is_some_and(reads_own_name) {
        Some("the existing hook goes by its own name")
    } else if foreign_script.is_some() && backup.exists() {
        Some("another hook has replaced docent's")
    } else {
        None
    };
    if let Some(obstacle) = obstacle {
        return Err(Error::invalid(format!("{obstacle}, so nothing was changed"))
            .hint(format!("Add this line to {}:\n{line}", hook.display())));
    }
    let script = format!(
        "#!/bin/sh\n{MARK}\nif [ -x \"$0.{BACKUP_EXTENSION}\" ]; then \"$0.{BACKUP_EXTENSION}\" \"$@\" || exit; fi\n{line}\n"
    );
    let draft = hook.with_extension("new");
    fs::create_dir_all(&folder).context(hook.display())?;
    write_executable(&draft, &script).context(hook.display())?;
    if foreign_script.is_some() {
        fs::rename(&hook, &backup).context(hook.display())?;
    }
    fs::rename(&draft, &hook).context(hook.display())?;
    Ok(hook)
}

fn reads_own_name(script: &[u8]) -> bool {
    script.contains_str("$0") || script.contains_str("${0")
}

fn write_executable(path: &Path, script: &str) -> std::io::Result<()> {
    let mut options = fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    options.write(true).create(true).truncate(true).open(path)?.write_all(script.as_bytes())
}

/// Puts a message at the top of git's message file, unless another hook has written one.
pub fn fill(file: &Path, message: impl FnOnce() -> Result<String>) -> Result<()> {
    let present = docent_system::input::read_file(file).map_err(|error| error.about(file.display()))?;
    if !present.lines().next().unwrap_or_default().trim().is_empty() {
        return Ok(());
    }
    fs::write(file, [message()?.as_bytes(), b"\n", &present].concat()).context(file.display())
}
