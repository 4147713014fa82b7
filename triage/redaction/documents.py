"""Redacts a document field by field. Redacting its rendered text would miss what a format escapes."""

import re
from functools import cache
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from msgspec import UNSET, Struct, structs

from triage.model.bisection import Bisection
from triage.model.comparison import Comparison, InventoryRow, KernelRow
from triage.model.document import Document
from triage.model.explanation import Explanation
from triage.redaction import REDACTED, commands
from triage.redaction.redactor import NoRedactor, Redactor
from triage.redaction.rules.forms import NAMED_SECRET
from triage.redaction.rules.names import is_secret

Value = TypeVar("Value")

# saxpy, _Z5saxpyPf.kd, a588270a51eb, gfx90a:xnack-
IDENTIFIER = re.compile(r"[\w.$:+-]*")
# These fields hold hashes and names from the code. While such a value is one identifier, it stays as it is.
NAMES = frozenset(
    ("commit", "culprit", "candidates", "good", "bad", "fingerprint", "edit", "files", "producer", "flag")
) | frozenset(("name", "symbol", "old_name", "old_symbol", "target", "old_target", "targets", "callee"))
CODE = frozenset(("diff", "code", "reproducer", "stages", "causes", "variant", "old_variant", "calls"))
COMMAND_LINES = frozenset(("command", "next_command", "failing_command", "reproduce", "appended", "flags"))
SCRIPTS = frozenset(("build_commands", "commands"))


def _is_choice(annotation: Any) -> bool:
    return get_origin(annotation) is Literal or any(map(_is_choice, get_args(annotation)))


@cache
def _free_fields(kind: type[Struct]) -> list[str]:
    """Return the fields that can hold any text, unlike a status, which is one of a few fixed words."""
    fields = structs.fields(kind)
    return [field.name for field in fields if not _is_choice(field.type)]


class _RedactingCopier:
    def __init__(self, redactor: Redactor, every_row: bool) -> None:
        self._every_row = every_row
        self._redactor = redactor
        self._seen: dict[tuple[str, bool], str] = {}

    def copy(self, value: Any, key: str = "", is_code: bool = False) -> Any:
        is_code = is_code or key in CODE or key in NAMES
        if isinstance(value, str):
            return value if key in NAMES and self._is_safe_name(value) else self._text(value, is_code)
        if not value:
            return value
        if isinstance(value, Struct):
            fields = {
                name: self.copy(getattr(value, name), name, is_code) for name in _free_fields(type(value))
            }
            return structs.replace(value, **fields)
        if isinstance(value, dict):
            return {self.copy(name, "", is_code): self._entry(name, value, is_code) for name in value}
        if not isinstance(value, list | tuple):
            return value
        if key in COMMAND_LINES:
            return commands.arguments(self._redactor, value)
        if key in SCRIPTS:
            return [commands.script(self._redactor, each) for each in value]
        if isinstance(value[0], InventoryRow | KernelRow) and not self._every_row:
            return self._kernels(value)
        key = "name" if key in NAMES or key == "kernels" else ""
        return type(value)(self.copy(each, key, is_code) for each in value)

    def _is_safe_name(self, name: str) -> bool:
        return bool(IDENTIFIER.fullmatch(name)) and not any(
            each in name for each in self._redactor.user_secrets
        )

    def _text(self, text: str, is_code: bool) -> str:
        if (text, is_code) not in self._seen:
            self._seen[text, is_code] = self._redactor.code(text) if is_code else self._redactor.text(text)
        return self._seen[text, is_code]

    def _entry(self, name: Any, table: dict[Any, Any], is_code: bool) -> Any:
        value = table[name]
        # A debugger shows a string as: 0x5555 "text"
        if not is_code and isinstance(value, str) and is_secret(str(name), value.partition('"')[2] or value):
            self._redactor.counts[NAMED_SECRET] += 1
            return REDACTED
        return self.copy(value, "", is_code)

    def _kernels(self, rows: Any) -> Any:
        """Copy only the rows that can hold a secret.

        Most of a library's 100,000 have just names and numbers.
        """
        if any(self._text(origin, False) != origin for origin in {row.origin for row in rows}):
            return [self.copy(row) for row in rows]
        if isinstance(rows[0], InventoryRow):
            return [row if row.code is UNSET and not row.variant else self.copy(row) for row in rows]
        return [self.copy(row) if _has_details(row) else row for row in rows]


def _has_details(row: KernelRow) -> bool:
    if row.scope or row.variant or row.old_variant or row.reproducer or row.causes or row.first_pass:
        return True
    if row.edited_files or row.added_flags or row.removed_flags or row.definition:
        return True
    return any(stage.diff for stage in row.stages)


def learn_secrets(redactor: Redactor, document: Document) -> None:
    """Teach the redactor the secrets that a build was given, since its log may show them without a name."""
    commands.learn_arguments(redactor, document.command)
    comparison = document.comparison if isinstance(document, Bisection) else document
    if isinstance(comparison, Comparison | Explanation):
        for side in filter(None, [comparison.old, comparison.new]):
            redactor.learn_variables(side.environment)
            redactor.learn_from("\n".join(side.build_commands))


def redacted(redactor: Redactor, value: Value, every_row: bool = False) -> Value:
    """Return a copy of a document, or of any JSON value, without secrets. Unchanged parts may be shared.

    With `every_row`, the names of all kernels are searched too, as they must be to find a user's name.
    """
    if isinstance(redactor, NoRedactor):
        return value
    return cast(Value, _RedactingCopier(redactor, every_row).copy(value))
