"""Builds the command line that fire makes of a function, a class, an object or a dict."""

import ast

from stepstack.scripts.entrypoints.abstract_values import (
    UNKNOWN,
    Bound,
    Class,
    Function,
    Instance,
    Value,
    shown,
)
from stepstack.scripts.entrypoints.expressions import parameters
from stepstack.scripts.entrypoints.interface import Interface, Option, switch
from stepstack.scripts.entrypoints.program import Program

_KEEP_SIGNATURES = ("staticmethod", "classmethod", "torch.no_grad()", "torch.inference_mode()")


def fire_interface(program: Program, component: Value, depth: int = 0) -> Interface:
    interface = Interface("fire", options=[switch("-h", "--help", final=True)])
    match component:
        case Function():
            _add_parameters(program, interface, component, 0)
        case Bound(function, _):
            _add_parameters(program, interface, function, 1)
        case dict() if depth < 2:
            interface.open_commands = UNKNOWN in component
            for name, member in component.items():
                if isinstance(name, str):
                    interface.commands[name] = fire_interface(program, member, depth + 1)
        case Class() if depth < 2:
            _add_methods(program, interface, Instance(component), constructed=False)
        case Instance() if depth < 2:
            _add_methods(program, interface, component, constructed=True)
        case _:
            interface.accept_anything()
    return interface


def _add_methods(
    program: Program, interface: Interface, instance: Instance, *, constructed: bool
) -> None:
    classes = [each for each in instance.of.ancestors() if isinstance(each, Class)]
    members = {name: each for owner in classes[::-1] for name, each in owner.scope.names.items()}
    shared = Interface("fire")
    if not constructed and isinstance(members.get("__init__"), Function):
        _add_parameters(program, shared, members["__init__"], 1)
    elif not constructed and (instance.of.node.decorator_list or instance.of.node.bases):
        shared.accept_anything()
    for option in shared.options:
        option.required = False
    interface.description = ast.get_docstring(instance.of.node) or ""
    interface.options += shared.options
    # Attributes are commands too, and flags may come before the command that takes them.
    interface.accept_anything()
    for name, member in members.items():
        if isinstance(member, Function) and not name.startswith("_"):
            command = Interface("fire", options=[switch("-h", "--help", final=True)])
            _add_parameters(program, command, member, "staticmethod" not in member.decorators)
            command.options += shared.options
            command.open |= shared.open
            interface.commands[name] = command


def _add_parameters(program: Program, interface: Interface, function: Function, skip: int) -> None:
    interface.description = function.summary
    spec = function.node.args
    if spec.kwarg or any(name not in _KEEP_SIGNATURES for name in function.decorators):
        interface.accept_anything()
    for parameter, default in parameters(spec)[skip:]:
        option = Option((f"--{parameter.arg}",), parameter.arg, least=0, required=default is None)
        option.default = shown(program.value(default, function.scope))
        option.kind = "bool" if option.default in ("True", "False") else ""
        interface.options.append(option)
