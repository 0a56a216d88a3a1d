"""A text encoder as one ONNX graph, from token ids to the pooled and projected vector."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...errors import RunError
from . import backbones, modules
from .encoder import TextEncoder
from .forward import pool

FILE = "onnx/model.onnx"  # where the Hub's libraries look
_TEXTS_A_BATCH = 32
_LARGEST_FILE = 2**31 - 2**27  # protobuf's limit, less room for the graph. Larger weights get a file of their own.


class _Padded(nn.Module):
    def __init__(self, encoder: TextEncoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Tensor, attention_mask: Tensor, pooling_mask: Tensor | None = None) -> Any:
        backbone = self.encoder.backbone
        if backbones.is_static(backbone):
            states = nn.functional.embedding(input_ids, backbone.weight)
        else:
            states = backbone(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        pooled = pool(states, (attention_mask if pooling_mask is None else pooling_mask) > 0, self.encoder.pooling)
        return states, self.encoder.apply_head(pooled)


def write_onnx(encoder: TextEncoder, folder: Path, int8: bool) -> None:
    """The graph has the input `pooling_mask` only if the model leaves prompts out of its pooling."""
    file = folder / FILE
    file.parent.mkdir(exist_ok=True)
    is_large = sum(4 * weight.numel() for weight in encoder.parameters()) > _LARGEST_FILE
    if not int8:
        _export(encoder, file, is_large)
        return
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        _export(encoder, Path(scratch, "fp32.onnx"), is_large)
        graph = onnx.load(Path(scratch, "fp32.onnx"))
        del graph.graph.value_info[:]  # the quantiser transposes weights, and then trips over their recorded shapes
        # Seven bits, since a processor without VNNI overflows on eight. A scale for each channel makes up for it.
        quantize_dynamic(graph, file, per_channel=True, reduce_range=True, use_external_data_format=is_large)


def _export(encoder: TextEncoder, file: Path, is_large: bool) -> None:
    inputs = _inputs(encoder, encoder.tokenizer(["a", "a a a a a", "a a"]), None)
    names = ["input_ids", "attention_mask", *([] if modules.pools_prompts(encoder.model) else ["pooling_mask"])]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                _Padded(encoder).eval(),
                tuple(torch.from_numpy(inputs[name]) for name in names),
                file,
                input_names=names,
                output_names=["last_hidden_state", "sentence_embedding"],
                dynamic_shapes=[{0: "texts", 1: "tokens"} for _ in names],
                external_data=is_large,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).partition("\n")[0]
        raise RunError(
            f"torch cannot write this model as ONNX ({cause}). Use --format sentence-transformers."
        ) from error


def open_onnx(folder: Path) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(folder / FILE, providers=["CPUExecutionProvider"])


def encode_with_onnx(session: Any, encoder: TextEncoder, texts: Sequence[str], language: str | None = None) -> Tensor:
    """[texts, dimension] vectors from the graph. The encoder only tokenises."""
    sequences, vectors = encoder.tokenizer(texts, language), np.empty((len(texts), encoder.dimension), np.float32)
    order = np.argsort([len(sequence) for sequence in sequences], kind="stable")
    for first in range(0, len(order), _TEXTS_A_BATCH):
        rows = order[first : first + _TEXTS_A_BATCH]
        inputs = _inputs(encoder, [sequences[row] for row in rows], language)
        (vectors[rows],) = session.run(
            ["sentence_embedding"], {each.name: inputs[each.name] for each in session.get_inputs()}
        )
    return torch.from_numpy(vectors)


def _inputs(encoder: TextEncoder, sequences: list[list[int]], language: str | None) -> dict[str, np.ndarray]:
    lengths = np.array([len(sequence) for sequence in sequences])
    positions = np.arange(max(lengths.max(), 1))
    is_real = positions < lengths[:, None]
    ids = np.full(is_real.shape, encoder.tokenizer.pad_id, dtype=np.int64)
    ids[is_real] = [token for sequence in sequences for token in sequence]
    is_pooled = is_real & (positions >= encoder.unpooled_tokens(language))
    return {"input_ids": ids, "attention_mask": is_real.astype(np.int64), "pooling_mask": is_pooled.astype(np.int64)}
