"""The largest sizes that are accepted. Each is far above what either paper uses."""

from collections.abc import Iterator
from contextlib import contextmanager

from blockid.errors import UserError

__all__ = ["IMAGES", "LIMITS", "LIST_LENGTH", "OTHER", "check", "within_memory"]

#: The most images in one split.
IMAGES = 3_500_000
#: The most entries in a list of sizes, such as the widths of the hidden layers.
LIST_LENGTH = 100
#: The limit of a whole-number setting that :data:`LIMITS` does not name, such as ``steps``.
OTHER = 10_000_000

_GROUPS = {
    IMAGES: "train_images images test_rows kept_rows",
    1_000_000: "condition_draws",
    200_000: "batch_size fit_rows",
    65_536: "output_size intermediate_size guide_size hidden",
    10_000: "probes tree_rounds",
    8_192: "width widths latent_size",
    1_000: "block_size shared_size critic_steps",
    256: "content_size style_size layers mixing_layers",
}
#: The largest value of each setting, in whichever experiment it appears.
LIMITS = {name: limit for limit, names in _GROUPS.items() for name in names.split()}


def check(name: str, value: object) -> None:
    """Refuse a whole number, or a list of them, that is beyond the setting's limit."""
    values = value if isinstance(value, tuple) else (value,)
    sizes = [size for size in values if isinstance(size, int) and not name.endswith("seed")]
    if len(sizes) > LIST_LENGTH:
        raise UserError(f"{name} has {len(sizes):,} entries: it may have at most {LIST_LENGTH}")
    if max(sizes, default=0) > (limit := LIMITS.get(name, OTHER)):
        raise UserError(f"{name}={value}: it must be at most {limit:,}")


@contextmanager
def within_memory() -> Iterator[None]:
    """Sizes within their limits can still be too much together, or for a small machine."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # PyTorch has no class for this on a CPU or on MPS.
        signs = ("out of memory", "can't allocate memory", "not enough memory")
        if isinstance(error, RuntimeError) and not any(sign in str(error) for sign in signs):
            raise
        raise UserError(
            "The run needs more memory than the device has. Lower batch_size, the network's size "
            "or the number of rows that are scored."
        ) from error
