//! The page's server on a terminal, and just enough HTTP to send it anything.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::{PATIENCE, Terminal, World, wait_until};

pub struct Site {
    pub terminal: Terminal,
    /// "127.0.0.1:PORT".
    pub host: String,
    pub token: String,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub head: String,
    pub body: String,
}

/// Makes a file, and leaves its deletion pending. Returns the request's id.
pub fn pending_delete(world: &World, name: &str) -> String {
    world.write(name, "text");
    world.delete_file(name).error("approval-pending").id().into()
}

impl Site {
    pub fn start(world: &World) -> Self {
        let mut terminal = world.terminal(&["review", "--web"]);
        terminal.expect("http://");
        let link = terminal.expect("\n");
        let (host, token) = link.trim().split_once("/#").unwrap();
        Self { host: host.into(), token: token.into(), terminal }
    }

    /// The headers that the page itself sends.
    pub fn own_headers(&self) -> [String; 3] {
        let Self { host, token, .. } = self;
        [format!("Host: {host}"), format!("Origin: http://{host}"), format!("Authorization: Bearer {token}")]
    }

    /// Always connects to this server, whatever the headers name. `line` is a method and a path.
    pub fn send(&self, line: &str, headers: &[String], body: &str) -> Response {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let length = body.len();
        let request =
            format!("{line} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Response { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.into(), body: body.into() }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        let response = self.send(&format!("GET {path}"), &self.own_headers(), "");
        assert_eq!(response.status, 200, "{response:?}");
        response.body
    }

    /// Waits until `path` shows `text`.
    #[track_caller]
    pub fn shows(&self, path: &str, text: &str) -> String {
        wait_until(text, || Some(self.get(path)).filter(|body| body.contains(text)))
    }

    pub fn answer(&self, id: &str, answer: &Value) -> Response {
        self.send(&format!("POST /api/request/{id}/answer"), &self.own_headers(), &answer.to_string())
    }

    #[track_caller]
    pub fn preview(&self, wish: &Value) -> String {
        let response = self.send("POST /api/preview", &self.own_headers(), &wish.to_string());
        assert_eq!(response.status, 200, "{response:?}");
        response.body
    }

    /// Presses the button that confirms a preview.
    #[track_caller]
    pub fn confirm(&self, preview: &str) -> Response {
        let path = preview.split("data-post=\"").nth(1).and_then(|rest| rest.split('"').next()).expect(preview);
        self.send(&format!("POST /api/{path}"), &self.own_headers(), "")
    }

    #[track_caller]
    pub fn undo(&self, call: &Value) -> Response {
        self.confirm(&self.preview(&json!({"act": "undo", "id": call["id"]})))
    }

    /// The ids of the pending requests, in the page's order.
    pub fn pending(&self) -> Vec<String> {
        let cards = self.get("/api/requests/0");
        cards.split('"').nth(1).unwrap().split_whitespace().map(|key| key.split_once('-').unwrap().0.into()).collect()
    }
}
