"""Tells a script that is wrong from one that needs something the sandbox lacks."""

import re

from stepstack.scripts.check.launchers import KNOWN_LAUNCHERS
from stepstack.scripts.entrypoints.catalog import console_commands
from stepstack.scripts.entrypoints.project_sources import Sources

_NETWORK = re.compile(
    r"Network is unreachable|name resolution|Name or service not known|Could not resolve host"
    r"|unable to resolve host|nodename nor servname|getaddrinfo|NameResolutionError|EAI_AGAIN"
    r"|Max retries exceeded|Connection refused|(?:couldn't|Failed to) connect to|ConnectError"
)
_GPU = re.compile(
    r"(?i)not compiled with CUDA|no NVIDIA driver|no CUDA[ -](?:GPUs|capable|device)|libcuda\b"
    r"|(?:CUDA|GPU)s? (?:is |are )?(?:not available|unavailable|required)|CUDA driver"
    r"|no GPUs? (?:found|available|detected)|cuda\.is_available\(\)"
    r"|(?:needs|requires) (?:a GPU|CUDA)"
)
_MODULE = re.compile(r"No module named '?([\w.]+)")
_PROGRAM = re.compile(
    r"(?:^|: )([A-Za-z][\w.+-]*): (?:command )?not found$"
    r"|^(?:\S*env:|\S+: failed to \w+(?: command)?) \W?([A-Za-z][\w.+-]*)\W?: No such file",
    re.MULTILINE,
)
_COMMON_PROGRAMS = frozenset(
    {"make", "cmake", "npm", "npx", "node", "pnpm", "yarn", "python", "python3", "cargo", "go"}
    | {"java", "mvn", "gradle", "docker", "git", "curl", "wget", "jq", "unzip", "ffmpeg"}
    | {"pytest", "tox", "jupyter", "tensorboard", "sbatch", "nvidia-smi"}
)
_DATA = re.compile(
    r"No such file or directory: '([^']+)'|([^\s:'\"]+)'?: No such file or directory"
    r"|([^\s:'\"]+[./][^\s:'\"]+)['\"]? (?:does not exist|not found)"
    r"|FileNotFoundError: .*?([\w.-]*[/.][\w./-]*\w)"
)
_WRITES = r"(?:>|-o|--(?:out|save|dest|log)[\w-]*|save\w*\(|to_\w+\()[ =]*['\"]?"


def missing_requirement(output: str, script: str, request: str, sources: Sources) -> str:
    """Name what the sandbox lacked for a failed script, or return "" if the script is at fault."""
    ending = output[-3000:]
    last_lines = "\n".join(ending.strip().splitlines()[-4:])
    if module := _MODULE.search(last_lines):
        name = module[1].partition(".")[0]
        is_own = sources.find(name, sources.roots("")) is not None
        invented = _names(script, name) and not _is_known(name, request, sources)
        return "" if is_own or invented or "." in module[1] else f"the package {name}"
    if program := _PROGRAM.search(last_lines):
        name = program[1] or program[2]
        if name in console_commands(sources):
            return f"the project's own command {name}, which is not installed"
        invented = _names(script, name) and not _is_known(name, request, sources)
        return "" if invented else f"the program {name}"
    if _GPU.search(last_lines):
        return "a GPU"
    if _NETWORK.search(ending) and not re.search(r"\b(pip3?|apt(-get)?|conda) install", script):
        return "the network"
    if data := _DATA.search(last_lines):
        path = data[data.lastindex or 0].removeprefix("./")
        name = path.rstrip("/").rpartition("/")[2]
        is_output = re.search(_WRITES + re.escape(path), script)
        is_elsewhere = any(each.rpartition("/")[2] == name for each in sources.tree.paths)
        invented = path in script and name not in request
        return "" if is_output or is_elsewhere or invented else f"the data at {path}"
    return ""


def _names(text: str, name: str) -> bool:
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) is not None


def _is_known(name: str, request: str, sources: Sources) -> bool:
    """Tell whether a name is real: a common tool, or one that the request or project mentions."""
    declaring = (
        r"(?i)(readme|requirements|pyproject|setup\.|environment|makefile|package\.json)[^/]*"
    )
    texts = (sources.text(path) for path in sources.tree.paths if re.fullmatch(declaring, path))
    return name in _COMMON_PROGRAMS | KNOWN_LAUNCHERS or any(
        _names(text, name) for text in (request, *texts)
    )
