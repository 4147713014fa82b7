"""What the commands that compile one source share: --arch, and the compiler's flags after `--`."""

import click

SOURCE_SUFFIXES = (".hip", ".cu", ".cpp", ".cc", ".cxx")

arch_option = click.option(
    "--arch", multiple=True, metavar="NAME", help="Compile a source for this GPU target. Repeatable."
)


class CommandWithFlags(click.Command):
    """A command that gets the words after `--` as `flags`, if a source stands before them."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Take the flags off the arguments, and parse the rest."""
        end = args.index("--") if "--" in args else len(args)
        if not any(word.endswith(SOURCE_SUFFIXES) for word in args[:end]):
            end = len(args)  # `--` then has its usual meaning, and stands before a path such as -a.so
        rest = super().parse_args(ctx, args[:end])
        ctx.params["flags"] = tuple(args[end + 1 :])
        return rest
