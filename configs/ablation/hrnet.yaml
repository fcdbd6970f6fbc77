# The HRNet recogniser narrow enough for minutes on a CPU. See tools/ablate.py.
_BASE_: ../paper/hrnet.yaml
VIS_PERIOD: 0
MODEL:
  RECTIFIER:
    INPUT_SIZE: [32, 128]
    CHANNELS: 4
  HRNET:
    WIDTH: 12
    UNITS: [1, 1, 1]
    BLOCKS: 1
  RECOGNIZER:
    FUSED_CHANNELS: 16
    FUSION: bilinear
  RECOGNITION_HEAD:
    HIDDEN: 96
    BEAMS: 1
INPUT:
  SYNTH:
    LAYOUT_SHARES: [1.0, 0.0, 0.0, 0.0]
DATALOADER:
  SORTED_BATCHES: 8
DATASETS:
  TEST: []
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 32
  BASE_LR: 0.006
  STEPS: []
  WARMUP_ITERS: 20
  ANNEAL_SHARE: 0.5
  MAX_ITER: 800
