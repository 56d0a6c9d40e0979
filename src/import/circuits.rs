//! `platform-circuits.json`. Several programs wrote it, each with its own meaning for `status`.

use std::collections::BTreeMap;
use std::time::Duration;

use moltkeeper_actors::{Breaker, CircuitChange, Ctx, Defunct, Opening, PlatformHandle, Result, Table};
use moltkeeper_platforms::{Name, PlatformId, Time, Untrusted, later};
use serde::Deserialize;
use serde_with::{As, DefaultOnError};

use super::{FileReport, Kind, Plan};
use crate::health::circuit::storable_reason;
use crate::support::source::{Count, Source, Stamp, decode, entries};

pub(super) const KIND: Kind =
    Kind { usual_places: &["moltbook-mcp/platform-circuits.json"], looks_like, read };

/// For each platform, the time of the last activity in the entry that was imported. A second import skips
/// that entry, so it cannot undo a reset of the circuit.
const TAKEN: Table<PlatformId, Option<Time>> = Table::new("import.circuit");

/// The count at which the original's breaker tripped.
const TRIPS_AT: u32 = 3;
const UNKNOWN_SHOWN: usize = 60;
const TIMES: [&str; 6] =
    ["last_failure", "last_success", "last_probe", "opened_at", "half_open_at", "defunct_at"];
const ALIASES: [(&str, &str); 4] =
    [("fourclaw", "4claw"), ("colony", "thecolony"), ("mdi", "mydeadinternet"), ("bsky", "bluesky")];

/// One platform's entry in the file. An unreadable time counts as missing, which at worst lets a probe go
/// early.
#[serde_with::apply(Option<Stamp> => #[serde(with = "As::<DefaultOnError>")])]
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    consecutive_failures: Option<Count>,
    total_failures: Option<Count>,
    total_successes: Option<Count>,
    status: Option<String>,
    state: Option<String>,
    last_failure: Option<Stamp>,
    last_success: Option<Stamp>,
    last_probe: Option<Stamp>,
    opened_at: Option<Stamp>,
    half_open_at: Option<Stamp>,
    defunct_at: Option<Stamp>,
    last_error: Option<Untrusted>,
    reason: Option<Untrusted>,
    defunct_reason: Option<Untrusted>,
    notes: Option<Untrusted>,
}

fn looks_like(source: &Source) -> bool {
    let file = source.object().unwrap_or_default();
    file.values().any(|raw| entries(raw).is_some_and(|entry| entry.contains_key("consecutive_failures")))
}

fn read(source: &Source, plan: &mut Plan) -> Result<()> {
    let mut groups = BTreeMap::<String, Vec<(Name, Entry)>>::new();
    for (key, raw) in source.object()? {
        let name = Name::new(key);
        let entry: Entry = match decode(raw) {
            Ok(entry) => entry,
            Err(why) => {
                plan.skip(raw.get(), format_args!("{name}: {why}"));
                continue;
            }
        };
        let fields = entries(raw).unwrap_or_default();
        for (field, time) in TIMES.iter().filter_map(|field| Some((field, *fields.get(*field)?))) {
            if let Err(why) = decode::<Option<Stamp>>(time) {
                plan.warn(time.get(), format_args!("{name}: `{field}`: {why}; kept, without that time"));
            }
        }
        if !["", "open", "half-open", "closed", "defunct"].contains(&word(&entry.status).as_str()) {
            let problem = "`status` is not open, half-open, closed or defunct; the failure count decides";
            plan.warn(raw.get(), problem);
        }
        groups.entry(folded(name.raw())).or_default().push((name, entry));
    }
    plan.afterwards(|ctx, report| store(ctx, report, groups));
    Ok(())
}

/// One spelling for `LobChan` and `lobchan`, or `thecolony.cc` and `colony`.
fn folded(key: &str) -> String {
    let key = key.trim().to_lowercase();
    let site = key.trim_start_matches("www.").split('.').next().unwrap_or_default();
    let name: String = site.chars().filter(|c| c.is_alphanumeric()).collect();
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, canonical)| (*canonical).into())
}

async fn store(
    ctx: Ctx,
    mut report: FileReport,
    groups: BTreeMap<String, Vec<(Name, Entry)>>,
) -> Result<FileReport> {
    let (platforms, mut unknown) = (ctx.platforms.all(), Vec::new());
    for (name, group) in groups {
        let keys: Vec<_> = group.iter().map(|(key, _)| key.to_string()).collect();
        let Some(platform) = platforms.iter().find(|platform| folded(platform.id().as_str()) == name) else {
            unknown.push(keys.join(" = "));
            continue;
        };
        let deciding =
            group.iter().max_by_key(|(_, entry)| (entry.is_undated_defunct(), entry.last_active()));
        let Some((key, entry)) = deciding else { continue };
        if keys.len() > 1 {
            let why = if entry.is_undated_defunct() { "is defunct" } else { "was active last" };
            report.note(format!("Merged {} into {}; {key} {why}.", keys.join(", "), platform.id()));
        }
        let is_new = take(&ctx, platform, entry).await?;
        report.count("circuit", is_new);
        if is_new {
            let notes = shown(&entry.notes).map(|notes| format!(" Its notes: {notes}")).unwrap_or_default();
            report.note(format!("{} is {}.{notes}", platform.id(), platform.view().await?.circuit));
        }
    }
    if !unknown.is_empty() {
        let more = unknown.len().saturating_sub(UNKNOWN_SHOWN);
        unknown.truncate(UNKNOWN_SHOWN);
        unknown.extend((more > 0).then(|| format!("and {more} more")));
        let names = unknown.join(", ");
        report.note(format!(
            "Left out, as no such platform is set up here (declare one, then import again): {names}."
        ));
    }
    Ok(report)
}

/// Replaces the platform's breaker with `entry`, unless that entry was imported before or our breaker has
/// later activity. Returns whether it did.
async fn take(ctx: &Ctx, platform: &PlatformHandle, entry: &Entry) -> Result<bool> {
    let active = entry.last_active();
    let ours = platform.view().await?.breaker;
    let taken = platform.read_store(|tx, on| tx.get(&TAKEN, on)).await?;
    let ours_active =
        ours.last_failure.max(ours.last_success).max(ours.defunct.as_ref().map(|end| end.since));
    if taken.is_some_and(|taken| taken >= active) || (ours_active.is_some() && ours_active >= active) {
        return Ok(false);
    }
    let breaker = entry.breaker(ctx.policy.circuit.cooldown, platform.now());
    platform.set_circuit(CircuitChange::Replace(breaker.into())).await?;
    platform.write_store(move |tx, on| tx.put(&TAKEN, on, &active).map(|()| true)).await
}

/// One of an entry's texts, which may quote a server.
fn shown(text: &Option<Untrusted>) -> Option<String> {
    text.as_ref().and_then(storable_reason)
}

fn word(field: &Option<String>) -> String {
    field.as_deref().unwrap_or("").trim().to_lowercase().replace(['_', ' '], "-")
}

impl Entry {
    fn is_defunct(&self) -> bool {
        word(&self.status) == "defunct" || word(&self.state) == "defunct"
    }

    /// Whether the entry marks the platform defunct and has no times, so that no other entry can be shown to
    /// be later.
    fn is_undated_defunct(&self) -> bool {
        self.is_defunct() && self.last_active().is_none()
    }

    fn last_active(&self) -> Option<Time> {
        let times = [
            self.last_failure,
            self.last_success,
            self.last_probe,
            self.opened_at,
            self.half_open_at,
            self.defunct_at,
        ];
        times.into_iter().flatten().max().map(|Stamp(at)| at)
    }

    fn breaker(&self, cooldown: Duration, now: Time) -> Breaker {
        let past = |stamp: Option<Stamp>| stamp.map(|Stamp(at)| at.min(now));
        let (status, failures) = (word(&self.status), Count::of(self.consecutive_failures));
        let noted_broken =
            self.notes.as_ref().is_some_and(|notes| notes.raw().to_lowercase().contains("circuit-broken"));
        let half_open = Opening::new(past(self.half_open_at.or(self.last_failure)).unwrap_or(now), now);
        let open_since = |since| {
            past(since).map_or(half_open.clone(), |since| Opening::new(since, later(since, cooldown)))
        };

        let defunct = self.is_defunct().then(|| Defunct {
            // In the original it is the agent that gives a platform up.
            by_agent: true,
            since: past(self.defunct_at.or(self.last_failure)).unwrap_or(now),
            reason: [&self.defunct_reason, &self.reason, &self.notes]
                .into_iter()
                .find_map(shown)
                .unwrap_or("imported without a reason".into()),
        });
        let opening = match status.as_str() {
            _ if defunct.is_some() => None,
            "half-open" => Some(half_open.clone()),
            "open" => Some(open_since(self.opened_at.max(self.last_failure))),
            // The original's last version wrote "closed" when its breaker tripped, while an earlier one wrote
            // it after a reset. The notes or the failure count tell which is meant.
            "closed" if noted_broken => Some(open_since(self.last_failure)),
            _ => (failures >= TRIPS_AT).then(|| open_since(self.last_failure)),
        };
        Breaker {
            consecutive_failures: failures,
            total_failures: Count::of(self.total_failures),
            total_successes: Count::of(self.total_successes),
            last_failure: past(self.last_failure),
            last_success: past(self.last_success),
            // The original leaves its last error behind after a recovery.
            last_error: shown(&self.last_error)
                .or(shown(&self.reason))
                .filter(|_| failures > 0 || opening.is_some()),
            opening,
            defunct,
            ..Breaker::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use moltkeeper_actors::Circuit::{Closed, Defunct, HalfOpen, Open};
    use serde_json::json;

    use super::*;

    #[test]
    fn each_writers_status_is_read_as_it_was_meant() {
        let (old, recent, now) =
            ("2026-03-01T09:00:00.000Z", "2026-03-05T08:00:00.000Z", "2026-03-05T09:00:00Z");
        let cases = [
            (json!({"status": "defunct", "consecutive_failures": 0}), Defunct),
            (json!({"state": "defunct", "status": "closed"}), Defunct),
            (json!({"status": "half-open", "consecutive_failures": 5, "last_failure": recent}), HalfOpen),
            (
                json!({"status": "open", "consecutive_failures": 2, "opened_at": recent, "last_failure": old}),
                Open,
            ),
            (json!({"status": " Open", "opened_at": old, "last_failure": recent}), Open),
            (json!({"status": "open", "opened_at": old}), HalfOpen),
            (json!({"status": "closed", "consecutive_failures": 3, "last_failure": recent}), Open),
            (json!({"status": "closed", "notes": "Circuit-Broken by hand", "last_failure": recent}), Open),
            (json!({"status": "closed", "consecutive_failures": 1, "last_failure": recent}), Closed),
            (json!({"consecutive_failures": 3, "last_failure": recent}), Open),
            (json!({"consecutive_failures": 3, "last_failure": old}), HalfOpen),
            (json!({"consecutive_failures": 3, "last_failure": null}), HalfOpen),
            (json!({"consecutive_failures": "3", "last_failure": "yesterday"}), HalfOpen),
            (json!({"consecutive_failures": 3.0, "last_failure": recent}), Open),
            (json!({"consecutive_failures": 2, "last_failure": recent, "notes": "circuit-broken"}), Closed),
        ];
        let now = now.parse().unwrap();
        for (entry, expected) in cases {
            let breaker = Entry::deserialize(&entry).unwrap().breaker(Duration::from_secs(86_400), now);
            assert_eq!(breaker.circuit(now), expected, "{entry}");
        }
    }
}
