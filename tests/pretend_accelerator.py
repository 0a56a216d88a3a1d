"""A device that computes on the CPU, and raises on what CUDA or MPS would get wrong.

| Rule | Real device |
|---|---|
| Tensors of two devices do not mix, and `.numpy()` needs `.cpu()` | Both |
| An attention mask begins at a multiple of 16 bytes | CUDA |
| transformers fetches no kernel from the Hub | CUDA |
| There is no float64 | MPS |
| The source of a `non_blocking` copy lives until the host has waited for the device | MPS |
| It has a random generator of its own, which `torch.utils.checkpoint` does not restore | MPS |

`counts` holds its attention calls, and each kind of moment at which the host would wait for CUDA.
torch cannot forget a backend, so `install` is for a process of its own.
"""

import sys
import weakref
from collections import Counter
from contextlib import contextmanager, nullcontext
from functools import wraps

import torch
import transformers.modeling_utils
from lightning import Trainer
from lightning.pytorch.accelerators import CPUAccelerator
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.strategies import SingleDeviceStrategy
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode

NAME = "pretend"
aten = torch.ops.aten
_TAKE_HOST_INDICES = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)
counts = Counter()
_generator = torch.Generator()
_sources_of_copies_under_way = []
_keep_alive = []  # torch drops a registration with its Python object


class DeviceFault(RuntimeError):
    pass


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]

    def manual_seed_all(self, seed):
        _generator.manual_seed(seed)

    def get_rng_state(self, device=None):
        return _generator.get_state()

    def set_rng_state(self, state, device=None):
        _generator.set_state(state)


class DeviceTensor(torch.Tensor):
    """Says that it is on the device. Its values are in `on_host`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, on_host):
        if on_host.dtype == torch.float64:
            raise DeviceFault("MPS has no float64.")
        layout = on_host.shape, on_host.stride(), on_host.storage_offset()
        tensor = torch.Tensor._make_wrapper_subclass(cls, *layout, dtype=on_host.dtype, device=f"{NAME}:0")
        tensor.on_host = on_host
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def __repr__(self):
        return f"DeviceTensor({self.on_host!r})"

    def __reduce_ex__(self, protocol):
        return self.cpu().__reduce_ex__(protocol)

    def tolist(self):
        return self.cpu().tolist()


class _Factories(TorchDispatchMode):
    """Sees the operations that have no DeviceTensor among their arguments, such as `zeros(device=...)`."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


def _leaves(tree):
    """Every operation passes here, and torch's own `tree_leaves` and `tree_map_only` take most of its time."""
    found = []
    for each in tree.values() if type(tree) is dict else tree:
        found += _leaves(each) if isinstance(each, (list, tuple, dict)) else (each,)
    return found


def _mapped(kind, function, tree):
    if isinstance(tree, kind):
        return function(tree)
    if type(tree) is dict:
        return {name: _mapped(kind, function, each) for name, each in tree.items()}
    return type(tree)([_mapped(kind, function, each) for each in tree]) if isinstance(tree, (list, tuple)) else tree


def _compute(operation, args, kwargs):
    inputs = [each for each in _leaves((args, kwargs)) if isinstance(each, DeviceTensor)]
    if operation is aten.copy_.default:
        ends_on_device = isinstance(args[0], DeviceTensor)
    else:
        ends_on_device = kwargs["device"].type == NAME if kwargs.get("device") else bool(inputs)
        if inputs:
            _require_one_device(operation, args, kwargs)
    if not inputs and not ends_on_device:
        return operation(*args, **kwargs)
    if not inputs and kwargs.get("non_blocking") and not _called_by_lightning():
        _sources_of_copies_under_way.append(weakref.ref(args[0].untyped_storage()))
    if not ends_on_device or operation is aten._local_scalar_dense.default:
        _wait_for_device()
    _count_waits(operation, args, kwargs, bool(inputs), ends_on_device)

    args, kwargs = _mapped(DeviceTensor, lambda each: each.on_host, (args, kwargs))
    if kwargs.get("device"):
        kwargs["device"] = torch.device("cpu")
    with _own_generator() if torch.Tag.nondeterministic_seeded in operation.tags else nullcontext():
        result = operation(*args, **kwargs)
    if not ends_on_device:
        return result
    changed_in_place = {id(each.on_host): each for each in inputs}
    return _mapped(
        torch.Tensor,
        lambda each: changed_in_place[id(each)] if id(each) in changed_in_place else DeviceTensor(each),
        result,
    )


def _require_one_device(operation, args, kwargs):
    operands = (args[0], args[2:]) if operation.overloadpacket in _TAKE_HOST_INDICES else (args, kwargs)
    for each in _leaves(operands):
        if isinstance(each, torch.Tensor) and not isinstance(each, DeviceTensor) and each.ndim:
            raise DeviceFault(f"{operation} is given tensors of two devices.")


def _count_waits(operation, args, kwargs, reads_device, ends_on_device):
    host_tensors = [each for each in _leaves(args) if type(each) is torch.Tensor]
    if not ends_on_device or torch.Tag.data_dependent_output in operation.tags:
        counts["reads"] += 1
    elif operation.overloadpacket in _TAKE_HOST_INDICES:
        if any(each.dtype == torch.bool for each in _leaves(args[1]) if each is not None):
            counts["reads"] += operation.overloadpacket is aten.index  # the host needs the result's size
        counts["blocking copies"] += any(each.ndim for each in host_tensors)
    elif torch.Tag.dynamic_output_shape in operation.tags:
        counts["reads"] += 1
    elif host_tensors and (not reads_device or operation is aten.copy_.default) and not kwargs.get("non_blocking"):
        counts["blocking copies"] += _caller().f_code.co_name != "to_device"  # which blocks on MPS, and not on CUDA


def _caller():
    frame = sys._getframe()
    while frame.f_globals["__name__"].partition(".")[0] in (__name__, "torch"):
        frame = frame.f_back
    return frame


def _called_by_lightning():
    """Lightning knows that MPS needs blocking copies, but not that this device does."""
    return _caller().f_globals["__name__"].startswith("lightning")


def _wait_for_device():
    freed = any(source() is None for source in _sources_of_copies_under_way)
    _sources_of_copies_under_way.clear()
    if freed:
        raise DeviceFault("The source of a non_blocking copy was freed before MPS would have read it.")


@contextmanager
def _own_generator():
    of_host = torch.get_rng_state()
    torch.set_rng_state(_generator.get_state())
    try:
        yield
    finally:
        _generator.set_state(torch.get_rng_state())
        torch.set_rng_state(of_host)


def _register_kernels():
    """`torch.tensor(device=...)` and indexing by a list reach these two without passing through Python's dispatch."""

    def empty_strided(size, stride, dtype=None, **placement):
        return DeviceTensor(torch.empty_strided(size, stride, dtype=dtype))

    def copy_from(source, target, non_blocking=False):
        counts["blocking copies"] += 1
        getattr(target, "on_host", target).copy_(getattr(source, "on_host", source))
        return target

    kernels = torch.library.Library("aten", "IMPL", "PrivateUse1")
    kernels.impl("empty_strided", empty_strided)
    kernels.impl("_copy_from", copy_from)
    _keep_alive.append(kernels)


def _register_autocast():
    """As on CUDA, products run in bf16, while norms and softmax return fp32. All else is left as it is."""
    autocast = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)

    def casting(operation, dtype):
        def kernel(*args, **kwargs):
            with torch._C._ExcludeDispatchKeyGuard(autocast):
                cast = _mapped(
                    torch.Tensor, lambda each: each.to(dtype) if each.is_floating_point() else each, (args, kwargs)
                )
                return operation(*cast[0], **cast[1])

        return kernel

    others = torch.library.Library("_", "IMPL")
    others.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
    kernels = torch.library.Library("aten", "IMPL", "AutocastPrivateUse1")
    for operation in (aten.linear.default, aten.matmul.default, aten.scaled_dot_product_attention.default):
        kernels.impl(operation, casting(operation, torch.bfloat16))
    for operation in (aten.layer_norm.default, aten.softmax.int, aten.log_softmax.int):
        kernels.impl(operation, casting(operation, torch.float32))
    _keep_alive.extend([others, kernels])


def _require_aligned_masks():
    attention = torch.nn.functional.scaled_dot_product_attention

    def checked(query, key, value, attn_mask=None, *args, **kwargs):
        counts["attention calls"] += isinstance(query, DeviceTensor)
        # ATen makes an aligned copy of a boolean mask, and of one with a stride that is no multiple of 8.
        if isinstance(attn_mask, DeviceTensor) and attn_mask.is_floating_point():
            is_copied = any(stride % 8 for stride in attn_mask.stride()[:-1])
            if not is_copied and attn_mask.storage_offset() * attn_mask.element_size() % 16:
                raise DeviceFault("CUDA's attention kernel is given a mask that is not aligned to 16 bytes.")
        return attention(query, key, value, attn_mask, *args, **kwargs)

    torch.nn.functional.scaled_dot_product_attention = checked


def _refuse_hub_kernels():
    kernelize = transformers.modeling_utils.kernelize

    def checked(model, *args, **kwargs):
        if model.device.type == NAME:
            raise DeviceFault("On CUDA, transformers would now fetch kernels from the Hub.")
        return kernelize(model, *args, **kwargs)

    transformers.modeling_utils.kernelize = checked


class _Accelerator(CPUAccelerator):
    def setup_device(self, device):
        pass


def _make_it_the_default():
    build = Trainer.__init__

    @wraps(build)
    def on_device(trainer, **settings):
        if settings.get("accelerator", "auto") == "auto":
            settings["strategy"] = SingleDeviceStrategy(f"{NAME}:0", accelerator=_Accelerator())
            if settings.get("precision") == "bf16-mixed":
                settings["plugins"] = [*settings.get("plugins", []), MixedPrecision(settings.pop("precision"), NAME)]
        build(trainer, **settings)

    Trainer.__init__ = on_device
    torch.accelerator.current_accelerator = lambda check_available=False: torch.device(NAME, 0)


def install():
    backend_registration._setup_privateuseone_for_python_backend(NAME, _Backend())
    torch.autograd.set_multithreading_enabled(False)  # a backward thread would not see the dispatch mode
    _register_kernels()
    _register_autocast()
    _require_aligned_masks()
    _refuse_hub_kernels()
    _make_it_the_default()
    _Factories().__enter__()
