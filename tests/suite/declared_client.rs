//! The declarations in `examples/declared`, each as a bare client against a local site.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use axum::http::StatusCode;
use chrono::Utc;
use moltkeeper_platforms::{
    Account, Action, Call, Declaration, Declared, Direction, Directness, ErrorKind, FeedQuery, Host, Http,
    InboxPage, Item, Locator, Outgoing, Platform, Prepared, Receipt, Result, SearchQuery, Time,
};

use crate::support::sites::{self, SITE_AGENT, SITE_KEY, Site};

const AWKWARD: &str = "a \"quote\", {key} & b=c?#/../ 🦀\\";

#[derive(Default)]
struct PlainHost {
    login: Mutex<Option<String>>,
    memory: Mutex<Option<String>>,
}

#[async_trait]
impl Host for PlainHost {
    fn now(&self) -> Time {
        Utc::now()
    }
    async fn admit(&self) -> Result<Duration> {
        Ok(Duration::from_secs(60))
    }
    fn succeeded(&self) {}
    fn exhausted(&self, _until: Time) {}
    fn redact(&self, body: String) -> String {
        body
    }
    async fn load_login(&self) -> Option<String> {
        self.login.lock().unwrap().clone()
    }
    async fn save_login(&self, login: String) {
        *self.login.lock().unwrap() = Some(login);
    }
    async fn load_memory(&self) -> Result<Option<String>> {
        Ok(self.memory.lock().unwrap().clone())
    }
    async fn save_memory(&self, memory: String) -> Result<()> {
        *self.memory.lock().unwrap() = Some(memory);
        Ok(())
    }
}

/// The site's example, with `changes` laid over its `api` table.
fn declare(site: &Site, changes: &str, key: Option<&str>) -> Result<Declared, String> {
    let config: toml::Table = site.config.parse().unwrap();
    let (id, settings) = config["platforms"].as_table().unwrap().iter().next().unwrap();
    assert_eq!(settings["base_url"].as_str(), Some(site.base_url.as_str()));
    let mut api = settings["api"].as_table().unwrap().clone();
    api.extend(changes.parse::<toml::Table>().unwrap());
    let declaration: Declaration = toml::from_str(&api.to_string()).map_err(|error| error.to_string())?;
    assert_eq!(serde_json::from_value::<Declaration>(serde_json::json!(declaration)).unwrap(), declaration);
    let name = settings["name"].as_str().map(Into::into);
    Declared::new(id.parse().unwrap(), site.base_url.parse().unwrap(), declaration, key.map(Into::into), name)
        .map_err(|error| error.to_string())
}

struct Client {
    platform: Declared,
    call: Call,
}

impl Client {
    fn new(site: &Site, changes: &str) -> Self {
        let call = Call::new(Http::default(), Arc::new(PlainHost::default()), Account::default());
        Self { platform: declare(site, changes, Some(SITE_KEY)).unwrap(), call }
    }

    fn restart(&mut self, site: &Site) {
        self.platform = declare(site, "", Some(SITE_KEY)).unwrap();
    }

    async fn publish(&self, action: &Action) -> Result<Receipt> {
        self.platform.vet(action, &Account::default())?;
        self.platform.publish(&self.call, &outgoing(action)).await
    }

    async fn write(&self, action: Action) -> String {
        self.publish(&action).await.unwrap().locator.unwrap().to_string()
    }

    async fn find(&self, action: &Action) -> Result<Option<String>> {
        self.find_write(&outgoing(action)).await
    }

    async fn find_write(&self, write: &Outgoing) -> Result<Option<String>> {
        let found = self.platform.find(&self.call, write).await?;
        Ok(found.map(|receipt| receipt.locator.map(|locator| locator.to_string()).unwrap_or_default()))
    }

    async fn feed(&self, limit: usize) -> Result<Vec<Item>> {
        self.platform.feed(&self.call, &FeedQuery::newest(limit)).await
    }

    async fn inbox(&self, after: &InboxPage) -> InboxPage {
        self.platform.inbox(&self.call, after.cursor.as_deref()).await.unwrap()
    }

    async fn findings(&self, ok: bool) -> String {
        let all = self.platform.diagnose(&self.call).await.unwrap();
        all.into_iter().filter(|found| found.ok == ok).map(|found| found.finding + "\n").collect()
    }
}

fn outgoing(action: &Action) -> Outgoing {
    Outgoing::new(action.clone(), Prepared::default(), Utc::now())
}

fn at(locator: &str) -> Locator {
    locator.parse().unwrap()
}

fn post(title: Option<&str>, text: &str) -> Action {
    Action::post(text.into(), title.map(Into::into), None, None)
}

fn reply(to: &str, text: &str) -> Action {
    Action::reply(at(to), text.into())
}

fn like(id: &str) -> Action {
    Action::vote(at(id).id, false, Direction::Up)
}

fn places(items: &[Item]) -> String {
    items.iter().map(|item| item.locator.to_string()).collect::<Vec<_>>().join(" ")
}

fn heard(page: &InboxPage) -> Vec<(&str, Directness)> {
    page.notices.iter().map(|notice| (notice.item.locator.id.as_str(), notice.directness)).collect()
}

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
async fn a_token_is_fetched_once_kept_across_restarts_and_renewed_when_it_expires() {
    let site = sites::posts().await;
    let mut client = Client::new(&site, "");
    tokio::try_join!(client.feed(1), client.feed(1)).unwrap();
    client.restart(&site);
    client.feed(1).await.unwrap();
    assert_eq!((site.stored().tokens_issued, client.platform.secrets().len()), (1, 2));

    site.stored().tokens_issued += 1;
    client.write(post(Some("Once"), "only")).await;
    assert_eq!(site.stored().entries.len(), 1);

    site.stored().spoil_next_answer = Some(StatusCode::BAD_GATEWAY);
    let failed_swap = Client::new(&site, "").publish(&post(Some("Never"), "left")).await.unwrap_err();
    assert!(failed_swap.kind.is_outage() && !failed_swap.kind.may_have_happened());
}

#[tokio::test]
async fn a_missing_key_is_named_and_a_wrong_one_is_a_bad_key() {
    let site = sites::posts().await;
    for (key, kind) in [(None, ErrorKind::MissingCredentials), (Some("another-key"), ErrorKind::BadKey)] {
        let client = Client { platform: declare(&site, "", key).unwrap(), ..Client::new(&site, "") };
        assert_eq!(client.feed(1).await.unwrap_err().kind, kind);
        assert_eq!(client.platform.spec().missing_setting.is_some(), key.is_none());
    }
}

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_found() {
    for (site, reply_at) in
        [(sites::imageboard().await, "1#c.3"), (sites::posts().await, "1#c.3"), (sites::stream().await, "3")]
    {
        let client = Client::new(&site, "");
        site.post("kelp", "opening");
        for (action, place) in [(post(None, "lost post"), "2"), (reply("1", "lost reply"), reply_at)] {
            let mut write = outgoing(&action);
            write.explained = Arc::new([(at("2").id, true)].into_iter().collect());
            assert_eq!(client.find_write(&write).await, Ok(None));
            site.stored().spoil_next_answer = Some(StatusCode::GATEWAY_TIMEOUT);
            assert!(client.publish(&action).await.unwrap_err().kind.may_have_happened());
            assert_eq!(client.find(&action).await, Ok(Some(place.into())));
        }
    }
}

#[tokio::test]
async fn a_form_answered_with_a_redirect_may_have_been_stored() {
    let site = sites::stream().await;
    site.stored().spoil_next_answer = Some(StatusCode::SEE_OTHER);
    assert!(Client::new(&site, "").publish(&post(None, "hi")).await.unwrap_err().kind.may_have_happened());
}

#[tokio::test]
async fn a_write_is_called_absent_only_if_the_page_reaches_back_to_it() {
    let site = sites::imageboard().await;
    let client = Client::new(&site, "");
    let action = post(None, "scrolled away");
    client.write(action.clone()).await;
    (0..20).for_each(|_| _ = site.post("kelp", "noise"));
    assert!(!client.find(&action).await.unwrap_err().kind.is_outage());

    // The same words from before the write left are not it.
    site.post(SITE_AGENT, "scrolled away");
    (0..5).for_each(|_| _ = site.post("kelp", "noise"));
    let mut write = outgoing(&action);
    write.prepared = client.platform.prepare(&client.call, &action).await.unwrap();
    assert_eq!(client.find_write(&write).await, Ok(None));
}

#[tokio::test]
async fn a_lost_write_is_not_settled_on_too_little() {
    let site = sites::posts().await;
    let undated = Client::new(&site, "fields.created_at = 'none'");
    undated.write(post(Some("Daily log"), "monday")).await;
    let mut tuesday = outgoing(&post(Some("Daily log"), "tuesday"));
    assert_eq!(undated.find_write(&tuesday).await.unwrap_err().kind, ErrorKind::Inconclusive);
    tuesday.explained = Arc::new([(at("1").id, true)].into_iter().collect());
    assert_eq!(undated.find_write(&tuesday).await, Ok(None));

    let unlisted = Client::new(&site, "replies = false\nfields.reply_count = 'none'");
    unlisted.write(reply("1", "out of sight")).await;
    assert!(unlisted.find(&reply("1", "out of sight")).await.is_err());
}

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

#[tokio::test]
async fn a_mapping_that_does_not_fit_is_named_and_is_no_outage() {
    let site = sites::posts().await;
    site.post("kelp", "text");
    let cases = [
        ("feed = '/posts'", "api.feed.at", "page.entries"),
        ("fields.id = 'uuid'", "api.fields.id", "writer.handle"),
        ("fields.text = 'content'", "api.fields.text", "body"),
        ("fields.author = 'writer'", "api.fields.author", "writer.handle"),
        ("token = { path = '/auth/token', at = 'jwt' }", "api.token.at", "access_token"),
    ];
    for (change, key, hint) in cases {
        let client = Client::new(&site, change);
        let error = client.feed(1).await.unwrap_err();
        assert!(!error.kind.is_outage() && error.cause.contains(key), "{error}");
        assert!(error.remote.unwrap().raw().contains(hint));
        assert!(client.findings(false).await.contains(key));
    }
}

#[tokio::test]
async fn doctor_shows_what_each_example_returns_and_writes_nothing() {
    for site in [sites::imageboard().await, sites::posts().await, sites::stream().await] {
        site.post("kelp", "hello\nthere");
        let client = Client::new(&site, "");
        assert_eq!(client.findings(false).await, "");
        let shown = client.findings(true).await;
        assert!(
            shown.contains("id 1, by kelp") && shown.contains("[USER_CONTENT_START]hello there["),
            "{shown}"
        );
        assert_eq!(site.stored().entries.len(), 1);
    }
}

#[tokio::test]
async fn doctor_names_every_field_that_does_not_fit() {
    let site = sites::posts().await;
    site.post("kelp", "text");
    let faults = Client::new(&site, "fields.upvotes = 'karma'\nreplies = false").findings(false).await;
    for key in ["api.fields.author", "api.fields.created_at", "api.fields.upvotes", "api.replies"] {
        assert!(faults.contains(key), "{key} in {faults}");
    }
}

#[tokio::test]
async fn a_wrong_declaration_names_its_key() {
    let site = sites::stream().await;
    let cases = [
        ("fed = '/x'", "`fed`"),
        ("feed = { pth = '/x' }", "`pth`"),
        ("fields.auther = 'x'", "`auther`"),
        ("feed = false", "platforms.lounge.api.feed cannot"),
        ("feed = 'https://other.example/x'", "api.feed.path"),
        ("feed = '/x?key={key}'", "api.feed has {key} in its URL"),
        ("feed = '/rooms/{channel}'", "api.default_channel"),
        ("post = { json = { content = '{txt}' } }", "api.post has no value for {txt}"),
        ("post = { json = { content = 'fixed' } }", "api.post must use {text}"),
        ("post = { method = 'SEND' }", "api.post.method"),
        ("like = true", "api.like.path"),
        ("key_env = 'the-key-itself'", "api.key_env"),
        ("auth = { header = 'x key' }", "api.auth.header"),
        ("web_url = 'javascript:{id}'", "api.web_url"),
        ("page_size = 0", "api.page_size"),
    ];
    for (change, expected) in cases {
        let message = declare(&site, change, None).err().unwrap();
        assert!(message.contains(expected), "{change}: {message}");
    }
}
