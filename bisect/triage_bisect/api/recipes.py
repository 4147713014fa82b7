"""The types of the recipes in a project's settings."""

from triage_bisect.model.recipe import FileName, Recipe, VariableName
