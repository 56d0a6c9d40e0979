//! The dashboard as a browser uses it: a login, pages and their forms.

use std::sync::LazyLock;

use regex::Regex;
use reqwest::{Method, RequestBuilder};

use super::{Daemon, assert_has, assert_lacks};

pub(crate) struct Browser<'a> {
    daemon: &'a Daemon,
    cookie: String,
}

/// The value of the first form field called `name`.
pub(crate) fn field(page: &str, name: &str) -> String {
    let (_, rest) = page.split_once(&format!("name=\"{name}\" value=\"")).unwrap();
    rest.split('"').next().unwrap().into()
}

/// Where the links of `page` that read `label` lead.
pub(crate) fn links(page: &str, label: &str) -> Vec<String> {
    static LINK: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>"#).unwrap());
    let labelled = LINK.captures_iter(page).filter(|link| link[2].contains(label));
    labelled.map(|link| link[1].replace("&#38;", "&")).collect()
}

impl<'a> Browser<'a> {
    pub(crate) async fn log_in(daemon: &'a Daemon) -> Self {
        let login = daemon.request(Method::POST, "/dashboard/login").form(&[("token", &daemon.token)]);
        let response = login.send().await.unwrap();
        let cookie = response.headers()["set-cookie"].to_str().unwrap();
        assert_has(cookie, &["HttpOnly", "SameSite=Strict"]);
        assert_lacks(cookie, &[&daemon.token, "Secure"]);
        Self { daemon, cookie: cookie.split(';').next().unwrap().into() }
    }

    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.daemon.request(method, path).header("cookie", &self.cookie)
    }

    pub(crate) async fn open(&self, path: &str) -> String {
        self.request(Method::GET, path).send().await.unwrap().text().await.unwrap()
    }

    /// The first page.
    pub(crate) async fn page(&self) -> String {
        self.open("/dashboard").await
    }

    /// Submits a form that the first page offers, and returns the page that follows.
    pub(crate) async fn press(&self, action: &str, fields: &[(&str, &str)]) -> String {
        self.press_on("/dashboard", action, fields).await
    }

    /// The same on the page at `path`.
    pub(crate) async fn press_on(&self, path: &str, action: &str, fields: &[(&str, &str)]) -> String {
        let page = self.open(path).await;
        assert_has(&page, &[&format!("action=\"{action}\"")]);
        let [csrf, showing] = ["csrf", "showing"].map(|name| field(&page, name));
        let form = self
            .request(Method::POST, action)
            .form(&[fields, &[("csrf", &csrf), ("showing", &showing), ("from", path)]].concat());
        let response = form.send().await.unwrap();
        assert_eq!(response.status(), 303);
        self.open(response.headers()["location"].to_str().unwrap()).await
    }
}
