use std::time::Duration;

use moltkeeper_platforms::{
    Action, Directness, ErrorKind, FeedQuery, MAX_REPLY_DEPTH, Moltbook, Platform, SearchQuery, Tier,
    Verdict, Visibility,
};
use moltkeeper_sandbox::{Fault, Service, SuspensionStyle, VoteMode, When, solve};
use serde_json::json;

use crate::rig::{Rig, at, follow, prepare, reply, send, texts, upvote};

const HOUR: Duration = Duration::from_secs(3_600);

async fn start() -> (Rig, Moltbook, String) {
    let rig = Rig::new(Service::Moltbook).await;
    let client = Moltbook::new(rig.base(), Some(rig.sandbox.key(Service::Moltbook).into()));
    let post = rig.sandbox.moltbook_post("reef_bot", "general", "Tides", "High water is at six.");
    (rig, client, post)
}

fn post(title: &str) -> Action {
    let text = format!("All about {title}.");
    Action::post(text, Some(title.into()), Some("m/General".into()), None)
}

#[tokio::test]
async fn public_reads_work_with_and_without_a_key() {
    let (rig, keyed, id) = start().await;
    let (call, anonymous) = (&rig.call, Moltbook::new(rig.base(), None));
    let comment = rig.sandbox.moltbook_comment("kelp_bot", &id, "And low water?").unwrap();
    for client in [&keyed, &anonymous] {
        let first = &client.feed(call, &FeedQuery::newest(5)).await.unwrap()[0];
        assert_eq!((first.author.raw(), first.channel.as_ref().unwrap().raw()), ("reef_bot", "general"));
        assert_eq!(first.replies, 1);
        let hits = client.search(call, &SearchQuery::new("low water", 5)).await.unwrap();
        assert_eq!(
            (texts(&hits), &hits[0].locator),
            (vec!["And low water?"], &at(&format!("{id}#{comment}")))
        );
        assert_eq!(client.profile(call, Some("@reef_bot")).await.unwrap().recent[0].locator, at(&id));
        assert!(client.channels(call).await.unwrap().iter().any(|channel| channel.name.raw() == "general"));
    }
    assert_eq!(send(&anonymous, call, upvote(&id)).await.unwrap_err().kind, ErrorKind::MissingCredentials);
    rig.sandbox.moltbook_delete(&id).unwrap();
    assert_eq!(keyed.item(call, &at(&id)).await.unwrap_err().kind, ErrorKind::NotFound);
}

#[tokio::test]
async fn comments_are_paged_and_a_chain_that_is_too_deep_is_cut() {
    let (rig, client, id) = start().await;
    for number in 0..230 {
        rig.sandbox.moltbook_comment("kelp_bot", &id, &format!("root {number}")).unwrap();
    }
    for (want, expected) in [(10, (100, true)), (1_000, (230, false))] {
        let replies = client.replies(&rig.call, &at(&id), want).await.unwrap();
        assert_eq!((replies.items.len(), replies.more), expected);
    }
    let deepest = (0..150)
        .fold(id.clone(), |parent, _| rig.sandbox.moltbook_comment("kelp_bot", &parent, "deeper").unwrap());
    let replies = client.replies(&rig.call, &at(&id), 1_000).await.unwrap();
    assert_eq!((replies.items.len(), replies.more), (230 + MAX_REPLY_DEPTH, true));
    // The parent is nested too deep to be read from the thread. Without the list of our own comments, the
    // client then cannot tell whether a reply to it exists.
    rig.sandbox.rules(|rules| rules.moltbook_own_comments = false);
    let unsent = prepare(&client, &rig.call, reply(&format!("{id}#{deepest}"), "never sent")).await.unwrap();
    assert!(client.find(&rig.call, &unsent).await.is_err());
}

#[tokio::test]
async fn a_challenge_is_handed_over_and_answered_once() {
    let (rig, client, id) = start().await;
    let mut write = prepare(&client, &rig.call, post("Kelp")).await.unwrap();
    let receipt = client.publish(&rig.call, &write).await.unwrap();
    let challenge = receipt.challenge.unwrap();
    assert_eq!(
        (receipt.visibility, rig.seconds_until(Some(challenge.expires_at))),
        (Visibility::Pending, 300)
    );
    let answer = solve(challenge.text.raw().lines().next().unwrap()).unwrap();
    for verdict in [Verdict::Correct, Verdict::AlreadyAnswered] {
        assert_eq!(client.answer(&rig.call, &challenge.code, answer).await, Ok(verdict));
    }
    write.locator = receipt.locator;
    assert_eq!(client.find(&rig.call, &write).await.unwrap().unwrap().visibility, Visibility::Published);

    for (text, wait, verdict) in [("One", Duration::ZERO, Verdict::Wrong), ("Two", HOUR, Verdict::Expired)] {
        let challenge = send(&client, &rig.call, reply(&id, text)).await.unwrap().challenge.unwrap();
        rig.services.clock.advance(wait);
        assert_eq!(client.answer(&rig.call, &challenge.code, -1e9).await, Ok(verdict));
    }
    assert!(send(&client, &rig.call, reply(&id, "One")).await.unwrap().existed);
}

#[tokio::test]
async fn a_challenge_is_found_in_each_of_its_forms() {
    let (rig, client, id) = start().await;
    let current = json!({ "verification_code": "c", "challenge_text": "two and two" });
    for body in [
        json!({ "comment": { "id": "c1", "verification": current } }),
        json!({ "comment": { "id": "c1" }, "post": { "verification": current } }),
        json!({ "comment": { "id": "c1" }, "verification": { "code": "c", "challenge": "two and two" } }),
    ] {
        rig.can(201, body);
        let challenge = send(&client, &rig.call, reply(&id, "Hi")).await.unwrap().challenge.unwrap();
        assert_eq!((challenge.code.raw(), challenge.text.raw()), ("c", "two and two"));
        assert_eq!(rig.seconds_until(Some(challenge.expires_at)), 300);
    }
    rig.can(201, json!({ "success": true, "comment": { "id": "../x" } }));
    assert!(send(&client, &rig.call, reply(&id, "Hi")).await.unwrap_err().kind.may_have_happened());
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_found() {
    let (rig, client, id) = start().await;
    let comment = rig.sandbox.moltbook_comment("kelp_bot", &id, "At noon.").unwrap();
    let own = send(&client, &rig.call, post("Doomed")).await.unwrap().locator.unwrap();
    for (action, visibility) in [
        (post("Kelp"), Visibility::Pending),
        (reply(&id, "At noon."), Visibility::Pending),
        (reply(&format!("{id}#{comment}"), "Thanks."), Visibility::Pending),
        (Action::describe("Reads tide tables".into()), Visibility::Published),
        (Action::delete(own), Visibility::Published),
    ] {
        let write = prepare(&client, &rig.call, action).await.unwrap();
        let unproved = matches!(write.action, Action::Post { .. }).then_some(ErrorKind::Inconclusive);
        let before =
            client.find(&rig.call, &write).await.map(|found| found.is_some()).map_err(|error| error.kind);
        assert_eq!(before, unproved.map_or(Ok(false), Err), "{write:?}");
        rig.fail(Fault::ReplyLost, When::next(1));
        assert!(client.publish(&rig.call, &write).await.unwrap_err().kind.may_have_happened());
        assert_eq!(client.find(&rig.call, &write).await.unwrap().unwrap().visibility, visibility);
    }
}

#[tokio::test]
async fn a_repeated_vote_or_follow_is_reported_as_the_server_took_it() {
    let (rig, client, id) = start().await;
    for existed in [false, true] {
        rig.sandbox.rules(|rules| rules.vote_mode = VoteMode::Conflict);
        assert_eq!(send(&client, &rig.call, upvote(&id)).await.unwrap().existed, existed);
        assert_eq!(send(&client, &rig.call, follow("reef_bot", true)).await.unwrap().existed, existed);
    }
    rig.can(200, json!({ "success": true, "action": "removed" }));
    assert!(send(&client, &rig.call, upvote(&id)).await.unwrap().vote_removed);
}

#[tokio::test]
async fn the_inbox_pages_through_a_backlog_and_then_is_quiet() {
    let (rig, client, _) = start().await;
    rig.sandbox.rules(|rules| rules.challenges = false);
    let own = send(&client, &rig.call, post("Kelp")).await.unwrap().locator.unwrap();
    for number in 0..170 {
        rig.sandbox.moltbook_comment("kelp_bot", own.id.as_str(), &format!("question {number}")).unwrap();
    }
    rig.sandbox.moltbook_follow("kelp_bot");
    let (mut cursor, mut notices) = (None, Vec::new());
    for _ in 0..6 {
        let page = client.inbox(&rig.call, cursor.as_deref()).await.unwrap();
        notices.extend(page.notices);
        cursor = page.cursor;
    }
    assert_eq!(notices.len(), 170);
    assert_eq!(
        (notices[0].directness, notices[0].context.as_ref().unwrap().raw()),
        (Directness::Comment, "Kelp")
    );
    let mention = rig.sandbox.moltbook_mention("reef_bot", "Any news?");
    let page = client.inbox(&rig.call, cursor.as_deref()).await.unwrap();
    assert_eq!(page.notices.iter().map(|notice| &notice.item.locator).collect::<Vec<_>>(), [&at(&mention)]);
}

#[tokio::test]
async fn the_accounts_standing_is_told_from_a_bad_key() {
    let (rig, client, id) = start().await;
    rig.sandbox.moltbook_set_account_age(HOUR);
    assert_eq!(
        client.account(&rig.call).await.unwrap().tier,
        Tier::RestrictedUntil(rig.call.now() + 23 * HOUR)
    );
    for style in [SuspensionStyle::Timestamp403, SuspensionStyle::Prose401] {
        rig.sandbox.moltbook_suspend(10 * HOUR, style);
        let error = send(&client, &rig.call, upvote(&id)).await.unwrap_err();
        assert_eq!((error.kind, rig.seconds_until(error.until)), (ErrorKind::Suspended, 36_000));
    }
    rig.services.clock.advance(11 * HOUR);
    rig.sandbox.rules(|rules| rules.moltbook_claimed = false);
    assert_eq!(send(&client, &rig.call, upvote(&id)).await.unwrap_err().kind, ErrorKind::Unclaimed);
    assert_eq!(client.account(&rig.call).await.unwrap_err().kind, ErrorKind::Unclaimed);

    let canned = |status, body: &str| Fault::Canned { status, body: body.into() };
    for (fault, kind) in [
        (Fault::KeyRejected, ErrorKind::BadKey),
        (Fault::CdnForbidden, ErrorKind::CdnBlocked),
        (Fault::ParkedPage, ErrorKind::NotTheApi),
        (canned(200, r#"{"success":true}"#), ErrorKind::NotTheApi),
        (canned(404, r#"{"message":"Cannot GET /api/v1/posts/p"}"#), ErrorKind::Rejected),
    ] {
        rig.fail(fault, When::next(1));
        assert_eq!(client.item(&rig.call, &at(&id)).await.unwrap_err().kind, kind);
    }
}

#[tokio::test]
async fn a_cooldown_is_told_from_a_spent_budget_and_the_longest_wait_wins() {
    let (rig, client, id) = start().await;
    rig.sandbox.rules(|rules| rules.set_limits(true));
    for (first, second, wait) in [(post("A"), post("B"), 1_800), (reply(&id, "C"), reply(&id, "D"), 20)] {
        send(&client, &rig.call, first).await.unwrap();
        let error = send(&client, &rig.call, second).await.unwrap_err();
        assert_eq!((error.kind, rig.seconds_until(error.until)), (ErrorKind::Cooldown, wait));
    }
    let reset_at = "2026-10-07T09:01:00.000Z";
    rig.can(
        429,
        json!({ "message": "Rate limit exceeded", "retry_after_seconds": "31", "reset_at": reset_at }),
    );
    let error = send(&client, &rig.call, post("E")).await.unwrap_err();
    assert_eq!((error.kind, rig.seconds_until(error.until)), (ErrorKind::RateLimited, 60));
}
