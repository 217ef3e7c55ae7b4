"""Runs the scenes side by side. Its one argument is the bootstrap servers."""

import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

from . import administration, configs, consumers, groups, producers, transactions
from .clients import unused_methods
from .scene import Scene, Scenes

SCENES: Scenes = {
    **producers.SCENES,
    **consumers.SCENES,
    **groups.SCENES,
    **transactions.SCENES,
    **administration.SCENES,
    **configs.SCENES,
}


def play(name: str) -> list[str]:
    scene = Scene(sys.argv[1], name)
    try:
        SCENES[name](scene)
    except Exception as error:
        traceback.print_exc()
        scene.note("broke off", repr(error))
    finally:
        scene.close()
    return scene.lines


with ThreadPoolExecutor(max_workers=8) as pool:
    for lines in pool.map(play, SCENES):
        print(*lines, sep="\n", flush=True)
for method, reason in unused_methods():
    print(f"not called: {method} => {reason}")
