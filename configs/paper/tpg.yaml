# BCSR's text prior generator (section 3.2), trained to find and read text in photos.
# The paper pretrains on COCO-Text: add DATASETS.TRAIN '("cocotext",)'.
_BASE_: ../base.yaml
TASK: spot
MODEL:
  META_ARCHITECTURE: BezierSpotter
  BACKBONE:
    NAME: build_bezier_resnet_fpn_backbone
    FREEZE_AT: 0
  RESNETS:
    DEPTH: 50
    NORM: BN
    STRIDE_IN_1X1: false
    OUT_FEATURES: [res2, res3, res4, res5]
  FPN:
    IN_FEATURES: [res2, res3, res4, res5]
    OUT_CHANNELS: 256
  PROPOSAL_HEAD:
    NAME: DenseBezierHead
    IN_FEATURES: [p3, p4, p5, p6, p7]
    CONVS: 4
  POOLER:
    IN_FEATURES: [p2, p3, p4]
    HEIGHT: 8
    BASE_WIDTH: 0
    WIDTH_PER_ASPECT: 8
    SAMPLING_RATIO: 2
    MODE: max
    ALIGNED: false
  RECOGNITION_HEAD:
    NAME: CRNNHead
    CONV_CHANNELS: [256, 256, 256, 256, 256, 256]
INPUT:
  MAX_SIZE_TRAIN: 896
  MAX_SIZE_TEST: 1280
  PHOTO_MIN_CROP: 0.5
  PHOTO_SCALES: [1.0, 0.8, 0.5]
  PHOTO_TURN_SHARE: 0.25
DATALOADER:
  SORTED_BATCHES: 1
DATASETS:
  TRAIN: [totaltext_train, icdar2015_train]
  TEST: [totaltext_val]
SOLVER:
  OPTIMIZER: Adam
  IMS_PER_BATCH: 32
  IMS_PER_PASS: 2  # A photo takes up to about 3 GB.
  BASE_LR: 0.001
  WEIGHT_DECAY: 0.0
  WARMUP_ITERS: 0
  ANNEAL_SHARE: 0.0
  MAX_ITER: 22000  # 500 epochs.
TEST:
  BATCH_SIZE: 1
  EVAL_PERIOD: 1000
  BEST_METRIC: spotting/text_F
OUTPUT_DIR: output/paper/tpg
