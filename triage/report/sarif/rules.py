"""Describes the rules that results name. GitHub requires two descriptions and a help text for each."""

from triage.report import escaping
from triage.report.sarif.parts import Json, message

LONGEST_DESCRIPTION = 500  # GitHub takes 1,024 characters, and escaping can double a text
SEE_THE_DIFF = "The HTML report of the same run has the diff, and `triage bisect` finds the commit."
SEE_THE_LOG = "`triage log` on the same log prints the lines around it."
# Each rule's description, and what to do about it.
RULES = {
    "kernel/regressed": (
        "A kernel's resources or machine code show that it may have become slower.",
        f"The evidence is static, so measure the kernel. {SEE_THE_DIFF}",
    ),
    "kernel/changed": ("A kernel's code, or something that it reaches, changed.", SEE_THE_DIFF),
    "kernel/added": ("A kernel was added.", "Check that it was meant, since it adds to the binary's size."),
    "kernel/removed": ("A kernel was removed.", "Check that nothing still launches it."),
    "kernel/renamed": ("A kernel has a new name and the same code.", "Update what looks it up by name."),
    "kernel/resources": ("The resources that a kernel uses.", "This is a listing, and needs no action."),
    "outside-kernels": ("Launch code or an exported device function changed.", SEE_THE_DIFF),
    "test": ("A test failed.", SEE_THE_LOG),
    "other": ("A line of a log reports a failure, in a form that triage does not know.", SEE_THE_LOG),
    "why": ("The cause of a change in a kernel.", "The HTML report of the same run has the machine code."),
    "reduce": ("A reduced reproducer.", "The folder of the same run has the input and reproduce.sh."),
    "bisect": ("The commit that a bisection found.", "The HTML report of the same run has its patch."),
}


def rule(name: str) -> Json:
    """Return the SARIF object for a rule. Any name that is not in the table is a finding's CATEGORY/FLAG."""
    category, _, flag = name.partition("/")
    text, advice = RULES.get(name) or (f"A {category} finding{flag and f' ({flag})'}.", SEE_THE_LOG)
    description = message(escaping.cut(text, LONGEST_DESCRIPTION))
    return {
        "id": name,
        "shortDescription": description,
        "fullDescription": description,
        "help": message(advice),
    }
