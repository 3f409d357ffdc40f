"""Our hooks in a JSON file of the user's. Everything else in it keeps its value and its order."""

from __future__ import annotations

import json
import os
from typing import Any

from arstate import files, layout
from arstate.errors import Refused


def load(path: str) -> dict[str, Any]:
    try:
        found: dict[str, Any] = json.loads(files.read(path).strip() or b"{}")
        hooks = found.get("hooks", {}) if isinstance(found, dict) else None
        if not isinstance(hooks, dict) or not all(_is_groups(hooks.get(event, [])) for event in _ours()):
            raise ValueError('it is not of the form {"hooks": {"Stop": [{"hooks": [...]}]}}')
    except ValueError as error:
        raise Refused(f"cannot read {path}: {error}.", "Mend that file, then run this again.") from None
    return found


def add(path: str) -> None:
    found = load(path)
    hooks = found.setdefault("hooks", {})
    # Ours go last and then stay put: Codex ties its trust in a hook to the hook's position.
    missing = {event: group for event, (group,) in _ours().items() if not _holding(hooks.get(event, []), group)}
    for event, group in missing.items():
        hooks.setdefault(event, []).append(group)
    if missing:
        _save(path, found)
    print(f"  {'added hooks to' if missing else 'up to date'} {path}")


def remove(path: str) -> bool:
    """Whether any hook of ours was there."""
    found, changed = load(path), False
    hooks = found.get("hooks", {})
    for event, (ours,) in _ours().items():
        for group in _holding(hooks.get(event, []), ours):
            changed = True
            group["hooks"] = [hook for hook in group["hooks"] if not _same(hook, ours)]
            if not group["hooks"]:
                hooks[event].remove(group)
            if not hooks[event]:
                del hooks[event]
    if changed:
        if not hooks:
            del found["hooks"]
        if found or os.path.islink(path):
            _save(path, found)
        else:
            os.unlink(path)
        print(f"  removed hooks from {path}")
    return changed


def _ours() -> dict[str, Any]:
    return dict(files.read_json(layout.packed("plugins", "hooks.json"))["hooks"])


def _is_groups(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(g, dict) and isinstance(g.get("hooks", []), list) for g in value)


def _same(hook: object, ours: dict[str, Any]) -> bool:
    return isinstance(hook, dict) and hook.get("command") == ours["hooks"][0]["command"]


def _holding(groups: list[dict[str, Any]], ours: dict[str, Any]) -> list[dict[str, Any]]:
    return [group for group in groups if any(_same(hook, ours) for hook in group.get("hooks", []))]


def _save(path: str, found: dict[str, Any]) -> None:
    files.write(path, (json.dumps(found, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace"))
