//! Undo and `log` say what they could not read.

use crate::support::{ALLOW_ALL, World, damaged};

#[test]
fn no_call_is_left_out_in_silence_whichever_line_is_damaged() {
    let world = World::with_policy(&format!("approver = [\"/bin/sh\", \"-c\", \"cat >/dev/null\"]\n{ALLOW_ALL}"));
    let names = ["a", "b", "c"];
    world.files(&names);
    names.iter().for_each(|name| drop(world.move_file(name, &format!("{name}.moved")).ok()));
    let file = world.state.join("log").read_dir().unwrap().next().unwrap().unwrap().path();
    let log = world.read(&file);
    let lines: Vec<&[u8]> = log.split_inclusive('\n').map(str::as_bytes).collect();
    assert_eq!(lines.len(), 6);

    for (number, line) in lines.iter().enumerate() {
        let text = line.trim_ascii_end();
        let without_newline = [text, b"x"].concat();
        for spoiled in damaged(text).into_iter().map(|text| [&text[..], b"\n"].concat()).chain([without_newline]) {
            world.write(&file, [lines[..number].concat(), spoiled, lines[number + 1..].concat()].concat());
            let damage = format!("line {} of {}", number + 1, file.display());
            world.run(&["log"]).exits(0).says(&damage);
            world.run(&["undo", "--since", "10m"]).exits(0).says("left out").says(&damage);
            for (index, name) in names.iter().enumerate() {
                assert!(world.exists(name) || index == number / 2, "{name} is not back, with {damage} damaged");
                let _ = std::fs::rename(world.path(name), world.path(format!("{name}.moved")));
            }
        }
    }
}

#[test]
fn a_call_whose_line_is_damaged_is_not_undone_by_a_guess() {
    let world = World::allowing();
    world.files(&["alpha"]);
    world.move_file("alpha", "b").ok();
    let id = world.last_id();
    let file = world.state.join("log").read_dir().unwrap().next().unwrap().unwrap().path();
    let log = world.read(&file);
    for (right, wrong) in [("alpha", "alphb"), (&*id, "000000000000"), ("changes", "ch\"nges")] {
        world.write(&file, log.replacen(right, wrong, 1));
        world.unchanged_by(|| world.undo(&id)).error("fs-error").says("cannot read call");
    }
}
