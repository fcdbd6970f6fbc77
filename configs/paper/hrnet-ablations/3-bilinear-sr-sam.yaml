# Table 2, row 3: a bilinear SR branch and SAM.
_BASE_: ../hrnet.yaml
MODEL:
  RECOGNIZER:
    SR_BRANCH: bilinear
    SAM: true
    FUSION: bilinear
OUTPUT_DIR: output/paper/hrnet-ablations/3-bilinear-sr-sam
