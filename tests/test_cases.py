"""Every `.case` file under `cases/` is one test."""

from pathlib import Path

import pytest

from harness.cases import Player

FOLDER = Path(__file__).with_name("cases")
CASES = sorted(FOLDER.rglob("*.case"))


@pytest.mark.parametrize(
    "case", CASES, ids=[case.relative_to(FOLDER).with_suffix("").as_posix() for case in CASES]
)
def test_case(case, project):
    Player(case, project).play()


@pytest.mark.parametrize(
    ("steps", "recording"),
    [
        ("-- exit: 1 --", None),
        ("-- exit: 0 --\n-- says: bananas --", None),
        ("-- exit: 0 --\n-- never: DONE --", None),
        ("-- exit: 0 --\n-- query: from one --\n2", None),
        ("", '{"1: run": {"exit": 0, "results": {"model.shop.one": "success"}, "database": {}}}'),
    ],
)
def test_the_player_fails_a_case_that_does_not_hold(project, steps, recording):
    case = project.write(
        "wrong.case", f"-- file: models/one.sql --\nselect 1\n-- run: run --\n{steps}"
    )
    if recording:
        project.write("wrong.json", recording)
    with pytest.raises(AssertionError):
        Player(case, project).play()
