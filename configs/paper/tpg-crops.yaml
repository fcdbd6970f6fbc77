# The same TPG, trained further on word crops, where only strides 4 to 16 have work to do.
_BASE_: tpg.yaml
MODEL:
  PROPOSAL_HEAD:
    IN_FEATURES: [p2, p3, p4]
INPUT:
  PHOTO_SCALES: [1.0, 0.8]
  PHOTO_TURN_SHARE: 0.0
  PHOTO_DEGRADE_SHARE: 0.5
DATALOADER:
  SORTED_BATCHES: 16
DATASETS:
  TRAIN: [synthetic]
  TEST: []
SOLVER:
  IMS_PER_PASS: 0
  MAX_ITER: 100000
TEST:
  BEST_METRIC: ""
OUTPUT_DIR: output/paper/tpg-crops
