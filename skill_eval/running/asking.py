"""Carries a question to the judge: straight to the API when there is a key, else through Claude Code."""

import asyncio
import importlib
from typing import TYPE_CHECKING, Any

from skill_eval.model.pricing import usage_of
from skill_eval.model.trial import THROTTLED, Question, Reply, Trial, parse_answer
from skill_eval.running.access import Access
from skill_eval.running.executor import LocalExecutor
from skill_eval.running.local_judge import ask_local

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

TIMEOUT_S = 180
MAX_TOKENS = 8192


class Asker:
    def __init__(self, access: Access, model: str, executor: LocalExecutor) -> None:
        self.model = access.model_id(model)
        self.is_deterministic = bool(access.local_model)
        self.is_direct = access.has_api_key and not access.local_model
        self._access, self._executor = access, executor
        self._client: asyncio.Future[AsyncAnthropic] | None = None

    def warm_up(self) -> None:
        """Importing the client takes a second, which can pass while the first trial runs."""
        if self.is_direct and self._client is None:
            self._client = asyncio.ensure_future(asyncio.to_thread(self._connect))

    async def ask(self, question: Question) -> Reply:
        if question.image and not self.is_direct:
            return Reply(error="The judge can be shown an image only through the API. Set ANTHROPIC_API_KEY.")
        if self._access.local_model:
            return await asyncio.to_thread(
                ask_local, self._access.credentials["ANTHROPIC_BASE_URL"], self.model, question
            )
        self.warm_up()
        if self._client is None:
            return await self._through_claude_code(question)
        return await self._through_api(await asyncio.shield(self._client), question)

    async def close(self) -> None:
        if self._client:
            await (await self._client).close()

    def _connect(self) -> "AsyncAnthropic":
        credentials = self._access.credentials
        lines = credentials.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
        # As Claude Code sends them, so that a gateway which lets the agents in also lets the judge in.
        headers = {"X-Api-Key": credentials["ANTHROPIC_API_KEY"]}
        if token := credentials.get("ANTHROPIC_AUTH_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"
        headers |= {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        anthropic = importlib.import_module("anthropic")
        client: AsyncAnthropic = anthropic.AsyncAnthropic(
            api_key=credentials["ANTHROPIC_API_KEY"],
            base_url=credentials.get("ANTHROPIC_BASE_URL"),
            default_headers=headers,
            timeout=TIMEOUT_S,
            max_retries=1,
        )
        return client

    async def _through_api(self, client: "AsyncAnthropic", question: Question) -> Reply:
        import anthropic

        content: Any = question.prompt
        if question.image:
            source = {"type": "base64", "media_type": question.image[0], "data": question.image[1]}
            content = [{"type": "image", "source": source}, {"type": "text", "text": question.prompt}]
        try:
            message = await client.messages.create(
                model=self.model,
                max_tokens=MAX_TOKENS,
                system=[{"type": "text", "text": question.system, "cache_control": {"type": "ephemeral"}}],
                messages=[{"role": "user", "content": content}],
                output_config={"format": {"type": "json_schema", "schema": question.answer_schema}},
            )
        except anthropic.APIStatusError as error:
            return self._failure(error)
        except anthropic.APIError as error:
            return Reply(error=f"The judge could not be reached: {error.message}", outage=True)
        if not isinstance(message, anthropic.types.Message) or not message.usage or message.content is None:
            return Reply(error="The judge's endpoint did not answer as the Messages API does.", outage=True)
        usage = usage_of(self.model, message.usage.model_dump())
        if message.stop_reason == "refusal":
            return Reply(error="The judge refused.", usage=usage)
        return Reply(value=parse_answer("".join(b.text for b in message.content if b.type == "text")), usage=usage)

    def _failure(self, error: "APIStatusError") -> Reply:
        status = error.status_code
        if status == 404:
            return Reply(error=f"The judge model '{self.model}' is unknown. Check --judge-model.", fatal=True)
        if status in (401, 402, 403) or "credit balance" in error.message:
            cause = "The account has no credit" if status in (400, 402) else "The API rejected the judge's credentials"
            return Reply(error=f"{cause} (HTTP {status}). Check ANTHROPIC_API_KEY and its account.", fatal=True)
        return Reply(
            error=f"The judge's request failed: {error.message[:300]}",
            outage=status != 400,
            throttled=status in THROTTLED,
        )

    async def _through_claude_code(self, question: Question) -> Reply:
        trial = Trial(
            prompts=(question.prompt,),
            model=self.model,
            instructions=question.system,
            system="plain",
            answer_schema=question.answer_schema,
            max_turns=3,
            timeout_s=TIMEOUT_S,
        )
        transcript = await self._executor.run(trial, lambda event, value: True)
        return Reply(
            value=transcript.structured,
            error=transcript.error,
            outage=transcript.retry,
            throttled=transcript.throttled,
            fatal=transcript.status == "fatal",
            usage=transcript.usage,
        )
