"""The config keys that bcsr adds to detectron2's."""

from collections.abc import Sequence
from pathlib import Path

import torch
import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.utils.file_io import PathManager

import bcsr
from bcsr.errors import InputError
from bcsr.structures.alphabet import ALPHANUMERIC, PRINTABLE_ASCII

PathManager.set_logging(False)  # iopath's telemetry does nothing but print a traceback.


def add_keys(cfg: CfgNode) -> None:
    """Add bcsr's keys to `cfg`. No existing key changes."""
    # Chooses the mapper and the evaluators: "read" or "restore" crops, or "spot" words in photos.
    cfg.TASK = "read"
    _add_reader_keys(cfg.MODEL)
    _add_recognizer_keys(cfg.MODEL)
    _add_restorer_keys(cfg.MODEL)
    _add_data_keys(cfg)
    _add_solver_keys(cfg.SOLVER)

    cfg.TEST.BATCH_SIZE = 64
    # "rapidocr" or "tesseract" also scores restored images by what that reader makes of them.
    cfg.TEST.OUTSIDE_READER = ""
    # "irregular" or "low-quality" tests on those crops alone, as this reader judges them.
    cfg.TEST.SUBSET = ""
    cfg.TEST.SUBSET_READER = "bcsr://reader"
    # How photos are scored: "folded", "end-to-end" or "word-spotting"; and a file of words.
    cfg.TEST.SPOTTING_RULE = "folded"
    cfg.TEST.LEXICON = ""
    # "task/metric" whose mean over DATASETS.TEST picks model_best; empty for no such choice.
    cfg.TEST.BEST_METRIC = ""


def _add_reader_keys(model: CfgNode) -> None:
    # The classes are these characters, then unknown and blank.
    model.ALPHABET = PRINTABLE_ASCII

    # ImageNet weights to start from: a safetensors file, or a model's name on Hugging Face.
    model.BACKBONE.WEIGHTS = ""
    # MobilePyramid: at strides 4, 8, 16 and 32.
    model.BACKBONE.CHANNELS = [32, 48, 64, 96]

    model.PROPOSAL_HEAD = CfgNode()
    model.PROPOSAL_HEAD.NAME = "CropBezierHead"
    # DenseBezierHead and RibbonHead: their maps, the depth of their towers, and the score from
    # which a location counts as text.
    model.PROPOSAL_HEAD.IN_FEATURES = ["p3", "p4", "p5", "p6", "p7"]
    model.PROPOSAL_HEAD.CONVS = 4
    model.PROPOSAL_HEAD.MIN_SCORE = 0.4
    # CropBezierHead: the weight of its loss.
    model.PROPOSAL_HEAD.LOSS_WEIGHT = 5.0
    # CropBezierHead: the share of the recognition loss's gradient that reaches the control points.
    model.PROPOSAL_HEAD.READER_GRADIENT = 0.03

    model.POOLER = CfgNode()
    # "pixels" is the image itself; other names are the backbone's.
    model.POOLER.IN_FEATURES = ["pixels"]
    # h_out of Eq. 7.
    model.POOLER.HEIGHT = 24
    # w_out of Eq. 6 is about BASE_WIDTH + WIDTH_PER_ASPECT * length / height of the text.
    model.POOLER.BASE_WIDTH = 16
    model.POOLER.WIDTH_PER_ASPECT = 20
    # Sub-samples along each side of a cell; 0 takes one for each pixel that it covers.
    model.POOLER.SAMPLING_RATIO = 0
    model.POOLER.MODE = "avg"
    model.POOLER.ALIGNED = True

    model.RECOGNITION_HEAD = CfgNode()
    model.RECOGNITION_HEAD.NAME = "ConvAttentionHead"
    # ConvAttentionHead: of three convolution stages, then of the sequence. CRNNHead: of each
    # convolution. AttentionHead: the last is the decoder's width.
    model.RECOGNITION_HEAD.CHANNELS = [32, 64, 128, 192]
    # ConvAttentionHead: blocks in the second and third stage, then on the sequence.
    model.RECOGNITION_HEAD.DEPTHS = [1, 1, 3]
    # ConvAttentionHead: after these blocks on the sequence, a first guess informs the next block.
    model.RECOGNITION_HEAD.GUESS_AFTER = []
    # AttentionHead: the longest text, and the beam width, with 1 for greedy decoding.
    model.RECOGNITION_HEAD.MAX_LENGTH = 25
    model.RECOGNITION_HEAD.BEAMS = 1
    # A trained model whose recognition head this one takes over and keeps frozen.
    model.RECOGNITION_HEAD.FROZEN_FROM = ""
    # The slope and offset that turn a score's logit into that of a probability; empty for none.
    model.RECOGNITION_HEAD.CALIBRATION = []
    # Words with a lower final score are dropped.
    model.RECOGNITION_HEAD.MIN_SCORE = 0.0
    # A CTC head's doubtful readings favour numbers and this language's words; empty for none.
    model.RECOGNITION_HEAD.DICTIONARY = ""
    # Words read with less confidence are read again along the proposal head's other curves.
    model.RECOGNITION_HEAD.RETRY_BELOW = 0.7


def _add_recognizer_keys(model: CfgNode) -> None:
    model.RECTIFIER = CfgNode()
    model.RECTIFIER.NAME = "TPS"
    model.RECTIFIER.INPUT_SIZE = [64, 256]
    model.RECTIFIER.OUTPUT_SIZE = [32, 100]
    model.RECTIFIER.POINTS = 20
    # Of the localiser's first convolution.
    model.RECTIFIER.CHANNELS = 32

    model.HRNET = CfgNode()
    # Channels of the finest branch.
    model.HRNET.WIDTH = 32
    # Exchange units in the stages with two, three and four branches.
    model.HRNET.UNITS = [1, 4, 3]
    model.HRNET.BLOCKS = 4

    model.RECOGNIZER = CfgNode()
    # The supervised attention module on the finest map.
    model.RECOGNIZER.SAM = True
    # How coarse maps reach the finest one's size: "transposed" or "bilinear".
    model.RECOGNIZER.FUSION = "transposed"
    model.RECOGNIZER.FUSED_CHANNELS = 64
    # "transposed", "bilinear", or empty for no such branch.
    model.RECOGNIZER.SR_BRANCH = "transposed"
    # lambda_1 of the HRNet paper's Eq. 3.
    model.RECOGNIZER.SR_WEIGHT = 0.1
    # The largest sigma of the Gaussian blur in training, in rectified pixels.
    model.RECOGNIZER.MAX_BLUR = 1.5


def _add_restorer_keys(model: CfgNode) -> None:
    model.PRIOR = CfgNode()
    # Empty for no prior. The reader inside is built from the keys above.
    model.PRIOR.NAME = "SpotterPrior"
    # The trained reader to start from.
    model.PRIOR.WEIGHTS = ""
    # The set A of Eq. 2, less its blank.
    model.PRIOR.CHARACTERS = ALPHANUMERIC
    # Whether the reader learns, by the TP loss.
    model.PRIOR.TUNE = False
    # Of the TP transformer's four blocks. The last must equal the SR network's first.
    model.PRIOR.CHANNELS = [512, 128, 64, 64]
    # "columns" as in the paper, or "curve" to paint the prior along the text.
    model.PRIOR.PLACEMENT = "columns"
    # The share of training crops that get a blank or a wrong prior.
    model.PRIOR.NOISE = 0.0

    model.SR = CfgNode()
    model.SR.NAME = "TSRN"
    # TSRN takes one number, TextUNet one for each level.
    model.SR.CHANNELS = [64]
    # TSRN's number of TPGBs, its mask channel, and the LR [height, width] of its training-time
    # thin-plate spline (empty for none).
    model.SR.BLOCKS = 5
    model.SR.MASK = False
    model.SR.ALIGN_SIZE = []

    # The share of the network's change that is applied at a reading's confidence of 0 and of 1.
    model.SR.STRENGTH = [1.0, 1.0]

    model.SR.LOSS = CfgNode()
    # The norm of Eq. 8.
    model.SR.LOSS.PIXEL_NORM = 1
    # "sum" over a prior's elements, as Eq. 9 is written, or their "mean".
    model.SR.LOSS.TP_REDUCTION = "mean"
    # TP_L1 and TP_KL are alpha and beta of Eq. 10, and count only with PRIOR.TUNE. GRADIENT is
    # TSRN's gradient profile loss. FEATURE and TEXT have the frozen reader judge the result.
    model.SR.LOSS.WEIGHTS = CfgNode(
        {"PIXEL": 1.0, "TP_L1": 0.9, "TP_KL": 0.9, "GRADIENT": 0.0, "FEATURE": 0.0, "TEXT": 0.0}
    )


def _add_data_keys(cfg: CfgNode) -> None:
    # How often each of DATASETS.TRAIN is drawn; if empty, in proportion to its size, with
    # "synthetic" as large as the rest together.
    cfg.DATASETS.TRAIN_SHARES = []

    # Whether training changes the colours, framing and sharpness of real images.
    cfg.INPUT.AUGMENT = True
    # Height and width of LR crops in TextZoom's protocol, by which restorers are tested, and the
    # share of their training batches that is stretched to it.
    cfg.INPUT.LR_SIZE = [16, 64]
    cfg.INPUT.LR_SIZE_SHARE = 1.0
    # Training photos are cropped to no less than this share of each side, scaled, and at times
    # turned by right angles.
    cfg.INPUT.PHOTO_MIN_CROP = 0.5
    cfg.INPUT.PHOTO_SCALES = [1.0, 0.8, 0.5]
    cfg.INPUT.PHOTO_TURN_SHARE = 0.25
    # If not 0, training photos are instead cropped to squares of this size after scaling.
    cfg.INPUT.PHOTO_WINDOW = 0
    cfg.INPUT.PHOTO_DEGRADE_SHARE = 0.0
    # Training crops are shrunk to this height.
    cfg.INPUT.MAX_CROP_HEIGHT = 48
    # This many training photos stay decoded in memory, in each loader process.
    cfg.DATALOADER.CACHED_PHOTOS = 0
    # Batches are cut from this many batches' worth of crops, sorted by aspect ratio.
    cfg.DATALOADER.SORTED_BATCHES = 16
    # Each batch is trained on this many times, for a GPU that outruns the loader's processes.
    cfg.DATALOADER.BATCH_USES = 1

    # The dataset named "synthetic".
    cfg.INPUT.SYNTH = CfgNode()
    # Files or folders, each drawn equally often; empty for the few fonts that come installed.
    cfg.INPUT.SYNTH.FONTS = []
    # The same for "synthetic_print", which is level text in plain type, badly blurred.
    cfg.INPUT.SYNTH.PRINT_FONTS = []
    # Folders of photos without text, relative to the datasets folder.
    cfg.INPUT.SYNTH.BACKGROUNDS = []
    # A file with a word on each line, and the share of texts that come from it. The rest are
    # English words, numbers and random strings.
    cfg.INPUT.SYNTH.WORDS = ""
    cfg.INPUT.SYNTH.WORDS_SHARE = 1.0
    # Straight, slanted, curved and vertical.
    cfg.INPUT.SYNTH.LAYOUT_SHARES = [0.56, 0.27, 0.15, 0.02]


def _add_solver_keys(solver: CfgNode) -> None:
    solver.OPTIMIZER = "Muon"
    # [text, factor] pairs: parameters with that text in their name learn that much faster.
    solver.LR_FACTORS = []
    # Training ends after this many minutes, summed over resumed runs, if MAX_ITER has not come
    # first. 0 is no limit.
    solver.MAX_MINUTES = 0.0
    # Over this last share of the iterations or minutes, the rate falls linearly to zero.
    solver.ANNEAL_SHARE = 0.4
    # The norm to which the whole model's gradient is clipped; 0 for none.
    solver.MAX_GRADIENT_NORM = 0.0
    # If not 0, a process takes its batch in pieces of this many images, to save memory.
    solver.IMS_PER_PASS = 0
    # For this last share of a run, batch norm uses its running statistics, as it does in tests.
    solver.FREEZE_NORM_SHARE = 0.0
    # "float32", "bfloat16", or "auto" for bfloat16 where the hardware computes in it.
    solver.PRECISION = "auto"


def usable_device(name: str | None = None) -> torch.device:
    """The named device, or by default a GPU if there is one."""
    try:
        device = torch.device(name or ("cuda" if torch.cuda.is_available() else "cpu"))
        if name:
            torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"The device {name!r} cannot be used: {str(error)[:200]}") from error
    return device


def default_config() -> CfgNode:
    """detectron2's defaults and bcsr's, on a GPU if there is one."""
    cfg = get_cfg()
    bcsr.add_bcsr_config(cfg)
    cfg.MODEL.DEVICE = str(usable_device())
    return cfg


def merge_config(cfg: CfgNode, path: str | Path, overrides: Sequence[str] = ()) -> CfgNode:
    """Merge a yaml file and KEY VALUE pairs into `cfg`, without running any Python tags.

    `bcsr://configs/fast/reader.yaml` and the like name the configs that come with the package.
    """
    file = str(path).replace("bcsr://configs", str(Path(__file__).with_name("configs")), 1)
    try:
        cfg.merge_from_file(file, allow_unsafe=False)
        cfg.merge_from_list(list(overrides))
    except (AssertionError, KeyError, OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot use the config {path}: {error}") from error
    return cfg
