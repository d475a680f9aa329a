from tests.scripts.conftest import TRAIN

README = """\
Train on a citation graph like this, with torch:

```sh
python examples/arma.py --dataset Cora
python examples/arma.py --stale-option
```
"""
FILES = {
    "examples/arma.py": TRAIN,
    "README.md": README,
    "graphs/__init__.py": "from .data import load",
    "graphs/data.py": 'def load(name, cache=True):\n    "Reads a graph."',
}
