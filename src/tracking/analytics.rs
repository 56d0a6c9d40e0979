//! What our writes earn, and how concentrated they are. Read from running totals.

use std::cmp::Reverse;
use std::collections::HashMap;

use moltkeeper_actors::{Result, State, Tx};
use serde::Serialize;

use super::stats::{self, CHANNELS, TOTALS, Totals, Yield};
use crate::people::blocklist::Blocklist;

/// How many rows of each breakdown are kept.
const TOP: usize = 5;

/// Replies earned per write, by platform, by channel and by author.
#[derive(Serialize)]
pub(crate) struct Analytics {
    pub(crate) platforms: Breakdown,
    pub(crate) channels: Breakdown,
    pub(crate) authors: Breakdown,
}

/// Our writes, split by where or to whom they went.
#[derive(Serialize)]
pub(crate) struct Breakdown {
    /// Those that got the most of our writes.
    pub(crate) top: Vec<Earnings>,
    /// How unevenly the writes are spread over all rows, not only `top`. `None` before the first write.
    pub(crate) concentration: Option<Concentration>,
}

/// What our writes to one platform, channel or author earned.
#[derive(Serialize)]
pub(crate) struct Earnings {
    /// The name as `status --json` gives it. A name from a platform that does not look like a plain name is
    /// put between untrusted-content markers.
    pub(crate) name: String,
    pub(crate) writes: u64,
    /// Answers to those writes. Mentions, and comments on anything older, are not among them.
    pub(crate) replies: u64,
    pub(crate) replies_per_write: f64,
    /// How many other messages were addressed to us. In a chat room all messages count here.
    #[serde(skip)]
    pub(crate) others: u64,
}

/// How unevenly our writes are spread.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Concentration {
    /// The Herfindahl-Hirschman index: the sum of the squared shares, 1 if all went to one place.
    pub(crate) hhi: f64,
    /// How many equal shares would give that index.
    pub(crate) effective_number: f64,
    /// The largest share.
    pub(crate) top_share: f64,
}

impl Analytics {
    /// Covers every platform. Blocked and muted authors are left out, and so are their replies.
    pub(crate) async fn load(state: &State, blocklist: &Blocklist) -> Result<Self> {
        let blocklist = blocklist.clone();
        state.write(move |tx| Self::gather(tx, &blocklist)).await
    }

    /// As [`load`](Self::load), within a batch.
    pub(crate) fn gather(tx: &mut Tx, blocklist: &Blocklist) -> Result<Self> {
        let (mut platforms, mut channels, mut authors) = (Vec::new(), Vec::new(), Vec::new());
        let mut hidden_replies: HashMap<_, u64> = HashMap::new();
        for row in tx.scan(&TOTALS, &()) {
            let (platform, Totals { mut earned, .. }) = row?;
            for author in stats::hidden_authors(tx, blocklist, &platform)? {
                earned.leave_out(&author);
                for (channel, replies) in author.answers_in {
                    *hidden_replies.entry((platform.clone(), channel)).or_default() += replies;
                }
            }
            platforms.extend(Earnings::of(earned, || platform.to_string()));
        }
        for (platform, author) in stats::answered_authors(tx)? {
            if !blocklist.hides(&platform, &author.name) {
                authors.extend(Earnings::of(author.earned, || format!("{platform}/{}", author.name)));
            }
        }
        for row in tx.scan(&CHANNELS, &()) {
            let (key, mut channel) = row?;
            let hidden = hidden_replies.get(&key).copied().unwrap_or_default();
            channel.earned.answers = channel.earned.answers.saturating_sub(hidden);
            channels.extend(Earnings::of(channel.earned, || format!("{}/{}", key.0, channel.name)));
        }
        let [platforms, channels, authors] = [platforms, channels, authors].map(Breakdown::of);
        Ok(Self { platforms, channels, authors })
    }
}

impl Earnings {
    fn of(earned: Yield, name: impl FnOnce() -> String) -> Option<Self> {
        let Yield { writes, answers: replies, replies: heard } = earned;
        (writes > 0).then(|| Self {
            name: name(),
            writes,
            replies,
            replies_per_write: replies as f64 / writes as f64,
            others: heard.saturating_sub(replies),
        })
    }
}

impl Breakdown {
    fn of(mut rows: Vec<Earnings>) -> Self {
        rows.sort_by_key(|row| Reverse((row.writes, row.replies)));
        let total: f64 = rows.iter().map(|row| row.writes as f64).sum();
        let share = |row: &Earnings| row.writes as f64 / total;
        let hhi: f64 = rows.iter().map(|row| share(row).powi(2)).sum();
        let top_share = rows.first().map(share);
        let concentration =
            top_share.map(|top_share| Concentration { hhi, effective_number: hhi.recip(), top_share });
        rows.truncate(TOP);
        Self { top: rows, concentration }
    }
}
