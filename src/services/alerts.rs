//! Tells the operator's webhook of each event that needs a person, once.
//!
//! The address is the operator's and the words are ours, so neither the address guard nor the mode applies.

use std::fmt;
use std::time::Duration;

use moltkeeper_actors::records::account::Problem;
use moltkeeper_actors::{Ctx, Result, Table, Tx};
use moltkeeper_platforms::{Method, PlatformId, Time, later};
use secrecy::SecretString;
use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};
use url::{Position, Url};

use crate::app::App;
use crate::support::notices;

const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(3_600);
/// After this many failures, `status` and the next briefing say so.
const FAILURES_WORTH_A_NOTICE: u32 = 3;
/// A path and query shorter than this hold no token.
const SHORTEST_TOKEN: usize = 16;

/// The latest event of each platform and kind. A row stays after its event has cleared, because
/// an owner that lacks the platform's key sees no concern, and the next owner sees it again.
const ALERTS: Table<(PlatformId, String), Alert> = Table::new("alert");

/// The `[alerts]` settings.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct AlertSettings {
    pub(crate) webhook: Option<Webhook>,
}

impl AlertSettings {
    /// The webhook as a credential to keep out of results and posts, unless it is too plain to be one.
    pub(crate) fn held(&self) -> Option<SecretString> {
        let Webhook(url) = self.webhook.as_ref()?;
        let has_token = url[Position::BeforePath..].len() >= SHORTEST_TOKEN || url.password().is_some();
        has_token.then(|| url.as_str().into())
    }
}

/// By hand, because serde's messages quote a value that is in the wrong place.
impl TryFrom<toml::Value> for AlertSettings {
    type Error = String;

    fn try_from(section: toml::Value) -> Result<Self, String> {
        let section = section.as_table().ok_or("expected a table with the key `webhook`")?;
        if let Some(unknown) = section.keys().find(|key| *key != "webhook") {
            return Err(format!("unknown field `{unknown}`, expected `webhook`"));
        }
        let webhook = section.get("webhook").map(|given| {
            let url = given.as_str().and_then(|text| Url::parse(text).ok());
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
            url.map(Webhook).ok_or("`webhook` must be a URL that begins with https:// or http://")
        });
        Ok(Self { webhook: webhook.transpose()? })
    }
}

/// An address that may hold a token. Nothing prints it.
#[derive(Clone)]
pub(crate) struct Webhook(Url);

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Webhook")
    }
}

/// A digest, which is enough to tell whether two processes have the same settings.
impl Serialize for Webhook {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(Sha256::digest(self.0.as_str())))
    }
}

#[derive(Serialize, Deserialize)]
struct Alert {
    concern: Problem,
    failures: u32,
    /// `None` once it has been delivered.
    send_at: Option<Time>,
}

#[derive(Serialize)]
struct Body<'a> {
    /// The same for each attempt at one event.
    id: String,
    /// Chat services render these two, so they hold none of the platform's words.
    text: &'a str,
    content: &'a str,
    #[serde(flatten)]
    concern: &'a Problem,
}

/// The job: notes new events, and delivers those whose turn has come.
pub(crate) async fn deliver_due(ctx: Ctx) -> Result<()> {
    let Some(webhook) = &App::of(&ctx)?.settings.file.alerts.webhook else { return Ok(()) };
    let problems = crate::engagement::problems::all(&ctx).await?;
    let due = ctx.state().write(|tx| note_events(tx, problems)).await?;
    let deliveries = due.into_iter().map(|alert| deliver(&ctx, webhook, alert));
    futures::future::join_all(deliveries).await.into_iter().collect()
}

fn row(concern: &Problem) -> (PlatformId, String) {
    (concern.platform.clone(), concern.kind.clone())
}

/// Returns the alerts to send now.
fn note_events(tx: &mut Tx, problems: Vec<Problem>) -> Result<Vec<Alert>> {
    let now = tx.now();
    for concern in problems {
        let row = row(&concern);
        if tx.get(&ALERTS, &row)?.is_none_or(|known| known.concern.since != concern.since) {
            tx.put(&ALERTS, &row, &Alert { concern, failures: 0, send_at: Some(now) })?;
        }
    }
    let mut alerts = tx.scan(&ALERTS, &()).map(|row| Ok(row?.1)).collect::<Result<Vec<Alert>>>()?;
    alerts.retain(|alert| alert.send_at.is_some_and(|at| at <= now));
    Ok(alerts)
}

async fn deliver(ctx: &Ctx, webhook: &Webhook, mut alert: Alert) -> Result<()> {
    let failure = post(ctx, webhook, &alert.concern).await.err();
    let recorded = ctx.state().write(move |tx| {
        alert.send_at = None;
        if let Some(cause) = failure {
            let wait = (FIRST_RETRY * (1 << alert.failures.min(16))).min(LONGEST_RETRY);
            (alert.failures, alert.send_at) = (alert.failures.saturating_add(1), Some(later(tx.now(), wait)));
            tracing::warn!(cause, ?wait, "alert not delivered");
            if alert.failures == FAILURES_WORTH_A_NOTICE {
                notices::post(tx, format!("The operator's webhook has not taken an alert ({cause})."))?;
            }
        }
        tx.put(&ALERTS, &row(&alert.concern), &alert)
    });
    recorded.await
}

/// A failure is only a kind or a status: an error's words or the answer could repeat the address.
async fn post(ctx: &Ctx, webhook: &Webhook, concern: &Problem) -> Result<(), String> {
    let Problem { platform, kind, since, remedy, .. } = concern;
    let text = format!("moltkeeper needs a person for {platform} ({kind}). {remedy}.");
    let id = format!("{platform}:{kind}:{}", since.timestamp_millis());
    let body = Body { id, text: &text, content: &text, concern };
    match ctx.http().request(Method::POST, webhook.0.clone()).json(&body).send().await {
        Ok(response) if (200..300).contains(&response.status()) => Ok(()),
        Ok(response) => Err(format!("HTTP {}", response.status())),
        Err(error) => Err(error.kind.label().into()),
    }
}
