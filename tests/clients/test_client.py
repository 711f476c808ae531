"""The official Python client against `fsgate serve`. The cases are in cases.json."""

import asyncio
import json
import os
import tempfile
import unittest
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

CASES = json.loads(Path(__file__).with_name("cases.json").read_text())
ALLOW_ALL = '[[rule]]\neffect = "allow"\npaths = ["**"]\n'


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o600)


class Stateless(unittest.IsolatedAsyncioTestCase):
    mode = "auto"
    version = "2026-07-28"

    async def asyncSetUp(self):
        # unittest turns on asyncio's debug mode, which warns of every slow step.
        asyncio.get_running_loop().set_debug(False)

    @asynccontextmanager
    async def connect(self, answer=None):
        """Serves a scratch project. With `answer` there is no policy, so every call asks."""
        home = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.root = home / "shop"
        self.forms = []
        for file in CASES["files"]:
            write(self.root / file, "text")
        if not answer:
            write(home / ".config/fsgate/policy.toml", ALLOW_ALL)

        async def fill_in(_context, form):
            self.forms.append(form)
            return ElicitResult(**answer)

        server = StdioServerParameters(
            command=os.environ["FSGATE_BIN"],
            args=["serve"],
            cwd=self.root,
            env={"HOME": str(home)},
        )
        async with Client(
            server,
            mode=self.mode,
            elicitation_callback=fill_in if answer else None,
            read_timeout_seconds=60,
        ) as client:
            self.assertEqual(client.protocol_version, self.version)
            yield client

    def assert_outcome(self, reply, expected):
        text = json.loads(reply.content[0].text)
        self.assertEqual(text.get("error", {}).get("code"), expected.get("error"), text)
        self.assertEqual(reply.is_error, "error" in expected)
        self.assertEqual(reply.structured_content, None if reply.is_error else text)
        result = json.loads(json.dumps(text).replace(str(self.root), "ROOT"))
        self.assertEqual(result, result | expected.get("result", {}))

        files = [entry for entry in self.root.rglob("*") if entry.is_file()]
        names = [str(file.relative_to(self.root)) for file in files]
        self.assertCountEqual(names, expected.get("files", CASES["files"]))

    async def test_lists_the_tools_with_their_schemas(self):
        async with self.connect() as client:
            listing = await client.list_tools()
        names = [tool.name for tool in listing.tools if tool.output_schema]
        self.assertCountEqual(names, ["apply_changes", "delete_file", "move_file"])

    async def test_calls(self):
        for call in CASES["calls"]:
            with self.subTest(call["name"]):
                async with self.connect() as client:
                    reply = await client.call_tool(call["tool"], call["params"])
                self.assert_outcome(reply, call)

    async def test_answers(self):
        for asked in CASES["answers"]:
            with self.subTest(asked["name"]):
                async with self.connect(asked["answer"]) as client:
                    params = {"path": "tmp/run.log"}
                    reply = await client.call_tool("delete_file", params)
                self.assert_outcome(reply, asked)
                self.assertEqual(len(self.forms), 1)


class Handshake(Stateless):
    mode = "legacy"
    version = "2025-11-25"


if __name__ == "__main__":
    unittest.main()
