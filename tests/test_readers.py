import humans
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metatron_envs.motions import MotionError
from metatron_envs.motions.clip import LARGEST_FILE
from metatron_envs.motions.importing import import_clip
from metatron_envs.motions.readers.amc import read_amc
from metatron_envs.motions.readers.bvh import read_bvh

BVH = humans.bvh_text(seconds=0.2)
ASF, AMC = humans.acclaim_texts(seconds=0.2)
AS_PEOPLE_SAVE_IT = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "tabs": lambda text: text.replace(" ", "\t").replace("\n", " \n\t"),
    "no last newline": str.rstrip,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers")


def bvh(folder, text):
    (folder / "walk.bvh").write_bytes(text.encode())
    return read_bvh(folder / "walk.bvh")


def amc(folder, motion, skeleton=ASF, fps=30):
    (folder / "01.asf").write_bytes(skeleton.encode())
    (folder / "01_01.amc").write_bytes(motion.encode())
    return read_amc(folder / "01_01.amc", fps)


def test_bvh_positions(folder):
    motion = bvh(folder, BVH)
    assert motion.fps == pytest.approx(30, rel=1e-5) and motion.positions.shape[0] == 7
    swing = np.radians(20 * np.sin(2 * np.pi * 0.2))
    expected = (9, 8, 20 - 84 * np.sin(swing))
    np.testing.assert_allclose(motion.positions[-1, motion.names.index("LeftFoot")], expected, atol=1e-3)
    np.testing.assert_allclose(
        bvh(folder, humans.bvh_text(seconds=0.2, six_channels=True)).positions, motion.positions
    )


def test_the_two_formats_give_one_motion(folder):
    from_bvh, from_amc = bvh(folder, BVH), amc(folder, AMC)
    for index, name in enumerate(from_amc.names[1:], 1):
        expected = from_bvh.positions[:, from_bvh.names.index(name)]
        np.testing.assert_allclose(100 * from_amc.positions[:, index], expected, atol=1e-3)


@pytest.mark.parametrize("form", AS_PEOPLE_SAVE_IT)
def test_files_read_the_same_as_people_save_them(folder, form):
    saved = AS_PEOPLE_SAVE_IT[form]
    np.testing.assert_array_equal(bvh(folder, saved(BVH)).positions, bvh(folder, BVH).positions)
    np.testing.assert_array_equal(amc(folder, saved(AMC), saved(ASF)).positions, amc(folder, AMC).positions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "walk.bvh is empty"),
        ("hello\n", "not a whole BVH"),
        (BVH.rsplit("\n", 2)[0], r"line \d+: found 6 frames of the 7 declared"),
        (BVH[:-20], r"line \d+: expected 51 numbers"),
        (BVH[: BVH.rindex(" ")] + " nan", r"line \d+: NaN"),
        (BVH.replace("0.0333333", "0"), "frame time of 0 s"),
        (BVH.replace("Zrotation", "Wrotation", 1), "line 5: cannot read"),
    ],
)
def test_a_broken_bvh_names_its_place(folder, text, message):
    with pytest.raises(MotionError, match=message):
        bvh(folder, text)


def test_a_broken_amc_names_its_place(folder):
    with pytest.raises(MotionError, match=r"01_01.amc, line \d+: frame 7 needs one line for 'RightHand'"):
        amc(folder, AMC.rsplit("\n", 2)[0])
    with pytest.raises(MotionError, match="'Tail' is not a moving bone"):
        amc(folder, AMC + "Tail 1\n")
    with pytest.raises(MotionError, match="pass --fps"):
        amc(folder, AMC, fps=None)
    (folder / "01.asf").unlink()
    with pytest.raises(MotionError, match=r"put its skeleton beside it, as 01\.asf"):
        read_amc(folder / "01_01.amc", 120)


def test_an_amc_never_takes_another_subjects_skeleton(tmp_path):
    (tmp_path / "012_01.amc").write_text(AMC)
    for name in ("01", "02"):
        (tmp_path / f"{name}.asf").write_text(ASF)
    with pytest.raises(MotionError, match=r"as 012\.asf"):
        read_amc(tmp_path / "012_01.amc", 120)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(LARGEST_FILE + 1)
    with pytest.raises(MotionError, match="larger than the limit"):
        import_clip(tmp_path / "huge.bvh")


@given(
    st.sampled_from(["bvh", "asf", "amc"]),
    st.floats(0, 1),
    st.integers(0, 60),
    st.text("}{ \n-1x:", max_size=3),
)
def test_damage_gives_finite_positions_or_a_motion_error(folder, kind, place, length, insert):
    texts = {"bvh": BVH, "asf": ASF, "amc": AMC}
    start = int(place * len(texts[kind]))
    texts[kind] = texts[kind][:start] + insert + texts[kind][start + length :]
    try:
        motion = bvh(folder, texts["bvh"]) if kind == "bvh" else amc(folder, texts["amc"], texts["asf"])
    except MotionError as error:
        assert str(folder) in str(error)
    else:
        assert np.isfinite(motion.positions).all()
