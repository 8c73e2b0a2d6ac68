import time

import anyio
import pytest

from donegate.sandboxes.local import Local
from donegate.sandboxes.protocol import Recipe

pytestmark = pytest.mark.anyio


async def test_a_command_does_not_time_out_because_other_work_holds_up_the_loop():
    async def hold_up():
        await anyio.sleep(0.05)
        time.sleep(2.5)

    async with (await Local().prepare(Recipe())).open() as sandbox, anyio.create_task_group() as group:
        await sandbox.run(":")
        group.start_soon(hold_up)
        assert (await sandbox.run("sleep 0.1; seq 50000", timeout=2)).exit_code == 0
