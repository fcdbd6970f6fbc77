from contextlib import suppress

import pytest

from bcsr.engine.workspace import MODEL, publish, workspace
from bcsr.errors import InputError


def contents(folder):
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize(
    "names", [["notes.txt"], ["checkpoint.pth"], ["last_checkpoint", "log.txt"]]
)
def test_a_folder_of_the_users_is_left_alone(tmp_path, names, resume):
    (tmp_path / "m.run").mkdir()
    for name in names:
        (tmp_path / "m.run" / name).write_text("mine")
    with pytest.raises(InputError, match="in the way"), workspace(tmp_path / "m", resume):
        pass
    assert contents(tmp_path) == {f"m.run/{name}": "mine" for name in names}


def test_files_that_appear_meanwhile_are_kept_and_so_is_the_model(tmp_path):
    with workspace(output := tmp_path / "m.st", resume=False) as folder:
        for path in output, folder / "notes.txt":
            path.write_text("mine")
        (tmp_path / "m-2.st").symlink_to("nowhere")
        (folder / MODEL).write_text("model")
        assert publish(folder / MODEL, output) == tmp_path / "m-3.st"
    assert contents(tmp_path) == {"m.st": "mine", "m-3.st": "model", "m.st.run/notes.txt": "mine"}


def test_a_second_run_is_refused_and_disturbs_nothing(tmp_path):
    with workspace(tmp_path / "m", resume=False) as folder:
        (folder / "checkpoint.pth").write_text("first")
        with pytest.raises(InputError, match="Another run"), workspace(tmp_path / "m", resume=True):
            pass
        assert (folder / "checkpoint.pth").read_text() == "first"
    assert not any(tmp_path.iterdir())


def test_only_a_run_that_can_resume_outlasts_an_error(tmp_path):
    for name in "checkpoint.pth", "last_checkpoint":
        assert not any(tmp_path.iterdir())
        with suppress(KeyboardInterrupt), workspace(tmp_path / "m", resume=False) as folder:
            (folder / name).touch()
            raise KeyboardInterrupt
    with pytest.raises(InputError, match="--resume"), workspace(tmp_path / "m", resume=False):
        pass
    with workspace(tmp_path / "m", resume=True):
        assert (folder / "last_checkpoint").exists()
    assert not any(tmp_path.iterdir())
