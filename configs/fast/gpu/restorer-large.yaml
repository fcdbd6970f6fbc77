# A wider restorer that draws lines 48 pixels high. No trained weights come with it.
_BASE_: restorer.yaml
MODEL:
  PRIOR:
    EMBEDDING: 64
    CHANNELS: [96, 64, 48, 48]
  SR:
    CHANNELS: [48, 80, 112, 128]
    CELL: 3
SOLVER:
  BASE_LR: 0.003
  LR_FACTORS: [[correction, 3]]  # It starts at zero.
OUTPUT_DIR: output/restorer-large
