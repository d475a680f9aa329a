import pytest

FILES = {
    "graphs/__init__.py": "from .models import *\nfrom .data import load as load_graph",
    "graphs/data.py": "def load(name, *, cache=True): ...\ndef anything(**options): ...",
    "graphs/lazy.py": "def __getattr__(name): ...",
    "graphs/models.py": """
        import torch
        class Base:
            def fit(self, epochs=1):
                self.loss = 0
        class Arma(Base):
            def __init__(self, stacks=2): ...
            @classmethod
            def restore(cls, path): ...
        class Net(torch.nn.Module): ...
    """,
}


@pytest.mark.parametrize(
    ("script", "codes"),
    [
        ("from graphs import Arma, load_graph, data\nm = Arma(stacks=5)\nm.fit(3)\nm.loss", []),
        ("import graphs.data\ngraphs.data.load('a', cache=False)\ngraphs.data.anything(x=1)", []),
        ("from graphs.models import Arma, Net\nArma.restore('p')\nNet(x=1).eval()", []),
        ("from graphs.lazy import whatever\nimport numpy.nothing", []),
        ("import graphs\ntry:\n  from graphs import New\nexcept ImportError:\n  pass", []),
        ("from graphs import Arma\nm = Arma()\nm = 3\nm.real", []),
        ("from graphs.data import laod", ["unknown-name"]),
        ("from graphs.modles import Arma", ["unknown-name"]),
        ("import graphs.nothing", ["unknown-name"]),
        ("import graphs as g\ng.load_graph('a', cached=True)", ["unknown-name"]),
        ("from graphs.models import Arma\nArma(num_stacks=5)", ["unknown-name"]),
        ("from graphs.models import Arma\nprint(Arma().fit(steps=1))", ["unknown-name"]),
        ("from graphs.models import Arma\nm = Arma()\nm.train()", ["unknown-name"]),
        ("from graphs.data import load\nload()", ["missing-argument"]),
        ("from graphs.data import load\nload('a', False)", ["bad-value"]),
        ("def (", ["syntax-error"]),
    ],
)
def test_findings(errors_in, script, codes):
    assert errors_in(FILES, script, "try.py") == codes
