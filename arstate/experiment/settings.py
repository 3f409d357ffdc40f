"""The settings of a new segment: what was chosen, over what carries over, over the defaults."""

import dataclasses
import os
import time
from pathlib import Path
from typing import Any

from arstate import files, layout
from arstate.errors import Refused
from arstate.experiment import named
from arstate.log import config as declared
from arstate.log import progress
from arstate.log.config import Config, Group, flag, is_set, names_in
from arstate.log.model import History, Segment

Chosen = dict[str, Any]  # the settings that were named, by their fields' names; an empty one clears a setting


def resolve(folder: Path, history: History, goal: str, chosen: Chosen) -> Config:
    values = _carried(history.current, goal, chosen) | chosen
    has_no_checks = values.get("checks") == ""
    for name, script in (("command", layout.BENCHMARK), ("checks", layout.CHECKS)):
        is_wanted = name == "checks" or not values.get("no_metric")
        if name not in values and is_wanted and (folder / script).is_file():
            is_executable = os.access(folder / script, os.X_OK) and files.read(folder / script).startswith(b"#!")
            values[name] = f"./{script}" if is_executable else f"bash {script}"

    defaults: Chosen = {"budget": declared.DEFAULT_BUDGET, "patience": declared.DEFAULT_PATIENCE}
    if values.get("clock"):
        defaults["unit"] = "s"
    if named.runs_evals(values.get("command", "")):
        defaults |= {"noisy": True, "measure_for": 0}  # a model's score can repeat by chance, and each one is paid for
    values = defaults | {name: value for name, value in values.items() if is_set(value)}
    config = Config(goal=goal, started=int(time.time()), **values)
    return _with_count_and_clock(_checked(config, chosen, has_no_checks), folder, history, chosen)


def _carried(segment: Segment, goal: str, chosen: Chosen) -> Chosen:
    old = segment.config
    is_other_metric = chosen.get("metric", segment.metric) != segment.metric
    if goal != segment.goal and is_other_metric and chosen.get("command"):
        return {}  # another study's build step or limits would be a surprise
    carried: Chosen = {"metric": segment.metric, "unit": segment.unit, "direction": segment.direction}
    groups = [Group.LIMIT] if old.started else []
    if old.measured:
        groups += [Group.BENCHMARK, Group.EXPERIMENT]
    carried |= {name: getattr(old, name) for name in names_in(*groups)}
    dropped = []
    if chosen.get("no_metric"):
        dropped = [*names_in(Group.METRIC, Group.BENCHMARK), "target"]
    elif is_other_metric:
        dropped = ["unit", "target", "no_metric"]
    if chosen.get("pattern") or chosen.get("clock"):
        dropped += ["pattern", "clock"]
    # An empty `checks` carries over too: it says that the user wants none.
    return {
        name: value for name, value in carried.items() if name not in dropped and (is_set(value) or name == "checks")
    }


def _checked(config: Config, chosen: Chosen, has_no_checks: bool) -> Config:
    if config.no_metric:
        if clash := [name for name in (*names_in(Group.METRIC, Group.BENCHMARK), "target") if chosen.get(name)]:
            raise Refused(f"--no-metric does not go with {flag(clash[0])}.", "Leave one of them out.")
        if not config.checks:
            raise Refused("with --no-metric the checks alone decide, and there are none.", "Add --checks CMD.")
        config = dataclasses.replace(config, metric="checks", direction="higher")  # other tools' readers need both
    elif missing := [flag(name) for name in ("metric", "direction") if not getattr(config, name)]:
        raise Refused(f"{' and '.join(missing)} must be given.", "For example: --metric seconds --direction lower.")

    if not (config.command or config.no_metric):
        of_experiments = names_in(Group.BENCHMARK, Group.EXPERIMENT)
        if given := [name for name in of_experiments if chosen.get(name)]:
            raise Refused(f"{flag(given[0])} needs a benchmark.", f"Add --command CMD, or write {layout.BENCHMARK}.")
        return dataclasses.replace(config, **{name: getattr(Config(), name) for name in of_experiments})
    if not (config.checks or has_no_checks):
        raise Refused("a benchmark needs checks, or broken code would win.", "Add --checks CMD, or say --no-checks.")
    if not config.scope:
        raise Refused("a benchmark needs a scope.", "Add --scope PATH for each file or folder that may be edited.")
    if config.clock and config.unit not in ("s", "ms"):
        raise Refused("--clock measures in s or ms.", "Give one of these as --unit.")
    return config


def _with_count_and_clock(config: Config, folder: Path, history: History, chosen: Chosen) -> Config:
    """With the same goal the count of runs and the budget go on, unless new limits follow the end of them."""
    old = history.current.config
    now = progress.of(folder, history)
    has_new_limits = bool(chosen.keys() & set(names_in(Group.LIMIT)))
    if not old.measured or config.goal != old.goal or (now.flag and has_new_limits):
        return config
    kept: Chosen = {"earlier_runs": now.experiments or None}
    kept |= {name: getattr(now.limits, name) for name in ("max_runs", "patience") if name not in chosen}
    deadline = resumed_deadline(folder, history)
    if deadline and config.budget and config.budget == old.budget:
        kept["started"] = int(deadline - config.budget)
    return dataclasses.replace(config, **kept)


def resumed_deadline(folder: Path, history: History) -> float | None:
    """The deadline, with the time since the session was paused given back."""
    deadline = progress.limits(history).deadline
    if deadline and (folder / layout.OFF).exists():
        return deadline + time.time() - (folder / layout.OFF).stat().st_mtime
    return deadline
