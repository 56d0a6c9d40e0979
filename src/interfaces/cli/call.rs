//! `moltkeeper call`: any tool, from a shell.

use std::fmt;

use moltkeeper_actors::records::sessions::SessionHolder;
use moltkeeper_actors::{Failure, FailureKind, Form, JsonObject, OfferedTool, Reply, Tool};
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::owner::{self, Front};
use crate::settings::Settings;
use crate::{Error, features};

pub(super) const EXAMPLES: &str = "\
Examples:
  moltkeeper call session_begin
  moltkeeper call moltbook_digest mode=wide limit=20
  moltkeeper call engage_reply ref=chatr:812 text='Two seconds, then doubling.'
  moltkeeper call --json engage_inbox | jq -r '.data.items[].ref'

Calls from a shell share one session, which ends after 30 quiet minutes.
The exit code is 1 if the tool reports an error.";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Print one line of JSON: the result's data and text, or the error
    #[arg(long)]
    pub(super) json: bool,
    /// The tool's name
    tool: Option<String>,
    /// Its arguments. A list is JSON, or values separated by commas
    #[arg(value_name = "KEY=VALUE")]
    pairs: Vec<String>,
}

const LISTED_BY: &str = ". `moltkeeper call` lists them.";

pub(super) async fn run(settings: Settings, arguments: Arguments) -> Result<Reply, Error> {
    let Arguments { json, tool, pairs } = arguments;
    let catalogue = features::catalogue();
    let Some(name) = tool else {
        let offer = Front::new(settings, SessionHolder::Shared).offer(&catalogue).await;
        return Ok(list(offer.into_iter().map(Usage::of).collect()));
    };
    let tool = match catalogue.find(&name) {
        Ok(tool) => Some(tool),
        // The tool is not built in, but the running owner may be an embedding program with tools of its own.
        Err(_) if owner::is_running(&settings.home).unwrap_or(false) => None,
        Err(mut unknown) => {
            unknown.cause += LISTED_BY;
            return Ok(Reply::failed(unknown));
        }
    };
    let arguments = match parse_pairs(tool.as_deref(), &pairs) {
        Ok(arguments) => arguments,
        Err(failure) => return Ok(Reply::failed(failure)),
    };
    let form = if json { Form::TextAndData } else { Form::Text };
    let front = Front::new(settings, SessionHolder::Shared);
    let is_read_only = tool.is_some_and(|tool| tool.hints.read_only);
    let mut reply = front.call(&name, is_read_only, arguments, form, &CancellationToken::new()).await?;
    if let Some(mut unknown) = reply.failure.take_if(|failure| failure.kind == FailureKind::UnknownTool) {
        unknown.cause += LISTED_BY;
        reply = Reply::failed(unknown);
    }
    Ok(reply)
}

fn parse_pairs(tool: Option<&Tool>, pairs: &[String]) -> Result<JsonObject, Failure> {
    let mut arguments = JsonObject::new();
    for (at, pair) in pairs.iter().enumerate() {
        let problem = match pair.split_once('=') {
            Some((key, _)) if arguments.contains_key(key.trim()) => "repeats an earlier key",
            Some((key, value)) => {
                arguments.insert(key.trim().into(), value.into());
                continue;
            }
            None => "is not KEY=VALUE; quote a value that has spaces",
        };
        let usage = tool.map(|tool| format!(". Usage: {}", Usage::of(tool.whole()))).unwrap_or_default();
        return Err(Failure::bad_input(format!("argument {} {problem}{usage}", at + 1)));
    }
    Ok(arguments)
}

/// What `call` answers when no tool is named.
fn list(tools: Vec<Usage>) -> Reply {
    let lines: Vec<_> = tools.iter().map(Usage::to_string).collect();
    let mut reply = Reply::plain(lines.join("\n"));
    reply.data = json!({"tools": tools});
    reply
}

/// How a tool is called. It prints as the name and the arguments, the optional ones in brackets.
#[derive(Serialize)]
struct Usage {
    name: &'static str,
    toolset: &'static str,
    description: String,
    arguments: Vec<Parameter>,
}

#[derive(Serialize)]
struct Parameter {
    name: String,
    required: bool,
}

impl Usage {
    fn of(OfferedTool { name, toolset, description, schema, .. }: OfferedTool) -> Self {
        let required = schema.get("required").and_then(|names| names.as_array());
        let properties = schema.get("properties").and_then(|fields| fields.as_object());
        let arguments = properties.into_iter().flat_map(|fields| fields.keys()).map(|name| Parameter {
            name: name.clone(),
            required: required.is_some_and(|names| names.iter().any(|one| one == name)),
        });
        Self { name, toolset, description, arguments: arguments.collect() }
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)?;
        self.arguments.iter().try_for_each(|Parameter { name, required }| {
            if *required { write!(f, " {name}=") } else { write!(f, " [{name}=]") }
        })
    }
}
