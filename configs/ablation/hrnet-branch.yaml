# Continues the study from its `alone`, on a CPU, at a weight at which a late SR branch learns.
_BASE_: hrnet.yaml
MODEL:
  WEIGHTS: output/ablation/hrnet/alone.safetensors
  RECOGNIZER:
    SR_WEIGHT: 10.0
DATALOADER:
  BATCH_USES: 1
SOLVER:
  IMS_PER_BATCH: 48
  BASE_LR: 0.0007
  LR_FACTORS: [[rectifier, 0.15], [sr_branch, 5], [attention.t, 4]]
  WARMUP_ITERS: 10
  ANNEAL_SHARE: 0.8
  MAX_ITER: 1419
OUTPUT_DIR: output/ablation/hrnet-branch
