//! The peers' programs, each installed from its registry on first use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

const PREFIX: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/peers");

pub fn rust_mcp_filesystem() -> PathBuf {
    from_crate("rust-mcp-filesystem", "0.4.5", "rust-mcp-filesystem")
}

pub fn rmz() -> PathBuf {
    from_crate("rmz", "3.2.1", "rmz")
}

pub fn rip() -> PathBuf {
    from_crate("rip2", "0.9.7", "rip")
}

pub fn sandlock() -> PathBuf {
    from_crate("sandlock-cli", "0.9.0", "sandlock")
}

pub fn trash_cli(program: &str) -> PathBuf {
    let pip = installed("venv/bin/pip", Command::new("python3").args(["-m", "venv"]).arg(format!("{PREFIX}/venv")));
    installed(&format!("venv/bin/{program}"), Command::new(pip).args(["install", "trash-cli==0.26.9.29"]))
}

pub fn official_server() -> PathBuf {
    from_npm("@modelcontextprotocol/server-filesystem@2026.8.31", "mcp-server-filesystem")
}

pub fn cc_safety_net() -> PathBuf {
    from_npm("cc-safety-net@2.4.5", "cc-safety-net")
}

fn from_npm(package: &str, program: &str) -> PathBuf {
    let install = ["install", "--ignore-scripts", "--prefix", PREFIX, package];
    installed(&format!("node_modules/.bin/{program}"), Command::new("npm").args(install))
}

/// Looked up once, so that the search is no part of the program's time.
pub fn on_path(name: &str) -> PathBuf {
    env::split_paths(&env::var_os("PATH").unwrap())
        .map(|folder| folder.join(name))
        .find(|program| program.is_file())
        .unwrap_or_else(|| panic!("{name} is not on the PATH"))
}

fn from_crate(name: &str, version: &str, program: &str) -> PathBuf {
    let install = ["install", "--locked", "--root", PREFIX, "--version", version, name];
    installed(&format!("bin/{program}"), Command::new(env!("CARGO")).args(install))
}

fn installed(program: &str, install: &mut Command) -> PathBuf {
    let program = Path::new(PREFIX).join(program);
    if !program.exists() {
        let status = install.stdout(io::stderr()).status();
        assert!(status.as_ref().is_ok_and(|status| status.success()), "{install:?}: {status:?}");
    }
    program
}
