//! `fsgate tools` and `fsgate skills`: the manifests as JSON, and in the Agent Skills format.

use std::{fs, path::Path};

use serde_json::{Map, Value};

use super::{CommandResult, Environment, args::PolicyFile, say};
use crate::{
    error::{OrCannot, Result},
    text::{json, shown},
    tool::{Manifest, Tool},
};

const GLOBS: &str = "\n\nFor many files, send one `glob` and not a list. It starts where a relative path does. A bare name, \
    such as `*.log` or `dist`, matches at any depth, so write `./*.log` or `./dist` for the top alone. `**` crosses \
    folders, `{a,b}` is either, and `*` matches hidden names too. It follows no link and enters no `.git`. If in doubt, \
    see its matches first with `dry_run`.";

/// The tools that are of use under the policy, described as it makes them behave.
fn manifests(policy: &PolicyFile) -> Result<Vec<(Tool, Manifest)>> {
    let retention = Environment::read(policy)?.builder().build()?.retention();
    Ok(Tool::ALL
        .into_iter()
        .filter(|tool| tool.is_useful(retention))
        .map(|tool| (tool, tool.manifest(retention)))
        .collect())
}

pub(super) fn print_manifests(policy: &PolicyFile) -> CommandResult {
    let manifests: Vec<_> = manifests(policy)?.into_iter().map(|(_, manifest)| manifest).collect();
    say(serde_json::to_string_pretty(&manifests).map_err(std::io::Error::from)?)
}

pub(super) fn run(folder: &Path, policy: &PolicyFile) -> CommandResult {
    let mut written = Vec::new();
    for (tool, manifest) in manifests(policy)? {
        // A skill's name may hold no underscore, and must be that of its folder.
        let name = tool.name().replace('_', "-");
        let folder = folder.join(&name);
        let file = folder.join("SKILL.md");
        fs::create_dir_all(&folder).or_cannot("make", &folder)?;
        fs::write(&file, skill(tool, &manifest, &name)).or_cannot("write", &file)?;
        written.push(format!("Wrote {}", shown(&file)));
    }
    say(written.join("\n"))
}

fn skill(tool: Tool, manifest: &Manifest, name: &str) -> String {
    let read_when = manifest.read_when.join("; ");
    format!(
        include_str!("skill.md"),
        name = name,
        // A JSON string is a YAML string too.
        summary = json(&format!("{} Use when asked to: {read_when}.", manifest.description)),
        read_when = json(&read_when),
        tool = manifest.name,
        version = manifest.version,
        action_class = manifest.action_class,
        risk = manifest.risk_tier,
        hitl_mode = manifest.default_hitl_mode,
        title = manifest.title,
        description = manifest.description,
        uses = bullets(manifest.read_when),
        example = tool.example(),
        globs = if tool == Tool::ApplyChanges { GLOBS } else { "" },
        params = fields(&manifest.params).join("\n"),
        result = fields(&manifest.result).join("\n"),
        errors = bullets(manifest.errors.iter().map(|error| format!("`{}`: {}", error.code, error.when))),
        retry = match tool {
            Tool::ApplyChanges => r#"Call again with the params `{"resume": ID}`, where ID is the error's `id`."#,
            _ => "Repeat the very same call. An approval covers that call, once.",
        },
        out_of_scope = bullets(manifest.out_of_scope),
    )
}

fn bullets(items: impl IntoIterator<Item: std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// An object's schema as the lines of a nested list, required fields first.
fn fields(schema: &Map<String, Value>) -> Vec<String> {
    let required = schema.get("required").and_then(Value::as_array);
    let is_optional = |name: &str| !required.is_some_and(|required| required.contains(&name.into()));
    let mut properties: Vec<_> = schema.get("properties").and_then(Value::as_object).into_iter().flatten().collect();
    properties.sort_by_key(|(name, _)| is_optional(name));

    let mut lines = Vec::new();
    for (name, field) in properties {
        let [kind, about] = ["type", "description"].map(|key| field[key].as_str().unwrap_or_default());
        lines.push(format!("- `{name}` ({kind}{}): {about}", if is_optional(name) { ", optional" } else { "" }));
        let inner = field.get("items").unwrap_or(field).as_object().map(fields);
        lines.extend(inner.into_iter().flatten().map(|line| format!("  {line}")));
    }
    lines
}
