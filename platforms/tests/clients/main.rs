//! Each client against the sandbox, with no actor in between: what it reads, sends and reports.
#![allow(clippy::unwrap_used, reason = "a failed step is a failed test")]

mod bluesky;
mod chatr;
mod moltbook;
mod rig;
