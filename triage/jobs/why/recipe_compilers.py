"""How to make Triton, IREE and XLA log their passes, and how to switch one of their passes off."""

import posixpath
from abc import ABC, abstractmethod

from msgspec import structs

from triage.jobs.why.passes import NEEDED, OWN_SWITCHES
from triage.model.kernel import Kernel, PassStep
from triage_bisect.api.builds import PASS_LOG_NAME, BuildSpec, PassLog, Settings

LLVM_STAGES = ("llvm", "mir")
IREE_PROGRAM = "iree-compile"
IREE_LOG_OPTIONS = (
    "--mlir-print-ir-after-all",
    "--mlir-print-ir-after-change",
    "--mlir-disable-threading",
    "--print-after-all",
)


class RecipeCompiler(ABC):
    """The compiler that made a kernel under a recipe."""

    name: str
    limit: str | None = None  # says which of its passes cannot be switched off

    def __init__(self, recipe: str) -> None:
        self._recipe = recipe

    @abstractmethod
    def logging(self, settings: Settings, kernel: Kernel) -> Settings:
        """Return settings under which the build also logs the passes of a kernel."""

    def log_of(self, kernel: Kernel) -> str | None:
        """Return the artifact with the log of a kernel of such a build, or None if the kernel has its own."""
        return None

    @abstractmethod
    def switch(self, step: PassStep) -> str | None:
        """Return the option that switches a pass off, as a user would write it, or None if there is none."""

    @abstractmethod
    def with_switch(self, spec: BuildSpec, switch: str) -> Settings:
        """Return a build's settings with such an option."""

    def _with_recipe(self, settings: Settings, **changes: object) -> Settings:
        recipe = structs.replace(settings.recipes[self._recipe], **changes)
        return structs.replace(settings, recipes=settings.recipes | {self._recipe: recipe})

    def _with_log(self, settings: Settings, log: PassLog) -> Settings:
        """Return settings that ask for a log, and that keep it however few of the build's files they keep."""
        keep = settings.recipes[self._recipe].keep
        settings = self._with_recipe(settings, keep=keep and (*keep, f"*/{PASS_LOG_NAME}"))
        artifacts = settings.artifacts and (*settings.artifacts, f"$TRIAGE_OUT/*/{PASS_LOG_NAME}")
        return structs.replace(settings, pass_log=log, artifacts=artifacts)


class Triton(RecipeCompiler):
    """Triton, by itself or under Inductor."""

    name = "Triton"
    limit = "Triton can switch off none of its MLIR passes, and only a few of LLVM's."
    VARIABLE = "DISABLE_LLVM_OPT"

    def logging(self, settings: Settings, kernel: Kernel) -> Settings:
        return self._with_log(settings, PassLog(kernel.symbol))

    def log_of(self, kernel: Kernel) -> str:
        return posixpath.join(posixpath.dirname(kernel.origin), PASS_LOG_NAME)

    def switch(self, step: PassStep) -> str | None:
        # The variable can only set options of LLVM's to true.
        option = OWN_SWITCHES.get(step.name, "") if step.code.name in LLVM_STAGES else ""
        return f"{self.VARIABLE}={option[1:]}" if option.startswith("-disable-") else None

    def with_switch(self, spec: BuildSpec, switch: str) -> Settings:
        given = spec.settings.env.get(self.VARIABLE, spec.environment.get(self.VARIABLE))
        options = ",".join(filter(None, [given, switch.partition("=")[2]]))
        return structs.replace(spec.settings, env=spec.settings.env | {self.VARIABLE: options})


class Iree(RecipeCompiler):
    """iree-compile."""

    name = "IREE"
    limit = "IREE can switch off LLVM's passes, but none of its MLIR passes."

    def logging(self, settings: Settings, kernel: Kernel) -> Settings:
        return self._with_log(settings, PassLog(posixpath.basename(_call_folder(kernel)), IREE_LOG_OPTIONS))

    def log_of(self, kernel: Kernel) -> str:
        return posixpath.join(_call_folder(kernel), PASS_LOG_NAME)

    def switch(self, step: PassStep) -> str | None:
        can_be_skipped = step.code.name in LLVM_STAGES and step.name not in NEEDED and " " not in step.name
        return f"--opt-disable={step.name}" if can_be_skipped else None

    def with_switch(self, spec: BuildSpec, switch: str) -> Settings:
        arguments = spec.settings.recipes[self._recipe].arguments
        longer = {IREE_PROGRAM: (*arguments.get(IREE_PROGRAM, ()), switch)}
        return self._with_recipe(spec.settings, arguments=arguments | longer)


def _call_folder(kernel: Kernel) -> str:
    """Return the $TRIAGE_CALL that a kernel was dumped to: out/RECIPE/CALL."""
    return "/".join(kernel.origin.split("/")[:3])


class Xla(RecipeCompiler):
    """XLA, which writes a file after each pass beside its other dumps."""

    name = "XLA"
    VARIABLE = "XLA_FLAGS"

    def logging(self, settings: Settings, kernel: Kernel) -> Settings:
        return self._with_flag(settings, "--xla_dump_hlo_pass_re=.*")

    def switch(self, step: PassStep) -> str | None:
        return None if step.caveat else f"--xla_disable_hlo_passes={step.name}"

    def with_switch(self, spec: BuildSpec, switch: str) -> Settings:
        return self._with_flag(spec.settings, switch)

    def _with_flag(self, settings: Settings, flag: str) -> Settings:
        flags = settings.recipes[self._recipe].flags
        longer = {self.VARIABLE: f"{flags.get(self.VARIABLE, '')} {flag}".lstrip()}
        return self._with_recipe(settings, flags=flags | longer)


BY_STAGE: dict[str, type[RecipeCompiler]] = {"ttgir": Triton, "executable-sources": Iree, "hlo": Xla}


def recipe_compiler(kernel: Kernel, settings: Settings) -> RecipeCompiler | None:
    """Return the compiler that made a kernel, if a recipe dumped it and triage can follow its passes."""
    top, recipe, *_ = *kernel.origin.split("/"), ""
    kinds = [BY_STAGE[stage.name] for stage in kernel.stages if stage.name in BY_STAGE]
    return kinds[0](recipe) if kinds and top == "out" and recipe in settings.recipes else None
