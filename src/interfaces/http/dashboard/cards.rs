//! One platform, as the first page shows it.

use moltkeeper_actors::{Circuit, PlatformHandle, Result};
use moltkeeper_platforms::{PlatformId, Shape, Time};
use serde::{Deserialize, Serialize};

use super::words::{Moment, Tone, sentence, visible};
use crate::health::remedies::{self, Remedy};
use crate::status::verdict::{Condition, PlatformVerdict};

#[derive(Serialize, Deserialize)]
pub(super) struct PlatformCard {
    pub(super) id: PlatformId,
    pub(super) account: String,
    pub(super) state: String,
    pub(super) tone: Tone,
    pub(super) trouble: Option<String>,
    pub(super) facts: Vec<(String, String)>,
    /// The last part of each button's address, and its label.
    pub(super) buttons: Vec<(String, String)>,
    pub(super) is_paused: bool,
    pub(super) is_defunct: bool,
}

impl PlatformCard {
    pub(super) async fn of(platform: &PlatformHandle, verdict: &PlatformVerdict) -> Result<Self> {
        let (view, now) = (&verdict.view, platform.now());
        let (breaker, spec) = (&view.breaker, platform.spec());
        let when = |at: Option<Time>, or: &str| {
            at.map_or(or.into(), |at| Moment::new(at, now, platform.zone()).relative)
        };
        let trouble = match (&breaker.defunct, &breaker.last_error, &verdict.no_writes) {
            (Some(defunct), ..) => {
                Some(format!("Given up {}: {}", when(Some(defunct.since), ""), defunct.reason))
            }
            (_, Some(error), _) => Some(format!("{} failed in a row: {error}", breaker.consecutive_failures)),
            (.., Some(why)) if spec.missing_setting.is_none() => Some(format!("No writes: {why}")),
            _ => None,
        };
        let account = match (&spec.missing_setting, platform.known_account().await?.name) {
            (Some(setting), _) => format!("No credentials: set {setting}"),
            (None, Some(name)) => format!("as {}", visible(name.raw())),
            (None, None) => "Account not checked yet".into(),
        };

        let mut facts = vec![("Last success", when(breaker.last_success, "never"))];
        facts.extend((view.circuit == Circuit::Closed).then(|| ("Reads left", view.reads_left.to_string())));
        if verdict.no_writes.is_none() {
            let soonest = if verdict.condition == Condition::Untried { "not known" } else { "now" };
            facts.push(("Next post", when(view.next_post, soonest)));
            if spec.shape != Shape::Stream {
                facts.push(("Next reply", when(view.next_reply, soonest)));
            }
            facts.extend(view.replies_left.map(|left| ("Replies left", left.to_string())));
        }
        if let Some(opening) = breaker.opening.as_ref().filter(|_| view.circuit == Circuit::Open) {
            facts.push(("Cooldown ends", when(Some(opening.until), "")));
        }
        let calls = breaker.total_failures.saturating_add(breaker.total_successes);
        facts.push(("Failed calls", format!("{} of {calls}", breaker.total_failures)));

        let remedies = remedies::that_apply(platform, view, &verdict.status);
        let buttons = remedies.into_iter().map(|remedy| match remedy {
            Remedy::Probe => ("probe", "Try it now"),
            Remedy::ResetCircuit => ("reset", "Reset circuit"),
            Remedy::CheckSuspension => ("check-suspension", "Check the suspension"),
            Remedy::ClearSuspension => ("clear-suspension", "Clear the suspension"),
            Remedy::AllowOneWrite => ("allow", "Allow one write"),
        });
        let circuit = match view.circuit {
            Circuit::Open | Circuit::HalfOpen => format!(" · circuit {}", view.circuit),
            _ => String::new(),
        };
        Ok(Self {
            id: platform.id().clone(),
            account,
            state: format!("{}{circuit}", verdict.condition.label()),
            tone: match verdict.condition {
                Condition::Up => Tone::Good,
                Condition::NotUsed | Condition::Defunct | Condition::ReadOnly => Tone::Idle,
                Condition::Untried | Condition::Failing | Condition::Paused => Tone::Warn,
                Condition::Down | Condition::NeedsPerson => Tone::Bad,
            },
            trouble: trouble.map(|trouble| sentence(&trouble, platform.zone())),
            facts: facts.into_iter().map(|(name, value)| (name.into(), value)).collect(),
            buttons: buttons.map(|(to, label)| (to.into(), label.into())).collect(),
            is_paused: platform.own_pause().await?.is_some(),
            is_defunct: view.circuit == Circuit::Defunct,
        })
    }
}
