"""Stores what the release did, and compares today's behaviour with it."""

import difflib
import json
import re
from collections import Counter
from pathlib import Path

RECORDED = Path(__file__).parent / "recorded"
FOR_PEOPLE = {"reason", "notes", "note", "approvals", "message", "printed"}
"""Fields whose words may change from "mend" or "cure" to "fix", and which may say more."""
EXACT = {"prompts", "messages", "files"}
"""Fields to which nothing may be added."""
CORRECTED = {"Changed calc.py. Changed calc.py.": "Changed calc.py."}
"""Wrong results of the release. It repeated the note of a request that was checked twice."""
EARLIER_ANSWER = re.compile(r"\n\(You replied: .*\)")
"""The one addition to a released prompt: a follow-up now sees the answer before it."""
_WIDTH = 160
_SHARED_FROM = 120


def assert_as_released(released, now):
    problems = list(differences(released, now))
    assert not problems, "This differs from the release:\n\n" + "\n\n".join(problems[:5])


def differences(released, now, place=()):
    """Yield a description of each way in which `now` breaks with `released`."""
    where = "/".join(map(str, place))
    exact = bool(EXACT.intersection(place))
    if isinstance(released, dict) and isinstance(now, dict):
        if exact and (added := now.keys() - released.keys()):
            yield f"{where} has gained {sorted(added)}"
        for key, value in released.items():
            if key in now:
                yield from differences(value, now[key], (*place, key))
            else:
                yield f"{where} has lost {key!r}"
    elif isinstance(released, list) and isinstance(now, list):
        for number, pair in enumerate(zip(released, now, strict=False)):
            yield from differences(*pair, (*place, number))
        if len(released) != len(now):
            yield f"{where} had {len(released)} items and has {len(now)}: {str(now)[:600]}"
    elif isinstance(released, str) and isinstance(now, str):
        now = EARLIER_ANSWER.sub("", now) if exact else now
        loose = not exact and released and FOR_PEOPLE.intersection(place)
        if now not in (released, CORRECTED.get(released)) and not (
            loose and _still_says(released, now)
        ):
            lines = difflib.unified_diff(released.split("\n"), now.split("\n"), "released", "now")
            yield "\n".join([where, *(line.removesuffix("\n") for line in lines)])
    elif released != now or isinstance(released, bool) != isinstance(now, bool):
        yield f"{where} was {released!r} and is {now!r}"


def _still_says(released, now):
    """Check that `now` holds each line of `released`, in order."""
    rest = _reworded(now)
    for line in filter(None, map(_reworded, released.splitlines())):
        if not (found := re.search(rf"(?<!\w){re.escape(line)}(?!\w)", rest)):
            return False
        rest = rest[found.end() :]
    return True


def _reworded(text):
    fix = r"(?i)\b(mend(s|ed|ing)?|cur(e|es|ed|ing)|fix(es|ed|ing)?)\b"
    return re.sub(fix, "fix", " ".join(text.split()))


def load(name):
    stored = json.loads((RECORDED / f"{name}.json").read_bytes())

    def unpack(value):
        if isinstance(value, list):
            return [unpack(each) for each in value]
        if not isinstance(value, dict):
            return value
        if "$lines" in value:
            return "\n".join(value["$lines"])
        if "$shared" in value:
            return unpack(stored["shared"][value["$shared"]])
        return {key: unpack(each) for key, each in value.items()}

    return unpack(stored["recording"])


def save(name, recording):
    """Write JSON in which a long text is a list of lines, and a repeated value stands once."""
    counts, names, shared = Counter(), {}, {}

    def count(value):
        counts[key := json.dumps(value)] += 1
        if counts[key] == 1 and isinstance(value, dict | list):
            for each in value.values() if isinstance(value, dict) else value:
                count(each)

    def pack(value):
        key = json.dumps(value)
        if counts[key] == 1 or len(key) < _SHARED_FROM:
            return spell(value)
        if key not in names:
            names[key] = str(len(names) + 1)
            shared[names[key]] = None
            shared[names[key]] = spell(value)
        return {"$shared": names[key]}

    def spell(value):
        if isinstance(value, dict):
            return {key: pack(each) for key, each in value.items()}
        if isinstance(value, list):
            return [pack(each) for each in value]
        is_long = isinstance(value, str) and "\n" in value and len(value) >= _SHARED_FROM
        return {"$lines": value.split("\n")} if is_long else value

    count(recording)
    file = RECORDED / f"{name}.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    text = _laid_out({"recording": pack(recording), "shared": shared}, "")
    file.write_text(text + "\n", encoding="utf-8", newline="\n")


def _laid_out(value, indent):
    """Return JSON with as many short items on a line as fit."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + " "
    if not isinstance(value, dict | list) or len(indent + flat) <= _WIDTH:
        return flat
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(each, inner) for each in value) + "]"
    lines = []
    for key, each in value.items():
        item = f"{json.dumps(key)}: {_laid_out(each, inner)}"
        if lines and "\n" not in lines[-1] + item and len(lines[-1] + item) < _WIDTH:
            lines[-1] += f", {item}"
        else:
            lines.append(inner + item)
    return "{\n" + ",\n".join(lines) + "}"
