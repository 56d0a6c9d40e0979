"""One session under pydantic-ai, with the server in mcp.json. Arguments: MODEL PROMPT."""

import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import load_mcp_toolsets

model, prompt = sys.argv[1:]
agent = Agent(f"openai-chat:{model}", toolsets=load_mcp_toolsets("mcp.json"))
print(agent.run_sync(prompt).output)
