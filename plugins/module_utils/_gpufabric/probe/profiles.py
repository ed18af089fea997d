"""What shell profiles export for certain, read without running them. This serves where no shell can be asked."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator

from ..facts import EnvironmentVariable
from .tree import Tree

_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n
    | (?P<operator> && | \|\| | [;&|()\n])
    | (?P<word> (?: \$\([^()]*\) | \$\{[^}]*\} | `[^`]*` | "(?:\\.|[^"\\])*" | '[^']*'
                 | \\[^\n] | >& | [^\s;&|()"'\\] )+)""",
    re.VERBOSE | re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"""<<-?[ \t]*['"]?(\w+)['"]?(.*\n)(?:.*\n)*?\t*\1$""", re.MULTILINE)
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL)
_OPENERS = ("if", "case", "for", "while", "until", "select", "{")
_CLOSERS = ("fi", "esac", "done", "}")
_CONNECTIVES = ("then", "else", "elif", "do", "!")
_DEEPEST_SOURCE = 5


def exported_by(tree: Tree, files: Iterable[str], inherited: list[EnvironmentVariable]) -> list[EnvironmentVariable]:
    shell = _Shell(tree, inherited)
    for path in files:
        shell.read(path)
    return shell.exported


class _Shell:
    """A shell's variables. One that a condition, a loop or a function may change is forgotten."""

    def __init__(self, tree: Tree, inherited: list[EnvironmentVariable]) -> None:
        self._tree = tree
        self._variables = {variable["key"]: variable for variable in inherited}
        self._exported = set(self._variables)
        self._exports_all = False

    @property
    def exported(self) -> list[EnvironmentVariable]:
        return [variable for key, variable in self._variables.items() if key in self._exported]

    def read(self, path: str, depth: int = 0) -> None:
        for (name, *arguments), is_certain in _commands(self._tree.text(path) or ""):
            if name in (".", "source") and is_certain and arguments and depth < _DEEPEST_SOURCE:
                self.read(arguments[0], depth + 1)
            elif name == "set" and is_certain and arguments in (["-a"], ["+a"]):
                self._exports_all = arguments == ["-a"]
            elif name == "unset" or (name == "export" and "-n" in arguments):
                self._exported -= set(arguments)
                self._variables = {key: each for key, each in self._variables.items() if key not in arguments}
            elif name in ("export", "declare", "typeset", "readonly"):
                exports = name == "export" or any(re.fullmatch(r"-\w*x\w*", word) for word in arguments)
                self._assign(path, arguments, is_certain, exports)
            elif all(map(_ASSIGNMENT.fullmatch, (name, *arguments))):
                self._assign(path, [name, *arguments], is_certain, self._exports_all)

    def _assign(self, path: str, words: list[str], is_certain: bool, exports: bool) -> None:
        for word in words:
            key, equals, value = word.partition("=")
            if equals:
                self._variables.pop(key, None)
            if equals and is_certain:
                self._variables[key] = {"path": path, "key": key, "value": value}
            if exports and is_certain:
                self._exported.add(key)


def _commands(text: str) -> Iterator[tuple[list[str], bool]]:
    """Yield each simple command's words, and whether it is certain to run."""
    blocks: list[str] = []
    subshells, may_have_returned, earlier = 0, False, ""
    for before, words, after in _split(text):
        if words[:1] == ["function"]:
            del words[:2]
        while words and words[0] in (*_OPENERS, *_CLOSERS, *_CONNECTIVES):
            keyword = words.pop(0)
            blocks = [*blocks, keyword] if keyword in _OPENERS else blocks[:-1] if keyword in _CLOSERS else blocks
        is_certain = not (
            blocks or subshells or may_have_returned or before in ("&&", "||", "|") or after in ("|", "&")
        )
        subshells = max(0, subshells + (after == "(") - (after == ")"))
        if words[:1] in (["return"], ["exit"]):
            # People start jobs from interactive shells, so a test for one is taken to pass.
            is_for_scripts = "PS1" in earlier or "$-" in earlier
            may_have_returned |= "{" not in blocks and not is_for_scripts
        elif words:
            earlier = " ".join(words)
            yield words, is_certain


def _split(text: str) -> Iterator[tuple[str, list[str], str]]:
    """Yield the words between each two operators, with those operators."""
    before, words = "", []
    for token in _TOKEN.finditer(_HERE_DOCUMENT.sub(r"\2", text.removeprefix("\ufeff")) + "\n"):
        if token["word"]:
            words.append(_unquoted(token["word"]))
        elif token["operator"] and (words or token["operator"] != "\n"):
            yield before, words, token["operator"]
            before, words = token["operator"], []


def _unquoted(word: str) -> str:
    try:
        return " ".join(shlex.split(word))
    except ValueError:
        return word
