# BCSR narrow enough for minutes on a CPU, with the shipped reader as its TPG. See tools/ablate.py.
_BASE_: ../fast/base.yaml
TASK: restore
VIS_PERIOD: 0
MODEL:
  META_ARCHITECTURE: BCSR
  PRIOR:
    WEIGHTS: bcsr://reader
    CHANNELS: [48, 32, 24, 24]
  SR:
    NAME: TSRN
    WIDTH: 24
    BLOCKS: 1
INPUT:
  SYNTH:
    FONTS: []
    LAYOUT_SHARES: [0.5, 0.1, 0.4, 0.0]
DATALOADER:
  SORTED_BATCHES: 1
DATASETS:
  TRAIN: [synthetic, textzoom_train]
  TRAIN_SHARES: [0.7, 0.3]
  TEST: []
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 16
  BASE_LR: 0.003
  WEIGHT_DECAY: 0.0
  WARMUP_ITERS: 20
  MAX_ITER: 600
  MAX_MINUTES: 0.0
