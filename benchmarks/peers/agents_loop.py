"""A peer's agent loop: `agents_loop.py PEER RUNS STEPS PROMPT` prints its CPU seconds."""

import asyncio
import json
import os
import sys
import time
import uuid

MODEL_URL, DATABASE = os.environ["MODEL_URL"], os.environ["DATABASE_URL"].replace("postgres:", "postgresql:")
reads = []


async def read_file(path: str) -> str:
    """Read a text file."""
    reads.append(path)
    return f"{path}{' lorem' * 170}"


async def langgraph(prompt):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from psycopg_pool import AsyncConnectionPool

    connections = AsyncConnectionPool(DATABASE, max_size=8, open=False, kwargs={"autocommit": True})
    await connections.open()
    await (checkpointer := AsyncPostgresSaver(connections)).setup()
    model = ChatOpenAI(model="scripted", base_url=MODEL_URL, api_key="none", streaming=True)
    graph = create_agent(model, [read_file], checkpointer=checkpointer)
    return lambda: graph.ainvoke(
        {"messages": [("user", prompt)]},
        {"configurable": {"thread_id": uuid.uuid4().hex}, "recursion_limit": 1000},
        durability="sync",
    )


async def dbos(prompt):
    from dbos import DBOS
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.durable_exec.dbos import DBOSDurability
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def stream(_, events):
        [each async for each in events]

    DBOS(config={"name": "peer", "system_database_url": DATABASE, "log_level": "ERROR"})
    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=MODEL_URL, api_key="none"))
    durable = DBOSDurability(event_stream_handler=stream)
    agent = Agent(model, name="peer", tools=[DBOS.step()(read_file)], capabilities=[durable])

    @DBOS.workflow()
    async def workflow():
        await agent.run(prompt, usage_limits=UsageLimits(request_limit=None))

    DBOS.launch()
    return workflow


async def bare(prompt):
    """Stores nothing."""
    import aiohttp

    http = aiohttp.ClientSession()

    async def reply_to(messages):
        async with http.post(
            f"{MODEL_URL}/chat/completions", json={"model": "scripted", "messages": messages}
        ) as answer:
            chunks = [
                json.loads(line[5:]) for line in (await answer.read()).splitlines() if line.endswith(b"}")
            ]
        deltas = [choice["delta"] for chunk in chunks for choice in chunk["choices"]]
        parts = [part for delta in deltas for part in delta.get("tool_calls", [])]
        arguments = "".join(part["function"].get("arguments", "") for part in parts)
        calls = [
            {"id": part["id"], "function": {"name": "read_file", "arguments": arguments}}
            for part in parts[:1]
        ]
        return {
            "role": "assistant",
            "content": "".join(each.get("content", "") for each in deltas),
            "tool_calls": calls,
        }

    async def loop():
        messages = [{"role": "user", "content": prompt}]
        while (reply := await reply_to(messages))["tool_calls"]:
            (call,) = reply["tool_calls"]
            result = await read_file(**json.loads(call["function"]["arguments"]))
            messages += [reply, {"role": "tool", "tool_call_id": call["id"], "content": result}]

    return loop


async def main(peer, runs, steps, prompt):
    run = await {"langgraph": langgraph, "dbos": dbos, "bare": bare}[peer](prompt)
    await run()
    began = time.process_time()
    await asyncio.gather(*(run() for _ in range(int(runs))))
    assert len(reads) == (int(runs) + 1) * (int(steps) - 1)
    print(time.process_time() - began, flush=True)
    os._exit(0)  # DBOS keeps threads


asyncio.run(main(*sys.argv[1:]))
