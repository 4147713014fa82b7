"""Registers the printers and the commands with LLDB."""

from __future__ import annotations

import sys
from typing import Callable

import lldb

from triage_printers import registry
from triage_printers.commands.table import COMMANDS, help_text, run
from triage_printers.errors import CommandError
from triage_printers.lldb_bridge import printing

# The recognizers see through pointers themselves, and only for the printers that ask for it.
OPTIONS = lldb.eTypeOptionCascade | lldb.eTypeOptionSkipPointers | lldb.eTypeOptionHideEmptyAggregates


def install(debugger: lldb.SBDebugger, session: dict[str, object]) -> None:
    """Register the printers and the commands.

    LLDB calls Python by name, and looks the names up in `session`.
    """
    session[registry.__package__] = sys.modules[registry.__package__]
    if hasattr(lldb, "eFormatterMatchCallback"):
        # The category enabled last is asked first.
        for family in reversed(registry.FAMILY_NAMES):
            _add_category(debugger, session, family)
        registry.on_user_printer[:] = [lambda: _add_category(debugger, session, registry.USER_FAMILY)]
    else:
        print("triage: the printers need LLDB 16 or newer; only the commands are loaded")
    debugger.HandleCommand('command container add --overwrite --help "GPU debugging commands." triage')
    for name in COMMANDS:
        session[f"triage_command_{name}"] = _command(name)
        debugger.HandleCommand(
            f"command script add --overwrite --function triage_command_{name} "
            f'--help "{COMMANDS[name].summary}" triage {name}'
        )


def _add_category(debugger: lldb.SBDebugger, session: dict[str, object], family: str) -> None:
    """Register a family's formatters. This also makes LLDB forget which types had none."""
    category = debugger.CreateCategory(f"triage-{family}")
    for children in (False, True):
        name = f"triage_{family}_{'containers' if children else 'types'}"
        session[name] = printing.recognizer(family, children)
        types = lldb.SBTypeNameSpecifier(name, lldb.eFormatterMatchCallback)
        options = OPTIONS | lldb.eTypeOptionHideValue | (0 if children else lldb.eTypeOptionHideChildren)
        summary = lldb.SBTypeSummary.CreateWithFunctionName(f"{printing.__name__}.summary", options)
        category.AddTypeSummary(types, summary)
        if children:
            provider = f"{printing.__name__}.SyntheticChildren"
            category.AddTypeSynthetic(types, lldb.SBTypeSynthetic.CreateWithClassName(provider, OPTIONS))
    category.SetEnabled(True)


def _command(name: str) -> Callable[..., None]:
    def command(
        debugger: lldb.SBDebugger,
        argument: str,
        context: lldb.SBExecutionContext,
        result: lldb.SBCommandReturnObject,
        session: object,
    ) -> None:
        from triage_printers.lldb_bridge.session import LldbSession

        try:
            result.AppendMessage(run(name, LldbSession(context), argument))
        except CommandError as error:
            result.SetError(f"triage {name}: {error}")

    command.__doc__ = help_text(name)
    return command
