//! `fsgate review --web`, asked for what its page asks for.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::support::measure::{median_of, timed};
use crate::support::workspace::Workspace;

pub struct Page {
    process: Child,
    host: String,
    token: String,
    _terminal: File,
}

impl Page {
    /// Starts the server on a pseudo-terminal, the only place where it shows its link.
    pub fn open(workspace: &Workspace) -> Self {
        let terminal = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        grantpt(&terminal).and_then(|()| unlockpt(&terminal)).unwrap();
        let name = ptsname(&terminal, Vec::new()).unwrap();
        let end = || rustix::fs::open(&name, OFlags::RDWR | OFlags::NOCTTY, Mode::empty()).unwrap();
        let process =
            workspace.fsgate(&["review", "--web"]).env("NO_COLOR", "1").stdin(end()).stdout(end()).spawn().unwrap();

        let mut greeting = String::new();
        BufReader::new(&terminal).read_line(&mut greeting).unwrap();
        let link = greeting.trim_end().split_once("http://").and_then(|(_, link)| link.split_once("/#"));
        let (host, token) = link.unwrap_or_else(|| panic!("no link in {greeting:?}"));
        Self { process, host: host.into(), token: token.into(), _terminal: terminal }
    }

    /// The median time to get a list of `count` items, each of which holds `word`.
    pub fn time_list(&self, list: &str, count: usize, word: &str) -> f64 {
        median_of(21, |_| self.time_get(&format!("{list}/{count}"), word, count))
    }

    /// The time of one reply, which must hold `word` at least `count` times.
    pub fn time_get(&self, path: &str, word: &str, count: usize) -> f64 {
        let Self { host, token, .. } = self;
        let request = format!("GET /api/{path} HTTP/1.0\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\r\n");
        let (mut connection, mut response) = (TcpStream::connect(host).unwrap(), String::new());
        let (time, _) = timed(|| {
            connection.write_all(request.as_bytes()).unwrap();
            connection.read_to_string(&mut response).unwrap()
        });
        assert!(response.matches(word).count() >= count, "{response}");
        time
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
