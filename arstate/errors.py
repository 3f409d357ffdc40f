"""Expected failures. Each has an exit code, and says it in words too, since some hosts hide the code."""


class Refused(Exception):
    """A command that was not carried out: what is wrong, what state things are in, and what to do next."""

    code = 2
    word = "refused"

    def __init__(self, problem: str, advice: str = "", state: str = "Nothing changed.") -> None:
        super().__init__(problem)
        self.problem = problem
        self.advice = advice
        self.state = state

    def __str__(self) -> str:
        return f"{self.word} (exit {self.code}): {self.problem}\n{self.state} {self.advice}".rstrip()


class Stopped(Refused):
    """The session is paused, or at a limit."""

    code = 3
    word = "stopped"


class Busy(Refused):
    """Another experiment is still running."""

    code = 4
    word = "busy"
