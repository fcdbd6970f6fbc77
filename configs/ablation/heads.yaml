# The paper's dense head, from nothing, on the shipped spotter's backbone. See tools/ablate.py.
_BASE_: ../fast/base.yaml
TASK: spot
VIS_PERIOD: 0
MODEL:
  BACKBONE:
    NAME: MobilePyramid
    WEIGHTS: bcsr://spotter
  PROPOSAL_HEAD:
    NAME: DenseBezierHead
    IN_FEATURES: [p3, p4, p5]
    WIDTH: 64
    CONVS: 4
  RECOGNITION_HEAD:
    FROZEN_FROM: bcsr://reader
INPUT:
  MAX_SIZE_TRAIN: 896
  MAX_SIZE_TEST: 896
  PHOTO_WINDOW: 448
  PHOTO_SCALES: [0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 1.2]
  PHOTO_TURN_SHARE: 0.02
  PHOTO_DEGRADE_SHARE: 0.1
DATALOADER:
  NUM_WORKERS: 1
  SORTED_BATCHES: 1
  CACHED_PHOTOS: 1200
DATASETS:
  TRAIN: [totaltext_train]
  TEST: []
SOLVER:
  IMS_PER_BATCH: 24
  BASE_LR: 0.003
  LR_FACTORS: [[backbone, 0.4]]
  WEIGHT_DECAY: 0.03
  MAX_GRADIENT_NORM: 0.0
  WARMUP_ITERS: 30
  ANNEAL_SHARE: 0.7
  MAX_ITER: 10000
  MAX_MINUTES: 0.0
  CHECKPOINT_PERIOD: 500
TEST:
  BATCH_SIZE: 1
OUTPUT_DIR: output/ablation/heads
