//! Making one XRPC call, and telling its failures apart.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Bluesky;
use super::session::Session;
use crate::{BaseUrl, Call, Error, ErrorKind, Request, Response, Result};

/// Query parameters. An array repeats its key.
pub(super) type Params<'a> = &'a [(&'a str, &'a str)];

/// The name that the server gave its error, or an empty string.
pub(super) fn error_name(response: &Response) -> String {
    #[derive(Deserialize)]
    struct Failure {
        error: String,
    }
    let failure = (response.status() >= 400).then(|| response.peek::<Failure>()).flatten();
    failure.map(|failure| failure.error).unwrap_or_default()
}

/// Whether the token was refused. An expired one gets a 400, not a 401.
pub(super) fn refuses_token(response: &Response) -> bool {
    matches!(error_name(response).as_str(), "ExpiredToken" | "InvalidToken")
}

/// The body of a successful answer.
pub(super) fn decode<T: DeserializeOwned>(response: &Response) -> Result<T> {
    response.json().map_err(|error| {
        let says_not_found = error.said().ends_with("not found");
        let (kind, cause) = match (response.status(), error_name(response).as_str()) {
            (400 | 401, "ExpiredToken" | "InvalidToken") => {
                (ErrorKind::BadKey, "the login's token was rejected")
            }
            (401 | 403, "AccountTakedown") => (ErrorKind::Suspended, "the account has been taken down"),
            (401 | 403, "AccountDeactivated") => {
                (ErrorKind::Unclaimed, "the account's owner has to reactivate it")
            }
            (401, "AuthFactorTokenRequired") => (ErrorKind::BadKey, "the login needs an app password"),
            // With a 400 these are about the account that was asked for, not ours.
            (400, "AccountTakedown" | "AccountDeactivated") => {
                (ErrorKind::NotFound, "that account is not active")
            }
            (400 | 404, name) if name.ends_with("NotFound") => (ErrorKind::NotFound, "not found"),
            (400, "InvalidRequest") if says_not_found => (ErrorKind::NotFound, "not found"),
            (404, _) => (ErrorKind::Rejected, "the server has no such method; check the base URL"),
            _ => return error,
        };
        error.recast(kind, cause)
    })
}

fn get(call: &Call, host: &BaseUrl, method: &str, params: Params<'_>) -> Request {
    params.iter().fold(call.get(host, &["xrpc", method]), |request, (name, value)| request.query(name, value))
}

impl Bluesky {
    /// A read, as our account if there is one.
    pub(super) async fn query<T: DeserializeOwned>(
        &self,
        call: &Call,
        method: &str,
        params: Params<'_>,
    ) -> Result<T> {
        decode(&self.query_response(call, method, params).await?)
    }

    pub(super) async fn query_response(
        &self,
        call: &Call,
        method: &str,
        params: Params<'_>,
    ) -> Result<Response> {
        if self.login.is_none() {
            return get(call, &self.public, method, params).send().await;
        }
        self.authorised(call, |session| get(call, &session.pds, method, params), |error| error).await
    }

    /// A write.
    pub(super) async fn procedure(&self, call: &Call, method: &str, body: &Value) -> Result<Response> {
        let request = |session: &Session| call.post(&session.pds, &["xrpc", method]).json(body);
        self.authorised(call, request, Error::before_sending).await
    }

    /// Uploads a file that a record can then refer to. The server discards a file that no record refers to.
    pub(super) async fn upload(&self, call: &Call, media_type: &str, bytes: &[u8]) -> Result<Response> {
        let path = ["xrpc", "com.atproto.repo.uploadBlob"];
        let request = |session: &Session| call.post(&session.pds, &path).bytes(media_type, bytes.to_vec());
        self.authorised(call, request, Error::before_sending).await
    }

    /// Sends a request with the access token, and once more with a new one if that was refused.
    async fn authorised(
        &self,
        call: &Call,
        request: impl Fn(&Session) -> Request,
        login_failed: fn(Error) -> Error,
    ) -> Result<Response> {
        let session = self.session(call).await.map_err(login_failed)?;
        let response = request(&session).bearer(&session.access_token()).send().await?;
        if !refuses_token(&response) {
            return Ok(response);
        }
        let session = self.renewed(call, &session).await.map_err(login_failed)?;
        request(&session).bearer(&session.access_token()).send().await
    }
}
