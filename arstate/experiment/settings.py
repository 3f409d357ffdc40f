"""The config line of a new segment: what was chosen, over what carries over, over the defaults."""

from __future__ import annotations

import os
import re
import time
from typing import Any

from arstate import files, layout
from arstate.errors import Refused
from arstate.log import progress
from arstate.log.model import History

OF_THE_METRIC = ("metricName", "metricUnit", "bestDirection")
OF_THE_BENCHMARK = ("command", "pattern", "clock", "limit", "holdout", "noisy", "measure_for")
OF_EXPERIMENTS = (*OF_THE_BENCHMARK, "checks", "scope", "protect", "prepare", "timeout", "launcher", "no_metric")
LIMITS = ("budget", "max_runs", "patience", "target")


def resolve(folder: str, history: History, goal: str, chosen: dict[str, Any]) -> dict[str, Any]:
    """`chosen` has the settings that were named; an empty one clears what would carry over."""
    config = {"type": "config", "name": goal, **_carried(history, chosen), **chosen}
    no_checks = config.get("checks") == ""
    for key, script in (("command", layout.BENCHMARK), ("checks", layout.CHECKS)):
        path = os.path.join(folder, script)
        if key not in config and os.path.isfile(path) and not (key == "command" and config.get("no_metric")):
            config[key] = (
                f"./{script}" if os.access(path, os.X_OK) and files.read(path)[:2] == b"#!" else f"bash {script}"
            )
    config = {key: value for key, value in config.items() if value not in ("", [], None) and value is not False}
    config = {**config, "metricUnit": config.get("metricUnit", "s" if "clock" in config else "")}
    config |= {"budget": config.get("budget", progress.DEFAULT_BUDGET), "started": int(time.time())}
    config.setdefault("patience", progress.DEFAULT_PATIENCE)
    if re.search(r"\barstate\S* evals\b", config.get("command", "")):
        config["noisy"] = True  # a model's score can repeat by chance
    if config.get("no_metric"):
        if clash := [key for key in (*OF_THE_METRIC, *OF_THE_BENCHMARK, "target") if chosen.get(key)]:
            raise Refused(f"--no-metric does not go with {flag(clash[0])}.", "Leave one of them out.")
        if "checks" not in config:
            raise Refused("with --no-metric the checks alone decide, and there are none.", "Add --checks CMD.")
        config |= {"metricName": "checks", "bestDirection": "higher"}  # other tools' readers need both
    elif missing := [flag(key) for key in ("metricName", "bestDirection") if key not in config]:
        raise Refused(f"{' and '.join(missing)} must be given.", "For example: --metric seconds --direction lower.")
    if "command" in config or config.get("no_metric"):
        _require_benchmark(config, no_checks)
    elif named := [key for key in OF_EXPERIMENTS if chosen.get(key)]:
        raise Refused(f"{flag(named[0])} needs a benchmark.", f"Add --command CMD, or write {layout.BENCHMARK}.")
    else:
        config = {key: value for key, value in config.items() if key not in OF_EXPERIMENTS}
    return config


def _carried(history: History, chosen: dict[str, Any]) -> dict[str, Any]:
    segment = history.current
    carried = {"metricName": segment.metric, "metricUnit": segment.unit, "bestDirection": segment.direction}
    carried |= {key: segment.config[key] for key in LIMITS if key in segment.config and "started" in segment.config}
    if segment.measured:
        carried |= {"checks": ""} | {key: segment.config[key] for key in OF_EXPERIMENTS if key in segment.config}
    dropped: tuple[str, ...] = ()
    if chosen.get("no_metric"):
        dropped = (*OF_THE_METRIC, *OF_THE_BENCHMARK, "target")
    elif chosen.get("metricName", segment.metric) != segment.metric:
        dropped = ("metricUnit", "target", "no_metric")
    if chosen.get("pattern") or chosen.get("clock"):
        dropped += ("pattern", "clock")
    return {key: value for key, value in carried.items() if key not in dropped}


def _require_benchmark(config: dict[str, Any], no_checks: bool) -> None:
    if "checks" not in config and not no_checks:
        raise Refused("a benchmark needs checks, or broken code would win.", "Add --checks CMD, or say --no-checks.")
    if "scope" not in config:
        raise Refused("a benchmark needs a scope.", "Add --scope PATH for each file or folder that may be edited.")
    if "clock" in config and config["metricUnit"] not in ("s", "ms"):
        raise Refused("--clock measures in s or ms.", "Give one of these as --unit.")


def flag(key: str) -> str:
    names = {"metricName": "metric", "metricUnit": "unit", "bestDirection": "direction"}
    return "--" + names.get(key, key).replace("_", "-")
