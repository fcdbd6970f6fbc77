# The shipped restorer's U-Net with a new prior, trained by the pixel loss alone. See tools/ablate.py.
_BASE_: ../fast/base.yaml
TASK: restore
VIS_PERIOD: 0
MODEL:
  META_ARCHITECTURE: ToldRestorer
  WEIGHTS: bcsr://restorer
  PRIOR:
    NAME: curves
    WEIGHTS: bcsr://reader
    CHARACTERS: "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,:-/&$%()'!?"
    CHANNELS: [96, 64, 48, 32]
    PLACEMENT: curve
  SR:
    NAME: TextUNet
    CHANNELS: [32, 64, 96, 96]
    LOSS:
      PIXEL_NORM: 1
INPUT:
  SYNTH:
    FONTS: [datasets/fonts/common, datasets/fonts/common, datasets/fonts/varied]
    LAYOUT_SHARES: [0.5, 0.1, 0.4, 0.0]
DATALOADER:
  NUM_WORKERS: 0
  SORTED_BATCHES: 1
DATASETS:
  TRAIN: [synthetic, textzoom_train]
  TRAIN_SHARES: [0.92, 0.08]
  TEST: []
SOLVER:
  IMS_PER_BATCH: 16
  BASE_LR: 0.0005
  LR_FACTORS: [[tp_transformer, 10]]  # It starts from nothing.
  MAX_GRADIENT_NORM: 0.0
  WARMUP_ITERS: 30
  ANNEAL_SHARE: 0.6
  MAX_ITER: 3600
  MAX_MINUTES: 0.0
  CHECKPOINT_PERIOD: 500
OUTPUT_DIR: output/ablation/priors
