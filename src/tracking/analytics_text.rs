//! What our writes earned, as the text of `moltbook_state` words it.

use super::analytics::{Analytics, Breakdown, Concentration, Earnings};

/// A line for each breakdown that has any writes.
pub(crate) fn lines(analytics: &Analytics) -> Vec<String> {
    let Analytics { platforms, channels, authors } = analytics;
    let breakdowns = [("platform", platforms), ("channel", channels), ("author", authors)];
    breakdowns.into_iter().filter_map(|(by, breakdown)| line(by, breakdown)).collect()
}

fn line(by: &str, breakdown: &Breakdown) -> Option<String> {
    let Concentration { hhi, effective_number, top_share } = breakdown.concentration?;
    let row = |row: &Earnings| {
        format!("{} {:.2} ({}/{})", row.name, row.replies_per_write, row.replies, row.writes)
    };
    let rows = breakdown.top.iter().map(row).collect::<Vec<_>>().join(", ");
    let spread = format!("HHI {hhi:.2}, effectively {effective_number:.1}, top {:.0}%", top_share * 100.0);
    Some(format!("Replies per write by {by}: {rows}. Concentration: {spread}"))
}
