"""A SmolLM3 with random weights, laid out as on Hugging Face."""

import json

import numpy as np
from gguf.vocab import bytes_to_unicode

WIDTH, HEADS = 64, 2
SPECIAL = ["<|im_start|>", "<|im_end|>"]
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.content }}<|im_end|>{% endfor %}<|im_start|>"


def write_tiny_model(folder, model_type="smollm3"):
    """Returns the weights by name."""
    vocabulary = [*bytes_to_unicode().values(), "ab"]
    size = len(vocabulary) + len(SPECIAL)
    shapes = {"model.embed_tokens": (size, WIDTH), "model.norm": (WIDTH,), "lm_head": (size, WIDTH)}
    for part in ("input_layernorm", "post_attention_layernorm"):
        shapes[f"model.layers.0.{part}"] = (WIDTH,)
    for part in [f"self_attn.{x}" for x in "qkvo"] + [f"mlp.{x}" for x in ("gate", "up", "down")]:
        shapes[f"model.layers.0.{part}_proj"] = (WIDTH, WIDTH)
    random, header, data, weights = np.random.default_rng(0), {}, b"", {}
    for name, shape in shapes.items():
        values = random.normal(0, 0.2, shape).astype(np.float32)
        if name == "lm_head":
            values[94:] = 0  # It writes printable ASCII and never ends its turn.
        halves = (values.view(np.uint32) >> 16).astype("<u2")
        weights[name] = (halves.astype(np.uint32) << 16).view(np.float32)
        offsets = [len(data), len(data) + halves.nbytes]
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
        data += halves.tobytes()
    config = {
        "model_type": model_type,
        "vocab_size": size,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": HEADS,
        "num_key_value_heads": HEADS,
        "max_position_embeddings": 4096,
        "rope_theta": 10000.0,
        "rms_norm_eps": 1e-6,
        "bos_token_id": size - 2,
        "eos_token_id": size - 1,
    }
    tokenizer = {
        "model": {"vocab": {text: n for n, text in enumerate(vocabulary)}, "merges": [["a", "b"]]},
        "added_tokens": [
            {"id": n, "content": text, "special": True} for n, text in enumerate(SPECIAL, size - 2)
        ],
    }
    folder.mkdir()
    head = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(len(head).to_bytes(8, "little") + head + data)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return weights
