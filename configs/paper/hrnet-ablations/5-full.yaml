# Table 2, row 5: independent transposed convolutions too.
_BASE_: ../hrnet.yaml
MODEL:
  RECOGNIZER:
    SR_BRANCH: transposed
    SAM: true
    FUSION: transposed
OUTPUT_DIR: output/paper/hrnet-ablations/5-full
