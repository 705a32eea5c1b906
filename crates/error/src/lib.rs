//! What went wrong, and what to do next.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};
use std::panic::Location;
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorKind {
    InvalidInput,
    NotFound,
    Ambiguous,
    TooLarge,
    Forbidden,
    NoDaemon,
    DaemonBuildMismatch,
    /// Not the caller's fault: git, the disk or the store.
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Further keys for a program that reads the error as JSON.
    #[serde(flatten)]
    pub details: Box<serde_json::Map<String, serde_json::Value>>,
    /// The library's error behind this one. It goes to the log, and never over the wire.
    #[serde(skip)]
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Error { kind, message: message.to_string(), hint: None, details: Box::default(), source: None }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn not_found(message: impl Display) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn failed(message: impl Display) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Error { hint: Some(hint.to_string()), ..self }
    }

    /// Says which thing the error is about.
    pub fn about(self, thing: impl Display) -> Self {
        Error { message: format!("{thing}: {}", self.message), ..self }
    }

    pub fn with(mut self, key: &str, value: impl Into<serde_json::Value>) -> Self {
        self.details.insert(key.into(), value.into());
        self
    }
}

/// Two errors are equal if they tell the user the same thing.
impl PartialEq for Error {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.message == other.message
            && self.hint == other.hint
            && self.details == other.details
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, ". {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

type BoxedError = Box<dyn std::error::Error + Send + Sync>;

pub trait Context<T> {
    /// Turns a library's error into a failure that says what was being done, and keeps it as the source.
    fn context(self, doing: impl Display) -> Result<T>;
}

impl<T, E: Into<BoxedError>> Context<T> for std::result::Result<T, E> {
    fn context(self, doing: impl Display) -> Result<T> {
        self.map_err(|error| {
            let source = error.into();
            let error = Error::failed(format!("{doing}: {source}"));
            Error { source: Some(source.into()), ..error }
        })
    }
}

/// For a failure that the caller goes on without, and that nobody is waiting to hear of.
pub trait LogError<T> {
    /// Logs a failure that should not happen, such as a write to the store that was refused.
    fn or_warn(self, doing: impl Display) -> Option<T>;

    /// Logs a failure that is part of normal use, such as a write to a window that has just closed.
    fn or_debug(self, doing: impl Display) -> Option<T>;
}

impl<T, E: Into<BoxedError>> LogError<T> for std::result::Result<T, E> {
    #[track_caller]
    fn or_warn(self, doing: impl Display) -> Option<T> {
        let at = Location::caller();
        self.map_err(|error| tracing::warn!(%at, "{}", log_line(doing, &*error.into()))).ok()
    }

    #[track_caller]
    fn or_debug(self, doing: impl Display) -> Option<T> {
        let at = Location::caller();
        self.map_err(|error| tracing::debug!(%at, "{}", log_line(doing, &*error.into()))).ok()
    }
}

/// The error and each of its sources, on one line, with control characters escaped.
fn log_line(doing: impl Display, error: &(dyn std::error::Error + 'static)) -> String {
    let mut line = doing.to_string();
    for cause in std::iter::successors(Some(error), |error| error.source()) {
        let cause = cause.to_string();
        // Many errors, ours among them, repeat their source in their own message.
        if !line.contains(&cause) {
            line = format!("{line}: {cause}");
        }
    }
    line.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug)]
    struct Outer(std::io::Error);

    impl Display for Outer {
        fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
            write!(f, "the request failed")
        }
    }

    impl std::error::Error for Outer {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }

    #[test]
    fn the_log_has_every_source_once_and_the_user_sees_only_the_first() {
        let failure: std::result::Result<(), _> = Err(Outer(std::io::Error::other("no\x1b[2J route")));
        let error = failure.context("cannot reach the model").unwrap_err();
        assert_eq!(error.to_string(), "cannot reach the model: the request failed");
        assert_eq!(
            log_line("reviewing", &error),
            "reviewing: cannot reach the model: the request failed: no\\u{1b}[2J route"
        );
    }
}
