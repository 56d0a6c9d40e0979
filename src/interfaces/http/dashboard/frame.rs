//! What all pages share: who may see them, the frame around them, and the pages for errors.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use askama::{DynTemplate, Template};
use axum::extract::{FromRequestParts, Path, Query, Request};
use axum::http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use futures::future::BoxFuture;
use moltkeeper_actors::{Ctx, Failure, Mode, Result, to_data};
use moltkeeper_platforms::{Time, Zone};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::logins::Login;
use super::outcome::{ButtonOutcome, Place};
use super::words::{Moment, date_and_time, problem, sentence};
use crate::app::WithApp;
use crate::interfaces::http::Server;
use crate::interfaces::http::middleware::{Access, Visitor};
use crate::interfaces::http::refusal::Refusal;
use crate::knowledge::identity;

pub(super) const HOME: &str = "/dashboard";

const NO_SUCH_PAGE: &str = "There is no such page. Its address may have been mistyped.";

const SECTIONS: [(&str, &str); 8] = [
    ("Now", HOME),
    ("Said", "/dashboard/said"),
    ("Inbox", "/dashboard/inbox"),
    ("People", "/dashboard/people"),
    ("Sessions", "/dashboard/sessions"),
    ("Report", "/dashboard/report"),
    ("Tasks", "/dashboard/tasks"),
    ("Notes", "/dashboard/notes"),
];

/// The main part of a page.
pub(super) trait Page: DynTemplate {
    /// Its title, and the name of its section.
    fn place(&self) -> (&str, &str);

    /// Whether the page reloads itself. One with a field to type in must not, or the typing would be lost.
    fn reloads(&self) -> bool {
        false
    }

    /// The fields into which it puts back what was typed. The frame offers the rest for copying.
    fn fields(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How one kind of page is made: `gather` collects its data, and `parse` turns that into the page. In between
/// the data is JSON, from which the engine removes every credential. Only `new` is generic over the page's
/// type, so that the rest is compiled only once.
#[derive(Clone)]
pub(super) struct Recipe {
    gather: Arc<Gather>,
    parse: fn(Value) -> serde_json::Result<Box<dyn Page>>,
}

type Gather = dyn Fn(PageRequest) -> BoxFuture<'static, Result<Value>> + Send + Sync;

impl Recipe {
    pub(super) fn new<P, F>(gather: fn(PageRequest) -> F) -> Self
    where
        P: Page + Serialize + DeserializeOwned + 'static,
        F: Future<Output = Result<P>> + Send + 'static,
    {
        Self {
            gather: Arc::new(move |request| Box::pin(async move { to_data(&gather(request).await?) })),
            parse: |data| Ok(Box::new(serde_json::from_value::<P>(data)?)),
        }
    }

    /// The route that shows the page.
    pub(super) fn route(self) -> MethodRouter<Arc<Server>> {
        get(move |operator: Operator| operator.show(self))
    }
}

/// The hidden fields of a page's forms.
#[derive(Clone, Template, Serialize, Deserialize)]
#[template(path = "parts/hidden_fields.html")]
pub(super) struct HiddenFields {
    pub(super) csrf: Option<String>,
    /// Tells this showing of the page from every other, so that a form that is sent twice is recognised.
    pub(super) showing: u64,
    /// The page's own address.
    pub(super) here: String,
}

/// What a page is made from.
pub(super) struct PageRequest {
    pub(super) ctx: Ctx,
    head: Parts,
    pub(super) hidden_fields: HiddenFields,
    pub(super) last_outcome: Option<ButtonOutcome>,
}

impl PageRequest {
    /// The parameters after the `?` of the address.
    pub(super) fn query<T: DeserializeOwned>(&self) -> Result<T> {
        let query = Query::try_from_uri(&self.head.uri);
        Ok(query.map_err(|_| Failure::bad_input(NO_SUCH_PAGE))?.0)
    }

    /// The parts of the path that its route has in braces.
    pub(super) async fn path<T: DeserializeOwned + Send>(&mut self) -> Result<T> {
        let path = Path::from_request_parts(&mut self.head, &()).await;
        Ok(path.map_err(|_| Failure::bad_input(NO_SUCH_PAGE))?.0)
    }

    pub(super) fn now(&self) -> Time {
        self.ctx.state.now()
    }

    pub(super) fn zone(&self) -> &Zone {
        self.ctx.app().settings.zone()
    }

    pub(super) fn moment(&self, at: Time) -> Moment {
        Moment::new(at, self.now(), self.zone())
    }

    /// `message` as a [`sentence`] in the operator's time zone.
    pub(super) fn sentence(&self, message: &str) -> String {
        sentence(message, self.zone())
    }

    /// What had been typed into `field`, to put back.
    pub(super) fn typed(&self, field: &str) -> Option<String> {
        self.last_outcome.as_ref()?.typed.get(field)
    }
}

/// Someone who may see the pages: with the token, or with a login.
pub(super) struct Operator {
    server: Arc<Server>,
    login: Option<Arc<Login>>,
    here: String,
    head: Parts,
}

impl FromRequestParts<Arc<Server>> for Operator {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, server: &Arc<Server>) -> Result<Self, Response> {
        let here = request.uri.path_and_query().map_or(HOME, |here| own_address(here.as_str()));
        let visitor =
            request.extensions.get::<Visitor>().ok_or_else(|| Refusal::unauthorized().into_response())?;
        let login = match &visitor.access {
            Access::Anonymous => {
                if request.headers.contains_key(AUTHORIZATION) {
                    visitor.guessed(server).map_err(IntoResponse::into_response)?;
                }
                let page = LoginPage { problem: None, back: here, typed: "" };
                return Err(render(StatusCode::UNAUTHORIZED, &page));
            }
            Access::Browser(login) => Some(login.clone()),
            Access::Token => None,
        };
        Ok(Self { server: server.clone(), login, here: here.into(), head: request.clone() })
    }
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    section: &'a str,
    reloads: bool,
    agent: String,
    mode: Mode,
    sandboxed: bool,
    as_of: String,
    hidden_fields: HiddenFields,
    last_outcome: Option<ButtonOutcome>,
    /// What was typed, and has no field on this page.
    unsaved: String,
    main: String,
}

impl Operator {
    /// The page that `recipe` makes, in its frame.
    pub(super) async fn show(self, Recipe { gather, parse }: Recipe) -> Result<Response, Refusal> {
        static SHOWINGS: AtomicU64 = AtomicU64::new(0);
        let Self { server, login, here, head } = self;
        let csrf = login.as_ref().map(|login| login.csrf.clone());
        let showing = SHOWINGS.fetch_add(1, Ordering::Relaxed);
        let hidden_fields = HiddenFields { csrf, showing, here };
        let last_outcome =
            login.and_then(|login| login.last_outcome.lock().take_if(|last| last.is_for(head.uri.path())));
        let (its_fields, its_outcome) = (hidden_fields.clone(), last_outcome.clone());
        let shown = server.system.show(server.scope.clone(), move |ctx| async move {
            let (now, agent) = (ctx.state.now(), identity::name(&ctx.platforms).await?);
            let request = PageRequest { ctx, head, hidden_fields: its_fields, last_outcome: its_outcome };
            Ok((gather(request).await?, now, agent))
        });
        let (data, now, agent) = shown.await?;
        let page = parse(data).map_err(Refusal::internal)?;
        let (title, section) = page.place();
        let unsaved =
            last_outcome.as_ref().map(|last| last.typed.all_but(&page.fields())).unwrap_or_default();
        let frame = Frame {
            title,
            section,
            reloads: page.reloads() && unsaved.is_empty(),
            unsaved,
            agent,
            mode: server.app.mode(),
            sandboxed: server.app.settings.sandbox,
            as_of: date_and_time(now, server.app.settings.zone()),
            hidden_fields,
            last_outcome: last_outcome.filter(|outcome| outcome.place == Place::Top),
            main: page.dyn_render().map_err(Refusal::internal)?,
        };
        Ok(render(StatusCode::OK, &frame))
    }
}

pub(super) fn render(status: StatusCode, page: &dyn DynTemplate) -> Response {
    page.dyn_render().map(|html| (status, Html(html))).map_err(Refusal::internal).into_response()
}

/// `address` if it is that of one of our pages, and otherwise the first page's.
pub(super) fn own_address(address: &str) -> &str {
    let is_ours = address.starts_with("/dashboard/") && address.is_ascii() && address.parse::<Uri>().is_ok();
    if is_ours { address } else { HOME }
}

#[derive(Template)]
#[template(path = "login.html")]
pub(super) struct LoginPage<'a> {
    pub(super) problem: Option<&'a str>,
    pub(super) back: &'a str,
    /// What was typed into a form that was refused, shown so that it is not lost.
    pub(super) typed: &'a str,
}

#[derive(Template)]
#[template(path = "error.html")]
pub(super) struct ErrorPage<'a> {
    pub(super) problem: &'a str,
    pub(super) typed: &'a str,
}

/// Whether a person will read the answer to `request`.
pub(in crate::interfaces::http) fn is_from_browser(request: &Request) -> bool {
    let (headers, path) = (request.headers(), request.uri().path());
    let wants_html = headers.get(ACCEPT).is_some_and(|accept| accept.as_bytes().starts_with(b"text/html"));
    (wants_html || path.starts_with(HOME)) && !headers.contains_key(AUTHORIZATION)
}

/// `response`, with a page in place of its JSON if it is a refusal.
pub(in crate::interfaces::http) fn with_error_page(response: Response, zone: &Zone) -> Response {
    let Some(refusal) = response.extensions().get::<Refusal>() else { return response };
    let problem = match refusal.status {
        StatusCode::METHOD_NOT_ALLOWED => {
            "That address belongs to a button, and is no page. Nothing was changed.".into()
        }
        StatusCode::UNAUTHORIZED => "That address is for programs that have the token.".into(),
        StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND if refusal.is_technical => NO_SUCH_PAGE.into(),
        _ if refusal.is_technical => "That request could not be read, so nothing was changed.".into(),
        _ => problem(&refusal.error, zone),
    };
    let (mut head, _) = response.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(CONTENT_TYPE);
    let page = render(head.status, &ErrorPage { problem: &problem, typed: "" });
    (head, page).into_response()
}
