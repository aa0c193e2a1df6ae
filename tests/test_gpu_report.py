import os
from pathlib import Path

import pytest

from tools import gpu_report
from tools.gpu_report import Part, Stage


def test_the_limits_add_up_to_less_than_nine_minutes():
    stages = gpu_report.stages(Path("suites"))
    assert sum(stage.seconds + gpu_report.GRACE_SECONDS + 1 for stage in stages) < 9 * 60


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
def test_it_goes_on_after_a_crash_and_a_hang(tmp_path, monkeypatch):
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', 'pass'])"
    stages = [
        Stage(60, [Part("crash", ["-c", "import os; print('a' * 3); os._exit(7)"])]),
        Stage(0.1, [Part("hang", ["-c", "import time; time.sleep(600)"])]),
        Stage(60, [Part("last", ["-c", child], startup="print('b' * 3)")]),
    ]
    monkeypatch.setattr(gpu_report, "stages", lambda suites: stages)
    assert gpu_report.main(["--out", str(tmp_path / "report.md")]) == 1
    text = (tmp_path / "report.md").read_text()
    for line in ("crash | failed with status 7", "hang | out of time", "last | passed", "aaa"):
        assert line in text
    assert text.count("bbb") == 2
