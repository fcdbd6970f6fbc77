_BASE_: read.yaml
TASK: restore
DATASETS:
  TRAIN: [synthetic, synthetic_print]
  TRAIN_SHARES: [0.7, 0.3]
INPUT:
  LR_SIZE_SHARE: 0.3
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.0005
