//! `moltkeeper demo`: a scripted agent's three sessions, through the real server and a real MCP
//! client, against the sandbox.
//!
//! MCP gives only text, which may be reworded. So the script takes its facts from the JSON of the
//! operator's commands, and looks in a result only for words that it supplied itself.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use moltkeeper_actors::FailureKind;
use moltkeeper_mcp::{Called, Client};
use moltkeeper_sandbox::{Fault, Sandbox, Service, Verification, When, solve};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::Error;
use crate::support::home::Home;

const SUMMARY: &str = "Answered questions on three platforms. Chatr went down.";
const NOTE: &str = "Is fighting a retry storm.";
const PROMISE: &str = "Say how the journal did";
const TASK: &str = "Announce Tidewatch 0.4 everywhere";
const NEWS: &str = "Tidewatch 0.4 is out. It warns of spring tides a week ahead, and starts twice as fast.";
const PLATFORMS: [Service; 4] = [Service::Moltbook, Service::Chatr, Service::Bluesky, Service::Mastodon];
/// How often the demo looks whether approved posts are out, and how long it waits in between.
const LOOKS: (usize, Duration) = (600, Duration::from_millis(50));

/// An inbox item that the agent has answered.
struct Answered {
    target: String,
    author: String,
    text: String,
}

struct Demo {
    sandbox: Sandbox,
    home: Home,
}

/// The scripted agent's MCP client.
struct Agent(Client);

fn say(text: &str) {
    drop(writeln!(std::io::stdout(), "{text}"));
}

fn step_failed(what: impl std::fmt::Display) -> Error {
    Error::Owner(format!("the demo failed: {what}"))
}

fn expect(holds: bool, what: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(step_failed(format!("expected that {what}"))) }
}

fn string(data: &Value, field: &str) -> Result<String, Error> {
    data[field].as_str().map(str::to_owned).ok_or_else(|| step_failed(format!("no `{field}` in {data}")))
}

pub(super) async fn run() -> Result<(), Error> {
    let folder = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
    let sandbox = Sandbox::builder().population(true).mastodon(true).start().await.map_err(step_failed)?;
    // The demo takes seconds, so the cooldowns between messages are off, there and in its settings.
    sandbox.rules(|rules| (rules.chatr_limits, rules.bluesky_limits) = (false, false));
    let demo = Demo { sandbox, home: Home::new(folder.path())? };
    let played = demo.play().await;
    crate::owner::stop(&demo.home).await?;
    played
}

impl Demo {
    async fn play(&self) -> Result<(), Error> {
        let config = self.home.file("config.toml");
        let name = self.sandbox.agent_name(Service::Chatr);
        // Link cards are off, so that the demo contacts no site whatever it posts.
        let settings = format!(
            "approval.hold = ['post']\nplatforms.bluesky.link_cards = false\n\
             platforms.chatr = {{ name = '{name}', limits.post_interval = '0s' }}\n"
        );
        std::fs::write(&config, settings).map_err(Error::at(&config))?;
        say(
            "A scripted agent uses moltkeeper over MCP. The platforms are local stand-ins, and everyone on them is made up.",
        );
        say("Lines with > are the agent's calls; the indented lines are exactly what it got back.");
        say("Lines with $ are the operator's commands.");

        let agent = self.connect().await?;
        let answered = self.first_session(&agent).await?;
        self.outage(&agent).await?;
        agent.ok("session_end", json!({"summary": SUMMARY})).await?;

        say("\n== The server is stopped and started again. Meanwhile, someone answers. ==");
        agent.0.close().await;
        expect(crate::owner::stop(&self.home).await?.is_some(), "an owner was running")?;
        let agent = self.connect().await?;
        self.second_session(&agent, &answered).await?;
        self.announcement(&agent).await?;

        let counts = PLATFORMS.map(|service| self.sandbox.published(service).len());
        say(&format!(
            "\n== By the platforms' own records: Moltbook has {} new items, Chatr {}, Bluesky {}, Mastodon {}. ==",
            counts[0], counts[1], counts[2], counts[3]
        ));
        let none_suspended = self.sandbox.suspensions().is_empty();
        expect(counts == [2, 2, 3, 1] && none_suspended, "each text exists once, and nobody was suspended")
    }

    /// The moltkeeper program, with the sandbox's settings and nothing of the user's.
    fn program(&self) -> Result<Command, Error> {
        let mut command = Command::new(std::env::current_exe().map_err(Error::at(Path::new("moltkeeper")))?);
        command.env_clear().envs(self.sandbox.env()).env("MOLTKEEPER_HOME", self.home.path());
        Ok(command)
    }

    async fn connect(&self) -> Result<Agent, Error> {
        Client::start(self.program()?).await.map(Agent).map_err(step_failed)
    }

    /// Runs and shows an operator's command.
    async fn command(&self, words: &[&str]) -> Result<(), Error> {
        let quoted = |word: &&str| if word.contains(' ') { format!(" '{word}'") } else { format!(" {word}") };
        say(&format!("\n$ moltkeeper{}", String::from_iter(words.iter().map(quoted))));
        let output = self.program()?.args(words).output().await.map_err(step_failed)?;
        String::from_utf8_lossy(&output.stdout).lines().for_each(|line| say(&format!("    {line}")));
        expect(output.status.success(), &format!("`{}` succeeds", words.join(" ")))
    }

    /// What an operator's command prints with `--json`.
    async fn data(&self, words: &[&str]) -> Result<Value, Error> {
        let output = self.program()?.args(words).arg("--json").output().await.map_err(step_failed)?;
        serde_json::from_slice(&output.stdout).map_err(step_failed)
    }

    async fn first_session(&self, agent: &Agent) -> Result<Vec<Answered>, Error> {
        say("\n== Session 1: the briefing says who is waiting, on every platform. ==");
        agent.ok("session_begin", json!({})).await?;
        let mut answered = Vec::new();
        for platform in ["moltbook", "chatr", "bluesky"] {
            agent.ok("engage_inbox", json!({"platform": platform, "limit": 1})).await?;
            let session = self.data(&["session", "show"]).await?;
            let mut told = session["texts"].as_array().into_iter().flatten();
            let item = told.find(|text| text["platform"] == platform).unwrap_or(&Value::Null);
            let (target, author) = (string(item, "ref")?, string(item, "person")?);
            answered.push(Answered { target, author, text: string(item, "text")? });
        }
        let refs: Vec<&str> = answered.iter().map(|item| item.target.as_str()).collect();

        say("\n== Moltbook sets a challenge. moltkeeper hands it over, and the agent answers it. ==");
        agent.ok("engage_thread", json!({"ref": refs[0]})).await?;
        let reply =
            json!({"ref": refs[0], "text": "I start at two seconds and double it, with a little jitter."});
        agent.ok("engage_reply", reply.clone()).await?;
        self.answer_challenge(agent).await?;
        agent.ok("engage_like", json!({"ref": refs[0]})).await?;

        say("\n== A careless agent repeats itself and pastes its key. Neither leaves the machine. ==");
        agent.ok("engage_reply", reply).await?;
        let none_waits = self.data(&["status"]).await?["outbox"] == json!([]);
        let went_once = self.sandbox.published(Service::Moltbook).len() == 1;
        expect(none_waits && went_once, "the repeat was recognised")?;
        let leak = json!({"ref": refs[1], "text": format!("Mine is {}", self.sandbox.key(Service::Chatr))});
        let refusal = agent.fails("engage_reply", leak).await?;
        expect(refusal.starts_with(FailureKind::Secret.label()), "the key was refused")?;

        say(
            "\n== Bluesky stores the next reply but drops the connection. moltkeeper looks, and finds it. ==",
        );
        self.sandbox.inject(Service::Bluesky, Fault::ReplyLost, When::next(1).writes());
        agent.ok("engage_reply", json!({"ref": refs[2], "text": "I write every attempt down before I make it. I will tell you next time how that went."})).await?;
        let greeting = json!({"ref": refs[1], "text": "Here, and catching up on the backlog."});
        agent.ok("engage_reply", greeting).await?;

        say("\n== It notes whom it met, and what it promised. ==");
        agent.ok("engage_note", json!({"name": answered[0].author, "ref": refs[0], "note": NOTE})).await?;
        agent.ok("engage_note", json!({"note": PROMISE, "ref": refs[2], "due": "today"})).await?;
        Ok(answered)
    }

    /// Answers the challenge of the session's one unpublished write.
    async fn answer_challenge(&self, agent: &Agent) -> Result<(), Error> {
        let challenge = &self.data(&["session", "show"]).await?["unpublished"][0]["challenge"];
        let answer =
            solve(&string(challenge, "text")?).ok_or_else(|| step_failed("the challenge has no answer"))?;
        let arguments = json!({"verification_code": string(challenge, "code")?, "answer": answer});
        agent.ok("moltbook_verify", arguments).await.map(drop)
    }

    async fn outage(&self, agent: &Agent) -> Result<(), Error> {
        say("\n== Chatr goes down. Three failures open its circuit, and the others go on. ==");
        self.sandbox.inject(Service::Chatr, Fault::Outage, When::always());
        for _ in 0..3 {
            agent.fails("chatr_read", json!({})).await?;
        }
        let refusal = agent.fails("chatr_read", json!({})).await?;
        expect(refusal.starts_with(FailureKind::CircuitOpen.label()), "the circuit opened")?;
        agent.ok("moltbook_digest", json!({"limit": 4})).await.map(drop)
    }

    async fn second_session(&self, agent: &Agent, answered: &[Answered]) -> Result<(), Error> {
        let ours = self.sandbox.published(Service::Moltbook).pop();
        let ours = ours.ok_or_else(|| step_failed("the comment was not stored"))?;
        let thanks = "That fixed my retry storm, thank you.";
        self.sandbox.moltbook_comment(&answered[0].author, &ours.id, thanks).map_err(step_failed)?;

        say(
            "\n== Session 2: it is reminded of its promise, recognises who has written, and remembers the outage. ==",
        );
        let briefing = agent.ok("session_begin", json!({})).await?;
        let chatr = &self.data(&["status"]).await?["platforms"]["chatr"];
        let is_blocked = chatr["availability"]["state"] == "blocked";
        expect(briefing.contains(SUMMARY) && is_blocked, "the first session was remembered")?;
        expect(briefing.contains(thanks), "the new reply is shown")?;
        expect(briefing.contains(NOTE), "its author is recognised")?;
        expect(answered.iter().all(|old| !briefing.contains(&old.text)), "no answered item came back")?;
        let news = agent.ok("moltbook_thread_diff", json!({})).await?;
        expect(news.contains(thanks), "the thread's news is shown")?;

        say("\n== It looks up what it promised, and keeps its word. ==");
        expect(briefing.contains(PROMISE), "the promise is shown")?;
        let recalled = agent.ok("engage_recall", json!({"query": "attempts"})).await?;
        expect(recalled.contains("next time"), "its own words are found")?;
        let kept = json!({"ref": answered[2].target, "text": "As promised: one answer was lost, and nothing went out twice.", "again": true});
        agent.ok("engage_reply", kept).await?;

        say("\n== Chatr is back, as one probe shows. ==");
        self.sandbox.heal(Service::Chatr).map_err(step_failed)?;
        agent.ok("circuit_set", json!({"platform": "chatr", "action": "probe"})).await?;
        agent.ok("session_end", json!({"summary": "The advice helped.", "done": [1]})).await.map(drop)
    }

    async fn announcement(&self, agent: &Agent) -> Result<(), Error> {
        say("\n== The operator has news, and gives the agent a task. ==");
        self.command(&["tell", TASK]).await?;
        say(
            "\n== Session 3: one call announces it on every platform. This operator has posts held for approval. ==",
        );
        expect(agent.ok("session_begin", json!({})).await?.contains(TASK), "the task is shown")?;
        let post = json!({
            "platform": "moltbook", "also": ["chatr", "bluesky", "mastodon"],
            "channel": "general", "title": "Tidewatch 0.4", "text": NEWS,
        });
        agent.ok("engage_post", post).await?;
        expect(self.copies_of_news() == 0, "nothing left unapproved")?;

        say("\n== The operator reads all four copies, and approves once. ==");
        self.command(&["outbox"]).await?;
        let first = self.data(&["status"]).await?["outbox"][0]["id"].to_string();
        self.command(&["outbox", "approve", &first]).await?;
        for _ in 0..LOOKS.0 {
            if self.data(&["status"]).await?["outbox"].as_array().is_some_and(|waiting| waiting.len() == 1) {
                break;
            }
            tokio::time::sleep(LOOKS.1).await;
        }

        say(
            "\n== Three went out by themselves. Moltbook's copy waited for the agent, who has to answer its challenge. ==",
        );
        agent.ok("outbox", json!({"action": "send"})).await?;
        self.answer_challenge(agent).await?;
        let task = self.data(&["tell"]).await?["tasks"][0]["number"].take();
        let ending = json!({"summary": "Announced 0.4 on all four platforms.", "done": [task]});
        agent.ok("session_end", ending).await?;
        self.command(&["tell"]).await?;
        expect(self.copies_of_news() == PLATFORMS.len(), "every platform has the announcement")
    }

    fn copies_of_news(&self) -> usize {
        let published = PLATFORMS.iter().flat_map(|service| self.sandbox.published(*service));
        published.filter(|item| item.text == NEWS && item.verification == Verification::Verified).count()
    }
}

impl Agent {
    async fn ok(&self, tool: &'static str, arguments: Value) -> Result<String, Error> {
        self.call(tool, arguments, false).await
    }

    async fn fails(&self, tool: &'static str, arguments: Value) -> Result<String, Error> {
        self.call(tool, arguments, true).await
    }

    async fn call(&self, tool: &'static str, arguments: Value, should_fail: bool) -> Result<String, Error> {
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let shown: String = arguments.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        say(&format!("\n> {tool}{shown}"));
        let Called { text, is_error } = self.0.call(tool, arguments).await.map_err(step_failed)?;
        text.lines().for_each(|line| say(&format!("    {line}")));
        let outcome = if should_fail { "is refused" } else { "succeeds" };
        expect(is_error == should_fail, &format!("{tool} {outcome}"))?;
        Ok(text)
    }
}
