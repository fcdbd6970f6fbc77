"""Runs a model file's graphs in ONNX Runtime."""

import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnxruntime

from bcsr.errors import WeightsError

from .base import Network, Networks
from .model_file import ModelFile
from .workers import is_sharing

# For a program that imported ONNX Runtime before bcsr could set ORT_DISABLE_TELEMETRY.
onnxruntime.disable_telemetry_events()

# They move the work on colour planes to interleaved pixels, where it takes twenty times as long.
_HARMFUL = {"TransposeOptimizer", "TransposeOptimizer_CPUExecutionProvider"}


def open_session(graph: bytes, weights: Mapping[str, np.ndarray], threads: int) -> Any:
    """A session of a graph, and of the float32 weights that it names but does not hold."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would reserve a block for each new size.
    options.log_severity_level = 4  # Its errors are raised as well.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weight) for weight in weights.values()]
    options.add_external_initializers(list(weights), values)
    providers = ["CPUExecutionProvider"]
    return onnxruntime.InferenceSession(graph, options, providers, disabled_optimizers=_HARMFUL)


def run_session(session: Any, *arrays: np.ndarray) -> np.ndarray:
    """A graph's output. It may leave out the last inputs, as a restorer with no prior does."""
    feed = {spec.name: array for spec, array in zip(session.get_inputs(), arrays, strict=False)}
    return session.run(None, feed)[0]


class _Graph:
    """One network. Its sessions are opened when they are first needed."""

    def __init__(self, file: ModelFile, name: str, threads: int, float32: bool) -> None:
        self._file, self._name, self._threads = file, name, threads
        self._int8 = None if float32 else file.int8_graphs.get(name)
        self._sessions: dict[int, Any] = {}  # By their number of threads.
        self._lock = threading.Lock()

    def session(self) -> Any:
        threads = 1 if is_sharing() else self._threads
        with self._lock:
            if threads not in self._sessions:
                graph, weights = (self._int8, {}) if self._int8 else self._file.graph(self._name)
                try:
                    self._sessions[threads] = open_session(graph, weights, threads)
                except Exception as error:  # ONNX Runtime's errors have no other common base.
                    raise WeightsError(
                        f"{self._file.path} holds a graph that cannot run: {str(error)[:300]}"
                    ) from error
            return self._sessions[threads]

    def __call__(self, *arrays: np.ndarray) -> np.ndarray:
        return run_session(self.session(), *arrays)


def onnx_networks(file: ModelFile, threads: int, float32: bool, eager: bool) -> Networks:
    """The networks of a file that carries graphs. With `eager`, a broken one is found now."""
    graphs = {name: _Graph(file, name, threads, float32) for name in file.networks}
    if eager:
        for name, graph in graphs.items():
            graph.session()
            if name in file.int8_graphs and not float32:  # Only its twin uses the file's weights.
                _Graph(file, name, 1, float32=True).session()
    return {name: Network(graph, file.networks[name]["settings"]) for name, graph in graphs.items()}
