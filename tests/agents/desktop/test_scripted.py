import pytest

from donegate.agents.desktop.scripted import DesktopTurn, ScriptedDesktopAgent, read_turns
from donegate.agents.protocol import Stop
from donegate.desktops import Action
from donegate.errors import InputError


def test_each_message_gets_a_turn_and_the_last_repeats(start, task):
    trial = start(ScriptedDesktopAgent((DesktopTurn(task.hasty, "Already done."), DesktopTurn(task.rest))))
    assert (trial.send(), trial.score) == (Stop("Already done."), 0.5)
    assert (trial.send("Not yet."), trial.score) == (Stop("Done."), 1)
    trial.send("Again.")
    assert len(trial.trajectory.calls) == len(task.hasty) + 2 * len(task.rest)


def test_a_turn_with_its_own_ending_leaves_nothing_for_the_next(start):
    turns = (
        DesktopTurn((Action(type="done", answer="Mine."),), "Unsaid."),
        DesktopTurn((Action(type="give_up", answer="No."),)),
    )
    trial = start(ScriptedDesktopAgent(turns))
    assert [trial.send(), trial.send("Not yet.")] == [Stop("Mine."), Stop("No.", "gave_up")]


def test_turns_are_read_from_toml(write):
    text = '[[turn]]\nsay = "Hm."\n[[turn]]\nactions = [{ type = "click", x = 1, y = 2 }]\n'
    turns = read_turns(write({"turns.toml": text}) / "turns.toml")
    assert turns == (DesktopTurn(say="Hm."), DesktopTurn((Action(type="click", x=1, y=2),)))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "turn: this key is missing"),
        ("[[turn]]\naction = []", r"turn\[1\].*did you mean 'actions'"),
        ('[[turn]]\nactions = [{ type = "click" }]', r"turn\[1\].actions\[1\]: click needs x and y"),
    ],
)
def test_a_mistake_in_the_file_is_named(write, text, problem):
    with pytest.raises(InputError, match=problem):
        read_turns(write({"turns.toml": text}) / "turns.toml")
