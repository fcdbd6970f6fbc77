"""Runs the dense parts of the models in ONNX Runtime, which on a CPU is about twice as fast.

Each part is traced from its torch definition when it is first called. All else stays in torch.
"""

import io
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from bcsr.modeling import MobilePyramid
from bcsr.modeling.proposal_heads.crop import CropBezierHead
from bcsr.modeling.proposal_heads.ribbon import RibbonHead
from bcsr.modeling.recognition_heads.conv_attention import ConvAttentionHead
from bcsr.modeling.sr_networks.unet import TextUNet
from bcsr.modeling.tp_transformer import TPTransformer

# Methods whose trace holds at every size. A subclass's might not.
_PARTS: dict[type, list[str]] = {
    ConvAttentionHead: ["forward", "encode", "classify"],
    CropBezierHead: ["regress"],
    MobilePyramid: ["forward"],
    RibbonHead: ["forward"],
    TextUNet: ["forward"],
    TPTransformer: ["blocks.forward"],
}
# On larger maps torch is as fast, and ONNX Runtime would never give their memory back.
MAX_ELEMENTS = 5_000_000
_TRACING = threading.Lock()  # torch's exporter has global state.
_SHARING = ContextVar("sharing", default=False)


class Traced:
    """Stands in for a module's method of (N, C, H, W) tensors, which gives a tensor or a dict."""

    def __init__(self, module: nn.Module, method: Callable[..., Any], threads: int) -> None:
        self._module, self._method, self._threads = module, method, threads
        self._graph = b""
        self._sessions: dict[int, Any] = {}  # By their number of threads.
        self._keys: list[str] = []

    def __call__(self, *args: Tensor | None) -> Any:
        large = any(x is not None and x.numel() > MAX_ELEMENTS for x in args)
        if large or torch.jit.is_tracing():  # One traced method may call another.
            return self._method(*args)
        threads = 1 if _SHARING.get() else self._threads
        with _TRACING:
            if threads not in self._sessions:
                self._graph = self._graph or self._trace(args)
                self._sessions[threads] = _session(self._graph, threads)
        feed = {f"x{i}": x.contiguous().numpy() for i, x in enumerate(args) if x is not None}
        outputs = map(torch.from_numpy, self._sessions[threads].run(None, feed))
        return dict(zip(self._keys, outputs, strict=True)) if self._keys else next(outputs)

    def _trace(self, args: tuple[Tensor | None, ...]) -> bytes:
        def call(*args: Tensor | None) -> Any:
            output = self._method(*args)
            self._keys = list(output) if isinstance(output, dict) else []
            return output

        holder: Any = nn.ModuleList([self._module]).eval()
        holder.forward = call
        names = [f"x{i}" for i, x in enumerate(args) if x is not None]
        file: Any = io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                holder,
                tuple(x if x is None else x[:1] for x in args),
                file,
                input_names=names,
                dynamic_axes={name: [0, 2, 3] for name in names},
                dynamo=False,
            )
        return bytes(file.getvalue())


def _session(graph: bytes, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would reserve a block for each new size.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def side_by_side[T, R](work: Callable[[T], R], shares: Sequence[T]) -> list[R]:
    """The result of each share, from a thread each, instead of all threads sharing each op.

    One thread's Python then runs while another's network does.
    """

    def run(share: T) -> R:
        _SHARING.set(True)
        with torch.inference_mode():
            return work(share)

    with ThreadPoolExecutor(len(shares)) as pool:
        return list(pool.map(run, shares))


def suits_onnx_runtime(model: nn.Module) -> bool:
    """Whether all of a model's weights are on the CPU, and in parts that can be traced."""
    parts = [part for part in model.modules() if type(part) in _PARTS]
    covered = {param for part in parts for param in part.parameters() if param.is_cpu}
    return covered.issuperset(model.parameters())


def use_onnx_runtime(model: nn.Module, threads: int) -> None:
    """Change a model on the CPU in place. It can no longer be trained, moved or exported."""
    for part in model.modules():
        for path in _PARTS.get(type(part), []):
            owner, _, name = path.rpartition(".")
            module = part.get_submodule(owner)
            setattr(module, name, Traced(module, getattr(module, name), threads))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Limit torch for a while. Its idle threads spin, on the cores that ONNX Runtime needs."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
