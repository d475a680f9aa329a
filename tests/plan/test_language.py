import json
import warnings
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepstack.core.errors import InvalidReply
from stepstack.plan.language import parse_plan
from stepstack.plan.plan_interpreter import Execution
from tests.plan.running import answer_to, calls_of

EXAMPLE = """
signature = add_a_currency("shop/cart.py")
for path in references("shop.cart.total"):
    pass_the_currency(path, signature)
do("Describe it", files=["README.md"])
"""
PROGRAMS = [
    EXAMPLE,
    "first_step(second_step(), third_step(read('a.py')))\nlast_step()",
    "for a in range(2):\n  for b in 'xy':\n    one_step(a, b)\n    two_step(b)\n  end_row(a)",
    "for n in range(5):\n  n += 1\n  one_step(n)\n  if n == 2: continue\n  two_step(n)\n"
    "  if n == 3: break\nlast_step(n)",
    "for a in 'xy':\n  for b in 'uv':\n    one_step(a, b)\n    break\n  continue\n  never_here()",
    "seen = []\nfor p in files('*'):\n  seen.append(try_it(p))\nuse_it(seen.pop(), ask('?'), seen)",
    "if check() and run('a') or run('b'):\n  yes_step()\nelse:\n  no_step()\nanswer(1)\nno_more()",
    "d = {'n': 0}\nfor k, v in enumerate('ab'):\n  d['n'] += len(one_step(v))\nend_with(d)",
    "- A\n- rename('a', 'b')\n\n```plan\nx = two_step()\n```\n- Go\n```plan\nuse_it(x)\n```",
]


def test_values_pass_between_steps():
    first, look, step, *_, last = calls_of(EXAMPLE)
    assert (first.name, first.text) == ("do", "Add a currency (shop/cart.py)")
    assert (look.name, look.arguments) == ("references", {"symbol": "shop.cart.total"})
    assert step.arguments == {"path": "a.py", "signature": answer_to(first)}
    assert step.files == ("a.py",)
    assert (last.text, last.files) == ("Describe it", ("README.md",))


def test_the_preview_holds_the_sure_steps_under_their_keys():
    first, *_, last = calls_of(EXAMPLE)
    assert parse_plan(EXAMPLE).preview() == [(first.key, first.text), (last.key, last.text)]
    assert len(parse_plan("a_b()\nif check(): answer(1)\nc_d()").preview()) == 1


@pytest.mark.parametrize(
    "expression",
    [
        "1 + 2 * 3 - 4 // 3 + 7 % 4 + 2 ** 3 + -1 / 2",
        "[1 < 2 < 3, 1 < 0 < 1 / 0, 'a' in 'abc', 1 not in [1], None is None, not 0]",
        "[0 or 'x', 1 and [], 'y' if [] else 'n']",
        "f'{3:03d} {\"a\"!r} {1.5:>{2 + 3}}'",
        "['abcdef'[1:-1:2], [1, 2][-1], {'a': [5]}['a'][0]]",
        "[[n, m] for n in range(4) if n % 2 for m in 'ab']",
        "{k: v for k, v in zip('ab', sorted([2, 1], reverse=True))}",
        "', '.join(w.upper() for w in ' a b '.split() if not w.startswith(('b', 'c')))",
        "[len('ab'), sum([1, 2]), max(1, 2), round(1.26, 1), str(1), int('2'), any([0])]",
        "[list(enumerate('a', 1)), list({'a': 1}.items()), {}.get('a', 2)]",
    ],
)
def test_expressions_mean_what_they_do_in_python(expression):
    [call] = calls_of(f"answer({expression})")
    assert call.arguments["value"] == json.loads(json.dumps(eval(expression)))


def test_a_plan_sees_its_steps_arguments():
    assert calls_of("read(path)", path="a.py")[0].arguments == {"path": "a.py", "symbol": None}


def test_a_regex_without_the_r_prefix_raises_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = calls_of('search("\\w+\\\\d\\n")  # it\'s\nsearch(r"\\w")')
    assert [call.arguments["regex"] for call in found] == ["\\w+\\d\n", "\\w"]


@pytest.mark.parametrize("source", PROGRAMS)
def test_what_remains_makes_exactly_the_remaining_calls(source):
    def gist(calls):
        return [(call.name, call.text, list(call.arguments.values())) for call in calls]

    calls = calls_of(source)
    assert gist(calls_of(parse_plan(source).source)) == gist(calls)
    execution = Execution(parse_plan(source))
    for done in range(len(calls)):
        execution.next(answer_to(calls[done - 1]) if done else None)
        assert gist(calls_of(execution.remaining().source)) == gist(calls[done:])
    assert execution.next(answer_to(calls[-1])) is None
    assert execution.remaining().size == 0


@pytest.mark.parametrize(
    "source",
    ["for n in range(1000):\n  do(f'Step {n}')", "".join(f"{n}. Step {n}\n" for n in range(1000))],
    ids=["loop", "list"],
)
def test_a_thousand_steps(source):
    assert parse_plan(source).size == 1000
    assert [call.text for call in calls_of(source)] == [f"Step {n}" for n in range(1000)]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("serch('x')", "Did you mean `search`"),
        ("Rename('a', 'b')", "Did you mean `rename`"),
        ("grep('x')", "Did you mean `search`"),
        ("do('a')\nrename('a')", r"`new_name` is missing from `rename\(symbol, new_name\)`"),
        ("read(file='a')", "`file` is not an argument"),
        ("do('a', files=3)", "must be a list of paths"),
        ("import os\ndo('a')", "no imports"),
        ("def f(): pass", "not the project's code"),
        ("while True: do('a')", "no `while`"),
        ("do(''.__class__)", "no attributes"),
        ("do('{0.x}'.format(1))", "no method `format`"),
        ("__import__('os')", "not a primitive"),
        ("eval('1')", "not a primitive"),
        ("x = [fix_it(p) for p in 'ab']", "Use a `for` loop"),
        ("do('a')\nbreak", "no loop"),
        ("do('a'", "never closed"),
        ("do('\0')", "null"),
        ("do(" + "-" * 5000 + "1)", "too deeply"),
        ("x = len('a')", "no steps"),
        ("", "no steps"),
        ("Just do it.", "no steps"),
        ("- a\n" * 10_001, "more than 10,000"),
        ("<!-- stepstack plan 2 -->\n- a", "Upgrade"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_refused_before_anything_runs(source, message):
    with pytest.raises(InvalidReply, match=message):
        parse_plan(source)


def test_a_misspelt_variable_is_found_before_the_first_step():
    with pytest.raises(InvalidReply, match="Did you mean `result`"):
        Execution(parse_plan("result = one_step()\ntwo_step(reslt)")).next()


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("x = 1 / 0", "`x = 1 / 0`: division by zero"),
        ("x = {}['a']", "no key 'a'"),
        ("read(files('*'))", "must be text"),
        ("for a, b in [1]: pass", "for a, b in"),
        ("x = [].split()", "list has no method `split`"),
        ("x = 'a' * 10**12", "would exceed"),
        ("x = range(10**12)", "would exceed"),
        ("x = 9 ** 9 ** 9", "too large"),
        ("x = float('nan')", "too large"),
        ("x = f'{1:9999999999}'", "would exceed"),
        ("x = ('a' * 10**6).replace('a', 'b' * 10**6)", "would exceed"),
        ("x = ('a' * 10**6).join('b' * 10**6)", "would exceed"),
        ("x = 'a'\nfor n in range(99): x += x", "would exceed"),
        ("x = []\nfor n in range(99): x.append(x)", "would exceed"),
        ("x = []\nfor n in range(99): x = [x]", "nested"),
        ("for n in range(10**5): x = 'a' * 10**6", "operations"),
        ("for n in range(10**5): check()", "more than 10,000 calls"),
    ],
)
def test_runtime_errors_and_caps(code, message):
    with pytest.raises(InvalidReply, match=message):
        calls_of(f"one_step()\n{code}")


PIECES = (
    "do( a_b( read( ) ) [ ] { } , : 'a' 1 x x= + * - . if for in not else \n \n\t ```plan ``` "
    "1. [x] # > f'{x}' len( sorted( .pop( .append( None break += <!--"
)


@given(st.lists(st.sampled_from([*PIECES.split(" "), " "])).map("".join) | st.text())
def test_any_text_runs_or_is_refused(source):
    with suppress(InvalidReply):
        assert json.dumps([call.arguments for call in calls_of(source, x=[1])])
