//! To an agent, an id is a string and a line number is a number. The schemas of its tools say no more than that.

use crate::{CommentId, LineNumber, SessionId};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use std::borrow::Cow;

macro_rules! same_schema {
    ($name:ty, $plain:ty) => {
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                <$plain>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                <$plain>::json_schema(generator)
            }
        }
    };
}

same_schema!(SessionId, String);
same_schema!(CommentId, String);
same_schema!(LineNumber, u32);
