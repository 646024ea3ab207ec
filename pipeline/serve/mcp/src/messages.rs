//! What the server and its worker send each other, as lines of JSON.

use rmcp::model::JsonObject;
use serde::{Deserialize, Serialize};

use crate::error::Result;

pub(crate) type CallId = u64;

#[derive(Deserialize, Serialize)]
pub(crate) enum Request {
    Call {
        id: CallId,
        tool: String,
        arguments: JsonObject,
    },
    /// Stops a call, which then gets no response.
    Cancel(CallId),
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Response {
    pub(crate) id: CallId,
    pub(crate) result: Result<String>,
}
