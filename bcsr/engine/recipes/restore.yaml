_BASE_: read.yaml
TASK: restore
DATASETS:
  TRAIN: [synthetic_lines, synthetic, synthetic_print]
  TRAIN_SHARES: [0.5, 0.35, 0.15]
INPUT:
  CANVASES: true
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.0005
