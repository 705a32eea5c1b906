//! Opens a tab, where there is somewhere to open one.

use docent_error::LogError;
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// Returns whether a browser was started.
pub fn open(url: &str) -> bool {
    let chosen = env::var_os("BROWSER").unwrap_or_default();
    let mut commands: Vec<_> = env::split_paths(&chosen).filter_map(|entry| chosen_command(&entry, url)).collect();
    if is_at_the_screen() {
        commands.extend(open::commands(url));
    }
    commands.into_iter().any(start)
}

/// Over SSH, the system's browser would open on the far machine. `BROWSER` is how an editor gets it to the near one.
fn is_at_the_screen() -> bool {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = cfg!(any(target_os = "macos", windows)) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    has_display && !is_set("SSH_CONNECTION") && !is_set("SSH_TTY")
}

/// An entry of `BROWSER` is a program's path or a command line. The URL replaces `%s`, or else comes last.
fn chosen_command(entry: &Path, url: &str) -> Option<Command> {
    let line = entry.to_str()?;
    let words = if entry.is_file() { vec![line.to_owned()] } else { shlex::split(line)? };
    let (program, args) = words.split_first()?;
    let mut command = Command::new(program);
    command.args(args.iter().map(|word| word.replace("%s", url)));
    if !words.iter().any(|word| word.contains("%s")) {
        command.arg(url);
    }
    Some(command)
}

fn start(mut command: Command) -> bool {
    // The browser must outlive a shell that kills our process group.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let started = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let Some(mut child) = started.or_debug(format_args!("starting {}", command.get_program().display())) else {
        return false;
    };
    // The daemon lives long, so a child that nobody waited for would stay as a zombie.
    docent_system::thread::dedicated("browser", move || child.wait().or_debug("waiting for the browser"));
    true
}
