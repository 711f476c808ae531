//! Steps that these tests share.

use std::fs::File;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Client, World};

impl World {
    /// No batch runs while the returned file is open.
    pub fn hold_batch_lock(&self) -> File {
        self.hold_lock("batch.lock")
    }

    /// Asking calls wait while the returned file is open, as they do for `fsgate review`.
    pub fn attach_reviewer(&self) -> File {
        self.hold_lock("queue/reviewers")
    }

    pub fn hold_lock(&self, name: &str) -> File {
        let path = self.state.join(name);
        self.write(&path, "");
        self.chmod(&self.state, 0o700);
        let file = File::open(path).unwrap();
        file.lock().unwrap();
        file
    }

    /// Writes files named `0`, `1` and so on.
    pub fn numbered_files(&self, count: usize) -> Vec<String> {
        (0..count).map(|number| number.to_string()).inspect(|name| self.write(name, "")).collect()
    }
}

impl Client {
    /// Returns once the server has read all that was sent.
    #[track_caller]
    pub fn ping(&mut self) {
        self.send(&json!({"jsonrpc": "2.0", "id": "ping", "method": "ping"}));
        assert_eq!(self.receive(|message| message["id"] == "ping")["result"], json!({}));
    }

    pub fn cancel(&mut self, id: u64) {
        self.notify("notifications/cancelled", json!({"requestId": id}));
    }

    /// Gives a call the chance to jump ahead, and checks that it does not.
    #[track_caller]
    pub fn assert_held(&mut self, id: u64) {
        let is_reply = |message: &Value| message["id"] == id && message.get("method").is_none();
        assert_eq!(self.receive_within(Duration::from_millis(150), is_reply), None);
    }

    #[track_caller]
    pub fn next_form(&mut self) -> Value {
        self.receive(|message| message["method"] == "elicitation/create")
    }
}

pub fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

pub fn dry_run(mut batch: Value) -> Value {
    batch["params"]["dry_run"] = true.into();
    batch
}
