"""A scripted `Stream` as the Responses, Anthropic and Gemini APIs would send it.

The events have the names, order and fields of the real services' streams.
"""

import base64
import json

SIGNATURE = base64.b64encode(b"signed by the model").decode()
COUNTS = {"fresh": 100, "cached": 2000, "written": 30, "thought": 20}


def api_of(path):
    """Return the API whose request path this is, or None."""
    ends = {"/v1/responses": "responses", "/v1/messages": "anthropic", "GenerateContent": "gemini"}
    return next((api for end, api in ends.items() if path.endswith(end)), None)


def prompt_of(body):
    """Return all the text of a request to any of these APIs, with the system's first."""
    names = ("system", "instructions", "systemInstruction", "input", "messages", "contents")
    return "\n\n".join(_texts([body.get(name) for name in names]))


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, dict):
        yield from value.get("functionResponse", {}).get("response", {}).values()
        for name in ("text", "content", "parts", "output"):
            yield from _texts(value.get(name))


def events_of(api, reply, turn):
    """Return the stream's bytes. `turn` makes the ids unique."""
    if api == "gemini":
        return b"".join(f"data: {json.dumps(each)}\r\n\r\n".encode() for each in _gemini(reply))
    events = _anthropic(reply, turn) if api == "anthropic" else _responses(reply, turn)
    return b"".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n".encode() for e in events)


def _pieces(text):
    size = max(7, len(text) // 50)
    return [text[at : at + size] for at in range(0, len(text), size)]


def _anthropic(reply, turn):
    usage = {
        "input_tokens": COUNTS["fresh"],
        "cache_creation_input_tokens": 0,
        "cache_read_input_tokens": COUNTS["cached"],
        "output_tokens": 0,
    }
    message = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "model": "claude"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "ping"}
    blocks = []
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": each} for each in _pieces(reply.reasoning)]
        deltas.append({"type": "signature_delta", "signature": SIGNATURE})
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [{"type": "text_delta", "text": each} for each in _pieces(reply.text)]
        blocks.append(({"type": "text", "text": ""}, deltas))
    for n, (name, arguments) in enumerate(reply.calls):
        block = {"type": "tool_use", "id": f"toolu_{turn}_{n}", "name": name, "input": {}}
        pieces = ["", *_pieces(arguments)]
        blocks.append((block, [{"type": "input_json_delta", "partial_json": p} for p in pieces]))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield from reply.before
    if reply.finish:
        reasons = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}
        delta = {"stop_reason": reasons.get(reply.finish, "end_turn"), "stop_sequence": None}
        written = {"output_tokens": COUNTS["written"] + COUNTS["thought"]}
        yield {"type": "message_delta", "delta": delta, "usage": usage | written}
        yield {"type": "message_stop"}


def _responses(reply, turn):
    response = {"id": f"resp_{turn}", "object": "response", "created_at": 1, "model": "gpt"}
    events = [
        {
            "type": f"response.{stage}",
            "response": response | {"status": "in_progress", "output": []},
        }
        for stage in ("created", "in_progress")
    ]
    items = list(_response_items(reply, turn))
    for index, (begun, changes, whole) in enumerate(items):
        place = {"output_index": index}
        events.append({"type": "response.output_item.added", "item": begun, **place})
        events += [change | place | {"item_id": begun["id"]} for change in changes]
        events.append({"type": "response.output_item.done", "item": whole, **place})
    events += reply.before
    if reply.finish:
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(
            reply.finish
        )
        status = "incomplete" if reason else "completed"
        usage = {
            "input_tokens": COUNTS["fresh"] + COUNTS["cached"],
            "input_tokens_details": {"cached_tokens": COUNTS["cached"]},
            "output_tokens": COUNTS["written"] + COUNTS["thought"],
            "output_tokens_details": {"reasoning_tokens": COUNTS["thought"]},
            "total_tokens": sum(COUNTS.values()),
        }
        response |= {"status": status, "output": [whole for *_, whole in items], "usage": usage}
        response["incomplete_details"] = reason and {"reason": reason}
        events.append({"type": f"response.{status}", "response": response})
    return [event | {"sequence_number": n} for n, event in enumerate(events)]


def _response_items(reply, turn):
    """Yield each output item as it begins, the events that fill it, and the item when whole."""
    if reply.reasoning:
        begun = {"id": f"rs_{turn}", "type": "reasoning", "summary": []}
        part = {"type": "summary_text", "text": ""}
        changes = [{"type": "response.reasoning_summary_part.added", "part": part}] + [
            {"type": "response.reasoning_summary_text.delta", "delta": each}
            for each in _pieces(reply.reasoning)
        ]
        whole = {"summary": [part | {"text": reply.reasoning}], "encrypted_content": SIGNATURE}
        yield begun, [change | {"summary_index": 0} for change in changes], begun | whole
    if reply.text:
        phase = "commentary" if reply.calls else "final_answer"
        begun = {"id": f"msg_{turn}", "type": "message", "role": "assistant", "phase": phase}
        part = {"type": "output_text", "annotations": [], "logprobs": [], "text": ""}
        changes = [
            {"type": "response.content_part.added", "part": part},
            *({"type": "response.output_text.delta", "delta": p} for p in _pieces(reply.text)),
            {"type": "response.output_text.done", "text": reply.text},
        ]
        yield (
            begun | {"status": "in_progress", "content": []},
            [change | {"content_index": 0, "logprobs": []} for change in changes],
            begun | {"status": "completed", "content": [part | {"text": reply.text}]},
        )
    for n, (name, arguments) in enumerate(reply.calls):
        ids = {"id": f"fc_{turn}_{n}", "call_id": f"call_{turn}_{n}"}
        begun = {"type": "function_call", "name": name, "arguments": "", **ids}
        kind = "response.function_call_arguments"
        changes = [{"type": f"{kind}.delta", "delta": each} for each in _pieces(arguments)]
        changes.append({"type": f"{kind}.done", "arguments": arguments})
        yield begun, changes, begun | {"status": "completed", "arguments": arguments}


def _gemini(reply):
    parts = [{"text": each, "thought": True} for each in _pieces(reply.reasoning)]
    parts += [{"text": each} for each in _pieces(reply.text)]
    for n, (name, arguments) in enumerate(reply.calls):
        signed = {} if n else {"thoughtSignature": SIGNATURE}
        parts.append({"functionCall": {"name": name, "args": json.loads(arguments)}, **signed})
    usage = {
        "promptTokenCount": COUNTS["fresh"] + COUNTS["cached"],
        "cachedContentTokenCount": COUNTS["cached"],
        "candidatesTokenCount": COUNTS["written"],
        "thoughtsTokenCount": COUNTS["thought"],
        "totalTokenCount": sum(COUNTS.values()),
    }
    candidates = [{"content": {"parts": [part], "role": "model"}, "index": 0} for part in parts]
    if reply.finish:
        reasons = {"length": "MAX_TOKENS", "content_filter": "RECITATION"}
        candidates = candidates or [{"index": 0}]
        candidates[-1]["finishReason"] = reasons.get(reply.finish, "STOP")
    for candidate in candidates:
        yield {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "gemini"}
    yield from reply.before
