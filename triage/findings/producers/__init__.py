"""A module for each program that writes to logs. Every `@form` in a module here is found by itself."""

import pkgutil

PRODUCERS = sorted(module.name for module in pkgutil.iter_modules(__path__))
