//! A terminal app with docent inside: a walk takes over the shell's terminal, and `q` gives it back.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod shell;

use tauri::State;

/// What the page passes to `mount`.
#[tauri::command]
fn docent_connection(host: State<docent::Host>) -> (String, String) {
    (host.url(), host.token().into())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    docent::run_worker_if_asked();
    tauri::Builder::default()
        .manage(docent::Host::start()?)
        .manage(shell::Shell::default())
        .invoke_handler(tauri::generate_handler![
            docent_connection,
            shell::start_shell,
            shell::write_shell,
            shell::resize_shell
        ])
        .run(tauri::generate_context!())?;
    Ok(())
}
