//! Requests that are small as text and huge once parsed.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::owner_pid;
use crate::support::{Daemon, Wording, World, assert_has};

const BYTES: usize = 8 << 20;

fn zeroes(bytes: usize) -> String {
    format!("[{}0]", "0,".repeat(bytes / 2))
}

fn peak_memory(pid: impl std::fmt::Display) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<usize>().unwrap() * 1024
}

#[tokio::test]
async fn millions_of_values_are_refused_within_ten_times_their_size() {
    let world = World::new().await;
    let owner = owner_pid(&world).await.as_raw_nonzero();
    let mut front = world.program().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (front.stdin.take().unwrap(), BufReader::new(front.stdout.take().unwrap()).lines());
    let mut ask = async |method: &str, params: String| {
        let line = format!("{{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"{method}\",\"params\":{params}}}\n");
        input.write_all(line.as_bytes()).await.unwrap();
        output.next_line().await.unwrap().unwrap()
    };
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    ask("initialize", hello.to_string()).await;
    let mut call = async |tool: &str, arguments: String| {
        ask("tools/call", format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#)).await
    };
    call("kv_set", r#"{"ns":"a","key":"b","value":"warm"}"#.into()).await;
    let before = [peak_memory(front.id().unwrap()), peak_memory(owner)];

    let zeroes = zeroes(BYTES);
    for (tool, arguments, case) in [
        ("kv_set", format!(r#"{{"ns":"a","key":"b","value":{zeroes}}}"#), "millions of values"),
        ("kv_set", format!(r#"{{"ns":"a","key":"b","value":"{zeroes}"}}"#), "a value of megabytes"),
        ("session_end", format!(r#"{{"done":"{zeroes}"}}"#), "a list as megabytes of text"),
        (
            "moltbook_import",
            format!(r#"{{"state_json":"{{\"seen\":{zeroes}}}"}}"#),
            "millions of values inside a text",
        ),
    ] {
        let answer: Value = serde_json::from_str(&call(tool, arguments).await).unwrap();
        assert_eq!(answer["id"], 7);
        let said = answer["error"]["message"].as_str().or(answer["result"]["content"][0]["text"].as_str());
        Wording::of("mcp", said.unwrap()).says(case);
    }
    let after = [peak_memory(front.id().unwrap()), peak_memory(owner)];
    assert!((0..2).all(|process| after[process] - before[process] < 10 * BYTES), "{before:?} to {after:?}");
    assert_has(&call("kv_get", r#"{"ns":"a","key":"b"}"#.into()).await, &["warm"]);
}

#[tokio::test]
async fn so_are_they_over_http() {
    let world = World::new().await;
    let (daemon, value) =
        (Daemon::start(&world).await, serde_json::from_str::<Value>(&zeroes(100_000)).unwrap());
    let refused =
        daemon.tool_request("kv_set", json!({"ns": "a", "key": "b", "value": value})).send().await.unwrap();
    assert_eq!(refused.status(), 413);
    Wording::of("http", &refused.text().await.unwrap()).says("too many values");
}
