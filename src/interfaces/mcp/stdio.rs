//! Standard input and output as an MCP transport.
//!
//! rmcp drops a line that serde_json refuses, even a whole request with half an emoji or too many
//! levels in it. Its client would wait for ever, so such a request is answered here.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::io::{AsyncRead, ReadBuf, Stdin, Stdout};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::owner::MAX_MESSAGE_BYTES;

pub(super) struct Stdio {
    lines: AsyncRwTransport<RoleServer, WatchedInput, Stdout>,
    refusals: mpsc::UnboundedReceiver<ServerJsonRpcMessage>,
}

impl Stdio {
    /// `closed` is cancelled when the input ends.
    pub(super) fn new(closed: CancellationToken) -> Self {
        let (refuse, refusals) = mpsc::unbounded_channel();
        let input = WatchedInput { stdin: tokio::io::stdin(), line: Vec::new(), refuse, closed };
        let lines =
            AsyncRwTransport::new_server(input, tokio::io::stdout()).with_max_line_length(MAX_MESSAGE_BYTES);
        Self { lines, refusals }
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

/// Standard input, reporting its end and the requests that rmcp will drop.
struct WatchedInput {
    stdin: Stdin,
    /// The line so far. It stops growing once it is too long, which rmcp answers itself.
    line: Vec<u8>,
    refuse: mpsc::UnboundedSender<ServerJsonRpcMessage>,
    closed: CancellationToken,
}

impl WatchedInput {
    fn watch(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            if self.line.len() <= MAX_MESSAGE_BYTES {
                self.line.extend_from_slice(piece);
            }
            if piece.ends_with(b"\n") {
                let line = std::mem::take(&mut self.line);
                if line.len() <= MAX_MESSAGE_BYTES
                    && let Some(refusal) = refusal(&line)
                {
                    // The receiver is dropped only together with this reader.
                    self.refuse.send(refusal).ok();
                }
            }
        }
    }
}

impl AsyncRead for WatchedInput {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (start, had_room) = (buffer.filled().len(), buffer.remaining() > 0);
        let read = ready!(Pin::new(&mut self.stdin).poll_read(context, buffer));
        match &buffer.filled()[start..] {
            [] if had_room => self.closed.cancel(),
            bytes => self.watch(bytes),
        }
        Poll::Ready(read)
    }
}

/// The answer to a line that is a request by JSON's grammar, but holds a value that cannot be read.
fn refusal(line: &[u8]) -> Option<ServerJsonRpcMessage> {
    /// Skipped values are checked for grammar only, at any depth.
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }

    let cause = serde_json::from_slice::<serde_json::Value>(line).err()?;
    let Request { id, .. } = serde_json::from_slice(line).ok()?;
    let message = format!(
        "Nothing was done: {cause}. A request needs whole Unicode characters, finite numbers and fewer than 128 levels of nesting."
    );
    Some(ServerJsonRpcMessage::error(ErrorData::invalid_request(message, None), Some(id)))
}
