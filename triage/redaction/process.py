"""The redactor that all of this process's output goes through."""

import os
import sys
from functools import cache

from triage.redaction.commands import learn_arguments
from triage.redaction.redactor import Redactor


@cache
def redactor() -> Redactor:
    """Return the shared redactor, which knows the secrets in the environment and in the arguments."""
    shared = Redactor()
    shared.learn_variables(os.environ)
    learn_arguments(shared, sys.argv[1:])
    return shared
