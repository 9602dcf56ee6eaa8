"""A sentence for each event about the campaign's rules and its runs."""

from ...domain.dispatch import events as e
from ...domain.dispatch.budget import Limits
from ...domain.dispatch.terms import Ending
from ...domain.wording import count_of
from .sentence import Said, Scene, Sentences, Tone
from .wording import listed, spelled, usd, who

_ENDINGS = {
    Ending.DRAINED: (Tone.MILESTONE, "with nothing left that it could do"),
    Ending.WORK_LEFT: (Tone.SETBACK, "with work left"),
    Ending.BUDGET: (Tone.SETBACK, "at a limit of its budget"),
    Ending.STOPPED: (Tone.SETBACK, "because it was asked to stop"),
    Ending.HALTED: (Tone.BAD, "because a fault halted it"),
    Ending.INTERRUPTED: (Tone.SETBACK, "because it was interrupted"),
}


def _policy_set(event: e.PolicySet, _: Scene) -> Said:
    policy = event.policy
    return Tone.PLAIN, (
        f"{who(event.actor)} set the rules: confidence of at least {policy.confidence_floor}; "
        f"risk below {policy.pass_risk} for a pass and {policy.conditional_risk} for a conditional "
        f"one; {count_of(policy.max_attempts, 'attempt')} and "
        f"{count_of(policy.max_reworks, 'rework')}."
    )


def _kind_defined(event: e.KindDefined, _: Scene) -> Said:
    gate = "needs the critic's approval" if event.gated else "is not reviewed"
    return Tone.PLAIN, (
        f"Recorded the prompt for {event.kind}, which starts at {event.tier[:2]} and {gate}."
    )


def _critic_defined(_event: e.CriticDefined, _: Scene) -> Said:
    return Tone.PLAIN, "Recorded the critic's prompt."


def _budget_set(event: e.BudgetSet, _: Scene) -> Said:
    chosen = any(cap is not None for cap in event.chosen.as_dict().values())
    how = f"{who(event.actor)} set the campaign's budget to" if chosen else "The default budget is"
    return Tone.PLAIN, f"{how} {_limits(event.limits)}."


def _stop_requested(event: e.StopRequested, _: Scene) -> Said:
    return Tone.SETBACK, f"{who(event.actor)} asked for work to stop."


def _stop_cleared(event: e.StopCleared, _: Scene) -> Said:
    return Tone.PLAIN, f"{who(event.actor)} allowed work to resume."


def _imported(event: e.CampaignImported, _: Scene) -> Said:
    return Tone.MILESTONE, (
        f"{who(event.actor)} imported a database of {count_of(event.source_events, 'event')}, "
        f"which had already used {count_of(event.calls, 'call')}."
    )


def _run_started(event: e.RunStarted, _: Scene) -> Said:
    models = listed(list(dict.fromkeys(plan.model for plan in event.tiers)))
    return Tone.MILESTONE, f"{who(event.actor)} started run {event.run[:8]} with {models}."


def _run_ended(event: e.RunEnded, _: Scene) -> Said:
    tone, why = _ENDINGS.get(event.ending, (Tone.PLAIN, f"as {spelled(event.ending)}"))
    return tone, f"Run {event.run[:8]} ended {why}."


def _run_declared_dead(event: e.RunDeclaredDead, _: Scene) -> Said:
    return Tone.BAD, (
        f"Run {event.run[:8]} was found dead. Each call that it had out counts as an attempt."
    )


def _limits(limits: Limits) -> str:
    caps = (
        limits.max_nanousd is not None and usd(limits.max_nanousd),
        limits.max_calls is not None and count_of(limits.max_calls, "call"),
        limits.max_input_chars is not None and count_of(limits.max_input_chars, "character"),
    )
    return listed([cap for cap in caps if cap]) or "unlimited"


SENTENCES: Sentences = {
    e.PolicySet: _policy_set,
    e.KindDefined: _kind_defined,
    e.CriticDefined: _critic_defined,
    e.BudgetSet: _budget_set,
    e.StopRequested: _stop_requested,
    e.StopCleared: _stop_cleared,
    e.CampaignImported: _imported,
    e.RunStarted: _run_started,
    e.RunEnded: _run_ended,
    e.RunDeclaredDead: _run_declared_dead,
}
