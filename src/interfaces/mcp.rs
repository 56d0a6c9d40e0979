//! The catalogue as an MCP server.

use std::sync::Arc;

use async_trait::async_trait;
use moltkeeper_actors::{
    Catalogue, Client, Failure, FailureKind, Form, JsonObject, OfferedTool, Reply, Scope, Tool,
};
use moltkeeper_mcp::{Server, Tools};
use tokio_util::sync::CancellationToken;

use crate::Error;
use crate::app::App;
use crate::owner::Front;
use crate::settings::Environment;
use crate::settings::environment::REFUSALS_AS_TEXT;

/// Where the tools run.
pub(crate) enum Backend {
    /// In this process.
    Local(Client, Arc<App>),
    /// In the home's owner.
    Remote(Box<Front>),
    /// Nowhere: every call fails with this failure. The server starts anyway, because a model sees a failed
    /// call but would not see a failed start.
    Refusing(Failure),
}

struct Offer {
    backend: Arc<Backend>,
    catalogue: Catalogue,
    scope: Scope,
}

/// A server for those tools of `catalogue` that `scope` may use.
pub(crate) fn server(backend: Arc<Backend>, catalogue: Catalogue, scope: Scope, env: &Environment) -> Server {
    let (lean, refusals_as_text) = (scope.lean, env.is_on(REFUSALS_AS_TEXT));
    Server { tools: Arc::new(Offer { backend, catalogue, scope }), lean, refusals_as_text }
}

/// Serves one client on standard input and output, until it closes its end.
pub(crate) async fn serve_stdio(server: Server) -> Result<(), Error> {
    server.serve_stdio().await.map_err(|error| match error {
        moltkeeper_mcp::Error::NotMcp => {
            Error::owner(format!("{error}; `moltkeeper --help` lists the commands"))
        }
        other => Error::owner(other),
    })
}

#[async_trait]
impl Tools for Offer {
    async fn list(&self) -> Vec<OfferedTool> {
        match &*self.backend {
            Backend::Local(client, app) => app.offer(client),
            Backend::Remote(front) => front.offer(&self.catalogue).await,
            Backend::Refusing(_) => self.catalogue.offered(&self.scope).map(Tool::whole).collect(),
        }
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        cancel: CancellationToken,
    ) -> Result<Reply, Failure> {
        let tool = self.catalogue.find(name)?;
        Ok(match &*self.backend {
            Backend::Local(client, _) => client.call(tool.name, arguments, Form::Text, cancel).await,
            Backend::Refusing(failure) => Reply::failed(failure.clone()),
            Backend::Remote(front) => {
                let unavailable =
                    |error| Reply::failed(Failure::new(FailureKind::Unavailable, format!("{error}.")));
                let called = front.call(tool.name, tool.hints.read_only, arguments, Form::Text, &cancel);
                called.await.unwrap_or_else(unavailable)
            }
        })
    }
}
