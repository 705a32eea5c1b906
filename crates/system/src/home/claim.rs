//! The files that make one process the daemon of a home, and by which commands find it.

use super::{Home, is_on_network};
use docent_error::{Context, LogError, Result};
use same_file::Handle;
use serde::{Deserialize, Serialize};
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::time::Duration;

/// Whoever holds this lock is the daemon.
const DAEMON_LOCK: &str = "daemon.lock";
/// The address file is valid for as long as this lock is held. The lock is taken after the address is written, so
/// that a dead daemon's address is never mistaken for that of one which is starting.
const ADDRESS_LOCK: &str = "address.lock";
const ADDRESS: &str = "daemon.json";
/// Left by a daemon that ended in good order, and removed by the next.
const STOPPED: &str = "stopped";
const TOKEN: &str = "token";
/// A saved token that is shorter than this is damaged, and is replaced.
const MIN_TOKEN_LENGTH: usize = 32;

/// Where the running daemon listens.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Address {
    pub port: u16,
    pub pid: u32,
    /// Set if the home is on a network drive, which other machines may share.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    machine: Option<String>,
}

/// Makes this process the one daemon of a home, until it is dropped.
pub struct Claim {
    home: Home,
    /// The token is reused from one daemon to the next, so that embedded windows can reconnect after a restart.
    pub token: String,
    /// Fields are dropped in order, so this lock is released first. Whoever sees the address go can then start
    /// another daemon at once.
    daemon_lock: Handle,
    address_lock: Option<Handle>,
}

impl Address {
    /// The daemon's machine, unless that is this one.
    pub fn other_machine(&self) -> Option<&str> {
        self.machine.as_deref().filter(|machine| *machine != this_machine())
    }
}

impl Claim {
    /// Claims the home. `None` if another process has already done so.
    pub fn take(home: &Home) -> Result<Option<Self>> {
        let Some(daemon_lock) = acquire_lock(home, DAEMON_LOCK)? else { return Ok(None) };
        if home.data.join(STOPPED).exists() {
            fs::remove_file(home.data.join(STOPPED)).context(STOPPED)?;
        }
        let token = match home.read_token().or_debug("reading the last daemon's token") {
            Some(token) if token.len() >= MIN_TOKEN_LENGTH => token,
            _ => crate::random_id(32),
        };
        Ok(Some(Claim { home: home.clone(), token, daemon_lock, address_lock: None }))
    }

    /// Writes the address, and restores the token and the locks if their files have been deleted. Returns false if
    /// another daemon has claimed the home meanwhile.
    pub fn publish(&mut self, port: u16) -> Result<bool> {
        if !self.holds(DAEMON_LOCK, Some(&self.daemon_lock)) {
            let Some(daemon_lock) = acquire_lock(&self.home, DAEMON_LOCK)? else { return Ok(false) };
            self.daemon_lock = daemon_lock;
        }
        if !self.home.read_token().is_ok_and(|saved| saved == self.token) {
            write_atomically(&self.home, TOKEN, self.token.as_bytes())?;
        }
        let machine = is_on_network(&self.home.data).then(this_machine);
        let address = Address { port, pid: std::process::id(), machine };
        write_atomically(&self.home, ADDRESS, &serde_json::to_vec(&address).expect("plain data"))?;
        if !self.holds(ADDRESS_LOCK, self.address_lock.as_ref()) {
            self.address_lock = acquire_lock(&self.home, ADDRESS_LOCK)?;
        }
        Ok(self.address_lock.is_some())
    }

    /// Frees the home for the next daemon, and records that this one did not die.
    pub fn release(self) {
        // A home that has been deleted is not made again for this.
        if self.is_published() {
            self.home.private_file(&self.home.data.join(STOPPED)).or_warn("recording that the daemon has stopped");
        }
    }

    /// False once any of its files has been deleted.
    pub fn is_published(&self) -> bool {
        self.holds(DAEMON_LOCK, Some(&self.daemon_lock))
            && self.holds(ADDRESS_LOCK, self.address_lock.as_ref())
            && [ADDRESS, TOKEN].iter().all(|name| self.home.data.join(name).exists())
    }

    /// Whether `lock` is still the file of this name. A lock on a file that has been deleted keeps nobody out.
    fn holds(&self, name: &str, lock: Option<&Handle>) -> bool {
        Handle::from_path(self.home.data.join(name)).is_ok_and(|found| Some(&found) == lock)
    }
}

impl Home {
    pub fn read_token(&self) -> Result<String> {
        let path = self.data.join(TOKEN);
        Ok(fs::read_to_string(&path).context(path.display())?.trim().into())
    }

    pub fn is_claimed(&self) -> bool {
        is_locked(self, DAEMON_LOCK)
    }

    /// The address of the daemon, if one is running. A dead daemon's address is never returned, so the token is not
    /// sent to whichever program has that port now.
    pub fn read_address(&self) -> Option<Address> {
        if !is_locked(self, ADDRESS_LOCK) {
            return None;
        }
        self.read_last_address()
    }

    /// The port of the last daemon, if that crashed or was killed and none has taken its place.
    pub fn port_of_dead_daemon(&self) -> Option<u16> {
        if self.is_claimed() || self.data.join(STOPPED).exists() {
            return None;
        }
        Some(self.read_last_address()?.port)
    }

    fn read_last_address(&self) -> Option<Address> {
        let bytes = fs::read(self.data.join(ADDRESS)).or_debug("reading the daemon's address")?;
        serde_json::from_slice(&bytes).or_debug("parsing the daemon's address")
    }

    /// Whether the home has all the files that a daemon creates.
    pub fn is_complete(&self) -> bool {
        self.store().exists() && [ADDRESS_LOCK, ADDRESS, TOKEN].iter().all(|name| self.data.join(name).exists())
    }
}

fn this_machine() -> String {
    gethostname::gethostname().to_string_lossy().into()
}

/// `None` if another process holds the lock.
fn acquire_lock(home: &Home, name: &str) -> Result<Option<Handle>> {
    let lock = home.private_file(&home.data.join(name))?;
    // It is tried for a while, because a command that checks for a daemon holds the lock for an instant.
    for _ in 0..50 {
        match lock.try_lock() {
            Ok(()) => return Handle::from_file(lock).map(Some).context(name),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
            Err(TryLockError::Error(error)) => return Err(error).context(format!("cannot lock {name}")),
        }
    }
    Ok(None)
}

fn is_locked(home: &Home, name: &str) -> bool {
    File::open(home.data.join(name)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn write_atomically(home: &Home, name: &str, bytes: &[u8]) -> Result<()> {
    let draft = home.data.join(format!("{name}.new"));
    let path = home.data.join(name);
    let mut file = home.private_file(&draft)?;
    file.set_len(0).context(path.display())?;
    file.write_all(bytes).context(path.display())?;
    fs::rename(draft, &path).context(path.display())
}
