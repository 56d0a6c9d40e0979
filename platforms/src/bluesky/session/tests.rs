use super::*;

fn pds_after_login(login_host: &str, endpoint: &str) -> String {
    let service = json!([{ "id": "#other", "serviceEndpoint": "https://other.example" }, { "id": "#atproto_pds", "serviceEndpoint": endpoint }]);
    let answer =
        json!({ "did": "did:plc:a", "accessJwt": "a", "refreshJwt": "r", "didDoc": { "service": service } });
    let tokens: Tokens = serde_json::from_str(&answer.to_string()).unwrap();
    let host = login_host.parse().unwrap();
    tokens.into_session(&host, &host).pds.to_string()
}

#[test]
fn calls_go_to_the_server_that_the_login_names() {
    assert_eq!(pds_after_login("https://login.example", "https://pds.example"), "https://pds.example");
    assert_eq!(pds_after_login("http://127.0.0.1:1", "http://localhost:2"), "http://localhost:2");
}

#[test]
fn a_remote_login_cannot_name_this_machine_or_plain_http() {
    for endpoint in ["http://localhost:2", "https://127.0.0.1", "http://pds.example", "nonsense"] {
        assert_eq!(pds_after_login("https://login.example", endpoint), "https://login.example");
    }
}
