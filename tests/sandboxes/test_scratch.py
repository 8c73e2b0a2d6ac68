import os
import subprocess
import sys

from donegate.sandboxes.scratch import folder_kept_by

EXIT_DURING_A_REMOVAL = """
import shutil, threading
from donegate.sandboxes.scratch import folder_kept_by

def stalling(folder, rmtree=shutil.rmtree):
    if threading.current_thread().daemon:
        begun.set()
        threading.Event().wait()
    rmtree(folder)

begun, owners, shutil.rmtree = threading.Event(), [set()], stalling
(folder_kept_by(owners[0]) / "file").touch()
threading.Thread(target=owners.clear, daemon=True).start()
begun.wait()
"""


def test_a_kept_folder_goes_with_its_owner():
    owner = set()
    folder = folder_kept_by(owner)
    assert folder.is_dir()
    del owner
    assert not folder.exists()


def test_a_removal_that_the_exit_cuts_short_is_finished(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", EXIT_DURING_A_REMOVAL], env=env, check=True, timeout=60)
    assert not list(tmp_path.iterdir())
