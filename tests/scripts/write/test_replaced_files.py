import os
import time

from stepstack.scripts.write.replaced_files import COPIES_KEPT, keep_copy


def test_only_the_latest_copies_are_kept_and_none_for_ever(tmp_path):
    file, folder = tmp_path / "go.sh", tmp_path / "replaced"
    file.write_text("old")
    os.utime(file, (0, 0))
    copies = []
    for number in range(COPIES_KEPT + 3):
        copies.append(keep_copy(file, folder))
        os.utime(copies[-1].parent, (time.time() - 100 + number,) * 2)
    assert [copy.exists() for copy in copies] == [False] * 3 + [True] * COPIES_KEPT
    for copy in copies[3:-1]:
        os.utime(copy.parent, (0, 0))
    latest = keep_copy(file, folder)
    assert set(folder.glob("*/*")) == {copies[-1], latest}
