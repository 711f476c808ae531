//! Codex skips a hook until its settings hold that hook's hash, under a key that names its place in `hooks.json`.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    edit::{Direction, Edit, is_own_hook},
    file::FileChange,
};

/// What Codex takes for a hook that sets none, in seconds.
const DEFAULT_TIMEOUT: u64 = 600;

/// The edits to `config.toml` that go with a change to `hooks.json`. Only fsgate's own hook gains trust.
pub(super) fn trust(change: &FileChange, own_command: &str, direction: Direction) -> Vec<Edit> {
    let [before, after] = change.values();
    let key = |place: &str| format!("{}:pre_tool_use:{place}", change.path.display());
    let keys = |place: &str| vec!["hooks".into(), "state".into(), key(place)];
    let holder = if direction == Direction::Add { &after } else { &before };
    let (own, others): (Vec<_>, Vec<_>) = hooks(holder).partition(|(_, _, hook)| is_own_hook(hook, own_command));
    let own =
        own.iter().map(|(place, group, hook)| Edit::Table(keys(place), json!({"trusted_hash": hash(group, hook)})));
    // The hooks behind a removed one move up, and would lose their trust.
    let moved =
        others.iter().zip(hooks(&after)).filter(|((old, ..), (new, ..))| direction == Direction::Remove && old != new);
    own.chain(moved.map(|((old, ..), (new, ..))| Edit::Rename(keys(old), key(&new)))).collect()
}

/// Each hook with its place and its group.
fn hooks(file: &Value) -> impl Iterator<Item = (String, &Value, &Value)> {
    let items = |list| Value::as_array(list).into_iter().flatten().enumerate();
    items(&file["hooks"]["PreToolUse"]).flat_map(move |(outer, group)| {
        items(&group["hooks"]).map(move |(inner, hook)| (format!("{outer}:{inner}"), group, hook))
    })
}

/// Of compact JSON with sorted keys, in which Codex has filled in its defaults.
fn hash(group: &Value, hook: &Value) -> String {
    let mut hook = hook.clone();
    for (key, default) in [("async", json!(false)), ("timeout", json!(DEFAULT_TIMEOUT))] {
        if hook[key].is_null() {
            hook[key] = default;
        }
    }
    let mut identity = json!({"event_name": "pre_tool_use", "hooks": [hook]});
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    format!("sha256:{:x}", Sha256::digest(identity.to_string()))
}
