"""The night's work: workers take turns and submit experiments until a limit, and the session is left whole."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager, suppress

from arstate import files, layout, locks, prompts, session, text
from arstate.errors import Refused, Stopped
from arstate.experiment import edits, hooks, journal, stock
from arstate.experiment.run import MAX_REFUSALS
from arstate.git import Repo
from arstate.log import progress, writer
from arstate.log.model import Run
from arstate.loop import desks
from arstate.measure import process
from arstate.turns import Turns
from arstate.views import brief, verdict

PLAN = ".autoresearch/plan"  # where a worker says what it is about to try


def say(line: str) -> None:
    print(line + "\n", end="", flush=True)


@contextmanager
def driving(repo: Repo) -> Iterator[None]:
    """Hold the session against every other writer, having cleared up after a driver that was killed."""
    killed = os.path.exists(os.path.join(repo.folder, layout.DRIVING))
    if not killed:
        with session.writing(repo.folder, repo=repo):
            pass  # from here on only the refs are trusted, so they must hold what the log does now
    with locks.driver(repo.folder):
        with locks.experiment(repo.folder):
            pass  # refuses while an experiment of someone else's runs
        with locks.children(repo.folder):
            if killed:
                _drop_leftovers(repo.folder, os.stat(layout.private(repo.folder, locks.CHILDREN)).st_mtime_ns)
            desks.remove_worktrees(repo)
            try:
                yield
            finally:
                desks.remove_worktrees(repo)


def _drop_leftovers(folder: str, ended: int) -> None:
    """What the last agent left must not pass for the user's files. What came after it had ended may be."""
    with desks.main_lab(folder) as lab:
        desks.uncommit(lab)
        found = edits.pending(lab)
        doubtful = (found.outside | found.status.new) - set(lab.state.get("switched", ())) - found.protected
        later = {path for path in doubtful if (stock.fingerprint(folder, path) or [0, 0, 0])[2] > ended}
        if saved := edits.drop(lab, found, found.droppable - later):
            say(f"the edits of an interrupted turn are saved as {saved}, and dropped")


class Driver:
    def __init__(self, repo: Repo, turns: Turns, workers: int, fix_attempts: int, guidance: str) -> None:
        self.repo, self.folder, self.turns = repo, repo.folder, turns
        self.fix_attempts, self.guidance = fix_attempts, guidance
        self.desks = [desks.Worktree(repo, n + 1) if workers > 1 else desks.Desk(repo) for n in range(workers)]
        self.changed = threading.Condition()
        self.busy: dict[desks.Desk, str] = {}  # who holds a place in the run limit, and what they submitted
        self.misses = 0  # turns in a row that led to no experiment
        self.failure: BaseException | None = None
        self.history = session.read(self.folder, repo)
        self.hooks = hooks.around(self.folder, self.history)

    def drive(self) -> progress.Progress:
        marker = os.path.join(self.folder, layout.DRIVING)
        files.write(marker, b"")
        with futures.ThreadPoolExecutor(len(self.desks)) as pool:
            try:
                working = [pool.submit(self._work, desk) for desk in self.desks]
                while futures.wait(working, 0.2).not_done:
                    if self._progress().state != "active":
                        self.turns.cancel.set()
            except KeyboardInterrupt as interrupt:
                self.failure = interrupt
                process.abort.set()
                self.turns.cancel.set()
        process.abort.clear()
        with suppress(Refused):  # a moved HEAD, say, which `on` will ask about
            if len(self.desks) == 1:
                self.desks[0].clear()
            files.remove(marker)
        if self.failure:
            raise self.failure
        with session.writing(self.folder, repo=self.repo) as history:
            now = progress.of(self.folder, history)
            if now.state == "paused" and history.events[-1]["type"] != "pause":
                writer.append_event(self.folder, history, {"type": "pause", "why": now.why})
        return now

    def _progress(self) -> progress.Progress:
        return progress.of(self.folder, self.history)

    def _work(self, desk: desks.Desk) -> None:
        feedback, broken, repairs = "", None, 0
        try:
            while self._admit(desk):
                try:
                    run, feedback = self._attempt(desk, feedback, broken)
                finally:
                    with self.changed:
                        del self.busy[desk]
                        self.changed.notify_all()
                repairs = repairs + 1 if broken else 0
                broken = run if run and run.status == "crash" and repairs < self.fix_attempts else None
        except Stopped:
            pass
        except BaseException as error:
            self.failure = self.failure or error
            self.turns.cancel.set()

    def _admit(self, desk: desks.Desk) -> bool:
        """Take a place for one more experiment, if the limits leave one."""
        with self.changed:
            while True:
                self.history = session.read(self.folder, self.repo)
                now = self._progress()
                if now.state != "active" or self.turns.cancel.is_set() or not self.turns.affordable:
                    return False
                if now.experiments + len(self.busy) < now.limits.get("max_runs", float("inf")):
                    self.busy[desk] = ""
                    return True
                self.changed.wait()

    def _attempt(self, desk: desks.Desk, feedback: str, broken: Run | None) -> tuple[Run | None, str]:
        """One turn and its experiment. Returns the run, or else what the next turn should be told."""

        def lay_out() -> None:
            desk.bring_back(broken) if broken else desk.begin()

        def start_over() -> None:
            desk.clear()
            lay_out()

        try:
            lay_out()
        except Refused:  # the crashed change conflicts with a later keep
            return None, ""
        reply = self.turns.take(self._prompt(desk, feedback, broken), desk.folder, say, start_over)
        if self.turns.cancel.is_set():
            raise Stopped("the loop is ending.")
        description, lessons = self._read(reply.text)
        try:
            if reply.failure:
                raise Refused(f"the agent failed: {reply.detail}.")
            self.busy[desk] = description
            run = desk.submit(description)
        except Stopped:
            raise
        except Refused as refusal:
            return None, self._miss(desk, refusal)
        self.misses = 0
        say(f"{verdict.line(self.history.current, run)}: {text.plain(description, 100)}")
        for lesson in lessons:
            session.note(self.folder, lesson, self.repo, run.number)
        if run.reason == "void":
            desk.clear()
        with self.changed:
            self.hooks = hooks.around(self.folder, session.read(self.folder, self.repo), run)
        return run, ""

    def _miss(self, desk: desks.Desk, refusal: Refused) -> str:
        problem = text.plain(refusal.problem, 400)
        self.misses += 1
        try:
            saved = desk.clear()
        except Refused:  # dropping edits cannot mend it
            saved, self.misses = None, MAX_REFUSALS
        say(f"no experiment: {problem}" + f" The edit is saved as {saved}, and dropped." * bool(saved))
        if self.misses >= MAX_REFUSALS:
            session.pause(self.folder, f"turn after turn led to no experiment, the last: {problem}")
        return problem

    def _read(self, reply: str) -> tuple[str, list[str]]:
        """The description and the lessons in a reply. Its ideas go into the backlog."""
        marked = r"(?m)^\W*(LESSON|IDEA):\W*(.+)$"
        said = re.findall(marked, reply)
        if ideas := "".join(f"- {text.prose(idea[:500])}\n" for kind, idea in said if kind == "IDEA"):
            files.append(os.path.join(self.folder, layout.IDEAS), ideas.encode(errors="replace"), sync=False)
        last = re.sub(marked, "", reply).strip().rpartition("\n")[2].strip()
        return last[:2000] or "no description", [lesson[:2000] for kind, lesson in said if kind == "LESSON"]

    def _prompt(self, desk: desks.Desk, feedback: str, broken: Run | None) -> str:
        now = self._progress()
        files.remove(os.path.join(desk.folder, PLAN))
        state = brief.render(brief.digest(self.history), now)
        if broken:
            output = files.read(journal.output_path(self.folder, broken.record["attempt"])).decode(errors="replace")
            error = f"{broken.record['detail']}\n{text.tail(output, 30)}"
            return prompts.fill("repair", brief=state, description=broken.description, error=error)
        others = [f"- {self._doing(other)}" for other in self.desks if other is not desk]
        return prompts.fill(
            "propose",
            brief=state,
            objective=_text(self.folder, layout.OBJECTIVE)[:6000],
            ideas=_text(self.folder, layout.IDEAS)[-3000:],
            guidance=self.guidance,
            hooks="\n".join(self.hooks),
            feedback=feedback,
            others="\n".join(others),
            place=f"{self.desks.index(desk) + 1} of {len(self.desks)}",
            stuck=prompts.page("references", "stuck.md") if now.dry >= 5 else "",
        )

    def _doing(self, desk: desks.Desk) -> str:
        said = self.busy.get(desk) or _text(desk.folder, PLAN)
        return f"worker {self.desks.index(desk) + 1}: {text.plain(said, 200) or 'has not said yet'}"


def _text(folder: str, name: str) -> str:
    return files.read(os.path.join(folder, name)).decode("utf-8-sig", "replace").strip()
