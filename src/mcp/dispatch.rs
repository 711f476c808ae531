//! What is done with each message as it is read. Nothing here waits for a call.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    Server,
    call::{Job, ToolCall},
    client::{Meta, Session},
    message::{self, Message},
    response::{ProtocolError, Recipient, response},
    stdio::Line,
};
use crate::{
    text::one_line,
    tool::{Call, Malformed, Tool, oversized},
};

/// The responses to a batch are held in memory together.
const MAX_BATCH_MESSAGES: usize = 10_000;

/// The params of every method but `initialize`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
    name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    request_state: Option<String>,
    input_responses: Option<Value>,
    request_id: Option<Value>,
}

/// How a message arrived.
struct Arrival {
    recipient: Recipient,
    bytes: usize,
    is_oversized: bool,
}

enum Handled {
    Result(String),
    ToolCall(Arc<ToolCall>),
}

impl Server {
    pub(super) fn handle_line(&self, session: &mut Session, line: Line) {
        let is_oversized = matches!(line, Line::Oversized(_));
        let handle = |session: &mut Session, message, bytes, recipient| {
            self.handle(session, message, Arrival { recipient, bytes, is_oversized });
        };
        let refusal = |reason| Message::Invalid { id: None, error: ProtocolError::invalid_request(reason) };
        let text = match &line {
            Line::Whole(text) => text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii(),
            Line::Oversized(Some(request)) => request.as_bytes(),
            Line::Oversized(None) => return handle(session, refusal(oversized().message), 0, Recipient::default()),
        };
        let may_be_batch = session.takes_batches() && text.starts_with(b"[");
        match may_be_batch.then(|| serde_json::from_slice::<Vec<&RawValue>>(text)) {
            Some(Ok(parts)) if (1..=MAX_BATCH_MESSAGES).contains(&parts.len()) => {
                let recipients = vec![Recipient::of_batch(); parts.len()];
                for (part, recipient) in parts.into_iter().map(RawValue::get).zip(recipients) {
                    handle(session, message::parse(part.as_bytes()), part.len(), recipient);
                }
            }
            Some(Ok(_)) => {
                handle(session, refusal("a batch holds 1 to 10,000 messages".into()), 0, Recipient::default())
            }
            _ if text.is_empty() => {}
            _ => handle(session, message::parse(text), text.len(), Recipient::default()),
        }
    }

    fn handle(&self, session: &mut Session, message: Message<'_>, arrival: Arrival) {
        let response = match message {
            Message::Request { id, method, params } => match self.request(session, &id, &method, params, &arrival) {
                Ok(Handled::ToolCall(call)) => {
                    let refused = self.schedule().calls.admit(Job::new(call, arrival.recipient));
                    return self.refuse(refused);
                }
                Ok(Handled::Result(result)) => Some(response(Some(&id), Ok(result))),
                Err(error) => Some(response(Some(&id), Err(error))),
            },
            Message::Notification { method, params } => {
                if method == "notifications/cancelled"
                    && let Ok(Params { request_id: Some(id), .. }) = parse_params(params)
                {
                    let refused = self.schedule().calls.cancel(&id);
                    self.refuse(refused);
                }
                None
            }
            Message::Response { id, result } => {
                self.forms.take_response(&id, &result);
                self.schedule().poll_now();
                None
            }
            Message::Invalid { id, error } => Some(response(id.or(session.unreadable_id()).as_ref(), Err(error))),
        };
        self.schedule().send(arrival.recipient.deliver(response));
    }

    fn request(
        &self,
        session: &mut Session,
        id: &Value,
        method: &str,
        params: &str,
        arrival: &Arrival,
    ) -> Result<Handled, ProtocolError> {
        if arrival.is_oversized && method != "tools/call" {
            return Err(ProtocolError::invalid_request(oversized().message));
        }
        if method == "initialize" {
            if arrival.recipient.is_batch() {
                return Err(ProtocolError::invalid_request("`initialize` must not be part of a batch"));
            }
            return Ok(Handled::Result(self.initialize_result(session.initialize(&parse_params(params)?))));
        }
        let Params { meta, name, arguments, request_state, input_responses, .. } = parse_params(params)?;
        let meta = meta.unwrap_or_default();
        // A ping may come before the handshake. The stateless protocol has no such method.
        if method == "ping" && !meta.is_stateless() {
            return Ok(Handled::Result("{}".into()));
        }
        let client = session.client(&meta)?;
        match method {
            "server/discover" if client.is_stateless() => Ok(Handled::Result(self.discover_result(&client))),
            "tools/list" => Ok(Handled::Result(self.list_tools_result(&client))),
            "tools/call" => Ok(Handled::ToolCall(Arc::new(ToolCall {
                id: id.clone(),
                call: self.parse_call(&name.unwrap_or_default(), arguments, arrival),
                received: Timestamp::now(),
                bytes: arrival.bytes,
                form_answer: request_state.and_then(|state| self.forms.redeem(&state, input_responses)),
                progress: meta.progress_token.into(),
                status: Default::default(),
                client,
            }))),
            _ => Err(ProtocolError::unknown_method(method)),
        }
    }

    fn parse_call(&self, name: &str, arguments: Option<&RawValue>, arrival: &Arrival) -> Result<Call, Malformed> {
        let tool = Tool::among(&self.tools, name)?;
        if arrival.is_oversized {
            return Err(Malformed { tool: Some(tool), error: oversized() });
        }
        Call::from_params(tool, arguments.map_or("{}", RawValue::get).as_bytes())
    }
}

fn parse_params<'a, T: Deserialize<'a>>(params: &'a str) -> Result<T, ProtocolError> {
    let unusable = |cause: serde_json::Error| format!("cannot use the params: {}", one_line(&cause.to_string()));
    message::object(params.as_bytes()).map_err(|cause| ProtocolError::invalid_params(unusable(cause)))
}
