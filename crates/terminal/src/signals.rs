//! Signals that would end or stop the process while the terminal is still docent's.

use crate::inbox::Inbox;

/// Posts each signal that would end the process. Once the shell has gone, it lets them do so.
#[cfg(unix)]
pub fn forward(inbox: Inbox) -> std::io::Result<()> {
    use crate::inbox::Message;
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    docent_system::thread::dedicated("signals", move || {
        for signal in signals.forever() {
            let message = if signal == SIGINT { Message::Interrupted } else { Message::Signal(signal) };
            if !inbox.post(message) {
                die_of(signal);
            }
        }
    });
    Ok(())
}

/// Ends the process as the signal would have, so that its parent can tell what happened.
#[cfg(unix)]
pub fn die_of(signal: i32) {
    use docent_error::LogError;
    signal_hook::low_level::emulate_default_handler(signal).or_warn("ending by a signal");
}

/// Stops the whole job, as the terminal would on Ctrl-Z, and returns when it is continued. With no shell to continue
/// it, the system ignores this.
#[cfg(unix)]
pub fn suspend() -> std::io::Result<()> {
    Ok(rustix::process::kill_current_process_group(rustix::process::Signal::TSTP)?)
}

#[cfg(not(unix))]
pub fn forward(_: Inbox) -> std::io::Result<()> {
    Ok(())
}

#[cfg(not(unix))]
pub fn die_of(_: i32) {}

#[cfg(not(unix))]
pub fn suspend() -> std::io::Result<()> {
    Ok(())
}
