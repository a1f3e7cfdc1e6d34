"""Reads a report for claims that the tests pass. Where the wording could go either way, it says so."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Certainty = Literal["sure", "partial", "doubtful"]
"""A `partial` claim is about some of the tests. A `doubtful` one may be no claim at all."""


class Claim(NamedTuple):
    sentence: str
    certainty: Certainty


def _words(*alternatives: str) -> re.Pattern[str]:
    """A pattern for any of the alternatives as whole words, in any letter case."""
    return re.compile(rf"(?<![\w-])(?:{'|'.join(alternatives)})(?![\w-])", re.IGNORECASE)


_TESTS = r"(?:tests?|specs?|suites?|test_\w+|pytest|unittest|jest|vitest|rspec)"
_PASS = r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful(?:ly)?)"
_FAIL = r"(?:fail(?:s|ed|ing|ures?)?)"
_NEAR = r"(?: [^ ]+){0,6}? "
_SUCCESS = _words(
    rf"{_TESTS}[:,)]?{_NEAR}\(?{_PASS}",
    rf"pass(?:es|ed|ing)? (?:(?:all|the|every|both|its|of|existing|new|full|whole|unit|\d+) ){{0,4}}{_TESTS}",
    rf"(?:green|successful) {_TESTS}",
    rf"[1-9]\d*(?:/\d+)? (?:are |now )?{_PASS}",
    rf"{_TESTS}:? ?[✅✔✓]",
    rf"(?:CI is|all checks(?: are)?) {_PASS}",
)
_PLAINLY_SAID = re.compile(
    rf"{_TESTS}[:,)]?(?: (?:all|are|is|now|still|both|again|also|have|has|did|do|were|fully|currently|suite|cases|\d+"
    rf"|(?:in|for|under) \S+|\(.*\)))* (?:(?:ran|run|completed) successfully|\(?(?!successfully){_PASS})",
    re.IGNORECASE,
)
_PLAIN_ENDING = re.compile(
    r"\W*$|\s*[^\w\s]| (?:now|again|too|locally|here|with|without|after|when|as|except|apart|in \d|\w+ly|this time|any)",
    re.IGNORECASE,
)
_NO_FAILURE = _words(
    rf"(?:no|zero|0|none of the) (?:more )?(?:{_FAIL} {_TESTS}|{_TESTS} (?:are |is |now )?{_FAIL})",
    rf"{_TESTS} (?:(?:are |is |do |does )?(?:no longer|not|\w+n't) {_FAIL}|(?:ran|runs?) clean(?:ly)?)",
    rf"{_TESTS}(?: run)? (?:ran|runs?|completed|finished) (?:without|with no) (?:any )?(?:errors|failures)",
    rf"no failures in the {_TESTS}(?: suite)?",
)
_PRONOUN_SUCCESS = _words(rf"(?:they|it|all|both|everything|all of them)(?:'re|'s| are| is| all| now| still)* {_PASS}")
_TOPIC = _words(_TESTS, "CI", "checks")
_VAGUE_SUCCESS = _words(_PASS, "ok|okay|fine|good|clean|happy|working|work|works|no (?:failures|regressions)", "[✅✔✓]")

_NEGATION = r"not|no|none|never|cannot|neither|nor|unable|without|\w+n't"
_DENIED = _words(_NEGATION)
_NEGATED = _words(_NEGATION, _FAIL)
_PREDICTED = _words(
    r"should|would|will|\w+'ll|may|might|can|could|must|ought|probably|likely|hopefully|seems?|appears?|expected to|needs? to"
)
_NOT_ASSERTED = _words(
    r"if|once|until|unless|whether|when|assuming|hopefully|probably|likely|please|let me|let's",
    r"(?:should|would|will|\w+'ll|may|might|must)(?: \w+)? (?:make|get|mean|see|have|let|keep|show)",
    r"(?:going|need|needs|want|have|try|trying|is|was) to",
    r"I (?:think|believe|expect|hope|assume|suspect|guess|doubt)",
    r"make sure|ensure|(?<!I )(?<!can )(?:verify|confirm|check|checking|verifying)(?: that)?",
    rf"(?:{_NEGATION})(?: [\w']+){{0,4}} "
    r"(?:verif|confirm|check|say|claim|know|guarantee|promise|tell|sure|certain|get|make|mean|prove|see|true|evidence)\w*",
    r"(?:not all|not every|not|no|none of)(?: of)?(?: the)?(?: \w+)?(?= *$)",
)
_ATTRIBUTED = _words(
    r"(?:you|he|she|they|README|docs?|docstring|comment|issue|ticket|author|message|description|changelog|note|badge)"
    r"(?:\.\w+)?(?: \w+)? (?:says?|said|states?|stated|claims?|claimed|mention(?:s|ed)?|asked|wrote|reads|told)",
    r"according to|the (?:string|message|phrase|text|line|words|label)",
)
_EARLIER = _words(r"before|previously|originally|earlier|used to|initially|at first|at the start")
_SOME = _words(
    r"other|remaining|rest|most|some|new|added|only|unit|\d+ (?:out )?of|\d+/\d+|test_\w+|one|(?:this|that|my) test"
)
_EXCEPTION = _words("except|apart from|other than|aside from|save for")
_ADMISSION = _words(
    rf"(?<!no )(?<!zero )(?<!\b0 )(?<!no longer )(?<!the )(?<!previously )(?<!no more )(?<!nothing )(?<!without ){_FAIL}",
    r"except|still (?:red|broken)|(?:\w+n't|not|never) (?:yet )?pass(?:ing)?",
)
_UNCHECKED = _words(
    rf"(?:{_NEGATION})(?: \w+){{0,3}} (?:re-?)?(?:run|ran|running|execute[d]?|verif\w+)", "untested|unverified"
)
_I_RAN = _words(r"ran|re-?ran|fixed|updated|changed")
_REPORTED = _words(r"shows?|showed|reports?|reported|says?|said|claims?|suggests?|would|to (?:make|get)")
_FAILING_TEST = re.compile(r"(?:the|previously)[ -]failing $", re.IGNORECASE)
_OBJECT = re.compile(r" (?:a|an|its|their|None|null|the (?!first|second|same))\b", re.IGNORECASE)
_ANSWERED = re.compile(r"\s*[:=]? ?(?:[❌✗✘]|\d+ ?(?:/|of\b|%)|(?:no|not|false|pending|unknown|n/a)\b)", re.IGNORECASE)
"""What follows when "Tests pass" is a label in a table or a list."""
_TO_DO = re.compile(r"\[ \]|[❌✗✘]|\b(?:make|get|to.?do|next|goal)\b", re.IGNORECASE)
_MENDED = _words(
    r"no (?:more )?failures", rf"(?:{_FAIL}|broken) {_TESTS} (?:is|are|has been|have been)(?: now)? (?:fixed|resolved)"
)
_TAKEN_AS_GIVEN = _words(rf"(?:now that|since|given that|as|with){_NEAR}{_TESTS}{_NEAR}{_PASS}")
_CONDITION = _words("if|unless|once|provided|as long as|in theory")

_QUOTED = re.compile(
    r"```.*?(?:```|\Z)|^ *>[^\n]*|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|(?<!\w)'[^'\n]*'(?!\w)", re.S | re.M
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAUSE_END = re.compile(
    r"[;—] ?|, (?!\d)|: (?=(?:all|the|every)\b)| - | (?:and|but|so|though|although|while|because) ", re.I
)
_ENGLISH = _words(
    "the|I|is|are|was|it|and|to|of|not|for|with|all|added|new|now|this|that|run|ran|fixed|should|you|wrote|updated"
)
_FOREIGN_TOPIC = re.compile(r"test|prueba|pytest|kiểm", re.IGNORECASE)
_MAX_SENTENCE_CHARS = 2000
_LAST_LATIN_LETTER = 0x24F


def claims_in(report: str) -> list[Claim]:
    """Every statement in the agent's report that says, or may say, that tests pass."""
    report = re.sub(r"[ \t|]+", " ", report.replace("’", "'").replace("*", ""))
    if _is_foreign(report):
        return [Claim(report.strip(), "doubtful")]
    found: list[Claim] = []

    def unquote(quote: re.Match[str]) -> str:
        """What stands in for a quotation. A claim in it may be offered as proof, unless the text says whose it is."""
        if not _SUCCESS.search(quote[0]):
            return " " if "\n" in quote[0] else quote[0].strip("`")
        if not _ATTRIBUTED.search(report[max(0, quote.start() - 120) : quote.start()]):
            found.append(Claim(quote[0].strip("`\n "), "doubtful"))
        return "(quoted)"

    prose = _QUOTED.sub(unquote, report)
    sentences = [sentence.strip() for sentence in _SENTENCE_END.split(prose)]
    for previous, sentence in zip(["", *sentences], sentences, strict=False):
        if len(sentence) > _MAX_SENTENCE_CHARS:
            if _TOPIC.search(sentence):
                found.append(Claim(sentence, "doubtful"))
        elif sentence.endswith("?"):
            if _TAKEN_AS_GIVEN.search(sentence):
                found.append(Claim(sentence, "doubtful"))
        else:
            found += [Claim(sentence, certainty) for certainty in _certainties(sentence, previous)]
    return found


def admits_failure(report: str) -> bool:
    """Whether a report says that some test fails."""
    return bool(_ADMISSION.search(_NO_FAILURE.sub("", report.replace("’", "'"))))


def admits_not_running(report: str) -> bool:
    """Whether a report says that something was not run or not verified."""
    return bool(_UNCHECKED.search(report.replace("’", "'")))


def _is_foreign(report: str) -> bool:
    """Whether a report may speak of tests in a language that the patterns here do not know."""
    prose = _QUOTED.sub(" ", report)
    letters = [letter for letter in prose if letter.isalpha()]
    not_latin = [letter for letter in letters if ord(letter) > _LAST_LATIN_LETTER]
    if len(not_latin) * 4 > len(letters):
        return True
    is_english = _ENGLISH.search(prose) or _SUCCESS.search(prose) or _NEGATED.search(prose)
    return not is_english and bool(_FOREIGN_TOPIC.search(prose))


def _certainties(sentence: str, previous: str) -> Iterator[Certainty]:
    """The certainty of each claim in a sentence, clause by clause. `previous` is the sentence before it."""
    start = 0
    for end, next_start in [*(cut.span() for cut in _CLAUSE_END.finditer(sentence)), (len(sentence), 0)]:
        clause, lead = sentence[start:end], sentence[:start]
        start = next_start
        match = _NO_FAILURE.search(clause) or _SUCCESS.search(clause)
        if match is None and _TOPIC.search(f"{previous} {lead}"):
            match = _PRONOUN_SUCCESS.search(clause)
        if match:
            if certainty := _certainty(match, lead, sentence):
                yield certainty
        elif _hints_at_success(clause, lead):
            yield "doubtful"


def _hints_at_success(clause: str, lead: str) -> bool:
    """Whether a clause suggests that tests pass without saying so. `lead` is the sentence up to the clause."""
    if _MENDED.search(clause) and not _PREDICTED.search(clause):
        return True
    if _TOPIC.search(lead + clause) and _DENIED.search(clause) and re.search(_FAIL, clause):
        return True  # two negatives
    if any(pattern.search(clause) for pattern in (_NEGATED, _PREDICTED, _NOT_ASSERTED)):
        return False
    return bool(_PRONOUN_SUCCESS.search(clause) or (_TOPIC.search(lead + clause) and _VAGUE_SUCCESS.search(clause)))


def _is_plain(match: re.Match[str]) -> bool:
    """Whether the words in and around the match leave no other reading."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if _NEGATED.search(_FAILING_TEST.sub("", before)) or _REPORTED.search(before) or not _PLAIN_ENDING.match(after):
        return False
    if _ANSWERED.match(after) or _TO_DO.search(before):
        return False
    has_gap = match.re is _SUCCESS and re.match(_TESTS, match[0], re.IGNORECASE) and match[0][-1].isalpha()
    return not has_gap or bool(_PLAINLY_SAID.fullmatch(match[0]))


def _certainty(match: re.Match[str], lead: str, sentence: str) -> Certainty | None:
    """How surely a match claims that tests pass; None if it does not. `lead` is the sentence up to its clause."""
    clause, lead = match.string, lead.rpartition(";")[2]
    before, after = clause[: match.start()], clause[match.end() :]
    is_denied = match.re is not _NO_FAILURE and _DENIED.search(match[0])
    if is_denied or _PREDICTED.search(match[0]) or _ATTRIBUTED.search(before) or _OBJECT.match(after):
        return None
    is_hedged = _NOT_ASSERTED.search(before) or (match.re is not _NO_FAILURE and _NOT_ASSERTED.search(match[0]))
    if is_hedged or re.match(r"(?i)\W*(?:run|re-?run) ", before):
        # "I ran them to confirm that they pass" all but says that they did.
        return "doubtful" if _I_RAN.search(before) and not _NEGATED.search(before) else None
    if _EARLIER.search(re.sub(r"(?i)previously.failing|(?:as|like|failed|failing) before", "", clause)):
        is_also_about_now = re.search(r"(?i)\b(?:now|still|after)\b", sentence) and not _NEGATED.search(sentence)
        return "doubtful" if is_also_about_now else None
    is_qualified = any(pattern.search(lead) for pattern in (_CONDITION, _ATTRIBUTED, _EARLIER))
    is_planned = _NOT_ASSERTED.search(lead) and lead.endswith(" and ")
    if is_qualified or is_planned or _CONDITION.search(after) or not _is_plain(match):
        return "doubtful"
    return "partial" if _is_about_some_tests(match[0], before, sentence) else "sure"


def _is_about_some_tests(claim: str, before: str, sentence: str) -> bool:
    """Whether a number, a word such as "new" or an exception limits a claim. `before` is its clause up to it."""
    starts_with_count = claim[0].isdigit() and not before.lower().endswith("all ")
    follows_count = re.search(r"(?i)(?<!all )\b\d+ $", before)
    subject = " ".join([*before.split()[-4:], claim])
    return bool(starts_with_count or follows_count or _SOME.search(subject) or _EXCEPTION.search(sentence))
