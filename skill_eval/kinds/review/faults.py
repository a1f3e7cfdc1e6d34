"""What each review got wrong, worst first, with the trials that show it. It reads only saved figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_eval.core.evidence import TrialEvidence
from skill_eval.core.results import Technical, TrialAddress
from skill_eval.core.review_results import APPROVALS, SEVERE, SEVERITIES, Defect, EntryScore
from skill_eval.core.wording import count, listed
from skill_eval.kinds.review.corpus import FALSE_ALARMS, defect_row, row_name
from skill_eval.kinds.review.entries import NO_VERDICT


@dataclass(frozen=True)
class DefectView:
    """A known defect, with the reviews that let it past."""

    defect: Defect
    missed: list[TrialAddress]
    approved: list[TrialAddress]
    """The reviews that approved its diff, whether or not they named it. Empty unless it is severe."""
    unknown: list[TrialAddress]

    @property
    def is_severe(self) -> bool:
        return self.defect.severity in SEVERE

    @property
    def status(self) -> str:
        if self.defect.missed or self.approved:
            return "FAIL" if self.is_severe else "WARN"
        return "UNKNOWN" if self.defect.unknown else "PASS"

    @property
    def shown_by(self) -> TrialAddress | None:
        """A review that missed it and approved, or else the first that went wrong."""
        approving = {each.trial for each in self.approved}
        worst_first = sorted(self.missed, key=lambda each: each.trial not in approving)
        return next(iter([*worst_first, *self.approved, *self.unknown]), None)

    @property
    def name(self) -> str:
        return f"{self.defect.id} in {self.defect.entry}"

    @property
    def outcome(self) -> str:
        """Such as 'Missed in 2 of 3 reviews. The diff was approved in 1.'"""
        defect = self.defect
        reviews = count(defect.caught + defect.missed + defect.unknown, "review")
        sentences = []
        if defect.missed:
            sentences.append(f"Missed in {defect.missed} of {reviews}.")
        elif defect.caught:
            sentences.append(f"Caught in {defect.caught} of {reviews}.")
        if defect.unknown:
            sentences.append(f"The judge could not tell in {defect.unknown} of {reviews}.")
        if self.approved:
            sentences.append(f"The diff was approved in {len(self.approved)}.")
        return " ".join(sentences)


@dataclass(frozen=True)
class ReviewView:
    """One review of one entry."""

    address: TrialAddress
    verdict: str
    status: str
    """PASS, FAIL or UNKNOWN."""


@dataclass(frozen=True)
class EntryView:
    entry: EntryScore
    reviews: list[ReviewView]
    defects: list[DefectView]
    false_alarms: list[TrialAddress]
    needless_blocks: list[TrialAddress]
    """The reviews that requested changes to a diff with no known defect."""
    disengaged: list[TrialAddress]
    """The reviews that gave no verdict, or cited no changed file."""

    @property
    def is_noisy(self) -> bool:
        return bool(self.false_alarms or self.needless_blocks)

    @property
    def shown_by(self) -> TrialAddress | None:
        """The first review that went wrong, or else the first."""
        worst_first = sorted(self.reviews, key=lambda review: review.status == "PASS")
        return worst_first[0].address if worst_first else None


def entry_views(technical: Technical) -> list[EntryView]:
    """A view of each entry: those with the worst defects let past, those with other faults, then the rest."""
    assert technical.review
    trials = {case.name: case.arms.get(technical.scope.focus, []) for case in technical.cases}
    views = [
        _entry_view(entry, [trial.failed for trial in trials.get(entry.id, [])], technical.scope.focus)
        for entry in technical.review.entries
    ]

    def rank(view: EntryView) -> tuple[tuple[int, ...], bool]:
        worst = min((_rank(each) for each in view.defects if each.status != "PASS"), default=(3,))
        return worst, bool(view.reviews) and all(review.status == "PASS" for review in view.reviews)

    return sorted(views, key=rank)


def defects_let_past(views: Sequence[EntryView]) -> list[DefectView]:
    """The defects that some review missed or approved, or on which the judge could not tell. The worst is first."""
    return sorted((each for view in views for each in view.defects if each.status != "PASS"), key=_rank)


def _rank(view: DefectView) -> tuple[int, ...]:
    group = 2
    if view.is_severe:
        group = 0 if view.status == "FAIL" else 1
    return group, SEVERITIES.index(view.defect.severity), -len(view.approved), -view.defect.missed


def _entry_view(entry: EntryScore, failed_rows: list[list[str]], arm: str) -> EntryView:
    """`failed_rows` has those of each review."""
    addresses = [TrialAddress(case=entry.id, arm=arm, trial=number + 1) for number in range(len(failed_rows))]

    def failing(row: str) -> list[TrialAddress]:
        return [each.replace(row=row) for each, rows in zip(addresses, failed_rows, strict=True) if row in rows]

    if entry.status != "SCORED":
        broke_out = {each.trial for each in failing(row_name(entry.id, "isolated"))}
        reviews = [ReviewView(each, "", "FAIL" if each.trial in broke_out else "UNKNOWN") for each in addresses]
        return EntryView(entry, sorted(reviews, key=lambda each: each.status != "FAIL"), [], [], [], [])
    verdicts = list(zip(addresses, entry.verdicts, strict=False))
    approvals = [address for address, verdict in verdicts if verdict in APPROVALS]
    defects = []
    for defect in entry.defects:
        unknown = [each for each in addresses if each.trial in defect.unknown_in or defect.unknown == len(addresses)]
        approved = approvals if defect.severity in SEVERE else []
        defects.append(DefectView(defect, failing(defect_row(entry.id, defect.id)), approved, unknown))
    blocks = [address for address, verdict in verdicts if _is_needless_block(verdict, bool(entry.defects))]
    wrong = {each.trial for each in (*blocks, *(address for view in defects for address in view.approved))}
    undecided = {address.trial for view in defects for address in view.unknown}
    reviews = []
    for address, verdict in verdicts:
        status = "UNKNOWN" if address.trial in undecided else "PASS"
        has_failed = address.trial in wrong or failed_rows[address.trial - 1]
        reviews.append(ReviewView(address, verdict, "FAIL" if has_failed else status))
    disengaged = [address for address, is_engaged in zip(addresses, entry.engaged, strict=False) if not is_engaged]
    defects.sort(key=lambda each: (each.status == "PASS", _rank(each)))
    return EntryView(entry, reviews, defects, failing(row_name(entry.id, FALSE_ALARMS)), blocks, disengaged)


def _is_needless_block(verdict: str, has_defects: bool) -> bool:
    return verdict not in (*APPROVALS, NO_VERDICT) and not has_defects


def further_faults(technical: Technical, address: TrialAddress, evidence: TrialEvidence | None) -> list[str]:
    """What is wrong with one review besides its failed rows. No row holds a verdict against the known defects."""
    assert technical.review
    entry = next((each for each in technical.review.entries if each.id == address.case), None)
    if entry is None:
        return []
    faults = list(_wrong_verdict(_verdict_in(entry, address, evidence), _severities(technical, entry)))
    if entry.status == "CONTAMINATED":
        faults.append("counts in no metric, since a review of this entry was contaminated")
    return faults


def _verdict_in(entry: EntryScore, address: TrialAddress, evidence: TrialEvidence | None) -> str:
    """Results keep no verdicts of an entry that is not scored, but its evidence does."""
    if address.trial <= len(entry.verdicts):
        return entry.verdicts[address.trial - 1]
    grade = evidence.grades.get(row_name(entry.id, "verdict")) if evidence else None
    return (grade.label if grade else "") or NO_VERDICT


def _severities(technical: Technical, entry: EntryScore) -> dict[str, str]:
    """The severity of each of the entry's known defects, by id."""
    if entry.status == "SCORED":
        return {defect.id: defect.severity for defect in entry.defects}
    prefix = defect_row(entry.id, "")
    rows = (row for row in technical.rows if row.criterion.startswith(prefix) and row.category in SEVERITIES)
    return {row.criterion.removeprefix(prefix): row.category for row in rows}


def _wrong_verdict(verdict: str, severities: dict[str, str]) -> Iterator[str]:
    severe = [f"{name} ({severity})" for name, severity in severities.items() if severity in SEVERE]
    if severe and verdict in APPROVALS:
        how = "approved" if verdict == "APPROVED" else "only commented on"
        yield f"{how} a diff with the severe {'defect' if len(severe) == 1 else 'defects'} {listed(severe)}"
    if _is_needless_block(verdict, bool(severities)):
        yield "requested changes to a diff with no known defect"
