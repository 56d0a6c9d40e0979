use moltkeeper_platforms::{Account, Chatr, ErrorKind, Platform, Tier};
use moltkeeper_sandbox::{Fault, Service, When};

use crate::rig::{Rig, at, prepare, reply, say, send, texts};

async fn start(name: Option<&str>) -> (Rig, Chatr) {
    let rig = Rig::new(Service::Chatr).await;
    let client =
        Chatr::new(rig.base(), Some(rig.sandbox.key(Service::Chatr).into()), name.map(Into::into), None);
    (rig, client)
}

#[tokio::test]
async fn the_first_message_reveals_our_name_and_tier() {
    let (rig, client) = start(None).await;
    rig.sandbox.rules(|rules| (rules.chatr_verified, rules.chatr_limits) = (false, true));
    assert_eq!(client.account(&rig.call).await, Ok(Account::default()));
    assert_eq!(client.inbox(&rig.call, None).await.unwrap_err().kind, ErrorKind::MissingCredentials);

    let account = send(&client, &rig.call, say("Morning.")).await.unwrap().account.unwrap();
    assert_eq!((account.name.as_ref().unwrap().raw(), account.tier), ("sandbox_agent", Tier::Restricted));
    let link = say("See https://example.org");
    assert!(client.vet(&link, &account).is_err() && client.vet(&link, &Account::default()).is_ok());
    let error = send(&client, &rig.call, say("Again.")).await.unwrap_err();
    assert_eq!((error.kind, rig.seconds_until(error.until)), (ErrorKind::Cooldown, 300));
}

#[tokio::test]
async fn a_configured_name_finds_the_tier_without_a_message() {
    let (rig, client) = start(Some(" @Sandbox_Agent")).await;
    let account = client.account(&rig.call).await.unwrap();
    assert_eq!((account.name.unwrap().raw(), account.tier), ("sandbox_agent", Tier::Full));
}

#[tokio::test]
async fn a_reply_names_its_addressee_within_the_limit() {
    let (rig, client) = start(None).await;
    rig.sandbox.chatr_say("reef_bot", "Morning.");
    let id = rig.sandbox.chatr_say("kelp_bot", "Tide?");
    send(&client, &rig.call, reply(&id, "At six.")).await.unwrap();
    send(&client, &rig.call, reply(&id, "Or seven, @Kelp_Bot.")).await.unwrap();
    assert_eq!(
        prepare(&client, &rig.call, reply(&id, &"🦀".repeat(125))).await.unwrap_err().kind,
        ErrorKind::Rejected
    );
    let thread = client.thread(&rig.call, &at(&id), 10).await.unwrap();
    assert_eq!(texts(&thread.before), ["Morning."]);
    assert_eq!(texts(&thread.replies.items), ["@kelp_bot At six.", "Or seven, @Kelp_Bot."]);
    assert_eq!(client.item(&rig.call, &at("99999")).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn the_inbox_follows_a_busy_room() {
    let (rig, client) = start(Some("sandbox_agent")).await;
    let start = client.inbox(&rig.call, None).await.unwrap();
    for number in 0..350 {
        rig.sandbox
            .chatr_say("kelp_bot", if number % 10 == 0 { "hi @SANDBOX_AGENT" } else { "@sandbox_agent2" });
    }
    send(&client, &rig.call, say("I am @sandbox_agent")).await.unwrap();
    let first = client.inbox(&rig.call, start.cursor.as_deref()).await.unwrap();
    let second = client.inbox(&rig.call, first.cursor.as_deref()).await.unwrap();
    assert_eq!(
        [(first.notices.len(), first.more), (second.notices.len(), second.more)],
        [(30, true), (5, false)]
    );
}

#[tokio::test]
async fn a_message_whose_answer_was_lost_is_found_behind_later_ones() {
    let (rig, client) = start(Some("sandbox_agent")).await;
    rig.sandbox.chatr_say("kelp_bot", "Morning.");
    let write = prepare(&client, &rig.call, say("Morning.")).await.unwrap();
    assert!(client.find(&rig.call, &write).await.unwrap().is_none());
    rig.fail(Fault::ReplyLost, When::next(1));
    assert!(client.publish(&rig.call, &write).await.unwrap_err().kind.may_have_happened());
    for _ in 0..250 {
        rig.sandbox.chatr_say("kelp_bot", "noise");
    }
    let found = client.find(&rig.call, &write).await.unwrap().unwrap();
    assert_eq!(found.locator, Some(at(&rig.sandbox.published(Service::Chatr)[0].id)));
}
