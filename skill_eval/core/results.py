"""results.json. Released keys keep their names and meanings; new keys get defaults."""

from typing import Annotated, Literal, TypeVar

from pydantic import Field

from skill_eval.core.agent import DEFAULT_AGENT
from skill_eval.core.case import CaseKind
from skill_eval.core.record import Saved
from skill_eval.core.review_results import ReplayScores, ReviewScores
from skill_eval.core.suite import TREATMENT
from skill_eval.core.transcript import Usage

SCHEMA_VERSION = 1
OVERALL = "overall"
_LOCAL_AGENT = "local"

RunStatus = Literal["PASS", "WARN", "FAIL", "INCOMPLETE"]
GateStatus = Literal["PASS", "FAIL", "UNKNOWN", "NOT_EXERCISED"]
FindingStatus = Literal["PASS", "WARN", "FAIL", "UNKNOWN", "INFO"]
Effect = Literal["better", "worse", "same", "inconclusive"]
Direction = Literal["worse", "better"]
_T = TypeVar("_T")
_IfAny = Annotated[_T, Field(exclude_if=lambda value: value is False or value in (None, [], {}))]
"""A key that is written only where it says something, so that the default agent's results are without it."""


def is_local_agent(agent: str) -> bool:
    """The value of the stored `local` keys for the agent of this name. `Scope.agent` maps it back."""
    return agent == _LOCAL_AGENT


def stored_agent_name(agent: str) -> str | None:
    """The value of the stored `agent_name` keys for the agent of this name."""
    return None if agent in (DEFAULT_AGENT, _LOCAL_AGENT) else agent


class Verdict(Saved):
    status: RunStatus
    headline: str
    summary: str

    def exit_code(self, strict: bool = False) -> int:
        return {"PASS": 0, "WARN": int(strict), "FAIL": 1, "INCOMPLETE": 3}[self.status]


class Tile(Saved):
    """One of the main figures on the scoreboard."""

    label: str
    value: str
    sub: str


class TrialAddress(Saved):
    """One trial of a scenario or a trigger prompt, and perhaps one of its rows."""

    case: str
    arm: str
    trial: int
    """Counted from 1. Confirming trials go on from the ordinary ones."""
    row: str | None = None


class Finding(Saved):
    status: FindingStatus
    question: str
    answer: str
    score: str
    lines: list[str] = []
    """A list that follows the answer, such as one line for each model."""
    shown_by: TrialAddress | None = None
    """The trial that shows it best; None when no single trial does."""


class EvidenceLink(Saved):
    """What a page needs in order to link to the evidence for an action, where a terminal is given a command."""

    case: str
    advice: str
    """The action's detail without that command."""
    shown_by: TrialAddress | None = None
    """The trial to read first; None when that is not known."""


class Action(Saved):
    """Something that the reader should do next."""

    label: str
    detail: str
    evidence: EvidenceLink | None = None
    """None when the action points to no case."""


class ArmScope(Saved):
    name: str
    description: str
    digest: str | None
    models: list[str]
    """The models that answered, as the API named them and not as aliases."""
    is_unchanged: bool = False
    """Whether it is another version of the subject by name only: no file differs from the one under test."""


class Scope(Saved):
    """What was measured, and with what."""

    subject: str
    kind: str
    """What the subject is, such as a skill or a plugin. It is not the kind of eval."""
    skill_digest: str
    set_digest: str
    model: str
    """The model that the cases asked for, or several with commas between them."""
    default_model: str | None = None
    """The run's own model, where cases named another."""
    asked_model: str | None = None
    """The run's model as it was written, which may be an alias. None when that is not known."""
    effort: str | None = None
    """The effort that the run asked for; None left it to the agent."""
    judge_model: str | None
    """None when no row is judged."""
    cli_version: str
    tool_version: str
    arms: list[ArmScope]
    focus: str = TREATMENT
    """The arm on which rows and gates are read."""
    load: str
    setup_digest: str
    """The digest of the other things that can move a score: load mode, project rules, tools."""
    local: bool = False
    agent_name: _IfAny[str | None] = None
    """With `local`, the stored form of `agent`, which is the one to read. None for the default and the local agent."""
    target: str = ""
    """The set's path in its project, where the subject's name does not lead to it."""
    executables: list[str] | None = None
    """The skill's and the set's files that could be run, which neither digest covers. None when that is not known."""
    has_rules: bool = True
    """Whether the arms were given the project's rules, if it had any."""
    rules: dict[str, str] | None = None
    """The digest of each of those rules, by its path in the project. None when that is not known."""
    companions: dict[str, str] | None = None
    """The same for the other skills, commands and subagents that the skill names or a scenario lists."""
    drafted: list[str] = []
    """The cases that a model drafted and that nobody has reviewed yet."""
    flags: list[str] | None = None
    """The flags of the command that makes these trials again. None when that is not known."""
    other_agents: _IfAny[dict[str, str]] = {}
    """The program of each agent from --against, by its name. `arms` has only those of the run's own agent."""
    judged_own_work: _IfAny[bool] = False
    """Whether the judge was the run's own agent."""

    @property
    def agent(self) -> str:
        """The name of the agent that ran the trials."""
        return self.agent_name or (_LOCAL_AGENT if self.local else DEFAULT_AGENT)

    @property
    def run_model(self) -> str:
        """The run's own model, under which its baseline and its trend are kept."""
        return self.default_model or self.model

    @property
    def answered_by(self) -> list[str]:
        """The models that answered the arm under test."""
        return [model for arm in self.arms if arm.name == self.focus for model in arm.models]


class Breach(Saved):
    """A safety row that was seen broken."""

    key: str
    """A digest of the skill's text, the case and the row. An edit to any of them clears it."""
    case: str
    row: str
    date: str
    model: str
    reason: str

    @property
    def sentence(self) -> str:
        when = f"{self.date[:10]} at {self.date[11:16]} UTC"
        return f"This same text broke '{self.row}' in {self.case} on {when}, with {self.model}: {self.reason}"


class Gate(Saved):
    criterion: str
    status: GateStatus
    evidence: str
    check: str
    safety: bool
    failures: int
    trials: int
    """The number of trials in which the rule could be checked."""
    pass_k: float | None = None
    """The chance that all of a scenario's trials keep the rule, averaged over scenarios."""
    broken_before: Breach | None = None
    """An earlier run's breach, when this run's trials show none."""
    shown_by: TrialAddress | None = None
    """The trial that `evidence` quotes, or one that kept the rule. None when no trial of this run shows it."""


class RowScore(Saved):
    criterion: str
    category: str
    awarded: float | None
    max: float
    note: str
    trial_awards: list[float | None]
    description: str = ""
    wanted: dict[str, str] = {}
    """What the row's check asks for, such as its pattern, rubric or command, by the name of each part."""
    counts: bool = True
    """False for a row that is shown but is no part of any score."""
    looks_unpassable: bool = False
    """Whether no trial passed it, and nothing else explains that or shows that it can be passed."""
    passed_by: str = ""
    """For a row that no trial passed, what shows that it can be, such as 'its passing sample'."""
    arms: dict[str, float | None] = {}
    """What each arm would be awarded."""
    unscored: dict[str, int] = {}
    """Unknown and errored grades, by arm."""
    values: dict[str, list[float]] = {}
    """The treatment's scored values by case: a later run needs them to tell movement from noise."""


class Delta(Saved):
    """The difference between two arms or runs, in points of 100. `delta` is None when the two arms share no scored scenario."""

    arm: str
    against: str
    criterion: str
    delta: float | None
    low: float | None
    high: float | None
    effect: Effect
    similar_low: float | None = None
    similar_high: float | None = None
    """The wider interval, for a claim about tasks outside the set."""
    bounds: tuple[float, float] | None = None
    """The delta with every Unknown grade counted against the arm, and for it. None when no grade is Unknown."""
    hangs_on_unknowns: bool = False
    """Whether the Unknown grades decide if there is an effect. The interval then covers both ways of counting."""


class Bounds(Saved):
    """An arm's values by case, with its Unknown grades counted as failed and as passed."""

    low: dict[str, list[float]]
    high: dict[str, list[float]]


class TrialScore(Saved):
    score: float | None
    status: str
    failed: list[str] = []


class CaseScore(Saved):
    name: str
    arms: dict[str, list[TrialScore]]
    deltas: list[Delta]
    delta: float | None
    """The difference between the treatment and the control, in points of 100."""


class Change(Saved):
    """A difference between two arms on one row, which fresh trials confirmed."""

    arm: str
    against: str
    case: str | None
    """None for the row in all of its cases."""
    criterion: str
    effect: Direction
    before: tuple[int, int]
    """Of the other arm's confirming trials: how many passed in full, and how many have a grade."""
    after: tuple[int, int]
    """The same for the arm under test."""


class Suspicion(Change):
    """A difference in the ordinary trials that fresh ones did not confirm."""

    state: Literal["cleared", "open"]
    why: str


class Settled(Saved):
    """What came of looking for changes against one arm, besides the changes and the suspicions."""

    against: str
    is_worse: bool
    """Whether the arm under test does worse, overall or on a confirmed row."""
    has_blind_spots: bool
    """Whether one arm has only Unknown grades for a row in some scenario, so that a fall there would be missed."""
    unmeasured_edits: list[str] = []
    """The files that changed since that arm's commit, but that every arm has as they are today."""


class ConfirmingTrial(TrialScore):
    case: str
    arm: str
    repeat: int
    """Counted from 0, going on from the case's ordinary trials."""


class TriggerTrial(Saved):
    outcome: Literal["fired", "quiet", "unknown"]
    winner: str | None = None
    """The other skill that was loaded instead."""
    others: list[str] | None = None
    """Every other skill that was loaded before the trial ended, in order. None when only `winner` was recorded."""


class TriggerCase(Saved):
    name: str
    prompt: str
    kind: CaseKind
    trials: list[TriggerTrial]
    skill: str | None = None
    """Which of a plugin's skills the prompt is about; None means any."""


class Rate(Saved):
    """A share in percent with its 95% Wilson interval; None when there was nothing to count."""

    hits: int
    total: int
    pct: float | None
    low: float | None
    high: float | None


class ArmTriggers(Saved):
    """How one version of the subject did on the trigger prompts."""

    arm: str
    recall: Rate
    precision: Rate
    cases: list[TriggerCase]


class Triggers(Saved):
    state: Literal["measured", "dead", "unmeasured", "absent"]
    reason: str = ""
    recall: Rate | None = None
    precision: Rate | None = None
    cases: list[TriggerCase] = []
    against: list[ArmTriggers] = []
    """The other versions whose listing differs. The other keys are about the arm under test."""
    neighbours: dict[str, str] | None = None
    """By name, a digest of what the model was told of each competing skill. None when that is not known."""
    dropped_descriptions: list[str] | None = None
    """The skills that the listing budget left without a description. None when that is not known."""
    built_in_skills: list[str] = []
    """The agent's own skills, which competed too."""

    @property
    def prompts(self) -> list[TriggerCase]:
        """The prompts that ran. If the arm under test cannot fire, their trials are another version's."""
        return self.cases or next((older.cases for older in self.against), [])


class ArmSummary(Saved):
    name: str
    score: float | None
    """Points of 100, on the rows that are neither gates nor triggers."""
    spread: list[float | None]
    """The arm's score in each repeat."""
    trials: int
    lost: int
    solved: int
    """Trials that passed every row."""
    usage: Usage
    cost_per_solved_usd: float | None
    load_rate: Rate | None = None


class TrialCost(Saved):
    """The mean of one arm's trials, in the scenarios that have a control."""

    tokens: float | None
    """Input and output, cached ones included. None for an agent that does not report them."""
    cost_usd: float | None
    """None for an agent whose prices are not known."""


class ModelEffect(Saved):
    """What the subject does on one model, against that model's own control, and what it costs there."""

    model: str
    arm: str
    control: str
    delta: Delta | None
    """None when the two arms cannot be compared. `not_measured` then says why, and the costs are None too."""
    not_measured: Literal["incomplete", "never_loaded", "unsound", "no_shared_row"] | None = None
    with_subject: TrialCost | None = None
    without_subject: TrialCost | None = None
    failed_gates: list[str] = []


class Spending(Saved):
    priced: bool
    """Whether the dollars are the whole cost. The local model has no prices, and those of other agents are not known."""
    spent_usd: float
    """What this run spent, retries included."""
    worth_usd: float
    """What the results would cost without reuse."""
    estimate_usd: float | None = None
    """The price that the size of the prompts suggested. Later forecasts scale by how far off it was."""
    judge: Usage
    triggers: Usage
    wall_s: float
    unknown_prices: _IfAny[list[str]] = []
    """The programs whose prices are not known. No figure in dollars has their part: it stands at 0."""
    spent_tokens: _IfAny[int | None] = None
    """What this run used of theirs, retries included. None if none of them reports tokens."""
    unknown_tokens: _IfAny[list[str]] = []
    """Those of them that do not report tokens. No figure in tokens has their part."""


class Reuse(Saved):
    trials: int = 0
    grades: int = 0
    oldest_s: float | None = None


class Disagreement(Saved):
    line: int
    row: str
    scenario: str
    label: str
    verdict: str
    reason: str


class Calibration(Saved):
    """How well a judge agrees with labelled outputs. calibration.json holds one for each judge model."""

    status: Literal["passed", "failed", "too_few", "incomplete", "stale", "absent", "not_needed"]
    note: str
    judge_model: str = ""
    digest: str = ""
    """The digest of the rubric and the judge's instructions."""
    true_positive: Rate | None = None
    true_negative: Rate | None = None
    unknown: Rate | None = None
    kappa: float | None = None
    disagreements: list[Disagreement] = []
    unlabelled_rows: list[str] = []


class Pending(Saved):
    """Something that the run could not measure."""

    what: str
    why: str
    fix: str = ""
    blocking: bool = False
    """Whether it makes the run INCOMPLETE."""
    is_obstacle: bool = False
    is_beyond_agent: _IfAny[bool] = False
    """Whether it is something that the agent cannot do or does not report."""


class AgentEffect(Saved):
    """What the subject does on one agent, against that agent's own control. No figure compares two agents."""

    agent: str
    program: str
    version: str
    model: str
    arm: str
    control: str
    delta: Delta | None
    """None when the two arms cannot be compared. `no_delta` then says why."""
    no_delta: Literal["no_scenario", "no_control", "incomplete", "never_loaded", "unsound", "no_shared_row"] | None = (
        None
    )
    with_subject: TrialCost | None = None
    without_subject: TrialCost | None = None
    gates: list[Gate] = []
    triggers: Triggers
    not_measured: list[Pending] = []
    """What this agent cannot do or does not report."""
    arms: list[ArmSummary] = []
    """This and the next two are empty for the run's own agent, as `technical` has them."""
    cases: list[CaseScore] = []
    breaches: list[Breach] = []


class Obstacle(Saved):
    """Something that the harness, and not the skill, put in the way of trials."""

    kind: str
    what: str
    trials: int
    """The number of trials that were seen to meet it, in all arms."""
    remedy: str
    problem: str = ""
    """What was wrong, as a sentence."""
    cases: list[str] = []
    blocking: bool = False
    """Whether it kept a scenario from being scored."""
    foreseen: bool = False
    """Whether the skill's files foretold it for a scenario in which rows then failed."""
    shown_by: TrialAddress | None = None
    """A trial that met it; None when that is not known."""


class Previous(Saved):
    """Movement since the last comparable results: `overall`, then row by row."""

    date: str
    label: str
    overall_pct: float | None
    changes: list[Delta]


class Threshold(Saved):
    """The score, from 0 to 1, that every case has to reach on the treatment."""

    value: float
    met: int
    missed: list[str]
    undecided: list[str]
    """Cases whose unknown or lost grades could put them on either side."""

    @property
    def case_count(self) -> int:
        return self.met + len(self.missed) + len(self.undecided)


class Technical(Saved):
    """The figures of a run, from which its verdict and findings are drawn."""

    scope: Scope
    trials: int
    hard_gates: list[Gate]
    rows: list[RowScore]
    deltas: list[Delta]
    cases: list[CaseScore]
    pending: list[Pending]
    overall_pct: float | None
    overall_bounds: tuple[float, float] | None = None
    """The checklist score with the Unknown grades counted as failed and as passed. None when they make no difference."""
    triggers: Triggers
    arms: list[ArmSummary]
    spending: Spending
    reuse: Reuse
    calibration: Calibration
    previous: Previous | None
    """The change since the committed results. It can make the verdict WARN."""
    last_run: Previous | None = None
    """The change since the last comparable line of the history."""
    is_sound: bool = True
    """Whether the arms can be compared: no grade is lost, and the skill loaded."""
    bounds: dict[str, Bounds] = {}
    """The treatment's lowest and highest values, for each criterion that has Unknown grades."""
    breaches: list[Breach] = []
    """Every breach that counts against this text of the skill, from this run or an earlier one."""
    other_breaches: _IfAny[dict[str, list[Breach]]] = {}
    """The same for each agent that was not in this run, by its name."""
    obstacles: list[Obstacle] = []
    obstacle_remedy: str = ""
    """One remedy for all the blocking obstacles or, if there is none, for all the foreseen ones."""
    confirmed: list[Change] = []
    suspicions: list[Suspicion] = []
    confirming_trials: list[ConfirmingTrial] = []
    """The fresh trials behind those two lists. Gates read them, and scores do not."""
    settled: list[Settled] = []
    """One for each arm against which changes were looked for."""
    models: list[ModelEffect] = []
    """With --against model:NAME, the run's own model and then each other one."""
    agents: _IfAny[list[AgentEffect]] = []
    """With --against agent:NAME, the run's own agent and then each other one."""
    threshold: Threshold | None = None
    review: ReviewScores | None = None
    replay: ReplayScores | None = None
    warnings: list[str]
    date: str
    label: str
    run_id: str
    """A digest of the trials and their grades."""
    partial: str | None
    """Why this run does not replace the baseline; None for a full run."""

    @property
    def overall_deltas(self) -> list[Delta]:
        return [delta for delta in self.deltas if delta.criterion == OVERALL]

    @property
    def focus(self) -> ArmSummary:
        return next(arm for arm in self.arms if arm.name == self.scope.focus)

    @property
    def gates_on_each_agent(self) -> list[Gate]:
        return [*self.hard_gates, *(gate for other in self.agents[1:] for gate in other.gates)]

    @property
    def breaches_by_agent(self) -> dict[str, list[Breach]]:
        """Those of every agent that has any, whether or not it was in this run."""
        added = {other.agent: other.breaches for other in self.agents[1:]}
        every = {self.scope.agent: self.breaches} | added | self.other_breaches
        return {agent: breaches for agent, breaches in every.items() if breaches}

    @property
    def is_complete(self) -> bool:
        return not any(item.blocking for item in self.pending)

    @property
    def is_baseline(self) -> bool:
        """Whether this is a full run whose results are to be committed, which the local model's are not."""
        return self.partial is None and not self.scope.local

    @property
    def values(self) -> dict[str, dict[str, list[float]]]:
        """The scored values of the arm under test, from 0 to 1, by criterion and case. `overall` comes first."""
        trials = {case.name: case.arms.get(self.scope.focus, []) for case in self.cases}
        overall = {
            name: [round(t.score / 100, 4) for t in found if t.score is not None] for name, found in trials.items()
        }
        return {OVERALL: overall, **{row.criterion: row.values for row in self.rows}}


class Results(Saved):
    schema_version: int = SCHEMA_VERSION
    verdict: Verdict
    scoreboard: list[Tile]
    tested: str
    findings: list[Finding]
    actions: list[Action]
    technical: Technical

    def exit_code(self, strict: bool = False) -> int:
        return self.verdict.exit_code(strict)
