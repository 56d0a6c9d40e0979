//! A scripted agent that makes one call a turn, and the count of what it reads.

use std::fmt;

use moltkeeper::sandbox::solve;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::traffic::prose;

/// The size of `tools/list` in release 0.1. The old set-up is charged for no more than this, although today's
/// full list is longer, so that the comparison does not flatter the new set-up.
const RELEASED_LIST_BYTES: usize = 21_269;

fn tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

/// What the model has read, in tokens.
#[derive(Default)]
pub(crate) struct Reading {
    is_old: bool,
    sessions: usize,
    turns: usize,
    list_bytes: usize,
    /// The tool list and the instructions, which every turn reads.
    per_turn: usize,
    results: usize,
    /// Results that later turns of their session read again.
    results_again: usize,
}

impl Reading {
    pub(crate) fn new(is_old: bool) -> Self {
        Self { is_old, ..Self::default() }
    }

    pub(crate) fn total(&self) -> usize {
        self.turns * self.per_turn + self.results
    }

    pub(crate) fn total_with_context(&self) -> usize {
        self.total() + self.results_again
    }
}

impl fmt::Display for Reading {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { sessions, turns, list_bytes, per_turn, results, .. } = self;
        writeln!(f, "{sessions} sessions, {turns} turns; tools/list has {list_bytes} bytes")?;
        write!(f, "{per_turn} tokens a turn, {results} in results, {} in all", self.total())
    }
}

pub(crate) struct Agent<'a> {
    client: RunningService<RoleClient, ()>,
    reading: &'a mut Reading,
    /// The tokens of this session's results so far.
    context: usize,
}

impl<'a> Agent<'a> {
    pub(crate) async fn connect(server: Command, reading: &'a mut Reading) -> Self {
        let client = ().serve(TokioChildProcess::new(server).unwrap()).await.unwrap();
        if reading.sessions == 0 {
            let list = json!({"tools": client.list_all_tools().await.unwrap()}).to_string();
            reading.list_bytes =
                if reading.is_old { list.len().min(RELEASED_LIST_BYTES) } else { list.len() };
            let instructions = client.peer_info().unwrap().instructions.clone().unwrap();
            reading.per_turn = tokens(&list) * reading.list_bytes / list.len() + tokens(&instructions);
        }
        // One turn for each call, and one in which the model says that it is done.
        (reading.sessions, reading.turns) = (reading.sessions + 1, reading.turns + 1);
        Self { client, reading, context: 0 }
    }

    async fn call(&mut self, tool: &'static str, arguments: Value) -> String {
        let request =
            CallToolRequestParams::new(tool).with_arguments(arguments.as_object().cloned().unwrap());
        let result = self.client.call_tool(request).await.unwrap();
        let text = result.content[0].as_text().unwrap().text.clone();
        assert_ne!(result.is_error, Some(true), "{tool}: {text}");
        self.reading.turns += 1;
        self.reading.results += tokens(&text);
        self.reading.results_again += self.context;
        self.context += tokens(&text);
        text
    }

    /// Plays one session. The agent answers each real comment that the briefing shows, and dismisses the
    /// other comments shown. If it `browses`, it also dismisses the canned comments that the briefing only
    /// counts, and reads the feed.
    pub(crate) async fn hold_session(mut self, browses: bool) {
        let (briefing, mut unwanted) = (self.call("session_begin", json!({})).await, Vec::new());
        for line in briefing.lines().filter(|line| line.contains(" commented ")) {
            let target = line.trim_start_matches("- ").split(' ').next().unwrap();
            match line.contains(" colleague") {
                true => self.answer(target).await,
                false => unwanted.push(target),
            }
        }
        let has_canned = browses && briefing.contains("dismiss_canned");
        if has_canned || !unwanted.is_empty() {
            self.call("engage_inbox", json!({"dismiss": unwanted, "dismiss_canned": has_canned})).await;
        }
        if browses {
            self.call("engage_feed", json!({"platform": "moltbook"})).await;
        }
        self.call("session_end", json!({"summary": "Answered what was waiting."})).await;
        self.client.cancel().await.unwrap();
    }

    async fn answer(&mut self, target: &str) {
        let text = prose(&mut fastrand::Rng::with_seed(self.reading.turns as u64), 25);
        let pending = self.call("engage_reply", json!({"ref": target, "text": text})).await;
        let code =
            pending.split(['=', ' ']).find(|word| word.starts_with("moltbook_verify_")).expect(&pending);
        let answer = solve(pending.split("[USER_CONTENT_START]").nth(1).unwrap()).unwrap();
        self.call("engage_verify", json!({"code": code, "answer": answer})).await;
    }
}
