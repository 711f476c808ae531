//! The person in these tests: at `fsgate review`, at a host's form, or behind an approver program.

use serde_json::{Value, json};

use crate::support::{Client, Era, Host, Reply, Running, Terminal, World, wait_until};

pub const MENU_END: &str = "[q] quit";
pub const IDLE: &str = "Waiting for requests";
pub const QUESTION: &str = "Approve? [y/n";

/// A world in which every call asks, and which holds `files`.
pub fn asking(files: &[&str]) -> World {
    let world = World::with_policy("");
    world.files(files);
    world
}

impl World {
    /// Makes a call that nobody answers, and returns its request's id.
    #[track_caller]
    pub fn leave_pending(&self, call: &Value) -> String {
        self.unchanged_by(|| self.call(call)).error("approval-pending").id().to_owned()
    }

    pub fn start_call(&self, call: &Value) -> Running {
        Running::start(&mut self.command(&["call", &call.to_string()]))
    }

    /// `fsgate review`, attached to an empty queue.
    pub fn reviewer(&self) -> Terminal {
        let mut review = self.terminal(&["review"]);
        review.expect(IDLE);
        review
    }

    /// Answers the only request with `keys` and quits, so that no later call waits. Returns the screen.
    #[track_caller]
    pub fn review(&self, keys: &str) -> String {
        let mut review = self.terminal(&["review"]);
        review.press(keys);
        review.expect(IDLE);
        review.send("q");
        review.exits(0)
    }

    /// Leaves a call pending, and approves it.
    #[track_caller]
    pub fn approve(&self, call: &Value) -> String {
        let id = self.leave_pending(call);
        assert_holds(&self.review("y"), &["Approved."]);
        id
    }

    pub fn listing(&self) -> String {
        self.run(&["review", "--list"]).exits(0).stdout
    }

    /// The ids that `review --list` shows, in its order.
    pub fn pending_ids(&self) -> Vec<String> {
        let listing = self.listing();
        listing.lines().filter_map(|line| Some(line.strip_prefix("── Request ")?.split_once(',')?.0.into())).collect()
    }

    pub fn until_pending(&self, count: usize) {
        wait_until("the requests", || (self.pending_ids().len() == count).then_some(()));
    }

    /// Makes a stored time look as if it were long past.
    pub fn backdate(&self, id: &str, file: &str, pointer: &str) {
        let path = self.state.join("queue").join(id).join(file);
        let mut stored: Value = serde_json::from_str(&self.read(&path)).unwrap();
        *stored.pointer_mut(pointer).unwrap() = json!("2020-01-01T00:00:00Z");
        self.write(path, stored.to_string());
    }

    /// Sets a shell script as the approver. It runs in `base`.
    pub fn approver(&self, script: &str, more_policy: &str) {
        let path = self.base.join("approver.sh");
        self.write(&path, format!("cd \"$(dirname \"$0\")\"\n{script}\n"));
        self.policy(&format!("approver = {}\n{more_policy}", json!(["/bin/sh", path])));
    }

    pub fn serve_with_forms(&self, era: Era) -> Client {
        Host::with_forms(era).connect(&mut self.command(&["serve"]))
    }

    /// Checks the last call in the log. `channel` is empty where there is none.
    #[track_caller]
    pub fn assert_logged(&self, outcome: &str, decided_by: &str, channel: &str) {
        let last = self.log().pop().unwrap();
        let found = ["outcome", "decided_by", "channel"].map(|key| last[key].as_str().unwrap_or_default());
        assert_eq!(found, [outcome, decided_by, channel], "{last:#}");
    }
}

impl Terminal {
    /// Waits for the menu of `fsgate review`, types `keys`, and returns what was shown.
    #[track_caller]
    pub fn press(&mut self, keys: &str) -> String {
        let shown = self.expect(MENU_END);
        match keys.strip_prefix('n') {
            Some(reason) => {
                self.send("n");
                self.expect("Reason");
                self.send(&format!("{reason}\n"));
            }
            None => self.send(keys),
        }
        shown
    }
}

/// A form that the server has put out, in either era.
pub struct Form {
    pub params: Value,
    /// The id of the call that led to it.
    pub call_id: u64,
    /// The server's request, or in the stateless era the call's result.
    pub carrier: Value,
    call: Value,
}

impl Form {
    pub fn message(&self) -> &str {
        self.params["message"].as_str().unwrap()
    }
}

impl Client {
    /// Makes a call that must lead to a form.
    #[track_caller]
    pub fn form_for(&mut self, call: &Value) -> Form {
        let call_id = self.begin_call(call);
        self.form_after(call, call_id)
    }

    #[track_caller]
    pub fn form_after(&mut self, call: &Value, call_id: u64) -> Form {
        let is_reply = |message: &Value| message["id"] == call_id && message.get("method").is_none();
        let message = self.receive(|message| message["method"] == "elicitation/create" || is_reply(message));
        let (request, carrier) = match self.host.era {
            Era::Handshake => (&message, &message),
            Era::Stateless => (&message["result"]["inputRequests"]["approval"], &message["result"]),
        };
        assert_eq!(request["method"], "elicitation/create", "no form: {message:#}");
        Form { params: request["params"].clone(), call_id, carrier: carrier.clone(), call: call.clone() }
    }

    /// Sends the form's answer, and returns the id under which the call's reply will come.
    pub fn submit(&mut self, form: &Form, answer: Value) -> u64 {
        if self.host.era == Era::Stateless {
            return self.repeat(&form.call, &form.carrier["requestState"], answer);
        }
        self.answer(&form.carrier, answer);
        form.call_id
    }

    /// A stateless call that brings a state and an answer along.
    pub fn repeat(&mut self, call: &Value, state: &Value, answer: Value) -> u64 {
        let mut params = Self::call_params(call);
        params["requestState"] = state.clone();
        params["inputResponses"] = json!({"approval": answer});
        self.begin("tools/call", params)
    }

    #[track_caller]
    pub fn fill(&mut self, form: &Form, answer: Value) -> Reply {
        let id = self.submit(form, answer);
        self.reply(id)
    }

    /// Checks that a call leads to a form, and dismisses that. An open form would hold up calls on the same paths.
    #[track_caller]
    pub fn assert_asks(&mut self, call: &Value) {
        self.call_answering(call, json!({"action": "cancel"})).error("approval-pending");
    }

    #[track_caller]
    pub fn call_answering(&mut self, call: &Value, answer: Value) -> Reply {
        let form = self.form_for(call);
        self.fill(&form, answer)
    }
}

pub fn accept(content: Value) -> Value {
    json!({"action": "accept", "content": content})
}

pub fn yes() -> Value {
    accept(json!({"approve": true}))
}

pub fn resume(id: &str) -> Value {
    json!({"tool": "apply_changes", "params": {"resume": id}})
}

/// Checks that `text` holds the `parts`, in this order.
#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("no {part:?} in its place in:\n{text}") };
        rest = after;
    }
}
