//! Ties an approval to one requester's call, which it covers as long as the call risks no more than was shown.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    time::Duration,
};

use sha2::{Digest, Sha256};

use super::format::{Binding, Stakes, WrittenFile};
use crate::{
    audit::ID_ALPHABET,
    plan::{Plan, Step},
    sys::Stat,
    text::json,
    tool::OperationKind,
};

/// An id starts with this many characters that depend on the call alone.
const CALL_CHARACTERS: usize = 8;
const ID_CHARACTERS: usize = 16;

/// What a person decides on.
#[derive(Clone, Copy)]
pub(crate) struct Proposal<'a> {
    pub(crate) requester: &'a str,
    pub(crate) tool: OperationKind,
    pub(crate) plan: &'a Plan,
    /// How long the losses that are kept stay. `None` if there are none.
    pub(crate) keep: Option<Duration>,
    /// The rules and checks that make the policy ask, each with the first path that it is about.
    /// There are none if it asks only because no rule allows the call.
    pub(crate) concerns: &'a [(String, Option<PathBuf>)],
}

/// How a call differs from the one that was shown.
pub(crate) enum Difference {
    File(PathBuf),
    /// A file that is unsaved work now, in a step that was shown to lose none.
    Unsaved(PathBuf),
    Keep,
    /// The position of one that is new.
    Concern(usize),
}

impl Binding {
    pub(crate) fn new(proposal: Proposal<'_>) -> Self {
        let mut call = Sha256::new_with_prefix(json(&(proposal.requester, proposal.tool)));
        let mut files = Sha256::new_with_prefix(json(&proposal.keep));
        for step in &proposal.plan.steps {
            call.update(json(&step.action));
            files.update(presence_flags(step));
            files.update(if proposal.keep.is_some() && step.loses_for_good() { "for good" } else { "" });
            files.update(if step.loses_only_saved_work() { "saved" } else { "" });
            step.entry.iter().chain(&step.replaces).for_each(|stat| add_state(&mut files, "".as_ref(), stat));
            for folder in step.tree.iter().flat_map(|tree| &tree.folders) {
                add_state(&mut files, folder.path.as_os_str(), &folder.stat);
                folder.entries.iter().for_each(|entry| add_state(&mut files, &entry.name, &entry.stat));
            }
        }
        // Reviewers answer by id, so the ids of two calls on the same files must differ in both halves.
        let call = in_id_alphabet(call);
        Self { files: in_id_alphabet(files.chain_update(&call)), call }
    }

    /// For a command under `fsgate run`, which is known by its words and not by its files.
    pub(crate) fn of_command(requester: &str, subject: &[String]) -> Self {
        let call = in_id_alphabet(Sha256::new_with_prefix(json(&(requester, OperationKind::Run, subject))));
        Self { files: in_id_alphabet(Sha256::new_with_prefix(&call)), call }
    }

    pub(crate) fn id(&self) -> String {
        [&self.call[..CALL_CHARACTERS], &self.files[..ID_CHARACTERS - CALL_CHARACTERS]].concat()
    }
}

impl Stakes {
    pub(crate) fn new(proposal: Proposal<'_>) -> Self {
        let Proposal { plan, keep, concerns, .. } = proposal;
        let lost = || plan.steps.iter().flat_map(Step::lost_entries).map(|(_, stat)| stat);
        let written =
            |stat: &Stat| WrittenFile { identity: stat.identity(), changed: stat.changed, modified: stat.modified };
        let lost_for_good = plan.steps.iter().filter(|step| step.loses_for_good()).flat_map(Step::lost_entries);
        let mut being_written: Vec<_> =
            lost_for_good.map(|(_, stat)| stat).filter(|stat| stat.is_being_written()).map(written).collect();
        being_written.sort_unstable();
        let newest = lost().map(|stat| stat.changed).max().unwrap_or(0);
        let mut stakes = Self {
            keep,
            concern: Some(concerns.iter().map(|(concern, _)| format!("{concern}\n")).collect()),
            steps: Vec::new(),
            being_written,
            newest,
            saved: (0..plan.steps.len()).filter(|&position| plan.steps[position].loses_only_saved_work()).collect(),
        };
        stakes.steps = plan.steps.iter().map(|step| stakes.hash(step)).collect();
        stakes
    }

    /// Whether the file was being written, and nothing but more writing has happened to it.
    pub(super) fn is_only_being_written(&self, stat: &Stat) -> bool {
        let found = self.being_written.binary_search_by_key(&stat.identity(), |file| file.identity);
        let earlier = found.map(|index| self.being_written[index]);
        earlier.is_ok_and(|then| stat.changed == then.changed || stat.modified > then.modified)
    }

    /// `None` if a yes to these stakes covers the proposal.
    pub(crate) fn difference(&self, proposal: Proposal<'_>) -> Option<Difference> {
        let steps = &proposal.plan.steps;
        let differs = |(position, step): &(usize, &Step)| self.steps.get(*position) != Some(&self.hash(step));
        let changed = steps.iter().enumerate().find(differs).map(|(_, step)| step);
        let saved = self.saved.iter().filter_map(|&position| steps.get(position));
        // When a move's target comes or goes, `keep` follows. The cause is the target.
        let has_target_changed = (self.newest != 0) != steps.iter().any(|step| step.loss().is_some());
        if let Some(target) = changed.filter(|_| has_target_changed).and_then(|step| step.action.paths().last()) {
            Some(Difference::File(target.into()))
        } else if proposal.keep != self.keep {
            Some(Difference::Keep)
        } else if let Some(step) = changed.or(steps.last().filter(|_| steps.len() != self.steps.len())) {
            Some(Difference::File(self.changed_file(step)))
        } else if let Some(file) = saved.flat_map(Step::lost_files).find(|file| file.standing.is_unsaved_work()) {
            Some(Difference::Unsaved(file.path()))
        } else {
            let is_new =
                |(now, _): &(String, _)| !self.concern.iter().flat_map(|then| then.lines()).any(|then| then == now);
            proposal.concerns.iter().position(is_new).map(Difference::Concern)
        }
    }

    /// What moves or is kept counts by its identity alone. What is lost for good counts with its size and times.
    fn hash(&self, step: &Step) -> u64 {
        let mut hash = Sha256::new_with_prefix(json(&step.action)).chain_update(presence_flags(step));
        step.entry.iter().chain(&step.replaces).for_each(|stat| add_identity(&mut hash, "".as_ref(), stat));
        for ((folder, name), stat) in step.lost_entries().filter(|_| step.loses_for_good()) {
            hash.update(folder.as_os_str().as_encoded_bytes());
            // A folder's times move when a temporary file comes and goes, and its entries are hashed anyway.
            let add = if stat.is_dir() || self.is_only_being_written(stat) { add_identity } else { add_state };
            add(&mut hash, name, stat);
        }
        hash.finalize().iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// The hashes tell which step differs, and the change times tell which of its entries.
    fn changed_file(&self, step: &Step) -> PathBuf {
        let is_new = |stat: &Stat| stat.changed > self.newest && !self.is_only_being_written(stat);
        let counted = step.lost_entries().take(if step.loses_for_good() { usize::MAX } else { 1 });
        let changed = counted.filter(|(_, stat)| is_new(stat));
        match (changed.min_by_key(|(_, stat)| (stat.is_dir(), std::cmp::Reverse(stat.changed))), step.loss()) {
            (Some(((folder, name), _)), Some((top, _))) => top.join(folder).join(name).components().collect(),
            _ => step.action.paths().next().unwrap_or(Path::new("")).into(),
        }
    }
}

/// Ids come from agents and browsers and name folders in the queue, so each is checked before use.
pub(super) fn is_id(text: &str) -> bool {
    text.len() == ID_CHARACTERS && text.bytes().all(|byte| ID_ALPHABET.contains(&byte))
}

/// Whether two ids are for one call, on files that may have changed in between.
pub(super) fn is_same_call(id: &str, other: &str) -> bool {
    id[..CALL_CHARACTERS] == other[..CALL_CHARACTERS]
}

fn presence_flags(step: &Step) -> [u8; 3] {
    [step.idle, step.entry.is_some(), step.replaces.is_some()].map(u8::from)
}

fn add_identity(hash: &mut Sha256, name: &OsStr, stat: &Stat) {
    add(hash, name, stat, &[stat.born.cast_unsigned()]);
}

fn add_state(hash: &mut Sha256, name: &OsStr, stat: &Stat) {
    add(hash, name, stat, &[stat.size, stat.changed.cast_unsigned(), stat.modified.cast_unsigned()]);
}

fn add(hash: &mut Sha256, name: &OsStr, stat: &Stat, numbers: &[u64]) {
    hash.update(name.as_encoded_bytes());
    hash.update([0, stat.kind as u8]);
    [stat.device, stat.inode].iter().chain(numbers).for_each(|number| hash.update(number.to_le_bytes()));
}

/// Five bits of each byte: 160 in all.
fn in_id_alphabet(hash: Sha256) -> String {
    hash.finalize().iter().map(|&byte| char::from(ID_ALPHABET[usize::from(byte % 32)])).collect()
}
