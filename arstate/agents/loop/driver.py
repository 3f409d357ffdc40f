"""The night's work: workers take turns and submit experiments until a limit, and the session is left whole."""

import threading
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from arstate import files, layout, locks, text
from arstate.agents.hosts.agents import Reply
from arstate.agents.loop import conversation, requests, worktree
from arstate.agents.loop.conversation import Context
from arstate.agents.loop.judge import Judge
from arstate.agents.loop.worktree import Worktree
from arstate.agents.turns import Turns
from arstate.errors import Refused, Stopped
from arstate.experiment import hooks
from arstate.experiment.pausing import DRIVING
from arstate.experiment.run import MAX_REFUSALS, Proposal
from arstate.log import progress, writer
from arstate.log.model import Run
from arstate.measure import process
from arstate.session import access, recording
from arstate.session.session import commit_of
from arstate.tree import merge
from arstate.tree.git import Repo
from arstate.views import result

PLAN = ".autoresearch/plan"  # where a worker says what it is about to try


def say(line: str) -> None:
    print(line + "\n", end="", flush=True)  # in one write, since several threads speak


@contextmanager
def driving(repo: Repo) -> Iterator[None]:
    """Hold the session against every other writer, having cleared up after a driver that was killed."""
    if not layout.private(repo.folder, DRIVING).exists():
        with recording.writing(repo.folder, repo=repo):
            pass  # from here on only the refs are trusted, so they must hold what the log does now
    with locks.driver(repo.folder):
        with locks.experiment(repo.folder):
            pass  # refuses while an experiment of someone else's runs
        with locks.children(repo.folder):
            _remove_worktrees(repo)
            try:
                yield
            finally:
                _remove_worktrees(repo)


def _remove_worktrees(repo: Repo) -> None:
    for way_back in worktree.remove_all(repo):
        say(f"an agent's unfinished edit is dropped. {way_back}")


@dataclass
class Worker:
    number: int
    worktree: Worktree
    is_busy: bool = False  # whether it holds a place in the limit of runs
    doing: str = ""  # the description of the edit that it has submitted
    feedback: str = ""
    crashed: Run | None = None  # the run that its next turn repairs
    repairs: int = 0


class Driver:
    def __init__(self, judge: Judge, turns: Turns, workers: int, fix_attempts: int, guidance: str) -> None:
        self.judge = judge
        self.repo = judge.repo
        self.folder = judge.repo.folder
        self.turns = turns
        self.fix_attempts = fix_attempts
        self.guidance = guidance
        home = worktree.home(self.repo)
        self.workers = [Worker(number, Worktree(self.repo, home / str(number))) for number in range(1, workers + 1)]
        self.changed = threading.Condition()
        self.misses = 0  # turns in a row that led to no experiment
        self.failure: BaseException | None = None
        self.history = recording.read(self.folder, self.repo)
        self.hooks = hooks.around(self.folder, self.history)

    def drive(self) -> progress.Progress:
        marker = layout.private(self.folder, DRIVING)
        marker.touch()
        with futures.ThreadPoolExecutor(len(self.workers)) as pool:
            try:
                working = [pool.submit(self._work, worker) for worker in self.workers]
                while futures.wait(working, 0.2).not_done:
                    if self._is_over():
                        self.turns.cancel.set()
            except KeyboardInterrupt as interrupt:
                self.failure = interrupt
                process.abort.set()
                self.turns.cancel.set()
        process.abort.clear()
        if self.failure:
            raise self.failure
        with recording.writing(self.folder, repo=self.repo) as history:
            now = progress.of(self.folder, history)
            if now.state == "paused" and history.events[-1]["type"] != "pause":
                writer.append_event(self.folder, history, {"type": "pause", "why": now.why})
        marker.unlink(missing_ok=True)
        return now

    def _is_over(self) -> bool:
        if progress.of(self.folder, self.history).state == "active":
            return False
        with self.changed:  # the budget may only seem spent, because the machine has slept
            return self._refresh().state != "active"

    def _refresh(self) -> progress.Progress:
        access.give_back_sleep(self.repo)
        self.history = recording.read(self.folder, self.repo)
        return progress.of(self.folder, self.history)

    def _work(self, worker: Worker) -> None:
        try:
            while self._admit(worker):
                try:
                    run = self._attempt(worker)
                finally:
                    with self.changed:
                        worker.is_busy = False
                        worker.doing = ""
                        self.changed.notify_all()
                worker.repairs = worker.repairs + 1 if worker.crashed else 0
                is_repaired = run and run.status == "crash" and worker.repairs < self.fix_attempts
                worker.crashed = run if is_repaired else None
        except Stopped:
            pass
        except BaseException as error:
            self.failure = self.failure or error
            self.turns.cancel.set()

    def _admit(self, worker: Worker) -> bool:
        """Take a place for one more experiment, if the limits leave one."""
        with self.changed:
            while True:
                now = self._refresh()
                if now.state != "active" or self.turns.cancel.is_set() or not self.turns.affordable:
                    return False
                under_way = sum(other.is_busy for other in self.workers)
                if now.limits.max_runs is None or now.experiments + under_way < now.limits.max_runs:
                    worker.is_busy = True
                    return True
                self.changed.wait()

    def _attempt(self, worker: Worker) -> Run | None:
        """One turn and its experiment. None if it led to none."""
        try:
            self._prepare(worker)
        except (Refused, OSError) as error:
            self._miss(worker, f"worker {worker.number} cannot start: {getattr(error, 'problem', error)}")
            return None
        reply = self._take_turn(worker)
        try:
            if reply.failure:
                raise Refused(f"the agent failed: {reply.detail}.")
            proposal = self._keep_notes(worker, reply.text)
            run = self._submit(worker, proposal)
            if run.reason == "void" and not self._is_over():  # as when the user has saved a file meanwhile
                self._prepare(worker, run)
                run = self._submit(worker, proposal)
        except Stopped:
            raise
        except Refused as refusal:
            self._miss(worker, refusal.problem)
            return None
        worker.worktree.forget_edits()
        worker.feedback = ""
        self.misses = 0
        return run

    def _submit(self, worker: Worker, proposal: Proposal) -> Run:
        worker.doing = proposal.description
        run = self.judge.submit(worker.worktree, proposal)
        lines = [f"{result.line(self.history.current, run)}: {text.plain(proposal.description, 100)}"]
        say("\n".join(lines + [f"note: {text.plain(note)}" for note in proposal.notes]))
        proposal.notes.clear()
        with self.changed:
            self._refresh()
            self.hooks = hooks.around(self.folder, self.history, run)
        return run

    def _prepare(self, worker: Worker, run: Run | None = None) -> None:
        """Put the best into the worktree, with the edit of `run` or of the run to repair."""
        tree = worker.worktree
        tree.reset(self.judge.read())
        (tree.folder / PLAN).unlink(missing_ok=True)
        if run := run or worker.crashed:
            try:
                tree.put(merge.carry_over(tree.repo, tree.base, [(commit_of(run) + "^", commit_of(run))]))
            except merge.Conflict:  # with a later keep
                worker.crashed = None

    def _take_turn(self, worker: Worker) -> Reply:
        tree = worker.worktree

        def start_over() -> None:
            if way_back := tree.save_edits():
                say(f"the edit of that try is dropped. {way_back}")
            self._prepare(worker)

        with requests.answered(tree.folder, lambda what: self.judge.try_out(tree, what)):
            reply = self.turns.take(self._prompt(worker), tree.folder, say, start_over)
        if self.turns.cancel.is_set():
            raise Stopped("the loop is ending.")
        return reply

    def _keep_notes(self, worker: Worker, reply: str) -> Proposal:
        """Save the agent's ideas and lessons. Returns what it says of its edit."""
        worker.worktree.bring_notes_back()
        answer = conversation.read(reply)
        if answer.ideas:
            files.append(self.folder / layout.IDEAS, "".join(f"- {text.no_markup(idea)}\n" for idea in answer.ideas))
        for number, lesson in answer.lessons:
            if self.history.find(number):
                recording.note(self.folder, lesson, self.repo, number)
        return answer.proposal

    def _prompt(self, worker: Worker) -> str:
        if worker.crashed:
            return conversation.repairing(self.folder, self.history, self.guidance, worker.crashed)
        others = []
        for other in self.workers:
            if other is not worker:
                doing = other.doing or files.read_text(other.worktree.folder / PLAN)
                others.append(f"- worker {other.number}: {text.plain(doing, 200) or 'has not said yet'}")
        place = f"{worker.number} of {len(self.workers)}"
        context = Context(self.guidance, "\n".join(self.hooks), worker.feedback, place, "\n".join(others))
        return conversation.proposing(self.folder, self.history, context)

    def _miss(self, worker: Worker, problem: str) -> None:
        worker.feedback = text.plain(problem, 400)
        self.misses += 1
        way_back = ""
        with suppress(Refused, OSError):
            way_back = worker.worktree.save_edits()
        worker.worktree.forget_edits()
        dropped = f" The edit is dropped. {way_back}" if way_back else ""
        say(f"no experiment: {worker.feedback}{dropped}")
        if self.misses >= MAX_REFUSALS:
            recording.pause(self.folder, f"turn after turn led to no experiment, the last: {worker.feedback}")
