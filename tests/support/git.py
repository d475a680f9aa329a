"""Makes and reads real git repositories."""

import subprocess

from tests.support.projects import write_project


def git(root, *arguments):
    done = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    return done.stdout.decode()


def repository(root, files, subject="Start", **settings):
    write_project(root, files)
    git(root, "init", "-q")
    for name, value in settings.items():
        git(root, "config", name.replace("_", "."), value)
    git(root, "add", "-A")
    git(root, "commit", "-qm", subject)
    return root
