"""Matches each definition in a reply with the file's definition of the same name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from stepstack.core.errors import InvalidReply
from stepstack.edits.definitions.items import CodeItem, ParsedCode, nested
from stepstack.syntax.grammars import language_of


class DefinitionMatcher:
    def __init__(self, path: str, file: ParsedCode, snippet: ParsedCode) -> None:
        self.path, self.file, self.snippet = path, file, snippet
        self.language = language_of(path)
        self._indexes: dict[int, dict[str, list[CodeItem]]] = {}
        self._members: dict[str, list[tuple[CodeItem, CodeItem]]] = defaultdict(list)
        for parent, member in nested(file.items):
            if parent.kind == "class" or (parent.kind != "loose" and member.defines):
                self._members[member.name].append((parent, member))

    def among(self, new: CodeItem, siblings: Sequence[CodeItem]) -> list[CodeItem]:
        if id(siblings) not in self._indexes:
            index = self._indexes[id(siblings)] = defaultdict(list)
            for old in _with_guarded(siblings):
                for name in {old.name, *(old.holds if old.kind != "class" else ())}:
                    index[name].append(old)
        found = [
            old for old in self._indexes[id(siblings)].get(new.name, ()) if old.role == new.role
        ]
        alike = [old for old in found if old.kind == new.kind]
        # Elsewhere a prototype, a field and a type can share a function's name.
        if alike or self.language not in ("python", "javascript", "typescript"):
            return alike
        return [old for old in found if old.kind in ("function", "class", "variable")]

    def pick(
        self, new: CodeItem, found: list[CodeItem], beside: Sequence[CodeItem]
    ) -> CodeItem | None:
        """Return the definition that `new` replaces, if any. `beside` are the siblings of `new`."""
        if self.language in ("java", "cpp") and new.kind == "function":
            same = [old for old in found if old.signature == new.signature]
            has_overloads = sum(item.name == new.name for item in beside) > 1
            delegates = f"{new.name}(" in "".join(self.snippet.lines[new.body : new.stop])
            found = same or ([] if len(found) > 1 or has_overloads or delegates else found)
        for likeness in (ParsedCode.stripped_lines, _heading):
            if len(found) > 1:
                wanted = likeness(self.snippet, new)
                same = [old for old in found if likeness(self.file, old) == wanted]
                found = (same[:1] if likeness is ParsedCode.stripped_lines else same) or found
        if len(found) > 1:
            lines = ", ".join(str(old.opening + 1) for old in found[:10])
            raise InvalidReply(
                f"{self.path} defines `{new.name}` {len(found)} times, on lines {lines}. "
                "Change the one that you mean with a search block."
            )
        return found[0] if found else None

    def owner_of(self, new: CodeItem) -> CodeItem | None:
        """Return the class of a member that came without its class line, or None at top level."""
        if new.kind not in ("function", "variable", "class", "type"):
            return None
        top = self.among(new, self.file.items)
        if top and (not new.needs_class or any(old.needs_class for old in top)):
            return None
        owners = self._owners(new)
        if len(owners) == 1:
            return owners[0]
        if not owners and not self._must_be_member(new):
            return None
        classes = owners or self._classes
        settled = [owner for owner in classes if owner in self._settled_owners] or classes
        if len(settled) == 1:
            return settled[0]
        if not classes:
            return None
        names = ", ".join(f"`{owner.name}`" for owner in settled[:10])
        raise InvalidReply(
            f"`{new.name}` could belong to {names} in {self.path}. "
            "Send it under the line that opens its class."
        )

    @cached_property
    def _classes(self) -> list[CodeItem]:
        return [item for item in self.file.items if _holds_methods(item)]

    @cached_property
    def _settled_owners(self) -> set[CodeItem]:
        """The classes that the reply's other members can only belong to."""
        return {found[0] for item in self.snippet.items if len(found := self._owners(item)) == 1}

    def _must_be_member(self, new: CodeItem) -> bool:
        return new.needs_class or (new.kind == "variable" and bool(new.indent))

    def _owners(self, new: CodeItem) -> list[CodeItem]:
        fitting = [(p, m) for p, m in self._members.get(new.name, ()) if self._fits(new, p, m)]
        # A function that is nested in another counts only when no method has the name.
        owners = [parent for parent, _ in fitting if parent.kind != "function"]
        return list(dict.fromkeys(owners or (parent for parent, _ in fitting)))

    def _fits(self, new: CodeItem, parent: CodeItem, member: CodeItem) -> bool:
        if member.kind != new.kind:
            return False
        if new.indent or new.needs_class or new.signature == member.signature:
            return True
        if new.kind != "function" or parent.kind == "function":
            return False
        if self.language in ("python", "rust"):
            return "self" not in member.signature and "cls" not in member.signature
        return self.language == "cpp"


def _holds_methods(item: CodeItem) -> bool:
    is_for_trait = item.role.startswith("impl") and item.role != "impl "
    return item.kind == "class" and not is_for_trait


def _heading(source: ParsedCode, item: CodeItem) -> tuple[str, ...]:
    stop = item.body if item.defines else item.opening
    return tuple(map(str.strip, source.lines[item.start : stop]))


def _with_guarded(siblings: Sequence[CodeItem]) -> Iterator[CodeItem]:
    """Yield the items, including those under `if` and `try`."""
    for item in siblings:
        if item.kind == "loose":
            yield from _with_guarded(item.children)
        else:
            yield item
