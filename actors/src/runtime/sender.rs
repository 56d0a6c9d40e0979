//! The sender actor, one for each platform. Only it claims a write, sends it, and looks for it on the
//! platform if the outcome was lost.
//!
//! Its mailbox is bounded by the gateway's slots. Its handler awaits nothing but the store; the
//! attempt that is under way is a task.

use std::sync::Arc;

use moltkeeper_platforms::PlatformId;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::delivery::SendQueue;
use crate::handles::Shared;
use crate::handles::sender::SenderMessage;

pub(super) struct Sender;

impl Actor for Sender {
    type Msg = SenderMessage;
    type State = SendQueue;
    type Arguments = (Arc<Shared>, PlatformId);

    async fn pre_start(
        &self,
        myself: ActorRef<SenderMessage>,
        (shared, platform): Self::Arguments,
    ) -> Result<SendQueue, ActorProcessingErr> {
        Ok(SendQueue::start(shared, platform, myself).await?)
    }

    async fn handle(
        &self,
        _: ActorRef<SenderMessage>,
        message: SenderMessage,
        queue: &mut SendQueue,
    ) -> Result<(), ActorProcessingErr> {
        queue.handle(message).await;
        Ok(())
    }

    async fn post_stop(
        &self,
        _: ActorRef<SenderMessage>,
        queue: &mut SendQueue,
    ) -> Result<(), ActorProcessingErr> {
        queue.end_attempt().await;
        Ok(())
    }
}
