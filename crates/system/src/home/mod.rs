//! docent's own folders.

mod claim;
mod network;

pub use claim::Claim;
pub use network::is_on_network;

use docent_error::{Context, Error, LogError, Result};
use std::fs::{self, File, OpenOptions};
use std::path::{Path, PathBuf};

/// An empty file that exists while the daemon has windows.
const WINDOWS_MARKER: &str = "windows";

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Home {
    /// `DOCENT_HOME`, or the platform's folders.
    pub fn from_env() -> Result<Self> {
        if let Some(folder) = std::env::var_os("DOCENT_HOME").filter(|folder| !folder.is_empty()) {
            return Ok(Self::at(std::path::absolute(folder).context("DOCENT_HOME")?));
        }
        let (Some(config), Some(data)) = (dirs::config_dir(), dirs::data_local_dir()) else {
            return Err(Error::failed("no home folder").hint("Set DOCENT_HOME."));
        };
        Ok(Home { config: config.join("docent/config.toml"), data: data.join("docent") })
    }

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        let data = folder.into();
        Home { config: data.join("config.toml"), data }
    }

    pub fn store(&self) -> PathBuf {
        self.data.join("docent.db")
    }

    /// The file of tokens for remotes, in the format of git's `store` credential helper.
    pub fn tokens(&self) -> PathBuf {
        self.data.join("git-credentials")
    }

    pub fn log(&self) -> PathBuf {
        self.data.join("daemon.log")
    }

    /// Makes a folder that only this user can read, unless it is there.
    pub fn private_folder(&self, path: &Path) -> Result<()> {
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(path).context(path.display())
    }

    /// Opens a file that only this user can read, making it and its folder if need be.
    pub fn private_file(&self, path: &Path) -> Result<File> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        self.private_folder(path.parent().unwrap_or(&self.data))?;
        options.read(true).write(true).create(true).truncate(false).open(path).context(path.display())
    }

    /// Records whether any window is open, so that the next daemon knows whether to expect one to reconnect.
    pub fn note_windows(&self, any: bool) {
        let path = self.data.join(WINDOWS_MARKER);
        if any {
            self.private_file(&path).or_warn("recording that windows are open");
        } else if path.exists() {
            fs::remove_file(path).or_warn("recording that no window is open");
        }
    }

    pub fn had_windows(&self) -> bool {
        self.data.join(WINDOWS_MARKER).exists()
    }
}
