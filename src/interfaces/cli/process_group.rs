//! A command and everything that it starts, ended together.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::process::Child;

#[derive(Clone, Copy)]
pub(super) struct ProcessGroup(Pid);

impl ProcessGroup {
    /// The group that the process `id` leads.
    pub(super) fn led_by(id: u32) -> Option<Self> {
        // Refuse id 1, because `kill` takes group 1 to mean every process.
        Pid::from_raw(id.try_into().ok()?).filter(|leader| !leader.is_init()).map(Self)
    }

    /// Sends `signal` to every member, and SIGKILL to those that are left after `grace`.
    /// A `leader` that is our child is reaped meanwhile, since it counts as a member until then.
    pub(super) async fn end(self, signal: Signal, grace: Duration, mut leader: Option<&mut Child>) {
        if kill_process_group(self.0, signal).is_err() {
            return;
        }
        // Wake any stopped member, since it would not act on `signal` until it is continued.
        let _ = kill_process_group(self.0, Signal::CONT);
        let emptied = async {
            if let Some(leader) = &mut leader {
                drop(leader.wait().await);
            }
            while test_kill_process_group(self.0).is_ok() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        if tokio::time::timeout(grace, emptied).await.is_err() {
            let _ = kill_process_group(self.0, Signal::KILL);
        }
    }
}
