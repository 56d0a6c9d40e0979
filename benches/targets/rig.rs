//! A sandbox, a scratch home, and an MCP client that adds as little as possible to each figure.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use moltkeeper::sandbox::{Sandbox, Service};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

const AUTHORS: usize = 300;
const TOKEN: &str = "only-for-the-benchmark";
const LIMITS: &str = "limits = { reads_per_minute = 100000000, writes_per_minute = 100000000, \
                      post_interval = '0s', comment_interval = '0s', comments_per_day = 100000000 }";

pub(crate) struct Rig {
    pub(crate) sandbox: Sandbox,
    folder: tempfile::TempDir,
    _runtime: tokio::runtime::Runtime,
}

impl Rig {
    pub(crate) fn new() -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let sandbox = runtime.block_on(Sandbox::builder().start()).unwrap();
        sandbox.rules(|rules| {
            rules.set_limits(false);
            rules.log_requests = false;
        });
        // Put the home in the build folder, since the system's temporary folder may be in memory and would
        // hide the cost of writing to disk.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let name = sandbox.agent_name(Service::Chatr);
        let config = format!(
            "[platforms]\nmoltbook.{LIMITS}\nbluesky.{LIMITS}\nchatr.{LIMITS}\nchatr.name = '{name}'\nchatr.timeout = '40s'\n"
        );
        std::fs::write(folder.path().join("config.toml"), config).unwrap();
        Self { sandbox, folder, _runtime: runtime }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn program(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_moltkeeper"));
        command.env_clear().envs(self.sandbox.env()).env("MOLTKEEPER_HOME", self.folder.path());
        command
    }

    pub(crate) fn command(&self, words: &[&str]) -> String {
        let output = self.program().args(words).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success(), "{words:?}: {text}");
        text
    }

    /// A stdio server that has answered `initialize`.
    pub(crate) fn client(&self) -> Client {
        let mut server = self.program().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (server.stdin.take(), BufReader::new(server.stdout.take().unwrap()));
        let mut client = Client { server, input, output, next_id: 0 };
        let us = json!({"name": "benchmark", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": us}),
        );
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    /// Starts `moltkeeper serve`, which becomes the owner.
    pub(crate) fn serve(&self) -> Daemon<'_> {
        let mut serve = self.program();
        serve
            .args(["serve", "--listen", "127.0.0.1:0"])
            .env("MOLTKEEPER_TOKEN", TOKEN)
            .env("RUST_LOG", "error");
        let (mut process, mut banner) = (serve.stdout(Stdio::piped()).spawn().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut banner).unwrap();
        Daemon {
            rig: self,
            process,
            address: banner.trim().trim_start_matches("Listening on http://").into(),
        }
    }

    /// A new post by one of the authors that the imported history knows too.
    pub(crate) fn post(&self, number: usize) -> String {
        let body = "Spring tides follow the full moon by about two days. ".repeat(8);
        self.sandbox.moltbook_post(&format!("author{}", number % AUTHORS), "general", "Tide tables", &body)
    }

    /// Writes an `engagement-state.json` for `moltkeeper import`, in which `posts` were seen in the last few
    /// days, and returns its path.
    pub(crate) fn state_file(&self, posts: std::ops::Range<usize>) -> String {
        let now = chrono::Utc::now();
        let seen = posts.map(|number| {
            let mut random = fastrand::Rng::with_seed(number as u64);
            let id = format!("{:08x}-{:04x}-4{:03x}-a{:03x}-{number:012x}", random.u32(..), random.u16(..), random.u16(..4096), random.u16(..4096));
            let at = now - chrono::TimeDelta::seconds(random.i64(0..200_000));
            (id, json!({"at": at, "cc": number % 9, "sub": format!("sub{}", number % 23), "author": format!("author{}", number % AUTHORS)}))
        });
        let path = self.path("engagement-state.json");
        std::fs::write(&path, json!({"seen": Map::from_iter(seen), "voted": {}}).to_string()).unwrap();
        path.display().to_string()
    }

    pub(crate) fn owner_pid(&self) -> u64 {
        let status: Value = serde_json::from_str(&self.command(&["status", "--json"])).unwrap();
        status["owner"]["pid"].as_u64().unwrap()
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        drop(self.program().arg("stop").output());
    }
}

pub(crate) struct Daemon<'a> {
    rig: &'a Rig,
    process: Child,
    address: String,
}

impl Daemon<'_> {
    pub(crate) fn pid(&self) -> u64 {
        self.process.id().into()
    }

    /// The whole response to a request for `path`, which has to succeed.
    pub(crate) fn get(&self, path: &str) -> String {
        let (mut stream, mut answer) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let head = format!("Host: localhost\r\nAuthorization: Bearer {TOKEN}\r\nConnection: close");
        stream.write_all(format!("GET {path} HTTP/1.1\r\n{head}\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"), "{path}: {answer}");
        answer
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        drop(self.rig.program().arg("stop").output());
        drop(self.process.wait());
    }
}

/// A made-up word, drawn with the skewed frequencies of prose, so that unrelated texts share the common ones.
pub(crate) fn word(random: &mut fastrand::Rng) -> String {
    format!("w{} ", 20_000f64.powf(random.f64()) as u32)
}

/// Ten to sixty such words.
pub(crate) fn text(number: u64) -> String {
    let mut random = fastrand::Rng::with_seed(number);
    (0..random.usize(10..60)).map(|_| word(&mut random)).collect()
}

/// A backup file with these lines.
pub(crate) fn backup(header: &str, rows: &[String]) -> String {
    let trailer = json!({"records": rows.len(), "sha256": hex::encode(Sha256::digest(rows.concat()))});
    format!("{header}\n{}\n{trailer}\n", rows.join("\n"))
}

/// One of the kernel's figures for a process's memory, in MiB. `Rss:` counts a page that two processes share
/// for both, `Pss:` splits it between them, and `Anonymous:` leaves out the mapped files.
pub(crate) fn memory(pid: u64, figure: &str) -> f64 {
    let figures = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kibibytes = figures.lines().find_map(|line| line.strip_prefix(figure)?.strip_suffix("kB"));
    kibibytes.unwrap().trim().parse::<f64>().unwrap() / 1024.0
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let outcome = work();
    let taken = start.elapsed();
    drop(outcome);
    taken
}

pub(crate) struct Client {
    server: Child,
    input: Option<ChildStdin>,
    output: BufReader<ChildStdout>,
    next_id: u64,
}

impl Client {
    pub(crate) fn pid(&self) -> u64 {
        self.server.id().into()
    }

    fn send(&mut self, message: &Value) {
        self.input.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    /// Sends a request without waiting for its answer.
    pub(crate) fn begin(&mut self, method: &str, params: Value) {
        self.next_id += 1;
        self.send(&json!({"jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params}));
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        loop {
            let mut line = String::new();
            self.output.read_line(&mut line).unwrap();
            let mut answer: Value = serde_json::from_str(&line).unwrap();
            if answer["id"] == self.next_id {
                return answer["result"].take();
            }
        }
    }

    /// A tool's text, as an error if the call failed.
    pub(crate) fn try_call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> String {
        self.try_call(tool, arguments).unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.input = None;
        drop(self.server.wait());
    }
}

/// Runs `work`, and adds up how much a counter grew meanwhile in each thread of a process. `read` finds the counter
/// in the thread's `file`. A thread that has ended by then is left out, because its counter ends with it.
pub(crate) fn counted_during<T>(
    pid: u64,
    file: &str,
    read: fn(&str) -> Option<u64>,
    work: impl FnOnce() -> T,
) -> (T, u64) {
    let counters = || -> HashMap<_, _> {
        let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
        let files = threads.map(|thread| thread.path().join(file));
        files.filter_map(|path| Some((path.clone(), read(&std::fs::read_to_string(path).ok()?)?))).collect()
    };
    let (before, result) = (counters(), work());
    (result, counters().iter().map(|(thread, now)| now - before.get(thread).unwrap_or(&0)).sum())
}
