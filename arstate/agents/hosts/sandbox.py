"""What to say when Codex's sandbox has made git's folders read-only."""

from __future__ import annotations

import os
import shlex


def advice(git_dirs: list[str]) -> str:
    """The narrowest Codex setting under which these folders (git dir, common dir) can be written."""
    folders = list(dict.fromkeys(os.path.realpath(folder) for folder in git_dirs))
    if len(folders) == 1 and os.path.basename(folders[0]) == ".git":
        how = (
            f"`codex -p autoresearch -C {shlex.quote(os.path.dirname(folders[0]))}`. That profile, which "
            "`arstate install codex` writes, keeps the sandbox on and adds only .git, without its hooks and config"
        )
    else:  # a linked worktree or a submodule: the profile reaches only a .git in Codex's own folder
        added = " ".join(f"--add-dir {shlex.quote(folder)}" for folder in folders)
        how = f"`codex -s workspace-write {added}`, which keeps the sandbox on and adds only git's folders"
    return f"If this is Codex's sandbox, ask the user to start Codex again with {how}."
