import difflib

from hypothesis import given, seed, settings
from hypothesis import strategies as st

from stepstack.core.changes import FileChange, unified_diff
from stepstack.core.diff import hunks, origins

LINES = st.lists(st.sampled_from("abcdef"), max_size=20)


@seed(1)
@settings(max_examples=300, deadline=None, database=None)
@given(LINES, LINES)
def test_hunks_turn_the_old_lines_into_the_new_and_are_no_longer_than_difflibs(old, new):
    result, changed = list(old), hunks(old, new)
    for removed, added in reversed(changed):
        result[removed.start : removed.stop] = new[added.start : added.stop]
    assert result == new
    kept = [old[origin.line] for origin in origins(old, new) if origin.kept]
    assert len(kept) == len(new) - sum(len(added) for _, added in changed)
    blocks = difflib.SequenceMatcher(None, old, new).get_matching_blocks()
    assert len(kept) >= sum(block.size for block in blocks)


def test_only_the_changed_field_of_each_like_record_differs():
    def records(flags):
        return [line for flag in flags for line in ("{", f"on: {flag}", "size: 1", "}")]

    for count in (50, 8000):
        changed = hunks(records([0] * count + [1]), records([0] + [1] * count))
        assert sum(len(removed) for removed, _ in changed) <= count + 4


@seed(2)
@settings(max_examples=200, deadline=None, database=None)
@given(st.sets(st.integers(0, 29)), st.sets(st.integers(0, 29)))
def test_a_unified_diff_has_the_standard_format(left_out, added):
    old = [f"{n}\n" for n in range(30) if n not in added - left_out]
    new = [f"{n}\n" for n in range(30) if n not in left_out - added]
    change = FileChange("f", "".join(old).encode(), "".join(new).encode())
    expected = "".join(difflib.unified_diff(old, new, "a/f", "b/f"))
    assert unified_diff([change]) == (expected or "--- a/f\n+++ b/f\n")
