//! The machine that docent runs on: its folders and configuration, files, processes and the time.

pub mod bell;
pub mod clock;
pub mod config;
pub mod home;
pub mod input;
pub mod memory;
pub mod process;

/// In hexadecimal.
pub fn random_id(bytes: usize) -> String {
    let mut random = vec![0u8; bytes];
    getrandom::fill(&mut random).expect("the system has randomness");
    random.iter().map(|byte| format!("{byte:02x}")).collect()
}
