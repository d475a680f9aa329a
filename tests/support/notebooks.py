"""A small notebook with outputs, and its text as a model sees it."""

CELL_TEXT = (
    "# %% [markdown] id=intro\n# Café\n"
    "# %% [code] id=plot\nrate = 1\nplot(rate)\n"
    "# %% [code] id=last\nprint(rate)\n"
)


def notebook(minor=5):
    picture = {"image/png": "iVBORw0KGgo" * 100, "text/plain": ["<Figure>"]}
    shown = {"output_type": "display_data", "data": picture, "metadata": {}}
    printed = {"output_type": "stream", "name": "stdout", "text": ["1\n"]}
    cells = [
        {"cell_type": "markdown", "id": "intro", "metadata": {}, "source": ["# Café"]},
        _code("plot", ["rate = 1\n", "plot(rate)"], shown),
        _code("last", ["print(rate)"], printed),
    ]
    for cell in cells if minor < 5 else ():
        del cell["id"]
    return {"nbformat": 4, "cells": cells, "metadata": {"x": 1.5}, "nbformat_minor": minor}


def _code(name, source, output):
    fields = {"id": name, "metadata": {"tags": ["a"]}, "source": source, "outputs": [output]}
    return {"cell_type": "code", "execution_count": 3, **fields}
