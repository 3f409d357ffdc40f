"""Which files a build has made. A product may be removed, since it can be made again; in doubt, a file is none."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from arstate.tree import changes, disk, inputs, names, sides
from arstate.tree.git import Status
from arstate.tree.ownership import WorkTree


def without_databases(folder: Path, paths: Iterable[str]) -> set[str]:
    """The commands can make an empty database, but not the rows that somebody adds to it."""
    return {path for path in paths if not names.first_bytes(folder / path).startswith(b"SQLite format 3\0")}


def remade(tree: WorkTree, checkout: Path, made: set[str], built: set[str], prepared: set[str]) -> set[str]:
    """The products among the project's files that were also `made` in a checkout, from nothing.

    A development database is made there too, so that alone shows nothing. `built` were made there before the checks
    ran, and `prepared` are those that `--prepare` wrote in the project's folder.
    """
    same = {path for path in made & built if sides.same(tree.folder / path, checkout / path)}
    sure = {path for path in made if os.access(tree.folder / path, os.X_OK) and os.access(checkout / path, os.X_OK)}
    sure |= {path for path in made & prepared if path in same or names.BUILT.search(path)}
    # A build folder goes as a whole: its other files differ by the paths in them, and half of it may not work.
    build_folders = names.folders_of(sure) & tree.ownership.ignored
    return same | sure | {path for path in made if names.is_under(path, build_folders)}


def _unclaimed(tree: WorkTree, paths: set[str]) -> set[str]:
    paths = paths - tree.ownership.users.keys() - tree.ownership.guarded.keys()
    folder = tree.folder
    return {path for path in paths if not (names.looks_secret(folder, path) or changes.is_own_report(folder, path))}


def written_by_commands(
    tree: WorkTree, status: Status, unknown: set[str], before: set[str], edit: str
) -> tuple[set[str], set[str]]:
    """Of `unknown` files that were written while commands ran: the commands' own, and new ones that may be the user's.

    `before` are the files that were there, and `edit` the lines in which the sides differ.
    """
    ownership = tree.ownership
    unknown = _unclaimed(tree, unknown - status.changed)
    unknown -= tree.protected(unknown)
    in_scope = tree.in_scope(unknown)
    kinds = {(product.parent, product.suffix) for product in map(Path, ownership.products) if product.suffix}
    product_folders = {
        folder for folder in names.folders_of(ownership.products) if names.is_under(folder, status.ignored)
    }
    old_folders = names.folders_of(before)
    build_folders = product_folders - names.folders_of(before - ownership.outputs)
    words = set(re.findall(r"[a-zA-Z]{3,}", edit))

    def is_built(path: str) -> bool:
        is_like_a_product = (Path(path).parent, Path(path).suffix) in kinds
        return is_like_a_product or (path not in status.new and bool(names.BUILT.search(path)))

    def is_named_by_the_edit(path: str) -> bool:
        """By the first word of what is new in its path, as `cache` in data/cache_3.pkl."""
        new_part = path.removeprefix(max(names.folders_of([path]) & old_folders, key=len, default=""))
        return path not in status.new and not words.isdisjoint(re.findall(r"[a-zA-Z]{3,}", new_part)[:1])

    created = unknown - before
    own = {path for path in unknown & before if names.is_under(path, product_folders) and is_built(path)}
    own |= {path for path in created if path in in_scope or names.is_under(path, build_folders)}
    own |= {path for path in created - own if is_built(path) or is_named_by_the_edit(path)}
    return own, created - own


def built_beside(tree: WorkTree, rebuilt: set[str], since_ns: int) -> set[str]:
    """The files of the same kinds that a build by hand has added, where it has `rebuilt` known products."""
    ownership = tree.ownership
    folders = names.folders_of(rebuilt) & ownership.ignored
    found = inputs.found(tree.repo) if folders else None
    if found is None:
        return set()
    with_inputs = names.folders_of(found - ownership.outputs)
    new = set()
    for folder in folders:
        kinds = {Path(path).suffix for path in ownership.products if path.startswith(folder)}
        for path in set(disk.walk(tree.folder, folder, 100 * disk.MAX_WALKED)) - ownership.outputs - found:
            if Path(path).suffix in kinds and (folder not in with_inputs or names.BUILT.search(path)):
                new.add(path)
    recent = {path for path, seen in disk.fingerprints(tree.folder, new).items() if seen and seen.ctime_ns > since_ns}
    return without_databases(tree.folder, _unclaimed(tree, recent))
