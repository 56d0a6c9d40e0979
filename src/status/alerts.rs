//! Tells the operator's webhook of each event that needs a person, once.
//!
//! The operator chose the address and moltkeeper writes the words, so neither the guard against private
//! addresses nor the mode applies.

use std::time::Duration;

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::tasks::join_all;
use moltkeeper_actors::{Ctx, Result, Table, Tx};
use moltkeeper_platforms::{Http, Method, PlatformId, Time, later};
use serde::{Deserialize, Serialize};

use super::verdict::Verdict;
use crate::guidance::notices;
use crate::settings::alerts::Webhook;

const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3_600);
/// After this many failures, `status` and the next briefing say so.
const FAILURES_WORTH_A_NOTICE: u32 = 3;

/// The latest event of each platform and kind. A row stays after its problem has cleared. Otherwise a process
/// that lacks the platform's key, and so sees no problem, would remove it, and the next process would send
/// the alert again.
const ALERTS: Table<(PlatformId, String), Alert> = Table::incidental("alert");

#[derive(Serialize, Deserialize)]
struct Alert {
    #[serde(rename = "concern")]
    problem: Problem,
    /// What else was not well at the time.
    #[serde(default)]
    cautions: Vec<Problem>,
    failures: u32,
    /// When to try sending it next. `None` once it has been delivered.
    send_at: Option<Time>,
}

#[derive(Serialize)]
struct Body<'a> {
    /// Identifies the event. It is the same in every attempt to deliver it.
    id: String,
    /// Chat services display `text` or `content` as a message, so these hold none of the platform's words.
    text: &'a str,
    content: &'a str,
    #[serde(flatten)]
    problem: &'a Problem,
    cautions: &'a [Problem],
}

/// The background job. It records which of the verdict's problems are new and delivers the alerts that are
/// due. Returns when the next one is due.
pub(crate) async fn deliver_due(ctx: Ctx, webhook: Webhook) -> Result<Option<Time>> {
    let Verdict { needs_a_person, cautions, .. } = Verdict::reach(&ctx).await?;
    let due = ctx.state.write(|tx| note_events(tx, needs_a_person, cautions)).await?;
    let deliveries = due.into_iter().map(|alert| deliver(&ctx, &webhook, alert));
    join_all(deliveries).await.into_iter().collect::<Result<()>>()?;
    ctx.state.read(|tx| Ok(all(tx)?.iter().filter_map(|alert| alert.send_at).min())).await
}

fn all(tx: &Tx) -> Result<Vec<Alert>> {
    tx.scan(&ALERTS, &()).values().collect()
}

fn row(problem: &Problem) -> (PlatformId, String) {
    (problem.platform.clone(), problem.kind.clone())
}

/// Stores an alert for each problem that is new, and returns the alerts to send now.
fn note_events(tx: &mut Tx, problems: Vec<Problem>, cautions: Vec<Problem>) -> Result<Vec<Alert>> {
    let now = tx.now();
    for problem in problems {
        let row = row(&problem);
        if tx.get(&ALERTS, &row)?.is_none_or(|known| known.problem.since != problem.since) {
            let alert = Alert { problem, cautions: cautions.clone(), failures: 0, send_at: Some(now) };
            tx.put(&ALERTS, &row, &alert)?;
        }
    }
    let mut alerts = all(tx)?;
    // A retry time beyond the longest wait was set by a clock that was ahead, so that alert is due too.
    alerts.retain(|alert| alert.send_at.is_some_and(|at| at <= now || at > later(now, LONGEST_RETRY)));
    Ok(alerts)
}

async fn deliver(ctx: &Ctx, webhook: &Webhook, mut alert: Alert) -> Result<()> {
    let failure = post(&ctx.http, webhook, &alert).await.err();
    let recorded = ctx.state.write(move |tx| {
        alert.send_at = None;
        if let Some(cause) = failure {
            let wait = (FIRST_RETRY * (1 << alert.failures.min(16))).min(LONGEST_RETRY);
            (alert.failures, alert.send_at) = (alert.failures.saturating_add(1), Some(later(tx.now(), wait)));
            tracing::warn!(kind = cause, ?wait, "alert not delivered");
            if alert.failures == FAILURES_WORTH_A_NOTICE {
                notices::post(tx, format!("The operator's webhook has not taken an alert ({cause})."))?;
            }
        }
        tx.put(&ALERTS, &row(&alert.problem), &alert)
    });
    recorded.await
}

/// Sends one alert. An error is only a kind or an HTTP status, because the error's text or the response could
/// repeat the secret address.
async fn post(http: &Http, webhook: &Webhook, Alert { problem, cautions, .. }: &Alert) -> Result<(), String> {
    let Problem { platform, kind, since, remedy, .. } = problem;
    let text = format!("moltkeeper needs a person for {platform} ({kind}). {remedy}.");
    let id = format!("{platform}:{kind}:{}", since.timestamp_millis());
    let body = Body { id, text: &text, content: &text, problem, cautions };
    match http.request(Method::POST, webhook.url().clone()).json(&body).send().await {
        Ok(response) if (200..300).contains(&response.status()) => Ok(()),
        Ok(response) => Err(format!("HTTP {}", response.status())),
        Err(error) => Err(error.kind.label().into()),
    }
}
