//! A client of a server that runs as a child process.

use futures::future::BoxFuture;
use moltkeeper_actors::JsonObject;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use tokio::process::Command;

use crate::{Error, failed};

/// A connection to a server.
pub struct Client(RunningService<RoleClient, ()>);

/// The result of a call.
pub struct Called {
    /// Its blocks of text, joined.
    pub text: String,
    /// Whether the server marked it as an error.
    pub is_error: bool,
}

impl Client {
    /// Starts `server` and connects to it.
    pub fn start(server: Command) -> BoxFuture<'static, Result<Self, Error>> {
        Box::pin(async {
            let server = TokioChildProcess::new(server).map_err(failed)?;
            ().serve(server).await.map(Self).map_err(failed)
        })
    }

    /// Calls `tool`.
    pub fn call(&self, tool: &'static str, arguments: JsonObject) -> BoxFuture<'_, Result<Called, Error>> {
        Box::pin(async move {
            let request = CallToolRequestParams::new(tool).with_arguments(arguments);
            let result = self.0.call_tool(request).await.map_err(failed)?;
            let text = result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str()));
            Ok(Called { text: text.collect(), is_error: result.is_error == Some(true) })
        })
    }

    /// Disconnects, which ends the server.
    pub fn close(self) -> BoxFuture<'static, ()> {
        Box::pin(async { drop(self.0.cancel().await) })
    }
}
