"""Merges a block of definitions into a file. Each replaces the one of its name, or is added."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.definitions import kept_parts, languages, placement
from stepstack.edits.definitions.by_indentation import functions_in
from stepstack.edits.definitions.items import CodeItem, ParsedCode, Splice
from stepstack.edits.definitions.match_definitions import DefinitionMatcher
from stepstack.edits.definitions.usage_examples import example_items
from stepstack.edits.parse.elision import elision_message, is_elision_comment, refuse_elisions
from stepstack.syntax.grammars import language_of, parse
from stepstack.syntax.new_errors import new_syntax_errors

_FRAGMENT = re.compile(r"(?:return|yield|break|continue|elif|else|except)\b|(?:self|this)\.|@")
_FILLER = ("pass", "...")


def merge_definitions(
    buffer: EditBuffer,
    file: ParsedCode,
    snippet: ParsedCode,
    compiler_accepts: Callable[[str, str], bool],
) -> list[str]:
    """Apply the block's definitions to the buffer, and return notes for the model."""
    path, code = buffer.path, "\n".join(snippet.lines)
    errors = new_syntax_errors(path, buffer.text, code) if snippet.broken else []
    if not errors:
        return _merge(buffer, file, snippet)
    # An error inside a definition does not hide where that definition starts and ends.
    root = parse(path, code)
    if not root.is_error and not any(child.is_error for child in root.children):
        with suppress(InvalidReply):
            notes = _merge(buffer, file, snippet)
            if compiler_accepts(path, buffer.text):
                return notes
    raise InvalidReply(
        f"The block for {path} has a syntax error on its line {errors[0].line}: "
        f"{errors[0].message}. Send complete definitions, or use a search block."
    )


def _merge(buffer: EditBuffer, file: ParsedCode, snippet: ParsedCode) -> list[str]:
    merge = _Merge(buffer.path, file, snippet)
    merge.run()
    apply_splices(buffer, merge.splices.values())
    return merge.notes


def apply_splices(buffer: EditBuffer, splices: Iterable[Splice]) -> None:
    # From the bottom up, so that line numbers hold. The sort is stable.
    ordered = sorted(splices, key=lambda splice: (splice.start, splice.stop))
    for splice in reversed(ordered):
        buffer.replace(splice.start, splice.stop, splice.lines)


class _Merge:
    def __init__(self, path: str, file: ParsedCode, snippet: ParsedCode) -> None:
        self.path, self.file, self.snippet = path, file, snippet
        self.is_python = language_of(path) == "python"
        self.matcher = DefinitionMatcher(path, file, snippet)
        self.splices: dict[object, Splice] = {}
        """By what they change, so that the last of two versions wins."""
        self.notes: list[str] = []
        self.sent: set[int] = set()
        self.elided = ""
        self._last_added: tuple[int, CodeItem | None, str] | None = None

    def run(self) -> None:
        examples = example_items(self.snippet, self.file)
        self._drop([item for item in self.snippet.items if item in examples])
        items = [item for item in self.snippet.items if item not in examples]
        imports = [item for item in items if item.kind == "import"]
        splices = languages.import_splices(self.path, self.file, self.snippet, imports)
        self.splices.update(enumerate(splices))
        by_owner: dict[CodeItem | None, list[CodeItem]] = defaultdict(list)
        for item in items:
            if item.kind != "import":
                by_owner[self.matcher.owner_of(item)].append(item)
        for owner, members in by_owner.items():
            self._merge(members, owner.children if owner else self.file.items, owner)
        changed = (s for s in self.splices.values() if s.lines != self.file.lines[s.start : s.stop])
        if self.elided and not any(changed):
            raise InvalidReply(elision_message(self.path, self.elided))
        self._note_kept(self.file.items, bool(imports))

    def _drop(self, loose: list[CodeItem]) -> None:
        present = set(map(str.strip, self.file.lines)) if loose else set()
        filler = {*present, *_FILLER, ";"}
        fresh = [item for item in loose if not filler.issuperset(self.snippet.stripped_lines(item))]
        if not fresh:
            return
        first = self.snippet.lines[fresh[0].start].strip()[:100]
        names = {item.name for item in self.file.items if item.kind in ("variable", "main")}
        anchored = any(item.defines or item.name in names for item in self.snippet.items)
        misplaced = [item for item in loose if _FRAGMENT.match(item.signature)]
        if misplaced or not anchored:
            raise InvalidReply(
                f"The block for {self.path} has `{first}` outside any definition, so its place is "
                "unknown. Send the complete function, or use a search block."
            )
        self.notes.append(
            f"{self.path}: `{first}` and other loose statements were left out. "
            "If they belong in the file, add them with a search block."
        )

    def _merge(
        self, items: Sequence[CodeItem], siblings: Sequence[CodeItem], owner: CodeItem | None
    ) -> None:
        matches = [self._match(item, items, siblings) for item in items]
        following: list[CodeItem | None] = []
        for old in reversed(matches):
            following.append(old if old and old.defines else next(reversed(following), None))
        previous = previous_definition = None
        for new, old, before in zip(items, matches, reversed(following), strict=True):
            if old is None:
                self._add(
                    new, siblings, owner, previous_definition if new.defines else previous, before
                )
                continue
            self.sent.add(old.start)
            if old.kind not in ("main", "docstring"):
                previous = old
            if old.defines or old.kind == "section":
                previous_definition = old
            if self.snippet.stripped_lines(new) != self.file.stripped_lines(old) or self._reindents(
                new, old
            ):
                self._update(new, old, siblings)
            elif new.kind != "class" and new.comment_start < new.start:
                self._replace(new, old, list(self.file.of(old)))

    def _reindents(self, new: CodeItem, old: CodeItem) -> bool:
        """Check whether the same lines are nested or spaced differently."""

        def shape(lines: Sequence[str]) -> list[int]:
            depths = [len(line) - len(line.lstrip()) if line.strip() else -1 for line in lines]
            return list(map(sorted(set(depths)).index, depths))

        return shape(self.snippet.of(new)) != shape(self.file.of(old))

    def _match(
        self, new: CodeItem, beside: Sequence[CodeItem], siblings: Sequence[CodeItem]
    ) -> CodeItem | None:
        if new.kind in ("loose", "import"):
            return next((old for old in siblings if _opening(old) == _opening(new)), None)
        found = self.matcher.among(new, siblings)
        if found and (new.kind == "section" or (new.kind == "class" and not self.is_python)):
            names = {member.name for member in new.children}
            return max(found, key=lambda old: len(names & old.holds))
        return self.matcher.pick(new, found, beside)

    def _update(self, new: CodeItem, old: CodeItem, siblings: Sequence[CodeItem]) -> None:
        has_room = old.body < old.stop and not any(
            m.shares_line for m in (*old.children, *new.children)
        )
        if new.kind == old.kind == "class" and has_room and not _is_empty(old):
            header = kept_parts.class_header(self.file, old, self.snippet, new)
            self.splices["header", old.start] = Splice(old.start, old.body, header)
            # Rust spreads one type's methods over several blocks.
            parts = [old] if self.is_python else self.matcher.among(new, siblings)
            members = old.children if len(parts) == 1 else [m for p in parts for m in p.children]
            self._merge([m for m in new.children if m.signature not in _FILLER], members, old)
            self._note_kept(old.children, False)
        elif new.kind == "loose" and new.signature.startswith("if ") and old.children:
            self._merge(new.children, old.children, old)
        elif marker := self._stub_marker(new, old):
            self.elided = marker
        else:
            self._check_replaceable(new, old)
            lines = languages.indented(self.path, self.snippet, new, old.indent, self.file)
            refuse_elisions(self.path, self.file.of(old), lines)
            lines, kept = kept_parts.with_kept_parts(self.file, old, new, lines)
            if new.kind == old.kind == "class" and has_room and new.children:
                header = kept_parts.class_header(self.file, old, self.snippet, new)
                lines = header + lines[len(lines) - (new.stop - new.body) :]
            self._replace(new, old, lines)
            if kept:
                self.notes.append(
                    f"{self.path}: `{old.name}` keeps its {kept}. A search block can remove that."
                )

    def _stub_marker(self, new: CodeItem, old: CodeItem) -> str:
        """Return the line by which a function says only that it is unchanged, if it has one."""
        if new.kind != "function" or new.signature.removesuffix(" ...") != old.signature:
            return ""
        skipped = (
            new.children[0].stop if new.children and new.children[0].kind == "docstring" else 0
        )
        body = [line.strip() for line in self.snippet.lines[max(new.body, skipped) : new.stop]]
        body = [line for line in body if line not in ("", "}", "};", "pass")]
        if not body and new.signature.endswith(": ..."):
            return "..."
        is_stub = body and all(line == "..." or is_elision_comment(line) for line in body)
        return body[0] if is_stub else ""

    def _check_replaceable(self, new: CodeItem, old: CodeItem) -> None:
        lost = sorted(old.holds - new.holds - {new.name})
        if old.kind == "class" and not _is_empty(old):
            kept = {member.name for member in new.children}
            lost = [m.name for m in old.children if m.name not in kept and m.kind != "loose"]
        elif old.kind == "variable" and not self.is_python:
            # A JavaScript object holds methods, as a class does.
            had, has = (
                {function.name for function in functions_in(self.path, lines[1:])}
                for lines in (self.file.of(old), self.snippet.of(new))
            )
            lost += sorted(had - has)
        if lost or old.shares_line or new.shares_line:
            cause = f"would remove `{lost[0]}`" if lost else "would touch other code on its line"
            raise InvalidReply(
                f"Replacing `{new.name}` in {self.path} {cause}. Use a search block."
            )

    def _replace(self, new: CodeItem, old: CodeItem, lines: list[str]) -> None:
        comments = kept_parts.merged_comments(
            self.file.lines[old.comment_start : old.start],
            kept_parts.comments_above(self.snippet, new, old.indent),
        )
        self.splices["replace", old.start] = Splice(old.comment_start, old.stop, comments + lines)

    def _add(
        self,
        new: CodeItem,
        siblings: Sequence[CodeItem],
        owner: CodeItem | None,
        after: CodeItem | None,
        before: CodeItem | None,
    ) -> None:
        if not siblings:
            raise InvalidReply(
                f"Send `{new.name}` under the line that opens its class in {self.path}."
            )
        place = placement.neighbour_above(new, self.snippet, siblings, after, before)
        neighbour = siblings[max(place, 0)]
        if new.shares_line or (neighbour.shares_line and not self.is_python):
            raise InvalidReply(f"`{new.name}` shares a line in {self.path}. Use a search block.")
        indent = self._indent_in(owner, new)
        lines = kept_parts.comments_above(self.snippet, new, indent)
        lines += languages.indented(self.path, self.snippet, new, indent, self.file)
        refuse_elisions(self.path, (), lines)
        usual = 2 if self.is_python and owner is None else 1
        if place < 0:
            start, lines = (
                neighbour.comment_start,
                lines + placement.gap(new, neighbour, siblings, usual),
            )
        else:
            follows_its_kind = new.kind == "variable" and self._last_added == (
                place,
                owner,
                new.kind,
            )
            blank = [] if follows_its_kind else placement.gap(neighbour, new, siblings, usual)
            start, lines = neighbour.stop, blank + lines
        self._last_added = place, owner, new.kind
        repeats = new.kind in ("loose", "section") or new.role.startswith("impl")
        overload = new.signature if language_of(self.path) in ("java", "cpp") else ""
        key = owner and owner.start, new.name, new.kind, new.role, overload, repeats and new.start
        self.splices[key] = Splice(start, start, lines)

    def _indent_in(self, owner: CodeItem | None, new: CodeItem) -> str:
        if owner is None or new.kind == "section":
            return owner.indent if owner else ""
        indents = (member.indent for member in owner.children if member.kind != "section")
        return next(indents, owner.indent + self.file.unit)

    def _note_kept(self, siblings: Sequence[CodeItem], has_imports: bool) -> None:
        """Note which definitions stayed, if the block seemed meant to replace them all."""
        defined = [item for item in siblings if item.defines]
        kept = [item.name for item in defined if item.start not in self.sent]
        repeated = len(defined) - len(kept)
        looks_whole = repeated >= len(kept) and (repeated > 1 or has_imports)
        if kept and looks_whole and not any(map(is_elision_comment, self.snippet.lines)):
            self.notes.append(
                f"{self.path}: kept {', '.join(f'`{name}`' for name in kept[:12])}, which the "
                "block left out. To delete code, use a search block or mark it `(whole file)`."
            )


def _is_empty(container: CodeItem) -> bool:
    return all(member.signature in _FILLER for member in container.children)


def _opening(item: CodeItem) -> str:
    """Return a key for a statement without a name. A `try` is known by its first statement."""
    inner = item.children[:1] if item.signature == "try:" else ()
    return " ".join(part.signature for part in (item, *inner))
