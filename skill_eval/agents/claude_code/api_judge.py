"""Puts a question to the judge straight through the Messages API, which needs no process."""

from typing import Any

import anthropic
import httpx2

from skill_eval.agents.claude_code.access import Access
from skill_eval.agents.claude_code.api_errors import ApiError, Unreachable, failure_of
from skill_eval.agents.claude_code.image_blocks import with_images
from skill_eval.agents.claude_code.pricing import usage_of
from skill_eval.agents.shared.network import proxy_for, tls_for
from skill_eval.core.question import MOST_REPLY_TOKENS, Question, Reply, parse_answer

DEFAULT_URL = "https://api.anthropic.com"
CONNECT_S, SILENCE_S = 10, 180


class ApiJudge:
    def __init__(self, access: Access, model: str) -> None:
        self._access, self._model = access, access.api_model(model)
        variables = access.credentials
        url = variables.get("ANTHROPIC_BASE_URL", DEFAULT_URL)
        # As Claude Code sends them, so that a gateway which lets the agents in also lets the judge in.
        headers = {"X-Api-Key": variables["ANTHROPIC_API_KEY"]}
        if token := variables.get("ANTHROPIC_AUTH_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"
        if betas := variables.get("ANTHROPIC_BETAS"):
            headers["anthropic-beta"] = betas
        try:
            connection = httpx2.AsyncClient(proxy=proxy_for(url, variables), verify=tls_for(variables), trust_env=False)
        except (OSError, ValueError, httpx2.InvalidURL) as error:
            raise Unreachable(f"The proxy or a certificate cannot be used: {error}") from error
        self._client = anthropic.AsyncAnthropic(
            api_key=variables["ANTHROPIC_API_KEY"],
            base_url=url,
            default_headers=headers | access.custom_headers,
            timeout=httpx2.Timeout(SILENCE_S, connect=CONNECT_S),
            max_retries=0,  # the client would sit out any retry-after, however long
            http_client=connection,
        )

    async def close(self) -> None:
        await self._client.close()

    async def ask(self, question: Question) -> Reply:
        try:
            try:
                message = await self._send(question)
            except anthropic.AuthenticationError:  # one 401 can be a gateway that is renewing its token
                message = await self._send(question)
        except anthropic.APIStatusError as error:
            failure = failure_of(self._read(error), self._model, "--judge-model")
            reason = f"The judge's request failed. {failure.reason}"
            return Reply.failed(failure.status, reason, failure.retry, failure.throttled, failure.wait_s)
        except anthropic.APIConnectionError as error:
            if isinstance(error.__cause__, httpx2.ReadTimeout):
                return Reply(error="The judge did not answer in time.", outage=True)
            raise Unreachable(str(error.__cause__ or error.message)) from error
        except (anthropic.APIError, httpx2.HTTPError, AssertionError, ValueError, RuntimeError, AttributeError):
            # The client has no one type for a stream that is garbled, cut or empty.
            return Reply(error="The judge's endpoint did not answer as the Messages API does.", outage=True)
        return self._reply(message)

    async def _send(self, question: Question) -> anthropic.types.Message:
        content: Any = with_images(question.prompt, question.pictures) if question.pictures else question.prompt
        # Long thinking on a silent connection would be cut off by proxies, so the reply is streamed.
        async with self._client.messages.stream(
            model=self._model,
            max_tokens=MOST_REPLY_TOKENS,
            system=[{"type": "text", "text": question.system, "cache_control": {"type": "ephemeral"}}],
            messages=[{"role": "user", "content": content}],
            output_config={"format": {"type": "json_schema", "schema": question.answer_schema}},
        ) as stream:
            return await stream.get_final_message()

    def _reply(self, message: anthropic.types.Message) -> Reply:
        reply = Reply(usage=usage_of(self._model, message.usage.model_dump()), model=message.model or "")
        match str(message.stop_reason):
            case "None":
                return reply.replace(error="The judge's reply broke off.", outage=True)
            case "schema_enforcement_failed":
                return reply.replace(error="The API could not hold the judge to its form of answer.", outage=True)
            case "refusal":
                return reply.replace(error="The judge refused.")
            case "max_tokens" | "model_context_window_exceeded":
                return reply.replace(error="The judge ran out of tokens before it had answered.")
        texts = [block.text for block in message.content if block.type == "text"]
        return reply.replace(value=parse_answer(texts[-1]) if texts else None)

    def _read(self, error: anthropic.APIStatusError) -> ApiError:
        found = _object(_object(error.body).get("error"))
        wait = error.response.headers.get("retry-after", "")
        return ApiError(
            status=error.status_code,
            message=self._access.redact(str(found.get("message") or error.message)),
            kind=str(found.get("type", "")),
            code=str(_object(found.get("details")).get("error_code", "")),
            retry_after_s=int(wait) if wait.isdecimal() else 0,
        )


def _object(value: object) -> dict[str, Any]:
    """The value if it is a JSON object, else an empty one. A gateway's error need not have the API's shape."""
    return value if isinstance(value, dict) else {}
