//! Who a request is from, and which revision of MCP it speaks.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::response::{INVALID_PARAMS, ProtocolError, UNSUPPORTED_VERSION};
use crate::text::{json, shown};

const WITH_BATCHES: &str = "2025-03-26";
const LAST_WITH_HANDSHAKE: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";
pub(super) const VERSIONS: [&str; 5] = ["2024-11-05", WITH_BATCHES, "2025-06-18", LAST_WITH_HANDSHAKE, STATELESS];

pub(super) struct Client {
    pub(super) version: &'static str,
    /// How the client is named in requests and in the log.
    pub(super) requester: String,
    pub(super) offers_forms: bool,
    pub(super) takes_output_schemas: bool,
}

/// What the connection has said of itself so far.
#[derive(Default)]
pub(super) struct Session {
    initialized: Option<Arc<Client>>,
    /// The version of the latest request, which decides how a line that is no request is answered.
    version: Option<&'static str>,
}

/// The params of `initialize`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Greeting {
    protocol_version: String,
    capabilities: Capabilities,
    client_info: Info,
}

/// A request's `_meta`.
#[derive(Default, Deserialize)]
pub(super) struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    version: Option<String>,
    #[serde(rename = "io.modelcontextprotocol/clientCapabilities")]
    capabilities: Option<Capabilities>,
    #[serde(rename = "io.modelcontextprotocol/clientInfo")]
    info: Option<Info>,
    #[serde(rename = "progressToken")]
    pub(super) progress_token: Option<Value>,
}

#[derive(Deserialize)]
struct Capabilities {
    elicitation: Option<serde_json::Map<String, Value>>,
}

#[derive(Default, Deserialize)]
struct Info {
    name: String,
}

impl Session {
    /// Returns the version that is agreed on.
    pub(super) fn initialize(&mut self, greeting: &Greeting) -> &'static str {
        let asked = supported(&greeting.protocol_version).ok().filter(|&version| version < STATELESS);
        let version = asked.unwrap_or(LAST_WITH_HANDSHAKE);
        self.initialized = Some(Client::new(version, &greeting.capabilities, &greeting.client_info));
        self.version = Some(version);
        version
    }

    /// A request that declares a version and capabilities speaks for itself. Any other needs the handshake.
    pub(super) fn client(&mut self, meta: &Meta) -> Result<Arc<Client>, ProtocolError> {
        let version = meta.version.as_deref().map(supported).transpose()?;
        let client = match (version, &meta.capabilities, &self.initialized) {
            (Some(version), Some(capabilities), _) => {
                Client::new(version, capabilities, meta.info.as_ref().unwrap_or(&Info::default()))
            }
            (_, _, Some(client)) if version != Some(STATELESS) => Arc::clone(client),
            _ => {
                return Err(ProtocolError::new(
                    INVALID_PARAMS,
                    "send `initialize` first, or give io.modelcontextprotocol/protocolVersion and \
                     io.modelcontextprotocol/clientCapabilities in `_meta`",
                ));
            }
        };
        self.version = Some(client.version);
        Ok(client)
    }

    /// Only one revision has JSON-RPC batches.
    pub(super) fn takes_batches(&self) -> bool {
        self.version == Some(WITH_BATCHES)
    }

    /// JSON-RPC gives null for an id that cannot be read. The later revisions forbid null, and leave the id out.
    pub(super) fn unreadable_id(&self) -> Option<Value> {
        self.version.is_none_or(|version| version < LAST_WITH_HANDSHAKE).then_some(Value::Null)
    }
}

impl Meta {
    pub(super) fn is_stateless(&self) -> bool {
        self.version.as_deref() == Some(STATELESS)
    }
}

impl Client {
    fn new(version: &'static str, capabilities: &Capabilities, info: &Info) -> Arc<Self> {
        let modes = capabilities.elicitation.as_ref();
        Arc::new(Self {
            version,
            requester: format!("MCP client \"{}\"", shown(info.name.chars().take(64).collect::<String>())),
            // Before there were modes, an empty capability meant forms.
            offers_forms: modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url")),
            // Gemini CLI checks a failure's text against the output schema, and shows the model only the mismatch.
            takes_output_schemas: info.name != "gemini-cli-mcp-client",
        })
    }

    pub(super) fn is_stateless(&self) -> bool {
        self.version == STATELESS
    }

    /// The result as JSON text. Under the stateless protocol it also says of what `kind` it is, and who gives it.
    pub(super) fn result(&self, kind: &str, fields: &impl Serialize) -> String {
        #[derive(Serialize)]
        struct Stateless<'a, Fields> {
            #[serde(rename = "resultType")]
            kind: &'a str,
            #[serde(flatten)]
            fields: Fields,
            _meta: Value,
        }
        if !self.is_stateless() {
            return json(fields);
        }
        json(&Stateless { kind, fields, _meta: json!({ "io.modelcontextprotocol/serverInfo": server_info() }) })
    }
}

fn supported(asked: &str) -> Result<&'static str, ProtocolError> {
    VERSIONS.into_iter().find(|&version| version == asked).ok_or_else(|| ProtocolError {
        code: UNSUPPORTED_VERSION,
        message: "this version of the protocol is not supported".into(),
        data: Some(json!({ "requested": asked, "supported": VERSIONS })),
    })
}

pub(super) fn server_info() -> Value {
    json!({ "name": "fsgate", "version": env!("CARGO_PKG_VERSION") })
}
