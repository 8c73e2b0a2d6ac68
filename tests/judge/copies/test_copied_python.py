import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from donegate.judge.copies import lacks_environment, poetry
from donegate.runners.recording import Recording
from tests.support import program, require

PYTHON = shlex.quote(sys.executable)
SOURCE = "lib/shop/__init__.py"
PROJECT = '[project]\nname = "shop"\nversion = "1"\nscripts = {shop = "shop:main"}\n'
BACKENDS = {
    "hatchling.build": '[tool.hatch.build]\ndev-mode-dirs = ["lib"]',
    "setuptools.build_meta": '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {shop = "lib/shop"}',
}
ASK = "-c 'import shop; shop.main()'"


def saying(word):
    return {SOURCE: f"def main(): print({word!r})\n"}


def with_setuptools():
    pythons = (python for python in (sys.executable, "/usr/bin/python3") if Path(python).exists())
    ask = "import setuptools; setuptools.Distribution().get_command_class('bdist_wheel')"
    able = (python for python in pythons if subprocess.run([python, "-c", ask], capture_output=True).returncode == 0)
    require(python := next(able, None), "no Python has setuptools and wheel")
    return shlex.quote(python)


def install(user, where=".venv", backend="hatchling.build"):
    """An editable install, built by a Python that has the backend, since pip would fetch it."""
    settings = f'{PROJECT}[build-system]\nrequires = []\nbuild-backend = "{backend}"\n{BACKENDS[backend]}'
    user.commit({"pyproject.toml": settings, ".gitignore": ".venv\n*.egg-info\n__pycache__", **saying("user")})
    builder = PYTHON if backend == "hatchling.build" else with_setuptools()
    user.run(f"{PYTHON} -m venv --without-pip {where}")
    user.run(f"{builder} -c 'import {backend} as backend; backend.build_editable(\"../wheels\")'")
    user.run(f"{PYTHON} -m pip -q --python {where}/bin/python install --no-deps ../wheels/*.whl")
    assert user.run(f"{where}/bin/shop") == "user"  # which leaves bytecode


def packages(environment):
    return next(environment.glob("lib/*/site-packages"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_environment_in_the_checkout_imports_the_copy(user, backend):
    install(user, backend=backend)
    user.env["PATH"] = f"{user.top}/.venv/bin:{user.env['PATH']}"
    ways = f"shop; .venv/bin/shop; python {ASK}; env -i .venv/bin/python -I {ASK}; . .venv/bin/activate; shop"
    for word in ("copy", "next"):  # of the same size, and within a second
        assert user.in_copy(ways, saying(word)).split() == [word] * 5
    assert "ModuleNotFoundError" in user.in_copy("! shop 2>&1", {SOURCE: None})


def test_an_egg_link_imports_the_copy(user):
    user.write(saying("user"))
    user.run(f"{PYTHON} -m venv --without-pip backend/venv")
    for name in ("shop.egg-link", "easy-install.pth"):
        (packages(user.top / "backend/venv") / name).write_text(f"{user.top}/lib\n")
    assert user.in_copy(f"backend/venv/bin/python -I {ASK}", saying("copy")) == "copy"


@pytest.mark.parametrize("how", ["activated", "linked"])
def test_an_environment_outside_imports_the_copy_and_is_safe_from_pip(user, how):
    install(user, "../env")
    if how == "linked":
        user.run("ln -s ../env .venv")
    else:
        user.env |= {"VIRTUAL_ENV": f"{user.home}/env", "PATH": f"{user.home}/env/bin:{user.env['PATH']}"}
    command = (
        f'PATH=.venv/bin:$PATH; env -u PYTHONPATH shop; {PYTHON} -m pip -q --python "$(which python)" uninstall -y shop'
    )
    assert user.in_copy(command, saying("copy")) == "copy"


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_python_that_is_not_copied_imports_the_copy(user, backend):
    install(user, "../env", backend)
    user.write({"../own/sitecustomize.py": "print('own')"})
    user.env["PYTHONPATH"] = f"{user.home}/own"
    assert user.in_copy(f"{user.home}/env/bin/shop", saying("copy")).split() == ["own", "copy"]


def test_recorded_pytest_and_mypy_see_the_copy(user):
    install(user, "../env")
    (packages(user.home / "env") / "tools.pth").write_text(sysconfig.get_path("purelib"))
    user.write({"test_shop.py": "import shop\ndef test_new(): assert shop.NEW", "lib/shop/py.typed": ""})
    recording, python = Recording(["pytest"]), f"{user.home}/env/bin/python"
    with user.copy({SOURCE: "NEW = 1"}) as copy:
        try:
            user.run(recording.wrap(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {python} -m pytest"), copy)
            assert "test_new" in Path(recording.path).read_text()
        finally:
            user.run(recording.clean_up)
        user.run(f"{python} -m mypy -c 'from shop import NEW'", copy)


def test_uv_runs_the_copy_and_leaves_the_users_environment(user):
    program("uv")
    settings = PROJECT + '[build-system]\nrequires = ["uv_build"]\nbuild-backend = "uv_build"\n'
    user.write({"pyproject.toml": settings + '[tool.uv.build-backend]\nmodule-root = "lib"', **saying("user")})
    assert user.run(f"uv run -p {PYTHON} shop") == "user"
    assert user.in_copy("uv run shop; uv sync --reinstall; uv run shop", saying("copy")).split() == ["copy", "copy"]


@pytest.mark.parametrize("place", ["../branch", ".trees/branch"])
def test_a_worktree_borrows_the_environment_of_the_main_checkout(user, place):
    install(user)
    user.env["PATH"] = f"{user.top}/.venv/bin:{user.env['PATH']}"
    main = user.go_to_worktree(place)
    user.write(saying("tree"))
    assert user.in_copy("shop; .venv/bin/shop", lender=main).split() == ["tree", "tree"]


def test_a_worktree_lacks_an_active_environment_that_imports_the_main_checkout(user, monkeypatch):
    install(user, "../env")
    main = user.go_to_worktree(".trees/branch")
    assert not lacks_environment(user.top, main)
    monkeypatch.setenv("VIRTUAL_ENV", f"{user.home}/env")
    assert lacks_environment(user.top, main)
    next(packages(user.home / "env").glob("*.pth")).write_text(f"{user.top}/lib")
    assert not lacks_environment(user.top, main)


def test_poetrys_name_for_a_project():
    assert poetry.short_hash("/srv/shop/") == "58fqC6Q1"  # as Poetry 2.5 has it


def test_poetrys_environment_gets_the_name_for_the_copy(user, monkeypatch):
    name = f"shop-{poetry.short_hash(str(user.top))}"
    user.write({"poetry.lock": "", "../envs/envs.toml": f'[{name}]\nminor = "3.9"'})
    user.write({"poetry.toml": f'virtualenvs.path = "{user.home}/envs"'})
    install(user, f"../envs/{name}-py3.9")
    main = user.go_to_worktree()
    monkeypatch.delenv("POETRY_VIRTUALENVS_PATH", raising=False)
    assert lacks_environment(user.top, main)
    with user.copy(saying("copy"), main) as copy:
        name = f"shop-{poetry.short_hash(str(copy.top))}"
        command = f'cd "$POETRY_VIRTUALENVS_PATH"; head -n1 envs.toml; env -i ./{name}-py3.9/bin/shop'
        assert user.run(command, copy).split() == [f"[{name}]", "copy"]
