import pytest

from stepstack.strategies.book import revises_book

BEGUN = ["outline.md", "chapters/01.md"]


@pytest.mark.parametrize(
    ("request_text", "paths", "revises"),
    [
        ("Anna is now called Hanna", BEGUN, True),
        ("Ersetze Anna durch Hanna", ["roman.txt"], True),
        ("Add a comma in the book's first line", BEGUN, True),
        ("Fix the typo in the outline", ["outline.md"], True),
        ("Write five more chapters", BEGUN, False),
        ("A sea story, as in my notes", ["README.md", "notes.md"], False),
        ("A story about climate change", ["README.md", "stepstack.toml"], False),
    ],
)
def test_what_revises_a_book(request_text, paths, revises):
    assert revises_book(request_text, paths) == revises


def test_a_correction_asks_for_no_outline(scenario):
    reply = "chapters/01.md\n<<<<<<< SEARCH\nAnna left.\n=======\nHanna left.\n>>>>>>> REPLACE\n"
    files = {"stepstack.toml": 'domain = "book"\n', "chapters/01.md": "# One\n\nAnna left.\n"}
    case = scenario([reply], files)
    assert case.run("In chapters/01.md change Anna to Hanna").changed == ("chapters/01.md",)
    assert "first the outline" not in case.prompts[0]
