//! `moltkeeper serve` as a child process, and ways to ask it things.

use std::process::{ExitStatus, Stdio};

use regex::Regex;
use reqwest::{Client, Method, RequestBuilder, Response};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::process::Child;

use super::{Answer, World};

const TOKEN_VARIABLE: &str = "MOLTKEEPER_TOKEN";

pub(crate) struct Daemon {
    /// As in `http://127.0.0.1:PORT`.
    pub(crate) url: String,
    pub(crate) token: String,
    /// What it printed when it started.
    pub(crate) banner: String,
    child: Child,
    client: Client,
}

impl Daemon {
    pub(crate) async fn start(world: &World) -> Self {
        Self::start_with(world, &[]).await
    }

    pub(crate) async fn start_with(world: &World, flags: &[&str]) -> Self {
        let mut program = world.program();
        program.args(["serve", "--listen", "127.0.0.1:0"]).args(flags).stdout(Stdio::piped());
        // Its log goes to the terminal of whoever runs the tests.
        let mut child = program.env("RUST_LOG", "error").spawn().unwrap();
        let (mut output, mut banner) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        // The banner gives the server's address first, and last the variable or the file that has the token.
        let token = loop {
            assert_ne!(output.read_line(&mut banner).await.unwrap(), 0, "serve ended after: {banner}");
            let mut words = banner.split_whitespace();
            let token = match world.env.get(TOKEN_VARIABLE) {
                Some(token) => words.any(|word| word == TOKEN_VARIABLE).then(|| token.clone()),
                None => words
                    .find(|word| word.ends_with("/token"))
                    .map(|path| std::fs::read_to_string(path).unwrap()),
            };
            if let Some(token) = token {
                break token.trim_start_matches('\u{FEFF}').trim().into();
            }
        };
        let url =
            format!("http://{}", Regex::new(r"127\.0\.0\.1:\d+").unwrap().find(&banner).unwrap().as_str());
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0);
        Self { url, token, banner, child, client: client.build().unwrap() }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id().unwrap()
    }

    /// A request without the token.
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub(crate) async fn public(&self, path: &str) -> Response {
        self.request(Method::GET, path).send().await.unwrap()
    }

    /// The body of a GET with the token, which must succeed.
    pub(crate) async fn private(&self, path: &str) -> String {
        let response = self.request(Method::GET, path).bearer_auth(&self.token).send().await.unwrap();
        response.error_for_status().unwrap().text().await.unwrap()
    }

    /// An MCP request with the token, in the revision `version`.
    pub(crate) fn mcp(&self, version: &str, method: &str, params: Value) -> RequestBuilder {
        self.request(Method::POST, "/mcp")
            .bearer_auth(&self.token)
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", version)
            .json(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    }

    pub(crate) fn tool_request(&self, tool: &str, arguments: Value) -> RequestBuilder {
        self.mcp("2025-11-25", "tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Answer {
        let reply: Value = self.tool_request(tool, arguments).send().await.unwrap().json().await.unwrap();
        let text =
            reply["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no result: {reply}"));
        Answer::of_text(tool, text.into(), reply["result"]["isError"] == true)
    }

    /// A connection over which `text` has been sent.
    pub(crate) async fn connect(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.trim_start_matches("http://")).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    /// Sends `text`, and returns whatever comes back before the server hangs up.
    pub(crate) async fn raw(&self, text: &str) -> String {
        let mut answer = Vec::new();
        drop(self.connect(text).await.read_to_end(&mut answer).await);
        String::from_utf8(answer).unwrap()
    }

    pub(crate) fn terminate(&self) {
        kill_process(Pid::from_raw(self.pid().try_into().unwrap()).unwrap(), Signal::TERM).unwrap();
    }

    pub(crate) async fn exit(mut self) -> ExitStatus {
        self.child.wait().await.unwrap()
    }

    pub(crate) async fn stop(self) {
        self.terminate();
        assert!(self.exit().await.success());
    }
}
