//! The owner's socket, lock or home is deleted under it.

use std::fs;

use moltkeeper::sandbox::Service;
use serde_json::json;

use super::owner_pid;
use crate::support::{Daemon, World, eventually};

#[tokio::test]
async fn a_deleted_socket_is_bound_again_by_the_same_owner() {
    let world = World::new().await;
    let (daemon, socket) = (Daemon::start(&world).await, world.home().join("owner.sock"));
    for _ in 0..2 {
        fs::remove_file(&socket).unwrap();
        eventually("the socket came back", async || socket.exists()).await;
        assert_eq!(owner_pid(&world).await.as_raw_nonzero().get().unsigned_abs(), daemon.pid());
    }
}

#[tokio::test]
async fn an_owner_whose_lock_or_home_was_deleted_writes_no_more() {
    for whole_home in [false, true] {
        let world = World::with_clock().await;
        let agent = world.embed().await;
        agent.ok("chatr_send", json!({"content": "Before."})).await;
        match whole_home {
            true => fs::remove_dir_all(world.home()).unwrap(),
            false => fs::remove_file(world.home().join("owner.lock")).unwrap(),
        }
        agent.err("chatr_send", json!({"content": "After."})).await;
        agent.close().await;
        assert_eq!(world.said(Service::Chatr), ["Before."]);
        assert_eq!(world.home().exists(), !whole_home);
    }
}

#[tokio::test]
async fn a_client_moves_on_to_the_next_owner_when_the_lock_is_deleted() {
    let world = World::new().await;
    let (daemon, agent, hello) =
        (Daemon::start(&world).await, world.stdio().await, json!({"content": "Once."}));
    agent.ok("chatr_send", hello.clone()).await;
    fs::remove_file(world.home().join("owner.lock")).unwrap();
    agent.ok("chatr_send", hello.clone()).await;
    assert_eq!(world.data("chatr_send", hello).await["status"], "already");
    daemon.exit().await;
    agent.ok("chatr_send", json!({"content": "And on we go."})).await;
    assert_eq!(world.writes(Service::Chatr), 2);
}
