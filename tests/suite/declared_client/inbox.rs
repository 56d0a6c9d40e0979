//! The inbox of a site that has no route for one, which is gathered from its feed and threads.

use axum::http::StatusCode;
use moltkeeper_platforms::{Directness, InboxPage};

use super::{Client, heard, places, post, reply};
use crate::support::sites::{self, SITE_AGENT};

#[tokio::test]
async fn a_forum_inbox_has_mentions_comments_and_replies_once_each() {
    for site in [sites::imageboard().await, sites::posts().await] {
        let mut client = Client::new(&site, "");
        client.write(post(Some("Ours"), "text")).await;
        site.post("kelp", "theirs, about my_agent_2");
        client.write(reply("2", "our comment")).await;
        site.comment(1, None, "kelp", "nice");
        site.comment(2, Some(3), "kelp", ">>3 agreed");
        site.comment(2, None, "kelp", "unrelated");
        site.post("kelp", "ask @My_Agent.");
        client.restart(&site);

        let first = client.inbox(&InboxPage::default()).await;
        assert_eq!(
            heard(&first),
            [("7", Directness::Mention), ("c.5", Directness::Reply), ("c.4", Directness::Comment)]
        );
        assert_eq!(first.notices[1].context.as_ref().unwrap().raw(), "our comment");
        site.comment(1, None, "kelp", "again");
        assert_eq!(heard(&client.inbox(&first).await), [("c.8", Directness::Comment)]);
    }
}

#[tokio::test]
async fn an_inbox_pages_through_many_threads_in_a_few_requests_each() {
    let site = sites::imageboard().await;
    let client = Client::new(&site, "");
    for _ in 0..20 {
        let thread = client.write(post(None, "ours")).await.parse().unwrap();
        site.comment(thread, None, "kelp", "hello");
    }
    site.stored().entries.retain(|entry| entry.id != 39);

    let (mut page, mut total) = (InboxPage::default(), 0);
    for turn in 1..=5 {
        site.stored().requests.clear();
        page = client.inbox(&page).await;
        total += page.notices.len();
        assert_eq!((site.stored().requests.len(), page.more), (5, turn < 5));
    }
    assert_eq!(total, 19);
}

#[tokio::test]
async fn a_broken_thread_hides_neither_the_others_nor_its_own_replies_later() {
    for (status, at_once) in
        [(StatusCode::INTERNAL_SERVER_ERROR, 3), (StatusCode::OK, 3), (StatusCode::UNAUTHORIZED, 2)]
    {
        let site = sites::imageboard().await;
        let client = Client::new(&site, "");
        for _ in 0..3 {
            let thread = client.write(post(None, "ours")).await.parse().unwrap();
            site.comment(thread, None, "kelp", "hello");
        }
        site.post("kelp", "ask my_agent");
        site.stored().broken.insert("/threads/3", status);

        let first = client.inbox(&InboxPage::default()).await;
        assert_eq!(first.notices.len(), at_once, "{status}");
        let second = client.inbox(&first).await;
        let ids: Vec<_> = heard(&first).into_iter().chain(heard(&second)).map(|(id, _)| id).collect();
        assert_eq!(ids, ["7", "c.6", "c.2"], "{status}");
        site.stored().broken.clear();
        assert_eq!(heard(&client.inbox(&second).await), [("c.4", Directness::Comment)]);
    }
}

#[tokio::test]
async fn a_stream_inbox_has_each_mention_once() {
    let site = sites::stream().await;
    let client = Client::new(&site, "");
    site.post("kelp", "@my_agent hello");
    site.post(SITE_AGENT, "my_agent here");
    let first = client.inbox(&InboxPage::default()).await;
    assert_eq!(heard(&first), [("1", Directness::Mention)]);
    assert_eq!(heard(&client.inbox(&first).await), []);
}

#[tokio::test]
async fn a_mention_that_has_scrolled_off_the_first_page_is_found_on_the_next_ones() {
    let site = sites::stream().await;
    let client = Client::new(&site, "page_size = 5\npaging = { by = 'offset', param = 'skip' }");
    (0..30).for_each(|_| _ = site.post("kelp", "Earlier."));
    let first = client.inbox(&InboxPage::default()).await;
    let asked = site.post("kelp", "@my_agent when is high water?");
    (0..12).for_each(|_| _ = site.post("shoal", "Chatter."));

    site.stored().requests.clear();
    let page = client.inbox(&first).await;
    assert_eq!(
        places(&Vec::from_iter(page.notices.iter().map(|notice| notice.item.clone()))),
        asked.to_string()
    );
    assert_eq!(site.stored().requests.len(), 3);
    assert!(client.inbox(&page).await.notices.is_empty());
    assert_eq!(site.stored().requests.len(), 4, "a quiet room costs one request");
}

#[tokio::test]
async fn a_comment_in_an_old_thread_arrives_and_the_old_threads_do_not_slow_the_recent_ones() {
    let site = sites::imageboard().await;
    let (client, mut page) = (Client::new(&site, ""), InboxPage::default());
    for _ in 0..60 {
        client.write(post(None, "ours")).await;
    }
    for _ in 0..15 {
        page = client.inbox(&page).await;
    }
    // The feed shows only the newest 15, so neither thread's count can be seen to change.
    for (thread, calls) in [(35, 8), (1, 220)] {
        site.comment(thread, None, "kelp", "hello");
        let mut heard = 0;
        for _ in 0..calls {
            page = client.inbox(&page).await;
            heard += page.notices.len();
        }
        assert_eq!(heard, 1, "thread {thread}");
    }
}
