"""Fetching a recipe's files from a loopback server, and building its groups."""

import hashlib
import http.server
import threading

import humans
import pytest

from metatron_envs.motions import Clip
from metatron_envs.motions.recipe import Recipe
from metatron_policy.cli.main import main

DATA = humans.bvh_text().encode()
RECIPE = """
robot = "g1"
sources = "sources.csv"
held_out = ["*/second*"]
[groups.general]
categories = ["walk"]
synthetic = { reach = 1 }
[groups.recovery]
recoveries = 3
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server, start = self.server, int(self.headers.get("Range", "bytes=0-")[6:-1])
        server.requests.append((self.path, start))
        start *= server.ranges
        if start >= len(server.data):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(server.data) - start)
        self.end_headers()
        self.wfile.write(server.data[start : server.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.data, server.cut, server.ranges, server.requests = DATA, None, True, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def motions(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"set/{name}.bvh,walk,,y,{hashlib.sha256(DATA).hexdigest()},a/b,c1,the {name}.bvh"
        for name in ("first", "second")
    ]
    (tmp_path / "sources.csv").write_text("\n".join(["file,category,fps,up,sha256,repo,commit,path", *rows]))
    (tmp_path / "recipe.toml").write_text(RECIPE)

    def run(command, *arguments):
        where = (
            ["--host", f"http://127.0.0.1:{server.server_port}"] if command == "fetch" else ["--workers", "1"]
        )
        return main(["motions", command, "--recipe", "recipe.toml", *where, *arguments])

    return run


def fetched(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "data/capture/set").iterdir()}


@pytest.mark.parametrize("ranges", [True, False])
def test_fetch_resumes_a_broken_download(motions, server, tmp_path, ranges):
    server.cut, server.ranges = 1000, ranges
    assert motions("fetch") == 1 and set(fetched(tmp_path)) == {".first.bvh.partial", ".second.bvh.partial"}
    server.cut = None
    assert motions("fetch") == 0 and fetched(tmp_path) == {"first.bvh": DATA, "second.bvh": DATA}
    assert server.requests[2] == ("/a/b/c1/the%20first.bvh", 1000)
    assert motions("fetch") == 0 and len(server.requests) == 4


def test_fetch_finishes_a_download_that_was_whole(motions, tmp_path):
    (tmp_path / "data/capture/set").mkdir(parents=True)
    (tmp_path / "data/capture/set/.first.bvh.partial").write_bytes(DATA)
    assert motions("fetch") == 0 and fetched(tmp_path)["first.bvh"] == DATA


def test_fetch_keeps_no_wrong_download_and_replaces_no_file(motions, server, tmp_path, capsys):
    (tmp_path / "data/capture/set").mkdir(parents=True)
    (tmp_path / "data/capture/set/first.bvh").write_bytes(b"mine")
    server.data = b"something else"
    assert motions("fetch") == 1 and fetched(tmp_path) == {"first.bvh": b"mine"}
    printed = capsys.readouterr().err
    assert "first.bvh is not the recipe's file" in printed and "checksum" in printed


def built(tmp_path):
    return {
        path.relative_to(tmp_path / "data/g1").as_posix() for path in (tmp_path / "data/g1").rglob("*.npz")
    }


def test_build_works_from_synthesis_alone_and_then_adds_capture(motions, tmp_path, capsys):
    assert motions("build") == 0
    made = {
        "general/synthetic/reach_000.npz",
        *(f"recovery/generated/recovery_0_000{n}.npz" for n in range(3)),
    }
    assert built(tmp_path) == made
    assert motions("build", "--capture", "data/capture") == 2 and "motions fetch" in capsys.readouterr().err
    assert motions("fetch") == motions("build", "--capture", "data/capture") == 0
    assert built(tmp_path) - made == {"general/captured/set/first.npz", "held-out/set/second.npz"}
    assert Clip.load(tmp_path / "data/g1/held-out/set/second.npz").category == "walk"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reach", "dance", "'dance'"),
        ("recoveries", "rescues", "rescues"),
        ("groups.general", 'groups."../x"', "outside"),
    ],
)
def test_a_bad_recipe_says_why(motions, tmp_path, capsys, old, new, message):
    (tmp_path / "recipe.toml").write_text(RECIPE.replace(old, new))
    assert motions("build") == 2 and message in capsys.readouterr().err


def test_the_shipped_recipe_places_every_clip_once_and_holds_subjects_out(shared, tmp_path):
    recipe = Recipe.load("g1")
    assert list(recipe.groups) == ["general", "locomotion", "recovery", "scene"]
    for source in recipe.sources:
        assert hashlib.sha256((shared / "motions" / source.file).read_bytes()).hexdigest() == source.sha256
    captured = [job for job in recipe.jobs(tmp_path, shared / "motions") if job.category]
    assert len(captured) == sum(bool(source.category) for source in recipe.sources)
    subjects = [
        {job.name.split("/")[1] for job in captured if ("held-out" in job.destination.parts) == out}
        for out in (0, 1)
    ]
    assert subjects[1] == {"02", "07", "09"} and not subjects[0] & subjects[1]
