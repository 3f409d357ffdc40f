"""Prompts for the agents that arstate starts. Their words stand in the skill's Markdown, and only there."""

import re
from pathlib import Path

from arstate import files, layout

_KEY = r"{{(\w+)}}"


def page(path: str | Path) -> str:
    return files.read_text(layout.skill() / path)


def section(title: str) -> str:
    """One section of SKILL.md."""
    return page("SKILL.md").partition(f"\n## {title}\n")[2].partition("\n## ")[0].strip()


def fill(name: str, /, **values: str) -> str:
    """A page of references/prompts with each `{{key}}` filled in, once. A paragraph with an empty value is left out."""
    paragraphs = page(f"references/prompts/{name}.md").strip().split("\n\n")
    kept = [part for part in paragraphs if all(values[key] for key in re.findall(_KEY, part))]
    return re.sub(_KEY, lambda match: values[match[1]], "\n\n".join(kept)) + "\n"
