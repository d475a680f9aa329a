"""Turns the result of an MCP call into text and images for the model."""

import base64
import json

from mcp import types

from stepstack.context.images import image_from
from stepstack.core.errors import InvalidReply
from stepstack.core.messages import Image
from stepstack.tools.tool_protocol import Effect

MOST_IMAGES = 8


def effect_of(result: types.CallToolResult) -> Effect:
    """Return what the model is told. Raises InvalidReply if the tool reported an error."""
    parts = [_part(block) for block in result.content]
    texts = [part for part in parts if isinstance(part, str)]
    images = [part for part in parts if isinstance(part, Image)]
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:
        texts.append(json.dumps(result.structured_content, indent=1, ensure_ascii=False))
    if result.is_error:
        raise InvalidReply("\n".join(texts) or "The tool failed, and gave no reason.")
    if images:
        texts.append(f"[Images: {min(len(images), MOST_IMAGES)} of {len(images)} attached]")
    return Effect(text="\n".join(texts), images=tuple(images[:MOST_IMAGES]))


def _part(block: types.ContentBlock) -> str | Image:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent():
            return _image(block.data, "An image")
        case types.ResourceLink():
            return f"[Resource {block.uri}: {block.description or block.name}]"
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[Resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
            return _image(resource.blob, f"The binary resource {resource.uri}")
    return f"[Content of the type {block.type} was left out]"


def _image(encoded: str, name: str) -> str | Image:
    try:
        return image_from(name, base64.b64decode(encoded))
    except (InvalidReply, ValueError):
        return f"[{name} was left out: only PNG, JPEG, GIF and WebP images of up to 5 MB are shown]"
