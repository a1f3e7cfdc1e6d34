"""The judge check from start to end. It saves nothing but grades in the store."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skill_eval.agents.protocol import Agent, Connection
from skill_eval.agents.team import judge_of
from skill_eval.analysis.judge_check import checked_rows, do_nothing_score, graded_answer
from skill_eval.analysis.scores import Scores
from skill_eval.checks.command import Command
from skill_eval.content.inputs import Inputs
from skill_eval.core.errors import UsageError
from skill_eval.core.evidence import Evidence
from skill_eval.core.grade import Grade, Outcome
from skill_eval.core.judge_check import CheckedRow, JudgeCheck
from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.core.wording import drafted_note
from skill_eval.engine.command_checks import CommandChecks
from skill_eval.engine.masking import Masker, masked, suite_secrets
from skill_eval.execution.sandbox import why_no_sandbox
from skill_eval.judge.known_answers import judged_rows, known_answers
from skill_eval.report import judge_check as words
from skill_eval.storage.folders import output_folder
from skill_eval.storage.results import newest_first, read_calibrations, read_results
from skill_eval.storage.store import Store
from skill_eval.workflows.calibrate import calibration_status
from skill_eval.workflows.judge_check.do_nothing import DoNothingAgent, rows_not_graded
from skill_eval.workflows.judge_check.requests import SharedRequests, ask_about
from skill_eval.workflows.judge_check.workspaces import lacks_script, needs_trust, unprepared_scenarios
from skill_eval.workflows.judge_requests import judge_all, judging_cost


class JudgeChecker:
    """Making one works out the requests and their `cost`, for free. The suite comes from `with_workspaces`."""

    def __init__(self, suite: Suite, settings: Settings, agent: Agent) -> None:
        # A damaged file is reported before anything is spent.
        read_calibrations(output_folder(suite.folder, judge_of(agent).profile.name))
        self._suite, self._settings, self._agent, self._store = suite, settings, agent, Store()
        self._inputs = {case.name: Inputs(case) for case in suite.scenarios}
        self._unprepared = unprepared_scenarios(suite, settings.permissions)
        self._shared = SharedRequests()
        answers = known_answers(suite, _last_run(suite, self._store), self._unprepared)
        self._asked = ask_about(answers, suite, self._inputs, self._shared)
        self._do_nothing = DoNothingAgent(suite, settings, agent, self._inputs, self._unprepared, self._shared)
        self.cost = judging_cost(self._shared.all, agent)

    def run(self, connection: Connection) -> JudgeCheck:
        """Asks the judge. The result has its secrets masked, and has no figures if any grade was lost."""
        suite, profile = self._suite, judge_of(self._agent).profile
        spent_usd, outcomes = asyncio.run(self._grade(connection))
        masks = {name: Masker.of(planted, suite.rows) for name, planted in self._inputs.items()}
        grades = [masks[each.answer.scenario].grade(each.grade()) for each in self._asked]
        silent_grades = [grade for outcome in outcomes for grade in outcome.grades.values()]
        judge_model = judge_of(connection).model_id(self._settings.models.judge_model)
        drafted = [case.name for case in suite.cases if case.is_drafted]
        rows, score = [], None
        if errors := [grade.reason for grade in (*grades, *silent_grades) if grade.status == "error"]:
            status, note = words.incomplete(errors)
        else:
            rows = self._checked_rows(grades, masks)
            score = do_nothing_score(Scores(self._do_nothing.plan, outcomes), rows_not_graded(outcomes))
            status, note = words.headline(rows, score, is_drafted=bool(drafted), lacks_files=bool(self._unprepared))
        result = JudgeCheck(
            status=status,
            note=note,
            judge_model=judge_model,
            rows=rows,
            do_nothing=score,
            drafted=drafted,
            warnings=list(dict.fromkeys(self._warnings(len(drafted)))),
            next_step=words.next_step(suite, self._settings, calibration_status(suite, profile.name, judge_model)),
            requests=self.cost.requests,
            estimated_cost_usd=self.cost.estimated_usd,
            spent_usd=round(spent_usd, 6) if profile.is_priced else None,
        )
        return masked(result, suite_secrets(suite, self._inputs))

    async def _grade(self, connection: Connection) -> tuple[float, list[Outcome]]:
        spent_usd = await judge_all(self._shared.all, self._suite, self._settings, connection, self._store)
        commands = CommandChecks(self._suite, self._settings, self._agent, self._store)
        return spent_usd, await self._do_nothing.outcomes(commands)

    def _checked_rows(self, grades: Sequence[Grade], masks: dict[str, Masker]) -> list[CheckedRow]:
        answers = []
        for asked, grade in zip(self._asked, grades, strict=True):
            answer, mask = asked.answer, masks[asked.answer.scenario]
            shown = answer.replace(
                text=mask(answer.text), compared_with=answer.compared_with and mask(answer.compared_with)
            )
            answers.append(graded_answer(shown, grade))
        return checked_rows(judged_rows(self._suite), answers)

    def _warnings(self, drafted: int) -> Iterator[str]:
        suite, permissions = self._suite, self._settings.permissions
        if drafted:
            yield drafted_note(drafted)
        yield from (
            *suite.warnings,
            *suite.blockers,
            *(blocker for case in suite.scenarios for blocker in case.blockers),
        )
        commands = [row.name for row in suite.rows if row.is_quality and isinstance(row.check, Command)]
        scripted = [case.name for case in suite.scenarios if needs_trust(case, permissions)]
        if not permissions.trust and (commands or scripted):
            yield words.needs_trust(commands, scripted, suite, self._settings)
        elif commands and permissions.sandbox and (why := why_no_sandbox()):
            yield words.needs_sandbox(commands, why)
        if lacking := [case.name for case in suite.scenarios if lacks_script(case, permissions)]:
            yield words.lacks_script(lacking)
        if self._agent.profile.caveat:
            yield self._agent.profile.caveat


def _last_run(suite: Suite, store: Store) -> Evidence | None:
    """The last run's answers, if there was one and this machine's store has them."""
    with suppress(UsageError):
        return store.get("evidence", read_results(newest_first(suite.folder)[0]).technical.run_id, Evidence)
    return None
