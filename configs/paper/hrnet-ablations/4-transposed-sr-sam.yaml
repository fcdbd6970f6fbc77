# Table 2, row 4: a transposed-convolution SR branch and SAM.
_BASE_: ../hrnet.yaml
MODEL:
  RECOGNIZER:
    SR_BRANCH: transposed
    SAM: true
    FUSION: bilinear
OUTPUT_DIR: output/paper/hrnet-ablations/4-transposed-sr-sam
