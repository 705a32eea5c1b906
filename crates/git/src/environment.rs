//! The environment variables by which a caller chooses git's repository and settings.

use std::env;

/// Variables that tie git to the repository of whoever started us.
pub const LOCAL_VARIABLES: &[&str] = &[
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_GRAFT_FILE",
    "GIT_SHALLOW_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_REPLACE_REF_BASE",
    "GIT_QUARANTINE_PATH",
];

/// Whether this process's environment could make git find a different repository than the daemon would, or refuse one.
pub(super) fn overrides_repository() -> bool {
    ["GIT_DIR", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"].iter().any(|name| env::var_os(name).is_some())
}

/// Removes from this process's environment the git variables that were meant for one command. Settings under `safe.`
/// are kept, because containers set `safe.directory` this way for every command.
///
/// # Safety
///
/// No other thread may have been started.
pub unsafe fn clear_git_environment() {
    let count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
    let mut kept = Vec::new();
    for index in 0..count {
        if let Ok(key) = env::var(format!("GIT_CONFIG_KEY_{index}"))
            && let Some(value) = env::var_os(format!("GIT_CONFIG_VALUE_{index}"))
            && key.to_lowercase().starts_with("safe.")
        {
            kept.push((key, value));
        }
    }
    // SAFETY: The caller guarantees that no other thread can be reading the environment.
    unsafe {
        for name in LOCAL_VARIABLES {
            env::remove_var(name);
        }
        env::set_var("GIT_CONFIG_COUNT", kept.len().to_string());
        for (index, (key, value)) in kept.iter().enumerate() {
            env::set_var(format!("GIT_CONFIG_KEY_{index}"), key);
            env::set_var(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
    }
}
