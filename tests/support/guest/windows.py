#!/usr/bin/env python
"""The guest's programs. Each fills the screen, and is chosen by the name that this file is run under."""

import json
import sys
import tkinter as tk
from pathlib import Path


def code(window, *_):
    """Settings, on disk as soon as they change, like VS Code's. The box is at 150,115, the field at 150,215."""
    window.title("Settings - Visual Studio Code")
    file = Path.home() / ".config/Code/User/settings.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    settings = json.loads(file.read_text()) if file.exists() else {}
    mode = tk.StringVar(value=settings.get("files.autoSave", "off"))
    delay = tk.StringVar(value=settings.get("files.autoSaveDelay", 1000))

    def save(*_):
        settings["files.autoSave"] = mode.get()
        if delay.get().isdecimal():
            settings["files.autoSaveDelay"] = int(delay.get())
        replace(file, json.dumps(settings, indent=4))

    box = tk.Checkbutton(text="Auto Save: afterDelay", variable=mode, onvalue="afterDelay", offvalue="off")
    box.place(x=100, y=100, width=300, height=30)
    tk.Label(text="Auto Save Delay").place(x=100, y=170)
    tk.Entry(textvariable=delay).place(x=100, y=200, width=300, height=30)
    mode.trace_add("write", save)
    delay.trace_add("write", save)
    save()
    return window


def mousepad(window, path):
    """An editor. Nothing reaches the disk before Ctrl+S."""
    file = Path(path)
    window.title(f"{file.name} - Mousepad")
    text = tk.Text()
    text.pack(fill="both", expand=True)
    text.insert("1.0", file.read_text() if file.exists() else "")
    text.bind("<Control-s>", lambda _: replace(file, text.get("1.0", "end-1c")))
    return text


def xev(window):
    """Writes each event to ~/events."""
    window.title("Event Tester")
    (file := Path.home() / "events").touch()

    def note(sequence, line):
        def write(event):
            held = [name for bit, name in ((4, "ctrl"), (1, "shift")) if event.state & bit]
            with file.open("a") as log:
                print(*held, line.format(**vars(event)), file=log)

        window.bind(sequence, write)

    note("<ButtonPress>", "press {num} at {x_root},{y_root}")
    note("<Double-ButtonPress-1>", "double at {x_root},{y_root}")
    note("<ButtonRelease-1>", "release at {x_root},{y_root}")
    note("<KeyPress>", "key {keysym}")
    return window


def replace(file, text):
    """At once, so that nobody reads half of it."""
    (draft := file.with_suffix(".draft")).write_text(text)
    draft.replace(file)


if __name__ == "__main__":
    window = tk.Tk()
    window.geometry("1280x720+0+0")
    window.event_add("<<SelectAll>>", "<Control-a>")
    window.event_delete("<<LineStart>>", "<Control-a>")
    focus = {"code": code, "mousepad": mousepad, "xev": xev}[Path(sys.argv[0]).name](window, *sys.argv[1:])
    window.wait_visibility()
    focus.focus_force()  # there is no window manager to do it
    window.update()
    print("shown", flush=True)
    window.mainloop()
