# A prior from the recogniser of ../hrnet.yaml, in the role of ASTER (Table 1).
_BASE_: ../bcsr.yaml
MODEL:
  PRIOR:
    NAME: RecognizerPrior
  BACKBONE:
    NAME: HRNet
  RECOGNITION_HEAD:
    NAME: AttentionHead
    HIDDEN: 512
OUTPUT_DIR: output/paper/bcsr-ablations/attention-prior
