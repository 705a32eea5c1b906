//! The files that make one process the daemon of a home, and by which commands find it.

use super::{Home, is_on_network};
use docent_error::{Context, Result};
use same_file::Handle;
use serde::{Deserialize, Serialize};
use std::fs::{
    File, TryLockError, {self},
};
use std::io::Write;
use std::time::Duration;

const DAEMON_LOCK: &str = "daemon.lock";
/// The address counts for as long as this is held. It is taken after the address is written, so that
/// a dead daemon's address never passes for that of one which is starting.
const ADDRESS_LOCK: &str = "address.lock";
const ADDRESS: &str = "daemon.json";
const TOKEN: &str = "token";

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
    /// It outlives the daemon, so that embedded windows can reconnect to the next one.
    pub token: String,
    /// This is released first, so that whoever sees the address go can start another daemon.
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
    /// `None` if another process has it.
    pub fn take(home: &Home) -> Result<Option<Self>> {
        let Some(daemon_lock) = lock(home, DAEMON_LOCK)? else { return Ok(None) };
        let token = home.token().ok().filter(|token| token.len() >= 32).unwrap_or_else(|| crate::random_id(32));
        Ok(Some(Claim { home: home.clone(), token, daemon_lock, address_lock: None }))
    }

    /// Writes the files that are not there. Returns false if another daemon has taken the home meanwhile.
    pub fn publish(&mut self, port: u16) -> Result<bool> {
        if !self.holds(DAEMON_LOCK, Some(&self.daemon_lock)) {
            let Some(daemon_lock) = lock(&self.home, DAEMON_LOCK)? else { return Ok(false) };
            self.daemon_lock = daemon_lock;
        }
        if self.home.token().ok().as_ref() != Some(&self.token) {
            replace(&self.home, TOKEN, self.token.as_bytes())?;
        }
        let machine = is_on_network(&self.home.data).then(this_machine);
        let address = Address { port, pid: std::process::id(), machine };
        replace(&self.home, ADDRESS, &serde_json::to_vec(&address).expect("plain data"))?;
        if !self.holds(ADDRESS_LOCK, self.address_lock.as_ref()) {
            self.address_lock = lock(&self.home, ADDRESS_LOCK)?;
        }
        Ok(self.address_lock.is_some())
    }

    /// False once any of its files has been deleted.
    pub fn is_published(&self) -> bool {
        self.holds(DAEMON_LOCK, Some(&self.daemon_lock))
            && self.holds(ADDRESS_LOCK, self.address_lock.as_ref())
            && [ADDRESS, TOKEN].iter().all(|name| self.home.data.join(name).exists())
    }

    fn holds(&self, name: &str, lock: Option<&Handle>) -> bool {
        Handle::from_path(self.home.data.join(name)).is_ok_and(|found| Some(&found) == lock)
    }
}

impl Home {
    pub fn token(&self) -> Result<String> {
        let path = self.data.join(TOKEN);
        Ok(fs::read_to_string(&path).context(path.display())?.trim().into())
    }

    pub fn is_claimed(&self) -> bool {
        is_locked(self, DAEMON_LOCK)
    }

    /// Only a live daemon's address is given out, so the token never goes to whoever has the port now.
    pub fn address(&self) -> Option<Address> {
        let path = is_locked(self, ADDRESS_LOCK).then(|| self.data.join(ADDRESS))?;
        serde_json::from_slice(&fs::read(path).ok()?).ok()
    }

    /// Whether it has all that a daemon leaves in it.
    pub fn is_complete(&self) -> bool {
        self.store().exists() && [ADDRESS_LOCK, ADDRESS, TOKEN].iter().all(|name| self.data.join(name).exists())
    }
}

fn this_machine() -> String {
    gethostname::gethostname().to_string_lossy().into()
}

fn lock(home: &Home, name: &str) -> Result<Option<Handle>> {
    let lock = home.private_file(&home.data.join(name))?;
    // A command that is only looking holds the lock for an instant.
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

fn replace(home: &Home, name: &str, bytes: &[u8]) -> Result<()> {
    let (draft, path) = (home.data.join(format!("{name}.new")), home.data.join(name));
    let mut file = home.private_file(&draft)?;
    file.set_len(0).and_then(|()| file.write_all(bytes)).and_then(|()| fs::rename(draft, &path)).context(path.display())
}
