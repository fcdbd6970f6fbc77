# From ImageNet's weights, for one large GPU and 16 CPU cores, shared with the other two runs.
_BASE_: ../spotter.yaml
MODEL:
  WEIGHTS: ""
  BACKBONE:
    WEIGHTS: timm/mobilenetv4_conv_small.e2400_r224_in1k
    FROZEN_STAGES: 0
INPUT:
  PHOTO_WINDOW: 384
DATALOADER:
  NUM_WORKERS: 3
  BATCH_USES: 2
SOLVER:
  IMS_PER_BATCH: 32
  BASE_LR: 0.0015
  WEIGHT_DECAY: 0.03
  WARMUP_ITERS: 50
  MAX_MINUTES: 21.0
  ANNEAL_SHARE: 0.6
  CHECKPOINT_PERIOD: 2000
TEST:
  EVAL_PERIOD: 2500
