"""Asks the local model to judge. Ollama holds a reply to a schema on its own API, but not on the Messages API."""

import asyncio
import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http.client import HTTPException
from typing import Any

from skill_eval.core.question import Question, Reply, parse_answer
from skill_eval.core.transcript import Usage

TIMEOUT_S = 900
MAX_STRING_CHARS = 40
TOKENS_PER_ROW = 200
MAX_WRITTEN_CHARS, MAX_WRITTEN_ITEMS, MAX_WRITTEN_TOKENS = 80, 2, 2500


@dataclass
class LocalJudge:
    base_url: str
    model: str
    is_deterministic: bool = True
    sees_images: bool = False

    def warm_up(self) -> None:
        """The model is loaded already."""

    async def ask(self, question: Question) -> Reply:
        if question.pictures:
            return Reply(error="The local judge cannot see images.")
        # Not the loop's own pool, for which Ctrl-C would have to wait. The request ends when the server is stopped.
        thread = ThreadPoolExecutor(1)
        answer = thread.submit(ask_local, self.base_url, self.model, question)
        thread.shutdown(wait=False)
        return await asyncio.wrap_future(answer)


def ask_local(base_url: str, model: str, question: Question) -> Reply:
    chars, tokens = MAX_STRING_CHARS, TOKENS_PER_ROW * len(question.answer_schema["properties"])
    if question.writing_tokens:
        chars, tokens = MAX_WRITTEN_CHARS, MAX_WRITTEN_TOKENS
    body = {
        "model": model,
        "stream": False,
        "messages": [{"role": "system", "content": question.system}, {"role": "user", "content": question.prompt}],
        "format": _bounded(question.answer_schema, chars),
        "options": {"temperature": 0, "num_predict": tokens},
    }
    request = urllib.request.Request(
        f"{base_url}/api/chat", json.dumps(body).encode(), {"content-type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=TIMEOUT_S) as response:
            answer = json.load(response)
    except (OSError, HTTPException, ValueError) as error:
        # The same piece of writing would take as long again.
        is_too_slow = isinstance(error, TimeoutError) and question.writing_tokens > 0
        return Reply(error=f"The local judge failed: {error}", outage=not is_too_slow)
    usage = Usage(input_tokens=answer.get("prompt_eval_count", 0), output_tokens=answer.get("eval_count", 0), turns=1)
    if question.writing_tokens and answer.get("done_reason") == "length":
        return Reply(error="The local judge ran out of tokens before it had answered.", usage=usage)
    return Reply(value=parse_answer(answer["message"]["content"]), usage=usage)


def _bounded(schema: Any, chars: int, items: int = MAX_WRITTEN_ITEMS) -> Any:
    """The schema with a limit on each string and list. Without one, a small model writes until it runs out of tokens."""
    if isinstance(schema, list):
        return [_bounded(each, chars, items) for each in schema]
    if not isinstance(schema, dict):
        return schema
    if schema == {"type": "string"}:
        return {**schema, "maxLength": chars}
    # The lists inside a list's items multiply, so those get one item each.
    bounded = {key: _bounded(value, chars, 1 if key == "$defs" else items) for key, value in schema.items()}
    return {**bounded, "maxItems": items} if schema.get("type") == "array" else bounded
