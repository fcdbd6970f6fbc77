# Table 2, row 1: HRNet alone.
_BASE_: ../hrnet.yaml
MODEL:
  RECOGNIZER:
    SR_BRANCH: ""
    SAM: false
    FUSION: bilinear
OUTPUT_DIR: output/paper/hrnet-ablations/1-baseline
