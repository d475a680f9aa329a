"""Reads a command's words as the program's own parser would, and reports what it would refuse."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from stepstack.core.findings import Finding, Severity
from stepstack.scripts.check.shell_words import UNKNOWN_TEXT, Word
from stepstack.scripts.check.suggestions import did_you_mean, listed, nearest
from stepstack.scripts.entrypoints.interface import Interface, Option

_NEGATIVE = re.compile(r"-\.?\d")
_METAVARIABLE = re.compile(r"[A-Z][A-Z_]*\d?|[A-Z]\w*_\w+|x{2,}|<.*>")
_NEAR_MISS = 0.75


@dataclass
class CommandLineCheck:
    """Checks one program's part of a command line. A sub-command gets a check of its own."""

    interface: Interface
    program: str
    start: Word
    is_missing: Callable[[str], bool]
    unsure: bool = False
    """Some words could not be read, so any argument may be among them."""
    findings: list[Finding] = field(default_factory=list)
    _given: list[Option] = field(default_factory=list)
    _plain: list[Word] = field(default_factory=list)

    def read(self, words: Sequence[Word]) -> list[Finding]:
        pending = deque(words)
        while pending:
            word = pending.popleft()
            if word.text == "--" or (word.text == "-" and self.interface.style == "fire"):
                self.unsure = True
                break
            if self._is_option(word.text):
                self._option(word, pending)
            elif self._is_command_next():
                return self._command(word, pending)
            else:
                self.unsure |= UNKNOWN_TEXT in word.text or word.text.startswith("@")
                self._plain.append(word)
                if self._rest_has_begun():
                    self.unsure = True
                    break
        if self.interface.command_required and self._can_judge_absence():
            commands = listed(self.interface.commands)
            self._report(self.start, "missing-argument", f"needs a command: one of {commands}.")
        self._finish()
        return self.findings

    def _report(self, word: Word, code: str, complaint: str) -> None:
        self.findings.append(word.finding(code, f"{self.program} {complaint}"))

    def _is_option(self, text: str) -> bool:
        name = text.partition("=")[0]
        if name in self.interface.flags:
            return True
        is_dashed = text.startswith("-") and len(text) > 1
        return is_dashed and " " not in name and not _NEGATIVE.match(text)

    def _is_command_next(self) -> bool:
        interface = self.interface
        if not interface.commands:
            return False
        return len(self._plain) >= sum(each.least for each in interface.positionals)

    def _rest_has_begun(self) -> bool:
        positionals = self.interface.positionals
        return any(each.takes_rest for each in positionals[: len(self._plain) + 1])

    def _command(self, word: Word, pending: deque[Word]) -> list[Finding]:
        interface = self.interface
        command = interface.commands.get(word.text)
        if interface.style == "fire":
            command = command or interface.commands.get(word.text.replace("-", "_"))
        if command:
            program = f"{self.program} {word.text}"
            inner = CommandLineCheck(
                command, program, word, self.is_missing, self.unsure or interface.loose
            )
            self.unsure |= any(each.text in ("-h", "--help") for each in pending)
            self._finish()
            found = inner.read(pending)
            # A parser that leaves unknown words over does so for its sub-commands too.
            tolerant = interface.open and interface.style == "argparse"
            return self.findings + [
                each
                for each in found
                if each.code != "unknown-option"
                or not (tolerant or any(f" {t}." in each.message for t in interface.tolerated))
            ]
        vague = interface.open_commands or interface.loose or interface.positionals or self.unsure
        if word.known and not vague and not _METAVARIABLE.fullmatch(word.text):
            hint = did_you_mean(word.text, interface.commands, "commands")
            self._report(word, "unknown-name", f"has no command {word.text}.{hint}")
        return self.findings

    def _option(self, word: Word, pending: deque[Word]) -> None:
        name, equals, attached = word.text.partition("=")
        value = attached if equals else None
        options = [] if UNKNOWN_TEXT in name else self._lookup(name)
        if (
            not options
            and UNKNOWN_TEXT not in word.text[:2]
            and (cluster := self._cluster(word.text))
        ):
            *switches, last = cluster[0]
            self._given += switches
            options, value = [last], cluster[1]
        if len(options) == 1:
            self._given.append(options[0])
            self._values(options[0], word, value, pending)
            return
        self.unsure = True
        may_be_value = not equals and pending and not self._is_option(pending[0].text)
        if may_be_value and pending[0].text not in self.interface.commands:
            pending.popleft()
        if len(options) > 1 and not self.interface.loose:
            labels = listed(each.label for each in options)
            self._report(word, "unknown-option", f"cannot tell which option {name} is: {labels}.")
        elif not options and UNKNOWN_TEXT not in name:
            self._unknown(word, name)

    def _unknown(self, word: Word, name: str) -> None:
        interface = self.interface
        spellings = (name, "--" + name.lstrip("-")) if interface.style == "absl" else (name,)
        if interface.open or any(fnmatchcase(s, t) for s in spellings for t in interface.tolerated):
            return
        if interface.has_outside_flags and not nearest(name, interface.flags, _NEAR_MISS):
            return
        labels = [each.label for each in interface.options if each.flags]
        hint = did_you_mean(name, labels, "options")
        if name.lstrip("-") in (each.name for each in interface.positionals):
            hint = f" Give {name.lstrip('-')} by position, with no option before it."
        for command, inner in interface.commands.items():
            if name in inner.flags:
                hint = f" It belongs after a command, such as {command}."
        self._report(word, "unknown-option", f"has no option {name}.{hint}")

    def _lookup(self, name: str) -> list[Option]:
        interface, flags = self.interface, self.interface.flags
        if name in flags:
            return [flags[name]]
        bare = name.lstrip("-")
        if interface.style == "absl":
            return [flags[each] for each in (f"--{bare}", f"-{bare}") if each in flags][:1]
        if interface.style == "fire":
            bare = bare.replace("-", "_")
            named = [o for o in interface.options if bare in (o.name, f"no{o.name}", o.name[0])]
            return named[:1]
        if name.startswith("--") and not interface.abbreviations:
            return []
        if not name.startswith("--") and interface.style != "argparse":
            return []
        started = (option for flag, option in flags.items() if flag.startswith(name))
        return list({option.label: option for option in started}.values())

    def _cluster(self, text: str) -> tuple[list[Option], str | None] | None:
        """Split joined short options, such as `-vn5`, into the options and a value."""
        if text.startswith("--") or self.interface.style in ("absl", "fire"):
            return None
        options = []
        for position, letter in enumerate(text[1:], 2):
            option = self.interface.flags.get(f"-{letter}")
            if option is None:
                return None
            options.append(option)
            if option.most != 0:
                return options, text[position:] or None
        return options, None

    def _values(self, option: Option, word: Word, given: str | None, pending: deque[Word]) -> None:
        self.unsure |= option.uncounted or option.takes_rest
        if option.takes_rest:
            pending.clear()
            return
        if option.most == 0:
            if given is not None and self.interface.style != "absl":
                self._report(word, "bad-value", f"takes no value after {option.label}.")
            return
        values = [] if given is None else [Word(given, word.line, word.column)]
        most = 1 if values and self.interface.style == "argparse" else option.most
        takes_anything = self.interface.style in ("click", "absl", "optparse")
        while pending and (most is None or len(values) < most):
            following = pending[0].text
            if self._is_option(following) and not (takes_anything and len(values) < option.least):
                break
            if following == "--" or (option.uncounted and following in self.interface.commands):
                break
            values.append(pending.popleft())
        if len(values) < option.least and all(UNKNOWN_TEXT not in value.text for value in values):
            wanted = "a value" if option.least == 1 else f"{option.least} values"
            self._report(word, "missing-argument", f"needs {wanted} after {option.label}.")
        self.unsure |= most is None and any(UNKNOWN_TEXT in value.text for value in values)
        for value in values:
            self._check_value(option, value)

    def _check_value(self, option: Option, word: Word) -> None:
        if not word.known:
            return
        text = word.text
        if option.kind == "file" and text != "-" and self.is_missing(text):
            message = f"{self.program} reads {text} ({option.label}), which does not exist."
            self.findings.append(word.finding("missing-file", message, "warning"))
        wanted = _wanted_instead(option, text, self.interface.style)
        if wanted:
            message = f"{self.program} wants {wanted} for {option.label}, not {text!r}."
            message += did_you_mean(text, option.choices) if option.kind == "" else ""
            is_example = _METAVARIABLE.fullmatch(text) and not nearest(text, option.choices, 0.9)
            severity: Severity = "warning" if is_example else "error"
            self.findings.append(word.finding("bad-value", message, severity))

    def _can_judge_absence(self) -> bool:
        ends_early = any(option.final for option in self._given)
        return not (self.unsure or self.interface.loose or ends_early)

    def _finish(self) -> None:
        if not self._can_judge_absence():
            return
        interface = self.interface
        given = {option.label for option in self._given}
        absent = [each for each in interface.options if each.flags and each.label not in given]
        if interface.style == "fire":
            absent = [each for each in absent if not each.final][len(self._plain) :]
        missing = [each.label for each in absent if each.required]
        for group in [] if interface.open else interface.one_of:
            if group and all(each in absent for each in group):
                missing.append(" or ".join(each.label for each in group))
        if interface.style in ("argparse", "click"):
            missing += self._place_positionals()
        if missing:
            self._report(self.start, "missing-argument", f"needs {listed(dict.fromkeys(missing))}.")

    def _place_positionals(self) -> list[str]:
        """Check the positional values, and return the names of arguments that got none."""
        positionals = self.interface.positionals
        if any(each.uncounted for each in positionals):
            return []
        words, missing = deque(self._plain), []
        spare = max(0, len(words) - sum(each.least for each in positionals))
        for option in positionals:
            extra = spare if option.most is None else min(spare, option.most - option.least)
            spare -= extra
            if len(words) < option.least:
                missing.append(option.name)
            for _ in range(min(len(words), option.least + extra)):
                self._check_value(option, words.popleft())
        has_commands = self.interface.commands or self.interface.open_commands
        if words and not self.interface.open and not has_commands:
            takes = (
                f"only {listed(each.name for each in positionals)}" if positionals else "nothing"
            )
            complaint = f"has no place for {words[0].text!r}: it takes {takes} by position."
            if words[0].known and not _METAVARIABLE.fullmatch(words[0].text):
                self._report(words[0], "bad-value", complaint)
        return missing


def _wanted_instead(option: Option, text: str, style: str) -> str:
    """Describe the value that the option needs, or return "" if `text` is right."""
    if option.kind in ("int", "float"):
        try:
            hexadecimal = style in ("absl", "optparse") and text.startswith(("0x", "0o"))
            number = int(text, 0 if hexadecimal else 10) if option.kind == "int" else float(text)
        except ValueError:
            return "a whole number" if option.kind == "int" else "a number"
        fits = any(choice in (str(number), f"{number:g}") for choice in option.choices)
    else:
        fits = any(
            text == choice or (option.any_case and text.lower() == choice.lower())
            for choice in option.choices
        )
    return (
        "" if fits or option.converted or not option.choices else f"one of {listed(option.choices)}"
    )
