import anyio
import pytest

from donegate.runs.cluster.placement import Placement

pytestmark = pytest.mark.anyio


class Trials:
    """Each is named by its need and a number, and holds its node until it is ended."""

    def __init__(self, group):
        self.group, self.on, self._scopes, self.avoid = group, {}, {}, {}

    def begin(self, jobs=None, **cpus):
        self.placement = Placement(jobs)
        for node, count in cpus.items():
            self.placement.add(node, count)

    async def start(self, *names):
        for name in names:
            self.group.start_soon(self._hold, name)
            await anyio.wait_all_tasks_blocked()

    async def end(self, name):
        self._scopes[name].cancel()
        await anyio.wait_all_tasks_blocked()
        self.on.pop(name, None)

    async def _hold(self, name):
        with anyio.CancelScope() as self._scopes[name]:
            async with self.placement.node_for(name[0], self.avoid.get(name, ())) as self.on[name]:
                await anyio.sleep_forever()


@pytest.fixture
async def trials():
    async with anyio.create_task_group() as group:
        yield Trials(group)
        group.cancel_scope.cancel()


@pytest.mark.parametrize("holder", ["one", "two"])
async def test_the_node_that_has_the_image_is_filled_first_and_no_other_idles(trials, holder):
    trials.begin(one=2, two=2)
    trials.placement.note(holder, "a")
    await trials.start("a1", "a2")
    assert trials.on == {"a1": holder, "a2": holder}
    await trials.start("a3", "a4", "a5")
    assert sorted(trials.on.values()) == ["one", "one", "two", "two"]


async def test_a_free_node_takes_what_it_has_then_what_nobody_has_then_the_oldest(trials):
    trials.begin(one=1, two=1)
    trials.placement.note("one", "a")
    await trials.start("a1", "b1", "a2", "a3", "c1", "b2")
    for ended, following in [("b1", "b2"), ("b2", "c1"), ("c1", "a2")]:
        await trials.end(ended)
        assert trials.on == {"a1": "one", following: "two"}


@pytest.mark.parametrize(("jobs", "shares"), [(1, {(1, 0), (0, 1)}), (8, {(2, 6)})])
async def test_jobs_is_for_the_whole_cluster(trials, jobs, shares):
    trials.begin(jobs, small=1, large=3)
    await trials.start(*(f"a{number}" for number in range(10)))
    nodes = list(trials.on.values())
    assert (nodes.count("small"), nodes.count("large")) in shares


async def test_a_second_try_waits_for_another_node_as_long_as_there_is_one(trials):
    trials.begin(one=1)
    await trials.start("a1")
    trials.placement.add("two", 2)
    trials.avoid["a2"] = {"two"}
    await trials.start("a2", "a3")
    assert trials.on == {"a1": "one", "a3": "two"}
    trials.placement.remove("one")
    await anyio.wait_all_tasks_blocked()
    assert trials.on["a2"] == "two"


async def test_a_lost_node_gets_no_more_and_a_new_one_takes_those_that_still_wait(trials):
    trials.begin(old=1)
    await trials.start("a1", "a2", "a3")
    trials.placement.remove("old")
    await trials.end("a1")
    await trials.end("a2")
    assert trials.on == {}
    trials.placement.add("new", 1)
    await anyio.wait_all_tasks_blocked()
    assert trials.on == {"a3": "new"}
