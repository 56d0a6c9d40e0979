//! A platform's circuit and its budget for writing, as tools and commands show them.

use std::fmt::Write;

use moltkeeper_actors::{Circuit, CircuitPolicy, PlatformView};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted, Zone, span};
use serde::Serialize;

use crate::guidance::MAX_CHARS;

#[derive(Serialize)]
pub(crate) struct CircuitSummary {
    platform: PlatformId,
    circuit: Circuit,
    open_until: Option<Time>,
    /// A session that begins from this time on probes the open circuit.
    early_probe_at: Option<Time>,
    defunct: Option<DefunctSince>,
    calls: Counts,
    probes: Counts,
    failures_in_a_row: u32,
    last_success_at: Option<Time>,
    last_error: Option<String>,
}

#[derive(Serialize)]
struct DefunctSince {
    since: Time,
    reason: String,
}

#[derive(Serialize)]
struct Counts {
    ok: u64,
    failed: u64,
}

impl CircuitSummary {
    pub(crate) fn new(platform: &PlatformId, view: PlatformView, policy: &CircuitPolicy) -> Self {
        let breaker = view.breaker;
        let opening = breaker.opening.as_ref().filter(|_| view.circuit == Circuit::Open);
        let probed_early =
            opening.filter(|opening| policy.early_probe && opening.next_early_probe < opening.until);
        Self {
            platform: platform.clone(),
            circuit: view.circuit,
            open_until: opening.map(|opening| opening.until),
            early_probe_at: probed_early.map(|opening| opening.next_early_probe),
            defunct: breaker
                .defunct
                .map(|defunct| DefunctSince { since: defunct.since, reason: defunct.reason }),
            calls: Counts { ok: breaker.total_successes, failed: breaker.total_failures },
            probes: Counts { ok: breaker.successful_probes, failed: breaker.failed_probes },
            failures_in_a_row: breaker.consecutive_failures,
            last_success_at: breaker.last_success,
            last_error: breaker.last_error,
        }
    }

    pub(super) fn line(&self, now: Time, zone: &Zone) -> String {
        let mut line = format!("{}: {}", self.platform, self.circuit);
        if let Some(defunct) = &self.defunct {
            let _ = write!(line, " since {} ({})", zone.stamp(defunct.since), defunct.reason);
        }
        if let Some(until) = self.open_until {
            let _ = write!(line, " until {}", zone.stamp(until));
        }
        if let Some(at) = self.early_probe_at {
            let _ = write!(line, " (a session that begins in {} or later probes it)", span(now, at));
        }
        let _ = write!(line, "; calls {} ok, {} failed", self.calls.ok, self.calls.failed);
        if self.probes.ok > 0 || self.probes.failed > 0 {
            let _ = write!(line, "; probes {} ok, {} failed", self.probes.ok, self.probes.failed);
        }
        if let Some(at) = self.last_success_at {
            let _ = write!(line, "; last success {} ago", span(at, now));
        }
        if let Some(error) = &self.last_error {
            let _ = write!(line, "; {} failed in a row, last: {error}", self.failures_in_a_row);
        }
        line
    }
}

/// Words for when the next post and the next reply may be sent. The reply's also say how many are left today.
pub(crate) fn next_writes(
    post: Option<Time>,
    reply: Option<Time>,
    replies_left: Option<u32>,
    now: Time,
) -> [String; 2] {
    let when = |next: Option<Time>| next.map_or("now".into(), |at| format!("in {}", span(now, at)));
    let left = replies_left.map(|left| format!(" ({left} left today)")).unwrap_or_default();
    [when(post), when(reply) + &left]
}

/// `text` made safe to store in a breaker, unless it is blank. A breaker's texts are printed without markers
/// being added, so anything more than a plain name gets them here.
pub(crate) fn storable_reason(text: &Untrusted) -> Option<String> {
    if text.is_blank() {
        return None;
    }
    Some(Name::new(text.raw()).bare().map_or_else(|| text.line(MAX_CHARS), str::to_owned))
}
