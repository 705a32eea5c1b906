use docent::cli::Role;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

fn main() -> std::process::ExitCode {
    docent::run_worker_if_asked();
    docent::cli::main(start_logging)
}

/// Logs to stderr, which for a daemon in the background is `daemon.log`. This is not in the library,
/// since an app that embeds docent has a subscriber of its own.
fn start_logging(role: Role) {
    let default_level = match role {
        Role::Daemon => LevelFilter::WARN,
        Role::Command => LevelFilter::OFF,
    };
    let level = match std::env::var("DOCENT_LOG") {
        Ok(name) if !name.is_empty() => name.parse().unwrap_or_else(|_| {
            eprintln!("docent: DOCENT_LOG is {name:?}, and must be off, error, warn, info, debug or trace");
            default_level
        }),
        _ => default_level,
    };
    if level == LevelFilter::OFF {
        return;
    }
    // The libraries' own logs are left out, since they can quote requests, and so code and keys.
    let docents_crates = Targets::new().with_target("docent", level);
    let stderr = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    tracing_subscriber::registry().with(docents_crates).with(stderr).init();
}
