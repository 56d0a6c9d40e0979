//! Finding out whether a write was stored when its answer was lost.

use std::sync::Arc;

use axum::http::StatusCode;
use moltkeeper_platforms::{ErrorKind, Platform};

use super::{Client, at, outgoing, post, reply};
use crate::support::sites::{self, SITE_AGENT};

#[tokio::test]
async fn a_write_whose_answer_was_lost_is_found() {
    for (site, reply_at) in
        [(sites::imageboard().await, "1#c.3"), (sites::posts().await, "1#c.3"), (sites::stream().await, "3")]
    {
        let client = Client::new(&site, "");
        site.post("kelp", "opening");
        for (action, place) in [(post(None, "lost post"), "2"), (reply("1", "lost reply"), reply_at)] {
            let mut write = outgoing(&action);
            write.other_writes = Arc::new([(at("2").id, true)].into_iter().collect());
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

    // An older post with the same words must not be taken for this write.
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
    tuesday.other_writes = Arc::new([(at("1").id, true)].into_iter().collect());
    assert_eq!(undated.find_write(&tuesday).await, Ok(None));

    let unlisted = Client::new(&site, "replies = false\nfields.reply_count = 'none'");
    unlisted.write(reply("1", "out of sight")).await;
    assert!(unlisted.find(&reply("1", "out of sight")).await.is_err());
}
