//! Texts, patches, merges and anchors. Nothing here opens a file or runs a program.

pub mod anchor;
pub mod patch;
pub mod text;
pub mod version;
