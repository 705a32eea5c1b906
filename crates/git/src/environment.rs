//! The variables by which a caller steers git.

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

/// Whether git could find another repository for this process than it would for the daemon, or refuse one.
pub(super) fn is_steered() -> bool {
    ["GIT_DIR", "GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"].iter().any(|name| env::var_os(name).is_some())
}

/// Takes out of this process's environment what was meant for one command. Which folders are safe is
/// kept, since containers say that for all commands there.
///
/// # Safety
///
/// No other thread may have been started.
pub unsafe fn forget_caller() {
    let count = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse::<u16>().ok()).unwrap_or(0);
    let setting =
        |index| env::var(format!("GIT_CONFIG_KEY_{index}")).ok().zip(env::var_os(format!("GIT_CONFIG_VALUE_{index}")));
    let kept: Vec<_> =
        (0..count).filter_map(setting).filter(|(key, _)| key.to_lowercase().starts_with("safe.")).collect();
    // SAFETY: the caller vouches that nothing else reads the environment.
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
