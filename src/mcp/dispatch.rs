//! What is done with each message as it is read. Nothing here waits for a call.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::{
    Server,
    call::ToolCall,
    client::{Meta, Session},
    execution::Execution,
    message::{self, Message},
    progress::ProgressReports,
    response::{INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, ProtocolError, Recipient, response},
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
struct Framing {
    recipient: Recipient,
    bytes: usize,
    is_oversized: bool,
}

impl Server {
    pub(super) fn handle_line(&self, session: &mut Session, Line { text, is_oversized }: Line) {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).trim_ascii();
        let invalid = |reason| Message::Invalid { id: None, error: ProtocolError::new(INVALID_REQUEST, reason) };
        let may_be_batch = session.takes_batches() && text.starts_with(b"[");
        let message = match may_be_batch.then(|| serde_json::from_slice::<Vec<&RawValue>>(text)) {
            Some(Ok(parts)) if (1..=MAX_BATCH_MESSAGES).contains(&parts.len()) => {
                let recipients = vec![Recipient::of_batch(); parts.len()];
                for (part, recipient) in parts.into_iter().map(|part| part.get().as_bytes()).zip(recipients) {
                    self.handle(session, message::parse(part), Framing { recipient, bytes: part.len(), is_oversized });
                }
                return;
            }
            Some(Ok(_)) => invalid("a batch holds 1 to 10,000 messages".into()),
            _ if !text.is_empty() => message::parse(text),
            _ if is_oversized => invalid(oversized().message),
            _ => return,
        };
        self.handle(session, message, Framing { recipient: Recipient::default(), bytes: text.len(), is_oversized });
    }

    fn handle(&self, session: &mut Session, message: Message<'_>, framing: Framing) {
        let response = match message {
            Message::Request { id, method, params } => {
                let result = self.request(session, &id, &method, params, &framing);
                result.transpose().map(|result| response(Some(&id), result))
            }
            Message::Notification { method, params } => {
                if method == "notifications/cancelled"
                    && let Ok(Params { request_id: Some(id), .. }) = parse_params(params)
                {
                    self.update_calls(|calls| calls.cancel(&id));
                }
                None
            }
            Message::Response { id, result } => {
                let mut schedule = self.schedule();
                schedule.forms.take_response(&id, &result);
                schedule.is_poll_due = true;
                None
            }
            Message::Invalid { id, error } => Some(response(id.or(session.unreadable_id()).as_ref(), Err(error))),
        };
        self.schedule().send(framing.recipient.deliver(response));
    }

    /// Returns the result as JSON text, or `None` for a tool call, which is answered when it ends.
    fn request(
        &self,
        session: &mut Session,
        id: &Value,
        method: &str,
        params: &str,
        framing: &Framing,
    ) -> Result<Option<String>, ProtocolError> {
        if framing.is_oversized && method != "tools/call" {
            return Err(ProtocolError::new(INVALID_REQUEST, oversized().message));
        }
        if method == "initialize" {
            if framing.recipient.is_batch() {
                return Err(ProtocolError::new(INVALID_REQUEST, "`initialize` must not be part of a batch"));
            }
            return Ok(Some(self.initialize_result(session.initialize(&parse_params(params)?))));
        }
        let Params { meta, name, arguments, request_state, input_responses, .. } = parse_params(params)?;
        let meta = meta.unwrap_or_default();
        // A ping may come before the handshake. The stateless protocol has no such method.
        if method == "ping" && !meta.is_stateless() {
            return Ok(Some("{}".into()));
        }
        let client = session.client(&meta)?;
        match method {
            "server/discover" if client.is_stateless() => Ok(Some(self.discover_result(&client))),
            "tools/list" => Ok(Some(self.list_tools_result(&client))),
            "tools/call" => {
                let call = ToolCall {
                    id: id.clone(),
                    parsed: self.parse_call(&name.unwrap_or_default(), arguments, framing),
                    client,
                    received: Timestamp::now(),
                    bytes: framing.bytes,
                    answered_form: request_state
                        .and_then(|state| self.schedule().forms.redeem(&state, input_responses)),
                    progress: ProgressReports::new(meta.progress_token),
                    stop_reason: Default::default(),
                    is_withdrawn: false.into(),
                    is_guessed: false.into(),
                };
                self.update_calls(|calls| calls.admit(Execution::new(call, framing.recipient.clone())));
                Ok(None)
            }
            _ => Err(ProtocolError::new(METHOD_NOT_FOUND, format!("there is no method `{}`", one_line(method)))),
        }
    }

    fn parse_call(&self, name: &str, arguments: Option<&RawValue>, framing: &Framing) -> Result<Call, Malformed> {
        let tool = Tool::among(&self.tools, name)?;
        if framing.is_oversized {
            return Err(Malformed { tool: Some(tool), error: oversized() });
        }
        Call::from_params(tool, arguments.map_or("{}", RawValue::get).as_bytes())
    }
}

fn parse_params<'a, T: Deserialize<'a>>(params: &'a str) -> Result<T, ProtocolError> {
    let unusable = |cause: serde_json::Error| format!("cannot use the params: {}", one_line(&cause.to_string()));
    message::object(params.as_bytes()).map_err(|cause| ProtocolError::new(INVALID_PARAMS, unusable(cause)))
}
