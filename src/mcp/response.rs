//! From a result or an error to a line of JSON-RPC.

use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;
use serde_json::{Value, json};

use super::lock;
use crate::text::json;

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
pub(super) const METHOD_NOT_FOUND: i32 = -32601;
pub(super) const INVALID_PARAMS: i32 = -32602;
pub(super) const UNSUPPORTED_VERSION: i32 = -32022;

#[derive(Serialize)]
pub(super) struct ProtocolError {
    pub(super) code: i32,
    pub(super) message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) data: Option<Value>,
}

impl ProtocolError {
    pub(super) fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }
}

/// The result as JSON text, or the error.
pub(super) type Response = Result<String, ProtocolError>;

/// Where a response goes: on a line of its own, or among those to a JSON-RPC batch, which go out together.
#[derive(Clone, Default)]
pub(super) struct Recipient(Option<Arc<Mutex<Vec<String>>>>);

impl Recipient {
    /// Each message and each call of the batch gets a clone, and the last to deliver gets the line.
    pub(super) fn of_batch() -> Self {
        Self(Some(Arc::default()))
    }

    pub(super) fn is_batch(&self) -> bool {
        self.0.is_some()
    }

    /// Returns the line to send, unless other responses to the batch are still to come.
    pub(super) fn deliver(self, response: Option<String>) -> Option<String> {
        let Some(responses) = self.0 else { return response };
        lock(&responses).extend(response);
        let responses = Arc::into_inner(responses)?.into_inner().unwrap_or_else(PoisonError::into_inner);
        (!responses.is_empty()).then(|| format!("[{}]", responses.join(",")))
    }
}

pub(super) fn response(id: Option<&Value>, response: Response) -> String {
    let id = id.map_or_else(String::new, |id| format!(r#""id":{id},"#));
    match response {
        Ok(result) => format!(r#"{{"jsonrpc":"2.0",{id}"result":{result}}}"#),
        Err(error) => format!(r#"{{"jsonrpc":"2.0",{id}"error":{}}}"#, json(&error)),
    }
}

pub(super) fn notification(method: &str, params: Value) -> String {
    json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()
}
