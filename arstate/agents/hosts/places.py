"""Where each host reads its skill, command, plugin and hooks, and what belongs there."""

import os
import re
from pathlib import Path

from arstate import files, layout
from arstate.agents.hosts import copies, owner
from arstate.agents.hosts.agents import repository

SKILL = "skills/autoresearch"
HOOK_FILES = {"claude": "settings.json", "codex": "hooks.json"}


def project_root() -> Path:
    return repository(Path.cwd()) or Path.cwd()


def config(host: str, project: bool = False) -> Path:
    if project:
        return project_root() / f".{host}"
    variable, default = {
        "claude": ("CLAUDE_CONFIG_DIR", "~/.claude"),
        "codex": ("CODEX_HOME", "~/.codex"),
        "opencode": ("OPENCODE_CONFIG_DIR", Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "opencode")),
    }[host]
    return Path(os.environ.get(variable) or str(default)).expanduser().absolute()


def skill(host: str, project: bool) -> Path:
    return config("agents" if project and host == "codex" else host, project) / SKILL


def codex_profile() -> Path:
    """Codex reads profiles from its own folder only, so this is there for `--project` too."""
    return config("codex") / "autoresearch.config.toml"


def contents(host: str, project: bool, skill_folder: Path) -> dict[Path, copies.Contents]:
    """Each file or folder that is wholly ours, and what it holds."""
    skill_files = copies.read(layout.packed(SKILL))
    found = {skill_folder: skill_files}
    if host == "codex":
        found[codex_profile()] = copies.read(layout.packed("plugins", codex_profile().name))
    if host == "opencode":
        plugin = "plugins/autoresearch-context.ts"
        found[config(host, project) / plugin] = copies.read(layout.packed(plugin))
        # The command carries the skill's text: by name, OpenCode picks at random among all the hosts' copies.
        command = "commands/autoresearch.md"
        shown = skill_folder.relative_to(project_root()) if project else skill_folder
        head = files.read(layout.packed(command)) + os.fsencode(f"The skill's files are in {shown}\n")
        found[config(host, project) / command] = {".": head + skill_files["SKILL.md"].split(b"\n---\n", 1)[-1]}
    return found


def _codex_list() -> Path:
    return owner.state_folder() / "codex-projects"


def codex_project_copies() -> list[Path]:
    """The copies that `--project` made, which a later copy for the user would clash with."""
    return [Path(line) for line in os.fsdecode(files.read(_codex_list())).splitlines()]


def make_room_for_codex(project: bool) -> Path:
    """Where Codex's copy goes, once all others are out of its sight: of two skills with one name it loads neither."""
    user_folders = [config("codex"), Path.home() / ".agents"]
    users = _named_like_ours(user_folders)
    project_folders = {config("agents", True), config("codex", True)} - set(user_folders)
    others = [*users, *_named_like_ours(sorted(project_folders))]
    target = skill("codex", project)
    if project and not users:
        if target not in codex_project_copies():
            files.append(_codex_list(), os.fsencode(target) + b"\n")
    else:
        others += codex_project_copies()
        if project:
            print("  Codex cannot have the skill twice, so your own copy serves this repository too.")
            target = users[0]
    for path in others:
        # `~/.agents/skills` is often a link to another host's folder.
        is_target = path.parent.resolve() / path.name == target.parent.resolve() / target.name
        if os.path.lexists(path) and not is_target:
            copies.set_aside(path)
    return target


def _named_like_ours(folders: list[Path]) -> list[Path]:
    pages = [page for folder in folders for page in folder.glob("skills/*/SKILL.md")]
    return [
        page.parent for page in pages if re.search(r"""(?m)^name: *["']?autoresearch["']?\s*$""", files.read_text(page))
    ]
