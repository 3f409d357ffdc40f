"""What a file's name says of it. Git and the settings decide first; these settle what they leave open."""

import re

_CODE = (
    "py|pyx|[cm]?[jt]sx?|go|rs|c|cc|cpp|cu|h|hpp|java|kt|scala|rb|php|exs?|swift|cs|sh|pl|lua|jl|[rR]|zig|dart|hs|ml"
    "|sql|s?css|html|vue|svelte"
)
SOURCE = re.compile(rf"\.({_CODE})$")
INPUT = re.compile(rf"\.({_CODE}|json|ya?ml|toml|[ct]sv|txt|pkl|np[yz]|bin|dat)$")  # what code may load
TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testdata)/|(^|/)(test_[^/]*|conftest\.py|tests?\.\w+)$"
    r"|[._](test|spec)\.\w+$|[a-z0-9]Tests?\.\w+$"
)
BENCHMARK = re.compile(r"(^|/)(run_)?(bench|eval(uate)?\b|checks?\b|measure\b)[^/]*$")
CACHE = re.compile(
    r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.DS_Store)(/|$)|\.(arstate-draft|sw[op])$"
)
LOG = re.compile(r"^([^/]*\.log|nohup\.out)$")  # as made by `arstate loop | tee night.log`
DEPENDENCIES = ("node_modules", ".venv", "venv")
BUILT = re.compile(r"(^|/)(\.[^/]+|node_modules|venv|_?build|dist|target|out|obj|coverage|htmlcov|[^/]+\.egg-info)/")


def is_yardstick(path: str) -> bool:
    return bool(TEST.search(path) or BENCHMARK.search(path))
