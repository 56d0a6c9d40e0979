//! Logs go to standard error or `owner.log`, never to standard output, which is MCP's.

use std::panic::PanicHookInfo;
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::filter::{EnvFilter, filter_fn};
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

use crate::owner::log::LogWriter;
use crate::support::home::Home;

/// Starts the log: in the `owner.log` of `home` if one is given, and otherwise on standard error.
///
/// `RUST_LOG` chooses what is logged. Whatever it says, other crates' detail is left out: they
/// log whole messages and headers, and a credential may be among them.
pub(super) fn start(long_running: bool, home: Option<Home>) {
    let default = if long_running { "warn,moltkeeper=info" } else { "warn" };
    let chosen = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(default));
    let discreet = filter_fn(|event| {
        event.target().starts_with("moltkeeper")
            || (*event.level() <= Level::WARN && !event.target().starts_with("rmcp"))
    });
    let writer = match home {
        Some(home) => BoxMakeWriter::new(Arc::new(LogWriter::new(home))),
        None => BoxMakeWriter::new(std::io::stderr),
    };
    let output = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(false)
        .with_target(false)
        .log_internal_errors(false);
    let subscriber = tracing_subscriber::registry().with(chosen).with(output.with_filter(discreet));
    // Not `init`, which would also pass on the `log` crate's records, under a target that hides their origin.
    drop(tracing::subscriber::set_global_default(subscriber));
    std::panic::set_hook(Box::new(log_panic));
}

/// Leaves out the panic's message, which can quote a post or a credential.
fn log_panic(panic: &PanicHookInfo<'_>) {
    let location = panic.location().map(tracing::field::display);
    tracing::error!(location, thread = std::thread::current().name().unwrap_or("unnamed"), "panicked");
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    const IN_CHILD: &str = "PANIC_HOOK_TEST_CHILD";

    /// The hook and the log are global, so the test runs itself again in a process of its own.
    #[test]
    fn a_panic_is_logged_without_its_message() {
        if std::env::var_os(IN_CHILD).is_some() {
            super::start(false, None);
            panic!("somebody's words");
        }
        let thread = std::thread::current();
        let name = thread.name().unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output =
            child.args(["--exact", name, "--nocapture"]).env(IN_CHILD, "1").env_remove("RUST_LOG").output();
        let log = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(log.contains(&format!("panicked location={}:", file!())) && log.contains("thread="), "{log}");
        assert!(!log.contains("somebody"), "{log}");
    }
}
