//! Turns a route and its values into a request, signs it, and applies the success test.

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::Declared;
use super::declaration::{Auth, Field};
use super::mapping::{at, candidates, mismatch, scalar};
use super::routes::{Role, Route};
use super::template::Values;
use crate::{Account, Call, Error, ErrorKind, Result, Untrusted};

const TOKEN_PLACES: &[&str] = &["access_token", "token", "jwt"];

/// The placeholders that get their values only just before a request is sent, and so are not checked by
/// `check_path`.
const FILLED_LAST: [&str; 4] = ["name", "author", "audience", "idempotency_key"];

/// Query parameters that choose a page.
pub(super) type PageQuery = Vec<(String, String)>;

/// A successful answer.
pub(super) struct Answer {
    pub(super) body: Value,
    /// What its `Link` header says of the next page.
    pub(super) next_link: Option<PageQuery>,
}

impl Declared {
    pub(super) async fn ask(&self, call: &Call, route: &Route, values: Values) -> Result<Value> {
        Ok(self.ask_for_page(call, route, values, &[]).await?.body)
    }

    /// Sends the request for `route`. If the site rejects a token that we got in exchange for the key, a new
    /// token is fetched and the request is sent once more.
    pub(super) async fn ask_for_page(
        &self,
        call: &Call,
        route: &Route,
        values: Values,
        page: &[(String, String)],
    ) -> Result<Answer> {
        let credential = self.credential(call, None).await?;
        let expired = match self.send(call, route, values.clone(), page, credential.as_ref()).await {
            Err(error) if error.kind == ErrorKind::BadKey => error,
            answer => return answer,
        };
        match &self.spec.missing_setting {
            Some(setting) => Err(Error::missing_credentials(setting)),
            None if self.routes.get(Role::Token).is_none() => Err(expired),
            None => {
                let renewed = self.credential(call, credential.as_ref()).await?;
                self.send(call, route, values, page, renewed.as_ref()).await
            }
        }
    }

    /// Our account. If the declaration has a `login` or `token` route, this also checks that the key works.
    pub(super) async fn log_in(&self, call: &Call) -> Result<Account> {
        let Some(route) = self.routes.get(Role::Login) else {
            return self.credential(call, None).await.map(|_| self.account.clone());
        };
        let answer = self.ask(call, route, Values::default()).await?;
        let places = candidates(&answer, route.at.as_deref(), &["", "user", "account", "agent"]);
        let name = places.into_iter().find_map(|raw| self.fields().text(raw, Field::AccountName));
        let name = name.ok_or_else(|| self.fields().mismatch(Field::AccountName, "login", &answer))?;
        let name = self.local_name(name);
        match &self.account.name {
            Some(set) if !set.same_as(&name) => {
                let cause = format!("the key is that of {name}, but the platform's `name` is {set}");
                Err(Error::new(ErrorKind::BadKey, cause))
            }
            _ => Ok(Account::named(name)),
        }
    }

    /// The credential to send: the key itself, or the token that the site gives in exchange for it.
    /// `rejected` is a token that the site has just refused, which has to be replaced.
    pub(super) async fn credential(
        &self,
        call: &Call,
        rejected: Option<&SecretString>,
    ) -> Result<Option<SecretString>> {
        let (Some(route), Some(key)) = (self.routes.get(Role::Token), &self.key) else {
            return Ok(self.key.clone());
        };
        // The lock is held while the key is exchanged for a token, so that parallel requests cause only one
        // exchange.
        let mut login = self.memory.login(call).await;
        let stale = login.token.as_deref() == rejected.map(ExposeSecret::expose_secret);
        if stale || login.token.is_none() {
            let signed_with = Some(key).filter(|_| !route.uses("key"));
            let sent = self.send(call, route, Values::default(), &[], signed_with).await;
            let answer = sent.map_err(nothing_was_sent)?.body;
            let token =
                candidates(&answer, route.at.as_deref(), TOKEN_PLACES).into_iter().find_map(Value::as_str);
            let token = token.ok_or_else(|| mismatch("token.at", "no token in the answer", &answer))?;
            login.token = Some(token.to_owned());
            self.memory.save_login(call, &login).await;
        }
        Ok(login.token.as_deref().map(SecretString::from))
    }

    async fn send(
        &self,
        call: &Call,
        route: &Route,
        values: Values,
        page: &[(String, String)],
        credential: Option<&SecretString>,
    ) -> Result<Answer> {
        if let Some(setting) = self.spec.missing_setting.as_ref().filter(|_| route.uses("key")) {
            return Err(Error::missing_credentials(setting));
        }
        let values = values
            .with_some("name", self.account.name.as_ref().map(|name| name.raw()))
            .with_some("key", self.key.as_ref().map(ExposeSecret::expose_secret));
        check_path(route, &values)?;
        let segments: Vec<String> =
            route.segments.iter().filter_map(|segment| values.fill(segment)).collect();
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();

        let mut request = call.request(route.method.clone(), &self.base, &segments);
        for (name, template) in &route.query {
            let is_set_by_page = page.iter().any(|(own, _)| own == name);
            if !is_set_by_page && let Some(value) = values.fill(template) {
                request = request.query(name, value);
            }
        }
        request = page.iter().fold(request, |request, (name, value)| request.query(name, value));
        if let (Some(name), Some(key)) = (&self.declaration.idempotency_header, values.get("idempotency_key"))
        {
            request = request.header(name, key);
        }
        for (name, value) in &self.declaration.headers {
            request = request.header(name, value);
        }
        request = match (&self.declaration.auth, credential) {
            (Some(Auth::None), _) | (_, None) => request,
            (Some(Auth::Header(name)), Some(credential)) => request.secret_header(name, credential),
            (Some(Auth::Bearer) | None, Some(credential)) => request.bearer(credential),
        };
        if let Some(body) = route.body.as_ref().and_then(|body| values.fill_json(body)) {
            request = if route.is_form { request.form(&body) } else { request.json(&body) };
        }

        let response = request.send().await?;
        let body = response.json().map_err(|error| match (route.key, response.status(), error.kind) {
            // The login request carries nothing but the key, so a refusal means that the key is bad.
            ("login", 400 | 403 | 422, ErrorKind::Rejected) => {
                error.recast(ErrorKind::BadKey, "the credential was rejected")
            }
            _ => error,
        })?;
        match self.passes(&body) {
            Some(false) => Err(self.refusal(&body)),
            _ => Ok(Answer { body, next_link: response.next_page() }),
        }
    }

    /// The result of the declared success test, if there is one and the answer has its field.
    pub(super) fn passes(&self, answer: &Value) -> Option<bool> {
        let test = self.declaration.success.as_ref()?;
        let found = at(answer, &test.field).filter(|found| !found.is_null())?;
        Some(found == test.equals.as_ref().unwrap_or(&Value::Bool(true)))
    }

    pub(super) fn refusal(&self, answer: &Value) -> Error {
        let declared = self.declaration.success.as_ref().and_then(|test| test.message.as_deref());
        let said =
            candidates(answer, declared, &["error", "error.message", "message"]).into_iter().find_map(scalar);
        Error::rejected("the server refused it")
            .with_remote(said.map(|said| Untrusted::new(said).shortened(1_000)))
    }
}

/// Refuses a request if a placeholder in the route's path has no value. With that segment missing, the
/// request would reach some other endpoint.
pub(super) fn check_path(route: &Route, values: &Values) -> Result<()> {
    let is_gap = |name: &&str| {
        !FILLED_LAST.contains(name) && values.get(name).is_none_or(|value| value.trim().is_empty())
    };
    match route.in_path().find(is_gap) {
        Some(name) => Err(Error::rejected(format!("this platform needs a {name} for a {}", route.key))),
        None => Ok(()),
    }
}

/// Restates a failure to exchange the key for a token. The request that needed the token was never sent, so
/// the error must not suggest that a write may have been stored.
fn nothing_was_sent(mut error: Error) -> Error {
    if error.kind.may_have_happened() {
        error.kind = ErrorKind::Unreachable;
    }
    error.cause = format!("swapping the key for a token: {}", error.cause);
    error
}
