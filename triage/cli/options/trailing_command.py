"""Lets a command take the user's own command after "--"."""

import click


class CommandWithTrailingArguments(click.Command):
    """A command that keeps the words after "--" apart, so that none is taken for REPORT."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Parse the options before "--", and store the words after it as the parameter `command`."""
        split = args.index("--") if "--" in args else len(args)
        if split == len(args) - 1:
            raise click.UsageError("no command follows --", ctx)
        rest = super().parse_args(ctx, args[:split])
        ctx.params["command"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        """Add the trailing command to the usage line."""
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]
