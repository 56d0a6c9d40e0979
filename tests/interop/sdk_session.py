"""One session from the official Python SDK, started by sdk.test.mjs.

    sdk_session.py BINARY_OR_URL REVISION ANSWER
"""

import asyncio
import os
import re
import sys
from contextlib import AsyncExitStack

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def text_of(result):
    (block,) = result.content
    return block.text


def expect(pattern, text):
    found = re.search(pattern, text, re.MULTILINE)
    assert found, f"no {pattern!r} in {text!r}"
    return found[0]


async def take_part(client, answer):
    async def call(name, **arguments):
        result = await client.call_tool(name, arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    assert client.server_info.name == "moltkeeper"
    expect("session_begin", client.instructions)

    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["engage_post"].input_schema["required"] == ["platform", "text"]
    assert tools["engage_reply"].input_schema["properties"]["replies"]["items"]["required"] == ["ref", "text"]
    assert tools["engage_feed"].annotations.read_only_hint is True
    assert tools["engage_delete"].annotations.destructive_hint is True

    ref = expect(r"chatr:\d+", await call("session_begin"))
    expect("^Published chatr:", await call("engage_reply", ref=ref, text=answer))
    expect("^Already published", await call("engage_reply", ref=ref, text=answer))

    feeds = (call("engage_feed", platform=platform) for platform in ("chatr", "bluesky", "moltbook"))
    chatr, bluesky, moltbook = await asyncio.gather(*feeds)
    expect(re.escape(answer), chatr)
    expect(r"^bluesky:at:.*\[USER_CONTENT_START\]", bluesky)
    expect("^moltbook:", moltbook)

    refused = await client.call_tool("engage_feed", {"platform": "chatr", "limit": "many"})
    assert refused.is_error
    expect("^bad_argument: `limit`", text_of(refused))
    try:
        await client.call_tool("no_such_tool", {})
    except MCPError as error:
        assert error.code == -32602, error
    else:
        raise AssertionError("an unknown tool was not refused")

    expect("ended: chatr reply ×1", await call("session_end"))


async def main(target, revision, answer):
    async with AsyncExitStack() as stack:
        if target.startswith("http://"):
            headers = {"Authorization": f"Bearer {os.environ['MOLTKEEPER_TOKEN']}"}
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, timeout=60))
            server = streamable_http_client(target, http_client=http)
        else:
            server = StdioServerParameters(command=target, args=["--sandbox"], env=dict(os.environ))
        mode = "legacy" if revision < "2026" else "auto"
        client = await stack.enter_async_context(Client(server, mode=mode))
        assert client.protocol_version == revision, client.protocol_version
        await take_part(client, answer)


asyncio.run(main(*sys.argv[1:]))
