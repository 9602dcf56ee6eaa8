"""Coding agents: Claude Code, Codex, and any command."""

from .agent import Agent, Call
from .claude import ClaudeCode
from .codex import Codex
from .command import CommandAgent

__all__ = ["Agent", "Call", "ClaudeCode", "Codex", "CommandAgent"]
