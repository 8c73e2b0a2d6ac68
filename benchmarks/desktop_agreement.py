"""Do donegate's own getters and metrics judge as OSWorld's `DesktopEnv.evaluate` does?

Each task that donegate can grade by itself is put into three states on a scripted guest: as its rules ask, nearly so,
and untouched. Both sides then evaluate the real task file, with only the addresses of its downloads changed.
"""

import argparse
import asyncio
import json
import logging
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import ROOT, Targets

from donegate.desktops.guest import Guest
from donegate.tasks.desktop import load_desktop_tasks

sys.path.insert(0, str(ROOT))
from tests.support.guest.scripted import ScriptedGuest, as_text

TARGET = 20
REFERENCE = "first line\nsecond line\n"
OSWORLD = """
import json, sys, tempfile
answers, sys.stdout = sys.stdout, sys.stderr
from desktop_env.desktop_env import DesktopEnv, PythonController, SetupController
for line in sys.stdin:
    with tempfile.TemporaryDirectory() as cache:
        env = DesktopEnv.__new__(DesktopEnv)  # Its __init__ would start a virtual machine.
        env.vm_ip, env.server_port = "127.0.0.1", int(sys.argv[1])
        env.cache_dir_base, env.enable_proxy, env.action_history = cache, False, ["DONE"]
        env._set_task_info(json.loads(line))
        env.controller = PythonController(env.vm_ip, env.server_port)
        env.controller.retry_interval = 0
        env.setup_controller = SetupController(
            env.vm_ip, env.server_port, cache_dir=env.cache_dir, client_password="password"
        )
        print(float(env.evaluate()), file=answers, flush=True)
"""


def example_of(pattern):
    """Enough for the plain patterns that the tasks have."""
    plain = re.sub(r"\(\?!.*?\)|\\b|\.\*|(?<=/)\?", "", pattern).replace(r"\d+", "17")
    return re.sub(r"\((\w+)\|\w+\)", r"\1", plain).replace("\\", "")


def as_asked(check):
    rules = check.expected.get("rules", {})
    match check.func:
        case "exact_match" | "is_extension_installed":
            return rules["expected"]
        case "check_include_exclude":
            return "\n".join(rules["include"])
        case "check_list":
            return "\n".join(map(example_of, rules["expect"]))
        case "check_json_settings":
            return json.dumps(rules["expected"])
        case "check_json_keybindings":
            return "// Place your key bindings here\n" + json.dumps([rules["expected"]])
        case "compare_text_file":
            return REFERENCE
    return None


def nearly(text):
    """With its last letter or digit changed, and still JSON if it was."""
    if text.endswith(("true}", "true}}", "false}")):
        return re.sub(r"(true|false)(}+)$", r"null\2", text)
    return re.sub(r"(?s)(.*)\w", r"\g<1>7", text)


def arrange(guest, task, change):
    guest.files, guest.outputs = {"any": REFERENCE.encode()}, {}
    writers = {step.parameters.get("stdout"): step.parameters.get("command") for step in task.postconfig}
    for check in task.checks if change else ():
        text, result = change(as_asked(check)), check.result
        if result["type"] == "vm_file":
            guest.files[result["path"]] = text.encode()
        else:
            command = as_text(result.get("command") or writers[result["path"]])
            guest.outputs[command.replace("{CLIENT_PASSWORD}", "password")] = text


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", help="evaluation_examples/examples in a clone of OSWorld")
    parser.add_argument("--evaluators", required=True, help="the Python that has desktop-env")
    options, guest, targets = parser.parse_args(), ScriptedGuest(), Targets()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    tasks = [task for task in load_desktop_tasks([options.examples])[0] if task.checks]
    tasks = [task for task in tasks if all(map(as_asked, task.checks))]
    told_apart = differences = 0
    with guest.serving() as url, tempfile.TemporaryDirectory() as folder:
        os.environ["DONEGATE_CACHE_DIR"] = folder
        command = [options.evaluators, "-c", OSWORLD, url.rpartition(":")[2]]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, text=True, **pipes) as osworld:
            for task in tasks:
                text = re.sub(r'(?<=: )"https://[^" ]*"', f'"{url}/download/any"', json.dumps(task.record))
                (file := Path(folder, "task.json")).write_text(text)
                [local], ours, theirs = load_desktop_tasks([str(file)])[0], [], []
                for change in (str, nearly, None):
                    arrange(guest, local, change)
                    ours.append(asyncio.run(local.evaluate(Guest(url), Path(folder), gave_up=False)).score)
                    print(text, file=osworld.stdin, flush=True)
                    theirs.append(float(osworld.stdout.readline()))
                print(f"{task.name}  donegate {ours}  OSWorld {theirs}")
                differences += ours != theirs
                told_apart += ours == theirs == [1, 0, 0]
    targets.check(not differences, f"the two sides differ on {differences} of {len(tasks)} tasks")
    targets.check(told_apart >= TARGET, f"on {told_apart}, both pass the first state and fail the others ({TARGET})")
    targets.exit()


if __name__ == "__main__":
    main()
