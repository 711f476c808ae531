//! What the benchmarks share. They need Linux, and read two variables:
//!
//! - `FSGATE_BIN` names the binary to time, in place of the one that Cargo built.
//! - `BENCH_ROUNDS` sets the number of rounds of every row.

#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod calls;
pub mod files;
pub mod measure;
pub mod page;
pub mod server;
pub mod table;
pub mod workspace;

/// The rows named on the command line, or all of them.
pub fn chosen<Row>(rows: &[(&'static str, Row)]) -> Vec<Row>
where
    Row: Copy,
{
    let named: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let known: Vec<&str> = rows.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = named.iter().find(|name| !known.contains(&name.as_str())) {
        eprintln!("There is no row {unknown}. The rows are: {}", known.join(" "));
        std::process::exit(2);
    }
    rows.iter()
        .filter(|(name, _)| named.is_empty() || named.iter().any(|wanted| wanted == name))
        .map(|(_, row)| *row)
        .collect()
}
