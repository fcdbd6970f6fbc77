# How `bcsr train` fine-tunes a reader. The model's own keys come from its file.
VERSION: 2
TASK: read
SEED: 1
DATALOADER:
  NUM_WORKERS: 0
  SORTED_BATCHES: 8
DATASETS:
  # Replayed beside the user's data, so that the model keeps what it knew.
  TRAIN: [synthetic_lines, synthetic, synthetic_print]
  TRAIN_SHARES: [0.4, 0.45, 0.15]
SOLVER:
  IMS_PER_BATCH: 48
  BASE_LR: 0.0003
  # New classes have far to go, and the early layers have the most to forget.
  LR_FACTORS: [[classifier, 12], [recognition_head.stages, 0.3], [proposal_head.encoder, 0.1], [offsets, 0.1]]
  WEIGHT_DECAY: 0.0
  WARMUP_ITERS: 10
  STEPS: []
  MAX_ITER: 1000000000
  ANNEAL_SHARE: 0.8
  MAX_GRADIENT_NORM: 20.0
  FREEZE_NORM_SHARE: 1.0
  CHECKPOINT_PERIOD: 100
