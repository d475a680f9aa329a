"""Asks the model for a script, checks it, tries it, and asks for fixes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from stepstack.context.render.templates import render_from
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.events import Activity, Event
from stepstack.core.findings import Finding
from stepstack.core.messages import Completion, Message, ModelRequest
from stepstack.core.settings import Settings
from stepstack.core.stops import RunStopped
from stepstack.core.tokens import estimate_tokens
from stepstack.sandbox.sandbox import Sandbox
from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.candidate import Candidate, declines, examine, has_script, script_in
from stepstack.scripts.write.grounding import Grounding, RepositoryReader, is_installed
from stepstack.scripts.write.report import ScriptReport
from stepstack.scripts.write.script_request import ScriptRequest
from stepstack.scripts.write.trial import TrialResult, TrialRunner
from stepstack.workspace.snapshot import Snapshot

render = partial(render_from, (Path(__file__).parent / "prompts",))

CallModel = Callable[[Callable[[int], ModelRequest]], Completion]
"""Sends the request that a function builds for a window's size. RunStopped ends the budget."""

REPAIRS = 4
TRIAL_SECONDS = 60
SAMPLING_TEMPERATURE = 0.8
_LONGEST_REPLY = 2000
_MOST_GROUNDING = 6000
_NOT_RUN = "The script was checked against the repository, and not run."
_NO_SANDBOX = (
    "The script was checked but not run, because there is no sandbox here (see `stepstack doctor`)."
    " `stepstack script --yes` runs it unconfined."
)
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


class ScriptWriter:
    """Writes the script for one request."""

    def __init__(
        self,
        request: ScriptRequest,
        tree: Snapshot,
        settings: Settings,
        sandbox: Sandbox,
        call_model: CallModel,
        emit: Callable[[Event], None],
        cancel: CancelToken,
    ) -> None:
        self._request, self._call_model, self._emit = request, call_model, emit
        sources = Sources(tree)
        installed = partial(is_installed, tree.root, settings)
        self._repository = RepositoryReader(sources, ScriptChecker(sources), installed, cancel)
        seconds = request.seconds or min(TRIAL_SECONDS, settings.test_timeout)
        may_run = request.try_it and (request.allow_unconfined or sandbox.confined)
        self._trials = (
            TrialRunner(sandbox, sources, request.text, seconds, cancel) if may_run else None
        )
        self._window = 0
        self._grounding: Grounding | None = None
        self._attempts: list[ScriptAttempt] = []
        self._declined = 0
        self._out_of_budget = False

    def write(self) -> ScriptReport:
        """Draw the samples, try the best, ask for fixes, and report the best attempt."""
        drawn = [
            self.ask(temperature=SAMPLING_TEMPERATURE if number else 0)
            for number in range(self._request.samples)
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
            if self._out_of_budget:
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
        elif self._trials is None:
            trial = TrialResult("not-run", _NO_SANDBOX if self._request.try_it else _NOT_RUN)
        elif candidate.is_worth_trying:
            self._emit(Activity("Trying the script in the private copy"))
            trial = self._trials.run(candidate)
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
        """Ask for one script, and return it checked. None if there is none, or no budget left."""

        def request_for(window: int) -> ModelRequest:
            question = render(
                "request.jinja",
                grounding=self._ground(window),
                request=self._request.text,
                failed=failed,
                shows_script=shows_script
                and failed
                and estimate_tokens(failed.candidate.script) < window // 8,
                is_retry=is_retry,
            )
            messages = [
                Message.of("system", render("rules.jinja")),
                Message.of("user", render("example_request.jinja")),
                Message.of("assistant", render("example_reply.jinja")),
                Message.of("user", question),
            ]
            self._emit(Activity("Fixing the script" if is_retry else "Writing the script"))
            room = min(_LONGEST_REPLY, max(200, window // 32))
            return ModelRequest(messages, room, temperature, stop=has_script)

        try:
            reply = self._call_model(request_for)
        except RunStopped:
            self._out_of_budget = True
            return None
        found = None if reply.truncated and not has_script(reply.text) else script_in(reply.text)
        if found is None:
            self._declined += declines(reply.text)
            return None
        request, reader = self._request, self._repository
        return examine(request.text, *found, request.output, reader.sources, reader.checker)

    def _ground(self, window: int) -> Grounding:
        text = self._request.text
        if self._grounding is None or self._window != window:
            if len(text) > window * 2 or estimate_tokens(text) > window // 3:
                raise UsageError("The request is too long for the model. Put its data in a file.")
            self._emit(Activity("Reading the entry points and the docs"))
            budget = min(_MOST_GROUNDING, max(window // 16, min(500, window // 4)))
            self._grounding = self._repository.ground(text, self._request.language, budget)
            self._window = window
        return self._grounding

    def _report(self) -> ScriptReport:
        best = min(self._attempts, key=lambda each: each.rank, default=None)
        language = self._grounding.language if self._grounding else "bash"
        nearest = self._grounding.nearest if self._grounding else ()
        report = ScriptReport("", language, "failed", "")
        if best is None or not best.candidate.uses_project:
            reason = "Nothing in this repository does what the request asks."
            if best is None and not self._declined:
                reason = "The model wrote no script. Try other words, or another model."
                reason = (
                    "The budget was spent before there was a script."
                    if self._out_of_budget
                    else reason
                )
            if nearest:
                reason += f" The nearest entry points: {'; '.join(nearest)}."
            return replace(report, reason=reason, nearest=nearest)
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
            confined=self._trials is not None and self._trials.sandbox.confined,
        )
