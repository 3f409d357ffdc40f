"""Prompts for the agents that arstate starts. Their words stand in the skill's Markdown, and only there."""

from __future__ import annotations

import re

from arstate import files, layout


def page(*path: str) -> str:
    return files.read(layout.packed("skills", "autoresearch", *path)).decode()


def section(title: str) -> str:
    """One section of SKILL.md."""
    return page("SKILL.md").partition(f"\n## {title}\n")[2].partition("\n## ")[0].strip()


def fill(name: str, **values: str) -> str:
    """A page of references/prompts with each `{{key}}` filled in, once. A paragraph with an empty value is left out."""
    paragraphs = page("references", "prompts", name + ".md").strip().split("\n\n")
    kept = [part for part in paragraphs if all(values[key] for key in re.findall(r"{{(\w+)}}", part))]
    return re.sub(r"{{(\w+)}}", lambda match: values[match[1]], "\n\n".join(kept)) + "\n"
