"""Parses the backtraces of gdb and lldb, which may be repeated, wrapped or printed for every thread."""

from msgspec import Struct

from triage.findings.parsing.form import Block
from triage.findings.parsing.stacks import Frame, frame_number, parse_frame
from triage.text.regex import regex

# Thread 2 (Thread 0x7ff6 (LWP 146) "app"):   [Switching to thread 2 (...)]   * thread #1, name = ...
_THREAD = regex(r"(?:Thread |\[Switching to thread )([\d.]+)(?: \(|, lane)| *(?:\* )?thread #(\d+)\b")
_CURRENT_THREAD = regex(r"\[Current thread is ([\d.]+)")
_NEXT_STOP = regex(
    r"(?:received|terminated with) signal SIG|^"
    r"(?:Starting program|Core was generated|GNU gdb|[+$] |Process \d+ )"
    r"|Sanitizer|Stack dump"
)
_MAX_SKIPPED = 12  # lines of source, prompts and notices


class _Stack(Struct):
    thread: str | None
    texts: list[str]
    number: int = 0


def _is_wrapped(frame: str, text: str) -> bool:
    """Return whether the text continues a frame that gdb wrapped. Only lldb's frames hold a backtick."""
    is_unfinished = frame.count("(") > frame.count(")") or " (" not in frame
    goes_on = text.lstrip().startswith(("at ", "from ", "("))
    return "`" not in frame and text.startswith(" ") and (is_unfinished or goes_on)


def _top(stack: _Stack) -> str:
    return parse_frame(stack.texts[0]).function


def _take_stacks(block: Block, stacks: list[_Stack], is_bare: bool) -> str | None:
    """Add the stacks that follow to `stacks`, and return the current thread if the debugger names it."""
    thread = current = None
    misses = 0
    for line in block.after():
        text, number = line.text, frame_number(line.text)
        if number == 0:
            # Without a thread's heading, a second whole stack is another crash, unless it is this one again.
            follows_whole_stack = stacks and stacks[-1].number and not thread
            if follows_whole_stack and (is_bare or _top(stacks[0]) != parse_frame(text).function):
                break
            stacks.append(_Stack(thread, [text]))
            thread = None
        elif number and stacks and number > stacks[-1].number:
            stacks[-1].texts.append(text)
            stacks[-1].number = number
        elif heading := _THREAD.match(text):
            thread = heading[1] or heading[2]
        elif stacks and not misses and _is_wrapped(stacks[-1].texts[-1], text):
            stacks[-1].texts[-1] = f"{stacks[-1].texts[-1][:4000]} {text.strip()}"
        else:
            misses += not text.startswith((" ", "\t")) or not misses  # `bt full` indents its locals
            if misses > _MAX_SKIPPED or _NEXT_STOP.search(text):
                break
            current = named[1] if (named := _CURRENT_THREAD.match(text)) else current
            continue
        block.take(line)
        misses = 0
    return current


def take_backtrace(block: Block, thread: str | None, starts_here: bool = False) -> list[Frame]:
    """Take a debugger's backtraces, and return the frames of the thread that stopped."""
    stacks = []
    if starts_here:
        headings = [found for line in block.before(1) if (found := _THREAD.match(line.text))]
        stacks.append(_Stack(headings[0][1] or headings[0][2] if headings else None, [block.lines[0]]))
    current = _take_stacks(block, stacks, starts_here)
    if not stacks:
        return []
    first = stacks[0]
    if first.thread:
        first = next((stack for stack in stacks if stack.thread == (thread or current or "1")), first)
    top = _top(first)
    fullest = max((stack for stack in stacks if _top(stack) == top), key=lambda stack: len(stack.texts))
    return [parse_frame(text) for text in fullest.texts]
