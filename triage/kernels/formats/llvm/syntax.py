"""The tokens of LLVM's text form."""

import re

STRING = r'"[^"]*+"'
NAME = rf"(?:[-\w$.]++|{STRING})"


def _parentheses(depth: int) -> str:
    """Return a pattern for a pair of parentheses on one line, with pairs nested in it up to `depth`."""
    inner = f"|{_parentheses(depth - 1)}" if depth else ""
    return rf"\((?:(?>[^()\n]++{inner}))*+\)"


# @scale, @"a b"
GLOBAL = re.compile(rf"@{NAME}", re.ASCII)
# A comment, or a string that might hold a semicolon: asm "s_nop 0 ; wait", ""() ; why
STRING_OR_COMMENT = re.compile(rf"({STRING})|;.*+")
# , !dbg !17
DEBUG_ATTACHMENT = re.compile(
    r",? !(?:dbg|DIAssignID|srcloc|heapallocsite|kernel_arg_name) (?:!\d++|!DILocation\([^()\n]*+\))"
)
# #dbg_value(i32 %4, !46, !DIExpression(), !50)
# tail call void @llvm.dbg.value(metadata i32 %4, metadata !46, metadata !DIExpression()), !dbg !50
# A line that goes on with another instruction does not match, and so is compared as it is written.
DEBUG_LINE = re.compile(
    r"\n[ \t]*+(?:#dbg_|(?:tail )?call (?:addrspace\(\d++\) )?void @llvm\.dbg\.)\w++"
    rf"{_parentheses(depth=6)}(?: #\d++)?(?:, ![\w.]++ !\d++)*[ \t]*+(?:;.*+)?(?![^\n])"
)
# The sigils that begin a reference, and the strings in which they mean nothing: "a@b", @table, %4, !7, #0
TOKEN = re.compile(rf"{STRING}|[@%]{NAME}|[!#]\d++", re.ASCII)
# \0A, \\
ESCAPE = re.compile(rb"\\([0-9A-Fa-f]{2}|\\)")
# "scale", which needs no quotes
NEEDLESS_QUOTES = re.compile(r'[@%]"[-A-Za-z$._][-\w$.]*+"', re.ASCII)


def plain(name: str) -> str:
    """Drop needless quotes from a name, so that @"scale" becomes @scale."""
    return name[0] + name[2:-1] if name[-1] == '"' and NEEDLESS_QUOTES.fullmatch(name) else name


def symbol(name: str) -> str:
    """Return the linker's symbol for an @name."""
    if name[-1] != '"':
        return name[1:]
    return unescape(name[2:-1]).decode(errors="replace").removeprefix("\1")


def unescape(text: str) -> bytes:
    """Return the bytes that the inside of a string literal stands for."""
    data = text.encode(errors="replace")
    return ESCAPE.sub(lambda match: b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)]), data)


def escape(data: bytes) -> str:
    """Return the inside of a string literal for these bytes."""
    return "".join(chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}" for byte in data)


def without_comments(text: str) -> str:
    """Return the text without its comments."""
    return STRING_OR_COMMENT.sub(r"\1", text) if ";" in text else text


def without_debug_lines(text: str) -> str:
    """Return the text without its debug records and its calls of debug intrinsics."""
    return DEBUG_LINE.sub("", text) if "#dbg_" in text or "@llvm.dbg." in text else text
