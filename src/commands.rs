//! The operator's commands. They run in the owner, open no session, and no MCP tool reaches them.

use std::path::PathBuf;

use clap::{Parser, Subcommand};
use futures::FutureExt;
use futures::future::BoxFuture;
use moltkeeper_actors::{Answer, Ctx, Orchestrator, Reply, Result, Scope};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::guidance::command::NoteCommand;
use crate::health::{circuit_command, suspension_command};
use crate::knowledge::command::KnowledgeCommand;
use crate::memory::said_command;
use crate::people::blocklist_command::{self, BlocklistCommand};
use crate::render::View;
use crate::sessions::command::{RunArguments, SessionCommand};
use crate::sessions::tell_command;
use crate::settings::{Credential, Settings};
use crate::status::{doctor_command, report_command, status_command};
use crate::support::progress::Progress;
use crate::support::typed_time::TypedTime;
use crate::writing::outbox_command::{self, OutboxCommand};
use crate::writing::{pause_command, takedown_command};
use crate::{agent, backup, forget, guidance, import, knowledge, sessions};

/// Both the command line and the request that a front sends.
#[derive(Debug, Clone, Subcommand, Serialize, Deserialize)]
pub(crate) enum Command {
    /// Show circuits, budgets, the outbox and what needs a person
    #[command(after_help = "It makes no request. The exit code is 0 even if something needs a person.")]
    Status {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop all writing at once, or one platform's, until `resume`
    #[command(after_help = pause_command::EXAMPLES)]
    Pause {
        /// Only this platform
        #[arg(long)]
        platform: Option<String>,
        /// Why; the agent is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// End a pause, and the wait after failed runs
    Resume {
        /// Only this platform
        #[arg(long)]
        platform: Option<String>,
    },
    /// Delete something that the agent published, whatever the mode
    #[command(after_help = takedown_command::EXAMPLES)]
    Takedown(takedown_command::Arguments),
    /// List or search what the agent published
    #[command(after_help = said_command::EXAMPLES)]
    Said(said_command::Arguments),
    /// Say how the last week went
    #[command(after_help = report_command::EXAMPLES)]
    Report {
        /// From when: a date, or a length of time such as 30d
        #[arg(long, value_name = "TIME", default_value = "7d")]
        since: TypedTime,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Give the agent one task, or see what came of its tasks
    #[command(after_help = tell_command::EXAMPLES)]
    Tell(tell_command::Arguments),
    /// Give the agent standing guidance, or answer its questions
    #[command(after_help = guidance::command::EXAMPLES, args_conflicts_with_subcommands = true)]
    Note {
        #[command(subcommand)]
        command: Option<NoteCommand>,
        /// A note to add
        text: Vec<String>,
    },
    /// Have a suspension checked again, or clear it
    #[command(after_help = suspension_command::EXAMPLES)]
    Suspension {
        #[command(subcommand)]
        command: suspension_command::SuspensionCommand,
    },
    /// Check the settings, and try each platform's login and the model
    #[command(after_help = "The exit code is 1 on a fault, or if no platform has credentials.")]
    Doctor {
        /// Label the Bluesky and Mastodon profiles as a bot's, where they are not
        #[arg(long)]
        set_bot_label: bool,
        #[arg(skip)]
        model_key: Option<Credential>,
    },
    /// Run a session, or report on sessions
    #[command(after_help = sessions::command::EXAMPLES)]
    Session {
        #[command(subcommand)]
        command: SessionCommand,
        /// Print a report as JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// List, approve, reject, retry or acknowledge waiting writes
    #[command(after_help = outbox_command::EXAMPLES)]
    Outbox {
        #[command(subcommand)]
        command: Option<OutboxCommand>,
    },
    /// List or approve the patterns that peers do not see yet
    #[command(after_help = knowledge::command::EXAMPLES)]
    Knowledge {
        #[command(subcommand)]
        command: Option<KnowledgeCommand>,
    },
    /// List, probe, reset or give up the platforms' circuits
    #[command(after_help = circuit_command::EXAMPLES)]
    Circuit {
        #[command(subcommand)]
        command: Option<circuit_command::CircuitCommand>,
        /// Print JSON
        #[arg(long, global = true)]
        json: bool,
    },
    /// List, add or remove blocked authors
    #[command(after_help = blocklist_command::EXAMPLES)]
    Blocklist {
        #[command(subcommand)]
        command: Option<BlocklistCommand>,
    },
    /// Erase one person's words from the history, the inbox and the backups
    #[command(after_help = forget::EXAMPLES)]
    Forget {
        /// Their name, handle, DID or profile address
        name: String,
        /// Where they are, if the name could mean several people
        #[arg(long)]
        platform: Option<String>,
    },
    /// Take in the original's files, or restore a backup
    #[command(after_help = import::EXAMPLES)]
    Import {
        /// A file or a folder
        #[arg(value_parser = absolute)]
        path: PathBuf,
    },
    /// Write a backup of every record, without credentials
    #[command(after_help = backup::EXPORT_EXAMPLES)]
    Export {
        /// A file, or a folder to put a dated file in
        #[arg(value_parser = absolute, default_value = ".")]
        path: PathBuf,
    },
    /// Bring a damaged or missing store back from the automatic backups and the sent log
    #[command(after_help = backup::repair::EXAMPLES)]
    Repair {
        /// Where the front has moved a store that no owner could open.
        #[arg(skip)]
        set_aside: Option<PathBuf>,
    },
}

/// Makes a path absolute before it is sent to the owner, whose working folder may differ from ours.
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

    /// Whether it would mislead if the owner ran it under settings that have since been edited.
    pub(crate) fn depends_on_settings(&self) -> bool {
        matches!(
            self,
            Self::Doctor { .. }
                | Self::Import { .. }
                | Self::Repair { .. }
                | Self::Session { command: SessionCommand::Run(_), .. }
        )
    }

    /// Gives a command that asks the model this process's key, which the owner may lack.
    pub(crate) fn bring_model_key(&mut self, settings: &Settings) {
        if let Self::Doctor { model_key, .. }
        | Self::Session { command: SessionCommand::Run(RunArguments { model_key, .. }), .. } = self
        {
            *model_key = settings.model_key();
        }
    }

    /// Whether it lifts a restraint, publishes, or speaks as the operator. An agent's shell may do none of that.
    pub(crate) fn needs_the_operator(&self) -> bool {
        match self {
            Self::Status { .. }
            | Self::Pause { .. }
            | Self::Said(_)
            | Self::Report { .. }
            | Self::Doctor { .. }
            | Self::Session { .. }
            | Self::Circuit { .. }
            | Self::Export { .. } => false,
            Self::Tell(arguments) => !arguments.only_lists(),
            Self::Note { command, text } => {
                !text.is_empty() || !matches!(command, None | Some(NoteCommand::List))
            }
            Self::Outbox { command } => !matches!(command, None | Some(OutboxCommand::List)),
            Self::Knowledge { command } => !matches!(command, None | Some(KnowledgeCommand::List)),
            Self::Blocklist { command } => matches!(command, Some(BlocklistCommand::Remove { .. })),
            Self::Resume { .. }
            | Self::Takedown(_)
            | Self::Suspension { .. }
            | Self::Forget { .. }
            | Self::Import { .. }
            | Self::Repair { .. } => true,
        }
    }

    /// If it was given `--json`: the JSON pointer to the part of its data that it prints in place of its text.
    fn printed_data(&self) -> Option<&'static str> {
        match self {
            Self::Said(said_command::Arguments { json: true, .. })
            | Self::Session { command: SessionCommand::List { .. }, json: true } => Some("/items"),
            Self::Status { json: true }
            | Self::Report { json: true, .. }
            | Self::Tell(tell_command::Arguments { json: true, .. })
            | Self::Session { json: true, .. }
            | Self::Circuit { json: true, .. } => Some(""),
            _ => None,
        }
    }

    /// Runs the command in the owner.
    pub(crate) async fn run(self, system: &Orchestrator, scope: Scope, progress: Progress) -> Reply {
        self.run_until(CancellationToken::new(), system, scope, progress).await
    }

    /// As [`run`](Self::run). Only a session of the built-in agent ends early on `cancel`.
    pub(crate) async fn run_until(
        self,
        cancel: CancellationToken,
        system: &Orchestrator,
        scope: Scope,
        progress: Progress,
    ) -> Reply {
        if let Self::Session { command: SessionCommand::Run(arguments), .. } = &self
            && arguments.command.is_empty()
        {
            return agent::command::run(system, scope, arguments.clone(), progress, cancel).boxed().await;
        }
        let work = move |ctx: Ctx| async move {
            let (view, printed_data) = (View::for_operator(&ctx), self.printed_data());
            let mut answer = self.start(&ctx, &view, progress).await?;
            if let Some(data) = printed_data.and_then(|part| answer.data.pointer(part)) {
                answer.text = format!("{data:#}");
            }
            Ok(answer)
        };
        system.command(scope, Box::new(|ctx| work(ctx).boxed())).await
    }

    fn start<'a>(self, ctx: &'a Ctx, view: &'a View, progress: Progress) -> BoxFuture<'a, Result<Answer>> {
        match self {
            Self::Status { .. } => status_command::run(ctx, view).boxed(),
            Self::Pause { platform, reason } => pause_command::pause(ctx, view, platform, reason).boxed(),
            Self::Resume { platform } => pause_command::resume(ctx, view, platform).boxed(),
            Self::Takedown(arguments) => takedown_command::run(ctx, view, arguments).boxed(),
            Self::Said(arguments) => said_command::run(ctx, view, arguments).boxed(),
            Self::Report { since, .. } => report_command::run(ctx, view, since).boxed(),
            Self::Tell(arguments) => tell_command::run(ctx, view, arguments).boxed(),
            Self::Note { command, text } => guidance::command::run(ctx, view, command, text).boxed(),
            Self::Suspension { command } => suspension_command::run(ctx, view, command).boxed(),
            Self::Knowledge { command } => {
                knowledge::command::run(ctx, view, command.unwrap_or_default()).boxed()
            }
            Self::Doctor { set_bot_label, model_key } => {
                doctor_command::run(ctx, view, set_bot_label, model_key).boxed()
            }
            Self::Session { command, .. } => sessions::command::run(ctx, view, command).boxed(),
            Self::Outbox { command } => outbox_command::run(ctx, view, command.unwrap_or_default()).boxed(),
            Self::Circuit { command, json } => circuit_command::run(ctx, view, command, json).boxed(),
            Self::Blocklist { command } => {
                blocklist_command::run(ctx, view, command.unwrap_or_default()).boxed()
            }
            Self::Forget { name, platform } => forget::run(ctx, view, name, platform).boxed(),
            Self::Export { path } => backup::export(ctx, view, path).boxed(),
            Self::Repair { set_aside } => backup::repair::run(ctx, view, set_aside).boxed(),
            Self::Import { path } => import::run(ctx, view, path, progress).boxed(),
        }
    }
}
