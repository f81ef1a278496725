"""The search of :mod:`.neighbours` as one Triton kernel, with one program per query."""

# mypy: allow-untyped-defs, allow-incomplete-defs

import torch
import triton
import triton.language as tl
from torch import Tensor

__all__ = ["search"]


def search(
    points: Tensor, members: Tensor, groups: Tensor, rows: Tensor, targets: Tensor
) -> Tensor:
    """See :meth:`.Neighbours.nearest`."""
    found = torch.empty_like(rows)
    _, columns, length = points.shape
    with torch.cuda.device_of(points):
        _search_kernel[(len(rows),)](
            points,
            members,
            groups,
            rows,
            targets,
            found,
            COLUMNS=columns,
            LENGTH=length,
            BLOCK=2048,
            num_warps=16,
        )
    return found


@triton.jit
def _search_kernel(
    points,
    members,
    groups,
    rows,
    targets,
    found,
    COLUMNS: tl.constexpr,
    LENGTH: tl.constexpr,
    BLOCK: tl.constexpr,
):
    query = tl.program_id(0)
    row = tl.load(rows + query)
    group = tl.load(groups + row)
    best = tl.full([BLOCK], 1e30, tl.float32)
    winners = tl.zeros([BLOCK], tl.int64) + row
    for start in range(0, LENGTH, BLOCK):
        j = start + tl.arange(0, BLOCK)
        live = j < LENGTH
        distance = tl.zeros([BLOCK], tl.float32)
        for column in tl.static_range(COLUMNS):
            point = tl.load(points + (group * COLUMNS + column) * LENGTH + j, mask=live, other=0.0)
            offset = point - tl.load(targets + query * COLUMNS + column)
            distance += offset * offset
        member = tl.load(members + group * LENGTH + j, mask=live, other=-1)
        closer = (distance < best) & (member != row) & (member >= 0)
        best, winners = tl.where(closer, distance, best), tl.where(closer, member, winners)
    tl.store(found + query, tl.max(tl.where(best == tl.min(best, 0), winners, -1), 0))
