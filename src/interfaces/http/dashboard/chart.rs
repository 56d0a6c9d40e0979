//! The geometry of the chart of calls by session. Lengths along it are percentages, so it fits any
//! width while its labels keep their size.

use moltkeeper_actors::records::sessions::Session;
use serde::{Deserialize, Serialize};

pub(super) const SESSIONS_SHOWN: usize = 24;
/// So that the first session's bar does not fill the chart.
const MIN_SLOTS: usize = 8;
const MAX_LABELS: usize = 8;
/// The top and the foot of the bars, and the room for the scale, in percent.
const TOP: f64 = 6.0;
const FOOT: f64 = 86.0;
const LEFT: f64 = 8.0;

#[derive(Serialize, Deserialize)]
pub(super) struct Chart {
    pub(super) bars: Vec<Bar>,
    /// Each grid line's height and value.
    pub(super) grid: Vec<(f64, u64)>,
    pub(super) left: f64,
    pub(super) calls: u64,
    pub(super) failed: u64,
    pub(super) published: u64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Bar {
    pub(super) x: f64,
    pub(super) width: f64,
    pub(super) middle: f64,
    pub(super) label: Option<u64>,
    pub(super) title: String,
    pub(super) parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) class: String,
    pub(super) y: f64,
    pub(super) height: f64,
}

impl Chart {
    /// The chart of `sessions`, which come newest first.
    pub(super) fn of(sessions: &[Session]) -> Self {
        let tallest = sessions.iter().map(|session| counts(session).iter().fold(0, sum)).max().unwrap_or(0);
        let half = tallest.div_ceil(2).max(2);
        let scale = (FOOT - TOP) / (2.0 * half as f64);
        let slot = (100.0 - LEFT) / sessions.len().max(MIN_SLOTS) as f64;
        let bar = |(age, session): (usize, &Session)| {
            let x = LEFT + slot * (sessions.len() - 1 - age) as f64;
            let mut y = FOOT;
            let parts = counts(session).into_iter().filter(|(_, count)| *count > 0).map(|(class, count)| {
                let height = count as f64 * scale;
                y -= height;
                Part { class: class.into(), y, height }
            });
            Bar {
                parts: parts.collect(),
                x: x + slot * 0.18,
                width: slot * 0.64,
                middle: x + slot / 2.0,
                label: (age % sessions.len().div_ceil(MAX_LABELS) == 0).then_some(session.number),
                title: format!(
                    "Session {}: {} calls, {} failed, {} published",
                    session.number,
                    session.calls,
                    session.failed_calls,
                    session.published.len()
                ),
            }
        };
        let total = |count: fn(&Session) -> u64| sessions.iter().map(count).fold(0, u64::saturating_add);
        Self {
            bars: sessions.iter().enumerate().rev().map(bar).collect(),
            grid: [0, half, half.saturating_mul(2)].map(|value| (FOOT - value as f64 * scale, value)).into(),
            left: LEFT,
            calls: total(|session| session.calls),
            failed: total(|session| session.failed_calls),
            published: total(|session| session.published.len() as u64),
        }
    }
}

fn sum(total: u64, (_, count): &(&str, u64)) -> u64 {
    total.saturating_add(*count)
}

/// A session's calls from the foot up, with the class that colours each kind.
fn counts(session: &Session) -> [(&'static str, u64); 3] {
    let published = session.published.len() as u64;
    let other = session.calls.saturating_sub(session.failed_calls).saturating_sub(published);
    [("other", other), ("published", published), ("failed", session.failed_calls)]
}
