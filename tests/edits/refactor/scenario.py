"""A project before and after a refactoring, in one text: `«old|new»` marks what changes."""

import re
from contextlib import closing

from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


def side(files, index):
    return {
        path: re.sub("«(.*?)\\|(.*?)»", rf"\{index}", text, flags=re.S)
        for path, text in files.items()
    }


def snapshot_of(folder, files):
    with closing(Workspace(write_project(folder, files))) as workspace:
        return workspace.snapshot()


def texts(tree, refactored):
    after = tree.with_changes(refactored.contents)
    return {path: after.read(path).decode() for path in after.paths}


def places(refactored):
    return [each.partition(": ")[0] for each in refactored.uncertain]
