//! Runs work side by side, as the functions of tokio and futures with the same names do.
//!
//! Those are compiled anew for each future that they are given, at thousands of lines each time. These erase
//! the future's type first, so that they are compiled once.

use std::any::Any;
use std::pin::Pin;

use futures::FutureExt;
use futures::future::{BoxFuture, MaybeDone, maybe_done};
use tokio::task::JoinHandle;

use crate::{Failure, Result};

/// A value whose type is erased, so that the code that passes it on is compiled once.
pub(crate) type AnyValue = Box<dyn Any + Send>;

/// `outcome` with its type erased.
pub(crate) fn erase_type<T: Send + 'static>(outcome: Result<T>) -> Result<AnyValue> {
    Ok(Box::new(outcome?))
}

/// Undoes [`erase_type`].
pub(crate) fn restore_type<T: 'static>(outcome: Result<AnyValue>) -> Result<T> {
    match outcome?.downcast() {
        Ok(value) => Ok(*value),
        Err(_) => Err(Failure::stopped()),
    }
}

/// Runs `work` as a task of its own, and drops its value.
pub fn spawn(work: impl Future + Send + 'static) -> JoinHandle<()> {
    spawn_boxed(Box::pin(async { drop(work.await) }))
}

fn spawn_boxed(work: BoxFuture<'static, ()>) -> JoinHandle<()> {
    tokio::spawn(work)
}

/// Runs `work` on a thread of its own, where it holds up no other call. `None` if it panics.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    let value = blocking_boxed(Box::new(|| Box::new(work()))).await.ok()?;
    Some(*value.downcast().ok()?)
}

fn blocking_boxed(work: Box<dyn FnOnce() -> AnyValue + Send>) -> JoinHandle<AnyValue> {
    tokio::task::spawn_blocking(work)
}

/// Awaits all of `futures` at once. Their values are in the same order.
pub fn join_all<F: Future<Output: Send> + Send>(
    futures: impl IntoIterator<Item = F>,
) -> impl Future<Output = Vec<F::Output>> + Send {
    let mut running: Vec<Pin<Box<MaybeDone<F>>>> = Vec::new();
    for future in futures {
        running.push(Box::pin(maybe_done(future)));
    }
    async move {
        let (mut erased, mut values) = (Vec::<Running>::new(), Vec::new());
        for future in &mut running {
            erased.push(future.as_mut());
        }
        join_erased(erased).await;
        for mut future in running {
            values.extend(future.as_mut().take_output());
        }
        values
    }
}

type Running<'a> = Pin<&'a mut (dyn Future<Output = ()> + Send)>;

fn join_erased(futures: Vec<Running<'_>>) -> BoxFuture<'_, ()> {
    futures::future::join_all(futures).map(drop).boxed()
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[tokio::test]
    async fn futures_run_at_once_and_keep_their_order() {
        let (send, receive) = oneshot::channel();
        let waits = async { receive.await.unwrap() }.boxed();
        let wakes = async { send.send("first").map(|()| "second").unwrap() }.boxed();
        assert_eq!(join_all([waits, wakes]).await, ["first", "second"]);
    }

    #[tokio::test]
    async fn blocking_work_gives_its_value_or_none_for_a_panic() {
        assert_eq!(blocking(|| 7).await, Some(7));
        assert_eq!(blocking(|| -> u8 { panic!("on purpose") }).await, None);
    }
}
