//! A progress bar on standard error. `indicatif` would link the maths library, and so slow the start of every command.

use std::{
    io::{self, Write},
    sync::Mutex,
    time::{Duration, Instant},
};

use crate::{sys::lock, time::roughly};

/// The time until the bar appears, and between two drawings. Work that ends sooner would only make it flicker.
const INTERVAL: Duration = Duration::from_millis(150);
/// Well short of a line: an echoed Ctrl-C would wrap it, and the bar would stay.
const CELLS: usize = 30;

#[derive(Default)]
pub(super) struct ProgressBar(Mutex<Option<Work>>);

struct Work {
    began: Instant,
    drawn: Option<Instant>,
}

impl ProgressBar {
    pub(super) fn show(&self, done: u64, total: u64) {
        let mut work = lock(&self.0);
        let work = work.get_or_insert_with(|| Work { began: Instant::now(), drawn: None });
        if work.drawn.unwrap_or(work.began).elapsed() >= INTERVAL {
            work.drawn = Some(Instant::now());
            draw(&line(done, total, work.began.elapsed()));
        }
    }

    pub(super) fn clear(&self) {
        if lock(&self.0).as_mut().and_then(|work| work.drawn.take()).is_some() {
            draw("");
        }
    }
}

fn line(done: u64, total: u64, elapsed: Duration) -> String {
    let share = (done as f64 / total.max(1) as f64).min(1.0);
    let left = Duration::try_from_secs_f64(elapsed.as_secs_f64() * (1.0 - share) / share);
    let left = left.map_or(String::new(), |left| format!("  {} left", roughly(left)));
    format!("{:░<CELLS$} {:>3}%{left}", "█".repeat((share * CELLS as f64) as usize), (share * 100.0) as u8)
}

/// Replaces the line that the cursor is on, unless the terminal cannot.
fn draw(line: &str) {
    if std::env::var_os("TERM").is_some_and(|name| name != "dumb") {
        let _ = io::stderr().write_all(format!("\r{line}\x1b[K").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_has_the_share_and_the_time_left_once_that_can_be_told() {
        let minute = Duration::from_secs(60);
        assert_eq!(line(1, 4, minute), format!("{}{}  25%  3 minutes left", "█".repeat(7), "░".repeat(23)));
        assert_eq!(line(0, 0, minute), format!("{}   0%", "░".repeat(CELLS)));
        assert_eq!(line(9, 4, minute), format!("{} 100%  0 seconds left", "█".repeat(CELLS)));
    }
}
