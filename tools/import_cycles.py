#!/usr/bin/env python3
"""Print the import cycles in each crate, and exit 1 if there is one. An argument names another checkout.

A file depends on the files that define the items it imports or names by a path. Declaring a module
or re-exporting an item is no dependency, and neither is anything in a comment or a test module.

At each level of the module tree a folder counts as one unit, so `a/x.rs -> b.rs -> a/y.rs` is a cycle
even if no file reaches itself. The items defined in that level's `lib.rs` or `mod.rs` are a unit too.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

COMMENT_OR_LITERAL = re.compile(r"""(?s)//[^\n]*|/\*.*?\*/|\bb?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'""")
TEST_MODULE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub\s+)?mod\s+\w+\s*[;{]")
MODULE = re.compile(r"\bmod\s+(\w+)\s*;")
USE = re.compile(r"(\bpub\s+)?\buse\s+([\w\s:{},*]+);")
PATH = re.compile(r"(?<![\w.])(?<!::)\w+(?:::\w+)*")

Name = tuple[str, ...]
"""The segments of a path. Those of a module count from the crate's root."""


@dataclass
class Module:
    file: Path
    imports: dict[str, Name]
    """What each name that a `use` brings in stands for, as written."""
    paths: set[Name]
    """What the file depends on, as written."""


def code_of(file: Path) -> str:
    """The file without comments, literals and test modules, and with `pub(...)` as `pub`."""
    code = re.sub(r"\bpub\([^)]*\)", "pub", COMMENT_OR_LITERAL.sub(" ", file.read_text()))
    while found := TEST_MODULE.search(code):
        end, depth = found.end(), int(found[0].endswith("{"))
        while depth:
            depth += {"{": 1, "}": -1}.get(code[end], 0)
            end += 1
        code = code[: found.start()] + code[end:]
    return code


def imported(tree: str) -> Iterator[tuple[str, Name]]:
    """Each name that a `use` brings in, with its path."""
    prefixes: list[Name] = [()]
    for text, delimiter in re.findall(r"([^{},]*)([{},])", tree + ","):
        written, _, alias = " ".join(text.split()).partition(" as ")
        path = prefixes[-1] + tuple(re.findall(r"\w+|\*", written))
        if delimiter == "{":
            prefixes.append(path)
        elif written:
            path = path[:-1] if path[-1] == "self" else path
            yield alias or path[-1], path
        if delimiter == "}":
            prefixes.pop()


def read_modules(file: Path, name: Name = ()) -> dict[Name, Module]:
    """The module in a file, and all those below it."""
    code = code_of(file)
    body = MODULE.sub("", USE.sub("", code))
    module = Module(file, {}, set())
    for is_reexport, tree in USE.findall(code):
        for alias, path in imported(tree):
            module.imports[alias] = path
            if not is_reexport:
                module.paths.add(path)
    module.paths |= {tuple(path.split("::")) for path in PATH.findall(body) if "::" in path or path in module.imports}
    modules = {name: module}
    folder = file.parent if not name or file.name == "mod.rs" else file.with_suffix("")
    for child in MODULE.findall(code):
        flat = folder / f"{child}.rs"
        modules |= read_modules(flat if flat.exists() else folder / child / "mod.rs", (*name, child))
    return modules


def definer(modules: dict[Name, Module], here: Name, path: Name, is_inside: bool = False) -> Name | None:
    """The module that defines what `path` names in `here`. None for another crate's or a local name."""
    if not path:
        return here
    first, rest = path[0], path[1:]
    steps = {"crate": (), "self": here, "super": here[:-1]}
    target = modules[here].imports.get(first)
    # `mod scan; use scan::scan;` gives a module and a function one name. Only a module has a path after it.
    if first in steps or ((*here, first) in modules and (rest or not target)):
        return definer(modules, steps.get(first, (*here, first)), rest, is_inside=True)
    if target:
        is_foreign = target[0] == first and (*here, first) not in modules
        return None if is_foreign else definer(modules, here, target + rest)
    return here if is_inside else None


def unit_dependencies(modules: dict[Name, Module]) -> dict[tuple[Name, Name, Name], set[tuple[Name, Name]]]:
    """The dependencies between files, keyed by their nearest common module and the two units within that."""
    found = defaultdict(set)
    for user, module in modules.items():
        for path in module.paths:
            used = definer(modules, user, path)
            if used is not None and used != user:
                depth = max(length for length in range(len(user) + 1) if user[:length] == used[:length])
                found[user[:depth], user[: depth + 1], used[: depth + 1]].add((user, used))
    return found


def cycles(modules: dict[Name, Module]) -> Iterator[list[tuple[Name, Name]]]:
    """For each group of units that all reach one another, the dependencies between files that cause it."""
    edges = unit_dependencies(modules)
    for level in sorted({level for level, _, _ in edges}):
        local = {(user, used): files for (at, user, used), files in edges.items() if at == level}
        reach = {unit: {used for user, used in local if user == unit} for pair in local for unit in pair}
        for via in reach:
            for reached in reach.values():
                if via in reached:
                    reached.update(reach[via])
        groups = {frozenset(other for other in reach[unit] if unit in reach[other]) for unit in reach}
        for group in sorted(filter(None, groups), key=sorted):
            yield sorted(pair for units, files in local.items() if group.issuperset(units) for pair in files)


def main() -> int:
    checkout = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT
    roots = [file for folder in ("pipeline", "schemas") for file in (checkout / folder).rglob("src/lib.rs")]
    count = 0
    for root in sorted(roots):
        modules = read_modules(root)
        files = {name: str(module.file.relative_to(root.parent)) for name, module in modules.items()}
        for cycle in cycles(modules):
            count += 1
            print(f"a cycle in {root.parent.relative_to(checkout)}:")
            for user, pairs in groupby(cycle, key=itemgetter(0)):
                print(f"  {files[user]} uses {', '.join(files[used] for _, used in pairs)}")
    return 1 if count else 0


if __name__ == "__main__":
    sys.exit(main())
