//! The first policy that `fsgate policy init` writes.

use super::edit::quoted;

const TEMPLATE: &str = include_str!("starter.toml");
const RELAXED_RULES: &str = include_str!("relaxed.toml");

/// It confines agents and keeps what they delete. Unless it `is_relaxed`, it still asks about everything.
pub(crate) fn starter(current_project: bool, roots: &[String], is_relaxed: bool) -> String {
    let commented = |line: &str| if line == "\n" { line.into() } else { format!("# {line}") };
    let rules = if is_relaxed {
        RELAXED_RULES.into()
    } else {
        RELAXED_RULES.split_inclusive('\n').map(commented).collect::<String>()
    };
    let roots: Vec<_> = roots.iter().map(|root| quoted(root)).collect();
    // The roots go in last, since a path may hold any text.
    (TEMPLATE.replace("RULES\n", &rules).replace("CURRENT_PROJECT", &current_project.to_string()))
        .replace("ROOTS", &format!("[{}]", roots.join(", ")))
}
