//! An announcement with a time.

use serde_json::json;

use super::{FIXED, NEWS, announce, copies, each, send_all, start};
use crate::support::{HOUR, MINUTE};

#[tokio::test]
async fn one_approval_in_advance_sends_every_copy_at_its_time() {
    let (world, agent) = start("mode = 'approve'").await;
    announce(&agent, NEWS, json!({"at": "3h"})).await.says("a scheduled announcement is held");
    let approved = agent.command(&["outbox", "approve", "2", "--at", "2h"]).await;
    assert_eq!(each(&approved, "status"), json!(vec!["scheduled"; 4]));
    let agent = world.restart(agent).await;
    world.advance(HOUR);
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [0; 4]);
    world.advance(HOUR + MINUTE);
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [1; 4]);
}

#[tokio::test]
async fn an_edit_changes_every_copy_and_takes_back_the_approval_of_all() {
    let (world, agent) = start("approval.hold = ['post']").await;
    announce(&agent, NEWS, json!({"at": "3h"})).await.ok();
    agent.command(&["outbox", "approve", "1"]).await.ok();
    let edit = json!({"action": "edit", "id": 3, "text": FIXED, "at": "2h"});
    agent.call("outbox", edit).await.succeeded().says("an announcement is edited");
    world.advance(2 * HOUR + MINUTE);
    send_all(&agent).await;
    assert_eq!(copies(&world, FIXED), [0; 4]);
    agent.command(&["outbox"]).await.ok();
    agent.command(&["outbox", "approve", "1"]).await.ok();
    send_all(&agent).await;
    assert_eq!((copies(&world, NEWS), copies(&world, FIXED)), ([0; 4], [1; 4]));
}

#[tokio::test]
async fn a_drop_ends_every_copy_unless_it_names_a_platform() {
    let (world, agent) = start("").await;
    let scheduled = announce(&agent, NEWS, json!({"at": "2h"})).await.says("an announcement is scheduled");
    assert_eq!(each(&scheduled, "status"), json!(vec!["scheduled"; 4]));
    agent.call("outbox", json!({"action": "drop", "id": 2})).await.says("an announcement is dropped");
    assert_eq!(agent.data("outbox", json!({})).await["total"], 0);

    announce(&agent, NEWS, json!({"at": "2h"})).await.ok();
    agent.ok("outbox", json!({"action": "drop", "id": 5, "platform": "chatr"})).await;
    world.advance(2 * HOUR + MINUTE);
    send_all(&agent).await;
    assert_eq!(copies(&world, NEWS), [1, 1, 1, 0]);
}
