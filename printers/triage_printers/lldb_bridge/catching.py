"""`triage catch` in LLDB: a breakpoint on the HIP functions, and one wherever such a call returns to."""

from __future__ import annotations

import lldb

from triage_printers.commands.catch import API_FUNCTION, RETURN_REGISTERS, Calls, is_runtime, returns_error

ENTRY, RETURN = "triage_catch_entry", "triage_catch_return"

_calls = Calls()
_returns: dict[str, lldb.SBBreakpoint] = {}


def start(target: lldb.SBTarget) -> None:
    """Set a breakpoint on every function that is named like one of HIP's."""
    # A callback cannot define another, so each is given to a breakpoint name beforehand.
    for name, callback in ((ENTRY, on_entry), (RETURN, on_return)):
        lldb.SBBreakpointName(target, name).SetScriptCallbackFunction(f"{__name__}.{callback.__name__}")
    target.BreakpointCreateByRegex(API_FUNCTION.pattern).AddName(ENTRY)


def stop(target: lldb.SBTarget) -> None:
    """Delete all the breakpoints of `triage catch`."""
    ours = lldb.SBBreakpointList(target)
    for name in (ENTRY, RETURN):
        target.FindBreakpointsByName(name, ours)
    for index in range(ours.GetSize()):
        target.BreakpointDelete(ours.GetBreakpointAtIndex(index).GetID())
    _returns.clear()


def _in_runtime(frame: lldb.SBFrame) -> bool:
    return is_runtime(frame.GetModule().GetFileSpec().GetFilename() or "")


def on_entry(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, session: object) -> bool:
    """Set a breakpoint where this HIP call will return to, and go on."""
    function = frame.GetSymbol().GetName() or ""
    if not _in_runtime(frame) or not returns_error(function):
        location.SetEnabled(False)
        return False
    thread = frame.GetThread()
    caller = frame.get_parent_frame()
    while caller.IsValid() and (caller.IsArtificial() or caller.GetCFA() == frame.GetCFA()):
        caller = caller.get_parent_frame()
    if caller.IsValid() and not _in_runtime(caller):
        _calls.enter(thread.GetThreadID(), caller.GetPC(), function)
        # An address within a module still holds when the next run loads that module elsewhere.
        address = caller.GetPCAddress()
        key = f"{address.GetModule().GetFileSpec().fullpath}:{address.GetFileAddress():#x}"
        if key not in _returns or not _returns[key].IsValid():
            target = thread.GetProcess().GetTarget()
            _returns[key] = target.BreakpointCreateBySBAddress(address)
            _returns[key].AddName(RETURN)
    return False


def on_return(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, session: object) -> bool:
    """Stop if the HIP call that returned here has failed."""
    register = next(filter(lldb.SBValue.IsValid, map(frame.FindRegister, RETURN_REGISTERS)))
    failure = _calls.leave(frame.GetThread().GetThreadID(), frame.GetPC(), register.GetValueAsUnsigned())
    if failure:
        print(failure, flush=True)
    return failure is not None
