_BASE_: ../../configs/base.yaml
TASK: read
MODEL:
  META_ARCHITECTURE: BezierSpotter
  RECOGNITION_HEAD:
    NAME: MixerHead
  MIXER:
    CHANNELS: 96
DATASETS:
  TRAIN: [synthetic]
SOLVER:
  IMS_PER_BATCH: 32
  BASE_LR: 0.005
  MAX_ITER: 1000
OUTPUT_DIR: output/mixer
