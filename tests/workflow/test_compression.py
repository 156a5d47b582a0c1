import gzip
import lzma

import pytest

from retest.records import store
from support.pipeline import STUDY, command, published, succeed

RUN = f"evidence/{STUDY}/main/a2c/seed-1.json"


@pytest.fixture
def plain(lab):
    """The lab's files before its runs were compressed."""
    before = published(lab)
    succeed(lab, "compress", STUDY)
    return {str(name): content for name, content in before.items()}


def test_the_same_runs_verify_in_less_room(lab, plain):
    assert not (lab / RUN).exists()
    assert lzma.decompress((lab / f"{RUN}.xz").read_bytes()) == plain[RUN]
    assert (lab / f"{RUN}.xz").stat().st_size < len(plain[RUN]) / 2
    succeed(lab, "verify", "--strict")
    once = published(lab)
    succeed(lab, "compress", STUDY)
    succeed(lab, "run", STUDY)
    assert published(lab) == once


def test_a_compressed_run_can_be_replaced(lab, plain, undrawn):
    succeed(lab, "run", STUDY, "--strategy", "equal-weight", "--replace", "Once more.")
    folder = lab / f"evidence/{STUDY}/main/equal-weight"
    assert {path.relative_to(folder).as_posix() for path in folder.rglob("run.*")} == {
        "run.json",
        "replaced-1/run.json",
    }
    for step in ("compress", "analyze", "verify"):
        succeed(lab, step, STUDY)


def test_both_copies_may_meet_in_a_merge_if_they_agree(lab, plain):
    (lab / RUN).write_bytes(plain[RUN])
    succeed(lab, "verify")
    (lab / f"{RUN}.xz").write_bytes(lzma.compress(plain[RUN].replace(b"1000000.0", b"999999.0")))
    assert f"{RUN} differs from its compressed copy" in command(lab, "verify").out


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: lzma.compress(text.replace(b"1000000.0", b"999999.0")), "was edited"),
        (lambda text: lzma.compress(text)[:-20], "is damaged"),
        (lambda text: text, "is damaged"),
        (lambda text: lzma.compress(text + b" " * 10**6), "past the limit"),
    ],
)
def test_a_spoiled_file_is_named(lab, plain, monkeypatch, spoil, message):
    monkeypatch.setattr(store, "MAX_RUN_BYTES", 10**6)
    (lab / f"{RUN}.xz").write_bytes(spoil(plain[RUN]))
    result = command(lab, "verify")
    assert (result.code, RUN in result.out, message in result.out) == (1, True, True)


def test_an_unlisted_compressed_run_is_named(lab, plain):
    (lab / f"{RUN}.xz".replace("seed-1", "seed-9")).write_bytes(lzma.compress(plain[RUN]))
    assert "seed-9.json is not in the log" in command(lab, "verify").out


def test_a_gzipped_run_is_read_and_compressed_anew(lab, plain):
    (lab / f"{RUN}.xz").unlink()
    (lab / f"{RUN}.gz").write_bytes(gzip.compress(plain[RUN])[:-20])
    assert "is damaged" in command(lab, "verify").out
    (lab / f"{RUN}.gz").write_bytes(gzip.compress(plain[RUN]))
    succeed(lab, "verify", "--strict")
    succeed(lab, "compress", STUDY)
    assert (
        not (lab / f"{RUN}.gz").exists() and lzma.decompress((lab / f"{RUN}.xz").read_bytes()) == plain[RUN]
    )
