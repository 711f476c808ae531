//! Durations as people write and read them.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

use crate::text::{counted, plain};

/// Far enough for any use, and near enough to add to a clock without overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Parses "90s", "10m", "7d", "1 month" and the like. A month is 30 days, and a year 365.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let length = |span: Span| {
        let days = 365 * i64::from(span.get_years()) + 30 * i64::from(span.get_months());
        let rest = span.years(0).months(0).to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
        Some(rest + SignedDuration::from_hours(24 * days))
    };
    let typed = plain(text);
    let typed = typed.trim();
    // "1M" is a month to some and a minute to others.
    let is_unclear = typed.ends_with('M') && !typed.starts_with(['P', 'p']);
    let span = typed.to_lowercase().parse().ok().filter(|_| !is_unclear);
    (span.and_then(length).filter(SignedDuration::is_positive).map(SignedDuration::unsigned_abs))
        .filter(|&duration| duration <= LONGEST)
        .ok_or_else(|| {
            let examples = r#""90s", "10m", "12h", "7d" or "6 months""#;
            format!("\"{text}\" is not a duration from above zero to 100 years, such as {examples}")
        })
}

/// "3 days", rounded down to the largest unit.
pub(crate) fn roughly(duration: Duration) -> String {
    let units = [(365 * 86_400, "year"), (86_400, "day"), (3_600, "hour"), (60, "minute")];
    let (length, unit) = units.into_iter().find(|&(length, _)| duration.as_secs() >= length).unwrap_or((1, "second"));
    counted(duration.as_secs() / length, unit, &format!("{unit}s"))
}

/// "3 days ago", or "just now" for an age below `recent`.
pub(crate) fn ago(time: Timestamp, recent: Duration) -> String {
    let age = since(time);
    if age < recent { "just now".into() } else { roughly(age) + " ago" }
}

/// Zero for a time in the future.
pub(crate) fn since(time: Timestamp) -> Duration {
    Timestamp::now().duration_since(time).try_into().unwrap_or_default()
}
