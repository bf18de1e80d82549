"""Says what a recipe's things may do. It reads them as they were saved, and never takes the recipe's word."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User

from agents.catalog import TOOLS, Tool, declared, service_reference
from agents.llm.selection import choice_for, choose_model
from agents.models import Agent
from agents.models.search import search_provider
from agents.tools.choice import not_set_up
from agents.tools.conditions import in_words
from jobs.models import Service, Task
from jobs.outcomes import Failed
from jobs.rights import NETWORK_PERMISSION
from project.recipes.answers import named


@dataclass
class AgentInWords:
    name: str
    unasked: list[str]
    proposed: list[str]


def agent_in_words(agent: Agent) -> AgentInWords:
    words, granted = AgentInWords(agent.name, [], []), {each["tool"] for each in agent.grants}
    for name in agent.references:
        tool = declared(name)
        if name == "*":
            words.unasked.append("Every built-in tool that changes nothing outside its own files.")
        elif tool is None:
            words.unasked.append(f"{name}: the MCP tools that only read.")
            words.proposed.append(f"{name}: the MCP tools that change something.")
        elif tool.is_harmless:
            words.unasked.append(_purpose(name, tool))
        else:
            words.proposed.append(_purpose(name, tool) + " Except as allowed above." * (name in granted))
    words.unasked += map(_grant_in_words, agent.grants)
    words.unasked += [f"{each}, until it has read a stranger's text." for each in agent.auto_approve]
    extras = {
        f"It may read the documents in {', '.join(agent.collections)}.": agent.collections,
        f"It may open any address on {', '.join(agent.hosts)}, and send forms there.": agent.hosts,
        "Its commands may reach the web.": agent.sandbox_network,
        "Its commands may download packages.": agent.sandbox_registries,
    }
    words.unasked += [line for line, applies in extras.items() if applies]
    return words


def _purpose(name: str, tool: Tool) -> str:
    """The first sentence of what the model is told."""
    service = found.service if (found := service_reference(name)) else ""
    text = " ".join(tool.description.replace("{service}", service).split())
    if service:  # "the calendar calendar"
        text = text.replace(f" {service} {service}", f" {service}")
    return text.partition(". ")[0].removesuffix(".") + "."


def _grant_in_words(grant: Mapping[str, Any]) -> str:
    name, terms = grant["tool"], in_words(grant)
    tool = declared(name)
    return f"{_purpose(name, tool)} Only {terms.removeprefix(f'{name}, ')}" if tool else terms


def service_in_words(service: Service) -> str:
    login = service.secrets or service.oauth
    addresses = [each.replace(service.base_url, service.shown_url) for each in service.addresses]
    places = " and ".join([*addresses, *filter(None, [service.oauth.get("token_url")])])
    others = "every user" if service.everyone else "superusers" if service.shared else ""
    return (
        f"The service {service} connects to {places}{', with your login' if login else ''}."
        + (f" It is shared with {others}." if others else "")
        + (" What it returns is trusted, as if you had written it." if service.trusted else "")
    )


def task_in_words(task: Task) -> str:
    starts = [f"on the schedule “{task.schedule}”"] if task.schedule else []
    starts += ["when its webhook is called"] if hasattr(task, "webhook") else []
    starts += [f"after {each}" for each in Task.objects.filter(triggers__task=task).distinct()]
    if task.kind == "agent":
        work = f"the agent {task.input.get('agent', 'default')}"
    else:
        work = f"the job {task.kind}"
    when = " and ".join(starts) or "only when you start it"
    sentences = [f"The task {task} runs {work} {when}{', if there is something new' * bool(task.watch)}."]
    if task.precheck and "argv" in task.precheck:
        sentences.append(f"It first runs {json.dumps(task.precheck['argv'])} on the server.")
    if task.run_as:
        sentences.append(f"It acts as {task.run_as}.")
    if secrets := ", ".join(each.name for each in task.secrets.all()):
        sentences.append(f"It is given your secrets {secrets}.")
    if places := ", ".join(str(each.target or each.url) for each in task.destinations.all()):
        sentences.append(f"It reports to {places}.")
    if others := ", ".join(each.task.name for each in task.triggers.all()):
        sentences.append(f"It starts {others}.")
    return " ".join(sentences)


def warnings_for(agent: Agent, user: User) -> Iterator[str]:
    """What this installation lacks for the agent to do its work."""
    try:
        choose_model(choice_for(agent, None))
    except Failed as error:
        yield str(error)
    lacking = not_set_up(can_search=search_provider() is not None)
    for tool in agent.listed_among(TOOLS.values()):
        if tool.name in lacking and tool.name in agent.references:
            yield f"The tool {tool.name} is not set up here, so {agent} will do without it."
    for reference in agent.references:
        found = service_reference(reference)
        service = found and named("service", found.service, user)
        if found and service and not found.verb.applies(service):
            purpose = _purpose(reference, found.verb.tool)
            yield f"As the service {service} is set up, {agent} cannot do this: {purpose}"
    if (agent.sandbox_network or agent.sandbox_registries) and not user.has_perm(NETWORK_PERMISSION):
        yield f"Its commands will have no network, since you lack the permission {NETWORK_PERMISSION}."
