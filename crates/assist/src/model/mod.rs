//! The model that the user configured, and what it is asked for: findings and commit messages.

mod client;
pub mod hook;
mod material;
pub mod message;
pub mod review;

pub use client::{Model, Piece};
pub use material::Material;
