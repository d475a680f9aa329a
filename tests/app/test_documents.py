import pytest
from markdown_it import MarkdownIt

from stepstack.app.documents import show_document
from stepstack.core.changes import FileChange
from stepstack.core.findings import Finding
from stepstack.core.runs import RunReport, StepReport


@pytest.mark.parametrize("text", ["````\nx", "a\n```\n# b", "a\r~~~", "a\n<!--", "`````md\n```\n"])
def test_no_text_breaks_the_diffs_fence(text):
    change = FileChange("README.md", f"{text}\nold\n".encode(), f"{text}\nnew\n".encode())
    report = RunReport(
        "id",
        text,
        "done",
        text,
        answer=text,
        notes=(text,),
        findings=(Finding("a", 1, "code", text),),
        steps=(StepReport(1, None, 0, text, "done", text),),
        delivered=(change,),
    )
    *_, title, _, diff = MarkdownIt().parse(show_document(report))
    assert (title.content, diff.info) == ("Delivered", "diff")
    assert diff.content.endswith("-old\n+new\n")


def test_an_answer_with_whole_code_blocks_is_shown_as_it_is():
    answer = "Use:\n```html\n<p>\n```"
    assert answer in show_document(RunReport("id", "How?", "done", answer=answer))
