//! From text to a JSON-RPC message.
//!
//! The arguments stay text until the tool parses them. In a map of values a repeated key would silently win, and a
//! large batch would take many times its size.

use std::io::Read;

use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value, value::RawValue};

use super::response::{INVALID_REQUEST, PARSE_ERROR, ProtocolError};
use crate::{
    text::{json, one_line},
    tool::MAX_MESSAGE_BYTES,
};

/// A response's `result` is null if the client reports an error.
pub(super) enum Message<'a> {
    Request { id: Value, method: String, params: &'a str },
    Notification { method: String, params: &'a str },
    Response { id: Value, result: Value },
    Invalid { id: Option<Value>, error: ProtocolError },
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(default)]
    jsonrpc: Value,
    #[serde(default, deserialize_with = "even_if_null")]
    id: Option<Value>,
    method: Option<Value>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "even_if_null")]
    result: Option<Value>,
    error: Option<Value>,
}

fn even_if_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(from).map(Some)
}

pub(super) fn parse(text: &[u8]) -> Message<'_> {
    let Envelope { jsonrpc, id, method, params, result, error } = match object(text) {
        Ok(envelope) => envelope,
        Err(_) => return Message::Invalid { id: None, error: unreadable(text) },
    };
    let is_id = |id: &Value| id.is_string() || id.is_number();
    let params = params.map_or("{}", RawValue::get);
    match (id, method) {
        (id, None) if result.is_some() || error.is_some() => {
            let result = result.filter(|_| error.is_none());
            Message::Response { id: id.unwrap_or_default(), result: result.unwrap_or_default() }
        }
        (Some(id), Some(Value::String(method))) if jsonrpc == "2.0" && is_id(&id) => {
            Message::Request { id, method, params }
        }
        (None, Some(Value::String(method))) if jsonrpc == "2.0" => Message::Notification { method, params },
        (id, _) => Message::Invalid { id: id.filter(is_id), error: unreadable(text) },
    }
}

fn unreadable(text: &[u8]) -> ProtocolError {
    match serde_json::from_slice::<&RawValue>(text) {
        Ok(_) => ProtocolError::new(INVALID_REQUEST, "this is no JSON-RPC message that this revision of MCP knows"),
        Err(cause) => ProtocolError::new(PARSE_ERROR, format!("malformed JSON: {}", one_line(&cause.to_string()))),
    }
}

/// Refuses an array, from which serde would fill the fields by position.
pub(super) fn object<'a, T: Deserialize<'a>>(text: &'a [u8]) -> serde_json::Result<T> {
    if text.starts_with(b"{") { serde_json::from_slice(text) } else { Err(Error::custom("it is not an object")) }
}

/// Reads past the arguments of an oversized request without keeping them, since the id may come last.
pub(super) fn without_arguments(line: impl Read) -> Option<String> {
    #[derive(Deserialize, Serialize)]
    struct Request {
        jsonrpc: String,
        id: Box<RawValue>,
        method: String,
        params: Params,
    }
    #[derive(Deserialize, Serialize)]
    struct Params {
        name: Option<String>,
        _meta: Option<Box<RawValue>>,
    }
    let request: Request = serde_json::from_reader(line.take(8 * MAX_MESSAGE_BYTES as u64)).ok()?;
    Some(json(&request)).filter(|rest| rest.len() <= MAX_MESSAGE_BYTES)
}
