//! A move must not turn work into build output, which is deleted with no question.

use crate::repository::{CACHE_TAG, RELAXED, repository};
use crate::support::{World, step};

fn with_cache(script: &str) -> World {
    repository(RELAXED, &format!("tag() {{ mkdir -p $1; echo '{CACHE_TAG}' >$1/CACHEDIR.TAG; }}\n{script}"))
}

impl World {
    #[track_caller]
    fn verdict_on_moving(&self, moves: &[(&str, &str)]) -> String {
        self.verdict(&moves.iter().map(|(from, to)| step::rename(from, to)).collect::<Vec<_>>())
    }
}

#[test]
fn a_marked_folder_that_git_tracks_keeps_its_unsaved_work_under_a_new_name() {
    for (marker, file) in [("tag data", "data/note"), ("put data/pyvenv.cfg", "data/lib/note")] {
        let world = with_cache(&format!("{marker}; put data/lib/a; commit"));
        assert_eq!(world.verdict_on_moving(&[("data", "new")]), "allow", "{marker}");
        world.write(file, "the only copy");
        assert_eq!(world.verdict_on_moving(&[("data", "new")]), "ask", "{marker}");
    }
}

#[test]
fn build_output_is_known_under_the_name_that_an_earlier_step_gives_it() {
    let world = with_cache("tag target; put target/a note");
    assert_eq!(world.verdict_on_moving(&[("target", "old"), ("old/a", "old/b")]), "allow");
    assert_eq!(world.verdict_on_moving(&[("target", "old"), ("note", "old/note")]), "ask");
    assert_eq!(world.verdict_on_moving(&[("note", "target/note"), ("target", "old")]), "ask");
}

#[test]
fn moving_a_marker_beside_unsaved_work_asks() {
    let world = with_cache(
        "put saved/a; commit; tag target; cp target/CACHEDIR.TAG plain; put notes/lib/a cfg other/CACHEDIR.TAG",
    );
    for (from, name) in [("target/CACHEDIR.TAG", "CACHEDIR.TAG"), ("plain", "CACHEDIR.TAG"), ("cfg", "pyvenv.cfg")] {
        assert_eq!(world.verdict_on_moving(&[(from, &format!("notes/{name}"))]), "ask", "{from}");
        assert_eq!(world.verdict_on_moving(&[(from, &format!("saved/{name}"))]), "allow", "{from}");
    }
    assert_eq!(world.verdict_on_moving(&[("other/CACHEDIR.TAG", "notes/CACHEDIR.TAG")]), "allow");
}

#[test]
fn taking_one_of_two_markers_away_asks_if_the_other_covers_more() {
    let world = with_cache("tag app; put app/pyvenv.cfg app/lib/a app/main.py");
    assert_eq!(world.verdict_on_deleting("app/main.py"), "ask");
    assert_eq!(world.verdict_on_moving(&[("app/pyvenv.cfg", "cfg")]), "ask");
}

#[test]
fn a_bare_repository_in_build_output_is_not_build_output() {
    let world = with_cache("put a node_modules/x/a; git add a; git commit -qm a; git clone -q --bare . node_modules/b");
    assert_eq!(
        ["node_modules/x", "node_modules/b", "node_modules/b/objects", "node_modules"]
            .map(|path| world.verdict_on_deleting(path)),
        ["allow", "ask", "ask", "ask"]
    );
    assert_eq!(world.verdict_on_moving(&[("node_modules/b/HEAD", "node_modules/HEAD")]), "ask");
}
