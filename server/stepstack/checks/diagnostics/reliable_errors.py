"""Sets aside a server's errors that say more about this machine than about the change."""

import re
from collections.abc import Sequence

from stepstack.checks.diagnostics.c_includes import included_names, is_header
from stepstack.checks.diagnostics.servers.session import Diagnosis
from stepstack.core.findings import Finding
from stepstack.syntax.grammars import language_of
from stepstack.syntax.script_modules import ScriptModules, is_relative
from stepstack.workspace.snapshot import Snapshot

_NO_SUCH_MODULE = ("2307", "2792", "2882")
_TYPES_NOT_INSTALLED = ("2580", "2582", "2591", "2593", "2875", "7016", "7026")
_IMPLICIT_ANY = ("7006", "7019", "7031", "7053", "2347")
_NEEDS_A_TSCONFIG = re.compile(r"1259|1343|1378|2550|258[34]|2732|2802|5097|6142|17004|70\d\d")
_SURE_IN_PYRIGHT = (
    *("reportArgumentType", "reportAssignmentType", "reportCallIssue", "reportOperatorIssue"),
    *("reportReturnType", "reportAttributeAccessIssue"),
)
# Unless a project is kept clean for pyright, these are as often its inference as a fault.
_UNSURE_IN_PYRIGHT = re.compile(
    r'\| None|"None".*"None"|\bUnknown\b|Cannot assign to attribute|overload'
    r'|attribute "\w+" for class "(?!(str|int|float|bytes|list|dict|set|tuple|Literal)\b)'
    r"|is unknown import symbol|is not a known attribute of module"
)


def reliable_errors(server: str, findings: Sequence[Finding], tree: Snapshot) -> Diagnosis:
    """Return the findings that hold, and the files that the server could not really check.

    Each finding is already marked as old or new.
    """
    if server == "pyright":
        sure = (each for each in findings if each.code in _SURE_IN_PYRIGHT)
        return Diagnosis([each for each in sure if not _UNSURE_IN_PYRIGHT.search(each.message)])
    if server == "TypeScript":
        return _of_typescript(findings, tree)
    unread = {each.path: each.message for each in findings if _lacks_a_dependency(each, tree)}
    # A header that needs its includer's context is checked there.
    partial = {each.path for each in findings if each.old and is_header(each.path)}
    kept = [f for f in findings if f.path not in unread and (f.old or f.path not in partial)]
    return Diagnosis(kept, unread | dict.fromkeys(partial, "it does not compile on its own"))


def _of_typescript(findings: Sequence[Finding], tree: Snapshot) -> Diagnosis:
    diagnosis, before = Diagnosis(), ScriptModules(tree.base.paths, tree.base.peek_text)
    lacks_types = False
    for each in findings:
        name = _quoted(each.message) if each.code in _NO_SUCH_MODULE else ""
        is_own = is_relative(name) and not re.search(r"\.(?![cm]?[jt]sx?$)\w+$", name)
        if name and not is_own and not before.resolve(each.path, name):
            lacks_types = True
            if not each.old and not name.startswith("node:"):
                diagnosis.unread[each.path] = f"it cannot find the module `{name}`"
        elif each.code not in _TYPES_NOT_INSTALLED and (
            before.has_settings(each.path) or not _NEEDS_A_TSCONFIG.fullmatch(each.code)
        ):
            diagnosis.errors.append(each)
    if lacks_types:  # The missing package may be what gives a callback's parameters their types.
        diagnosis.errors = [each for each in diagnosis.errors if each.code not in _IMPLICIT_ANY]
    return diagnosis


def _lacks_a_dependency(finding: Finding, tree: Snapshot) -> bool:
    """Check for an import that fails here, and may work where the project is really built."""
    if finding.code not in ("pp_file_not_found", "BrokenImport"):
        return False
    if finding.old or finding.code == "BrokenImport":
        return finding.old
    name, base = _quoted(finding.message), tree.base
    if any(f"/{path}".endswith(f"/{name}") for path in base.paths):
        return False
    sources = (path for path in base.paths if language_of(path) in ("c", "cpp"))
    is_known = any(name in included_names(base.peek_text(path)) for path in sources)
    return is_known or f"<{name}>" in finding.detail


def _quoted(message: str) -> str:
    found = re.search(r"'([^']+)'", message)
    return found[1] if found else ""
