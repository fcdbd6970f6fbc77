import errno
import json
import os
import socket
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from random import Random

import pytest
import torch
from detectron2.engine import HookBase
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bcsr.cli import main
from bcsr.config import default_config
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.data.writers import write_images
from bcsr.engine import Trainer, argument_parser, launch, train_or_evaluate
from bcsr.engine.muon import Muon, orthogonalise
from bcsr.modeling import load_model
from bcsr.networks.model_file import ModelFile

pytestmark = pytest.mark.usefixtures("no_graphs")


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return str(
        write_images(synthetic_records(Synthesiser(), 9, seed=0), tmp_path_factory.mktemp("words"))
    )


class Interrupt(HookBase):
    def before_step(self):
        if self.trainer.iter == 4:
            raise KeyboardInterrupt


def trained(cfg, *hooks):
    torch.manual_seed(0)
    trainer = Trainer(cfg)
    trainer.register_hooks(hooks)
    trainer.resume_or_load(resume=True)
    trainer.train()
    return trainer


def checkpoint(folder):
    return torch.load(Path(folder, "checkpoint.pth"), weights_only=True)


@pytest.mark.parametrize("name", ["fast/reader.yaml", "paper/bcsr.yaml"])
def test_a_resumed_run_ends_with_the_same_weights(config, tmp_path, name):
    options = {"SOLVER.MAX_ITER": 6, "SOLVER.CHECKPOINT_PERIOD": 3, "SOLVER.WARMUP_ITERS": 4}
    options |= {"DATALOADER.BATCH_USES": 2}
    whole = trained(config(name, {**options, "OUTPUT_DIR": tmp_path / "whole"}))
    with pytest.raises(KeyboardInterrupt):
        trained(config(name, options), Interrupt())
    resumed = trained(config(name, options))
    assert resumed.start_iter == 3
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict(), atol=0, rtol=0)


def test_a_time_limit_anneals_and_saves(config):
    options = {"SOLVER.MAX_ITER": 10**6, "SOLVER.MAX_MINUTES": 1.0, "SOLVER.WARMUP_ITERS": 0}
    cfg = config(
        "fast/reader.yaml", {**options, "SOLVER.BASE_LR": 0.003, "SOLVER.ANNEAL_SHARE": 0.5}
    )
    trainer = Trainer(cfg)
    trainer.schedule._clock = count(0, 10).__next__
    trainer.train()
    rates = [rate for rate, _ in trainer.storage.history("lr").values()]
    assert rates == pytest.approx([0.003] * 4 + [0.002, 0.001])
    assert Path(cfg.OUTPUT_DIR, "model_final.safetensors").exists()
    assert trained(cfg).iter == 6  # Its time is spent.
    events = EventAccumulator(cfg.OUTPUT_DIR).Reload().Tags()
    assert "samples" in events["images"] and "loss_text" in events["scalars"]


def test_the_best_model_is_remembered_across_a_resume(config, labels, monkeypatch):
    figures = iter([1.0, 5.0, 3.0, 4.0])
    monkeypatch.setattr(
        Trainer, "evaluate", lambda *_: {"recognition": {"accuracy": next(figures)}}
    )
    options = {"DATASETS.TEST": (labels,), "TEST.EVAL_PERIOD": 1}
    best = Path(
        trained(config("fast/reader.yaml", options)).cfg.OUTPUT_DIR, "model_best.safetensors"
    )
    saved = best.read_bytes()
    assert trained(config("fast/reader.yaml", {**options, "SOLVER.MAX_ITER": 4})).start_iter == 2
    assert best.read_bytes() == saved


@pytest.fixture
def train_net(root, overrides):
    def run(*flags, more=None):
        arguments = [
            "--config-file",
            str(root / "configs/fast/reader.yaml"),
            *flags,
            *overrides(more),
        ]
        train_or_evaluate(default_config(), argument_parser().parse_args(arguments))

    return run


def test_faults_stop_with_a_message_and_keep_the_checkpoint(train_net, tmp_path, monkeypatch):
    train_net()
    saved, longer = (tmp_path / "run/checkpoint.pth").read_bytes(), {"SOLVER.MAX_ITER": 4}
    with pytest.raises(SystemExit, match="holds a run: pass --resume"):
        train_net(more=longer)
    with pytest.raises(SystemExit, match="infinite or NaN at iteration"):
        train_net("--resume", more={**longer, "MODEL.PROPOSAL_HEAD.LOSS_WEIGHT": 1e99})
    with pytest.raises(SystemExit, match="curves became infinite or NaN"):
        train_net("--resume", more={**longer, "SOLVER.BASE_LR": 1e30})

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SystemExit, match="No space left on device"):
        train_net("--resume", more=longer)
    assert (tmp_path / "run/checkpoint.pth").read_bytes() == saved
    assert not list((tmp_path / "run").glob("*.partial"))


def test_a_missing_test_set_is_reported_before_training(train_net, monkeypatch):
    monkeypatch.setattr(Trainer, "run_step", lambda self: pytest.fail("training started"))
    with pytest.raises(SystemExit, match="'absent' is neither a path nor a registered dataset"):
        train_net(more={"DATASETS.TEST": ("absent",)})


def test_orthogonalising_keeps_directions_and_evens_out_singular_values():
    matrix = torch.randn(96, 32)
    u, _, vt = torch.linalg.svd(matrix, full_matrices=False)
    values = u.T @ orthogonalise(matrix[None])[0] @ vt.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-3, rtol=0)
    assert 0.6 < values.diag().min() < values.diag().max() < 1.3


def test_muon_steps_stacked_matrices_as_it_would_each_alone():
    starts = [torch.randn(shape) for shape in [(32, 24), (24, 8, 3, 3), (32, 24), (32,)]]
    together, apart = ([torch.nn.Parameter(start.clone()) for start in starts] for _ in range(2))
    optimizers = [Muon(together, 0.1), *(Muon([param], 0.1) for param in apart)]
    for _ in range(3):
        for one, other in zip(together, apart, strict=True):
            one.grad = other.grad = torch.randn_like(one)
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(together, apart, atol=1e-4, rtol=0)
    assert not any(map(torch.allclose, together, starts))


WORKER = """
import sys, torch
from detectron2.engine import default_argument_parser
from detectron2.utils import comm
from bcsr.config import default_config, merge_config
from bcsr.engine import Trainer, launch
from bcsr.modeling import saving

saving._add_graphs = lambda *_: None

def main(args):
    trainer = Trainer(merge_config(default_config(), args.config_file, args.opts))
    results = trainer.train()
    state = {"results": dict(results), "weights": dict(trainer.bare_model.named_parameters())}
    torch.save(state, f"{trainer.cfg.OUTPUT_DIR}/rank{comm.get_rank()}.pth")

launch(main, default_argument_parser().parse_args())
"""


@pytest.mark.parametrize("name", ["fast/reader.yaml", "paper/bcsr.yaml"])
def test_two_processes_agree_with_each_other_and_with_one(
    root, config, overrides, labels, tmp_path, name
):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (tmp_path / "worker.py").write_text(WORKER)
    options = {
        "DATASETS.TEST": (labels,),
        "TEST.BATCH_SIZE": 2,
        "SOLVER.MAX_ITER": 3,
        "SOLVER.IMS_PER_PASS": 1,
    }
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    arguments = [
        tmp_path / "worker.py",
        "--config-file",
        root / "configs" / name,
        *overrides(options),
    ]
    subprocess.run([*torchrun, *arguments], check=True, timeout=300)

    first, second = (torch.load(tmp_path / f"run/rank{rank}.pth") for rank in (0, 1))
    torch.testing.assert_close(first["weights"], second["weights"], atol=0, rtol=0)
    cfg = config(name, options)
    model = Trainer.build_model(cfg)
    model.load_state_dict(checkpoint(cfg.OUTPUT_DIR)["model"])
    for task, figures in Trainer.test(cfg, model).items():
        assert first["results"][task] == pytest.approx(figures, rel=1e-4)


@pytest.mark.parametrize(
    ("options", "backend"), [([], "nccl"), (["MODEL.DEVICE", "cpu"], "gloo"), (None, "gloo")]
)
def test_the_device_chooses_the_backend(root, tmp_path, monkeypatch, options, backend):
    def start(name):
        raise InterruptedError(name)

    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "test")
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
    monkeypatch.setattr(torch.distributed, "init_process_group", start)
    (tmp_path / "cpu.yaml").write_text("MODEL: {DEVICE: cpu, OWN_KEY: 1}")
    file = tmp_path / "cpu.yaml" if options is None else root / "configs/fast/reader.yaml"
    with pytest.raises(InterruptedError, match=backend):
        launch(print, argument_parser().parse_args(["--config-file", str(file), *(options or [])]))


def test_several_gpus_cannot_be_asked_of_a_cpu(root):
    arguments = ["--config-file", str(root / "configs/base.yaml"), "--num-gpus", "2"]
    with pytest.raises(SystemExit, match="use torchrun"):
        launch(print, argument_parser().parse_args([*arguments, "MODEL.DEVICE", "cpu"]))


def test_a_missing_plugin_is_named(train_net):
    with pytest.raises(SystemExit, match="--plugin absent: No module"):
        train_net("--plugin", "absent")


def test_the_example_extension_trains_and_then_reads_without_torch(
    root, labels, tmp_path, capsys, without_torch
):
    example, output = root / "examples/mixer_head", tmp_path / "run"
    plugin, path = str(example / "mixer_head.py"), output / "model_final.safetensors"
    options = ["--config-file", example / "mixer.yaml", "--resume", "OUTPUT_DIR", output]
    options += ["SOLVER.MAX_ITER", "2", "SOLVER.IMS_PER_BATCH", "4", "MODEL.MIXER.LAYERS", "1"]
    options += ["DATASETS.TEST", repr((labels,))]
    results = []
    for command in (
        [root / "tools/train_net.py", "--plugin", plugin],
        [example / "train_net.py", "--eval-only"],
    ):
        subprocess.run([sys.executable, *command, *options], check=True)
        results.append(json.loads((output / "results.json").read_text()))
        (output / "results.json").unlink()
    assert results[0] == results[1] and results[0][labels]["recognition"]["count"] == 9

    read = ["read", str(Path(labels).parent), "--crops", "--model", str(path)]
    done = without_torch(*read)
    assert done.returncode == 0 and len(done.stdout.splitlines()) == 9

    (file := ModelFile.read(path)).networks, file.graphs = {}, {}  # Now only torch can run it.
    file.write(path)
    assert main(read) == 2
    assert "--plugin" in capsys.readouterr().err
    assert main([*read, "--plugin", plugin]) == 0
    assert capsys.readouterr().out == done.stdout


@pytest.mark.slow
def test_twenty_kills_change_nothing(root, config, overrides, labels, tmp_path):
    options = {
        "SOLVER.MAX_ITER": 200,
        "SOLVER.CHECKPOINT_PERIOD": 1,
        "TEST.EVAL_PERIOD": 2,
        "DATASETS.TEST": (labels,),
    }
    command = [
        sys.executable,
        root / "tools/train_net.py",
        "--config-file",
        root / "configs/fast/reader.yaml",
        "--resume",
    ]
    folder, rng, reached = tmp_path / "run", Random(0), -1
    for _ in range(20):
        with subprocess.Popen([*command, *overrides(options)], stdout=subprocess.DEVNULL) as run:
            while (
                not (folder / "model_best.safetensors").exists()
                or checkpoint(folder)["trainer"]["iteration"] == reached
            ):
                assert run.poll() is None
                time.sleep(0.1)
            time.sleep(rng.uniform(0, 0.4))
            run.kill()
        assert run.returncode == -9
        reached = checkpoint(folder)["trainer"]["iteration"]
        load_model(folder / "model_best.safetensors")

    for output in folder, tmp_path / "whole":
        last = {
            "SOLVER.MAX_ITER": 200,
            "OUTPUT_DIR": output,
            "SOLVER.CHECKPOINT_PERIOD": 0,
            "TEST.EVAL_PERIOD": 0,
        }
        subprocess.run(
            [*command, *overrides(options | last)], check=True, stdout=subprocess.DEVNULL
        )
    torch.testing.assert_close(
        checkpoint(folder)["model"], checkpoint(tmp_path / "whole")["model"], atol=0, rtol=0
    )


def test_an_unknown_dictionary_is_refused_before_training(train_net, tmp_path):
    with pytest.raises(SystemExit, match="no dictionary for the language 'xx'"):
        train_net(more={"MODEL.RECOGNITION_HEAD.DICTIONARY": "xx"})
    assert not (tmp_path / "run/checkpoint.pth").exists()


@pytest.mark.parametrize(("share", "updates"), [(0.0, 4), (0.5, 2), (1.0, 0)])
def test_norm_statistics_stand_still_for_the_last_share(config, share, updates):
    options = {"SOLVER.MAX_ITER": 4, "SOLVER.FREEZE_NORM_SHARE": share}
    state = trained(config("fast/reader.yaml", options)).model.state_dict()
    assert {int(n) for name, n in state.items() if "num_batches_tracked" in name} == {updates}
