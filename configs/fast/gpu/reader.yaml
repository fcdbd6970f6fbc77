# From nothing, for one large GPU and 16 CPU cores, shared with the other two runs.
_BASE_: ../reader.yaml
MODEL:
  WEIGHTS: ""
DATALOADER:
  NUM_WORKERS: 9
  SORTED_BATCHES: 12
  BATCH_USES: 5
DATASETS:
  # A long run would learn the real sets by heart.
  TRAIN_SHARES: [40, 3, 2, 0.7, 0.5, 28, 18, 3.5, 2, 0.6, 0.1, 1.6]
SOLVER:
  IMS_PER_BATCH: 1024
  BASE_LR: 0.0025
  LR_FACTORS: []
  WEIGHT_DECAY: 0.05
  WARMUP_ITERS: 100
  FREEZE_NORM_SHARE: 0.1
  MAX_MINUTES: 21.0
  CHECKPOINT_PERIOD: 2000
TEST:
  BATCH_SIZE: 256
  EVAL_PERIOD: 3000
