"""The agents that a loop can be given."""

from ...adapters.loop.agents import Agent, ClaudeCode, Codex, CommandAgent
from ...domain.loop.contents import AgentChoice, Charter
from ...domain.loop.terms import Role


def agent_of(choice: AgentChoice) -> Agent:
    if choice.name == "claude":
        return ClaudeCode(choice.model)
    if choice.name == "codex":
        return Codex(choice.model)
    return CommandAgent(choice.command or "")


def cast_of(charter: Charter) -> dict[Role, Agent]:
    worker, verifier = agent_of(charter.agent), agent_of(charter.verifier)
    return {Role.IMPLEMENTER: worker, Role.FIXER: worker, Role.VERIFIER: verifier}
