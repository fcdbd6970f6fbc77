_BASE_: ../base.yaml
MODEL:
  META_ARCHITECTURE: BezierSpotter
  PROPOSAL_HEAD:
    NAME: CropBezierHead
  POOLER:
    BASE_WIDTH: 24
  RECOGNITION_HEAD:
    NAME: ConvAttentionHead
    CHANNELS: [48, 80, 160, 224]
    DEPTHS: [1, 1, 5]
    GUESS_AFTER: [2, 3]
    DICTIONARY: en
    RETRY_BELOW: 0.4
INPUT:
  SYNTH:
    FONTS: [datasets/fonts/common, datasets/fonts/varied, datasets/fonts/varied]
    PRINT_FONTS: [datasets/fonts/print, datasets/fonts/common, datasets/fonts/varied]
    BACKGROUNDS: [backgrounds]
DATASETS:
  TRAIN: [synthetic, synthetic_print, totaltext_train, ic15_train, iiit5k_train, svt_train, textzoom_train]
  TRAIN_SHARES: [0.53, 0.35, 0.05, 0.03, 0.01, 0.002, 0.028]
  TEST: [iiit5k_val, ic15_val, totaltext_val, textzoom_val]
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 192
  BASE_LR: 0.0025
  WEIGHT_DECAY: 0.05
  MAX_GRADIENT_NORM: 20.0
  MAX_ITER: 1000000
  MAX_MINUTES: 60.0
  ANNEAL_SHARE: 0.5
TEST:
  EVAL_PERIOD: 1000
  BEST_METRIC: recognition/accuracy
OUTPUT_DIR: output/reader
