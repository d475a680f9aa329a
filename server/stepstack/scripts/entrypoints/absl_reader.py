"""Reads absl's flags, which any imported module may define."""

import ast
import sys
from itertools import islice

from stepstack.scripts.entrypoints.abstract_values import (
    CallArguments,
    NameScope,
    choices_in,
    shown,
    text_in,
)
from stepstack.scripts.entrypoints.interface import Interface, Option, switch
from stepstack.scripts.entrypoints.program import Program

_MOST_MODULES = 600
_KINDS = {"integer": "int", "float": "float", "bool": "bool", "boolean": "bool"}
_LIBRARY_FLAGS = (
    "alsologtostderr logtostderr log_dir logger_levels showprefixforinfo stderrthreshold v "
    "verbosity flagfile undefok only_check_args pdb pdb_post_mortem profile_file run_with_pdb "
    "run_with_profiling use_cprofile_for_profiling test_* xml_output_file jax_* chex_* "
    "op_conversion_fallback_to_while_loop runtime_oom_exit hbm_oom_exit delta_threshold"
)
_DEFINE_NO_FLAGS = frozenset(
    {"absl", "tensorflow", "tf_keras", "keras", "jax", "flax", "optax", "chex", "haiku", "torch"}
    | {"numpy", "scipy", "pandas", "sklearn", "matplotlib", "PIL", "cv2", "six", "tqdm", "yaml"}
    | {"ml_collections", "sentencepiece", "transformers", "torchvision", "requests", "gin"}
)


def absl_interface(program: Program, path: str) -> Interface:
    interface = Interface("absl")
    interface.options.append(switch("-h", "--helpshort", "--helpfull", "--help", final=True))
    for name in _LIBRARY_FLAGS.split():
        interface.tolerated |= {f"--{name}", f"--no{name}"}
    reached = list(islice(program.sources.imported_by(path, program.roots), _MOST_MODULES))
    interface.has_outside_flags = len(reached) == _MOST_MODULES
    for name, in_project in [(path, True), *reached]:
        if not in_project:
            interface.has_outside_flags |= name not in _DEFINE_NO_FLAGS | sys.stdlib_module_names
        elif "DEFINE" in (text := program.sources.text(name)) or name == path:
            interface.has_outside_flags |= "import_module" in text
            _read_module(program, interface, name, is_main=name == path)
    return interface


def _read_module(program: Program, interface: Interface, path: str, *, is_main: bool) -> None:
    syntax = program.sources.syntax(path)
    if syntax is None:
        interface.accept_anything()
        return
    # Only constants are looked up, since loading every module that defines a flag is slow.
    scope = NameScope(path, program.modules.get(path), inert=True)
    required: list[str] = []
    for node in ast.walk(syntax):
        if not isinstance(node, ast.Call):
            continue
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if called.startswith(("DEFINE", "mark_flag")):
            arguments = CallArguments([program.value(each, scope) for each in node.args])
            arguments.named = {k.arg: program.value(k.value, scope) for k in node.keywords if k.arg}
            if called.startswith("DEFINE"):
                _define(interface, called.removeprefix("DEFINE_"), arguments, is_main=is_main)
            elif called.endswith("_as_required") and is_main:
                names = arguments.get("", 0)
                required += choices_in(names if isinstance(names, list) else [names])
    for option in interface.options:
        option.required |= option.name in required and not option.default


def _define(interface: Interface, kind: str, arguments: CallArguments, *, is_main: bool) -> None:
    name = arguments.get("name", 0)
    if not isinstance(name, str):
        interface.has_outside_flags = True
        return
    short = text_in(arguments.get("short_name"))
    option = Option((f"--{name}", *([f"-{short}"] if short else [])), name)
    option.kind = _KINDS.get(kind, "")
    option.default = shown(arguments.get("default", 1))
    option.required = is_main and arguments.get("required") is True
    option.help = text_in(arguments.get("help", 3 if "enum" in kind else 2))
    if kind in ("enum", "multi_enum"):
        option.choices = choices_in(arguments.get("enum_values", 2))
        option.any_case = "case_sensitive" in arguments.named
    if option.kind == "bool":
        option.least = option.most = 0
        interface.tolerated.add(f"--no{name}")
    if kind == "alias":
        interface.tolerated |= {f"--{name}", f"--no{name}"}
    elif name not in (each.name for each in interface.options):
        interface.options.append(option)
    if kind.startswith("config"):
        interface.tolerated.add(f"--{name}.*")
