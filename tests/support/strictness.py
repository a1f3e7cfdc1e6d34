"""The requests that the real API refuses."""

import base64
import io
import json
import re

from PIL import Image

from tests.support.replies import Fail, blocks_of, signature

FIELDS = {
    "billing_policy", "cache_control", "compaction", "container", "context_management", "diagnostics", "fallbacks",
    "inference_geo", "max_tokens", "mcp_servers", "messages", "metadata", "model", "output_config", "service_tier",
    "speed", "stop_sequences", "stream", "system", "temperature", "thinking", "tool_choice", "tools", "top_k", "top_p",
}  # fmt: skip
_VERSIONS = {
    "haiku": ("4-5", "5-5"),
    "sonnet": ("4-0", "4-5", "4-6", "5", "5-5", "5-6"),
    "opus": ("4-0", "4-1", "4-5", "4-6", "4-7", "4-8", "5", "5-5", "5-6"),
    "fable": ("5", "5-1", "5-2"),
    "mythos": ("5", "5-1", "5-2"),
}
MODELS = frozenset(f"claude-{family}-{version}" for family, versions in _VERSIONS.items() for version in versions)
BOUNDS = {
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "maxItems",
}
MAX_MARKERS, MAX_OPTIONAL, MAX_UNIONS = 4, 24, 16
MAX_REQUEST_BYTES, MAX_IMAGES, MAX_IMAGE_BYTES = 32_000_000, 100, 5 * 1024 * 1024
MAX_EDGE, MANY_IMAGES, MAX_EDGE_OF_MANY = 8000, 20, 2000
MEDIA_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def refusal(body, models):
    """The error for a request that the real API would not serve; None for a good one."""
    if re.sub(r"-\d{8}$", "", str(body.get("model"))) not in models:
        return Fail(404, "not_found_error", f"model: {body.get('model')}")
    if len(json.dumps(body, ensure_ascii=False).encode(errors="replace")) > MAX_REQUEST_BYTES:
        return Fail(413, "request_too_large", "Request exceeds the maximum allowed number of bytes.")
    for problems in (_of_fields, _of_messages, _of_images, _of_model, _of_schema):
        for problem in problems(body):
            return Fail(400, "invalid_request_error", problem)
    return None


def _objects(value):
    if isinstance(value, dict):
        yield value
    if not isinstance(value, dict | list):
        return
    for inner in value.values() if isinstance(value, dict) else value:
        yield from _objects(inner)


def _of_fields(body):
    for name in body.keys() - FIELDS:
        yield f"{name}: Extra inputs are not permitted"
    for name in ("max_tokens", "messages"):
        if not body.get(name):
            yield f"{name}: Field required"


def _of_messages(body):
    blocks = [*blocks_of(body.get("system", [])), *(b for m in body["messages"] for b in blocks_of(m["content"]))]
    if any(block["type"] == "text" and not block["text"] for block in blocks):
        yield "text content blocks must be non-empty"
    if sum("cache_control" in part for part in (*blocks, *body.get("tools", []))) > MAX_MARKERS:
        yield f"A maximum of {MAX_MARKERS} blocks with cache_control may be provided"
    for number, message in enumerate(body["messages"]):
        for block in (block for block in blocks_of(message["content"]) if block["type"] == "thinking"):
            if block["signature"] != signature(block["thinking"], body["messages"][:number]):
                yield f"messages.{number}: Invalid `signature` in `thinking` block"


def images_in(body):
    """The source of each image in a request, those in tool results included."""
    blocks = [block for message in body["messages"] for block in blocks_of(message["content"])]
    blocks += [
        inner for block in blocks if block["type"] == "tool_result" for inner in blocks_of(block.get("content", []))
    ]
    return [block["source"] for block in blocks if block["type"] == "image"]


def _of_images(body):
    sources = images_in(body)
    if len(sources) > MAX_IMAGES:
        yield f"too many images: {len(sources)} > {MAX_IMAGES}"
    most_pixels = MAX_EDGE_OF_MANY if len(sources) > MANY_IMAGES else MAX_EDGE
    for source in sources:
        if source["media_type"] not in MEDIA_TYPES:
            yield f"image.source.base64.media_type: Input should be one of {MEDIA_TYPES}"
        if len(source["data"]) > MAX_IMAGE_BYTES:
            yield "image exceeds 5 MB maximum"
        try:
            image = Image.open(io.BytesIO(base64.b64decode(source["data"], validate=True)))
            image.load()
        except (OSError, ValueError):
            yield "Could not process image"
            continue
        if image.get_format_mimetype() != source["media_type"]:
            yield f"Image does not match the provided media type {source['media_type']}"
        if max(image.size) > most_pixels:
            yield f"At least one of the image dimensions exceed max allowed size: {most_pixels} pixels"


def _of_model(body):
    if not re.match(r"claude-\w+-5", body["model"]):
        return
    thinking = body.get("thinking", {})
    for name in {"temperature", "top_p", "top_k", "budget_tokens"} & {*body, *thinking}:
        yield f"`{name}` is not supported for this model"
    if body["messages"][-1]["role"] == "assistant":
        yield "This model does not support a last message from the assistant"
    if re.match(r"claude-(sonnet|opus)-5-[5-9]", body["model"]):
        if thinking.get("type") == "disabled":
            yield "thinking cannot be disabled for this model"
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            yield "forced tool use is not supported for this model"


def _of_schema(body):
    schema = body.get("output_config", {}).get("format", {}).get("schema", {})
    optional = unions = 0
    for node in _objects(schema):
        if node.get("type") == "object":
            if node.get("additionalProperties") is not False:
                yield "output_config.format.schema: 'additionalProperties' must be false for every object"
            properties = node.get("properties", {})
            optional += len(properties.keys() - set(node.get("required", [])))
            unions += sum("anyOf" in inner or isinstance(inner.get("type"), list) for inner in properties.values())
        if isinstance(node.get("type"), str | list) and BOUNDS & node.keys():
            yield f"output_config.format.schema: '{min(BOUNDS & node.keys())}' is not supported"
    if _is_recursive(schema, schema.get("$defs", {}), ("#",)):
        yield "output_config.format.schema: recursive schemas are not supported"
    if optional > MAX_OPTIONAL or unions > MAX_UNIONS:
        yield "output_config.format.schema: the schema is too complex"


def _is_recursive(schema, definitions, trail):
    references = {node["$ref"] for node in _objects(schema) if isinstance(node.get("$ref"), str)}
    return any(
        name in trail or _is_recursive(definitions.get(name.rpartition("/")[2]), definitions, (*trail, name))
        for name in references
    )
