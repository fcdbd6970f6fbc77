# BCSR with a tuned TPG. Give it a trained one with MODEL.PRIOR.WEIGHTS.
_BASE_: tpg-crops.yaml
TASK: restore
MODEL:
  META_ARCHITECTURE: BCSR
  PRIOR:
    NAME: SpotterPrior
    TUNE: true
    CHANNELS: [512, 128, 64, 64]
    PLACEMENT: columns
  SR:
    NAME: TSRN
    WIDTH: 64
    BLOCKS: 5
    LOSS:
      PIXEL_NORM: 1
      WEIGHTS: {PIXEL: 1.0, TP_L1: 0.9, TP_KL: 0.9}
INPUT:
  AUGMENT: false
DATALOADER:
  SORTED_BATCHES: 1
DATASETS:
  TRAIN: [textzoom_train]
  TEST: [textzoom_val]
SOLVER:
  MAX_ITER: 271400  # 500 epochs of all 17,367 pairs.
TEST:
  BATCH_SIZE: 32
  BEST_METRIC: restoration/PSNR
OUTPUT_DIR: output/paper/bcsr
