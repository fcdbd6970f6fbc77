_BASE_: reader.yaml
TASK: restore
MODEL:
  META_ARCHITECTURE: BCSR
  PRIOR:
    NAME: SpotterPrior
    WEIGHTS: bcsr://reader
    CHARACTERS: "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.,:-/&$%()'!?"
    CHANNELS: [64, 48, 32, 24]
    PLACEMENT: curve
    NOISE: 0.1
  SR:
    NAME: TextUNet
    CHANNELS: [24, 48, 80]
    STRENGTH: [0.5, 0.9]
    LOSS:
      PIXEL_NORM: 2
      WEIGHTS: {PIXEL: 1.0, FEATURE: 0.06, TEXT: 0.0005}
INPUT:
  LR_SIZE_SHARE: 0.5
DATASETS:
  TRAIN: [synthetic, textzoom_train, iiit5k_train]
  TRAIN_SHARES: [0.6, 0.35, 0.05]
  TEST: [textzoom_val]
SOLVER:
  IMS_PER_BATCH: 24
  WARMUP_ITERS: 30
  MAX_GRADIENT_NORM: 1.0
  MAX_MINUTES: 28.0
  ANNEAL_SHARE: 0.6
TEST:
  EVAL_PERIOD: 1000
  BEST_METRIC: restoration/PSNR
OUTPUT_DIR: output/restorer
