//! What all pages share: who may see them, the frame around them, and the pages for errors.

use std::sync::Arc;

use askama::Template;
use axum::extract::{FromRequestParts, Request};
use axum::http::header::{ACCEPT, AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use moltkeeper_actors::{Ctx, Mode, Result};
use moltkeeper_platforms::Time;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::logins::{ButtonOutcome, Login, Typed};
use super::words::{Moment, date_and_time, sentence};
use crate::app::App;
use crate::interfaces::http::Server;
use crate::interfaces::http::middleware::{Access, Visitor};
use crate::interfaces::http::refusal::Refusal;

pub(super) const HOME: &str = "/dashboard";

const SECTIONS: [(&str, &str); 6] = [
    ("Now", HOME),
    ("Said", "/dashboard/said"),
    ("Inbox", "/dashboard/inbox"),
    ("Sessions", "/dashboard/sessions"),
    ("Report", "/dashboard/report"),
    ("Notes", "/dashboard/notes"),
];

/// The main part of a page. Its data passes the exit before it is rendered.
pub(super) trait Page: Template + Serialize + DeserializeOwned + Send + 'static {
    /// Whether it reloads itself, which only a page without a field to type in may.
    const RELOADS: bool = false;

    /// Its title, and the name of its section.
    fn place(&self) -> (&str, &str);

    /// Whether it shows `last_outcome` at a place of its own, and not at the top.
    fn places(&self, _last_outcome: &ButtonOutcome) -> bool {
        false
    }
}

/// The hidden fields of a page's forms.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct HiddenFields {
    pub(super) csrf: Option<String>,
    /// The page's own address.
    pub(super) here: String,
}

/// What a page is made from.
pub(super) struct PageRequest {
    pub(super) ctx: Ctx,
    pub(super) app: Arc<App>,
    pub(super) hidden_fields: HiddenFields,
    pub(super) last_outcome: Option<ButtonOutcome>,
}

impl PageRequest {
    pub(super) fn now(&self) -> Time {
        self.ctx.state.now()
    }

    pub(super) fn moment(&self, at: Time) -> Moment {
        Moment::new(at, self.now())
    }

    /// What to put back into a form that has just failed.
    pub(super) fn typed(&self) -> Typed {
        self.last_outcome.as_ref().map(|last_outcome| last_outcome.typed.clone()).unwrap_or_default()
    }
}

/// Someone who may see the pages: with the token, or with a login.
pub(super) struct Operator {
    server: Arc<Server>,
    login: Option<Arc<Login>>,
    here: String,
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
                return Err(render(
                    StatusCode::UNAUTHORIZED,
                    &LoginPage { problem: None, back: here, typed: "" },
                ));
            }
            Access::Browser(login) => Some(login.clone()),
            Access::Token => None,
        };
        Ok(Self { server: server.clone(), login, here: here.into() })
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
    main: String,
}

impl Operator {
    /// The page that `gather` makes, in its frame.
    pub(super) async fn show<P: Page, F>(
        self,
        gather: impl FnOnce(PageRequest) -> F + Send + 'static,
    ) -> Result<Response, Refusal>
    where
        F: Future<Output = Result<P>> + Send + 'static,
    {
        let Self { server, login, here } = self;
        let hidden_fields = HiddenFields { csrf: login.as_ref().map(|login| login.csrf.clone()), here };
        let last_outcome = login.and_then(|login| login.last_outcome().take());
        let (app, its_hidden_fields, its_last_outcome) =
            (server.app.clone(), hidden_fields.clone(), last_outcome.clone());
        let shown = server.system.show(server.scope.clone(), move |ctx| async move {
            let now = ctx.state.now();
            Ok((
                gather(PageRequest {
                    ctx,
                    app,
                    hidden_fields: its_hidden_fields,
                    last_outcome: its_last_outcome,
                })
                .await?,
                now,
            ))
        });
        let (page, now) = shown.await?;
        let (title, section) = page.place();
        let frame = Frame {
            title,
            section,
            reloads: P::RELOADS,
            agent: server.agent_name().await?,
            mode: server.app.mode(),
            sandboxed: server.app.settings.sandbox,
            as_of: date_and_time(now),
            hidden_fields,
            last_outcome: last_outcome.filter(|last_outcome| !page.places(last_outcome)),
            main: page.render().map_err(Refusal::internal)?,
        };
        Ok(render(StatusCode::OK, &frame))
    }
}

pub(super) fn render(status: StatusCode, page: &dyn askama::DynTemplate) -> Response {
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
    /// What a form held that could not be taken.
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
pub(in crate::interfaces::http) fn with_error_page(response: Response) -> Response {
    let Some(refusal) = response.extensions().get::<Refusal>() else { return response };
    let problem = match refusal.status {
        StatusCode::METHOD_NOT_ALLOWED => {
            "That address belongs to a button, and is no page. Nothing was changed.".into()
        }
        StatusCode::UNAUTHORIZED => "That address is for programs that have the token.".into(),
        _ => sentence(&refusal.error),
    };
    let (mut head, _) = response.into_parts();
    head.headers.remove(CONTENT_LENGTH);
    head.headers.remove(CONTENT_TYPE);
    let page = render(head.status, &ErrorPage { problem: &problem, typed: "" });
    (head, page).into_response()
}
