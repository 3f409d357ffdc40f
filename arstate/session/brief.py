"""The brief of the session in a folder. It runs no git, since agents and hooks ask for it often."""

from pathlib import Path

from arstate import files, layout, locks
from arstate.log import progress, reader
from arstate.views import brief as view
from arstate.views import worklog


def brief(folder: Path) -> str:
    # A writer adds to the log first. Read in the other order, a run that it is adding would seem lost.
    told = files.read(folder / layout.WORKLOG)
    history = reader.load(folder)
    around = view.Surroundings(
        present=[name for name in layout.SESSION_FILES if (folder / name).exists()],
        lost=worklog.lost(history, told),
        running=locks.in_flight(folder),
        interrupted=locks.interrupted(folder),
    )
    return view.render(history, progress.of(folder, history), around)
