//! Puts a command's change to a person, through the approver program or the queue. Only the one call waits.

use std::{path::PathBuf, time::Duration};

use jiff::Timestamp;

use super::{Actor, Command, Surroundings, changes::Change, command::Draft, verdict::Reason};
use crate::{
    approval::{Binding, Claim, Limits, OpenRequest, Proposal, Request, Stakes, Submission},
    audit::{Decider, Record},
    error::{Code, Error, Result},
    gate::{Gate, judge::DEFAULT_KEEP, question::refusal},
    path::PathBases,
    plan::{Keeping, Plan, Planner, Step, Survey},
    sys::{Dirs, Snapshot, below},
    text::{counted, json, printable, shown},
    tool::{self, OperationKind, Risk},
    trash::NewStore,
};

/// Where a command stands with one reason to ask.
pub(super) enum Answer {
    Awaited(Box<OpenRequest>),
    Yes,
    /// A no holds for the rest of the command.
    No(Error),
    /// Nobody answered in time. `is_told` is false until a call has been refused for it.
    Missing {
        is_told: bool,
    },
}

impl Answer {
    pub(super) fn is_awaited(&self) -> bool {
        matches!(self, Self::Awaited(_))
    }
}

/// A file as a request showed it.
pub(super) struct Shown {
    file: Snapshot,
    /// Whether it was being written, so that a yes cannot be bound to its size and time.
    is_live: bool,
}

impl Draft {
    /// Whether the yes to a permanent loss covers this one: the request showed it as it is, or nothing is lost with it.
    pub(super) fn may_lose(&self, change: &Change) -> bool {
        let Some((_, stat)) = change.step().loss() else { return false };
        let is_as_shown = |shown: &Shown| shown.file == **stat || (shown.is_live && stat.is_same_file(&shown.file));
        change.is_committed || stat.is_dir() || self.shown_for_good.get(&stat.identity()).is_some_and(is_as_shown)
    }
}

/// A change that needs a yes.
pub(super) struct Question<'a> {
    pub(super) reason: Reason,
    /// The reason in words.
    pub(super) why: &'a str,
    pub(super) change: &'a Change,
    pub(super) actor: &'a Actor,
    /// False if the command has waited for this answer once already.
    pub(super) may_wait: bool,
}

impl Gate {
    /// Queues the request, unless it is there already, and takes the answer if there is one.
    pub(super) fn ask_about(
        &self,
        question: &Question<'_>,
        command: &mut Command,
        around: &mut Surroundings,
    ) -> Answer {
        let answer = self.submit(question, command, around).map(|mut open| {
            if open.keeps_waiting(&()) {
                Answer::Awaited(Box::new(open))
            } else {
                self.take(&open, &mut command.draft.record)
            }
        });
        answer.unwrap_or_else(Answer::No)
    }

    /// Takes the answer to a request that is no longer waited for.
    pub(super) fn take(&self, open: &OpenRequest, record: &mut Record) -> Answer {
        record.request = Some(open.request.id.clone());
        match self.queue.claim(&open.request.id, open.limits) {
            Ok(Claim::Answered(answer)) => {
                (record.decided_by, record.channel) = (answer.decider(), Some(answer.channel));
                if answer.approved { Answer::Yes } else { Answer::No(refusal(&answer)) }
            }
            Ok(Claim::Unanswered | Claim::Gone) => {
                (record.decided_by, record.channel) = (Decider::Nobody, None);
                Answer::Missing { is_told: false }
            }
            Err(error) => Answer::No(error),
        }
    }

    fn submit(&self, question: &Question<'_>, command: &mut Command, around: &mut Surroundings) -> Result<OpenRequest> {
        let (rules, source) = (std::sync::Arc::clone(&around.rules), &command.source);
        let settings = rules.settings();
        if settings.unattended {
            return Err(Code::Denied.error("the policy says that nobody is there to ask"));
        }
        // A yes is for the command, whichever of its files came first. One program's own edits are all the same command,
        // so there it is for the file. A permanent loss is for the files as they were shown.
        let mut subject = vec![source.line.clone(), shown(&source.folder), format!("{:?}", question.reason)];
        let is_permanent = question.reason == Reason::Permanent;
        subject.extend((source.is_host || is_permanent).then(|| shown(question.change.path())));
        // The same line can give `rm` other files, through a variable or a wildcard.
        let whole = plan_of_rm(question, around);
        subject.extend(whole.iter().flat_map(|_| question.actor.thread.arguments()).map(shown));

        let plan = whole.unwrap_or_else(|| Plan::of(question.change.step().clone()));
        let (shown_plan, no_plan) = (self.prepare_to_show(plan, question.reason, around), Plan::default());
        if is_permanent {
            let files = shown_plan.steps.iter().flat_map(Step::lost_entries).map(|(_, stat)| stat);
            let files: Vec<_> = files.filter(|stat| !stat.is_dir()).collect();
            subject.extend(files.iter().map(|stat| json(&(stat.fingerprint(), stat.size))));
            command.draft.shown_for_good = files
                .into_iter()
                .map(|stat| (stat.identity(), Shown { file: **stat, is_live: stat.is_being_written() }))
                .collect();
        }
        let binding = Binding::of_command(&source.requester, &subject);
        let (requester, tool) = (&*source.requester, OperationKind::Run);
        let proposal = Proposal { requester, tool, plan: &no_plan, keep: None, concerns: &[] };
        let (mut stakes, preview) =
            (Stakes::new(proposal), Proposal { plan: &shown_plan, keep: shown_plan.keep, ..proposal });
        let mut request = Request::new(binding.id(), preview, &stakes, question.why.into());
        // What else the command will reach is unknown, so the risk cannot go by what is shown.
        request.risk = Risk::High;
        if !is_permanent {
            request.undo += " A yes also lets the command go on to other files that would ask for the same reason.";
        }
        let burst = command.draft.bursts.get(&question.actor.process);
        if let Some(count @ 1..) = burst.map(|burst| burst.steps.len() as u64) {
            let others = counted(count, "other item", "other items");
            request.undo += &format!(" On its way here it deletes {others}, which a no puts back.");
        }
        request.command = Some(printable(&source.line));
        request.working_folder = Some(shown(&source.folder));

        let wait = if question.may_wait { settings.approval_wait } else { Duration::ZERO };
        let limits = Limits { received: Timestamp::now(), wait, ttl: settings.approval_ttl };
        let is_for_program = settings.approver.is_some();
        let (request_now, stakes) = (&mut request, &mut stakes);
        self.queue.submit(Submission {
            proposal,
            request: request_now,
            binding,
            stakes,
            limits,
            is_for_program,
            offer: None,
            batch: None,
        })?;
        Ok(OpenRequest::new(self.queue.clone(), request, limits, settings.approver.clone()))
    }

    fn prepare_to_show(&self, mut plan: Plan, reason: Reason, around: &mut Surroundings) -> Plan {
        let Surroundings { rules, git, .. } = around;
        plan.survey(Survey::Losses, git, &rules.bounds.roots);
        let losses: Vec<usize> =
            (0..plan.steps.len()).filter(|&position| plan.steps[position].loss().is_some()).collect();
        plan.steps.iter_mut().for_each(|step| step.keeping = Keeping::No);
        if reason != Reason::Permanent && !losses.is_empty() {
            // What does not fit is asked about again, as permanent.
            self.trash.assign(&mut plan, &losses, &mut Dirs::default(), u64::MAX, NewStore::Assume);
            plan.keep = Some(rules.settings().keep.unwrap_or(DEFAULT_KEEP));
        }
        plan
    }
}

/// The first file that `rm -r` happens to reach says little about the folder that it was given.
fn plan_of_rm(Question { actor, change, .. }: &Question<'_>, around: &Surroundings) -> Option<Plan> {
    let (words, folder) = (actor.thread.arguments(), actor.thread.working_folder()?);
    let (program, words) = words.split_first()?;
    std::path::Path::new(program).ends_with("rm").then_some(())?;
    let is_option = |word: &&std::ffi::OsString| word.as_encoded_bytes().starts_with(b"-");
    let recursive = words.iter().filter(is_option).any(|option| {
        let option = option.to_string_lossy();
        option.strip_prefix("--").map_or(option.contains(['r', 'R']), |long| long.starts_with('r'))
    });
    let paths = words.iter().filter(|word| !is_option(word)).map(|word| folder.join(word));
    let is_taken = |path: &PathBuf| path.symlink_metadata().is_ok_and(|found| recursive || !found.is_dir());
    let changes: Vec<_> = paths.filter(is_taken).map(|path| tool::Change::Delete { path, recursive }).collect();
    let (plan, _) = Planner::new(&around.places.bounds, &PathBases::default(), &()).batch(&changes);
    let reaches_change =
        plan.steps.iter().filter_map(|step| step.action.source()).any(|top| below(change.path(), top).is_some());
    (plan.failure.is_none() && reaches_change).then_some(plan)
}
