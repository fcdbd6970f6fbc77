# Continues the shipped spotter on one CPU core. gpu/spotter.yaml starts from ImageNet's weights.
_BASE_: base.yaml
TASK: spot
VIS_PERIOD: 0
MODEL:
  WEIGHTS: bcsr://spotter
  BACKBONE:
    NAME: MobilePyramid
    CHANNELS: [32, 48, 64, 96]
    FROZEN_STAGES: 2  # The first layers would take a third of each step.
  PROPOSAL_HEAD:
    NAME: RibbonHead
    IN_FEATURES: [p2]
    CONVS: 1
    MAPS: [words, lines]
    MIN_SCORE: 0.3
  RECOGNITION_HEAD:
    FROZEN_FROM: bcsr://reader
INPUT:
  MAX_SIZE_TRAIN: 1280
  MAX_SIZE_TEST: 1280
  PHOTO_WINDOW: 256
  PHOTO_SCALES: [0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 1.0, 1.0, 1.2, 1.4]
  PHOTO_TURN_SHARE: 0.04
  PHOTO_DEGRADE_SHARE: 0.3
DATALOADER:
  SORTED_BATCHES: 1
  CACHED_PHOTOS: 2400  # About 5 GB.
DATASETS:
  TRAIN: [totaltext_train, icdar2015_train, sroie_train, funsd_train, tapus_train, borndigital_train,
    synthetic_scenes, synthetic_pages]
  TRAIN_SHARES: [32, 14, 9, 4, 3, 3, 1, 34]
  TEST: [totaltext_val, icdar2015_val]
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.0008
  WEIGHT_DECAY: 0.01
  WARMUP_ITERS: 10
  MAX_MINUTES: 84.0
  ANNEAL_SHARE: 0.9
  FREEZE_NORM_SHARE: 0.15
TEST:
  BATCH_SIZE: 1
  EVAL_PERIOD: 1500
  BEST_METRIC: spotting/text_F
OUTPUT_DIR: output/spotter
