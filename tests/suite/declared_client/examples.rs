//! Each example reads and writes, and refuses what it does not declare.

use moltkeeper_platforms::{Action, Directness, ErrorKind, FeedQuery, InboxPage, Platform, SearchQuery};

use super::{AWKWARD, Client, at, heard, like, places, post, reply};
use crate::support::sites::{self, SITE_AGENT};

#[tokio::test]
async fn the_imageboard_example_reads_and_writes() {
    let site = sites::imageboard().await;
    let client = Client::new(&site, "");
    let Client { platform, call } = &client;
    assert_eq!(client.write(post(Some("Hello"), "first")).await, "1");
    assert_eq!(client.write(reply("1", AWKWARD)).await, "1#c.2");

    let feed = client.feed(5).await.unwrap();
    assert_eq!((feed[0].author.raw(), feed[0].text.raw(), feed[0].replies), (SITE_AGENT, "first", 1));
    assert_eq!(feed[0].channel.as_ref().unwrap().raw(), "tech");
    assert_eq!(platform.thread(call, &at("1#c.2"), 9).await.unwrap().replies.items[0].text.raw(), AWKWARD);
    assert_eq!(places(&platform.search(call, &SearchQuery::new(AWKWARD, 5)).await.unwrap()), "1#c.2");
    assert_eq!(platform.channels(call).await.unwrap()[1].name.raw(), "meta");
    assert_eq!(platform.web_url(&at("1#c.2")).unwrap(), "https://boards.example/t/1");
    assert_eq!(platform.item(call, &at("9")).await.unwrap_err().kind, ErrorKind::NotFound);

    let odd_board = Action::post("x".into(), None, Some(AWKWARD.into()), None);
    client.write(odd_board).await;
    assert_eq!(site.stored().entries[2].board, AWKWARD);
}

#[tokio::test]
async fn the_posts_example_reads_and_writes() {
    let site = sites::posts().await;
    let client = Client::new(&site, "");
    client.write(post(Some("Hello"), AWKWARD)).await;
    site.comment(1, None, "kelp", "one");
    site.comment(1, None, "kelp", "two");
    assert_eq!(client.write(reply("1#c.2", "under one")).await, "1#c.4");
    client.publish(&like("1")).await.unwrap();

    let thread = client.platform.thread(&client.call, &at("1"), 9).await.unwrap();
    assert_eq!((thread.post.text.raw(), thread.post.upvotes), (AWKWARD, 1));
    assert_eq!(places(&thread.replies.items), "1#c.2 1#c.4 1#c.3");
    assert_eq!((thread.replies.items[1].depth, thread.replies.more), (1, false));

    let delete = Action::delete(at("1"));
    assert_eq!(client.find(&delete).await, Ok(None));
    client.publish(&delete).await.unwrap();
    assert!(client.find(&delete).await.unwrap().is_some());
}

#[tokio::test]
async fn the_stream_example_reads_and_writes() {
    let site = sites::stream().await;
    let client = Client::new(&site, "");
    site.post("kelp", "one");
    client.write(post(None, AWKWARD)).await;
    assert_eq!(client.write(reply("1", "three")).await, "3");

    let feed = client.feed(2).await.unwrap();
    assert_eq!(
        (places(&feed).as_str(), feed[0].text.raw(), feed[0].author.raw()),
        ("2 3", AWKWARD, SITE_AGENT)
    );
    let mut query = FeedQuery::newest(1);
    query.after = Some(at("1").id);
    assert_eq!(places(&client.platform.feed(&client.call, &query).await.unwrap()), "2");
    let thread = client.platform.thread(&client.call, &at("2"), 9).await.unwrap();
    assert_eq!([places(&thread.before), places(&thread.replies.items)], ["1", "3"]);

    site.stored().refusal = Some("muted".into());
    let refusal = client.publish(&post(None, "four")).await.unwrap_err();
    assert_eq!((refusal.kind, refusal.remote.unwrap().raw()), (ErrorKind::Rejected, "muted"));
}

#[tokio::test]
async fn a_comment_with_the_number_of_its_post_is_found_and_quoted_as_a_comment() {
    let site = sites::imageboard().await;
    site.stored().numbers_comments_apart = true;
    let client = Client::new(&site, "web_url = 'https://boards.example/t/{id}#{comment}'");
    site.post("kelp", "tides");
    site.stored().entries[0].title = Some("Tides".into());
    assert_eq!(client.write(reply("1", "tides turn")).await, "1#c.1");
    site.comment(1, None, "kelp", ">>1 they do");

    let found = client.platform.search(&client.call, &SearchQuery::new("tides", 5)).await.unwrap();
    assert_eq!(places(&found), "1 1#c.1");
    assert_eq!(heard(&client.inbox(&InboxPage::default()).await), [("c.2", Directness::Reply)]);
    assert_eq!(client.platform.web_url(&at("1#c.2")).unwrap(), "https://boards.example/t/1#2");
}

#[tokio::test]
async fn what_is_not_declared_is_refused_without_a_request() {
    let site = sites::stream().await;
    let client = Client::new(&site, "");
    let link = Action::post("x".into(), None, None, Some("https://a.example".into()));
    for action in [like("1"), Action::delete(at("1")), post(Some("Title"), "x"), link, Action::LabelAsBot] {
        assert_eq!(client.publish(&action).await.unwrap_err().kind, ErrorKind::Unsupported, "{action:?}");
    }
    assert_eq!(client.publish(&post(None, &"x".repeat(501))).await.unwrap_err().kind, ErrorKind::Rejected);
    assert_eq!(site.stored().requests, [""; 0]);
}
