//! Asks through the host's own form. Only `accept` with `approve: true` is a yes.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, atomic::Ordering::SeqCst},
    time::Duration,
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Server, call::ToolCall, lock, response::notification};
use crate::{
    approval::{Reply, Request},
    audit::Channel,
    gate::Question,
    time::since,
};

const METHOD: &str = "elicitation/create";
const FORM_KEY: &str = "approval";
const MAX_TOKENS: usize = 1_000;
/// No person reads a form this fast. Some hosts decline every form by themselves.
const QUICKEST_PERSON: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Forms(Mutex<Outstanding>);

#[derive(Default)]
struct Outstanding {
    /// Stateless: each `requestState` that was handed out and not used, newest first. They are random and known
    /// only here, so none can be forged, and each is taken out when it is used.
    tokens: VecDeque<(String, Form)>,
    /// With a handshake: by the request's id, the form that the host is showing and its JSON-RPC id.
    open: HashMap<String, (Form, u64)>,
    /// The responses that are yet to be stored in the queue.
    answered: Vec<FormAnswer>,
    last_id: u64,
    /// Some hosts declare forms and never draw one. Until one is answered, calls give up before hosts time out.
    are_drawn: bool,
}

/// With the request's time, a form cannot outlive its request and answer the same call when that is asked anew.
#[derive(Clone)]
struct Form {
    request_id: String,
    request_time: Timestamp,
    sent: Timestamp,
}

#[derive(Clone)]
pub(super) struct FormAnswer {
    form: Form,
    reply: Reply,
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
    /// Uses a `requestState` up. `None` if it is unknown or came without the answer, so that the call asks again.
    pub(super) fn redeem(&self, token: &str, responses: Option<Value>) -> Option<FormAnswer> {
        let tokens = &mut lock(&self.0).tokens;
        let (_, form) = tokens.remove(tokens.iter().position(|(issued, _)| issued == token)?)?;
        Some(form.answer(responses?.get(FORM_KEY)?))
    }

    pub(super) fn take_response(&self, id: &Value, result: &Value) {
        let forms = &mut *lock(&self.0);
        let answers = forms.open.extract_if(|_, (_, form_id)| id == form_id).map(|(_, (form, _))| form.answer(result));
        for answer in answers {
            forms.are_drawn |= answer.reply != Reply::Defer;
            forms.answered.push(answer);
        }
    }
}

impl Server {
    pub(super) fn ask_host(&self, call: &ToolCall, question: &Question) -> Asked {
        let request = question.request();
        if !call.client.offers_forms || !question.may_ask_host() || !question.is_open() {
            return Asked::Not;
        }
        if let Some(answer) = call.form_answer.as_ref().filter(|answer| answer.form.is_for(request)) {
            self.store(answer);
            return Asked::Not;
        }
        let form = Form { request_id: request.id.clone(), request_time: request.time, sent: Timestamp::now() };
        let mut message = json!({ "method": METHOD, "params": params(request) });
        let mut forms = lock(&self.forms.0);
        if call.client.is_stateless() {
            let (Ok(high), Ok(low)) = (getrandom::u64(), getrandom::u64()) else { return Asked::Not };
            let token = format!("{high:016x}{low:016x}");
            let result = json!({ "inputRequests": { FORM_KEY: message }, "requestState": token });
            forms.tokens.truncate(MAX_TOKENS - 1);
            forms.tokens.push_front((token, form));
            return Asked::InReply(call.client.result("input_required", &result));
        }
        // A call that is repeated shows its form anew, in case the host lost it. One that was in line shares the form.
        let is_shared = |(open, _): &(Form, u64)| open.is_for(request) && open.sent >= call.received;
        if !forms.open.get(&request.id).is_some_and(is_shared) && !forms.is_answered(request) {
            forms.last_id += 1;
            let id = forms.last_id;
            (message["jsonrpc"], message["id"]) = ("2.0".into(), id.into());
            self.withdraw(forms.open.insert(request.id.clone(), (form, id)));
            let mut schedule = self.schedule();
            schedule.send(Some(message.to_string()));
            schedule.has_open_forms = true;
        }
        Asked::InRequest
    }

    /// Whether the call should go on waiting for its form. `None` once the form is closed.
    pub(super) fn awaits_form(&self, question: &Question, received: Timestamp, is_stopped: bool) -> Option<bool> {
        let (request, mut forms) = (question.request(), lock(&self.forms.0));
        if is_stopped {
            self.withdraw(forms.open.remove(&request.id));
            return Some(false);
        }
        if forms.is_answered(request) {
            return Some(true);
        }
        forms.open.get(&request.id)?;
        let ttl = question.approval_ttl();
        let limit = if forms.are_drawn { ttl } else { ttl.min(question.approval_wait()) };
        drop(forms);
        Some(since(received) < limit && question.is_open())
    }

    /// Stores the answers that have come, even to calls that have stopped waiting, and withdraws the forms that need
    /// none any more.
    pub(super) fn settle_forms(&self) {
        let has_input_ended = self.has_input_ended.load(SeqCst);
        let forms = lock(&self.forms.0);
        let answered = forms.answered.clone();
        let open: Vec<(String, u64)> = forms.open.iter().map(|(request, (_, id))| (request.clone(), *id)).collect();
        drop(forms);
        answered.iter().for_each(|answer| self.store(answer));
        let settled: Vec<_> =
            open.into_iter().filter(|(request, _)| has_input_ended || !self.gate.is_open(request)).collect();

        let mut forms = lock(&self.forms.0);
        forms.answered.drain(..answered.len());
        for (request, id) in settled {
            if forms.open.get(&request).is_some_and(|&(_, now)| now == id) {
                self.withdraw(forms.open.remove(&request));
            }
        }
        self.schedule().has_open_forms = !forms.open.is_empty();
    }

    /// An answer that cannot be stored leaves the request pending.
    fn store(&self, answer: &FormAnswer) {
        if answer.reply != Reply::Defer {
            let _ = self.gate.answer_via(Channel::Host, &answer.form.request_id, answer.reply.clone());
        }
    }

    fn withdraw(&self, form: Option<(Form, u64)>) {
        let params = |(_, id)| json!({ "requestId": id, "reason": "The question no longer needs an answer here" });
        self.schedule().send(form.map(|form| notification("notifications/cancelled", params(form))));
    }
}

impl Outstanding {
    fn is_answered(&self, request: &Request) -> bool {
        self.answered.iter().any(|answer| answer.form.is_for(request))
    }
}

impl Form {
    fn is_for(&self, request: &Request) -> bool {
        self.request_id == request.id && self.request_time == request.time
    }

    /// Some hosts accept on the user's behalf with no content, which must not pass for an answer.
    fn answer(self, response: &Value) -> FormAnswer {
        let field = |name: &str| response["content"][name].as_bool();
        let reply = match (response["action"].as_str(), field("approve")) {
            (Some("accept"), Some(true)) if field("remember") == Some(true) => Reply::ApproveAndRemember,
            (Some("accept"), Some(true)) => Reply::Approve,
            (Some("accept"), Some(false)) => Reply::Deny(None),
            (Some("decline"), _) if since(self.sent) >= QUICKEST_PERSON => Reply::Deny(None),
            _ => Reply::Defer,
        };
        FormAnswer { form: self, reply }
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
