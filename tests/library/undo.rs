//! Dry runs, obstacles and partial undos, and searching the history.

use fsgate::{Change, Effect, ObstacleKind, Output, Reversibility, Undo, UndoOptions};

use crate::{approving, batch, support::World};

#[test]
fn an_undo_is_previewed_done_in_part_and_finished() {
    let world = World::new();
    world.files(&["a", "c"]);
    let gate = approving(&world);
    let rename = |(from, to): (&str, &str)| Change::Move { from: from.into(), to: to.into(), overwrite: false };
    let id = gate.call_with_receipt(&batch([("a", "b"), ("c", "d")].map(rename)), &()).id;
    let (what, skipping) = (Undo::Id(id.clone()), UndoOptions::default().skip_conflicts(true));
    let reversibility = || gate.reversibility(&gate.logged_call(&id).unwrap().unwrap()).unwrap();
    world.files(&["c"]);

    let error = gate.undo(&what, &()).unwrap_err();
    let [obstacle] = error.obstacles() else { panic!("{error:?}") };
    assert_eq!((obstacle.kind, obstacle.step, &obstacle.path), (ObstacleKind::Taken, 1, &world.path("c")));

    let preview = gate.undo_with(&what, skipping.dry_run(true), &()).result;
    let Ok(Output::Applied(preview)) = preview else { panic!("{preview:?}") };
    assert_eq!((preview.verdict, preview.actions.len()), (Some(Effect::Ask), 1));
    assert_eq!((&*preview.skipped, reversibility()), (error.obstacles(), Reversibility::Reversible));

    let partial = gate.undo_with(&what, skipping, &());
    assert_eq!(reversibility(), Reversibility::PartlyUndone(partial.id));
    std::fs::remove_file(world.path("c")).unwrap();
    let rest = gate.undo_with_receipt(&what, &());
    assert_eq!(reversibility(), Reversibility::Undone(rest.id.clone()));

    let first = gate.history().unwrap().touching(world.path("d")).unwrap().last().unwrap().unwrap();
    assert_eq!((first.id(), first.touching_steps(), first.step_count()), (&*id, &[1][..], Some(2)));
    assert_eq!(gate.reversibility(&first).unwrap(), Reversibility::Undone(rest.id));
}
