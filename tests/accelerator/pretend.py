"""A pretend accelerator: the CPU computes, but under another device type and a GPU's rules.

PyTorch cannot forget a backend, so import this only in a process of its own, before any backward
pass. `watch` gives the rules that some code breaks. They are those of CUDA, of a step that a CUDA
graph replays, and of Apple's GPU for as long as blockid takes the device to be as limited.
"""

import contextlib
import itertools
import sys
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from blockid import devices
from blockid.training.loop import Loop

_setup_privateuseone_for_python_backend("pretend")
torch.pretend.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
torch.autograd.set_multithreading_enabled(False)
devices._KINDS = (*devices._KINDS, "pretend")

DEVICE = torch.device("pretend", 0)
_COPIES = {"_to_copy", "copy_"}
_INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}
_HostGenerator = torch.Generator


class Watch:
    """The rules that were broken, each with its place, and how much the device has computed."""

    def __init__(self):
        self.faults = set()
        self.operations = 0
        #: Within a step that a graph would replay, the operations so far.
        self.step = None

    def fault(self, rule):
        frame = sys._getframe()
        while frame and not frame.f_globals.get("__name__", "").startswith("blockid."):
            frame = frame.f_back
        place = f" at {frame.f_code.co_filename}:{frame.f_lineno}" if frame else ""
        self.faults.add(rule + place)


_watch = Watch()


class OnDevice(torch.Tensor):
    """Shows the device and the shape, and keeps the numbers in a CPU tensor."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, host):
        layout = host.shape, host.stride(), host.storage_offset()
        tensor = cls._make_wrapper_subclass(cls, *layout, dtype=host.dtype, device=DEVICE)
        tensor.host = host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, *args, **(kwargs or {}))

    def tolist(self):
        return self.cpu().tolist()

    def __deepcopy__(self, memo):
        copy = self.detach().clone()
        is_parameter = isinstance(self, torch.nn.Parameter)
        return torch.nn.Parameter(copy, self.requires_grad) if is_parameter else copy

    def __repr__(self):
        return f"OnDevice({self.host!r})"


def _compute(operation, *args, **kwargs):
    """Check one operation, and let the CPU do it."""
    name = operation.overloadpacket.__name__
    if name == "_has_compatible_shallow_copy_type":
        return all(isinstance(tensor, OnDevice) for tensor in args)
    tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
    stays = kwargs.get("device", DEVICE) in (DEVICE, torch.device("pretend"), None)
    _watch.operations += 1
    _check_placement(name, operation, args, kwargs, tensors)
    if _watch.step is not None:
        _check_replay(name, operation, args, kwargs, tensors, stays)

    inputs = {id(getattr(tensor, "host", tensor)): tensor for tensor in tensors}
    args, kwargs = tree_map_only(OnDevice, lambda tensor: tensor.host, (args, kwargs))
    if "device" in kwargs:
        kwargs["device"] = torch.device("cpu")
    result = operation(*args, **kwargs)
    if devices.is_limited(DEVICE) and stays:
        _check_apple(name, args, result)

    def wrap(host):
        same = inputs.get(id(host))
        if same is None or not operation._schema.is_mutable:
            return OnDevice(host) if stays else host
        if (same.shape, same.stride()) != (host.shape, host.stride()):  # as after `out=`
            same.data = OnDevice(host)
        return same

    return tree_map_only(torch.Tensor, wrap, result)


def _check_placement(name, operation, args, kwargs, tensors):
    on_host = [tensor for tensor in tensors if not isinstance(tensor, OnDevice)]
    if name in _INDEXING:  # the indices may come from the host
        on_host = [x for x in (args[0], *args[2:3]) if type(x) is torch.Tensor]
    if name not in _COPIES and any(tensor.ndim for tensor in on_host):
        _watch.fault(f"{name} mixes devices")
    if torch.Tag.nondeterministic_seeded in operation.tags and kwargs.get("generator") is None:
        _watch.fault(f"{name} draws from the device's global generator, which no run seeds")


def _check_replay(name, operation, args, kwargs, tensors, stays):
    masked = name in _INDEXING and any(i is not None and i.dtype == torch.bool for i in args[1])
    shaped_by_values = torch.Tag.dynamic_output_shape in operation.tags and name != "index"
    if masked or shaped_by_values or torch.Tag.data_dependent_output in operation.tags:
        _watch.fault(f"{name} makes a step wait for the device")
    on_host = [tensor for tensor in tensors if not isinstance(tensor, OnDevice)]
    if not stays or any(tensor.ndim or name in _COPIES for tensor in on_host):
        _watch.fault(f"{name} copies between host and device within a step")

    def frozen(leaf):
        if isinstance(leaf, torch.Tensor):
            return leaf.shape if isinstance(leaf, OnDevice) else leaf.tolist()
        return None if isinstance(leaf, _HostGenerator) else leaf

    _watch.step.append((name, repr([frozen(leaf) for leaf in tree_leaves((args, kwargs))])))


def _check_apple(name, args, result):
    if any(getattr(leaf, "dtype", None) == torch.float64 for leaf in tree_leaves(result)):
        _watch.fault("MPS has no float64")
    if name == "_adaptive_avg_pool2d":
        sides = zip(args[0].shape[-2:], args[1], strict=True)
        if any(max(pair) % min(pair) for pair in sides):
            _watch.fault("MPS pools only to a size that divides the input's")
    if name == "native_batch_norm_backward" and args[1].ndim == 4 and not args[1].is_contiguous():
        _watch.fault("MPS gives batch norm wrong gradients in channels-last")


def _fill(target, source):
    return _compute(torch.ops.aten.copy_.default, target, source)


# An operation that has no tensor on the device yet, such as `empty`, arrives here.
_ANY = torch.library.Library("_", "IMPL")
_ANY.fallback(_compute, "PrivateUse1")
# `torch.tensor` fills its result without asking the subclass.
_ATEN = torch.library.Library("aten", "IMPL")
_ATEN.impl("_copy_from", lambda source, target, *_: _fill(target, source), "PrivateUse1")


class _AnyGenerator(type(_HostGenerator)):
    def __instancecheck__(cls, value):
        return isinstance(value, _HostGenerator)


class Generator(_HostGenerator, metaclass=_AnyGenerator):
    """The CPU's generator, which claims whatever device it was made for."""

    device = None

    def __new__(cls, device="cpu"):
        generator = super().__new__(cls)
        generator.device = torch.device(device)
        return generator


class _Draws(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        generator = (kwargs or {}).get("generator")
        if generator is not None and generator.device.type != result.device.type:
            _watch.fault(f"{function.__name__} has a generator of another device")
        return result


def _replayed(step):
    """Watch a step. A graph repeats one for ever, so from the second on they must be alike."""
    steps = []

    def watched():
        _watch.step = [] if steps else None  # the first may set things up
        try:
            return step()
        finally:
            steps.append(_watch.step)
            _watch.step = None
            if len(steps) > 2 and steps[-1] != steps[-2]:
                change = next(p for p in itertools.zip_longest(*steps[-2:]) if p[0] != p[1])
                _watch.fault(f"a step changes in a way that no graph replays: {change}")

    return watched


@contextlib.contextmanager
def watch(limited=True):
    """Yield a `Watch` of what runs inside. Unless `limited`, the device has CUDA's abilities."""
    global _watch
    _watch, run = Watch(), Loop.run

    def watched_run(loop, step, *args, **options):
        replayed = loop.context.device.type == "pretend" and options.get("capturable", True)
        return run(loop, _replayed(step) if replayed else step, *args, **options)

    unlimited = devices._UNLIMITED + (() if limited else ("pretend",))
    with (
        mock.patch.object(Loop, "run", watched_run),
        mock.patch.object(torch, "Generator", Generator),
        mock.patch.object(devices, "_UNLIMITED", unlimited),
        _Draws(),
    ):
        yield _watch
