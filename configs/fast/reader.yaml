_BASE_: ../base.yaml
MODEL:
  META_ARCHITECTURE: BezierSpotter
  PROPOSAL_HEAD:
    NAME: CropBezierHead
  RECOGNITION_HEAD:
    NAME: ConvAttentionHead
    CHANNELS: [32, 64, 128, 192]
    DEPTHS: [1, 1, 3]
INPUT:
  SYNTH:
    FONTS: [datasets/fonts/common, datasets/fonts/varied, datasets/fonts/varied]
    BACKGROUNDS: [backgrounds]
DATASETS:
  TRAIN: [synthetic, totaltext_train, ic15_train, iiit5k_train, svt_train, textzoom_train]
  TRAIN_SHARES: [0.76, 0.09, 0.05, 0.02, 0.005, 0.075]
  TEST: [iiit5k_val, ic15_val, totaltext_val, textzoom_val]
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 192
  BASE_LR: 0.003
  WEIGHT_DECAY: 0.05
  MAX_GRADIENT_NORM: 20.0
  MAX_ITER: 1000000
  MAX_MINUTES: 52.0
  ANNEAL_SHARE: 0.5
TEST:
  EVAL_PERIOD: 1000
  BEST_METRIC: recognition/accuracy
OUTPUT_DIR: output/reader
