"""Makes a stack readable: folds runs of glue frames and shortens names. Needs no debugger."""

from __future__ import annotations

import re
from typing import Container, NamedTuple, Sequence

LONGEST_NAME = 100_000
LONGEST_ARGUMENTS = 32
CPYTHON = "CPython"

# Each pattern is matched against a name without return type, template arguments or parameters.
GLUE = {
    # std::_Function_handler::_M_invoke
    "std::function": re.compile(
        r"std::(?:__\w+::)?(?:function::operator|_Function_(?:handler|base)::|_Bind(?:_result)?::|_Mem_fn"
        r"|__invoke|invoke(?:_r)?$|__apply_impl$|apply$|__function::|thread::_(?:Invoker|State_impl)::)"
        r"|(?:llvm|c10)::function_ref::|absl::(?:\w+::)?(?:functional_internal|internal_any_invocable)::"
    ),
    # pybind11::cpp_function::dispatcher
    "pybind11": re.compile(r"pybind11::(?:cpp_function|detail)::|pybind11_meta_call$|nanobind::detail::"),
    # c10::Dispatcher::redispatch
    "dispatcher": re.compile(
        r"c10::(?:Dispatcher|KernelFunction|BoxedKernel|(?:Typed)?OperatorHandle)::"
        r"|c10::(?:callUnboxedKernelFunction|detail::CaptureKernelCall)"
        r"|c10::impl::(?:detail::)?(?:wrap_kernel_functor|make_boxed_from|call_functor_with|BoxedKernelWrapper"
        r"|Wrap(?:Runtime)?(?:Kernel)?Function)"
        r"|at::_ops::\w+::(?:call|redispatch)$|at::redispatch::"
    ),
    # _PyEval_EvalFrameDefault
    CPYTHON: re.compile(
        r"(?:_?Py(?:Eval|Object|Function|Vectorcall|CFunction|Run|Method|Import|Number|Iter|Gen)_\w+"
        r"|Py_(?:RunMain|BytesMain|Main)|pymain_\w+|pyrun_\w+|_TAIL_CALL_\w+"
        r"|(?:cfunction|method|function|partial)_vectorcall\w*|slot_(?:tp|nb|mp|sq)_\w+"
        r"|(?:cfunction|method|partial|wrapperdescr|wrapper|type)_call|builtin_(?:exec|eval)(?:_impl)?"
        r"|vectorcall_(?:unbound|maybe|method)|binary_i?op1?|call_unbound\w*|object_vacall|import_find_and_load"
        r"|do_call_core|function_code_fastcall|run_eval_code_obj|run_mod|gen_send_ex2?|gen_iternext"
        r")(?:\.[\w.]+)?$"
    ),
}

# operator<<, ->, <, (
BRACKET = re.compile(r"\boperator\s*(?:<=>|<<=?|>>=?|<=?|>=?|->\*?|\(\))|->|[<>()]")
# std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >
STRING = re.compile(
    r"std::(?:__\w+::)?basic_string<char, ?std::(?:__\w+::)?char_traits<char>, ?"
    r"std::(?:__\w+::)?allocator<char> ?>"
)
# at::Tensor const& c10::Dispatcher::call const + 0x57 (after the brackets were removed)
QUALIFIED_NAME = re.compile(r"[A-Za-z_][\w:.{}#$~]*")
NOT_A_NAME = frozenset(("const", "volatile", "decltype", "noexcept"))


class Run(NamedTuple):
    """The frames `first` to `last` of a stack, which are shown as one line."""

    first: int
    last: int
    text: str
    glue: tuple[str, ...]  # the families of the frames, if they are folded

    @property
    def folded(self) -> bool:
        """Whether the line stands for glue."""
        return bool(self.glue)


def fold(functions: Sequence[str]) -> list[str]:
    """Return the lines of a stack, innermost first."""
    return [run.text for run in runs(functions)]


def runs(functions: Sequence[str], interpreter: Container[int] = (), alone: Container[int] = ()) -> list[Run]:
    """Group a stack's functions into lines.

    The innermost frame is never folded, since a crash may be in the glue. The frames at the indices in
    `interpreter` are CPython's whatever their names, and those in `alone` share a line with no other.
    """
    by_name = {name: glue_family(name) for name in set(functions)}
    families = [CPYTHON if index in interpreter else by_name[name] for index, name in enumerate(functions)]
    found = []
    first = 0
    while first < len(functions):
        name = functions[first]
        folded = first > 0 and families[first] is not None
        end = first + 1
        while end < len(functions) and first not in alone and end not in alone:
            if not (families[end] if folded else functions[end] == name and families[end] == families[first]):
                break
            end += 1
        count = end - first
        glue = tuple(dict.fromkeys(map(str, families[first:end]))) if folded else ()
        if folded:
            text = f"[{count} {'frame' if count == 1 else 'frames'} folded: {', '.join(glue)}]"
        else:
            text = shorten(name) + (f" [{count} times]" if count > 1 else "")
        found.append(Run(first, end - 1, text, glue))
        first = end
    return found


def glue_family(function: str) -> str | None:
    """Return the name of the call machinery, such as "pybind11", that a function belongs to, or None."""
    name = _bare_name(function)
    return next((family for family, pattern in GLUE.items() if pattern.match(name)), None)


def shorten(function: str) -> str:
    """Replace long template and parameter lists by `<...>` and `(...)`.

    Short ones stay, to tell instances apart.
    """
    pieces = _split(STRING.sub("std::string", function[:LONGEST_NAME]))
    return "".join(_elide(piece) if is_bracketed else piece for piece, is_bracketed in pieces)


def _elide(bracketed: str) -> str:
    if len(bracketed) <= LONGEST_ARGUMENTS + 2:
        return bracketed
    return "<...>" if bracketed[0] == "<" else "(...)"


def _bare_name(function: str) -> str:
    pieces = _split(function[:LONGEST_NAME].replace("(anonymous namespace)::", ""))
    outside = "".join(piece for piece, is_bracketed in pieces if not is_bracketed)
    outside = outside.replace(" const::", "::").rpartition("`")[2]
    for suffix in (" + ", " (", " [", " at ", " in ", " from "):
        outside = outside.partition(suffix)[0]
    # A return type comes first, so the name is the last word.
    words = [QUALIFIED_NAME.search(word) for word in outside.split()]
    names = [word.group() for word in words if word and word.group() not in NOT_A_NAME]
    return names[-1] if names else ""


def _split(name: str) -> list[tuple[str, bool]]:
    """Split a name into pieces, each with whether it is an outermost `<...>` or `(...)`."""
    pieces = []
    opened: list[str] = []
    start = 0
    for match in BRACKET.finditer(name):
        token = match.group()
        # Between parentheses, < and > may be comparisons.
        if token == "(" or (token == "<" and opened[-1:] != ["("]):
            if not opened:
                pieces.append((name[start : match.start()], False))
                start = match.start()
            opened.append(token)
        elif opened and opened[-1] + token in ("()", "<>"):
            opened.pop()
            if not opened:
                pieces.append((name[start : match.end()], True))
                start = match.end()
    pieces.append((name[start:], bool(opened)))
    return pieces
