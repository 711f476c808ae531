//! Asks through the host's own form. Only `accept` with `approve: true` is a yes.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Server, call::ToolCall, response::notification, schedule::Schedule};
use crate::{
    approval::{Reply, Request},
    audit::Channel,
    gate::Question,
    time::since,
};

const METHOD: &str = "elicitation/create";
const FORM_KEY: &str = "approval";
const MAX_RETURNED: usize = 1_000;
/// No person reads a form this fast. Some hosts decline every form by themselves.
const QUICKEST_PERSON: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Forms {
    /// Under the stateless protocol, these were returned and have not come back. The newest is first.
    returned: VecDeque<Form>,
    /// With a handshake, the host is showing these, or their answers are yet to be stored. The key is the request's id.
    open: HashMap<String, Form>,
    last_id: u64,
    /// Some hosts declare forms and never draw one. Until one is answered, calls give up before hosts time out.
    are_drawn: bool,
}

#[derive(Clone)]
pub(super) struct Form {
    /// Its JSON-RPC id, or its `requestState`. A state is random and known only here, so none can be forged.
    id: Value,
    request_id: String,
    /// With this, a form cannot outlive its request and answer the same call when that is asked anew.
    request_time: Timestamp,
    sent: Timestamp,
    reply: Option<Reply>,
}

/// How the host is asked.
pub(super) enum Asked {
    Not,
    /// The server has sent a request, and the call waits.
    InRequest,
    /// The call is to return this result, and the host to repeat it with the answer.
    InReply(String),
}

impl Forms {
    /// Uses a `requestState` up. Returns `None` if it is unknown or came without the answer, so that the call asks
    /// again.
    pub(super) fn redeem(&mut self, state: &str, responses: Option<Value>) -> Option<Form> {
        let mut form = self.returned.remove(self.returned.iter().position(|form| form.id == state)?)?;
        form.answer(responses?.get(FORM_KEY)?);
        Some(form)
    }

    pub(super) fn take_response(&mut self, id: &Value, result: &Value) {
        if let Some(form) = self.open.values_mut().find(|form| form.id == *id && form.reply.is_none()) {
            form.answer(result);
            self.are_drawn |= form.reply != Some(Reply::Defer);
        }
    }

    pub(super) fn has_open(&self) -> bool {
        !self.open.is_empty()
    }
}

impl Server {
    pub(super) fn ask_host(&self, call: &ToolCall, question: &Question) -> Asked {
        let request = question.request();
        if !call.client.offers_forms || !question.may_ask_host() || !question.is_open() {
            return Asked::Not;
        }
        if let Some(form) = call.answered_form.as_ref().filter(|form| form.is_for(request)) {
            self.store_answer(form);
            return Asked::Not;
        }
        let mut message = json!({ "method": METHOD, "params": params(request) });
        if call.client.is_stateless() {
            let (Ok(high), Ok(low)) = (getrandom::u64(), getrandom::u64()) else { return Asked::Not };
            let state = format!("{high:016x}{low:016x}");
            let result = json!({ "inputRequests": { FORM_KEY: message }, "requestState": state });
            let returned = &mut self.schedule().forms.returned;
            returned.truncate(MAX_RETURNED - 1);
            returned.push_front(Form::new(state.into(), request));
            return Asked::InReply(call.client.result("input_required", &result));
        }
        // A call that is repeated shows its form anew, in case the host lost it. One that was in line shares the form.
        let is_shared = |form: &Form| form.is_for(request) && (form.sent >= call.received || form.reply.is_some());
        let mut schedule = self.schedule();
        if !schedule.forms.open.get(&request.id).is_some_and(is_shared) {
            schedule.close_form(&request.id, |_| true);
            schedule.forms.last_id += 1;
            let form = Form::new(schedule.forms.last_id.into(), request);
            (message["jsonrpc"], message["id"]) = ("2.0".into(), form.id.clone());
            schedule.forms.open.insert(request.id.clone(), form);
            schedule.send(Some(message.to_string()));
        }
        Asked::InRequest
    }

    /// Whether the call should go on waiting for its form. Returns `None` once the form is closed.
    pub(super) fn awaits_form(&self, question: &Question, received: Timestamp, is_stopped: bool) -> Option<bool> {
        let (request, mut schedule) = (question.request(), self.schedule());
        if is_stopped {
            schedule.close_form(&request.id, |form| form.reply.is_none());
            return Some(false);
        }
        if schedule.forms.open.get(&request.id)?.reply.is_some() {
            return Some(true);
        }
        let ttl = question.approval_ttl();
        let limit = if schedule.forms.are_drawn { ttl } else { ttl.min(question.approval_wait()) };
        drop(schedule);
        Some(since(received) < limit && question.is_open())
    }

    /// Stores the answers that have come, even to calls that have stopped waiting, and closes the forms that need none.
    pub(super) fn settle_forms(&self) {
        let has_input_ended = self.schedule().has_input_ended();
        let open: Vec<Form> = self.schedule().forms.open.values().cloned().collect();
        for form in open {
            self.store_answer(&form);
            if form.reply.is_some() || has_input_ended || !self.gate.is_open(&form.request_id) {
                self.schedule().close_form(&form.request_id, |now| now.id == form.id && now.reply == form.reply);
            }
        }
    }

    /// An answer that cannot be stored leaves the request pending.
    fn store_answer(&self, form: &Form) {
        if let Some(reply) = form.reply.clone().filter(|reply| *reply != Reply::Defer) {
            let _ = self.gate.answer_via(Channel::Host, &form.request_id, reply);
        }
    }
}

impl Schedule {
    /// Forgets a request's form if it meets the condition. A host that still shows it is told to take it down.
    fn close_form(&mut self, request_id: &str, condition: impl Fn(&Form) -> bool) {
        if self.forms.open.get(request_id).is_some_and(condition)
            && let Some(Form { id, reply: None, .. }) = self.forms.open.remove(request_id)
        {
            let params = json!({ "requestId": id, "reason": "The question no longer needs an answer here" });
            self.send(Some(notification("notifications/cancelled", params)));
        }
    }
}

impl Form {
    fn new(id: Value, request: &Request) -> Self {
        Self { id, request_id: request.id.clone(), request_time: request.time, sent: Timestamp::now(), reply: None }
    }

    fn is_for(&self, request: &Request) -> bool {
        self.request_id == request.id && self.request_time == request.time
    }

    /// Some hosts accept on the user's behalf with no content, which must not pass for an answer.
    fn answer(&mut self, response: &Value) {
        let field = |name: &str| response["content"][name].as_bool();
        self.reply = Some(match (response["action"].as_str(), field("approve")) {
            (Some("accept"), Some(true)) if field("remember") == Some(true) => Reply::ApproveAndRemember,
            (Some("accept"), Some(true)) => Reply::Approve,
            (Some("accept"), Some(false)) => Reply::Deny(None),
            (Some("decline"), _) if since(self.sent) >= QUICKEST_PERSON => Reply::Deny(None),
            _ => Reply::Defer,
        });
    }
}

fn params(request: &Request) -> Value {
    let mut text = request.to_string();
    let checkbox = |title: &str| json!({ "type": "boolean", "title": title, "default": false });
    let mut fields = json!({ "approve": checkbox("Approve") });
    if let Some(grant) = &request.remember {
        text += &format!("\nRemember allows {grant}, until this server exits.");
        fields["remember"] = checkbox("Remember, and stop asking about this in that folder");
    }
    if request.is_abridged() {
        text += &format!("\nFull list: fsgate review --show {}", request.id);
    }
    // Some hosts render the message as Markdown. Nothing in a name can close a fence longer than its own runs.
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    json!({
        "mode": "form",
        "message": format!("fsgate needs your approval.\n\n{fence}\n{text}\n{fence}"),
        "requestedSchema": { "type": "object", "properties": fields, "required": ["approve"] },
    })
}
