"""Turns a SmolLM model's safetensors into a 4-bit GGUF file, without torch.

Weights are quantised a slice at a time, so this needs little memory and no full-size copy.
"""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from numpy.typing import NDArray

from stepstack.core.errors import UsageError

_SLICE = 1 << 17
"""Weights at a time: few enough to stay in the processor's cache."""
_STORAGE = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


@dataclass(frozen=True)
class _Tensor:
    name: str
    file: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]
    rotary_heads: int

    @property
    def quantisation(self) -> Quantisation:
        if len(self.shape) == 1 or self.shape[-1] % 32:
            return Quantisation.F32
        # Every token passes through these, so they keep more bits.
        sensitive = self.name in ("token_embd.weight", "output.weight")
        return Quantisation.Q8_0 if sensitive else Quantisation.Q4_0

    @property
    def stored_shape(self) -> tuple[int, ...]:
        return gguf.quant_shape_to_byte_shape(self.shape, self.quantisation)


def architecture_of(folder: Path) -> tuple[gguf.MODEL_ARCH, str]:
    """Return the architecture and llama.cpp's name for the tokenizer, from the JSON files."""
    config = _json(folder, "config.json")
    rules = json.dumps(_json(folder, "tokenizer.json").get("pre_tokenizer"))
    if not config.get("rope_scaling"):
        if config.get("model_type") == "smollm3":
            return gguf.MODEL_ARCH.SMOLLM3, "llama-bpe"
        if config.get("model_type") == "llama" and '"Digits"' in rules:
            return gguf.MODEL_ARCH.LLAMA, "smollm"
    raise UsageError(
        f"Only SmolLM models can be converted, and this one is of type {config.get('model_type')}. "
        "Set local_model to a GGUF file or to a Hugging Face repository of GGUF files."
    )


def convert(folder: Path, target: Path, progress: Callable[[float], None]) -> None:
    """Write the model as a GGUF file. `progress` is called often, and may raise to stop it."""
    architecture, rules = architecture_of(folder)
    config = _json(folder, "config.json")
    with closing(gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])) as writer:
        try:
            tensors = list(_tensors(folder, architecture, config))
            _describe_model(writer, config)
            _describe_tokenizer(writer, folder, config, rules)
        except (KeyError, ValueError, TypeError) as error:
            raise _damaged(folder, repr(error)) from None
        for tensor in tensors:
            shape = tensor.stored_shape
            writer.add_tensor_info(
                tensor.name, shape, np.dtype(np.uint8), math.prod(shape), tensor.quantisation
            )
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        done, total = 0, sum(math.prod(tensor.shape) for tensor in tensors)
        for tensor in tensors:
            parts = []
            for weights in _slices(tensor):
                parts.append(gguf.quantize(weights, tensor.quantisation))
                done += weights.size
                progress(done / total)
            writer.write_tensor_data(np.concatenate(parts))


def _damaged(folder: Path, detail: str) -> UsageError:
    return UsageError(
        f"The model in {folder} is incomplete or damaged ({detail}). Delete it and fetch it again."
    )


def _json(folder: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / name).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise _damaged(folder, f"{name} cannot be read") from None


def _describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    heads = config["num_attention_heads"]
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any], rules: str
) -> None:
    tokenizer, kinds = _json(folder, "tokenizer.json"), gguf.TokenType
    tokens = {at: (text, kinds.NORMAL) for text, at in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = kinds.CONTROL if added["special"] else kinds.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    ordered = [tokens.get(at, (f"[PAD{at}]", kinds.UNUSED)) for at in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(rules)
    writer.add_token_list([text for text, _ in ordered])
    writer.add_token_types([int(kind) for _, kind in ordered])
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if (template := folder / "chat_template.jinja").exists():
        writer.add_chat_template(template.read_text(encoding="utf-8"))
    else:
        writer.add_chat_template(_json(folder, "tokenizer_config.json")["chat_template"])


def _tensors(
    folder: Path, architecture: gguf.MODEL_ARCH, config: dict[str, Any]
) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise _damaged(folder, "there are no safetensors files")
    for file in files:
        size = file.stat().st_size
        with file.open("rb") as stream:
            length = int.from_bytes(stream.read(8), "little")
            header = json.loads(stream.read(min(length, size)))
        header.pop("__metadata__", None)
        for key, entry in header.items():
            name = names.get_name(key, try_suffixes=(".weight",))
            start, end = (8 + length + offset for offset in entry["data_offsets"])
            if name is None or entry["dtype"] not in _STORAGE or end > size:
                raise _damaged(folder, f"{key} in {file.name} cannot be used")
            rotary = heads.get(key.split(".")[-2], 0)
            yield _Tensor(name, file, start, entry["dtype"], tuple(entry["shape"]), rotary)


def _slices(tensor: _Tensor) -> Iterator[NDArray[np.float32]]:
    storage = np.dtype(_STORAGE[tensor.dtype])
    width, rows = tensor.shape[-1], math.prod(tensor.shape[:-1])
    step = rows // tensor.rotary_heads if tensor.rotary_heads else max(1, _SLICE // width)
    with tensor.file.open("rb") as stream:
        stream.seek(tensor.offset)
        for row in range(0, rows, step):
            data = stream.read(min(step, rows - row) * width * storage.itemsize)
            raw = np.frombuffer(data, storage).reshape(-1, width)
            if tensor.rotary_heads:
                # A head's rotary pairs come in two halves, and llama.cpp interleaves them.
                raw = raw.reshape(2, -1, width).swapaxes(0, 1).reshape(-1, width)
            if tensor.dtype == "BF16":
                yield (raw.astype(np.uint32) << 16).view(np.float32)
            else:
                yield raw.astype(np.float32)
