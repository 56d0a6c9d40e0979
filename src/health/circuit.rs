//! A platform's circuit, as tools and commands show it.

use std::fmt::Write;

use moltkeeper_actors::{Circuit, PlatformHandle, PlatformView, Result};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted, Zone, span};
use serde::Serialize;

use crate::guidance::MAX_CHARS;

#[derive(Serialize)]
pub(super) struct CircuitSummary {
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
    pub(super) async fn of(platform: &PlatformHandle) -> Result<Self> {
        let PlatformView { circuit, breaker, .. } = platform.view().await?;
        let opening = breaker.opening.as_ref().filter(|_| circuit == Circuit::Open);
        let defunct = breaker.defunct.map(|one| DefunctSince { since: one.since, reason: one.reason });
        let probes_early = platform.policy().circuit.early_probe;
        let probed_early = opening.filter(|opening| probes_early && opening.next_early_probe < opening.until);
        Ok(Self {
            platform: platform.id().clone(),
            circuit,
            open_until: opening.map(|opening| opening.until),
            early_probe_at: probed_early.map(|opening| opening.next_early_probe),
            defunct,
            calls: Counts { ok: breaker.total_successes, failed: breaker.total_failures },
            probes: Counts { ok: breaker.successful_probes, failed: breaker.failed_probes },
            failures_in_a_row: breaker.consecutive_failures,
            last_success_at: breaker.last_success,
            last_error: breaker.last_error,
        })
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

/// `text` made safe to store in a breaker, unless it is blank. A breaker's texts are printed without markers
/// being added, so anything more than a plain name gets them here.
pub(crate) fn storable_reason(text: &Untrusted) -> Option<String> {
    if text.is_blank() {
        return None;
    }
    Some(Name::new(text.raw()).bare().map_or_else(|| text.line(MAX_CHARS), str::to_owned))
}
