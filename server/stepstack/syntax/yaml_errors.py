"""Finds a syntax error in a YAML file. Tags and the meaning of values are not looked at."""

import re

from stepstack.core.findings import Finding

# `${{ }}` is plain text to YAML, and is how workflows write their expressions.
_PLACEHOLDER = re.compile(
    r"(?<!\$)\{\{.*?\}\}|<%=.*?%>|\$\{[^{}\n]*\}|@[\w.-]+@|%\(?[\w.:]+\)?[%s]"
)
_CONTROL = re.compile(r"^[ \t]*(\{\{|\{#|%\{|#(if|foreach)\b)|\{%|<%[^=]|\{\{-", re.MULTILINE)
_TEMPLATE_PATH = re.compile(r"(^|/)templates/|\{\{|\.(j2|jinja2?|tmpl|tpl|template)\.")


def yaml_error(path: str, text: str) -> Finding | None:
    """Return the first error. A template has none, as it is YAML only after it is rendered."""
    if _error(text) is None or is_yaml_template(path, text):
        return None
    filled = _PLACEHOLDER.sub("x", text)
    error = _error(filled)
    return (
        error if error and (error.code == "undefined-alias" or _breaks_yaml_1_2(filled)) else None
    )


def is_yaml_template(path: str, text: str) -> bool:
    return bool(_CONTROL.search(text) or ("{{" in text and _TEMPLATE_PATH.search(path)))


def _error(text: str) -> Finding | None:
    import yaml

    anchors = set()
    try:
        for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            anchor = getattr(event, "anchor", None)
            if isinstance(event, yaml.AliasEvent) and anchor not in anchors:
                line = event.start_mark.line + 1 if event.start_mark else 0
                return Finding("", line, "undefined-alias", f"no anchor is named `{anchor}`")
            anchors.add(anchor)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 0
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        message = f"{error.problem}, {error.context}{start}" if error.context else error.problem
        return Finding("", min(line, text.rstrip().count("\n") + 1), "syntax-error", str(message))
    except yaml.YAMLError as error:
        return Finding("", 0, "syntax-error", str(error).partition("\n")[0])
    return None


def _breaks_yaml_1_2(text: str) -> bool:
    """Ask a second parser, because PyYAML knows only version 1.1."""
    import tree_sitter_yaml
    from tree_sitter import Language, Parser

    parser = Parser(Language(tree_sitter_yaml.language()))
    return parser.parse(text.encode() + b"\n").root_node.has_error
