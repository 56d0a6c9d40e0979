//! A call's side of the sender: it submits an entry and waits to hear what became of it.

use std::time::Duration;

use super::WriteReport;
use crate::handles::Origin;
use crate::handles::sender::{Listener, SenderMessage, Task, Trigger};
use crate::journal::ledger::{self, UNREPORTED};
use crate::journal::{Entry, Stage};
use crate::{Durability, Failure, PlatformHandle, Result};

/// A call stops listening this long before its deadline, to have time to report.
const TIME_TO_REPORT: Duration = Duration::from_secs(2);

/// Has the sender do `task` for `entry`, and reports how far the entry came within this call.
pub(super) async fn listen(platform: &PlatformHandle, entry: Entry, task: Task) -> Result<WriteReport> {
    let call = platform.call();
    let needs_sender = match (&entry.stage, &task) {
        (Stage::Held | Stage::Scheduled { .. }, task) => matches!(task, Task::Send(Trigger::New)),
        (stage, Task::Send(_)) => stage.is_open() && call.may_send(),
        (stage, _) => stage.is_open(),
    };
    let tells_agent = call.origin() == Origin::Agent && !matches!(task, Task::Settle);
    let report = if needs_sender { ask_sender(platform, entry, task).await? } else { unchanged(entry) };
    if !report.entry.stage.is_open() && tells_agent && !call.is_cancelled() {
        let id = report.entry.id;
        platform.state().note(Durability::Soon, move |tx| {
            tx.remove(&UNREPORTED, &id);
            Ok(())
        });
    }
    Ok(report)
}

async fn ask_sender(platform: &PlatformHandle, entry: Entry, task: Task) -> Result<WriteReport> {
    let id = entry.id;
    if let Some(sender) = platform.address.sender.running().await {
        let (listener, mut report) = Listener::new(platform.clone(), task);
        let leave = SenderMessage::Leave(listener.id);
        drop(sender.cast(SenderMessage::Submit(Box::new((entry, listener)))));
        let heard = tokio::select! {
            biased;
            heard = &mut report => Some(heard),
            () = platform.call().interrupted() => None,
            () = tokio::time::sleep(platform.time_left().saturating_sub(TIME_TO_REPORT)) => None,
        };
        let heard = match heard {
            Some(heard) => heard,
            None => {
                drop(sender.cast(leave));
                report.await
            }
        };
        if let Ok(report) = heard {
            return report;
        }
        // The sender died. Its successor marks an interrupted send as unknown before it takes any work.
        platform.address.sender.running().await;
    }
    let entry = platform.state().read(move |tx| ledger::get(tx, id)).await?;
    let crashed = format!("{}'s sender crashed and is being restarted", platform.id());
    let failure = entry.stage.is_open().then(|| Failure::internal(crashed));
    Ok(WriteReport { failure, ..unchanged(entry) })
}

fn unchanged(entry: Entry) -> WriteReport {
    WriteReport { entry, failure: None, repeated: true, warnings: Vec::new() }
}
