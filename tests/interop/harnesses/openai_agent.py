"""One session under the OpenAI Agents SDK, with the server in mcp.json. Arguments: MODEL PROMPT."""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner
from agents.mcp import MCPServerStdio


async def main(model: str, prompt: str) -> None:
    params = json.loads(Path("mcp.json").read_text())["mcpServers"]["moltkeeper"]
    # The default time-out is shorter than the briefing may take.
    async with MCPServerStdio(params, client_session_timeout_seconds=60) as server:
        agent = Agent(name="agent", model=model, mcp_servers=[server])
        print((await Runner.run(agent, prompt)).final_output)


asyncio.run(main(*sys.argv[1:]))
