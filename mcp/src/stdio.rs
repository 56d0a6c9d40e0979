//! Standard input and output as an MCP transport.
//!
//! Each line is checked before rmcp gets it, for two reasons. rmcp silently drops a line that serde_json
//! refuses, such as a request with half an emoji or too much nesting, so the client would wait for ever. It
//! also builds every value of a line several times, so a line with very many is costly. Such requests are
//! answered here with an error.

use std::io;

use moltkeeper_actors::json_size::{self, Unreadable};
use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::MAX_MESSAGE_BYTES;

const BUFFER_BYTES: usize = 64 * 1024;

pub(crate) struct Stdio {
    lines: AsyncRwTransport<RoleServer, DuplexStream, Stdout>,
    refusals: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
    _reading: AbortOnDropHandle<io::Result<()>>,
}

impl Stdio {
    /// `closed` is cancelled when the input ends.
    pub(crate) fn new(closed: CancellationToken) -> Self {
        let ((refuse, refusals), (checked, input)) =
            (mpsc::unbounded_channel(), tokio::io::duplex(BUFFER_BYTES));
        let reading = tokio::spawn(async move {
            let _closed = closed.drop_guard();
            pass_on_lines(checked, &refuse).await
        });
        let lines =
            AsyncRwTransport::new_server(input, tokio::io::stdout()).with_max_line_length(MAX_MESSAGE_BYTES);
        Self { lines, refusals, _reading: AbortOnDropHandle::new(reading) }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            tokio::select! {
                biased;
                // In a task of its own, because rmcp may drop this future at any await.
                Some(refusal) = self.refusals.recv() => drop(tokio::spawn(self.lines.send(refusal))),
                message = self.lines.receive() => return message,
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}

async fn pass_on_lines(
    mut checked: DuplexStream,
    refuse: &mpsc::UnboundedSender<ServerJsonRpcMessage>,
) -> io::Result<()> {
    let mut stdin = BufReader::with_capacity(BUFFER_BYTES, tokio::io::stdin());
    loop {
        let mut line = Vec::new();
        if (&mut stdin).take(MAX_MESSAGE_BYTES as u64 + 2).read_until(b'\n', &mut line).await? == 0 {
            return Ok(());
        }
        let json = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
        let unreadable = json_size::check_request(json).err();
        match (unreadable.as_ref().and_then(|cause| refusal(json, cause)), unreadable) {
            (Some(refusal), _) => drop(refuse.send(refusal)),
            (None, Some(Unreadable::TooManyValues(_))) if line.len() <= MAX_MESSAGE_BYTES => {}
            // rmcp itself answers a line that is too long, or is no JSON at all.
            (None, _) => checked.write_all(&line).await?,
        }
    }
}

/// The error response to `line`, or `None` if no request id and method can be read from it.
fn refusal(line: &[u8], cause: &Unreadable) -> Option<ServerJsonRpcMessage> {
    /// Only the id is parsed. The other values are skipped, which checks their grammar but sets no limit on
    /// depth.
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }

    let Request { id, .. } = serde_json::from_slice(line).ok()?;
    let rule = match cause {
        Unreadable::TooManyValues(_) => "Send a large `state_json` as one string.",
        Unreadable::Invalid(_) => {
            "A request needs whole Unicode characters, finite numbers and fewer than 128 levels of nesting."
        }
    };
    Some(ServerJsonRpcMessage::error(
        ErrorData::invalid_request(format!("Nothing was done: {cause}. {rule}"), None),
        Some(id),
    ))
}
