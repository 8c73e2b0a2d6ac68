"""Actions as pyautogui code for a guest to run. What the agent chose appears in it only as literals."""

from collections.abc import Iterator

from donegate.desktops.protocol import Action

_PIECE = 1000  # characters: a guest limits the length of a command, and its time
_KEY_NAMES = {
    "control": "ctrl",
    **dict.fromkeys(("cmd", "command", "meta", "super", "windows"), "win"),
    **{f"arrow{way}": way for way in ("up", "down", "left", "right")},
    **{f"page_{way}": f"page{way}" for way in ("up", "down")},
}

# pyautogui silently drops what is not on the keyboard. Pasting would need a clipboard program, overwrite what the
# agent has copied, and fail in a terminal. So such characters are sent as keys by the system's own means.
_LIBRARY = r"""
import ctypes, itertools, struct, sys, time
import pyautogui as gui

gui.FAILSAFE, gui.PAUSE = False, 0
windows = sys.platform == "win32"
keyboard = gui.platformModule.keyboardMapping
lent = []  # the characters that have a spare key
if not windows:
    keyboard["<"] = keyboard[","]  # or it presses Shift with the 102nd key, which gives ">"

def known(keys):
    for key in keys:
        if not keyboard.get(key):
            raise ValueError("there is no key named " + ascii(key))
    return keys

def write_on_windows(text):
    for (unit,) in struct.iter_unpack("<H", text.encode("utf-16-le", "surrogatepass")):
        for flags in (4, 6):  # KEYEVENTF_UNICODE, down and then up
            event = struct.pack("I0PHHIIP8x", 1, 0, unit, flags, 0, 0)  # an INPUT with a KEYBDINPUT
            if ctypes.WinDLL("user32").SendInput(1, event, len(event)) != 1:
                raise OSError("Windows refused a key")

def spare_keys(display):
    first, last = display.display.info.min_keycode, display.display.info.max_keycode
    rows = enumerate(display.get_keyboard_mapping(first, last - first + 1), first)
    # Keys stay lent, since a busy program looks one up late. They are recognised here, and lent again.
    meanings = {code: set(row) - {0} for code, row in rows if code > 8}
    return [code for code, own in meanings.items() if len(own) < 2 and all(127 < s < 256 or s >> 24 == 1 for s in own)]

def write_on_x11(text):
    display = gui.platformModule._display
    spare = spare_keys(display)
    if not spare:
        raise OSError("the keyboard has no spare key to type with")
    for character in text:
        if character not in keyboard:
            if len(lent) == len(spare):
                time.sleep(0.5)  # for the program to read the keys before they change their meaning
                while lent:
                    del keyboard[lent.pop()]
            keyboard[character] = spare[len(lent)]
            lent.append(character)
            symbol = ord(character) + (0 if ord(character) < 256 else 0x1000000)
            display.change_keyboard_mapping(keyboard[character], [(symbol, symbol)])
            display.sync()
        gui.platformModule._keyDown(character)
        gui.platformModule._keyUp(character)
        time.sleep(0.01)

def write(text):
    for plain, run in itertools.groupby(text, str.isascii):
        if plain:
            gui.write("".join(run), interval=0.01)
        else:
            (write_on_windows if windows else write_on_x11)("".join(run))

def scroll(direction, notches, x, y):
    gui.moveTo(x, y)
    notches *= 1 if direction in ("up", "right") else -1
    if direction in ("up", "down"):
        gui.scroll(notches * (120 if windows else 1))  # Windows counts in 120ths
    elif windows:  # where hscroll() scrolls up and down
        with gui.hold("shift"):
            gui.scroll(notches * -120)
    else:
        gui.hscroll(notches)
"""


def programs(action: Action) -> Iterator[str]:
    """Python programs in ASCII, to be run in order. None, if the action does not touch the desktop."""
    return (f"{_LIBRARY}\n{statement}\n" for statement in _statements(action))


def _statements(action: Action) -> Iterator[str]:
    keys = [_KEY_NAMES.get(key, key) for key in action.keys]
    holding, place = f"with gui.hold(known({keys!a})):", f"{action.x!a}, {action.y!a}"
    match action.type:
        case "click":
            yield f"{holding} gui.click({place})"
        case "double_click":
            yield f"{holding} gui.doubleClick({place})"
        case "right_click":
            yield f"{holding} gui.rightClick({place})"
        case "drag":  # not at once, or programs take it for a click
            yield f"{holding} gui.moveTo({place}); gui.dragTo({action.end_x!a}, {action.end_y!a}, duration=0.4)"
        case "scroll":
            yield f"{holding} scroll({action.scroll_direction!a}, {action.scroll_amount!a}, {place})"
        case "key":
            yield f"gui.hotkey(*known({keys!a}))"
        case "type":
            text = (action.text or "").replace("\r\n", "\n")
            yield from (f"write({text[start : start + _PIECE]!a})" for start in range(0, len(text), _PIECE))
