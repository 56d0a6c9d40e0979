//! A loopback web site, for posts to link to.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use futures::{StreamExt, stream};
use tokio_util::task::AbortOnDropHandle;

use super::World;

/// One answer.
#[derive(Clone)]
pub(crate) struct Page {
    status: u16,
    header: (&'static str, String),
    body: Vec<u8>,
    delay: Duration,
    is_endless: bool,
}

impl Page {
    pub(crate) fn file(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        let header = ("content-type", content_type.into());
        Self { status: 200, header, body: body.into(), delay: Duration::ZERO, is_endless: false }
    }

    /// A page with these Open Graph tags, each without its `og:`.
    pub(crate) fn tagged(tags: &[(&str, &str)]) -> Self {
        let tag =
            |(name, content): &(&str, &str)| format!(r#"<meta property="og:{name}" content="{content}">"#);
        let head: String = tags.iter().map(tag).collect();
        Self::file("text/html", format!("<!doctype html><head><title>Home</title>{head}</head><body>Hello"))
    }

    pub(crate) fn redirect(to: &str) -> Self {
        Self { status: 302, header: ("location", to.into()), ..Self::file("", "") }
    }

    pub(crate) fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Its body goes on with spaces for as long as it is read.
    pub(crate) fn endless(self) -> Self {
        Self { is_endless: true, ..self }
    }
}

#[derive(Default)]
struct Shared {
    pages: Mutex<HashMap<String, Page>>,
    requests: Mutex<Vec<(String, HeaderMap)>>,
}

/// It stops when dropped.
pub(crate) struct Pages {
    port: u16,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<()>,
}

impl Pages {
    /// A site that the guard refuses, as it does any on this machine.
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, shared) = (listener.local_addr().unwrap().port(), Arc::<Shared>::default());
        let router = Router::new().fallback(answer).with_state(shared.clone());
        let server = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { port, shared, _server: AbortOnDropHandle::new(server) }
    }

    /// A site from which `world` makes link cards.
    pub(crate) async fn allowed_in(world: &mut World) -> Self {
        let pages = Self::start().await;
        world.configure(&pages.allowance());
        world.configure("platforms.bluesky.link_cards = true");
        pages
    }

    pub(crate) fn allowance(&self) -> String {
        format!("security.allowed_hosts = ['127.0.0.1:{}']", self.port)
    }

    /// Serves `page` at `path`, and returns its address.
    pub(crate) fn serve(&self, path: &str, page: Page) -> String {
        self.shared.pages.lock().unwrap().insert(path.into(), page);
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The path of each request so far.
    pub(crate) fn fetched(&self) -> Vec<String> {
        self.shared.requests.lock().unwrap().iter().map(|(path, _)| path.clone()).collect()
    }

    /// Whether any request had the header `name`.
    pub(crate) fn was_sent(&self, name: &str) -> bool {
        self.shared.requests.lock().unwrap().iter().any(|(_, headers)| headers.contains_key(name))
    }
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap) -> Response {
    shared.requests.lock().unwrap().push((uri.path().into(), headers));
    let page = shared.pages.lock().unwrap().get(uri.path()).cloned();
    let Page { status, header, body, delay, is_endless } =
        page.unwrap_or_else(|| Page::tagged(&[]).status(404));
    tokio::time::sleep(delay).await;
    let body = match is_endless {
        true => Body::from_stream(
            stream::iter([body]).chain(stream::repeat(vec![b' '; 1 << 16])).map(Ok::<_, std::io::Error>),
        ),
        false => body.into(),
    };
    Response::builder().status(status).header(header.0, header.1).body(body).unwrap()
}
