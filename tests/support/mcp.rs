//! A raw MCP client. Every line it reads must be JSON-RPC.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{PATIENCE, Reply, Run, Running, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Era {
    /// Starts with `initialize`.
    Handshake,
    /// Each request carries the version and the client's capabilities.
    Stateless,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Handshake, Self::Stateless];

    pub fn version(self) -> &'static str {
        match self {
            Self::Handshake => "2025-11-25",
            Self::Stateless => "2026-07-28",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Wire {
    Pipes,
    /// As hosts written for Node connect.
    SocketPairs,
}

impl Wire {
    /// The reading and the writing end.
    fn open(self) -> (OwnedFd, OwnedFd) {
        match self {
            Self::Pipes => io::pipe().map(|(read, write)| (read.into(), write.into())),
            Self::SocketPairs => UnixStream::pair().map(|(read, write)| (read.into(), write.into())),
        }
        .unwrap()
    }
}

/// How a client presents itself.
#[derive(Clone, Debug)]
pub struct Host {
    pub era: Era,
    pub wire: Wire,
    pub name: String,
    pub capabilities: Value,
    /// If not, the server's output stays open and fills up.
    pub reads: bool,
}

impl Host {
    pub fn new(era: Era) -> Self {
        Self { era, wire: Wire::Pipes, name: "test-host".into(), capabilities: json!({}), reads: true }
    }

    /// A host that offers form elicitation.
    pub fn with_forms(era: Era) -> Self {
        Self { capabilities: json!({"elicitation": {"form": {}}}), ..Self::new(era) }
    }

    /// Starts the server, and shakes hands if the era does.
    pub fn connect(self, command: &mut Command) -> Client {
        let mut client = self.start(command);
        if client.host.era == Era::Handshake {
            let reply = client.request("initialize", client.host.greeting());
            assert!(reply["result"].is_object(), "{reply}");
            client.notify("notifications/initialized", json!({}));
        }
        client
    }

    /// Starts the server and sends nothing.
    pub fn start(self, command: &mut Command) -> Client {
        let (stdin, input) = self.wire.open();
        let (output, stdout) = self.wire.open();
        let server = Running::with_streams(command, stdin.into(), Some(stdout.into()), None);
        let (sender, lines) = mpsc::channel();
        if self.reads {
            let mut output = BufReader::new(File::from(output.try_clone().unwrap())).lines();
            thread::spawn(move || output.try_for_each(|line| sender.send(line)));
        }
        Client {
            host: self,
            server,
            input: Some(input.into()),
            _output: output,
            lines,
            unclaimed: VecDeque::new(),
            last_id: 0,
        }
    }

    /// The params of `initialize`.
    pub fn greeting(&self) -> Value {
        json!({
            "protocolVersion": self.era.version(),
            "capabilities": self.capabilities,
            "clientInfo": {"name": self.name, "version": "1"},
        })
    }

    /// A request as this host words it.
    pub fn message(&self, id: u64, method: &str, mut params: Value) -> Value {
        if self.era == Era::Stateless {
            let greeting = self.greeting();
            for (key, source) in [
                ("protocolVersion", "protocolVersion"),
                ("clientCapabilities", "capabilities"),
                ("clientInfo", "clientInfo"),
            ] {
                params["_meta"][format!("io.modelcontextprotocol/{key}")] = greeting[source].clone();
            }
        }
        json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
    }
}

impl World {
    /// `fsgate serve`, with a host that cannot ask.
    pub fn serve(&self, era: Era) -> Client {
        Host::new(era).connect(&mut self.command(&["serve"]))
    }
}

pub struct Client {
    pub host: Host,
    pub server: Running,
    input: Option<File>,
    _output: OwnedFd,
    lines: Receiver<io::Result<String>>,
    unclaimed: VecDeque<Value>,
    last_id: u64,
}

impl Client {
    /// Adds no newline.
    pub fn send_bytes(&mut self, bytes: impl AsRef<[u8]>) {
        let input = self.input.as_mut().expect("the input is open");
        input.write_all(bytes.as_ref()).unwrap();
    }

    pub fn send(&mut self, message: &Value) {
        self.send_bytes(format!("{message}\n"));
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Answers a request from the server.
    pub fn answer(&mut self, request: &Value, result: Value) {
        self.send(&json!({"jsonrpc": "2.0", "id": request["id"], "result": result}));
    }

    /// Sends a request, and returns its id without waiting.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(&self.host.message(self.last_id, method, params));
        self.last_id
    }

    /// `begin` for a `{"tool", "params"}` call.
    pub fn begin_call(&mut self, call: &Value) -> u64 {
        self.begin("tools/call", Self::call_params(call))
    }

    /// The `tools/call` params for a `{"tool", "params"}` call.
    pub fn call_params(call: &Value) -> Value {
        json!({"name": call["tool"], "arguments": call["params"]})
    }

    /// The whole response to a request.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    #[track_caller]
    pub fn call(&mut self, call: &Value) -> Reply {
        let id = self.begin_call(call);
        self.reply(id)
    }

    #[track_caller]
    pub fn response(&mut self, id: u64) -> Value {
        self.receive(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The tool's reply to call `id`, with a check of its envelope.
    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Reply {
        let response = self.response(id);
        let result = &response["result"];
        let Some(text) = result["content"][0]["text"].as_str() else {
            panic!("no tool result: {response:#}");
        };
        let reply = Reply(serde_json::from_str(text).expect("the text is JSON"));
        let failed = reply.outcome() != "ok";
        assert_eq!(result["isError"] == true, failed, "{response:#}");
        assert_eq!(result.get("structuredContent"), (!failed).then_some(&reply.0));
        reply
    }

    /// The first message that is `wanted`. Others stay for later.
    #[track_caller]
    pub fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        let Some(message) = self.receive_within(PATIENCE, wanted) else {
            panic!("no such message in {:?}\n{}", self.unclaimed, self.server.stderr());
        };
        message
    }

    /// `None` once the server has been silent that long, or has closed its output.
    pub fn receive_within(&mut self, silence: Duration, wanted: impl Fn(&Value) -> bool) -> Option<Value> {
        if let Some(index) = self.unclaimed.iter().position(&wanted) {
            return self.unclaimed.remove(index);
        }
        loop {
            let line = self.lines.recv_timeout(silence).ok()?.unwrap();
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            let parts = message.as_array().map_or(std::slice::from_ref(&message), Vec::as_slice);
            assert!(!parts.is_empty() && parts.iter().all(|part| part["jsonrpc"] == "2.0"), "not JSON-RPC: {line}");
            if wanted(&message) {
                return Some(message);
            }
            self.unclaimed.push_back(message);
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Closes the input and waits for the exit. Gives the messages that nobody claimed too.
    #[track_caller]
    pub fn finish(mut self) -> (Run, Vec<Value>) {
        self.close_input();
        let run = self.server.finish();
        self.receive_within(PATIENCE, |_| false);
        (run, self.unclaimed.into())
    }
}
