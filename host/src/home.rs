//! docent's own folders, and the files by which its commands find its daemon.

use crate::error::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
}

/// Where the running daemon listens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Address {
    pub port: u16,
    pub pid: u32,
}

impl Home {
    /// `DOCENT_HOME`, or the platform's folders.
    pub fn from_env() -> Result<Self> {
        if let Some(folder) = std::env::var_os("DOCENT_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(std::path::absolute(folder).context("DOCENT_HOME")?));
        }
        let folders = dirs::config_dir().zip(dirs::data_local_dir());
        let (config, data) = folders.ok_or_else(|| Error::failed("no home folder").hint("Set DOCENT_HOME."))?;
        Ok(Home { config: config.join("docent/config.toml"), data: data.join("docent") })
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let data = folder.into();
        Home { config: data.join("config.toml"), data }
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("docent.db")
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("daemon.log")
    }

    /// Opens a file that only this user can read, making it and its folder if need be.
    pub fn private_file(&self, path: &Path) -> Result<File> {
        let mut folder = fs::DirBuilder::new();
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(0o700);
            options.mode(0o600);
        }
        let parent = path.parent().unwrap_or(&self.data);
        folder.recursive(true).create(parent).context(parent.display())?;
        options.read(true).write(true).create(true).truncate(false).open(path).context(path.display())
    }

    pub fn token(&self) -> Result<String> {
        let path = self.data.join("token");
        Ok(fs::read_to_string(&path).context(path.display())?.trim().into())
    }

    /// The token outlives the daemon, so that embedded windows can reconnect to the next one.
    pub fn ensure_token(&self) -> Result<String> {
        if let Some(token) = self.token().ok().filter(|token| token.len() >= 32) {
            return Ok(token);
        }
        let token = crate::random_id(32);
        self.replace("token", token.as_bytes())?;
        Ok(token)
    }

    /// Makes this process the one daemon, for as long as it holds the file. `None` if another is.
    pub fn claim(&self) -> Result<Option<File>> {
        self.lock("daemon.lock")
    }

    pub fn is_claimed(&self) -> bool {
        self.is_locked("daemon.lock")
    }

    /// The address counts for as long as the file is held. That is a second lock, taken after the
    /// writing, so that a dead daemon's address never passes for that of one which is starting.
    pub fn publish(&self, address: Address) -> Result<Option<File>> {
        self.replace("daemon.json", &serde_json::to_vec(&address).expect("plain data"))?;
        self.lock("address.lock")
    }

    /// Only a live daemon's address is given out, so the token never goes to whoever has the port now.
    pub fn address(&self) -> Option<Address> {
        serde_json::from_slice(&fs::read(self.is_locked("address.lock").then(|| self.data.join("daemon.json"))?).ok()?)
            .ok()
    }

    /// Leaves word for the next daemon on whether any window will come looking for it.
    pub fn note_windows(&self, any: bool) {
        let path = self.data.join("windows");
        if any { drop(self.private_file(&path)) } else { drop(fs::remove_file(path)) }
    }

    pub fn had_windows(&self) -> bool {
        self.data.join("windows").exists()
    }

    fn lock(&self, name: &str) -> Result<Option<File>> {
        let lock = self.private_file(&self.data.join(name))?;
        // A command that is only looking holds the lock for an instant.
        for _ in 0..50 {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(lock)),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
                Err(TryLockError::Error(error)) => return Err(error).context(format!("cannot lock {name}")),
            }
        }
        Ok(None)
    }

    fn is_locked(&self, name: &str) -> bool {
        File::open(self.data.join(name))
            .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let (draft, path) = (self.data.join(format!("{name}.new")), self.data.join(name));
        let mut file = self.private_file(&draft)?;
        file.set_len(0)
            .and_then(|()| file.write_all(bytes))
            .and_then(|()| fs::rename(draft, &path))
            .context(path.display())
    }
}
