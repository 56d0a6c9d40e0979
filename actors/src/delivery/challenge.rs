//! Passing on the agent's answer to a challenge. We never work one out ourselves.

use moltkeeper_platforms::{Name, Verdict};

use super::attempt::{Delivery, Trigger};
use crate::handles::platform::Lane;
use crate::journal::entry::Event;
use crate::journal::{Entry, Stage, WriteReport, ledger};
use crate::records::account::ACCOUNT_STATUS;
use crate::{Failure, FailureKind, PlatformHandle, Result};

/// Sends `answer` for the open challenge `code`, past the breaker, the pacing and every cap.
pub async fn verify(link: &PlatformHandle, code: &str, answer: f64) -> Result<WriteReport> {
    if !link.ctx().may_send() {
        return Err(Failure::new(
            FailureKind::NotAllowed,
            format!("the mode is {}, so no answer was sent", link.ctx().mode()),
        ));
    }
    // Without the turn the answer still goes: a challenge cannot wait, and the claim below is atomic.
    let _turn = Delivery::turn(link).await;
    let (entry, code) = challenged(link, code.trim()).await?;
    let mut delivery = Delivery::new(link, entry, Trigger::Repeat);
    // An earlier answer may have arrived. Only if the content is still pending does another go.
    delivery.settle().await?;
    if !delivery.record(Event::Answering(true)).await? {
        return delivery.report().await;
    }
    delivery.sends += 1;
    match link
        .run(Lane::Urgent, move |platform, call| async move { platform.answer(&call, &code, answer).await })
        .await
    {
        Ok(Verdict::AlreadyAnswered) => {
            delivery.settle().await?;
            // Whatever the look showed, the one try is used.
            delivery.record(Event::Answering(true)).await?;
        }
        Ok(verdict) => drop(delivery.record(Event::Judged(verdict)).await?),
        Err(failure) => {
            let never_arrived =
                matches!(failure.kind, FailureKind::Platform(kind) if !kind.may_have_happened());
            if never_arrived {
                delivery.record(Event::Answering(false)).await?;
            }
            delivery.settle().await?;
            delivery.failure = delivery.entry.stage.is_open().then_some(failure);
        }
    }
    delivery.report().await
}

async fn challenged(link: &PlatformHandle, code: &str) -> Result<(Entry, Name)> {
    let mut open =
        link.ctx().state().write(ledger::age).await?.into_iter().filter_map(|entry| match &entry.stage {
            Stage::Challenged { challenge, .. } if entry.platform == *link.id() => {
                Some((challenge.code.clone(), entry))
            }
            _ => None,
        });
    let cause = match open.next() {
        Some((open_code, entry)) if open_code.raw() == code => return Ok((entry, open_code)),
        Some((open_code, _)) => format!("that is not the open challenge, whose code is {open_code}. Nothing was sent"),
        None => "no challenge is open: that one was already answered or has expired, as the outbox shows. Nothing was sent".into(),
    };
    Err(Failure::new(FailureKind::NotFound, cause))
}

/// For the operator only: lets one write past the stop that failed challenges caused. Returns
/// whether there was such a stop.
pub async fn allow_one_write(link: &PlatformHandle) -> Result<bool> {
    let (id, max_failed) = (link.id().clone(), link.ctx().policy().conduct.max_failed_challenges);
    let allowed = link.ctx().state().write(move |tx| {
        tx.update(&ACCOUNT_STATUS, &id, |status| {
            status.one_write_allowed = status.failed_challenges >= max_failed;
            status.one_write_allowed
        })
    });
    allowed.await
}
