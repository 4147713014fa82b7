"""Teaches the redactor the secrets in triage.toml."""

from contextlib import suppress
from pathlib import Path

from triage.jobs.project.config import find_config, load_config
from triage.model.errors import TriageError
from triage.redaction.commands import learn_arguments
from triage.redaction.process import redactor


def learn_configured_secrets(start: Path = Path()) -> None:
    """Read the triage.toml that applies in this folder. Its faults are left to the job that needs it."""
    with suppress(TriageError, OSError):
        config = load_config(find_config(start))
        redactor().learn_variables({name: str(value) for name, value in config.env.items()})
        for recipe in config.recipes.values():
            for variables in (recipe.env, recipe.defaults, recipe.flags):
                redactor().learn_variables(variables)
        for command in filter(None, (config.build, config.run)):
            redactor().learn_from(command)
        learn_arguments(redactor(), config.cmake_args)
