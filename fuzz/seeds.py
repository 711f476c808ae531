"""Writes a target's first inputs, from the format samples and the strings in the tests: seeds.py TARGET FOLDER."""

import hashlib
import json
import re
import sys
from pathlib import Path

SAMPLES = Path("tests/formats/v1")
CALLS = [
    ("move_file", {"from": "a", "to": "src/b"}),
    ("delete_file", {"path": "a"}),
    ("delete_file", {"path": ".env"}),
    ("restore_file", {"path": "a"}),
    (
        "apply_changes",
        {"changes": [{"op": "delete", "glob": "**/*.log"}], "dry_run": True},
    ),
    (
        "apply_changes",
        {
            "changes": [
                {"op": "move", "from": "src", "to": "/sample/disk/x/y", "parents": True}
            ]
        },
    ),
    (
        "apply_changes",
        {
            "changes": [
                {"op": "move", "from": "a", "to": "link/main.rs", "overwrite": True}
            ]
        },
    ),
    (
        "apply_changes",
        {
            "changes": [
                {"op": "make_dir", "path": "d"},
                {"op": "delete", "path": "src", "recursive": True},
            ]
        },
    ),
]


def strings(*patterns):
    """The string literals in those Rust files."""
    for path in (path for pattern in patterns for path in Path().glob(pattern)):
        for _, raw, plain in re.findall(
            r'''\br(#*)"(.*?)"\1|'\\?"'|"((?:[^"\\]|\\.)*)"''',
            path.read_text(),
            re.DOTALL,
        ):
            yield raw or re.sub(
                r"\\(.)",
                lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]),
                plain,
            )


def examples(language):
    for path in Path("docs").glob("*.md"):
        yield from re.findall(f"```{language}\n(.*?)```", path.read_text(), re.DOTALL)


def lines(*messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def mcp():
    def request(number, method, **params):
        return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}

    client = {"capabilities": {"elicitation": {}}, "clientInfo": {"name": "host"}}
    stateless = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": client["capabilities"],
        "progressToken": 1,
    }
    cancel = {
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": {"requestId": 1},
    }
    answer = {"jsonrpc": "2.0", "id": 1, "result": {"action": "accept", "content": {}}}
    calls = [
        request(number, "tools/call", name=name, arguments=params)
        for number, (name, params) in enumerate(CALLS)
    ]
    for version in ["2024-11-05", "2025-03-26", "2025-11-25"]:
        greeting = request("first", "initialize", protocolVersion=version, **client)
        yield lines(greeting, request(1, "ping"), request(2, "tools/list"))
        yield lines(greeting, [*calls[:3], cancel])
        yield lines(greeting, *calls, answer, cancel)
    for name, params in CALLS:
        yield lines(
            request(1, "tools/call", name=name, arguments=params, _meta=stateless)
        )
        yield lines(
            request(
                1,
                "tools/call",
                name=name,
                arguments=params,
                _meta=stateless,
                requestState="1",
                inputResponses={},
            )
        )
    yield lines(request(1, "server/discover", _meta=stateless))
    yield from (
        text
        for text in strings("tests/contract/mcp*.rs", "tests/server/*.rs")
        if "{" in text
    )


def call():
    calls = [{"tool": name, "params": params} for name, params in CALLS]
    yield from map(lines, calls + [params for _, params in CALLS])
    yield lines(*calls)
    yield from examples("json")
    yield from (
        text
        for text in strings("tests/contract/*.rs", "tests/batch/*.rs")
        if '{"' in text
    )


def policy():
    yield from (
        path.read_text()
        for path in [SAMPLES / "policy.toml", *Path("src/policy/file").glob("*.toml")]
    )
    yield from examples("toml")
    yield from (
        text
        for text in strings(
            "tests/contract/*.rs", "tests/git/*.rs", "src/policy/tests.rs"
        )
        if " = " in text
    )


def pattern():
    return strings(
        "tests/contract/patterns.rs",
        "tests/batch/globs.rs",
        "src/policy/pattern/tests.rs",
    )


def hook():
    for tool, key in [
        ("Bash", "command"),
        ("apply_patch", "input"),
        ("Delete", "path"),
        ("Monitor", "command"),
    ]:
        for text in [
            "rm -r src",
            "*** Begin Patch\n*** Delete File: a\n*** End Patch",
            "a",
        ]:
            event = {"tool_name": tool, "tool_input": {key: text, "workdir": "src"}}
            yield lines({**event, "cwd": "/home/project"})
            yield lines({**event, "workspace_roots": ["/home/project", "/tmp"]})


def shell():
    return strings("tests/hook/*.rs")


def stored():
    for path in SAMPLES.rglob("*"):
        if path.is_file() and (text := path.read_text()).lstrip().startswith("{"):
            # An object without a checksum is taken as it is, so changes to it reach the code behind the check.
            for variant in text, re.sub(r',"sum":"\w+"|\{"sum":"\w+"\}\n', "", text):
                yield f"{path.relative_to(SAMPLES)}\n{variant}"


target, folder = sys.argv[1:]
targets = {
    seeds.__name__: seeds for seeds in (mcp, call, policy, pattern, hook, shell, stored)
}
for seed in map(str.encode, targets[target]()):
    Path(folder, hashlib.sha1(seed).hexdigest()).write_bytes(seed)
