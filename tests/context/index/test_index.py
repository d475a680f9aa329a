import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from stepstack.context.index import corpus
from stepstack.context.index.project_index import Index
from stepstack.context.index.query import Query
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from tests.context.samples import SHOP


@pytest.fixture
def scanned(monkeypatch):
    """The paths that the index has read."""
    paths, scan = [], corpus.scan
    monkeypatch.setattr(corpus, "scan", lambda path, data: paths.append(path) or scan(path, data))
    return paths


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("sendReceipt is slow", "shop/mail.py"),
        ("Receipts are never sent", "shop/mail.py"),
        ("the outgoing queues overflow", "shop/mail.py"),
        ("look at shop.tax", "shop/tax.py"),
        ("grand_total is wrong", "shop/cart.py"),
        ('  File "C:\\env\\site-packages\\shop\\tax.py", line 3, in f', "shop/tax.py"),
        ("Document installing", "README.md"),
        ("tests/test_cart.py::test_empty is flaky", "tests/test_cart.py"),
    ],
)
def test_ranking(indexed, text, path):
    assert indexed(SHOP).rank(text)[0] == path


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.go", "package a\n\nfunc (s *Store) FlushAll() {\n}\n"),
        ("a.rs", "impl Store {\n    pub fn flush_all(&self) {}\n}\n"),
        ("a.ts", "export const flushAll = () => {};\n"),
        ("A.java", "class A {\n    public void flushAll(int n) {\n    }\n}\n"),
        ("a.c", "static int flush_all(void)\n{\n}\n"),
        ("a.py", "def flush_all():\n    pass\n".encode("utf-16")),
    ],
)
def test_definitions_are_indexed_in_each_language(indexed, path, text):
    project = indexed({path: text, "user.py": "flush_all()\n"})
    assert project.index.defining(project.tree, "flush_all", CancelToken()) == [path]


def test_words_without_spaces_are_found(indexed):
    project = indexed({"a.py": "# 计算订单总价\n", "b.py": "# 发送邮件\n"})
    assert project.rank("修复订单的问题") == ["a.py"]


def test_an_imported_file_outranks_its_twin(indexed):
    twin = "def run():\n    retry()\n"
    project = indexed({"a.py": twin, "b.py": twin, "main.py": "import b\n"})
    assert project.rank("retry", files=["main.py"]) == ["main.py", "b.py", "a.py"]


def test_it_follows_edits_buffers_and_the_disk(indexed):
    project = indexed(SHOP)
    assert project.rank("zebra") == []
    project.tree = project.tree.with_changes({"new.py": b"zebra = 1\n", "shop/mail.py": None})
    assert project.rank("zebra send_receipt") == ["new.py"]
    project.workspace.set_buffer("shop/tax.py", "zebra = 2\n")
    (project.root / "disk.py").write_text("zebra = 3\n")
    project.tree = project.workspace.snapshot()
    assert sorted(project.rank("zebra")) == ["disk.py", "shop/tax.py"]


def test_a_new_process_reads_only_what_changed(indexed, scanned):
    project = indexed(SHOP)
    project.rank("tax")
    scanned.clear()
    (project.root / "shop/mail.py").write_text("zebra = 1\n")
    project.tree, project.index = project.workspace.snapshot(), Index(project.cache)
    assert project.rank("zebra") == ["shop/mail.py"]
    assert scanned == ["shop/mail.py"]


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: b"other" + data])
def test_a_damaged_cache_is_rebuilt(indexed, damage):
    project = indexed(SHOP)
    before = project.rank("tax")
    [file] = project.cache.rglob("*.segment")
    file.write_bytes(damage(file.read_bytes()))
    project.index = Index(project.cache)
    assert project.rank("tax") == before
    assert not file.exists()


def test_a_cache_that_cannot_be_written_is_done_without(indexed):
    project = indexed(SHOP)
    project.cache.write_text("a file in the way")
    assert project.rank("tax_for")[0] == "shop/tax.py"


def test_a_cancelled_update_leaves_a_usable_index(indexed, monkeypatch):
    project, cancel, scan = indexed(SHOP), CancelToken(), corpus.scan
    monkeypatch.setattr(corpus, "scan", lambda path, data: cancel.cancel() or scan(path, data))
    with pytest.raises(Cancelled):
        project.index.refresh(project.tree, cancel)
    assert project.rank("tax_for")[0] == "shop/tax.py"


def test_any_history_of_edits_ranks_as_a_fresh_index_does(indexed, tmp_path):
    project, chance = indexed(SHOP), random.Random(5)
    words = ["tax", "cart", "zebra", "queue", "total", "import shop.tax"]
    for step in range(120):
        text = "\n".join(chance.choices(words, k=chance.randrange(1, 30))).encode()
        path = chance.choice([*SHOP, *(f"f{n}.py" for n in range(20))])
        project.tree = project.tree.with_changes({path: text if chance.random() < 0.8 else None})
        query, fresh = Query("zebra tax queue"), Index(tmp_path / f"fresh{step}")
        assert project.rank(query.text) == fresh.rank(project.tree, query, CancelToken())


def test_a_long_run_reads_each_file_a_few_times_and_shows_no_more(indexed, scanned):
    project, recent, sizes = indexed({}), [], []
    for n in range(400):
        selection = project.select(f"Create part_{n}.py with a function", 1800, recent=recent)
        sizes.append(len(selection.text))
        recent.append(f"part_{n}.py")
        project.tree = project.tree.with_changes({recent[-1]: b"def function(): pass\n"})
    assert len(scanned) < 400 * 12
    assert max(sizes[200:]) <= max(sizes[:200])


def test_threads_may_ask_about_different_snapshots(indexed):
    project = indexed(SHOP)

    def ask(n):
        tree = project.tree.with_changes({f"f{n}.py": b"zebra = 1\n"})
        return project.index.rank(tree, Query("zebra"), CancelToken())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(20))) == [[f"f{n}.py"] for n in range(20)]
