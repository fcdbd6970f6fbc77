# A narrow HRNet recogniser with every part of the paper. See tools/ablate.py.
_BASE_: ../paper/hrnet.yaml
VIS_PERIOD: 0
MODEL:
  RECTIFIER:
    INPUT_SIZE: [48, 128]
    CHANNELS: 8
  HRNET:
    WIDTH: 24
    MAX_WIDTH: 48
    UNITS: [1, 1, 1]
    BLOCKS: 1
  RECOGNIZER:
    FUSED_CHANNELS: 24
    MAX_BLUR: 0.8  # The crops are degraded already.
  RECOGNITION_HEAD:
    HIDDEN: 144
INPUT:
  AUGMENT: true
  MAX_CROP_HEIGHT: 48
  SYNTH:
    FONTS: [datasets/fonts/common, datasets/fonts/common, datasets/fonts/varied]
    BACKGROUNDS: [backgrounds]
    LAYOUT_SHARES: [0.62, 0.26, 0.12, 0.0]
DATALOADER:
  NUM_WORKERS: 1
  BATCH_USES: 2
DATASETS:
  TRAIN: [synthetic, totaltext_train, ic15_train, iiit5k_train, svt_train, textzoom_train]
  TRAIN_SHARES: [82, 8, 4.5, 2.7, 0.4, 2.4]
  TEST: []
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 384
  BASE_LR: 0.004
  LR_FACTORS: [[rectifier, 0.15]]
  WEIGHT_DECAY: 0.04
  MAX_GRADIENT_NORM: 0.0
  STEPS: []
  WARMUP_ITERS: 50
  ANNEAL_SHARE: 0.45
  MAX_ITER: 20000
  CHECKPOINT_PERIOD: 1000
OUTPUT_DIR: output/ablation/hrnet
