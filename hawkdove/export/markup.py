"""Users' text as plain text in LaTeX, Markdown and spreadsheets."""

import re
from functools import cache, lru_cache
from typing import Any

_LIGATURES = re.compile(r"(?<=-)(?=-)|(?<=[`'!?])(?=[`'])|(?<=,)(?=,)")
_LATEX = {"−": "$-$", "|": r"\textbar{}", "<": r"\textless{}", ">": r"\textgreater{}"}
_MARKDOWN = re.compile(r"[\\`*<>|$&~]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
_FORMULA = re.compile(r"(?![-+]?\d*\.?\d+\Z)\s*[-+=@]|[\t\r]")


def one_line(text: object) -> str:
    """With each run of spaces, line breaks and control characters as one space."""
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", str(text)).strip()


@cache
def _encoder() -> Any:
    from pylatexenc import latexencode as encode

    ours = encode.UnicodeToLatexConversionRule(encode.RULE_DICT, {ord(k): v for k, v in _LATEX.items()})
    return encode.UnicodeToLatexEncoder(conversion_rules=[ours, "defaults"], unknown_char_warning=False)


@lru_cache(4096)
def _escaped(text: str) -> str:
    return "{}".join(_encoder().unicode_to_latex(part) for part in _LIGATURES.split(one_line(text)))


def latex(text: object) -> str:
    """Scripts that LaTeX has no commands for, such as Chinese, are kept for XeLaTeX or LuaLaTeX to set."""
    escaped = _escaped(str(text))
    return "{}" * escaped.startswith(("[", "*")) + escaped  # or the line break before it would take an option


def markdown(text: object) -> str:
    """Safe in a table's cell, and from the mathematics of GitHub and Jupyter."""
    return _MARKDOWN.sub(r"\\\g<0>", one_line(text))


def spreadsheet(cell: object) -> object:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
