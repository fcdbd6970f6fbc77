_BASE_: base.yaml
TASK: restore
MODEL:
  META_ARCHITECTURE: BCSR
  PRIOR:
    NAME: SpotterPrior
    WEIGHTS: bcsr://reader
    CHARACTERS: "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,:-/&$%()'!?"
    CHANNELS: [96, 64, 48, 32]
    PLACEMENT: curve
    NOISE: 0.06
  SR:
    NAME: TextUNet
    CHANNELS: [32, 64, 96, 96]
    STRENGTH: [0.5, 0.9]
    LOSS:
      PIXEL_NORM: 2
      WEIGHTS: {PIXEL: 1.0, FEATURE: 0.15, TEXT: 0.0015}
INPUT:
  LR_SIZE_SHARE: 0.5
DATASETS:
  TRAIN: [synthetic, synthetic_print, textzoom_train, iiit5k_train]
  TRAIN_SHARES: [0.28, 0.55, 0.15, 0.02]
  TEST: [textzoom_val]
SOLVER:
  IMS_PER_BATCH: 24
  MAX_GRADIENT_NORM: 1.0
  ANNEAL_SHARE: 0.7
  FREEZE_NORM_SHARE: 0.7
TEST:
  BEST_METRIC: restoration/PSNR
OUTPUT_DIR: output/restorer
