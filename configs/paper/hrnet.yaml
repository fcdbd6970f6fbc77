# The HRNet dual-branch recogniser: the last row of its Table 2.
# The paper trains on Synth90K and SynthText: add DATASETS.TRAIN '("synth90k", "synthtext")'.
_BASE_: ../base.yaml
TASK: read
MODEL:
  META_ARCHITECTURE: TextRecognizer
  RECTIFIER:
    NAME: TPS
    INPUT_SIZE: [64, 256]
    OUTPUT_SIZE: [32, 100]
  BACKBONE:
    NAME: HRNet
  HRNET:
    WIDTH: 32
  RECOGNIZER:
    SAM: true
    SR_BRANCH: transposed
    SR_WEIGHT: 0.1
    FUSION: transposed
  RECOGNITION_HEAD:
    NAME: AttentionHead
    HIDDEN: 512
    BEAMS: 5
INPUT:
  AUGMENT: false  # The model blurs its own input.
  MAX_CROP_HEIGHT: 64
DATALOADER:
  SORTED_BATCHES: 1
DATASETS:
  TRAIN: [synthetic]
  TEST: [iiit5k_val, svt_val, ic15_val]
SOLVER:
  OPTIMIZER: Adadelta
  IMS_PER_BATCH: 64
  BASE_LR: 1.0
  GAMMA: 0.1
  STEPS: [680000]  # After 3 epochs of 14.5 million words,
  MAX_ITER: 2950000  # and until 13.
  WEIGHT_DECAY: 0.0
  WARMUP_ITERS: 0
  ANNEAL_SHARE: 0.0
  MAX_GRADIENT_NORM: 1.0
TEST:
  EVAL_PERIOD: 5000
  BEST_METRIC: recognition/accuracy
OUTPUT_DIR: output/paper/hrnet
