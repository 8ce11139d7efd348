import contextlib
import io
import os
import shutil
import threading
import time

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from metatron_envs.files import asset
from metatron_policy.cli.viewing import View
from metatron_policy.viewer.session import Session

QUIET = ["quic", "background-networking", "component-update", "sync"]
SCALE = 0.5
"""The browser draws in software, so few pixels keep it quick."""
expect.set_options(timeout=30_000)


def run(session, seconds):
    for _ in range(round(50 * seconds)):
        session.step()
    return session.simulation.world


def test_handles_lead_the_hands_the_torso_and_a_foot(policy):
    session = Session(policy)
    session.choose("drag targets")
    session.drag.handles["left_hand"] = np.float32([0.3, 0.2, 0.45])
    assert run(session, 3).position_w("left_hand")[0] == pytest.approx([0.3, 0.2, 0.45], abs=0.07)
    session.drag.handles = {"torso": np.float32([1.0, 0.3, 0.65])}
    assert run(session, 5).position_w("torso")[0] == pytest.approx([1.0, 0.3, 0.65], abs=0.2)
    session.drag.handles = {"left_foot": run(session, 0).position_w("left_foot")[0] + np.float32([0.3, 0, 0])}
    assert run(session, 3).position_w("left_foot")[0] == pytest.approx(
        session.drag.handles["left_foot"], abs=0.1
    )


def test_it_sits_stands_up_is_pushed_over_and_recovers(policy):
    session = Session(policy)
    session.choose("sit")
    assert run(session, 9).qpos[0, 2] < 0.57 and not session.simulation.world.fallen
    session.choose("steer")
    assert run(session, 4).qpos[0, 2] > 0.72
    session.push(2500, 0)
    assert min(run(session, 0.1).qpos[0, 2] for _ in range(15)) < 0.45
    assert run(session, 8).qpos[0, 2] > 0.72 and not session.error


def test_a_faulty_skill_file_shows_its_line_and_the_robot_stands(policy, tmp_path):
    path, sound = tmp_path / "mine.py", asset("recipes", "skill.py").read_text()
    path.write_text(sound.replace('inputs["height"]', 'inputs["hight"]'))
    session = Session(policy, path)
    assert not session.error and run(session, 6).qpos[0, 2] > 0.7
    assert 'inputs["hight"]' in session.error and "KeyError" in session.error and "line 28" in session.error
    path.write_text("def (")
    assert session.reload() and "line 1: def (" in session.error and run(session, 0.2).qpos[0, 2] > 0.7
    session.reset()
    assert "SyntaxError" in session.error
    path.write_text(sound)
    assert session.reload() and not session.reload() and not session.error
    assert run(session, 6).position_w("right_hand")[0, 0] > 0.6


@pytest.fixture(scope="module")
def browser():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if path is None and not os.environ.get("CI"):
        pytest.skip("needs chromium on the PATH, or in $CHROMIUM")
    with sync_playwright() as playwright:
        flags = [*(f"--disable-{name}" for name in QUIET), "--enable-unsafe-swiftshader"]
        yield playwright.chromium.launch(executable_path=path, args=flags)


@contextlib.contextmanager
def opened(browser, **options):
    page = View(port=18_080, **options).page()
    thread = threading.Thread(target=page.run)
    thread.start()
    tab = browser.new_page(viewport={"width": 900, "height": 820}, device_scale_factor=SCALE)
    try:
        tab.goto(page.address)
        yield page, tab
    finally:
        tab.close()
        page.stopping.set()
        thread.join()


def until(condition):
    end = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.1)


def pixels(tab, name):
    picture = tab.screenshot(
        path=f"{os.environ['SCREENSHOTS']}/{name}.png" if "SCREENSHOTS" in os.environ else None
    )
    return np.array(Image.open(io.BytesIO(picture)).convert("RGB"))


def shows_a_robot(tab, name):
    return (pixels(tab, name)[75:350, 150:275].max(-1) < 90).sum() > 60


def test_the_page_in_a_browser(browser, tmp_path):
    path = tmp_path / "mine.py"
    shutil.copy(asset("recipes", "skill.py"), path)
    with opened(browser, path=path) as (page, tab):
        session = page.session
        assert page.server.get_host() == "127.0.0.1"
        until(lambda: shows_a_robot(tab, "skill"))
        path.write_text("raise ValueError('<b>bold</b> **claim**')")
        expect(tab.locator("textarea").first).to_have_value(
            f"{path}, line 1: {path.read_text()}\nValueError: <b>bold</b> **claim**"
        )

        tab.get_by_label("Skill", exact=True).first.click()
        tab.get_by_role("option", name="steer").click()
        until(lambda: session.skill == "steer")
        tab.mouse.click(60, 60)
        for _ in range(3):
            tab.keyboard.press("i")
        until(lambda: session.command[0] == 0.6 and session.simulation.world.qvel[0, 0] > 0.4)
        tab.get_by_role("button", name="Halt").click()
        tab.keyboard.press("p")
        tab.get_by_role("button", name="Place a seat").click()
        until(lambda: session.task.push_w.any() and session.task.boxes.any())
        tab.keyboard.press("r")

        tab.get_by_label("Skill", exact=True).first.click()
        tab.get_by_role("option", name="drag targets").click()
        until(lambda: session.skill == "drag targets" and shows_a_robot(tab, "drag"))
        red, green, blue = pixels(tab, "handles")[:, : round(550 * SCALE)].T.astype(int)
        # The highest arrow that points up is the torso's.
        y, x = np.argwhere(((blue > 200) & (red < 90) & (green < 150)).T)[2] / SCALE
        tab.mouse.move(x, y + 4)
        tab.mouse.down()
        tab.mouse.move(x, y + 40, steps=2)
        tab.mouse.up()
        until(lambda: session.drag.handles)


def test_clips_play_in_a_browser(browser):
    with opened(browser, path=asset("motions", "g1")) as (page, tab):
        expect(tab.get_by_label("Clip", exact=True).first).to_have_value("1: walk_000")
        until(lambda: page._time.value > 1 and shows_a_robot(tab, "clip"))
