import json

import pytest

from tests.unit.draft.drafting import Starting, drafted, only_module

PYTHON = {"requirements.txt": "flask", "test_app.py": ""}
CRATE = {"Cargo.toml": '[package]\nname = "app"', "src/lib.rs": ""}
POM = '<project xmlns="http://maven.apache.org/POM/4.0.0"><artifactId>shop</artifactId>{}</project>'


def package(test="ava", **more):
    manifest = {"scripts": {"test": test}, "devDependencies": {"a": "1"}, **more}
    return {"package.json": json.dumps(manifest)}


@pytest.mark.parametrize(
    ("files", "image"),
    [
        (package() | {".nvmrc": "lts/iron\n"}, "node:20"),
        (package() | {".nvmrc": "# ours\r\nv18.19.0 # for now\r\n"}, "node:18"),
        (package() | {".nvmrc": "lts/*"}, "node:24"),
        (package() | {".tool-versions": "python 3.9.1\nnodejs 25.1.0"}, "node:25"),
        (package(volta={"node": "20.1.0"}, engines={"node": ">=18"}), "node:20"),
        (PYTHON | {".python-version": "# prod\n3.10"}, "python:3.10"),
        (PYTHON | {".python-version": "cpython@3.13"}, "python:3.13"),
        (PYTHON | {"mise.toml": '[tools]\npython = {version = "3.9"}'}, "python:3.9"),
        ({"api/requirements.txt": "", ".python-version": "3.10.4"}, "python:3.10"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "~3.10"'}, "python:3.10"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = ">=3.9,<3.12"'}, "python:3.11"),
        ({"Pipfile": '[requires]\npython_version = "3.11"'}, "python:3.11"),
        ({"go.mod": "module a\ngo 1.16", ".go-version": "1.26.1"}, "golang:1.26"),
        ({"pom.xml": POM.format("<java.version>1.8</java.version>")}, "maven:3-eclipse-temurin-8"),
        ({"build.gradle.kts": "kotlin { jvmToolchain(17) }"}, "gradle:8-jdk17"),
    ],
)
def test_the_image_has_the_version_that_the_repository_pins(files, image):
    assert only_module(files).image == image


@pytest.mark.parametrize(
    ("files", "tool", "install"),
    [
        (package(packageManager="pnpm@9.1.0+sha512.ab"), "pnpm@9.1.0", "pnpm install --no-lock"),
        (package() | {"pnpm-lock.yaml": "lockfileVersion: '6.0'" + " " * 2**21}, "pnpm@8", "pnpm"),
        (package() | {"yarn.lock": "# yarn lockfile v1"}, "yarn@1", "yarn install --frozen"),
        (package() | {"yarn.lock": "__metadata:"}, "@yarnpkg/cli-dist@4", "yarn install --immut"),
        (
            package(packageManager="yarn@4.0.0-rc.2") | {".yarnrc.yml": "yarnPath: .yarn/a.cjs"},
            "@yarnpkg/cli-dist@4",
            "yarn install",
        ),
        (package() | {"bun.lock": ""}, "bun@1", "bun install --frozen"),
    ],
    ids=range(6),
)
def test_a_package_manager_is_installed_without_corepack(files, tool, install):
    assert only_module(files).setup_command == Starting(f"npm install --global {tool} && {install}")


@pytest.mark.parametrize(
    ("script", "report"),
    [
        ("jest --coverage", "junit-jest.xml"),
        ("node --experimental-vm-modules node_modules/jest/bin/jest.js", "junit-jest.xml"),
        ("tsc && cross-env TZ=UTC vitest run", "junit-vitest.xml"),
        ("nyc --reporter=text mocha test/", "junit-mocha.xml"),
        ("node --test test/*.js && eslint .", "junit-node.xml"),
        ("jest && eslint .", None),
        ("node --test --test-reporter=dot", None),
        ("node --test a.js && node --test b.js", None),
        ("ava", None),
    ],
)
def test_a_report_is_asked_for_only_where_the_script_would_pass_the_request_on(script, report):
    module = only_module(package(script))

    assert module.test_report == report
    assert report in module.test_command if report else module.test_command == "CI=true npm test"


@pytest.mark.parametrize(
    ("script", "command"),
    [
        ("npm run lint && nyc npm run unit", "npm test -- -- --reporter=xunit"),
        ("yarn unit", "npm test -- --reporter=xunit"),
        ("pnpm lint && pnpm run unit", "npm test -- --reporter=xunit"),
        ("bun run unit", "npm test -- --reporter=xunit"),
    ],
)
def test_a_script_that_hands_over_to_another_passes_the_request_on(script, command):
    assert command in only_module(package(scripts={"test": script, "unit": "mocha"})).test_command


def test_an_audit_after_the_tests_is_left_out():
    scripts = {"pretest": "tsc", "test": "tape", "posttest": "npm audit --production"}

    test = only_module(package(scripts=scripts)).test_command

    assert test == "npm run pretest && CI=true npm test --ignore-scripts"


def test_a_root_that_only_runs_its_members_tests_is_no_module():
    files = package("turbo run test", workspaces=["ui"]) | {"ui/package.json": "{}"}

    assert only_module(files).name == "ui"


def test_checks_are_drafted_unless_they_would_change_files():
    scripts = {"lint": "eslint --fix .", "typecheck": "tsc"}
    ruff = '[project]\nname = "a"\n[tool.ruff]\n'

    assert only_module(package(scripts=scripts)).checks == {"typecheck": "npm run typecheck"}
    assert only_module({"pyproject.toml": ruff}).checks == {}
    installed = {"pyproject.toml": ruff, "requirements-dev.txt": "ruff==0.9"}
    assert only_module(installed).checks == {"lint": "ruff check ."}


def test_poetry_installs_an_application_that_is_no_package():
    manifest = """
        build-system.requires = ["poetry-core"]
        [tool.poetry]
        package-mode = false
        dependencies.django = "^5"
        group.test = {optional = true, dependencies.pytest = "*"}
    """
    module = only_module({"pyproject.toml": manifest, "test_a.py": ""})

    assert module.setup_command == "python -m pip install poetry && poetry install -n --with test"
    assert module.test_command == Starting("poetry run python -m pytest")


def test_a_member_of_a_uv_workspace_gets_the_locked_versions():
    module = only_module(
        {
            "pyproject.toml": 'tool.uv.workspace.members = ["libs/*"]',
            "uv.lock": "",
            "libs/a/pyproject.toml": '[project]\nname = "a"\n[dependency-groups]\ntest = []',
            "libs/a/test_a.py": "",
        }
    )

    assert "&& uv sync --frozen --all-packages --group test" in module.setup_command
    assert module.test_report == "libs/a/junit-pytest.xml"


def test_setup_py_gives_its_test_extra_without_being_run():
    setup = "raise SystemExit\nsetup(extras_require={'docs': [], 'testing': ['mock']})"

    assert "-e '.[testing]'" in only_module({"setup.py": setup}).setup_command


@pytest.mark.parametrize(
    ("toolchain", "image", "installs"),
    [
        ('[toolchain]\nchannel = "1.85.1"', "rust:1.85.1", False),
        ('[toolchain]\nchannel = "1.85.1"\ncomponents = ["clippy"]', "rust:1.90", True),
        ('[toolchain]\nchannel = "nightly"', "rust:1.90", True),
    ],
)
def test_a_toolchain_that_no_image_has_is_installed_somewhere_writable(toolchain, image, installs):
    module = only_module(CRATE | {"rust-toolchain.toml": toolchain, "Dockerfile": "FROM rust:1.70"})

    assert module.image == image
    assert ("rustup toolchain install" in (module.setup_command or "")) == installs
    assert module.env == ({"RUSTUP_HOME": "/tmp/rustup"} if installs else {})


def test_a_maven_build_is_one_module_and_its_wrapper_is_spared_the_images_variable():
    parent = POM.format("<modules><module>core</module></modules>")
    module = only_module({"pom.xml": parent, "core/pom.xml": POM.format(""), "mvnw": ""})

    assert (module.name, module.env) == ("shop", {"MAVEN_CONFIG": ""})
    assert module.test_command == Starting("sh ./mvnw")
    assert module.test_report == "**/target/surefire-reports/TEST-*.xml"


def test_a_gradle_build_is_one_module_unless_it_needs_android():
    files = {"settings.gradle": "rootProject.name = 'shop'", "app/build.gradle": ""}

    assert only_module(files).name == "shop"
    android = drafted(files | {"app/build.gradle": "plugins { id 'com.android.application' }"})
    assert android.architecture is None
    assert "Android SDK" in android.notes[0]
