"""Splits a function into basic blocks, and finds its loops."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from msgspec import Struct

from triage.isa.instruction import Instruction

ENDS_A_BLOCK = ("jump", "branch", "end")
# The compiler makes short loops of its own: to retry a compare-and-swap, and to run an instruction once for
# each distinct value of an operand that should have been uniform.
LONGEST_RETRY_LOOP = 48


class Block(Struct, gc=False):
    """A run of instructions that is entered only at its start and left only at its end."""

    start: int
    end: int
    successors: list[int]
    predecessors: list[int]


class Loop(Struct, eq=False):
    """A cycle of blocks."""

    depth: int  # 1 for an outermost loop
    instructions: list[Instruction]  # without those of the loops inside it
    is_retry: bool = False  # the compiler made it, and it usually runs once; it adds nothing to any depth
    outer: "Loop | None" = None  # the loop that it is directly inside


def basic_blocks(instructions: Sequence[Instruction], labels: Mapping[str, int]) -> list[Block]:
    """Return the blocks in the order of the text. `labels` has the index of each label's instruction."""
    after_jumps = (
        index + 1 for index, each in enumerate(instructions) if each.operation.kind in ENDS_A_BLOCK
    )
    starts = sorted({0, len(instructions), *labels.values(), *after_jumps})
    numbers = {start: number for number, start in enumerate(starts[:-1])}
    blocks = []
    for start, end in pairwise(starts):
        last = instructions[end - 1]
        following = [] if last.operation.kind in ("jump", "end") else [end]
        following += [labels[last.target]] if last.target and last.target in labels else []
        blocks.append(Block(start, end, [numbers[index] for index in following if index in numbers], []))
    for number, block in enumerate(blocks):
        for successor in block.successors:
            blocks[successor].predecessors.append(number)
    return blocks


def find_loops(instructions: Sequence[Instruction], blocks: Sequence[Block], depth: int = 0) -> list[Loop]:
    """Return the loops, and set each instruction's depth. `depth` is that of the code outside any of them.

    A loop is a strongly connected set of blocks, and its inner loops are those that remain without its
    entries. Unlike a search for back edges, this also finds loops that can be entered in the middle.
    """

    def code_of(numbers: set[int]) -> list[Instruction]:
        return [each for n in sorted(numbers) for each in instructions[blocks[n].start : blocks[n].end]]

    for instruction in instructions:
        instruction.depth = depth
    loops = []
    waiting: list[tuple[set[int], Loop | None]] = [
        (cycle, None) for cycle in _cycles(set(range(len(blocks))), blocks)
    ]
    while waiting:
        cycle, outer = waiting.pop()
        entries = {n for n in cycle if n == 0 or not cycle.issuperset(blocks[n].predecessors)} or {min(cycle)}
        inner = list(_cycles(cycle - entries, blocks))
        own = code_of(cycle.difference(*inner))
        if len(own) == 1 and not inner:
            continue  # NVIDIA's code ends with a jump to itself
        is_retry = not inner and _is_retry_loop(own)
        loops.append(loop := Loop((outer.depth if outer else depth) + (not is_retry), own, is_retry, outer))
        for instruction in own:
            instruction.depth = loop.depth
        waiting += [(each, loop) for each in inner]
    return loops[::-1]


def _is_retry_loop(code: Sequence[Instruction]) -> bool:
    if len(code) > LONGEST_RETRY_LOOP:
        return False
    swaps = any(each.operation.kind == "compare-and-swap" for each in code)
    picks_a_lane = any(each.opcode.startswith("v_readfirstlane") for each in code)
    return swaps or (picks_a_lane and any(each.text.startswith("s_xor_b") for each in code[-3:]))


def _cycles(among: set[int], blocks: Sequence[Block]) -> Iterator[set[int]]:
    """Yield each strongly connected set that holds a cycle. This is Tarjan's algorithm, without recursion."""
    order: dict[int, int] = {}
    lowest: dict[int, int] = {}  # has only the blocks that are on the stack
    stack: list[int] = []
    for root in sorted(among):
        path = [] if root in order else [(root, iter(blocks[root].successors))]
        while path:
            number, successors = path[-1]
            if number not in order:
                order[number] = lowest[number] = len(order)
                stack.append(number)
            if (unseen := next((n for n in successors if n in among and n not in order), None)) is not None:
                path.append((unseen, iter(blocks[unseen].successors)))
                continue
            path.pop()
            lowest[number] = min(lowest[n] for n in (number, *blocks[number].successors) if n in lowest)
            if lowest[number] == order[number]:
                component = set()
                while number in lowest:
                    component.add(member := stack.pop())
                    del lowest[member]
                if len(component) > 1 or number in blocks[number].successors:
                    yield component
