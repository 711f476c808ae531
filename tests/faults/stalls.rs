//! The server's order of calls on file systems that hang, or that give one folder two paths.

use std::fs;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::mount::Mount;
use crate::support::step::rename;
use crate::support::{Era, World, batch, delete_file, move_file};

/// The world's `bindfs` mount answers nothing while this lives.
pub struct Stall(Pid);

impl Stall {
    pub fn begin(world: &World) -> Self {
        let backing = world.abs("../backing");
        let serves_this_world = |process: &fs::DirEntry| {
            let line = fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
            line.starts_with("bindfs\0") && line.contains(&backing)
        };
        let daemon = fs::read_dir("/proc").unwrap().flatten().find(serves_this_world).unwrap();
        let pid = Pid::from_raw(daemon.file_name().to_str().unwrap().parse().unwrap()).unwrap();
        kill_process(pid, Signal::STOP).unwrap();
        Self(pid)
    }
}

impl Drop for Stall {
    fn drop(&mut self) {
        let _ = kill_process(self.0, Signal::CONT);
    }
}

#[test]
fn a_call_on_a_hung_file_system_holds_up_only_those_that_overlap_it() {
    for first in [move_file("cfg", "hung/d/cfg"), batch(&[rename("cfg", "hung/d/cfg")])] {
        let world = World::allowing();
        let _mount = Mount::bindfs(&world, "hung");
        world.files(&["cfg", "cfg.new", "other", "../backing/d/x"]);
        let (mut client, stall) = (world.serve(Era::Handshake), Stall::begin(&world));
        let ids = [first, move_file("cfg.new", "cfg")].map(|call| client.begin_call(&call));
        client.call(&delete_file("other")).ok();
        assert_eq!(world.read("cfg"), "cfg");
        drop(stall);
        ids.into_iter().for_each(|id| drop(client.reply(id).ok()));
        assert_eq!([world.read("hung/d/cfg"), world.read("cfg")], ["cfg", "cfg.new"]);
    }
}

#[test]
fn a_hung_call_that_turns_out_to_lead_where_a_later_one_went_does_nothing() {
    for first in [move_file("hung/link/cfg", "saved"), batch(&[rename("hung/link/cfg", "saved")])] {
        let world = World::allowing();
        let _mount = Mount::bindfs(&world, "hung");
        world.files(&["d/cfg", "cfg.new"]);
        world.symlink("../backing/link", world.path("d"));
        let (mut client, stall) = (world.serve(Era::Handshake), Stall::begin(&world));
        let overtaken = client.begin_call(&first);
        client.call(&move_file("cfg.new", "d/cfg")).ok();
        drop(stall);
        client.reply(overtaken).error("conflict").says("later calls");
        assert!(world.exists("d/cfg") && !world.exists("saved"));
    }
}

#[test]
fn paths_through_two_mounts_of_one_folder_overlap() {
    let world = World::allowing();
    world.files(&["d/cfg", "d/cfg.new"]);
    let _alias = Mount::bind(&world, "alias", "d");
    let mut client = world.serve(Era::Handshake);
    client.call(&batch(&[rename("d/cfg", "d/cfg")])).ok();
    let lock = fs::File::open(world.state.join("batch.lock")).unwrap();
    lock.lock().unwrap();
    client.begin_call(&batch(&[rename("d/cfg", "d/cfg.bak")]));
    let replace = client.begin_call(&move_file("alias/cfg.new", "alias/cfg"));
    assert_eq!(client.receive_within(Duration::from_millis(200), |_| true), None);
    drop(lock);
    client.reply(replace).ok();
    assert_eq!([world.read("d/cfg.bak"), world.read("d/cfg")], ["d/cfg", "d/cfg.new"]);
}
