# Table 2, row 2: a bilinear SR branch.
_BASE_: ../hrnet.yaml
MODEL:
  RECOGNIZER:
    SR_BRANCH: bilinear
    SAM: false
    FUSION: bilinear
OUTPUT_DIR: output/paper/hrnet-ablations/2-bilinear-sr
