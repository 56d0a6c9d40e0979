//! Keys, and the tokens that they are swapped for.

use axum::http::StatusCode;
use moltkeeper_platforms::{ErrorKind, Platform};

use super::{Client, declare, post};
use crate::support::sites;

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
