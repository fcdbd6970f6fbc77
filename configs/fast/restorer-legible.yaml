# The restorer's second stage, in which the frozen reader has more say than the pixels.
_BASE_: restorer.yaml
MODEL:
  WEIGHTS: output/restorer/model_best.safetensors
  SR:
    LOSS:
      WEIGHTS: {FEATURE: 0.2, TEXT: 0.002}
INPUT:
  LR_SIZE_SHARE: 0.6
DATASETS:
  TRAIN_SHARES: [0.68, 0.3, 0.02]
SOLVER:
  BASE_LR: 0.002
  MAX_MINUTES: 19.0
  ANNEAL_SHARE: 0.8
TEST:
  EVAL_PERIOD: 0
OUTPUT_DIR: output/restorer-legible
