//! The user's shell, on a pseudo-terminal. Nothing here knows of docent.

use portable_pty::{CommandBuilder, MasterPty, PtySize, native_pty_system};
use std::io::{Read, Write};
use std::sync::{Mutex, mpsc};
use std::thread;
use tauri::ipc::{Channel, InvokeError, InvokeResponseBody};
use tauri::{AppHandle, State};

type Result<T = ()> = std::result::Result<T, InvokeError>;

#[derive(Default)]
pub struct Shell(Mutex<Option<Running>>);

struct Running {
    pty: Box<dyn MasterPty + Send>,
    input: mpsc::Sender<String>,
}

#[tauri::command]
pub fn start_shell(app: AppHandle, shell: State<Shell>, cols: u16, rows: u16, output: Channel) -> Result {
    let pair = native_pty_system().openpty(size(cols, rows)).map_err(InvokeError::from_anyhow)?;
    let mut command = CommandBuilder::new_default_prog();
    command.env("TERM", "xterm-256color");
    let mut child = pair.slave.spawn_command(command).map_err(InvokeError::from_anyhow)?;
    let mut reader = pair.master.try_clone_reader().map_err(InvokeError::from_anyhow)?;
    let mut writer = pair.master.take_writer().map_err(InvokeError::from_anyhow)?;
    let (input, typed) = mpsc::channel::<String>();
    // A shell that is not reading would block the window's thread.
    thread::spawn(move || typed.iter().try_for_each(|text| writer.write_all(text.as_bytes())));
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            let _ = output.send(InvokeResponseBody::Raw(buffer[..count].into()));
        }
    });
    thread::spawn(move || child.wait().map(|_| app.exit(0)));
    *shell.0.lock().unwrap() = Some(Running { pty: pair.master, input });
    Ok(())
}

#[tauri::command]
pub fn write_shell(shell: State<Shell>, text: String) -> Result {
    shell.with(|running| running.input.send(text).map_err(InvokeError::from_error))
}

#[tauri::command]
pub fn resize_shell(shell: State<Shell>, cols: u16, rows: u16) -> Result {
    shell.with(|running| running.pty.resize(size(cols, rows)).map_err(InvokeError::from_anyhow))
}

impl Shell {
    fn with(&self, work: impl FnOnce(&Running) -> Result) -> Result {
        work(self.0.lock().unwrap().as_ref().ok_or("the shell has not started")?)
    }
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { cols, rows, ..PtySize::default() }
}
