//! Nothing but the page itself can read or act.

use std::process::Command;

use serde_json::json;

use crate::site::{Site, pending_delete};
use crate::support::{World, rule, run, snapshot};

/// Sends every route that reads or acts with each set of headers, and checks that none did either.
fn assert_refused(status: u16, header_sets: impl Fn(&Site) -> Vec<Vec<String>>) {
    let world = World::with_policy(&rule("allow", "write", &["**"]));
    world.write("secret-a", "text");
    world.move_file("secret-a", "secret-b").ok();
    let call = world.log()[0]["id"].as_str().unwrap().to_owned();
    let id = pending_delete(&world, "secret-c");
    let site = Site::start(&world);
    let preview = site.preview(&json!({"act": "undo", "id": call}));
    let preview = preview.split("data-post=\"").nth(1).unwrap().split('"').next().unwrap();
    let routes = [
        "GET /api/changes/none".into(),
        "GET /api/requests/10".into(),
        "GET /api/history/10".into(),
        "GET /api/trash/10".into(),
        "GET /api/answers/10".into(),
        format!("GET /api/call/{call}/steps/0"),
        format!("GET /api/request/{id}/steps/0"),
        format!("GET /api/request/{id}/total"),
        format!("GET /api/request/{id}/outdated"),
        format!("POST /api/request/{id}/answer"),
        format!("POST /api/request/{id}/withdraw"),
        format!("POST /api/request/{id}/dismiss"),
        "POST /api/preview".into(),
        format!("POST /api/{preview}"),
    ];
    // These have nothing to act on here.
    let others =
        ["GET /api/kept/10".into(), format!("POST /api/request/{id}/carry-out"), "POST /api/grant/x/revoke".into()];
    let body = |route: &str| match route.rsplit('/').next() {
        Some("answer") => json!({"answer": "approve"}).to_string(),
        Some("preview") => json!({"act": "purge-all"}).to_string(),
        _ => String::new(),
    };

    let before = snapshot(&world.base);
    for headers in header_sets(&site) {
        for route in routes.iter().chain(&others) {
            let response = site.send(route, &headers, &body(route));
            assert_eq!(response.status, status, "{route} with {headers:?}");
            let text = response.head + &response.body;
            assert!(["secret", &id, &site.token, "access-control"].iter().all(|it| !text.contains(it)), "{text}");
        }
    }
    assert_eq!(snapshot(&world.base), before);

    for route in &routes {
        let response = site.send(route, &site.own_headers(), &body(route));
        assert!(matches!(response.status, 200 | 202), "{route} must work for the page: {response:?}");
    }
}

#[test]
fn without_the_token_nothing_is_read_or_done() {
    assert_refused(401, |site| {
        let [host, origin, _] = site.own_headers();
        let token = &site.token;
        let last_changed = format!("{}{}", &token[..31], if token.ends_with('0') { '1' } else { '0' });
        let mut sets = vec![vec![host.clone()], vec![host.clone(), format!("Cookie: token={token}")]];
        for wrong in ["", &token[..31], &format!("{token}0"), &last_changed] {
            sets.push(vec![host.clone(), origin.clone(), format!("Authorization: Bearer {wrong}")]);
        }
        sets
    });
}

#[test]
fn a_foreign_host_is_refused_even_with_the_token() {
    assert_refused(403, |site| {
        let [host, _, token] = site.own_headers();
        let rebound = site.host.replace("127.0.0.1", "other.invalid");
        vec![
            vec![token.clone()],
            vec![token.clone(), format!("Host: {rebound}")],
            vec![token.clone(), format!("Host: {rebound}"), format!("Origin: http://{rebound}")],
            vec![token.clone(), format!("{host}.other.invalid")],
            vec![token.clone(), "Host: 127.0.0.1".into()],
            vec![token, host, format!("Host: {rebound}")],
        ]
    });
}

#[test]
fn a_foreign_origin_is_refused_even_with_the_token() {
    assert_refused(403, |site| {
        let [host, own, token] = site.own_headers();
        let origins =
            ["Origin: null", "Origin: http://other.invalid", "Origin: http://127.0.0.1:1", &format!("{own}0")];
        origins.iter().map(|&origin| vec![host.clone(), token.clone(), origin.into()]).collect()
    });
}

#[test]
fn every_response_forbids_framing_caching_and_foreign_content() {
    let world = World::new();
    let site = Site::start(&world);
    let own = site.own_headers();
    for (line, headers) in
        [("GET /", &own[..1]), ("GET /api/requests/1", &own), ("GET /api/requests/1", &own[..1]), ("GET /none", &[])]
    {
        let response = site.send(line, headers, "");
        for wanted in ["default-src 'none'", "frame-ancestors 'none'", "no-store", "no-referrer", "nosniff"] {
            assert!(response.head.contains(wanted), "no {wanted} in {response:?}");
        }
        assert!(!response.head.contains("unsafe") && !response.head.contains("cookie"), "{response:?}");
        assert!(!response.body.contains(&site.token));
    }
}

#[test]
fn each_run_has_its_own_port_and_token_and_stores_no_token() {
    let world = World::new();
    let (site, other) = (Site::start(&world), Site::start(&world));
    assert!(site.host.starts_with("127.0.0.1:") && site.host != other.host && site.token.len() == 32);
    let ([host, ..], [.., others_token]) = (site.own_headers(), other.own_headers());
    assert_eq!(site.send("GET /api/requests/1", &[host, others_token], "").status, 401);
    run(Command::new("grep").args(["-rF", &site.token]).arg(&world.base)).exits(1);
}

/// Linux refuses this bind if the server listens on every address.
#[test]
#[cfg(target_os = "linux")]
fn it_listens_on_one_loopback_address_only() {
    let world = World::new();
    let site = Site::start(&world);
    std::net::TcpListener::bind(site.host.replace("127.0.0.1", "127.0.0.2")).unwrap();
}

#[test]
fn no_link_is_printed_without_a_terminal() {
    let run = World::new().run(&["review", "--web"]).exits(2).says("needs a terminal");
    assert_eq!(run.stdout, "");
}
