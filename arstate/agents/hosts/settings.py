"""Our hooks in a JSON file of the user's. Everything else in it keeps its value and its order."""

import json
from pathlib import Path
from typing import Any

from arstate import files, layout
from arstate.errors import Refused

Group = dict[str, Any]  # an entry under an event: its `hooks`, and perhaps a `matcher`


def load(path: Path) -> dict[str, Any]:
    try:
        settings: dict[str, Any] = json.loads(files.read(path).strip() or b"{}")
        hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
        if not isinstance(hooks, dict) or not all(_is_groups(hooks.get(event, [])) for event in _our_groups()):
            raise ValueError('it is not of the form {"hooks": {"Stop": [{"hooks": [...]}]}}')
    except ValueError as error:
        raise Refused(f"cannot read {path}: {error}.", "Fix that file, then run this again.") from None
    return settings


def add(path: Path) -> None:
    settings = load(path)
    for event, ours in _our_groups().items():
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        # Ours go last and then stay put: Codex ties its trust in a hook to the hook's position.
        if not any(_our_hooks(group, ours) for group in groups):
            groups.append(ours)
    if settings == load(path):
        print(f"  up to date {path}")
    else:
        _save(path, settings)
        print(f"  added hooks to {path}")


def remove(path: Path) -> bool:
    """Whether any hook of ours was there."""
    settings = load(path)
    hooks = settings.get("hooks", {})
    for event, ours in _our_groups().items():
        for group in list(hooks.get(event, [])):
            for hook in _our_hooks(group, ours):
                group["hooks"].remove(hook)
                if not group["hooks"]:
                    hooks[event].remove(group)
                if not hooks[event]:
                    del hooks[event]
    if settings == load(path):
        return False
    if not hooks:
        del settings["hooks"]
    if settings or path.is_symlink():
        _save(path, settings)
    else:
        path.unlink()
    print(f"  removed hooks from {path}")
    return True


def _our_groups() -> dict[str, Group]:
    return {event: group for event, (group,) in files.read_json(layout.packed("plugins/hooks.json"))["hooks"].items()}


def _is_groups(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(g, dict) and isinstance(g.get("hooks", []), list) for g in value)


def _our_hooks(group: Group, ours: Group) -> list[object]:
    command = ours["hooks"][0]["command"]
    return [hook for hook in group.get("hooks", []) if isinstance(hook, dict) and hook.get("command") == command]


def _save(path: Path, settings: dict[str, Any]) -> None:
    files.write(path, (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace"))
