//! The operator's commands. They run in the owner, open no session, and no MCP tool reaches them.

mod blocklist;
mod circuit;
mod doctor;
mod knowledge;
mod outbox;
pub(crate) mod session;
pub(crate) mod status;

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use moltkeeper_actors::{Ctx, Failure, FailureKind, Orchestrator, Reply, Result, Scope};
use moltkeeper_platforms::strip_invisible;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::import;

/// Both the command line and the request that a front sends.
#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum Command {
    /// Show circuits, budgets, the outbox and what needs a person
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check the settings, and try each platform's address and login
    Doctor {
        /// Label the Bluesky profile as a bot if it is not
        #[arg(long)]
        set_bot_label: bool,
    },
    /// Run the rotation's next session, or report on sessions
    #[command(after_help = session::EXAMPLES)]
    Session {
        #[command(subcommand)]
        command: session::SessionCommand,
        /// Print a report as JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// List, approve, reject or retry waiting writes
    #[command(after_help = outbox::EXAMPLES)]
    Outbox {
        #[command(subcommand)]
        command: Option<outbox::OutboxCommand>,
    },
    /// List or approve the patterns that peers do not see yet
    #[command(after_help = knowledge::EXAMPLES)]
    Knowledge {
        #[command(subcommand)]
        command: Option<knowledge::KnowledgeCommand>,
    },
    /// List, probe, reset or give up the platforms' circuits
    #[command(after_help = circuit::EXAMPLES)]
    Circuit {
        #[command(subcommand)]
        command: Option<circuit::CircuitCommand>,
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// List, add or remove blocked authors
    #[command(after_help = blocklist::EXAMPLES)]
    Blocklist {
        #[command(subcommand)]
        command: Option<blocklist::BlocklistCommand>,
    },
    /// Take in the original's files, or restore a backup
    #[command(after_help = import::EXAMPLES)]
    Import {
        /// A file or a folder
        #[arg(value_parser = absolute)]
        path: PathBuf,
    },
    /// Write a backup of every record, without credentials
    #[command(after_help = import::EXPORT_EXAMPLES)]
    Export {
        /// A file, or a folder to put a dated file in
        #[arg(value_parser = absolute, default_value = ".")]
        path: PathBuf,
    },
}

/// The owner has a working folder of its own.
fn absolute(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

impl Command {
    pub(crate) fn from_words(words: impl Iterator<Item = String>) -> Result<Self, clap::Error> {
        #[derive(Parser)]
        #[command(name = "moltkeeper", no_binary_name = true)]
        struct Line {
            #[command(subcommand)]
            command: Command,
        }
        Line::try_parse_from(words).map(|line| line.command)
    }

    async fn run(self, ctx: &Ctx, progress: Progress) -> Result<Output> {
        match self {
            Self::Status { json } => status::run(ctx, json).await.map(Output::ok),
            Self::Knowledge { command } => {
                knowledge::run(ctx, command.unwrap_or_default()).await.map(Output::ok)
            }
            Self::Doctor { set_bot_label } => doctor::run(ctx, set_bot_label).await,
            Self::Session { command, json } => session::run(ctx, command, json).await.map(Output::ok),
            Self::Outbox { command } => outbox::run(ctx, command.unwrap_or_default()).await,
            Self::Circuit { command, json } => circuit::run(ctx, command, json).await.map(Output::ok),
            Self::Blocklist { command } => {
                blocklist::run(ctx, command.unwrap_or_default()).await.map(Output::ok)
            }
            Self::Export { path } => import::export(ctx, path).await.map(Output::ok),
            Self::Import { path } => import::run(ctx, path, &progress).await,
        }
    }
}

/// What a command or tool prints, and whether it failed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Output {
    pub(crate) text: String,
    pub(crate) failed: bool,
}

impl Output {
    pub(crate) fn ok(text: String) -> Self {
        Self { text, failed: false }
    }

    pub(crate) fn failed(text: String) -> Self {
        Self { text, failed: true }
    }
}

impl From<Reply> for Output {
    fn from(reply: Reply) -> Self {
        Self { text: reply.text, failed: reply.is_error }
    }
}

impl From<Output> for Reply {
    fn from(output: Output) -> Self {
        Self::verbatim(output.text, output.failed)
    }
}

/// How far a long command has come.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub(crate) what: String,
    pub(crate) done: u64,
    pub(crate) total: u64,
}

/// Where a long command reports its steps. Only the latest is kept.
#[derive(Clone)]
pub(crate) struct Progress(pub(crate) watch::Sender<Step>);

impl Progress {
    pub(crate) fn ignored() -> Self {
        Self(watch::Sender::new(Step::default()))
    }

    pub(crate) fn report(&self, what: &str, done: usize, total: usize) {
        let what = strip_invisible(what).into_owned();
        self.0.send_replace(Step { what, done: done as u64, total: total as u64 });
    }
}

/// Runs a command. Its output is free of credentials and of anything that a terminal would obey.
pub(crate) async fn run(system: &Orchestrator, scope: Scope, command: Command, progress: Progress) -> Output {
    let ran = system.operate(scope, |ctx| async move {
        Ok(command
            .run(&ctx, progress)
            .await
            .unwrap_or_else(|failure| Output::failed(failure.describe(ctx.now()))))
    });
    let output = ran.await.unwrap_or_else(|failure| Output::failed(failure.to_string()));
    Output { text: system.secrets().redact(strip_invisible(output.text.trim_end()).into_owned()), ..output }
}

/// `value` as the JSON that `--json` prints.
pub(crate) fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string_pretty(value)
        .map_err(|error| Failure::new(FailureKind::Internal, error.to_string()))
}

/// Aligned columns for a terminal.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}
