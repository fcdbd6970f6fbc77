# Continues the shipped reader on one CPU core. gpu/reader.yaml starts from nothing.
_BASE_: base.yaml
VIS_PERIOD: 0
MODEL:
  WEIGHTS: bcsr://reader
INPUT:
  MAX_CROP_HEIGHT: 56
DATASETS:
  TRAIN: [synthetic_lines, sroie_train, funsd_train, borndigital_train, tapus_train,
    synthetic, synthetic_print, totaltext_train, ic15_train, iiit5k_train, svt_train, textzoom_train]
  TRAIN_SHARES: [56, 4, 4, 1.5, 1, 12, 7, 6, 3, 1.3, 0.2, 4]
  TEST: [iiit5k_val, ic15_val, totaltext_val, textzoom_val, sroie_val, funsd_val, borndigital_val, tapus_val]
SOLVER:
  IMS_PER_BATCH: 96
  BASE_LR: 0.0002
  LR_FACTORS: [[proposal_head, 0.3]]
  WEIGHT_DECAY: 0.01
  WARMUP_ITERS: 20
  FREEZE_NORM_SHARE: 1.0
  MAX_MINUTES: 42.0
  ANNEAL_SHARE: 0.7
  CHECKPOINT_PERIOD: 50
TEST:
  BEST_METRIC: recognition/accuracy
OUTPUT_DIR: output/reader
