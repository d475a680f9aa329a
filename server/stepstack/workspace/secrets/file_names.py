"""Recognises, by name, the files that hold credentials."""

import re

_TEMPLATE = re.compile(r"[._-](example|sample|template|dist|tpl)(\.|$)", re.IGNORECASE)
_SECRET = re.compile(
    r"""
      \.env(rc)? | \.env[._-].* | .*\.env | \.flaskenv | \.dev\.vars
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate|tfstate\.backup)
    | id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]+)?
    | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.dockercfg
    | \.?(secrets?|credentials)\.(json|ya?ml|toml|ini|cfg|txt) | \.credentials | \.secrets
    | client_secret.*\.json | service[_-]?account.*\.json | kubeconfig
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SECRET_FOLDER = re.compile(r"(^|/)\.(ssh|aws|gnupg|kube|azure|secrets)/", re.IGNORECASE)


def is_secret_file(path: str) -> bool:
    name = path[path.rfind("/") + 1 :]
    if _SECRET.fullmatch(name):
        return not _TEMPLATE.search(name)
    return (path.startswith(".") or "/." in path) and _SECRET_FOLDER.search(path) is not None
