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
from detectron2.engine import HookBase, default_argument_parser
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bcsr.cli import main
from bcsr.config import default_config
from bcsr.data.synth import Synthesiser, synthetic_records
from bcsr.data.writers import write_images
from bcsr.engine import Trainer, train_or_evaluate
from bcsr.engine.muon import Muon, orthogonalise
from bcsr.modeling import load_model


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
        train_or_evaluate(default_config(), default_argument_parser().parse_args(arguments))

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


def test_the_example_extension_trains_evaluates_and_reads(root, labels, tmp_path, capsys):
    example, output = root / "examples/mixer_head", tmp_path / "run"
    options = ["SOLVER.MAX_ITER", "2", "SOLVER.IMS_PER_BATCH", "4", "MODEL.MIXER.LAYERS", "1"]
    options += ["DATASETS.TEST", repr((labels,)), "OUTPUT_DIR", output]
    subprocess.run(
        [
            sys.executable,
            example / "train_net.py",
            "--config-file",
            example / "mixer.yaml",
            *options,
        ],
        check=True,
    )
    assert json.loads((output / "results.json").read_text())[labels]["recognition"]["count"] == 9

    read = [
        "read",
        str(Path(labels).parent),
        "--crops",
        "--model",
        str(output / "model_final.safetensors"),
    ]
    assert main(read) == 2
    assert "--plugin" in capsys.readouterr().err
    assert main([*read, "--plugin", str(example / "mixer_head.py")]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 9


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
