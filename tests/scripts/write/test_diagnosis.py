import pytest

from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.diagnosis import missing_requirement
from tests.scripts.write.samples import FILES


@pytest.mark.parametrize(
    ("output", "script", "needs"),
    [
        ("ModuleNotFoundError: No module named 'scipy'", "python a.py", "the package scipy"),
        ("ModuleNotFoundError: No module named 'torch'", "import torch", "the package torch"),
        ("ModuleNotFoundError: No module named 'magic'", "import magic", ""),
        ("AssertionError: Torch not compiled with CUDA enabled", "", "a GPU"),
        ("URLError: [Errno -3] Temporary failure in name resolution", "", "the network"),
        ("sh: 1: ffmpeg: not found", "python a.py", "the program ffmpeg"),
        ("a.sh: line 2: trainer: command not found", "trainer", ""),
        ("[Errno 2] No such file or directory: 'data/x.bin'", "", "the data at data/x.bin"),
        ("[Errno 2] No such file or directory: 'made/up.bin'", "a --data made/up.bin", ""),
        ("[Errno 2] No such file or directory: 'out/mine.txt'", "a -o out/mine.txt", ""),
        ("a.sh: line 3: --with=torch: command not found", "a\n--with=torch", ""),
        ("./a.sh: line 2: torchrun: command not found", "torchrun a.py", "the program torchrun"),
        ("env: ‘deepspeed’: No such file or directory", "env deepspeed", "the program deepspeed"),
        ("nohup: failed to run command 'uv': No such file", "nohup uv run", "the program uv"),
        ("nohup: failed to run command 'trainer': No such file", "nohup trainer", ""),
        ("No module named 'accelerate')", "python -m accelerate.x", "the package accelerate"),
        ("ZeroDivisionError: division by zero", "", ""),
    ],
)
def test_what_the_sandbox_lacks_is_told_from_a_wrong_script(tree_of, output, script, needs):
    assert missing_requirement(output, script, "Write mine.txt", Sources(tree_of(FILES))) == needs
