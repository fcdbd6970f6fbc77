# bcsr://hrnet: wins back the accuracy that teaching the SR branch cost. For train_net.py, on a CPU.
_BASE_: hrnet.yaml
MODEL:
  WEIGHTS: output/ablation/hrnet-branch/sr-sam.safetensors
  RECOGNIZER:
    SR_WEIGHT: 2.0
DATALOADER:
  BATCH_USES: 1
SOLVER:
  IMS_PER_BATCH: 96
  BASE_LR: 0.0006
  WARMUP_ITERS: 10
  ANNEAL_SHARE: 0.9
  MAX_ITER: 1438
OUTPUT_DIR: output/ablation/hrnet-shipped
