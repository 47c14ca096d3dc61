"""Breaking a header's long lines."""

import re
import textwrap

_WIDTH = 120
_WORD = re.compile(r' *(?:/\*.*?\*/|"(?:\\.|[^"\\])*"|[^ ])+')
_NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\])*"')
_OPERATORS = (":", "?", "||", "&&", "&", "+", "-", "*")  # before which to break, best first
_ONE_LINE_BODY = re.compile(r"((?:static|    \w+_STAGE_) .*?\)) \{ (.*;) \}( \\)?")


def wrapped(code: str) -> str:
    return "\n".join(piece for line in code.split("\n") for piece in _broken(line))


def _broken(line: str) -> list[str]:
    if len(line) <= _WIDTH:
        return [line]
    text = line.lstrip()
    indent = line[: len(line) - len(text)]
    if text.startswith(("/*", "* ")):
        rest = indent + (" * " if text[0] == "/" else "*     ")
        return textwrap.wrap(line, _WIDTH, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False)
    if text.startswith("#") and text.endswith("*/"):  # a constant and the user's own name for it
        return [line]
    if function := _ONE_LINE_BODY.fullmatch(line):
        head, body, onward = function.groups("")
        within = " \\" if indent else ""  # it is indented only within a macro
        lines = [f"{head} {{{within}", f"{indent}    {body}{within}", f"{indent}}}{onward}"]
        return [piece for one in lines for piece in _broken(one)]
    return _broken_statement(line, indent, " \\" if text.startswith("#") or text.endswith("\\") else "")


def _broken_statement(line: str, indent: str, continuation: str) -> list[str]:
    """Break where the fewest brackets are open, and never within a subscript."""
    words, lines = _WORD.findall(line), []
    depths, depth = [], 0
    for word in words:
        depths.append(depth)
        code = _NOT_CODE.sub("", word)
        depth += code.count("(") - code.count(")") + _WIDTH * (code.count("[") - code.count("]"))
    while len("".join(words)) > _WIDTH - len(continuation) and len(words) > 1:
        places = range(1, len(words))
        fitting = [at for at in places if len(indent) + 16 < len("".join(words[:at])) <= _WIDTH - 2] or [1]
        at = max(fitting, key=lambda at: (_merit(words[at - 1], words[at].strip()) - 4 * depths[at], at))
        lines.append("".join(words[:at]) + continuation)
        words, depths = [f"{indent}    {words[at].lstrip()}", *words[at + 1 :]], depths[at:]
    return [*lines, "".join(words)]


def _merit(before: str, after: str) -> int:
    is_between_statements = before.endswith(";") or (before.endswith(")") and after[0].isalpha())
    if is_between_statements or after.startswith("/*"):
        return len(_OPERATORS) + 1
    if after in _OPERATORS:
        return len(_OPERATORS) - _OPERATORS.index(after)
    return 0 if before.endswith((",", " =")) else -_WIDTH // 2
