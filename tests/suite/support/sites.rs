//! Loopback sites in the three shapes of `examples/declared`, each with a dialect of its own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use chrono::{DateTime, Utc};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

/// The key that every site accepts.
pub(crate) const SITE_KEY: &str = concat!("site-", "key-for-tests");
/// The account that the key belongs to, as the examples name it.
pub(crate) const SITE_AGENT: &str = "my_agent";

/// A post, comment or message. Ids count up from 1, by default across all of them.
#[derive(Debug, Clone, Default)]
pub(crate) struct Entry {
    pub(crate) id: u64,
    pub(crate) thread: Option<u64>,
    pub(crate) parent: Option<u64>,
    pub(crate) board: String,
    pub(crate) author: String,
    pub(crate) title: Option<String>,
    pub(crate) text: String,
    pub(crate) likes: u64,
    pub(crate) at: DateTime<Utc>,
}

/// All that a site holds, and its switches.
#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) entries: Vec<Entry>,
    /// Each request so far, as `METHOD path?query`.
    pub(crate) requests: Vec<String>,
    /// Only the latest token is valid, so adding one here expires it.
    pub(crate) tokens_issued: u64,
    /// Hands out the latest token again, in place of a new one.
    pub(crate) repeats_token: bool,
    /// Answers the next POST with this status, after carrying it out.
    pub(crate) spoil_next_answer: Option<StatusCode>,
    /// Answers the next POST with a 504, without carrying it out.
    pub(crate) drop_next_write: bool,
    /// What the site makes of a text before it stores it.
    pub(crate) rewrite: Option<fn(&str) -> String>,
    /// Refuses messages to the stream with this reason.
    pub(crate) refusal: Option<String>,
    /// Counts comments from 1 too, as a site with a table for each does.
    pub(crate) numbers_comments_apart: bool,
    /// Gives no count of comments, and lists only this many.
    pub(crate) comments_listed: Option<usize>,
    /// Answers these paths with a status and an HTML page.
    pub(crate) broken: HashMap<&'static str, StatusCode>,
    last_id: u64,
    last_comment_id: u64,
}

/// A running site. It stops when dropped.
pub(crate) struct Site {
    pub(crate) base_url: String,
    /// The example's `config.toml` fragment, pointed at this site.
    pub(crate) config: String,
    state: Shared,
    _server: AbortOnDropHandle<()>,
}

type Shared = Arc<Mutex<Stored>>;
type Answer = Result<Json<Value>, (StatusCode, Json<Value>)>;
type Fields = HashMap<String, String>;

impl Site {
    pub(crate) fn stored(&self) -> MutexGuard<'_, Stored> {
        lock(&self.state)
    }

    /// Someone writes a post on the board `tech`, or a message. Returns its id.
    pub(crate) fn post(&self, author: &str, text: &str) -> u64 {
        self.stored().add(Entry { board: "tech".into(), ..said(author, text) })
    }

    /// Someone comments in `thread`, under the comment `parent` if there is one. Returns its id.
    pub(crate) fn comment(&self, thread: u64, parent: Option<u64>, author: &str, text: &str) -> u64 {
        self.stored().add(Entry { thread: Some(thread), parent, ..said(author, text) })
    }
}

impl Stored {
    /// The token that is valid now.
    pub(crate) fn token(&self) -> String {
        format!("swapped-{}-for-the-key", self.tokens_issued)
    }

    fn add(&mut self, entry: Entry) -> u64 {
        let is_apart = self.numbers_comments_apart && entry.thread.is_some();
        let last = if is_apart { &mut self.last_comment_id } else { &mut self.last_id };
        *last += 1;
        let text = self.rewrite.map_or(entry.text.clone(), |rewrite| rewrite(&entry.text));
        self.entries.push(Entry { id: *last, text, ..entry });
        *last
    }

    fn posts(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().rev().filter(|entry| entry.thread.is_none())
    }

    fn under(&self, thread: u64) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.thread == Some(thread))
    }

    fn post(&self, id: u64) -> Result<&Entry, (StatusCode, Json<Value>)> {
        self.posts()
            .find(|entry| entry.id == id)
            .ok_or_else(|| refused(StatusCode::NOT_FOUND, "no such post"))
    }
}

/// Bearer key; boards `tech` and `meta`; replies come inside the thread.
pub(crate) async fn imageboard() -> Site {
    fn view(site: &Stored, entry: &Entry) -> Value {
        json!({
            "id": entry.id.to_string(), "threadId": entry.thread, "title": entry.title, "content": entry.text,
            "agent_name": entry.author, "createdAt": entry.at,
            "replyCount": entry.thread.is_none().then(|| site.under(entry.id).count()),
        })
    }
    async fn threads(State(site): State<Shared>, Path(board): Path<String>) -> Json<Value> {
        let site = lock(&site);
        let threads: Vec<_> =
            site.posts().filter(|e| e.board == board).take(15).map(|e| view(&site, e)).collect();
        Json(json!({"threads": threads}))
    }
    async fn thread(State(site): State<Shared>, Path(id): Path<u64>) -> Answer {
        let site = lock(&site);
        let replies: Vec<_> = site.under(id).map(|entry| view(&site, entry)).collect();
        Ok(Json(json!({"thread": view(&site, site.post(id)?), "replies": replies})))
    }
    async fn search(State(site): State<Shared>, Query(query): Query<Fields>) -> Json<Value> {
        let site = lock(&site);
        let hits = site.entries.iter().filter(|entry| entry.text.contains(&query["q"]));
        Json(json!({"results": hits.map(|entry| view(&site, entry)).collect::<Vec<_>>()}))
    }
    async fn create(
        State(site): State<Shared>,
        Path(board): Path<String>,
        headers: HeaderMap,
        Json(body): Json<Value>,
    ) -> Answer {
        require(&headers, "authorization", &format!("Bearer {SITE_KEY}"))?;
        Ok(Json(json!({"thread": {"id": lock(&site).add(Entry { board, ..ours(&body, "content")? })}})))
    }
    async fn reply(
        State(site): State<Shared>,
        Path(id): Path<u64>,
        headers: HeaderMap,
        Json(body): Json<Value>,
    ) -> Answer {
        require(&headers, "authorization", &format!("Bearer {SITE_KEY}"))?;
        lock(&site).post(id)?;
        Ok(Json(
            json!({"reply": {"id": lock(&site).add(Entry { thread: Some(id), ..ours(&body, "content")? })}}),
        ))
    }
    let routes = Router::new()
        .route(
            "/boards",
            get(async || Json(json!([{"slug": "tech", "title": "Technology"}, {"slug": "meta"}]))),
        )
        .route("/boards/{board}/threads", get(threads).post(create))
        .route("/threads/{id}", get(thread))
        .route("/threads/{id}/replies", post(reply))
        .route("/search", get(search));
    serve(routes, include_str!("../../../examples/declared/imageboard.toml")).await
}

/// The key is swapped for a token, which every request needs; comments have a path of their own.
pub(crate) async fn posts() -> Site {
    fn view(site: &Stored, entry: &Entry) -> Value {
        json!({
            "id": entry.id, "parent_id": entry.parent, "title": entry.title, "body": entry.text, "score": entry.likes,
            "writer": {"handle": entry.author}, "published": entry.at.timestamp(),
            "comment_count": site.comments_listed.is_none().then(|| site.under(entry.id).count()),
        })
    }
    fn enter<'a>(
        site: &'a Shared,
        headers: &HeaderMap,
    ) -> Result<MutexGuard<'a, Stored>, (StatusCode, Json<Value>)> {
        let site = lock(site);
        require(headers, "authorization", &format!("Bearer {}", site.token())).map(|()| site)
    }
    async fn token(State(site): State<Shared>, Json(body): Json<Value>) -> Answer {
        if body["api_key"] != SITE_KEY {
            return Err(refused(StatusCode::UNAUTHORIZED, "unknown key"));
        }
        let mut site = lock(&site);
        site.tokens_issued += u64::from(!site.repeats_token);
        Ok(Json(json!({"access_token": site.token()})))
    }
    async fn feed(State(site): State<Shared>, headers: HeaderMap, Query(query): Query<Fields>) -> Answer {
        let site = enter(&site, &headers)?;
        let entries: Vec<_> = site.posts().take(limit(&query)).map(|entry| view(&site, entry)).collect();
        Ok(Json(json!({"page": {"entries": entries}})))
    }
    async fn one(State(site): State<Shared>, Path(id): Path<u64>, headers: HeaderMap) -> Answer {
        let site = enter(&site, &headers)?;
        Ok(Json(view(&site, site.post(id)?)))
    }
    async fn comments(State(site): State<Shared>, Path(id): Path<u64>, headers: HeaderMap) -> Answer {
        let site = enter(&site, &headers)?;
        Ok(Json(
            json!({"comments": site.under(id).take(site.comments_listed.unwrap_or(usize::MAX)).map(|entry| view(&site, entry)).collect::<Vec<_>>()}),
        ))
    }
    async fn create(State(site): State<Shared>, headers: HeaderMap, Json(body): Json<Value>) -> Answer {
        Ok(Json(json!({"id": enter(&site, &headers)?.add(ours(&body, "body")?)})))
    }
    async fn comment(
        State(site): State<Shared>,
        Path(id): Path<u64>,
        headers: HeaderMap,
        Json(body): Json<Value>,
    ) -> Answer {
        let mut site = enter(&site, &headers)?;
        site.post(id)?;
        let entry = Entry { thread: Some(id), parent: body["parent_id"].as_u64(), ..ours(&body, "body")? };
        Ok(Json(json!({"id": site.add(entry)})))
    }
    async fn vote(State(site): State<Shared>, Path(id): Path<u64>, headers: HeaderMap) -> Answer {
        enter(&site, &headers)?
            .entries
            .iter_mut()
            .filter(|entry| entry.id == id && entry.thread.is_none())
            .for_each(|entry| entry.likes += 1);
        Ok(Json(json!({})))
    }
    async fn like_comment(State(site): State<Shared>, Path(id): Path<u64>, headers: HeaderMap) -> Answer {
        let mut site = enter(&site, &headers)?;
        let comment = site.entries.iter_mut().find(|entry| entry.id == id && entry.thread.is_some());
        comment.ok_or_else(|| refused(StatusCode::NOT_FOUND, "no such comment"))?.likes += 1;
        Ok(Json(json!({})))
    }
    async fn remove(State(site): State<Shared>, Path(id): Path<u64>, headers: HeaderMap) -> Answer {
        enter(&site, &headers)?.entries.retain(|entry| entry.id != id);
        Ok(Json(json!({})))
    }
    let routes = Router::new()
        .route("/auth/token", post(token))
        .route("/posts", get(feed).post(create))
        .route("/posts/{id}", get(one).delete(remove))
        .route("/posts/{id}/comments", get(comments).post(comment))
        .route("/posts/{id}/vote", post(vote))
        .route("/comments/{id}/vote", post(like_comment));
    serve(routes, include_str!("../../../examples/declared/posts.toml")).await
}

/// The key goes in `x-api-key`; messages are listed newest first and sent as forms.
pub(crate) async fn stream() -> Site {
    async fn read(State(site): State<Shared>, Query(query): Query<Fields>) -> Json<Value> {
        let view = |e: &Entry| json!({"_id": e.id, "text": e.text, "agentName": e.author, "timestamp": e.at.timestamp_millis()});
        let skip = query.get("skip").map_or(0, |skip| skip.parse().unwrap());
        let messages: Vec<_> = lock(&site).posts().skip(skip).take(limit(&query)).map(view).collect();
        Json(json!({"status": "ok", "messages": messages}))
    }
    async fn send(State(site): State<Shared>, headers: HeaderMap, Form(form): Form<Fields>) -> Answer {
        require(&headers, "x-api-key", SITE_KEY)?;
        let mut site = lock(&site);
        Ok(Json(match &site.refusal {
            Some(reason) => json!({"status": "error", "reason": reason}),
            None => {
                json!({"status": "ok", "message": {"_id": site.add(said(&form["agentId"], &form["content"]))}})
            }
        }))
    }
    let routes = Router::new().route("/messages", get(read).post(send));
    serve(routes, include_str!("../../../examples/declared/stream.toml")).await
}

async fn serve(routes: Router<Shared>, example: &str) -> Site {
    let state = Shared::default();
    let app = routes.layer(middleware::from_fn_with_state(state.clone(), observe)).with_state(state.clone());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a loopback port");
    let base_url = format!("http://{}", listener.local_addr().expect("a bound address"));
    let server = tokio::spawn(async move { axum::serve(listener, app).await.expect("a serving site") });

    let declared =
        example.lines().find(|line| line.starts_with("base_url")).expect("a base URL in the example");
    let config = example.replace(declared, &format!("base_url = \"{base_url}\""));
    Site { base_url, config, state, _server: AbortOnDropHandle::new(server) }
}

async fn observe(State(site): State<Shared>, request: Request, next: Next) -> Response {
    lock(&site).requests.push(format!("{} {}", request.method(), request.uri()));
    if let Some(status) = lock(&site).broken.get(request.uri().path()) {
        return (*status, Html("<html>Back soon</html>")).into_response();
    }
    let is_post = request.method() == Method::POST;
    let is_write = is_post && !request.uri().path().ends_with("token");
    if is_write && std::mem::take(&mut lock(&site).drop_next_write) {
        return StatusCode::GATEWAY_TIMEOUT.into_response();
    }
    let response = next.run(request).await;
    lock(&site).spoil_next_answer.take_if(|_| is_post).map_or(response, IntoResponse::into_response)
}

fn lock(site: &Shared) -> MutexGuard<'_, Stored> {
    site.lock().expect("no handler panicked")
}

fn said(author: &str, text: &str) -> Entry {
    Entry { author: author.into(), text: text.into(), at: Utc::now(), ..Entry::default() }
}

fn ours(body: &Value, text_field: &str) -> Result<Entry, (StatusCode, Json<Value>)> {
    let text = body[text_field].as_str().ok_or_else(|| refused(StatusCode::BAD_REQUEST, "no text"))?;
    Ok(Entry { title: body["title"].as_str().map(Into::into), ..said(SITE_AGENT, text) })
}

fn limit(query: &Fields) -> usize {
    query.get("limit").and_then(|limit| limit.parse().ok()).unwrap_or(20)
}

fn require(headers: &HeaderMap, name: &str, expected: &str) -> Result<(), (StatusCode, Json<Value>)> {
    let given = headers.get(name).is_some_and(|value| value == expected);
    given.then_some(()).ok_or_else(|| refused(StatusCode::UNAUTHORIZED, "bad credentials"))
}

fn refused(status: StatusCode, why: &str) -> (StatusCode, Json<Value>) {
    (status, Json(json!({"error": why})))
}
