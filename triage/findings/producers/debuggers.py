"""Reads gdb's and lldb's stops and backtraces."""

from triage.findings.parsing.backtraces import take_backtrace
from triage.findings.parsing.form import Block, Match, form
from triage.findings.parsing.stacks import parse_frame, report_crash
from triage.text.regex import regex

_FATAL = regex(r"SIG(?:SEGV|ABRT|FPE|ILL|BUS|SYS|KILL)|EXC_(?:BAD|ARITHMETIC)|[Ee]xception")
# Where it stopped, which is all there is without `bt`: "0x00007ffff7b700a0 in ?? () from /lib/libhsa.so.1"
_STOPPED_IN = regex(r"^(?:0x[0-9a-f]+ in .+|[\w(].* \(.*\) at \S+:\d+)$")
_GONE = regex(r"^The program no longer exists")
# Breakpoint 1, main () at a.c:3    Thread 2 "app" hit Temporary breakpoint 2, ...
_BREAKPOINT = regex(r"(?:[Bb]reakpoint|[Ww]atchpoint) [\d.]+[,:] ")


@form(
    r"(?:Program|Thread (?P<thread>[\d.]+)(?: \".{0,100}\")?) (?:received|terminated with) signal "
    r"(?P<signal>SIG\w+, .+?)\.?$",
    " signal SIG",
)
def gdb_signal(match: Match, block: Block) -> None:
    """Read gdb's stop at a signal, with the backtrace after it.

    Thread 1 "train" received signal SIGSEGV, Segmentation fault.
    """
    if block.take_next(_GONE):  # the stop that came before, if gdb made one, has the stack
        block.report_consequence("crash", match["signal"])
        return
    stop = block.take_next(_STOPPED_IN, within=4)
    frames = take_backtrace(block, match["thread"])
    if frames or _FATAL.match(match["signal"]):
        report_crash(block, match["signal"], frames or ([parse_frame(f"#0  {stop[0]}")] if stop else []))


@form(r"(?:\* )?thread #(?P<thread>\d+)\b.{0,300}?stop reason = (?:signal )?(?P<reason>.+)", "stop reason")
def lldb_stop(match: Match, block: Block) -> None:
    """Read lldb's stop, with the backtrace after it.

    * thread #1, name = 'split_test', stop reason = signal SIGFPE: integer divide by zero
    """
    frames = take_backtrace(block, match["thread"])
    reason = match["reason"]
    if _FATAL.search(reason) or (len(frames) > 1 and reason.startswith(("SIG", "hit program assert"))):
        report_crash(block, reason, frames)


@form(
    r"#0  (?:0x[0-9a-f]{8,16} in \S|[\w(?<~].{0,2000}? \((?:\)|\.\.\.\)|[\w@]+=|$))"
    r"|#0 0x[0-9a-f]{16} llvm::sys::|(?:\* )?frame #0: 0x[0-9a-f]{8,16}\b",
    "#0 ",
    "#0:",
)
def bare_backtrace(match: Match, block: Block) -> None:
    """Read a backtrace that no stop introduces.

    #0  0x00007ffff7e4b00b in raise () from /lib/x86_64-linux-gnu/libc.so.6
    """
    frames = take_backtrace(block, None, starts_here=True)
    if frames and not any(_BREAKPOINT.search(line.text) for line in block.before(8)):
        report_crash(block, "backtrace with no signal named", frames)
