"""`triage catch` in LLDB: a breakpoint on the HIP functions, and one wherever such a call returns to."""

from __future__ import annotations

from typing import Callable

import lldb

from triage_printers.commands.catch import RETURN_REGISTERS, WATCHER, api_name, is_runtime
from triage_printers.commands.session import Session

ENTRY, RETURN = "triage_catch_entry", "triage_catch_return"
# In POSIX syntax: hipMalloc, __hipRegisterFunction, hipExtModuleLaunchKernel(ihipModuleSymbol_t*, ...)
HIP_FUNCTION = r"^(__)?hip[A-Z][A-Za-z0-9_]*(\(ihipModuleSymbol_t.*)?$"

_returns: dict[str, lldb.SBBreakpoint] = {}
_session_in: Callable[[lldb.SBFrame], Session]


def start(target: lldb.SBTarget, session_in: Callable[[lldb.SBFrame], Session]) -> None:
    """Set a breakpoint on every function that is named like one of HIP's."""
    global _session_in
    _session_in = session_in
    # A callback cannot define another, so each is given to a breakpoint name beforehand.
    for name, callback in ((ENTRY, on_entry), (RETURN, on_return)):
        lldb.SBBreakpointName(target, name).SetScriptCallbackFunction(f"{__name__}.{callback.__name__}")
    target.BreakpointCreateByRegex(HIP_FUNCTION).AddName(ENTRY)


def stop(target: lldb.SBTarget) -> None:
    """Delete all the breakpoints of `triage catch`."""
    ours = lldb.SBBreakpointList(target)
    for name in (ENTRY, RETURN):
        target.FindBreakpointsByName(name, ours)
    for index in range(ours.GetSize()):
        target.BreakpointDelete(ours.GetBreakpointAtIndex(index).GetID())
    _returns.clear()
    WATCHER.under_way.clear()


def _in_runtime(frame: lldb.SBFrame) -> bool:
    return is_runtime(frame.GetModule().GetFileSpec().GetFilename() or "")


def on_entry(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, session: object) -> bool:
    """Stop at a launch that is watched for, and set a breakpoint where the call will return to."""
    function = api_name(frame.GetSymbol().GetName() or "")
    if not _in_runtime(frame) or not WATCHER.watches(function):
        location.SetEnabled(False)
        return False
    thread = frame.GetThread()
    caller = frame.get_parent_frame()
    while caller.IsValid() and (caller.IsArtificial() or caller.GetCFA() == frame.GetCFA()):
        caller = caller.get_parent_frame()
    if not caller.IsValid() or _in_runtime(caller):
        return False
    target = thread.GetProcess().GetTarget()
    call = thread.GetThreadID(), caller.GetPC()
    reaction = WATCHER.enter(_session_in(frame), *call, function)
    if call in WATCHER.under_way:
        # An address within a module still holds when the next run loads that module elsewhere.
        address = caller.GetPCAddress()
        key = f"{address.GetModule().GetFileSpec().fullpath}:{address.GetFileAddress():#x}"
        if key not in _returns or not _returns[key].IsValid():
            _returns[key] = target.BreakpointCreateBySBAddress(address)
            _returns[key].AddName(RETURN)
    if reaction.message:
        print(reaction.message, flush=True)
    return reaction.stops


def on_return(frame: lldb.SBFrame, location: lldb.SBBreakpointLocation, session: object) -> bool:
    """Stop if the HIP call that returned here has failed."""
    register = next(filter(lldb.SBValue.IsValid, map(frame.FindRegister, RETURN_REGISTERS)))
    failure = WATCHER.leave(frame.GetThread().GetThreadID(), frame.GetPC(), register.GetValueAsUnsigned())
    if failure:
        print(failure, flush=True)
    return failure is not None
