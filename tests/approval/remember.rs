//! Approve and remember: one class, one folder, one requester, until the server exits.

use serde_json::{Value, json};

use crate::person::{MENU_END, accept, asking, assert_holds, yes};
use crate::support::{Era, batch, delete_file, move_file, rule, step};

fn always() -> Value {
    accept(json!({"approve": true, "remember": true}))
}

#[test]
fn it_covers_the_class_in_the_folder_and_nothing_else() {
    for era in Era::BOTH {
        let world = asking(&["app/a", "app/b", "app/deep/c", "app/d", "app/.env", "app/ask", "app/deny"]);
        world.files(&["app-old/x", "top"]);
        world.symlink("app/out", "../app-old");
        world.policy(&(rule("ask", "", &["ask"]) + &rule("deny", "", &["deny"])));
        let mut client = world.serve_with_forms(era);
        let form = client.form_for(&delete_file("app/a"));
        assert_holds(form.message(), &[&format!("filesystem.delete in {}", world.abs("app"))]);
        client.fill(&form, always()).ok();

        client.call(&delete_file("app/b")).ok();
        world.assert_logged("ok", "person", "remembered");
        client.call(&delete_file("app/deny")).error("denied");
        for path in ["top", "app/deep/c", "app-old/x", "app/out/x", "app/../top", "app/.env", "app/ask"] {
            client.call_answering(&delete_file(path), accept(json!({"approve": false}))).error("denied");
        }
        client.assert_asks(&move_file("app/d", "app/e"));
        world.serve_with_forms(era).form_for(&delete_file("app/d"));
    }
}

#[test]
fn remembered_moves_neither_overwrite_nor_leave_the_folder() {
    let world = asking(&["app/x/a", "app/y/b", "app/c", "top"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    let form = client.form_for(&move_file("app/x/a", "app/y/a"));
    assert_holds(form.message(), &[&format!("filesystem.write in {},", world.abs("app"))]);
    client.fill(&form, always()).ok();
    client.call(&move_file("app/c", "app/x/c")).ok();
    for (from, to) in [("app/y/a", "app/y/b"), ("app/y/a", "a"), ("top", "app/top")] {
        client.assert_asks(&move_file(from, to));
    }
    client.assert_asks(&delete_file("app/y/a"));
}

#[test]
fn it_covers_neither_the_folder_itself_nor_another_requester() {
    let world = asking(&["app/a", "app/b"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    client.call_answering(&delete_file("app/a"), always()).ok();
    client.assert_asks(&batch(&[step::delete_tree("app")]));
    world.leave_pending(&delete_file("app/b"));
    client.host.name = "another-host".into();
    client.assert_asks(&delete_file("app/b"));
}

#[test]
fn a_plain_yes_or_one_that_met_a_change_is_not_remembered() {
    let world = asking(&["a", "b", "c"]);
    let mut client = world.serve_with_forms(Era::Handshake);
    client.call_answering(&delete_file("a"), yes()).ok();
    let form = client.form_for(&delete_file("b"));
    world.write("b", "changed");
    client.fill(&form, always()).error("conflict");
    client.assert_asks(&delete_file("c"));
}

#[test]
fn a_in_review_remembers_too() {
    let world = asking(&["app/a", "app/b", "top"]);
    let mut client = world.serve(Era::Handshake);
    client.call(&delete_file("app/a")).error("approval-pending");
    assert_holds(&world.review("a"), &[&format!("filesystem.delete in {}", world.abs("app")), "Approved"]);
    client.call(&delete_file("app/a")).ok();
    client.call(&delete_file("app/b")).ok();
    client.call(&delete_file("top")).error("approval-pending");
}

#[test]
fn a_yes_to_one_file_covers_no_full_folder() {
    let world = asking(&["stray.tmp", "src/a", "src/b", "lib/c", "lib/deep/d", "x"]);
    world.mkdir("empty");
    let mut client = world.serve_with_forms(Era::Stateless);
    client.call_answering(&delete_file("stray.tmp"), always()).ok();
    client.call(&delete_file("empty")).ok();
    client.assert_asks(&batch(&[step::delete_tree("src")]));
    client.assert_asks(&batch(&[step::delete("src/a"), step::delete("src/b"), step::delete("src")]));

    client.call_answering(&move_file("x", "y"), always()).ok();
    client.assert_asks(&batch(&[step::rename("src", "moved")]));
    // Nor can a file be moved to where the grant would let it be deleted.
    client.assert_asks(&move_file("src/a", "a"));

    let form = client.form_for(&batch(&[step::delete_tree("src")]));
    assert_holds(form.message(), &["full folders included"]);
    client.fill(&form, always()).ok();
    client.call(&batch(&[step::delete_tree("lib")])).ok();
}

#[test]
fn a_yes_to_a_kept_delete_covers_no_permanent_one() {
    let world = asking(&["a", "b", "c"]);
    world.policy("keep = \"7d\"");
    let mut client = world.serve_with_forms(Era::Stateless);
    client.call_answering(&delete_file("a"), always()).ok();
    client.call(&delete_file("b")).ok();
    world.policy("");
    assert_holds(client.form_for(&delete_file("c")).message(), &["Permanent"]);
}

#[test]
fn it_is_not_offered_where_the_call_would_still_ask() {
    let world = asking(&[".env", "asked", "a", "b"]);
    world.policy(&rule("ask", "", &["asked"]));
    let mut client = world.serve_with_forms(Era::Stateless);
    for call in [delete_file(".env"), delete_file("asked"), move_file("a", "b")] {
        let form = client.form_for(&call);
        assert_eq!(form.params["requestedSchema"]["properties"].get("remember"), None, "{call}");
    }
}

#[test]
fn it_settles_the_waiting_requests_that_it_covers() {
    let world = asking(&["app/a", "app/b", "app/c", "app/d", "app/deep/e"]);
    let mut client = world.serve(Era::Handshake);
    client.call(&delete_file("app/a")).error("approval-pending");
    client.call(&delete_file("app/b")).error("approval-pending");
    let deeper = client.call(&delete_file("app/deep/e")).error("approval-pending");
    let foreign = world.serve(Era::Handshake).call(&delete_file("app/d")).error("approval-pending");
    let mut review = world.terminal(&["review"]);
    review.expect(MENU_END);
    let waiting = client.begin_call(&delete_file("app/c"));
    world.until_pending(5);
    review.send("a");
    client.reply(waiting).ok();
    world.assert_logged("ok", "person", "remembered");
    assert_eq!(world.pending_ids(), [deeper.id(), foreign.id()]);
    client.call(&delete_file("app/b")).ok();
}

#[test]
fn what_was_shown_in_one_folder_is_not_granted_in_another() {
    let world = asking(&["stray.tmp", "more.tmp", "a/cache/x", "a/other/y", "src/deep/main.rs"]);
    let mut client = world.serve_with_forms(Era::Stateless);
    client.call_answering(&batch(&[step::delete("stray.tmp"), step::delete_tree("a/cache")]), always()).ok();
    client.assert_asks(&batch(&[step::delete_tree("src")]));
    client.assert_asks(&delete_file("src/deep/main.rs"));
    client.call(&batch(&[step::delete("more.tmp"), step::delete_tree("a/other")])).ok();
}

#[test]
fn a_yes_that_risked_no_data_lets_no_file_go_for_good() {
    let world = asking(&["thesis"]);
    world.mkdir("empty");
    world.symlink("link", "thesis");
    let mut client = world.serve_with_forms(Era::Stateless);
    client.call_answering(&delete_file("link"), always()).ok();
    client.call(&delete_file("empty")).ok();
    client.assert_asks(&delete_file("thesis"));
}
