from tests.lsp.client import path_of, span

TRAIN = """import argparse

parser = argparse.ArgumentParser()
parser.add_argument("--epochs", type=int)
print(parser.parse_args())
"""
COMMAND = "python train.py --epochs 5"


def test_an_open_shell_script_is_checked_as_it_is_typed(start):
    client = start(files={"train.py": TRAIN}, options={"trusted": False})
    client.open("go.sh", "set -e\npython train.py --epohcs 5\n", "shellscript")
    [diagnostic] = client.wait(lambda: client.diagnostics("go.sh"))
    assert (diagnostic["code"], diagnostic["range"]["start"]["line"]) == ("unknown-option", 1)
    client.edit("go.sh", span(1, 0, 2, 0), COMMAND + "\n")
    client.wait(lambda: not client.diagnostics("go.sh"))
    assert client.heard("window/showMessageRequest") == []


def test_a_script_is_shown_or_delivered(start, bubblewrap):
    client = start([f"```bash\n{COMMAND}\n```"] * 2, {"train.py": TRAIN})
    script = client.finish("script", "Train for 5 epochs")["script"]
    assert script["outcome"] == "ran"
    assert client.wait_for("window/showDocument") == {"uri": script["uri"], "takeFocus": False}
    assert COMMAND in path_of(script["uri"]).read_text()

    status = client.finish("script", request="Train for 5 epochs", output="bin/train.sh")
    assert (status["changed"], status["script"]["uri"]) == (
        ["bin/train.sh"],
        client.uri("bin/train.sh"),
    )
    assert COMMAND in client.text("bin/train.sh")


def test_a_delivered_script_can_be_undone(start, bubblewrap):
    client = start([f"```bash\n{COMMAND}\n```"], {"train.py": TRAIN, "go.sh": "mine\n"})
    run = client.finish("script", request="Train for 5 epochs", output="go.sh")["run"]
    status = client.finish("undo")
    assert (status["run"], status["kind"], status["undone"]) == (run, "script", True)
    assert client.text("go.sh") == "mine\n"
