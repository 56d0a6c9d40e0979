//! Logs go to standard error, never to standard output, which is MCP's.

use tracing::Level;
use tracing_subscriber::filter::{EnvFilter, filter_fn};
use tracing_subscriber::prelude::*;

/// `RUST_LOG` chooses what is logged. Whatever it says, other crates' detail is left out: they
/// log whole messages and headers, and a credential may be among them.
pub(super) fn start(long_running: bool) {
    let default = if long_running { "warn,moltkeeper=info" } else { "warn" };
    let chosen = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default));
    let discreet = filter_fn(|event| {
        event.target().starts_with("moltkeeper")
            || (*event.level() <= Level::WARN && !event.target().starts_with("rmcp"))
    });
    let output = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(false)
        .log_internal_errors(false);
    // Not `init`, which would also pass on the `log` crate's records, under a target that hides their origin.
    drop(tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(chosen).with(output.with_filter(discreet)),
    ));
}
