# detectron2's defaults that text models need otherwise.
VERSION: 2
SEED: 1
VIS_PERIOD: 500
MODEL:
  BACKBONE:
    NAME: ""
  PIXEL_MEAN: [123.675, 116.28, 103.53]
  PIXEL_STD: [58.395, 57.12, 57.375]
INPUT:
  FORMAT: RGB
  RANDOM_FLIP: none
  MIN_SIZE_TEST: 0  # DefaultPredictor must not resize.
DATALOADER:
  NUM_WORKERS: 0
SOLVER:
  STEPS: []
  WARMUP_ITERS: 100
  CHECKPOINT_PERIOD: 200
