"""Asks the model for a script, checks it, tries it, and asks for fixes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stepstack.context.render.templates import render_from
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError, WindowOverflow
from stepstack.core.events import Activity, Event, Spent
from stepstack.core.findings import Finding
from stepstack.core.messages import Message, ModelRequest, Usage
from stepstack.core.settings import Settings
from stepstack.core.tokens import estimate_tokens
from stepstack.model.protocol import Model
from stepstack.scripts.write.candidate import Candidate, declines, examine, has_script, script_in
from stepstack.scripts.write.grounding import Grounding, RepositoryReader
from stepstack.scripts.write.report import Language, ScriptReport
from stepstack.scripts.write.trial import TrialResult, TrialRunner

render = partial(render_from, (Path(__file__).parent / "prompts",))

REPAIRS = 4
SAMPLING_TEMPERATURE = 0.8
_LONGEST_REPLY = 2000
_MOST_GROUNDING = 6000
_OUTCOME_ORDER = ("ran", "still-running", "blocked", "not-run", "failed")


@dataclass(frozen=True)
class ScriptAttempt:
    candidate: Candidate
    trial: TrialResult

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (*self.candidate.findings, *self.trial.findings)

    @property
    def problems(self) -> list[str]:
        """What to tell the model. An empty list means that there is nothing to fix."""
        problems = [each.message for each in self.findings]
        if self.trial.outcome == "blocked" and not self.candidate.errors:
            return []
        if not self.candidate.uses_project:
            problems.append("It uses nothing from this repository.")
        if self.trial.outcome == "failed" and self.candidate.is_worth_trying:
            ending = [line[:200] for line in self.trial.output.strip().splitlines()[-4:]]
            problems.append("\n".join(["It failed when run:", *ending]))
        return problems[:6]

    @property
    def is_passable(self) -> bool:
        sound = self.candidate.uses_project and not self.candidate.errors
        return sound and self.trial.outcome != "failed"

    @property
    def rank(self) -> tuple[int, ...]:
        """A sort key that puts the best attempt first."""
        return (
            not self.candidate.uses_project,
            not self.is_passable,
            _OUTCOME_ORDER.index(self.trial.outcome),
            self.candidate.errors,
            len(self.findings),
        )


@dataclass
class ScriptWriter:
    request: str
    language: Language | None
    output: str | None
    repository: RepositoryReader
    model: Model
    settings: Settings
    cancel: CancelToken
    emit: Callable[[Event], None]
    trials: TrialRunner | None = None
    why_not_run: str = "The script was checked against the repository, and not run."

    def __post_init__(self) -> None:
        self._calls = 0
        self._usage = Usage()
        self._window = 0
        self._grounding: Grounding | None = None
        self._attempts: list[ScriptAttempt] = []
        self._declined = 0

    def write(self, samples: int) -> ScriptReport:
        drawn = [
            self.ask(temperature=SAMPLING_TEMPERATURE if number else 0)
            for number in range(samples)
            if self._can_afford_call()
        ]
        candidates = [each for each in drawn if each]
        # Among equally sound samples, the one that most of them agree on is likeliest right.
        candidates.sort(key=lambda c: (c.errors, len(c.findings), -drawn.count(c)))
        for candidate in dict.fromkeys(candidates):
            if not self._attempt(candidate).problems:
                break
        self._repair()
        return self._report()

    def _repair(self) -> None:
        """Ask for fixes until a script is good enough, or the retries are used up.

        Small models repeat code that they are shown, so every other retry hides the script.
        """
        passable_turns = 0
        for turn in range(REPAIRS):
            best = min(self._attempts, key=lambda each: each.rank, default=None)
            passable_turns += bool(best and best.is_passable)
            is_settled = best is not None and (not best.problems or passable_turns > 2)
            if is_settled or (self._declined and not best) or self._declined > 1:
                return
            if not self._can_afford_call():
                return
            latest = self._attempts[-1] if self._attempts else None
            candidate = self.ask(
                temperature=SAMPLING_TEMPERATURE if turn else 0,
                failed=latest if turn % 2 == 0 else best,
                shows_script=turn % 2 == 0,
                is_retry=True,
            )
            if candidate:
                self._attempt(candidate)

    def _attempt(self, candidate: Candidate) -> ScriptAttempt:
        earlier = next((each for each in self._attempts if each.candidate == candidate), None)
        if earlier:
            trial = earlier.trial
        elif self.trials is None:
            trial = TrialResult("not-run", self.why_not_run)
        elif candidate.is_worth_trying:
            self.emit(Activity("Trying the script in the private copy"))
            trial = self.trials.run(candidate)
        else:
            trial = TrialResult("failed", "The script does not pass the check, so it was not run.")
        self._attempts.append(ScriptAttempt(candidate, trial))
        return self._attempts[-1]

    def ask(
        self,
        temperature: float,
        failed: ScriptAttempt | None = None,
        *,
        shows_script: bool = False,
        is_retry: bool = False,
    ) -> Candidate | None:
        while True:
            question = render(
                "request.jinja",
                grounding=self._ground(),
                request=self.request,
                failed=failed,
                shows_script=shows_script and failed and self._fits_again(failed),
                is_retry=is_retry,
            )
            messages = [
                Message.of("system", render("rules.jinja")),
                Message.of("user", render("example_request.jinja")),
                Message.of("assistant", render("example_reply.jinja")),
                Message.of("user", question),
            ]
            self.emit(Activity("Fixing the script" if is_retry else "Writing the script"))
            try:
                room = min(_LONGEST_REPLY, max(200, self._window // 32))
                request = ModelRequest(messages, room, temperature, stop=has_script)
                reply = self.model.complete(request, self.emit, self.cancel)
                break
            except WindowOverflow:
                if self.model.window >= self._window:
                    raise
        self._calls += 1
        self._usage += reply.usage
        self.emit(Spent(self._calls, self._usage, self._cost))
        found = None if reply.truncated and not has_script(reply.text) else script_in(reply.text)
        if found is None:
            self._declined += declines(reply.text)
            return None
        repository = self.repository
        return examine(self.request, *found, self.output, repository.sources, repository.checker)

    def _fits_again(self, failed: ScriptAttempt) -> bool:
        return estimate_tokens(failed.candidate.script) < self._window // 8

    def _ground(self) -> Grounding:
        if self._grounding is None or self._window != self.model.window:
            self._window = self.model.window
            if estimate_tokens(self.request) > self._window // 3:
                raise UsageError("The request is too long for the model. Put its data in a file.")
            self.emit(Activity("Reading the entry points and the docs"))
            budget = min(_MOST_GROUNDING, max(self._window // 16, min(500, self._window // 4)))
            self._grounding = self.repository.ground(self.request, self.language, budget)
        return self._grounding

    @property
    def _cost(self) -> float:
        reading = self._usage.prompt_tokens * self.settings.price_input
        return (reading + self._usage.completion_tokens * self.settings.price_output) / 1e6

    def _can_afford_call(self) -> bool:
        settings = self.settings
        limits = (settings.max_calls, settings.max_tokens, settings.max_cost)
        spent = (self._calls, self._usage.total, self._cost)
        return not any(limit and used >= limit for limit, used in zip(limits, spent, strict=True))

    def _report(self) -> ScriptReport:
        best = min(self._attempts, key=lambda each: each.rank, default=None)
        grounding = self._ground()
        report = ScriptReport("", grounding.language, "failed", "", calls=self._calls)
        report = replace(report, usage=self._usage)
        if best is None or not best.candidate.uses_project:
            reason = "Nothing in this repository does what the request asks."
            if best is None and not self._declined:
                reason = "The model wrote no script. Try other words, or another model."
            if grounding.nearest:
                reason += f" The nearest entry points: {'; '.join(grounding.nearest)}."
            return replace(report, reason=reason, nearest=grounding.nearest)
        errors = [each.message for each in best.findings if each.severity == "error"]
        return replace(
            report,
            script=best.candidate.script,
            language=best.candidate.language,
            outcome=best.trial.outcome,
            reason=" ".join([best.trial.reason, *errors[:2]]),
            findings=best.findings,
            needs=best.trial.needs,
            trial_output=best.trial.output,
            confined=self.trials is not None and self.trials.sandbox.confined,
        )
