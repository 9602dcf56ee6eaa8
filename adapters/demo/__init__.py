"""The demo's provider: no model and no network, only rules applied to each job's evidence."""

from .client import CRITIC_MODEL, WORKER_MODEL, DemoClient

__all__ = ["CRITIC_MODEL", "WORKER_MODEL", "DemoClient"]
