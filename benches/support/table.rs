//! The Markdown table of results, printed a row at a time.

use std::fs;

use super::measure::{median, quantile};

/// What a row's first figure must be, beside its second.
#[derive(Clone, Copy)]
pub enum Target {
    /// The first is smaller by this factor or more.
    Faster(f64),
    /// The first is no more than this multiple of the second.
    AtMost(f64),
    /// The first is below this figure, whatever the ratio.
    Under(f64),
    /// The first is no more than this much above the second.
    MoreBy(f64),
    /// There is no goal. The ratio is given as for `Faster`.
    Unset,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Bytes => format!("{:.1} MB", value / 1e6),
            Self::Seconds if value < 1e-3 => format!("{:.0} µs", value * 1e6),
            Self::Seconds if value < 1.0 => format!("{:.2} ms", value * 1e3),
            Self::Seconds => format!("{value:.2} s"),
        }
    }
}

/// Names the machine, then the two columns of labels and the two of figures.
pub fn print_head(columns: [&str; 4]) {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name\t: "));
    let cores = std::thread::available_parallelism().unwrap();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    println!("{}, {cores} cores, Linux {kernel}", model.unwrap_or(std::env::consts::ARCH));
    println!("| {} | ratio | over rounds | target | holds |", columns.join(" | "));
    println!("|---|---|--:|--:|--:|--:|---|---|");
}

/// Compares the medians of two series that hold one figure a round.
pub fn print_row(labels: [&str; 2], [first, second]: [&[f64]; 2], unit: Unit, target: Target) {
    let ratio_of = |first: f64, second: f64| match target {
        Target::Faster(_) | Target::Unset => second / first,
        Target::AtMost(_) | Target::Under(_) | Target::MoreBy(_) => first / second,
    };
    let ratios: Vec<f64> = first.iter().zip(second).map(|(a, b)| ratio_of(*a, *b)).collect();
    let (first, second) = (median(first), median(second));
    let ratio = ratio_of(first, second);
    let (sense, bound, holds) = match target {
        Target::Faster(bound) => (" as fast", format!("at least {bound}x"), ratio >= bound),
        Target::AtMost(bound) => ("", format!("at most {bound}x"), ratio <= bound),
        Target::Under(limit) => ("", format!("under {}", unit.show(limit)), first < limit),
        Target::MoreBy(limit) => ("", format!("at most {} more", unit.show(limit)), first - second <= limit),
        Target::Unset => (" as fast", String::new(), true),
    };
    println!(
        "| {} | {} | {} | {ratio:.2}x{sense} | {:.2}–{:.2} | {bound} | {} |",
        labels.join(" | "),
        unit.show(first),
        unit.show(second),
        quantile(&ratios, 0.0),
        quantile(&ratios, 1.0),
        if bound.is_empty() {
            ""
        } else if holds {
            "yes"
        } else {
            "**no**"
        },
    );
}
