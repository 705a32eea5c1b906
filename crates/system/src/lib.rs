//! The machine that docent runs on: its folders and configuration, files, processes, threads and the time.

pub mod clock;
pub mod config;
pub mod file_stamp;
pub mod home;
pub mod input;
pub mod keyed_lock;
pub mod memory;
pub mod notifier;
pub mod pool;
pub mod process;
pub mod thread;

/// In hexadecimal.
pub fn random_id(bytes: usize) -> String {
    let mut random = vec![0u8; bytes];
    getrandom::fill(&mut random).expect("the system has randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}
