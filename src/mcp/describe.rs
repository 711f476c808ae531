//! What the server says of itself and of its tools.

use serde_json::{Value, json};

use super::{
    Server,
    client::{Client, VERSIONS, server_info},
};
use crate::{
    gate::Rules,
    text::shown,
    tool::{Retention, Tool},
};

/// What the client's list of tools says about keeping, while it has a list that may be current.
#[derive(Default)]
pub(super) enum ListedTools {
    #[default]
    None,
    Under(Option<Retention>),
}

impl ListedTools {
    /// The notification to send, once, if these rules make the list untrue.
    pub(super) fn outdate(&mut self, rules: &Rules) -> Option<String> {
        matches!(*self, Self::Under(listed) if listed != rules.judge.policy.retention()).then(|| {
            *self = Self::None;
            json!({ "jsonrpc": "2.0", "method": "notifications/tools/list_changed" }).to_string()
        })
    }
}

impl Server {
    pub(super) fn initialize_result(&self, version: &str) -> String {
        let mut result = self.introduction();
        (result["protocolVersion"], result["serverInfo"]) = (version.into(), server_info());
        result["capabilities"]["tools"]["listChanged"] = true.into();
        result.to_string()
    }

    pub(super) fn discover_result(&self, client: &Client) -> String {
        let mut result = self.introduction();
        result["supportedVersions"] = json!(VERSIONS);
        uncached(client, result)
    }

    pub(super) fn list_tools_result(&self, client: &Client) -> String {
        let retention = self.gate.retention();
        // The stateless protocol has no notification that was not subscribed to, and is told not to cache the list.
        if !client.is_stateless() {
            self.schedule().listed = ListedTools::Under(retention);
        }
        let offered = self.tools.iter().filter(|tool| tool.is_useful(retention));
        let tools = offered.map(|&tool| describe(tool, retention, client)).collect();
        uncached(client, Value::from_iter([("tools", Value::Array(tools))]))
    }

    fn introduction(&self) -> Value {
        // A policy that has broken since the start is reported by each call.
        let places = self.gate.rules().map(|rules| places(&rules)).unwrap_or_default();
        let instructions = format!(
            "Use these tools, not the shell's mv or rm, to move and delete files. {places}\
             On approval-pending, tell the user what the hint says, and wait for them."
        );
        json!({ "capabilities": { "tools": {} }, "instructions": instructions })
    }
}

fn places(rules: &Rules) -> String {
    let relative = match &rules.bases.base {
        Some(base) => format!("A relative path starts at {}.", shown(base)),
        None => "Paths must be absolute.".into(),
    };
    format!("They work inside these roots: {}. {relative} ", rules.bounds.root_names())
}

/// The stateless protocol wants to be told how long a result may be cached, and the policy can change at any time.
fn uncached(client: &Client, mut result: Value) -> String {
    if client.is_stateless() {
        (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
    }
    client.result("complete", &result)
}

fn describe(tool: Tool, retention: Option<Retention>, client: &Client) -> Value {
    let manifest = tool.manifest(retention);
    let mut described = json!({
        "name": manifest.name,
        "title": manifest.title,
        "description": manifest.description,
        // A repeated call is not harmless: by then the path may name another file.
        "annotations": { "readOnlyHint": false, "destructiveHint": tool != Tool::RestoreFile, "idempotentHint": false, "openWorldHint": false },
    });
    described["inputSchema"] = manifest.params.into();
    if client.takes_output_schemas {
        described["outputSchema"] = manifest.result.into();
    }
    described
}
