//! The rows that go over MCP.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::programs;
use crate::support::calls::Call;
use crate::support::files;
use crate::support::measure::{in_turns, median_of, quantile};
use crate::support::server::{Server, Wire};
use crate::support::table::Target::{AtMost, Faster, Unset};
use crate::support::table::Unit::{Bytes, Seconds};
use crate::support::table::print_row;
use crate::support::workspace::Workspace;

use Product::{Fsgate, Official, RustMcp};

const RUST_MCP: &str = "rust-mcp-filesystem";
const WIRES: [(Wire, &str); 2] = [(Wire::Pipes, "pipes"), (Wire::Sockets, "socket pairs")];
const ROUNDS: usize = 11;
const CALLS_A_ROUND: usize = 1000;

#[derive(Clone, Copy)]
enum Product {
    Fsgate,
    RustMcp,
    Official,
}

impl Product {
    fn start(self, workspace: &Workspace, wire: Wire) -> Server {
        let mut command = match self {
            Fsgate => workspace.fsgate(&["serve"]),
            RustMcp => workspace.command(&programs::rust_mcp_filesystem()),
            Official => workspace.command(&programs::official_server()),
        };
        if let RustMcp = self {
            command.arg("--allow-write");
        }
        command.arg(&workspace.project);
        Server::start(command, wire)
    }

    /// A server that has filled its caches, and for Node compiled its hot code.
    fn start_warm(self, workspace: &Workspace, wire: Wire) -> (Self, Server) {
        let mut server = self.start(workspace, wire);
        self.pass_along(&mut server, workspace, 3 * CALLS_A_ROUND);
        (self, server)
    }

    fn move_each(self, server: &mut Server, moves: &[(PathBuf, PathBuf)]) -> Vec<f64> {
        let call = |(from, to): &(PathBuf, PathBuf)| match self {
            Fsgate => Call::move_file(from, to),
            RustMcp | Official => Call { tool: "move_file", params: json!({"source": from, "destination": to}) },
        };
        round_trips(server, &moves.iter().map(call).collect::<Vec<_>>())
    }

    /// Moves one file through a chain of names, so that its last name proves every move.
    fn pass_along(self, server: &mut Server, workspace: &Workspace, calls: usize) -> Vec<f64> {
        let name = |n| workspace.project.join(format!("src/cart/item{n}.ts"));
        files::write(&name(0), b"export {};\n");
        let chain: Vec<_> = (0..calls).map(|n| (name(n), name(n + 1))).collect();
        let times = self.move_each(server, &chain);
        files::assert_moved(&name(0), &name(calls));
        fs::remove_file(name(calls)).unwrap();
        times
    }
}

/// Times calls that must all succeed.
pub fn round_trips(server: &mut Server, calls: &[Call]) -> Vec<f64> {
    let replies = server.call_each(calls);
    for (_, result) in &replies {
        assert!(result["isError"] != true && result["content"].is_array(), "{result}");
    }
    replies.into_iter().map(|(time, _)| time).collect()
}

pub fn move_round_trip(workspace: &Workspace) {
    for (wire, wire_name) in WIRES {
        let times = moves_beside(RustMcp, workspace, wire);
        for (figure, share, bound) in [("round trip", 0.5, 2.0), ("p99", 0.99, 1.0)] {
            let [ours, theirs] = quantiles(&times, share);
            let work = format!("`move_file` {figure}, {wire_name}");
            print_row([&work, RUST_MCP], [&ours, &theirs], Seconds, Faster(bound));
        }
    }
}

/// After a second, the caches are cold, and fsgate checks the folders behind its roots and protected paths.
pub fn move_after_pause(workspace: &Workspace) {
    let servers = [Fsgate, RustMcp].map(|product| product.start_warm(workspace, Wire::Pipes));
    let [ours, theirs] = in_turns(ROUNDS, servers, |(product, server)| {
        std::thread::sleep(std::time::Duration::from_millis(1100));
        product.pass_along(server, workspace, 1)[0]
    });
    print_row(["`move_file` after a pause of a second", RUST_MCP], [&ours, &theirs], Seconds, Faster(1.5));
}

pub fn move_beside_official(workspace: &Workspace) {
    for (wire, wire_name) in WIRES {
        let [ours, theirs] = quantiles(&moves_beside(Official, workspace, wire), 0.5);
        let work = format!("`move_file` round trip, {wire_name}");
        print_row([&work, "the official server"], [&ours, &theirs], Seconds, Unset);
    }
}

/// Every round trip of every round, for fsgate and for the peer.
fn moves_beside(peer: Product, workspace: &Workspace, wire: Wire) -> [Vec<Vec<f64>>; 2] {
    let servers = [Fsgate, peer].map(|product| product.start_warm(workspace, wire));
    in_turns(ROUNDS, servers, |(product, server)| product.pass_along(server, workspace, CALLS_A_ROUND))
}

fn quantiles(times: &[Vec<Vec<f64>>; 2], share: f64) -> [Vec<f64>; 2] {
    times.each_ref().map(|rounds| rounds.iter().map(|round| quantile(round, share)).collect())
}

pub fn overwrite_round_trip(workspace: &Workspace) {
    let (_, mut server) = Fsgate.start_warm(workspace, Wire::Pipes);
    let times = in_turns(ROUNDS, [true, false], |&mut overwriting| {
        let moves = files::renames(files::make_tree(&workspace.project.join("target/app"), CALLS_A_ROUND, b"new"));
        for (_, to) in moves.iter().filter(|_| overwriting) {
            files::write(to, b"old");
        }
        let times = Fsgate.move_each(&mut server, &moves);
        std::fs::remove_dir_all(workspace.project.join("target/app")).unwrap();
        times
    });
    let [overwrites, moves] = quantiles(&times, 0.5);
    print_row(["`move_file` over a file", "one that replaces nothing"], [&overwrites, &moves], Seconds, Unset);
}

pub fn delete_round_trip(workspace: &Workspace) {
    let (_, mut server) = Fsgate.start_warm(workspace, Wire::Pipes);
    let times = in_turns(ROUNDS, [true, false], |&mut deleting| {
        if !deleting {
            return with_renames(workspace, |moves| Fsgate.move_each(&mut server, moves));
        }
        let paths = files::make_tree(&workspace.project.join("target/app"), CALLS_A_ROUND, b"");
        let calls: Vec<_> = paths.iter().map(|path| Call::delete_file(path)).collect();
        let times = round_trips(&mut server, &calls);
        paths.iter().for_each(|path| files::assert_gone(path));
        times
    });
    let [deletes, moves] = quantiles(&times, 0.5);
    let labels = ["`delete_file` round trip", "fsgate's `move_file`"];
    print_row(labels, [&deletes, &moves], Seconds, AtMost(1.2));
}

pub fn start(workspace: &Workspace) {
    let [ours, theirs] = in_turns(ROUNDS, [Fsgate, RustMcp], |product| {
        median_of(21, |_| product.start(workspace, Wire::Pipes).start_time)
    });
    print_row(["start to `tools/list`", RUST_MCP], [&ours, &theirs], Seconds, Faster(1.5));
}

pub fn memory(workspace: &Workspace) {
    let [ours, theirs] = in_turns(3, [Fsgate, RustMcp], |product| {
        let mut server = product.start(workspace, Wire::Pipes);
        product.pass_along(&mut server, workspace, 10_000);
        server.peak_memory()
    });
    print_row(["peak memory after 10,000 calls", RUST_MCP], [&ours, &theirs], Bytes, AtMost(1.0));
}

pub fn batch(workspace: &Workspace) {
    let servers = [Fsgate, RustMcp].map(|product| product.start_warm(workspace, Wire::Pipes));
    let [ours, theirs] = in_turns(ROUNDS, servers, |(product, server)| {
        let times = with_renames(workspace, |moves| match product {
            Fsgate => round_trips(server, &[Call::move_all(moves)]),
            peer => peer.move_each(server, moves),
        });
        times.iter().sum()
    });
    let labels = ["1,000 moves in one `apply_changes`", "1,000 calls to rust-mcp-filesystem"];
    print_row(labels, [&ours, &theirs], Seconds, Faster(4.0));
}

/// Has `work` rename 1,000 new empty files, and checks that it did.
fn with_renames<T>(workspace: &Workspace, work: impl FnOnce(&[(PathBuf, PathBuf)]) -> T) -> T {
    let top = workspace.project.join("src/app");
    let moves = files::renames(files::make_tree(&top, CALLS_A_ROUND, b""));
    let outcome = work(&moves);
    moves.iter().for_each(|(from, to)| files::assert_moved(from, to));
    fs::remove_dir_all(top).unwrap();
    outcome
}
