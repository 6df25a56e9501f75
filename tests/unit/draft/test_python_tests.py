import pytest

from tests.unit.draft.drafting import Starting, drafted, only_module

LOADS = "import doctest\r\n\r\ndef load_tests(loader, tests, pattern):\r\n    return tests\r\n"
PACKAGE = {"requirements.txt": "idna", "tests/__init__.py": "", "tests/test_a.py": LOADS}


@pytest.mark.parametrize(
    ("files", "options"),
    [
        (PACKAGE, ""),
        (PACKAGE | {"tests/__init__.py": LOADS, "tests/test_a.py": ""}, ""),
        (PACKAGE | {"tests/b_test.py": ""}, "-p '*test*.py' "),
        ({"setup.py": "", "my tests/test_a.py": LOADS}, "-s './my tests' "),
        ({"setup.py": "", "src/a/__init__.py": "", "src/a/tests.py": LOADS}, "-s ./src "),
    ],
)
def test_unittest_runs_a_project_whose_tests_pytest_would_pass_over(files, options):
    module = only_module(files)

    report = "junit-unittest.xml"
    assert module.test_command == f"python -m xmlrunner discover {options}--output-file {report}"
    assert module.test_report == report
    assert module.setup_command.endswith(" unittest-xml-reporting")
    assert drafted(files).notes == []


@pytest.mark.parametrize(
    "more",
    [
        {"tests/test_a.py": "import unittest"},
        {"tests/test_a.py": "def load_tests(path):\n    return [], []"},
        {"requirements-dev.txt": "pytest==8.3"},
        {"tests/conftest.py": ""},
        {"pyproject.toml": "[tool.pytest.ini_options]\nxfail_strict = true"},
    ],
)
def test_pytest_runs_a_project_that_chose_it_or_loses_nothing_by_it(more):
    assert only_module(PACKAGE | more).test_command == Starting("python -m pytest")


def test_the_file_that_decided_is_named_and_so_are_those_that_unittest_cannot_find():
    files = PACKAGE | {"tests/test_b.py": "", "tests/deep/test_c.py": ""}

    draft = drafted({f"api/{path}": text for path, text in files.items()})

    assert draft.sources == ["api/requirements.txt", "api/tests/test_a.py"]
    assert draft.notes == [Starting("unittest will not find api/tests/deep/test_c.py: ")]
