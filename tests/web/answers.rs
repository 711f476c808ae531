//! Requests, and answers to them.

use serde_json::json;

use crate::site::{Site, pending_delete};
use crate::support::{Era, World, delete_file, step, wait_until};

#[test]
fn a_stored_answer_says_to_tell_the_agent_and_counts_once() {
    let world = World::with_policy("");
    let id = pending_delete(&world, "a");
    let site = Site::start(&world);

    let first = site.answer(&id, &json!({"answer": "approve"}));
    assert!(first.status == 202 && first.body.contains("tell the agent to go on"), "{first:?}");
    assert_eq!(site.answer(&id, &json!({"answer": "deny"})).status, 410);

    world.delete_file("a").ok();
    let record = world.log().pop().unwrap();
    assert_eq!((&record["decided_by"], &record["channel"]), (&json!("person"), &json!("web")));
}

#[test]
fn a_call_waits_for_the_page_and_gets_the_reason() {
    let world = World::with_policy("");
    world.write("a", "text");
    let (site, mut client) = (Site::start(&world), world.serve(Era::Handshake));
    let stamp = site.get("/api/changes/none");

    let call = client.begin_call(&delete_file("a"));
    wait_until("a new stamp", || (site.get(&format!("/api/changes/{stamp}")) != stamp).then_some(()));
    site.shows("/api/requests/1", "waiting for you");
    assert_eq!(site.answer(&site.pending()[0], &json!({"answer": "deny", "reason": "still needed"})).status, 200);
    client.reply(call).error("denied").says("still needed");
    assert!(world.exists("a"));
}

#[test]
fn only_a_clear_answer_counts() {
    let world = World::with_policy("");
    let id = pending_delete(&world, "a");
    let site = Site::start(&world);
    for unclear in [json!({}), json!("approve"), json!({"answer": true}), json!({"answer": "approve", "really": false})]
    {
        assert_eq!(site.answer(&id, &unclear).status, 400, "{unclear}");
    }
    for other in ["0000000000000000", &format!("..%2Fqueue%2F{id}")] {
        assert_eq!(site.answer(other, &json!({"answer": "approve"})).status, 410);
    }
    assert_eq!(site.send(&format!("GET /api/request/{id}/answer"), &site.own_headers(), "").status, 405);
    assert_eq!(site.pending(), [id]);
}

#[test]
fn a_long_batch_shows_its_loss_first_and_every_step_on_request() {
    let world = World::with_policy("");
    let names: Vec<String> = (0..1_200).map(|number| format!("file-{number:04}")).collect();
    names.iter().for_each(|name| world.write(name, ""));
    world.files(&["precious", "new/.keep"]);
    let mut steps: Vec<_> = names.iter().map(|name| step::rename(name, &format!("new/{name}"))).collect();
    steps.push(step::delete("precious"));
    let id = world.apply(&steps).error("approval-pending").id().to_owned();
    let site = Site::start(&world);

    let card = site.get("/api/requests/1");
    assert!(card.find("precious").unwrap() < card.find("1200 files").unwrap() && card.len() < 10_000, "{card}");
    let pages = [0, 1_000].map(|first| site.get(&format!("/api/request/{id}/steps/{first}")));
    assert_eq!(pages.each_ref().map(|page| page.matches("<li").count()), [1_000, 201]);
    assert!(pages[1].contains("file-1199") && pages[1].contains("precious"));
}

#[test]
fn a_stored_answer_to_ones_own_command_says_to_run_it_again() {
    let world = World::with_policy("keep = \"7d\"\n[[rule]]\neffect = \"allow\"\npaths = [\"a\"]");
    world.files(&["a"]);
    world.delete_file("a").ok();
    let pending = world.run(&["purge", "--json"]).reply().error("approval-pending");
    let advice = Site::start(&world).answer(pending.id(), &json!({"answer": "approve"})).body;
    assert!(advice.contains("run `fsgate purge` again") && !advice.contains("agent"), "{advice}");
}

#[test]
fn calls_are_carried_out_in_the_order_in_which_they_were_made() {
    let world = World::with_policy("");
    world.write("cfg", "old");
    world.write("cfg.new", "new");
    let [backup, overwrite] = [("cfg", "cfg.bak"), ("cfg.new", "cfg")]
        .map(|(from, to)| world.move_file(from, to).error("approval-pending").id().to_owned());
    let reply = Site::start(&world).answer(&format!("{overwrite},{backup}"), &json!({"answer": "carry-out"}));
    assert_eq!(world.read("cfg.bak"), "old");
    let failed = format!("Not done: overwrite {}", world.abs("cfg"));
    assert!(reply.body.contains(&failed), "{reply:?}");
}

#[test]
fn a_sum_marks_what_is_out_of_date_and_denying_all_tells_nobody_to_go_on() {
    let world = World::with_policy("");
    let ids = ["a", "b"].map(|name| pending_delete(&world, name)).join(",");
    world.write("b", "more than was shown");
    let site = Site::start(&world);
    let sum = site.get(&format!("/api/request/{ids}/total"));
    assert!(sum.matches("Out of date").count() == 1 && sum.contains("b changed"), "{sum}");
    let advice = site.answer(&ids, &json!({"answer": "deny"})).body;
    assert_eq!(advice, "Denied 2 requests. A call that no longer waits gets this answer if it is repeated.");
}
