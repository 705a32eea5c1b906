//! Opens a tab, where there is somewhere to open one.

use std::env;
use std::process::{Command, Stdio};

/// Returns whether a browser was started.
pub fn open(url: &str) -> bool {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = cfg!(any(target_os = "macos", windows)) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    // Over SSH the system's browser would open on the far machine. BROWSER is how an editor gets it to the near one.
    let is_at_screen = has_display && !is_set("SSH_CONNECTION") && !is_set("SSH_TTY");
    let chosen = env::var_os("BROWSER").unwrap_or_default();
    let chosen = env::split_paths(&chosen).filter_map(|entry| {
        let words = if entry.is_file() { vec![entry.to_str()?.to_owned()] } else { shlex::split(entry.to_str()?)? };
        let mut command = Command::new(words.first()?);
        command.args(words[1..].iter().map(|word| word.replace("%s", url)));
        command.args((!words.iter().any(|word| word.contains("%s"))).then_some(url));
        Some(command)
    });
    let system = if is_at_screen { open::commands(url) } else { Vec::new() };
    chosen.chain(system).any(|mut command| {
        // The browser must outlive a shell that kills our process group.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        child.map(|mut child| std::thread::spawn(move || child.wait())).is_ok()
    })
}
