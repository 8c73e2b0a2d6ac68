"""The guest's server, written from the recorded replies of OSWorld's. It runs anything, so only inside bubblewrap."""

import io
import logging
import os
import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from flask import Flask, request
from PIL import ImageGrab
from werkzeug.serving import make_server
from Xlib import X
from Xlib.display import Display

HOME = Path("/home/user")
app = Flask(__name__)
launched = []


@app.errorhandler(OSError)
def failed(error):
    return {"status": "error", "message": str(error)}, 500


def command():
    words, shell = request.json["command"], request.json.get("shell", False)
    return (shlex.split(words) if isinstance(words, str) and not shell else words), shell


def windows(name=""):
    return [w for w in display.screen().root.query_tree().children if name in (w.get_wm_name() or "") and shown(w)]


def shown(window):
    return window.get_attributes().map_state == X.IsViewable


@app.post("/execute")
@app.post("/setup/execute")
def execute():
    words, shell = command()
    done = subprocess.run(words, shell=shell, capture_output=True, text=True, timeout=120, check=False)
    return {"status": "success", "output": done.stdout, "error": done.stderr, "returncode": done.returncode}


@app.post("/run_python")
def run_python():
    done = subprocess.run(["python", "-c", request.json["code"]], capture_output=True, text=True, check=False)
    streams = {"message": done.stdout + done.stderr, "output": done.stdout, "error": done.stderr}
    return {"status": "success", "need_more": False, "return_code": done.returncode, **streams}


@app.post("/run_bash_script")
def run_bash_script():
    """It is broken in the real server, so nothing may come to rely on it."""
    output = "Failed to execute script: name '_append_event' is not defined"
    return {"status": "error", "output": output, "error": "", "returncode": -1}, 500


@app.post("/setup/launch")
def launch():
    words, shell = command()
    launched.append(process := subprocess.Popen(words, shell=shell, stdout=subprocess.PIPE))
    if Path("/guest/bin", words[0]).is_file():
        process.stdout.readline()  # the real server does not wait for the window, but tests must not race it
    return f"{words if shell else ' '.join(words)} launched successfully"


@app.post("/setup/activate_window")
def activate_window():
    for window in windows(request.json["window_name"]):
        window.configure(stack_mode=X.Above)
        window.set_input_focus(X.RevertToPointerRoot, X.CurrentTime)
    display.sync()
    return "Window activated successfully"


@app.post("/setup/close_window")
def close_window():
    for window in windows(request.json["window_name"]):
        window.kill_client()
    display.sync()
    return "Window closed successfully."


@app.post("/setup/upload")
def upload():
    path = Path(request.form["file_path"]).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    return f"File Uploaded: {path.write_bytes(request.files['file_data'].read())} bytes"


@app.post("/file")
def file():
    path = Path(request.form["file_path"]).expanduser()
    if not path.exists():
        return {"error": "File not found"}, 404
    return path.read_bytes(), {"Content-Type": f"application/{'json' if path.suffix == '.json' else 'octet-stream'}"}


@app.post("/list_directory")
def list_directory():
    def tree(path):
        if path.is_dir():
            return {"type": "directory", "name": path.name, "children": [tree(child) for child in path.iterdir()]}
        return {"type": "file", "name": path.name}

    return {"directory_tree": tree(Path(request.json["path"]))}


@app.get("/screenshot")
def screenshot():
    ImageGrab.grab(xdisplay=":0").save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue(), {"Content-Type": "image/png"}


@app.get("/accessibility")
def accessibility():
    spaces = {"st": "state", "attr": "attributes", "cp": "component"}
    names = {f"xmlns:{short}": f"https://accessibility.ubuntu.example.org/ns/{name}" for short, name in spaces.items()}
    root = ElementTree.Element("desktop-frame", names)
    root.extend([ElementTree.Element("frame", name=window.get_wm_name() or "") for window in windows()])
    return {"AT": ElementTree.tostring(root, "unicode")}


@app.post("/screen_size")
def screen_size():
    return {"width": display.screen().width_in_pixels, "height": display.screen().height_in_pixels}


@app.get("/cursor_position")
def cursor_position():
    pointer = display.screen().root.query_pointer()
    return [pointer.root_x, pointer.root_y]


app.add_url_rule("/platform", "platform", platform.system)
app.add_url_rule("/terminal", "terminal", lambda: {"output": None, "status": "success"})  # it has none
app.add_url_rule("/desktop_path", "desktop", lambda: {"desktop_path": str(HOME / "Desktop")}, methods=["POST"])


@app.post("/test/restore")
def restore():
    """Not in the real server."""
    while launched:
        with launched.pop() as process:
            process.kill()
    for path in HOME.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in ("Desktop", "Downloads"):
        (HOME / name).mkdir()
    # Without an entry Xlib prints a warning, into the output of every command that imports pyautogui.
    entry = platform.node().encode(), b"0", b"MIT-MAGIC-COOKIE-1", bytes(16)
    (HOME / ".Xauthority").write_bytes(b"\1\0" + b"".join(len(part).to_bytes(2) + part for part in entry))
    return "Restored"


if __name__ == "__main__":
    assert __file__ == "/guest/server.py", "this empties /home/user, so start it through Machine"
    restore()
    os.mkdir("/tmp/.X11-unix")
    xvfb = "Xvfb :0 -displayfd 1 -screen 0 1280x720x24 -nolisten tcp -noreset -extension GLX"
    screen = subprocess.Popen(xvfb.split(), stdout=subprocess.PIPE)
    screen.stdout.readline()
    ready, sys.stdout = sys.stdout, sys.stderr  # nobody reads on after "ready"
    display = Display()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, app, fd=int(sys.argv[1]))
    print("ready", file=ready, flush=True)
    server.serve_forever()
