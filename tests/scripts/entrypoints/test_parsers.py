"""Each program has a command line that is right and some that are wrong in a known way."""

import pytest

COMMON = "import argparse\ndef add_common(p):\n    p.add_argument('--seed', type=int)\n"
CONSOLE = '[project]\nname = "tool"\n[project.scripts]\ntool = "tool.cli:main"\n'

PROGRAMS = {
    "helper in another module": (
        {
            "lib/options.py": COMMON,
            "a.py": """
                import argparse
                from lib.options import add_common
                def make():
                    parser = argparse.ArgumentParser()
                    add_common(parser.add_argument_group("common"))
                    return parser
                def main(argv=None):
                    args = make().parse_args(argv)
                if __name__ == "__main__":
                    main()
            """,
        },
        {"--seed 1": [], "--sede 1": ["unknown-option"], "--seed x": ["bad-value"]},
    ),
    "parsed on import": (
        {
            "opts.py": COMMON
            + "p = argparse.ArgumentParser()\nadd_common(p)\nargs = p.parse_args()",
            "a.py": "from opts import args\nprint('training')",
        },
        {"--seed 1": [], "--sede 1": ["unknown-option"]},
    ),
    "a shared parser that imports add to": (
        {
            "opts.py": "import argparse\nparser = argparse.ArgumentParser()",
            "model.py": "from opts import parser\nparser.add_argument('--depth')",
            "a.py": "import model\nfrom opts import parser\nparser.parse_args()",
        },
        {"--depth 1": [], "--dpeth 1": ["unknown-option"]},
    ),
    "parents and sub-parsers": (
        {
            "a.py": """
                from argparse import ArgumentParser
                base = ArgumentParser(add_help=False)
                base.add_argument("--seed")
                parser = ArgumentParser(allow_abbrev=False)
                parser.add_argument("--log")
                commands = parser.add_subparsers(required=True)
                fit = commands.add_parser("fit", parents=[base], aliases=["train"])
                fit.add_argument("data")
                commands.add_parser("test")
                parser.parse_args()
            """
        },
        {
            "--log x train d --seed 1": [],
            "fit --help": [],
            "fit": ["missing-argument"],
            "": ["missing-argument"],
            "test --seed 1": ["unknown-option"],
            "--lo x test": ["unknown-option"],
            "fti d": ["unknown-name"],
        },
    ),
    "classes and inheritance": (
        {
            "a.py": """
                import argparse
                class Parser(argparse.ArgumentParser):
                    def __init__(self):
                        super().__init__(description="x")
                        self.add_argument("--seed")
                class Base:
                    def fill(self, parser):
                        parser.add_argument("--name")
                    def __call__(self):
                        self.parser = Parser()
                        self.fill(self.parser)
                        return self.parser.parse_args()
                class Train(Base):
                    def fill(self, parser):
                        super().fill(parser)
                        parser.add_argument("--epochs")
                Train()()
            """
        },
        {"--seed 1 --name n --epochs 2": [], "--epohcs 2": ["unknown-option"]},
    ),
    "names made in a loop": (
        {
            "a.py": """
                import argparse
                parser = argparse.ArgumentParser()
                for name, default in {"top_k": 1, "top_p": 2}.items():
                    parser.add_argument(f"--{name.replace('_', '-')}", default=default)
                parser.parse_args()
            """
        },
        {"--top-k 1 --top-p 2": [], "--top_k 1": ["unknown-option"]},
    ),
    "a first look for the configuration file": (
        {
            "a.py": """
                import argparse
                first = argparse.ArgumentParser(add_help=False)
                first.add_argument("--config")
                parser = argparse.ArgumentParser()
                parser.add_argument("--epochs")
                known, rest = first.parse_known_args()
                parser.parse_args(rest)
            """
        },
        {"--config c --epochs 1": [], "--epohcs 1": ["unknown-option"]},
    ),
    "choices that other code registers": (
        {
            "a.py": """
                import argparse
                MODELS = {"base": 1}
                def register(name):
                    MODELS[name] = 2
                parser = argparse.ArgumentParser()
                parser.add_argument("--model", choices=list(MODELS))
                parser.add_argument("opts", nargs=argparse.REMAINDER)
                parser.parse_args()
            """
        },
        {"--model big KEY 1 --anything": [], "--modle big": ["unknown-option"]},
    ),
    "choices from a table in another module": (
        {
            "formats.py": "TABLE = {'srt': object, 'vtt': object}\nNAMES = list(TABLE.keys())",
            "a.py": """
                import argparse, formats
                parser = argparse.ArgumentParser()
                parser.add_argument("--to", choices=formats.NAMES)
                parser.parse_args()
            """,
        },
        {"--to vtt": [], "--to webvtt": ["bad-value"]},
    ),
    "one of two options": (
        {
            "a.py": """
                import argparse
                parser = argparse.ArgumentParser()
                source = parser.add_mutually_exclusive_group(required=True)
                source.add_argument("--file")
                source.add_argument("--url")
                parser.parse_args()
            """
        },
        {"--url u": [], "": ["missing-argument"]},
    ),
    "optparse": (
        {
            "a.py": "import optparse\np = optparse.OptionParser()\np.add_option('--n')\n"
            "p.parse_args()"
        },
        {"--n 1 file": [], "--m 1": ["unknown-option"]},
    ),
    "click groups with shared decorators": (
        {
            "more.py": "import click\n@click.command()\n@click.option('--all')\ndef wipe(all): ...",
            "a.py": """
                import click
                from more import wipe
                def common(function):
                    for option in reversed([click.option("--seed", type=int)]):
                        function = option(function)
                    return function
                @click.group()
                @click.version_option()
                def cli(): ...
                @cli.command()
                @common
                @click.argument("data")
                @click.pass_context
                def train_model(context, seed, data): ...
                cli.add_command(wipe)
                cli()
            """,
        },
        {
            "train-model d --seed 1": [],
            "--version": [],
            "wipe --all 1": [],
            "train-model d --see 1": ["unknown-option"],
            "train-model": ["missing-argument"],
            "train_model d": ["unknown-name"],
        },
    ),
    "typer": (
        {
            "a.py": """
                import enum, typer
                from typing import Annotated, Optional
                class Size(str, enum.Enum):
                    small = "s"
                    large = "l"
                OUT = typer.Option(..., help="Where")
                app = typer.Typer()
                @app.command()
                def fit(
                    data: str,
                    size: Size = Size.small,
                    dry_run: bool = False,
                    steps: Annotated[Optional[int], typer.Option("--steps", "-n")] = None,
                    out: str = OUT,
                ): ...
                app()
            """
        },
        {
            "d --out o --size l --no-dry-run -n 2": [],
            "d --out o --dry_run": ["unknown-option"],
            "d --out o --size large": ["bad-value"],
            "d": ["missing-argument"],
        },
    ),
    "absl with flags in an import": (
        {
            "model.py": "from absl import flags\nflags.DEFINE_enum('size', 's', ['s', 'l'], '')",
            "a.py": """
                import model
                from absl import app, flags
                flags.DEFINE_integer("steps", None, "")
                flags.DEFINE_bool("cache", True, "")
                flags.mark_flag_as_required("steps")
                app.run(print)
            """,
        },
        {
            "--steps=1 -size l --nocache --cache=false --logtostderr": [],
            "--step=1": ["unknown-option"],
            "--steps=1 --size=m": ["bad-value"],
            "--cache": ["missing-argument"],
        },
    ),
    "a function for fire": (
        {"a.py": "import fire\ndef main(data, top_k=1, fast=False): ...\nfire.Fire(main)"},
        {
            "d --top-k 2 --nofast": [],
            "--data=d --top_k=2 --fast": [],
            "d --topk 2": ["unknown-option"],
            "--top_k 2": ["missing-argument"],
        },
    ),
    "a class for fire": (
        {
            "a.py": """
                import fire
                class Tool:
                    def __init__(self, seed=0): ...
                    def fit(self, steps=1): ...
                fire.Fire(Tool)
            """
        },
        {"fit --steps 2 --seed 1": [], "--seed 1 fit": [], "fit --stpes 2": ["unknown-option"]},
    ),
}
START = "import argparse, sys, other\np = argparse.ArgumentParser()\np.add_argument('--seed')\n"
UNKNOWABLE = {
    "parse_known_args": START + "p.parse_known_args()",
    "given to a library": START + "other.add_arguments(p)\np.parse_args()",
    "returned by a library": START + "p = other.extend(p)\np.parse_args()",
    "run-time names": START + "for k in other.KEYS:\n  p.add_argument('--' + k)\np.parse_args()",
    "an unknown parent": START + "argparse.ArgumentParser(parents=[other.P]).parse_args()",
    "a changed argv": START + "sys.argv.remove(other.flag())\np.parse_args()",
    "looked for by hand": START + "if '--extra' in sys.argv:\n  sys.exit()\np.parse_args()",
    "a patched parser": START + "p.parse_known_args = other.parse\np.parse_args()",
    "a fixed list": START + "p.parse_args([])",
    "a branch": START + "if other.GPU:\n  p.add_argument('--extra')\np.parse_args()",
    "fire with **kwargs": "import fire\ndef f(**kwargs): ...\nfire.Fire(f)",
    "other decorators": "import click, other\n@click.command()\n@other.more\ndef f(): ...\nf()",
    "absl beside a library": "import other\nfrom absl import app\napp.run(print)",
    "endless recursion": "def f():\n  return f()\nclass A(A): ...\nA().x\nf()",
    "a syntax error": "def (",
}


@pytest.mark.parametrize(("files", "lines"), PROGRAMS.values(), ids=PROGRAMS)
def test_command_lines_are_read_from_source(errors_in, files, lines):
    assert {line: errors_in(files, f"python a.py {line}") for line in lines} == lines


@pytest.mark.parametrize("source", UNKNOWABLE.values(), ids=UNKNOWABLE)
def test_it_stays_quiet_where_it_cannot_know(errors_in, source):
    assert errors_in({"a.py": source}, "python a.py --extra=1") == []


@pytest.mark.parametrize(
    "declaration",
    [
        {"pyproject.toml": CONSOLE},
        {"pyproject.toml": '[tool.poetry.scripts]\ntool = "tool.cli:main"'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  tool = tool.cli:main"},
        {"setup.py": "setup(entry_points={'console_scripts': ['tool=tool.cli:main']})"},
    ],
)
def test_console_commands_are_found(errors_in, declaration):
    main = "def main():\n    p = argparse.ArgumentParser()\n    add_common(p)\n    p.parse_args()"
    files = {**declaration, "src/tool/__init__.py": "", "src/tool/cli.py": COMMON + main}
    assert errors_in(files, "tool --seed 1\nuv run tool --sede 1") == ["unknown-option"]


def test_reading_a_program_runs_none_of_it(errors_in, tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\n{START}p.parse_args()"
    assert errors_in({"a.py": source}, "python a.py --sede 1") == ["unknown-option"]
    assert not (tmp_path / "ran").exists()
