//! The ids of sessions, reviews, comments and operations. Each is text on the wire and in the store, and a type of
//! its own here, so that one cannot be passed for another.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::ops::Deref;

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                $name(text)
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                $name(text.into())
            }
        }

        /// Errors quote an id that they were given, as they would quote any text.
        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

text_id! {
    /// A walk's id is that of its session.
    SessionId
}

text_id! {
    /// What comments, readings, rounds and runs are stored under.
    ReviewId
}

text_id! {
    /// Unique across the store.
    CommentId
}

text_id! {
    /// Made by a window, so that an operation which is sent twice is done once.
    OperationId
}

/// Made by a window for something that it asks, and repeated in each answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RequestId(pub u64);

impl RequestId {
    /// Moves on to the next id, and returns it.
    pub fn advance(&mut self) -> RequestId {
        self.0 += 1;
        *self
    }
}

impl SessionId {
    /// What is in no repository belongs to no branch, so the session is its review.
    pub fn own_review(&self) -> ReviewId {
        self.as_str().into()
    }
}

impl OperationId {
    /// The id of the comment that the operation adds, which the window knows before the host has answered.
    pub fn added_comment(&self) -> CommentId {
        self.as_str().into()
    }
}
