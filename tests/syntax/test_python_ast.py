import gc
import threading
from concurrent.futures import ThreadPoolExecutor

from stepstack.syntax.python_ast import parse_python

SOURCE = "def f():\n    return [[[(a, b) for a in c]]]\n" * 300


def test_threads_that_take_turns_within_a_parse_each_get_their_tree():
    def let_others_run(*_):
        threading.Event().wait(1e-5)

    gc.callbacks.append(let_others_run)
    try:
        with ThreadPoolExecutor(4) as pool:
            trees = list(pool.map(parse_python, [SOURCE] * 12))
    finally:
        gc.callbacks.remove(let_others_run)
    assert [len(tree.body) for tree in trees] == [300] * 12
