//! A declaration that is wrong or does not fit its site, and what `doctor` says of it.

use super::{Client, declare};
use crate::support::sites;
use crate::support::{Wording, assert_has};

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
    for (site, case) in [
        (sites::imageboard().await, "imageboard"),
        (sites::posts().await, "site of posts"),
        (sites::stream().await, "stream"),
    ] {
        site.post("kelp", "hello\nthere");
        let client = Client::new(&site, "");
        assert_eq!(client.findings(false).await, "");
        let shown = client.findings(true).await;
        assert_has(&shown, &["kelp", "[USER_CONTENT_START]hello there["]);
        Wording::of("declaration", &shown).says(case);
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
        ("feed = 'https://other.example/x'", "api.feed.path"),
        ("feed = '/rooms/{channel}'", "api.default_channel"),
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
    for (change, case) in [
        ("feed = false", "feed turned off"),
        ("feed = '/x?key={key}'", "key in a URL"),
        ("post = { json = { content = '{txt}' } }", "unknown placeholder"),
        ("post = { json = { content = 'fixed' } }", "post without its text"),
    ] {
        Wording::of("declaration", &declare(&site, change, None).err().unwrap()).says(case);
    }
}
