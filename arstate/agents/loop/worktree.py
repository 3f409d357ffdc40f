"""An agent's own checkout. Edits here are the agent's, and edits in the session's folder are the user's."""

import os
import shutil
import zlib
from contextlib import suppress
from pathlib import Path

from arstate import files, layout
from arstate.errors import Refused
from arstate.experiment import edits, guard
from arstate.log import reader
from arstate.session.session import Session, commit_of
from arstate.tree import checkout
from arstate.tree.changes import Changes
from arstate.tree.git import Entries, Repo
from arstate.tree.sides import Sides

_NOTES = (layout.OBJECTIVE, layout.IDEAS)


def home(repo: Repo) -> Path:
    """Where the worktrees are: under HOME, which a cluster's nodes share."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return (cache / "autoresearch" / f"{repo.folder.name}-{zlib.crc32(os.fsencode(repo.folder)):08x}").resolve()


class Worktree:
    def __init__(self, main: Repo, top: Path) -> None:
        self.main = main
        self.top = top
        self.folder = top / main.prefix
        self.env: dict[str, str] = {}  # in which commands run this checkout's code
        self.notes: dict[str, bytes] = {}  # as the agent got them
        if not top.exists():
            top.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            main.add_worktree(top, "HEAD")
        self.repo = Repo(self.folder)
        self._base_file = self.repo.store / "base"  # absent while nothing here is an edit to be saved
        self.session = Session(self.repo, reader.load(main.folder))

    @property
    def base(self) -> str:
        return files.read_text(self._base_file)

    def reset(self, main: Session) -> None:
        """Become the current best, with the user's uncommitted inputs around it."""
        self.forget_edits()  # until it is whole, nothing here is an edit
        self.repo.reset(commit_of(main.best))
        self.env = checkout.furnish(main.tree, self.top, with_ignored=True)
        self.session = Session(self.repo, main.history)
        self.notes = {name: files.read(main.folder / name) for name in _NOTES}
        for name, content in self.notes.items():
            files.write(self.folder / name, content, sync=False)
        files.write(layout.private(self.folder, "session-folder"), os.fsencode(main.folder), sync=False)

        tree = self.session.tree
        tree.ownership.outputs |= main.tree.ownership.outputs
        tree.ownership.products |= main.tree.ownership.products
        tree.ownership.rebuilt |= main.tree.ownership.rebuilt
        status = self.repo.status()
        tree.note_owners(status)
        tree.save()
        files.write(self._base_file, status.head, sync=False)

    def changes(self) -> Changes:
        """What the agent has done, be it committed or not."""
        if self.repo.resolve("HEAD") != self.base:
            self.repo.move_head(self.base)
        return guard.look(self.session.tree, self.repo.status())

    def put(self, entries: Entries) -> None:
        sides = Sides(self.repo, entries)
        sides.clear()
        sides.add("candidate", entries)
        sides.put("candidate", sides.paths)

    def bring_notes_back(self) -> None:
        """Unless the user or another agent has written to them meanwhile."""
        for name, then in self.notes.items():
            now = files.read(self.folder / name)
            if now != then and files.read(self.main.folder / name) == then:
                files.write(self.main.folder / name, now, sync=False)

    def save_edits(self) -> str:
        """Returns the sentences that say how to get them back, if there are any."""
        if not self.base:
            return ""
        changes = self.changes()
        return edits.save(self.session.tree, changes, changes.droppable | changes.hidden, self.main.store)

    def forget_edits(self) -> None:
        """They are recorded, and need not be saved again."""
        self._base_file.unlink(missing_ok=True)


def remove_all(main: Repo) -> list[str]:
    """The worktrees of this loop, or of one that was killed. Returns the ways back to the edits that they held."""
    said = []
    for top in home(main).glob("*"):
        with suppress(Refused, OSError):  # a kill may have left it half made
            worktree = Worktree(main, top)
            checkout.remove_temporary(worktree.repo)
            said.append(worktree.save_edits())
        main.remove_worktree(top)
    shutil.rmtree(home(main), ignore_errors=True)
    return list(filter(None, said))
