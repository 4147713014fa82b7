"""The redactor that all of this process's output goes through."""

import os
import sys
from functools import cache

from triage.redaction.commands import learn_arguments
from triage.redaction.redactor import Redactor


@cache
def redactor() -> Redactor:
    """It starts out knowing the secrets in the environment and on the command line."""
    shared = Redactor()
    shared.learn_variables(os.environ)
    learn_arguments(shared, sys.argv[1:])
    return shared
