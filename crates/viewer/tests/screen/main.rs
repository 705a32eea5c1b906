//! Keys and messages in, screen out, with no browser and no host.
//!
//! After a change to what is drawn, `cargo insta review` updates the screens in these files.

mod bar;
mod changes;
mod comments;
mod connection;
mod host;
mod keys;
mod places;
mod random;
mod screen;
mod storage;
mod walks;
