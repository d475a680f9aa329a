import pytest

from stepstack.context.index.bm25 import Bm25, best_first, score_texts


def test_the_formula():
    lengths = {"short": 5, "long": 15}
    terms = [(2.0, {"short": 1, "long": 3}), (1.0, {"long": 1})]
    scores = Bm25(saturation=1.2, length_penalty=0.5).scores(terms, lengths.get, 10)
    assert scores == pytest.approx({"short": 2 / 1.9, "long": 6 / 4.5 + 1 / 2.5})


def test_a_rare_word_counts_for_more_and_no_word_for_nothing():
    texts = ["train a model", "export a model", "serve pages", "list a model"]
    scores = score_texts("exporting the model", texts)
    assert best_first(scores) == [1, 0, 3, 2]
    assert scores[2] == 0
    assert score_texts("anything", []) == []
