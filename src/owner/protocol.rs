//! What a front and its owner say to each other: one JSON value a line, over the Unix socket.

use std::collections::BTreeMap;
use std::io;

use futures::StreamExt;
use moltkeeper_actors::{Caller, Form, Reply};
use moltkeeper_mcp::MAX_MESSAGE_BYTES;
use moltkeeper_platforms::Spec;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use tokio::sync::Mutex;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::commands::Command;
use crate::settings::Credentials;
use crate::support::progress::Step;

/// What a front and an owner must agree on. Raise the last number when a message changes, so that
/// two builds of one release do not take each other's messages for a broken connection.
pub(crate) const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), ", protocol 3");

/// A front's first line. Its fields must never change, so that any version can stop or replace any other.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub(super) version: String,
    pub(super) intent: Intent,
    /// An [`Introduction`], if the versions agree.
    pub(super) introduction: Option<Box<RawValue>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Intent {
    Use,
    Stop,
    /// Stop, if it was started automatically.
    TakeOver,
    /// Say what the platforms can do, and nothing more. An owner of an earlier release hangs up.
    Describe,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Introduction {
    pub(super) caller: Caller,
    pub(super) file_digest: String,
    pub(super) overrides: BTreeMap<String, String>,
    pub(super) credentials: Credentials,
    /// Whether the front's command may run under the owner's settings if config.toml has changed since the
    /// owner read it.
    pub(super) takes_owners_settings: bool,
}

/// The owner's answer to a [`Hello`]. Its variants never change either.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Welcome {
    Ready,
    Stopping {
        pid: u32,
    },
    Refused(String),
    /// Only in answer to [`Intent::Describe`].
    Described(Description),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    pub(super) platforms: Vec<Spec>,
    /// Whether a front started this owner, which then gives way to one with another config.toml.
    pub(super) automatic: bool,
    pub(super) file_digest: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Task {
    /// A tool call. Its arguments stay raw and are parsed separately, so that this message's own nesting does
    /// not count towards their depth limit.
    Call {
        tool: String,
        arguments: Box<RawValue>,
        form: Form,
    },
    Operate(Command),
}

#[derive(Serialize, Deserialize)]
pub(super) enum FromFront<T = Task> {
    Start(u64, T),
    Cancel(u64),
}

#[derive(Serialize, Deserialize)]
pub(super) enum FromOwner {
    /// Sent before the task begins, so a front that never hears it knows that nothing was done.
    Started,
    Progress(Step),
    Done(Reply),
}

pub(super) struct Reader(FramedRead<OwnedReadHalf, LinesCodec>);
pub(super) struct Writer(Mutex<OwnedWriteHalf>);

pub(super) fn split(stream: UnixStream) -> (Reader, Writer) {
    let (read, write) = stream.into_split();
    let codec = LinesCodec::new_with_max_length(2 * MAX_MESSAGE_BYTES);
    (Reader(FramedRead::new(read, codec)), Writer(Mutex::new(write)))
}

impl Reader {
    /// The next line, or `None` once the other side has gone or makes no sense.
    pub(super) async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        serde_json::from_str(&self.0.next().await?.ok()?).ok()
    }
}

impl Writer {
    pub(super) async fn send(&self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.0.lock().await.write_all(&line).await
    }
}
