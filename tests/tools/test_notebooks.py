"""A model reads and edits a notebook, with tools and with a text reply."""

import json

from tests.support.endpoint import tool, tools
from tests.support.notebooks import CELL_TEXT, notebook

FILES = {"n.ipynb": json.dumps(notebook(), indent=1) + "\n"}
EDITED = FILES["n.ipynb"].replace("rate = 1", "rate = 2")


def test_a_model_with_tools_sees_cells_and_outputs_but_no_image_data(scenario):
    change = tool("edit", path="n.ipynb", old="rate = 1", new="rate = 2")
    looks = tools(tool("read", path="n.ipynb"), tool("search", pattern="rate ="))
    case = scenario([looks, change, "Done."], FILES)
    assert case.run("Double the rate", settings={"protocol": "tools"}).changed == ("n.ipynb",)
    assert case.text("n.ipynb") == EDITED
    read, found = case.endpoint.results(1)
    assert "\n3\t# %% [code] id=plot\n4\trate = 1\n" in read
    assert read.endswith("Output of id=plot:\n<Figure>\nOutput of id=last:\n1")
    assert found == "n.ipynb:4: rate = 1"
    assert "4\trate = 2" in case.endpoint.results(2)[0]
    assert "iVBOR" not in json.dumps(case.endpoint.requests)


def test_a_text_prompt_shows_the_cells_and_a_search_block_edits_them(scenario):
    block = "n.ipynb\n<<<<<<< SEARCH\nrate = 1\n=======\nrate = 2\n>>>>>>> REPLACE\n"
    case = scenario([block], FILES)
    assert case.run("Double the rate", settings={"protocol": "text"}).changed == ("n.ipynb",)
    assert CELL_TEXT in case.prompts[0]
    assert case.text("n.ipynb") == EDITED
