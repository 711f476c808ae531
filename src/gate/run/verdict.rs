//! The table of verdicts for what a guarded program does to one file. It makes no system call.

/// What is about to happen to the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Act {
    /// It is made, or gains data at its end.
    Add,
    /// It is opened so that any part of it can be changed.
    WriteInPlace,
    /// It is emptied or cut short, or another file takes its name.
    Overwrite,
    /// It moves, and stays in the same kind of [`Place`].
    MoveWithin,
    /// It is deleted, or moves away.
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// fsgate's own files.
    Own,
    /// The protected paths of the system.
    System,
    /// `~/.ssh`, `~/.gnupg` and `~/.aws`.
    Keys,
    Project,
    /// Temporary and cache folders.
    Temporary,
    /// The hidden entries of home, where programs keep their state.
    HomeState,
    Elsewhere,
}

/// What the policy would say of a tool call that did the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ruling {
    /// The rule on this line denies it.
    Deny(usize),
    Ask(usize),
    Allow,
    NoRule,
}

/// Who made the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Maker {
    ThisCommand,
    /// The same program, but it may hold more than this command put there: it dates from an earlier burst, it is a new link
    /// to an older file, or it is a folder into which something may have moved.
    ThisProgram,
    Another,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It goes ahead, and is neither kept nor logged.
    Pass,
    /// It goes ahead once it is kept and logged.
    Keep,
    /// The same, after a yes.
    Ask(Reason),
    Refuse(Ban),
}

/// A command is asked about once for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reason {
    Rule(usize),
    UnsavedWork,
    OutsideProject,
    /// The table says to keep it, and that cannot be done.
    Permanent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ban {
    Own,
    Protected,
    Rule(usize),
}

/// What is known of the file. Some facts are costly to find out, so each is asked for only by the row that needs it.
pub(super) trait Facts {
    fn place(&mut self) -> Place;
    fn maker(&mut self) -> Maker;
    /// Whether the policy's `unguarded` covers it.
    fn is_unguarded(&mut self) -> bool;
    fn ruling(&mut self) -> Ruling;
    /// Whether it is the project's build output, a `__pycache__`, or git's own work inside `.git`.
    fn is_disposable(&mut self) -> bool;
    fn is_database_or_lock(&mut self) -> bool;
    /// Whether it has hard links, and its data is changed and not just its name taken.
    fn is_changed_under_other_names(&mut self) -> bool;
    /// Whether it dates from before the run, and is unsaved work, a `.env` or part of `.git`.
    fn is_earlier_work(&mut self) -> bool;
}

/// The first row that applies. `docs/run.md` has the same table.
pub(super) fn verdict(act: Act, file: &mut impl Facts) -> Verdict {
    use Act::{Add, Delete, MoveWithin, Overwrite, WriteInPlace};
    use Place::{Elsewhere, HomeState, Keys, Own, Project, System, Temporary};

    let place = file.place();
    if place == Own {
        return Verdict::Refuse(Ban::Own);
    }
    // Programs open their own databases and lock files in place all the time.
    let is_routine = act == WriteInPlace && !matches!(place, Project | Elsewhere) && file.is_database_or_lock();
    if act == Add || is_routine || file.maker() == Maker::ThisCommand || file.is_unguarded() {
        return Verdict::Pass;
    }
    let is_allowed = match file.ruling() {
        Ruling::Deny(line) => return Verdict::Refuse(Ban::Rule(line)),
        Ruling::Ask(line) => return Verdict::Ask(Reason::Rule(line)),
        ruling => ruling == Ruling::Allow,
    };
    match (place, act) {
        // The file's other name may well be a guarded one.
        (Temporary, Overwrite) if file.is_changed_under_other_names() => Verdict::Keep,
        (_, Overwrite) if file.is_changed_under_other_names() && file.is_disposable() => Verdict::Keep,
        _ if file.is_disposable() => Verdict::Pass,
        (Keys, Overwrite | MoveWithin) | (Keys | System, WriteInPlace) => Verdict::Keep,
        (Own | System | Keys, _) => Verdict::Refuse(Ban::Protected),
        (Project, Delete) if !is_allowed && file.is_earlier_work() => Verdict::Ask(Reason::UnsavedWork),
        (Project, _) => Verdict::Keep,
        (Temporary, _) => Verdict::Pass,
        (HomeState, _) => Verdict::Keep,
        (Elsewhere, _) if is_allowed || act == WriteInPlace || file.maker() == Maker::ThisProgram => Verdict::Keep,
        (Elsewhere, _) => Verdict::Ask(Reason::OutsideProject),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Clone, Copy, Debug)]
    struct File(Place, Maker, Ruling, [bool; 5]);

    impl Facts for File {
        fn place(&mut self) -> Place {
            self.0
        }
        fn maker(&mut self) -> Maker {
            self.1
        }
        fn ruling(&mut self) -> Ruling {
            self.2
        }
        fn is_unguarded(&mut self) -> bool {
            self.3[0]
        }
        fn is_disposable(&mut self) -> bool {
            self.3[1]
        }
        fn is_database_or_lock(&mut self) -> bool {
            self.3[2]
        }
        fn is_changed_under_other_names(&mut self) -> bool {
            self.3[3]
        }
        fn is_earlier_work(&mut self) -> bool {
            self.3[4]
        }
    }

    fn every_case() -> Vec<(Act, File, Verdict)> {
        use Place::*;
        let mut cases = Vec::new();
        for act in [Act::Add, Act::WriteInPlace, Act::Overwrite, Act::MoveWithin, Act::Delete] {
            for place in [Own, System, Keys, Project, Temporary, HomeState, Elsewhere] {
                for maker in [Maker::ThisCommand, Maker::ThisProgram, Maker::Another] {
                    for ruling in [Ruling::Deny(1), Ruling::Ask(1), Ruling::Allow, Ruling::NoRule] {
                        let files =
                            (0..32).map(|bits| File(place, maker, ruling, [1, 2, 4, 8, 16].map(|bit| bits & bit != 0)));
                        cases.extend(files.map(|file| (act, file, verdict(act, &mut { file }))));
                    }
                }
            }
        }
        cases
    }

    #[test]
    fn nothing_lifts_the_protection_of_own_files() {
        for (act, file, verdict) in every_case() {
            assert_eq!(verdict == Verdict::Refuse(Ban::Own), file.0 == Place::Own, "{act:?} {file:?}");
        }
    }

    #[test]
    fn only_new_unguarded_disposable_and_temporary_files_are_lost_unkept() {
        for (act, file @ File(place, maker, _, [is_unguarded, is_disposable, ..]), verdict) in every_case() {
            let is_expendable =
                maker == Maker::ThisCommand || is_unguarded || is_disposable || place == Place::Temporary;
            let destroys = matches!(act, Act::Overwrite | Act::Delete);
            assert!(verdict != Verdict::Pass || is_expendable || !destroys, "{act:?} {file:?}");
        }
    }

    #[test]
    fn without_a_rule_the_project_asks_only_about_deleting_earlier_work() {
        for (act, file @ File(place, _, ruling, [.., is_earlier_work]), verdict) in every_case() {
            if (place, ruling) == (Place::Project, Ruling::NoRule) && !(act == Act::Delete && is_earlier_work) {
                assert!(matches!(verdict, Verdict::Pass | Verdict::Keep), "{act:?} {file:?}");
            }
        }
    }
}
