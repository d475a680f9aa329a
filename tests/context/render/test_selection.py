import pytest

from stepstack.context.instructions import project_instructions
from stepstack.core.findings import Span
from stepstack.core.tokens import estimate_tokens
from tests.context.samples import CART, CART_TESTS, SHOP, filler, line_of

NEEDLE = '''\
def settle_invoice(invoice):
    """Applies the late fee to an overdue balance."""
    fee = invoice.balance * 0.02
    return invoice.balance + fee
'''
HUGE = filler(2000, "before") + NEEDLE + "\n\n" + filler(2000, "after")


def span_at(path, text, fragment):
    return Span(path, line_of(text, fragment), line_of(text, fragment))


def test_a_tiny_project_is_shown_whole(indexed):
    project = indexed({"b.py": "B = 2\n", "a.py": "A = 1\n"})
    selection = project.select("do something")
    assert selection.text == "a.py\n```python\nA = 1\n```\n\nb.py\n```python\nB = 2\n```"
    assert selection.whole == {"a.py", "b.py"}


def test_a_tiny_project_includes_small_text_files_but_not_long_ones(indexed):
    project = indexed({"a.py": "A = 1\n", "notes.txt": "Hello\n", "LICENSE": "Granted.\n" * 300})
    selection = project.select("do something")
    assert selection.whole == {"a.py", "notes.txt"}
    assert selection.text.startswith("Other files: LICENSE\n")


def test_a_plain_word_can_name_a_function(indexed):
    selection = indexed(SHOP).select("clear should empty the items in place")
    assert "self.items.clear()" in selection.text
    assert selection.files == ("shop/cart.py",)


def test_a_large_project_gives_its_layout_and_says_that_the_list_is_partial(indexed):
    project = indexed(SHOP | {f"docs/page{n}.md": "Words.\n" for n in range(50)})
    top_level, others = project.select("Fix send_receipt for the shop").text.split("\n")[:2]
    assert top_level == "Top level: docs/, shop/, tests/, README.md"
    assert others.startswith("Some of the other files: ")
    assert "Top level" not in project.select("Fix send_receipt", 1500).text


def test_a_long_changelog_is_shown_from_the_top(indexed):
    releases = [f"Release {n}\n----------\n\n* Mended thing {n}.\n\n" for n in range(900, 0, -1)]
    releases[500] += "* Send receipts by post.\n\n"
    project = indexed(SHOP | {"CHANGES.rst": "".join(releases)})
    assert (
        "Release 900" in project.select("Note in CHANGES.rst that receipts go by post", 1500).text
    )


def test_an_empty_project_gives_nothing(indexed):
    selection = indexed({}).select("build a parser", files=["parser.py"])
    assert (selection.text, selection.files) == ("", ())


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("Make settle_invoice round its result", {}),
        ("The late fee on an overdue balance is too high", {}),
        ("The late fee is too high", {"files": ["big.py"]}),
        ("In big.py, raise the late fee", {}),
        ("Fix this", {"spans": [span_at("big.py", HUGE, "fee = ")]}),
    ],
)
def test_a_function_in_the_middle_of_20000_lines_is_shown_whole(indexed, text, fields):
    selection = indexed({"big.py": HUGE}).select(text, 1800, **fields)
    assert NEEDLE in selection.text
    assert selection.text.startswith("big.py (excerpt)\n")
    assert estimate_tokens(selection.text) <= 1800
    assert not selection.whole


def test_one_of_many_lookalikes_is_found_by_its_name(indexed):
    text = indexed({"big.py": HUGE}).select("after_1234 should add two", 1800).text
    assert "def after_1234(value):\n    scaled = value * 1234\n    return scaled + 1\n" in text


def test_a_named_method_comes_with_its_class_imports_and_what_it_uses(indexed):
    selection = indexed(SHOP).select("Cart.grand_total should round down", 100_000)
    for wanted in (
        "import math\n",
        "FREE_SHIPPING = 50\n",
        "class Cart:\n    def __init__(self):\n        self.items = []\n",
        "        return math.ceil(net + tax_for(net) + shipping)\n",
    ):
        assert wanted in selection.text
    assert "def tax_for(amount):\n    return amount * 0.2\n" in selection.text
    assert selection.files[0] == "shop/cart.py"


def test_a_pointed_query_does_not_fill_the_budget(indexed):
    selection = indexed(SHOP).select("Cart.grand_total should round down", 8000)
    assert "self.items.clear()" not in selection.text
    assert "    # ... def clear(self)\n" in selection.text
    assert estimate_tokens(selection.text) < 500


def test_a_failing_test_is_shown_alone_with_the_code_that_it_calls(indexed):
    failure = span_at("tests/test_cart.py", CART_TESTS, "assert Cart()")
    text = indexed(SHOP).select("Make the tests pass", spans=[failure]).text
    assert "def test_empty():\n    assert Cart().grand_total() == 0\n" in text
    assert "test_case_" not in text
    assert "shipping = 0 if net > FREE_SHIPPING else 5" in text


def test_a_failing_test_leads_two_calls_down_and_to_no_guesses(indexed):
    project = indexed(SHOP | {"shop/runner.py": "def make_tests_pass():\n    pass\n"})
    failure = span_at("tests/test_cart.py", CART_TESTS, "assert Cart()")
    selection = project.select("Make the tests pass", spans=[failure])
    assert "return amount * 0.2" in selection.text
    assert "shop/runner.py" not in selection.files


def test_a_repair_sees_what_the_run_changed_wherever_the_failure_points(indexed):
    project = indexed(SHOP)
    changed = SHOP["shop/tax.py"].replace("value * 17\n", "value * 71\n")
    project.tree = project.tree.with_changes({"shop/tax.py": changed.encode()})
    failure = span_at("shop/cart.py", CART, "self.items.clear")
    text = project.select("Tidy up", spans=[failure], recent=["shop/tax.py"]).text
    assert "def band_17(value):\n    scaled = value * 71\n" in text
    assert "band_16(value):" not in text


def test_a_use_is_followed_through_a_package_but_not_out_of_a_library(indexed):
    user = "from datetime import date\n\nfrom shop import tax_for\n\n\ndef due_now():\n"
    user += "    return date.today(), tax_for(1)\n"
    project = indexed(SHOP | {"app.py": user, "shop/old.py": "class date:\n    pass\n"})
    assert set(project.select("Fix due_now").files) == {"app.py", "shop/tax.py"}


def test_a_traceback_from_another_version_is_followed_by_function(indexed):
    request = 'It crashes:\n  File "/srv/app/shop/cart.py", line 12, in clear\nAttributeError'
    assert "self.items.clear()" in indexed(SHOP).select(request).text


def test_a_named_file_is_whole_if_it_fits_and_an_outline_if_not(indexed):
    project = indexed(SHOP)
    assert "shop/cart.py" in project.select("Add type hints", files=["shop/cart.py"]).whole
    text = project.select("Add type hints", 600, files=["shop/cart.py"]).text
    assert "shop/cart.py (excerpt)" in text
    assert "# ... def early_0(value)" in text


def test_a_function_larger_than_the_budget_is_cut_around_the_span(indexed):
    body = "def long():\n" + "".join(f"    value_{n} = {n}\n" for n in range(3000))
    text = indexed({"a.py": body}).select("Fix", 500, spans=[Span("a.py", 1502, 1502)]).text
    assert "def long():\n    # ...\n" in text
    assert "    value_1500 = 1500\n" in text


def test_long_prose_is_shown_as_the_passage_and_its_headings(indexed):
    chapters = [f"## Part {n}\n\n" + f"Ordinary words, number {n}.\n" * 9 for n in range(200)]
    chapters[90] += "The lighthouse keeper wakes.\n"
    text = indexed({"book.md": "\n".join(chapters)}).select("Name the lighthouse keeper", 800).text
    assert "The lighthouse keeper wakes." in text
    assert "[...] ## Part 89" in text


def test_other_languages_are_cut_at_their_functions(indexed):
    functions = [f"export function item{n}(a) {{\n  return a + {n};\n}}\n" for n in range(300)]
    text = indexed({"a.ts": "\n".join(functions)}).select("Fix item150()", 800).text
    assert functions[150] in text
    assert "// ... export function item151(a)" in text


@pytest.mark.parametrize("budget", [-5, 0, 10, 40, 90, 200, 450, 1000, 3000])
def test_the_budget_is_never_exceeded(indexed, budget):
    project = indexed(SHOP | {"wide.py": f"TEXT = '{'界' * 3000}'\n"})
    spans = [span_at("shop/cart.py", CART, "net = "), Span("wide.py", 1, 1), Span("gone.py", 1, 9)]
    for fields in ({}, {"spans": spans}, {"files": [*SHOP, "wide.py"]}):
        selection = project.select("the tax on the cart", budget, **fields)
        assert estimate_tokens(selection.text) <= max(0, budget)
        assert all(path in selection.text for path in selection.files)


def test_the_order_is_by_path_with_changed_files_last(indexed):
    project = indexed({f"{name}.py": f"{name} = 1\n" for name in ("apple", "berry", "cherry")})
    assert project.select("apple").text == project.select("cherry").text
    assert project.select("cherry").files[0] == "cherry.py"
    assert project.select("apple", recent=["apple.py"]).text.endswith("apple = 1\n```")


def test_secrets_ignored_files_and_binaries_are_never_shown(indexed):
    hidden = {".env": "TOKEN=hunter2\n", "out/a.py": "hunter2 = 1\n", "b.blob": b"\0hunter2"}
    project = indexed(hidden | {".gitignore": "out/\n", "main.py": "x = 1\n"})
    selection = project.select("TOKEN hunter2", files=list(hidden), spans=[Span(".env", 1, 1)])
    assert "hunter2" not in selection.text
    assert selection.files == ("main.py",)


def test_a_fence_outlasts_the_fences_inside_it(indexed):
    text = indexed({"a.md": "Run:\n```sh\nls\n```\n"}).select("Edit a.md").text
    assert text == "a.md\n````md\nRun:\n```sh\nls\n```\n````"


def test_instructions_run_from_the_root_to_the_files_folders(indexed):
    project = indexed(
        {"AGENTS.md": "Be brief.\n", "a/b/AGENTS.md": "Use tabs.\n", "c/AGENTS.md": "Not here.\n"}
    )
    assert project_instructions(project.tree, []) == "Be brief."
    assert (
        project_instructions(project.tree, ["a/b/new.py", "a/b/c/d.py"])
        == "Be brief.\n\nFor files under a/b/:\nUse tabs."
    )
