//! Remembered approvals. They last as long as their gate, unless a reviewer revokes them.
//!
//! What a grant allows is only ever in its gate's memory. A file in the state folder describes it to reviewers, and
//! the grant counts only while that file is there. So no file can widen one, and any failure ends it.

use std::{
    fs::{self, File},
    path::PathBuf,
    sync::Mutex,
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Gate;
use crate::{
    audit::{Channel, Record, is_id, new_id},
    error::{OrCannot, Result},
    policy::Grant,
    state::{State, if_present, names_in},
    stored,
    sys::lock,
};

const VERSION: u32 = 1;

/// It has a folder for each gate with grants. The gate holds the [`LOCK`] in it for as long as it lives.
const FOLDER: &str = "grants";
const LOCK: &str = "lock";

/// What a running server allows because of an "approve and remember".
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RememberedApproval {
    /// The id by which it can be revoked.
    pub id: String,
    /// Whose calls it covers.
    pub requester: String,
    /// What it allows, fit to show.
    pub allows: String,
    /// When it was given.
    pub time: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Description {
    version: u32,
    requester: String,
    allows: String,
    time: Timestamp,
}

#[derive(Default)]
pub(super) struct Grants {
    /// Set if "approve and remember" is on offer. It tells this gate's requests from those of other processes.
    pub(super) holder: Option<u64>,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    /// This gate's folder, and its lock.
    folder: Option<(PathBuf, File)>,
    /// Each with its requester and its file.
    grants: Vec<(String, Grant, PathBuf)>,
}

impl Grants {
    pub(super) fn new(holder: Option<u64>) -> Self {
        Self { holder, held: Mutex::default() }
    }

    /// A grant that cannot be described is not made, since nobody could see or revoke it.
    pub(super) fn add(&self, state: &State, requester: &str, grant: Grant) -> Result<()> {
        if self.of(requester).iter().any(|earlier| earlier.includes(&grant)) {
            return Ok(());
        }
        let mut held = lock(&self.held);
        // If the folder was removed, its lock is on a file that nobody else can find.
        held.folder.take_if(|(folder, _)| !folder.join(LOCK).exists());
        let (folder, _) = match &mut held.folder {
            Some(folder) => folder,
            none => {
                let (_all, _) = live_folders(state)?;
                let folder = format!("{FOLDER}/{}", new_id());
                none.insert((state.path(&folder), state.lock(&format!("{folder}/{LOCK}"))?))
            }
        };
        let (file, allows) = (folder.join(new_id()), grant.to_string());
        let description = Description { version: VERSION, requester: requester.into(), allows, time: Timestamp::now() };
        state.write(&file, &stored::encode(&description), None)?;
        held.grants.push((requester.into(), grant, file));
        Ok(())
    }

    pub(super) fn of(&self, requester: &str) -> Vec<Grant> {
        let grants = &mut lock(&self.held).grants;
        grants.retain(|(_, _, file)| file.exists());
        grants.iter().filter(|(holder, ..)| holder == requester).map(|(_, grant, _)| grant.clone()).collect()
    }
}

impl Gate {
    /// The grants of all running gates with this state folder, oldest first.
    pub fn remembered(&self) -> Result<Vec<RememberedApproval>> {
        Ok(self.described_grants()?.into_iter().map(|(grant, _)| grant).collect())
    }

    /// Ends a grant, from its gate's next call on. False if there is no such grant any more.
    pub fn revoke(&self, id: &str) -> Result<bool> {
        self.revoke_via(Channel::Library, id)
    }

    pub(crate) fn revoke_via(&self, channel: Channel, id: &str) -> Result<bool> {
        let Some((grant, file)) = self.described_grants()?.into_iter().find(|(grant, _)| grant.id == id) else {
            return Ok(false);
        };
        if_present(fs::remove_file(&file)).or_cannot("remove", &file)?;
        let what = format!("the remembered yes to: {}", grant.allows);
        self.log.record(&Record::of_withdrawal(&grant.requester, channel, &what)).map(|()| true)
    }

    fn described_grants(&self) -> Result<Vec<(RememberedApproval, PathBuf)>> {
        if !self.state.path(FOLDER).exists() {
            return Ok(Vec::new());
        }
        let ((_all, folders), mut grants) = (live_folders(&self.state)?, Vec::new());
        for folder in folders {
            for id in names_in(&folder)?.into_iter().filter(|name| is_id(name)) {
                let file = folder.join(&id);
                let json = if_present(fs::read(&file)).or_cannot("read", &file)?.unwrap_or_default();
                match stored::decode(&json, VERSION, &file)? {
                    Some(Description { requester, allows, time, .. }) => {
                        grants.push((RememberedApproval { id, requester, allows, time }, file));
                    }
                    // A grant that cannot be shown must not go on counting.
                    None => drop(if_present(fs::remove_file(&file)).or_cannot("remove", &file)?),
                }
            }
        }
        grants.sort_by_key(|(grant, _)| grant.time);
        Ok(grants)
    }
}

/// The folders of the gates that still run, under a lock that keeps new ones out. The others are removed.
fn live_folders(state: &State) -> Result<(File, Vec<PathBuf>)> {
    let (all, mut live) = (state.lock(&format!("{FOLDER}/{LOCK}"))?, Vec::new());
    for name in names_in(&state.path(FOLDER))?.into_iter().filter(|name| is_id(name)) {
        let folder = state.path(&format!("{FOLDER}/{name}"));
        if state.try_lock(&format!("{FOLDER}/{name}/{LOCK}"))?.is_some() {
            fs::remove_dir_all(&folder).or_cannot("remove", &folder)?;
        } else {
            live.push(folder);
        }
    }
    Ok((all, live))
}
